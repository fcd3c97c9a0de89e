# SPDX-License-Identifier: MIT
#
# The double of the CUDA driver, and the tests that need no module.

CUDA_TEST_DIR := tools/testing/selftests/cuda
CUDA_DOUBLE := $(O)/selftests/cuda/libcuda.so.1
CUDA_DOUBLE_SOURCES := $(wildcard $(CUDA_TEST_DIR)/double/*.c)
# A program that is linked with the double also gets it from dlopen().
CUDA_TEST_LIBS = $(CUDA_DOUBLE) -Wl,-rpath,\$$$$ORIGIN/cuda -ldl

SOURCES += $(CUDA_DOUBLE_SOURCES)

$(call objects,$(CUDA_DOUBLE_SOURCES)) $(CUDA_DOUBLE_SOURCES:%.c=$(O)/tidy/%.ok): \
	private OWN_CFLAGS = -D_GNU_SOURCE -fPIC -Wno-unused-parameter

$(CUDA_DOUBLE): $(call objects,$(CUDA_DOUBLE_SOURCES))
	$(call show,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -shared -o $@ $^ -Wl,-soname,$(@F)

$(call program,selftests/cuda-engine,\
	$(CUDA_TEST_DIR)/engine.c tools/testing/selftests/tagwire/support/base.c,,\
	-D_GNU_SOURCE -Wno-sign-compare -Wno-unused-parameter,$(CUDA_TEST_LIBS))
$(O)/selftests/cuda-engine: $(CUDA_ARCHIVE) $(CUDA_DOUBLE)
