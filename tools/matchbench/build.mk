# SPDX-License-Identifier: MIT

$(call program,bin/tagwire-matchbench,tools/matchbench/main.c kernel/proto/match.c,,\
	-Itools/shim -Ikernel/proto -fno-strict-aliasing)
