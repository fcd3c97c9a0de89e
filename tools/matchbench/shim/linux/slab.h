/* SPDX-License-Identifier: MIT */
#ifndef TGW_SHIM_SLAB_H
#define TGW_SHIM_SLAB_H

#include <stdlib.h>

#define kvcalloc(count, size, ...) calloc(count, size)
#define kvfree(memory) free(memory)

#endif /* TGW_SHIM_SLAB_H */
