# SPDX-License-Identifier: MIT

# The soname follows the ABI, not the release.
LIB_SONAME := libtagwire.so.0
LIB_SOURCES := $(wildcard lib/*.c)
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))
LIB_HEADERS := $(wildcard lib/include/tagwire.h lib/include/tagwire/*.h)
UAPI_HEADERS := $(wildcard include/uapi/linux/tagwire*.h)

SOURCES += $(LIB_SOURCES)

.PHONY: library
library: $(O)/lib/libtagwire.so $(O)/lib/libtagwire.a

$(LIB_OBJECTS) $(LIB_SOURCES:%.c=$(O)/tidy/%.ok): private OWN_CFLAGS = -D_GNU_SOURCE -fPIC -fno-semantic-interposition

$(O)/lib/$(LIB_SONAME): $(LIB_OBJECTS) lib/libtagwire.map
	$(call show,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -shared -o $@ $(LIB_OBJECTS) \
		-Wl,-soname,$(LIB_SONAME),--version-script,lib/libtagwire.map \
		-Wl,--no-undefined,--no-undefined-version

$(O)/lib/libtagwire.so: $(O)/lib/$(LIB_SONAME)
	$(Q)ln -sf $(LIB_SONAME) $@

$(O)/lib/libtagwire.a: $(LIB_OBJECTS)
	$(call show,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# For the plug-ins of libfabric and Open MPI. Their hosts fix the signatures, and
# with them many unused parameters. Each has its own copy of the libraries, so
# that the one file works wherever it is put.
PLUGIN_CFLAGS := -D_GNU_SOURCE -fPIC -fvisibility=hidden -Wno-unused-parameter \
	-DTAGWIRE_MAJOR=$(word 1,$(subst ., ,$(VERSION))) \
	-DTAGWIRE_MINOR=$(word 2,$(subst ., ,$(VERSION)))
PLUGIN_LDFLAGS := -pthread -shared -Wl,--exclude-libs,ALL,--no-undefined
