# SPDX-License-Identifier: MIT

SPHINX ?= sphinx-build
HAVE_SPHINX := $(shell command -v $(SPHINX))
DOC_SOURCES := $(wildcard Documentation/*.rst Documentation/*.svg) Documentation/conf.py
DOC_TOOLS := $(wildcard tools/docs/*.py)
MAN := $(O)/docs/man

# $(call sphinx,BUILDER,DIRECTORY)
sphinx = $(SPHINX) -q -E $(if $(WERROR),-W --keep-going) -b $1 -d $(O)/docs/cache/$1 \
	-D version=$(VERSION) -D release=$(VERSION) Documentation $2

.PHONY: docs html man
docs: html man
html: $(O)/docs/html/index.html

ifdef HAVE_SPHINX
man: $(MAN)/stamp
else
man:
	@echo 'Skipping the manual pages. On Debian: apt install python3-sphinx'
endif

$(O)/docs/html/index.html: $(DOC_SOURCES) kernel/version.h
	$(call show,SPHINX,$(@D))
	$(Q)$(call sphinx,html,$(@D)) && touch $@

API_FILES := lib/include/tagwire.h $(wildcard lib/include/tagwire/*.h \
	lib/*/include/tagwire/*.h include/uapi/linux/*.h lib/*.map lib/*/*.map)
MAN8_PROGRAMS := $(addprefix $(O)/bin/,tagwire tagwire-cuda-check)

$(MAN)/stamp: $(DOC_SOURCES) $(DOC_TOOLS) $(API_FILES) $(MAN8_PROGRAMS)
	$(call show,MAN,$(@D))
	$(Q)rm -rf $(@D) && mkdir -p $(@D)/man3 $(@D)/man8
	$(Q)python3 -B tools/docs/function_pages.py $(@D)/man3 $(VERSION) $(API_FILES)
	$(Q)python3 -B tools/docs/command_page.py $(@D)/man8 $(VERSION) $(MAN8_PROGRAMS)
	$(Q)$(call sphinx,man,$(@D))
	@touch $@

# The manual's C examples, for the tests that include them.
MANUAL_TESTS := $(patsubst %,tools/testing/selftests/tagwire/local_%_test,manual cuda_call)
$(MANUAL_TESTS:%=$(O)/obj/%.o) $(MANUAL_TESTS:%=$(O)/tidy/%.ok): private override CPPFLAGS += -I$(O)/docs
$(MANUAL_TESTS:%=$(O)/obj/%.o): $(O)/docs/examples/stamp

$(O)/docs/examples/stamp: $(DOC_SOURCES) tools/docs/examples.py
	$(Q)rm -rf $(@D) && mkdir -p $(@D)
	$(Q)python3 -B tools/docs/examples.py extract $(@D)
	@touch $@
