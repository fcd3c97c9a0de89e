/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for libcuda.so.1 with two GPUs. It has the calls that tagwire and its
 * check make, and takes every liberty that NVIDIA's documentation leaves a driver:
 *
 * - The CPU faults on a device pointer, and the next allocation reuses a freed one.
 * - An asynchronous copy reads and writes only when an event behind it has been
 *   queried a few times.
 * - cuMemcpyHtoD() lands late unless the memory has SYNC_MEMOPS.
 * - Streams, events and pinned memory belong to the context that made them.
 *
 * It aborts on what would work but stall, or would corrupt memory by chance.
 */
#ifndef CUDA_DOUBLE_H
#define CUDA_DOUBLE_H

#include <stdbool.h>

#include "../../../../cuda-check/calls.h"

#define DOUBLE_DEVICES 2

/* clang-format off */
#define DOUBLE_CONSTANTS(X) \
	X(CUDA_ERROR_INVALID_DEVICE, 101), \
	X(CUDA_ERROR_INVALID_HANDLE, 400), \
	X(CUDA_ERROR_ILLEGAL_ADDRESS, 700), \
	X(CUDA_ERROR_UNKNOWN, 999), \
	X(CU_MEMORYTYPE_HOST, 1)
/* clang-format on */

#ifndef CUDA_VERSION
enum {
	DOUBLE_CONSTANTS(CUDA_ENUMERATOR)
};
#endif

enum double_memory {
	DOUBLE_PLAIN, /* as from cuMemAlloc(), on a GPU without dma-buf */
	DOUBLE_EXPORTED, /* the same on the other GPU, which has it */
	DOUBLE_MANAGED,
	DOUBLE_MAPPED, /* as from cuMemMap(): no context, and no SYNC_MEMOPS */
};

/* These two start the driver, and need no context. */
void *double_alloc(enum double_memory kind, size_t size);
void double_free(void *pointer);
/* The bytes that a kernel would see at a device pointer now. */
void *double_view(const void *pointer);
/* cuMemcpyHtoD(). */
void double_upload(void *pointer, const void *bytes, size_t length);

/* How many queries find an event unfinished; 2 at first. */
void double_set_lag(unsigned int queries);
/*
 * After @skip more calls of @function, which has NVIDIA's name, one fails with
 * @result. CUDA_ERROR_ILLEGAL_ADDRESS then fails all that needs a context, for good.
 */
void double_fail(const char *function, unsigned int skip, unsigned int result);
/* Withdraws that, and returns whether it had happened. */
bool double_failed(void);
/*
 * Makes the dma-buf of a range of a memfd, or returns -1. Without one, the export
 * is refused.
 */
void double_set_exporter(int (*exporter)(int memfd, size_t offset,
					 size_t size));

struct double_counts {
	unsigned long calls;
	/* Streams, events, pinned ranges, retained and pushed contexts. */
	long held;
	size_t pinned_bytes;
	unsigned long attributes_set;
	unsigned long exports;
	unsigned long most_in_flight; /* copies in one stream */
};

struct double_counts double_counts(void);

#endif /* CUDA_DOUBLE_H */
