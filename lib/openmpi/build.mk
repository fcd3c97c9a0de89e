# SPDX-License-Identifier: MIT

PACKAGES += libopenmpi-dev

PML_COMPONENT := $(O)/lib/tagwire/mca_pml_tagwire.so
PML_SOURCES := $(wildcard lib/openmpi/*.c)
ompi_variable = $(shell $(PKG_CONFIG) --exists 'ompi-c >= 4.1 ompi-c < 4.2' && \
	$(PKG_CONFIG) --variable=$1 ompi-c)
# Only an Open MPI that was configured --with-devel-headers has these.
HAVE_PML := $(shell grep -qs 'define OMPI_PROC_ENDPOINT_TAG_PML' \
	'$(call ompi_variable,pkgincludedir)/opal_config.h' && echo yes)

.PHONY: component
user: component

ifdef HAVE_PML
# The component depends on how that Open MPI was configured, so "tagwire run" knows
# it by its launcher's library, less the last number: libopen-rte.so.40.30.
PML_LAUNCHER := $(basename $(realpath $(call ompi_variable,libdir)/libopen-rte.so)).
SOURCES += $(PML_SOURCES)
component: $(PML_COMPONENT)
else
component:
	@echo 'Skipping the component for Open MPI 4.1. On Debian: apt install libopenmpi-dev'
endif

# Open MPI's inline free lists use a 16-byte compare-and-swap.
$(call objects,$(PML_SOURCES)) $(PML_SOURCES:%.c=$(O)/tidy/%.ok): private OWN_CFLAGS = \
	$(PLUGIN_CFLAGS) $(patsubst -I%,-isystem %,$(call pkg,--cflags,ompi-c)) \
	$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),-mcx16)

$(PML_COMPONENT): $(call objects,$(PML_SOURCES)) $(O)/lib/libtagwire.a
	$(call show,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(PLUGIN_LDFLAGS) -o $@ $^ \
		$(call pkg,--libs,ompi-c) -Wl,--as-needed -lopen-rte -lopen-pal
