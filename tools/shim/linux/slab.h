/* SPDX-License-Identifier: MIT */
#ifndef TGW_SHIM_SLAB_H
#define TGW_SHIM_SLAB_H

#include <stdlib.h>

/* A program that wants allocations to fail defines this first. */
#ifndef shim_alloc
#define shim_alloc(size, ...) malloc(size)
#define shim_calloc(count, size, ...) calloc(count, size)
#endif

#define kmalloc shim_alloc
#define kvmalloc shim_alloc
#define kmalloc_array(count, size, gfp) \
	shim_alloc((size_t)(count) * (size), gfp)
#define kzalloc(size, gfp) shim_calloc(1, size, gfp)
#define kvcalloc shim_calloc
#define kfree(memory) free(memory)
#define kvfree(memory) free(memory)

#endif /* TGW_SHIM_SLAB_H */
