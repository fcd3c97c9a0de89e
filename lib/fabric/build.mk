# SPDX-License-Identifier: MIT

PACKAGES += libfabric-dev

FABRIC_PROVIDER := $(O)/lib/libfabric/libtagwire-fi.so
FABRIC_SOURCES := $(wildcard lib/fabric/*.c)
FABRIC_OBJECTS := $(call objects,$(FABRIC_SOURCES))
HAVE_FABRIC := $(shell $(PKG_CONFIG) --exists libfabric 2>/dev/null && echo yes)

.PHONY: provider
user: provider

ifdef HAVE_FABRIC
SOURCES += $(FABRIC_SOURCES)
provider: $(FABRIC_PROVIDER)
else
provider:
	@echo 'Skipping the libfabric provider. On Debian: apt install libfabric-dev'
endif

$(FABRIC_OBJECTS) $(FABRIC_SOURCES:%.c=$(O)/tidy/%.ok): private OWN_CFLAGS = \
	$(PLUGIN_CFLAGS) $(call pkg,--cflags,libfabric)

$(FABRIC_PROVIDER): $(FABRIC_OBJECTS) $(CUDA_ARCHIVE) $(O)/lib/libtagwire.a
	$(call show,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(PLUGIN_LDFLAGS) -o $@ $^ \
		-ldl $(call pkg,--libs,libfabric)
