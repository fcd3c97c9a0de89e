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

# libfabric fixes the signatures, and with them many unused parameters.
$(FABRIC_OBJECTS) $(FABRIC_SOURCES:%.c=$(O)/tidy/%.ok): private OWN_CFLAGS = \
	-D_GNU_SOURCE -fPIC -fvisibility=hidden -Wno-unused-parameter \
	-DTAGWIRE_MAJOR=$(word 1,$(subst ., ,$(VERSION))) \
	-DTAGWIRE_MINOR=$(word 2,$(subst ., ,$(VERSION))) \
	$(call pkg,--cflags,libfabric)

# With its own copy of the libraries, the one file works wherever it is put.
$(FABRIC_PROVIDER): $(FABRIC_OBJECTS) $(CUDA_ARCHIVE) $(O)/lib/libtagwire.a
	$(call show,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -shared -o $@ $^ \
		-Wl,--exclude-libs,ALL,--no-undefined -ldl $(call pkg,--libs,libfabric)
