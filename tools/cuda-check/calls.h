/* SPDX-License-Identifier: MIT */
/*
 * The driver calls that a program makes and the library does not, in the form of
 * CUDA_CALLS.
 */
#ifndef CUDA_CHECK_CALLS_H
#define CUDA_CHECK_CALLS_H

#include "../../lib/cuda/driver.h"

#define PROGRAM_CONSTANTS(X) X(CU_MEM_ATTACH_GLOBAL, 1)

/* clang-format off */
#define PROGRAM_CALLS(X) \
	X(calls->init, cuInit), \
	X(calls->count_devices, cuDeviceGetCount), \
	X(calls->get_name, cuDeviceGetName), \
	X(calls->get_context, cuCtxGetCurrent), \
	X(calls->allocate, cuMemAlloc_v2), \
	X(calls->allocate_managed, cuMemAllocManaged), \
	X(calls->deallocate, cuMemFree_v2), \
	X(calls->upload, cuMemcpyHtoD_v2), \
	X(calls->download, cuMemcpyDtoH_v2)
/* clang-format on */

#ifndef CUDA_VERSION
enum {
	PROGRAM_CONSTANTS(CUDA_ENUMERATOR)
};
#endif

struct program_calls {
	unsigned int (*init)(unsigned int flags);
	unsigned int (*count_devices)(int *count);
	unsigned int (*get_name)(char *name, int size, int device);
	unsigned int (*get_context)(struct CUctx_st **context);
	unsigned int (*allocate)(unsigned long long *address, size_t size);
	unsigned int (*allocate_managed)(unsigned long long *address,
					 size_t size, unsigned int flags);
	unsigned int (*deallocate)(unsigned long long address);
	unsigned int (*upload)(unsigned long long to, const void *from,
			       size_t length);
	unsigned int (*download)(void *to, unsigned long long from,
				 size_t length);
};

#endif /* CUDA_CHECK_CALLS_H */
