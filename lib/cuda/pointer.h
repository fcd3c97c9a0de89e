/* SPDX-License-Identifier: MIT */
/*
 * What the driver knows about an address. None of this needs the module.
 */
#ifndef CUDA_POINTER_H
#define CUDA_POINTER_H

#include <stdbool.h>
#include <stdint.h>

#include "driver.h"

/* The allocation around a device pointer. */
struct origin {
	/* The process never gets the same one twice, unlike @start. */
	unsigned long long id;
	unsigned long long start;
	size_t size;
	/* NULL for memory from a pool or from cuMemMap(), which is the device's. */
	struct CUctx_st *context;
	int ordinal;
	bool managed;
};

/* 1 for device or managed memory, 0 for any other, or a negative errno. */
int tgw_cu_identify(const void *pointer, struct origin *origin);
/* Makes the program's synchronous copies to it finish before they return. */
int tgw_cu_sync_memops(const struct origin *origin, const void *pointer);
/*
 * Returns a dma-buf in which the allocation starts at *@offset, or -EXDEV if the
 * driver gives none.
 */
int tgw_cu_export(const struct origin *origin, size_t *offset);

#endif /* CUDA_POINTER_H */
