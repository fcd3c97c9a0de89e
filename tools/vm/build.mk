# SPDX-License-Identifier: MIT

SOURCES += $(wildcard tools/vm/*.c tools/vm/on/*.c)

.PHONY: rig
RIG_PROGRAMS := $(addprefix $(O)/vm/bin/,on on-agent tsc-khz)
rig: $(RIG_PROGRAMS)

$(O)/vm/bin/on: $(call objects,$(addprefix tools/vm/on/,on.c frame.c))
$(O)/vm/bin/on-agent: $(call objects,$(addprefix tools/vm/on/,agent.c session.c frame.c))
$(O)/vm/bin/tsc-khz: $(call objects,tools/vm/tsc-khz.c)

# Static, because dynamic linking is most of a start-up under emulation.
$(RIG_PROGRAMS):
	$(call show,LD,$@)
	$(Q)$(CC) $(CFLAGS) -pthread -static -o $@ $^

# Nothing asks for their coverage, and gcov's fork() crashes in a static program.
$(RIG_PROGRAMS) $(call objects,$(wildcard tools/vm/*.c tools/vm/on/*.c)): \
	private override CFLAGS := $(filter-out --coverage,$(CFLAGS))
