# SPDX-License-Identifier: MIT

CUDA_SONAME := libtagwire-cuda.so.0
CUDA_HEADER := lib/cuda/include/tagwire/cuda.h
CUDA_ARCHIVE := $(O)/lib/libtagwire-cuda.a
CUDA_LIBRARIES := $(O)/lib/libtagwire-cuda.so $(CUDA_ARCHIVE)
CUDA_SOURCES := $(wildcard lib/cuda/*.c)
CUDA_OBJECTS := $(call objects,$(CUDA_SOURCES))

BASE_CFLAGS += -Ilib/cuda/include
SOURCES += $(CUDA_SOURCES)
library: $(CUDA_LIBRARIES)

$(CUDA_OBJECTS) $(CUDA_SOURCES:%.c=$(O)/tidy/%.ok): private OWN_CFLAGS = \
	-D_GNU_SOURCE -fPIC -fno-semantic-interposition

$(O)/lib/$(CUDA_SONAME): $(CUDA_OBJECTS) lib/cuda/libtagwire-cuda.map | $(O)/lib/libtagwire.so
	$(call show,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -shared -o $@ $(CUDA_OBJECTS) \
		-Wl,-soname,$(CUDA_SONAME),--version-script,lib/cuda/libtagwire-cuda.map \
		-Wl,--no-undefined,--no-undefined-version -L$(O)/lib -ltagwire -ldl

$(O)/lib/libtagwire-cuda.so: $(O)/lib/$(CUDA_SONAME)
	$(Q)ln -sf $(CUDA_SONAME) $@

$(CUDA_ARCHIVE): $(CUDA_OBJECTS)
	$(call show,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^
