# SPDX-License-Identifier: MIT

# It drives the copy engine, which the shared library does not export.
$(call program,bin/tagwire-cuda-check,tools/cuda-check/main.c,,-D_GNU_SOURCE,$(CUDA_ARCHIVE) -ldl)
$(O)/bin/tagwire-cuda-check $(O)/install/bin/tagwire-cuda-check: $(CUDA_ARCHIVE)
