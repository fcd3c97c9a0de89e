/* SPDX-License-Identifier: MIT */
/*
 * The driver calls that a program makes and the library does not, in the form of
 * CUDA_CALLS.
 */
#ifndef CUDA_CHECK_CALLS_H
#define CUDA_CHECK_CALLS_H

#include "../../lib/cuda/driver.h"

#define PROGRAM_CONSTANTS(X) X(ATTACH_GLOBAL, CU_MEM_ATTACH_GLOBAL, 1)

#define PROGRAM_CALLS(X)                                                       \
	X(init, cuInit, , unsigned int)                                        \
	X(count_devices, cuDeviceGetCount, , int *)                            \
	X(get_name, cuDeviceGetName, , char *, int, int)                       \
	X(get_context, cuCtxGetCurrent, , struct CUctx_st **)                  \
	X(allocate, cuMemAlloc, _v2, unsigned long long *, size_t)             \
	X(allocate_managed, cuMemAllocManaged, , unsigned long long *, size_t, \
	  unsigned int)                                                        \
	X(deallocate, cuMemFree, _v2, unsigned long long)                      \
	X(upload, cuMemcpyHtoD, _v2, unsigned long long, const void *, size_t) \
	X(download, cuMemcpyDtoH, _v2, void *, unsigned long long, size_t)

enum {
	PROGRAM_CONSTANTS(CUDA_ENUMERATOR)
};

struct program_calls {
	PROGRAM_CALLS(CUDA_MEMBER)
};

#endif /* CUDA_CHECK_CALLS_H */
