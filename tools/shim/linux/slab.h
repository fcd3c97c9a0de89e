/* SPDX-License-Identifier: MIT */
#ifndef TGW_SHIM_SLAB_H
#define TGW_SHIM_SLAB_H

#include <stdlib.h>

/* A program that wants allocations to fail defines this first. */
#ifndef shim_alloc
#define shim_alloc(size) malloc(size)
#define shim_calloc(count, size) calloc(count, size)
#endif

#define kmalloc(size, ...) shim_alloc(size)
#define kvmalloc(size, ...) shim_alloc(size)
#define kmalloc_array(count, size, ...) shim_alloc((size_t)(count) * (size))
#define kzalloc(size, ...) shim_calloc(1, size)
#define kvcalloc(count, size, ...) shim_calloc(count, size)
#define kfree(memory) free(memory)
#define kvfree(memory) free(memory)

#endif /* TGW_SHIM_SLAB_H */
