# SPDX-License-Identifier: MIT

$(call program,bin/tagwire-matchbench,tools/matchbench/main.c kernel/proto/match.c,,\
	-Itools/shim -Ikernel/proto -include tools/matchbench/memory.h -fno-strict-aliasing)
