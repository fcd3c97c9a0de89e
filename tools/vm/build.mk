# SPDX-License-Identifier: MIT

SOURCES += $(wildcard tools/vm/on/*.c)

.PHONY: rig
rig: $(O)/vm/bin/on $(O)/vm/bin/on-agent

$(O)/vm/bin/on: $(call objects,$(addprefix tools/vm/on/,on.c frame.c))
$(O)/vm/bin/on-agent: $(call objects,$(addprefix tools/vm/on/,agent.c session.c frame.c))

# Static, because dynamic linking is most of a start-up under emulation.
$(O)/vm/bin/on $(O)/vm/bin/on-agent:
	$(call show,LD,$@)
	$(Q)$(CC) $(CFLAGS) -pthread -static -o $@ $^
