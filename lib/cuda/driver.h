/* SPDX-License-Identifier: MIT */
/*
 * The part of NVIDIA's driver API that the library uses, so that it builds
 * without the toolkit. A test compares all of it with the real <cuda.h>.
 */
#ifndef CUDA_DRIVER_H
#define CUDA_DRIVER_H

#include <stddef.h>

struct CUctx_st;
struct CUevent_st;
struct CUstream_st;

/* X(our name, NVIDIA's, value) */
#define CUDA_CONSTANTS(X)                                                 \
	X(CUDA_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE, 1)                \
	X(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                \
	X(CUDA_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED, 3)            \
	X(CUDA_DEINITIALIZED, CUDA_ERROR_DEINITIALIZED, 4)                \
	X(CUDA_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY, 34)                 \
	X(CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100)                      \
	X(CUDA_INVALID_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, 201)          \
	X(CUDA_NOT_READY, CUDA_ERROR_NOT_READY, 600)                      \
	X(CUDA_NOT_SUPPORTED, CUDA_ERROR_NOT_SUPPORTED, 801)              \
	X(POINTER_CONTEXT, CU_POINTER_ATTRIBUTE_CONTEXT, 1)               \
	X(POINTER_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)              \
	X(POINTER_SYNC_MEMOPS, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, 6)       \
	X(POINTER_ID, CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                  \
	X(POINTER_IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)         \
	X(POINTER_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)        \
	X(POINTER_START, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)       \
	X(POINTER_SIZE, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)              \
	X(MEMORY_ON_DEVICE, CU_MEMORYTYPE_DEVICE, 2)                      \
	X(DEVICE_HAS_DMA_BUF, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, 124) \
	X(HANDLE_DMA_BUF, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 1)         \
	X(STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1)                 \
	X(EVENT_WITHOUT_TIMING, CU_EVENT_DISABLE_TIMING, 2)

/*
 * X(our name, NVIDIA's, the suffix of its symbol, parameters...). All return a
 * CUresult. Enumerations are unsigned int, and device pointers unsigned long long.
 */
#define CUDA_CALLS(X)                                                          \
	X(get_device, cuDeviceGet, , int *, int)                               \
	X(get_device_attribute, cuDeviceGetAttribute, , int *, unsigned int,   \
	  int)                                                                 \
	X(retain_primary, cuDevicePrimaryCtxRetain, , struct CUctx_st **, int) \
	X(release_primary, cuDevicePrimaryCtxRelease, _v2, int)                \
	X(push_context, cuCtxPushCurrent, _v2, struct CUctx_st *)              \
	X(pop_context, cuCtxPopCurrent, _v2, struct CUctx_st **)               \
	X(get_attributes, cuPointerGetAttributes, , unsigned int,              \
	  unsigned int *, void **, unsigned long long)                         \
	X(set_attribute, cuPointerSetAttribute, , const void *, unsigned int,  \
	  unsigned long long)                                                  \
	X(pin, cuMemHostRegister, _v2, void *, size_t, unsigned int)           \
	X(unpin, cuMemHostUnregister, , void *)                                \
	X(create_stream, cuStreamCreate, , struct CUstream_st **,              \
	  unsigned int)                                                        \
	X(await_stream, cuStreamSynchronize, , struct CUstream_st *)           \
	X(destroy_stream, cuStreamDestroy, _v2, struct CUstream_st *)          \
	X(create_event, cuEventCreate, , struct CUevent_st **, unsigned int)   \
	X(record_event, cuEventRecord, , struct CUevent_st *,                  \
	  struct CUstream_st *)                                                \
	X(query_event, cuEventQuery, , struct CUevent_st *)                    \
	X(destroy_event, cuEventDestroy, _v2, struct CUevent_st *)             \
	X(copy_to_host, cuMemcpyDtoHAsync, _v2, void *, unsigned long long,    \
	  size_t, struct CUstream_st *)                                        \
	X(copy_to_device, cuMemcpyHtoDAsync, _v2, unsigned long long,          \
	  const void *, size_t, struct CUstream_st *)

/* Drivers before CUDA 11.7 lack these. */
#define CUDA_OPTIONAL_CALLS(X)                                   \
	X(export_range, cuMemGetHandleForAddressRange, , void *, \
	  unsigned long long, size_t, unsigned int, unsigned long long)

#define CUDA_LIBRARY "libcuda.so.1"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CUDA_ENUMERATOR(ours, theirs, value) ours = (value),
#define CUDA_MEMBER(ours, theirs, suffix, ...) \
	unsigned int (*ours)(__VA_ARGS__);
/* Fills a member of @calls from @library. */
#define CUDA_LOOK_UP(ours, theirs, suffix, ...) \
	calls->ours = dlsym(library, #theirs #suffix);
#define CUDA_PRESENT(ours, ...) calls->ours &&
/* NOLINTEND(bugprone-macro-parentheses) */

enum {
	CUDA_CONSTANTS(CUDA_ENUMERATOR)
};

struct driver {
	CUDA_CALLS(CUDA_MEMBER)
	CUDA_OPTIONAL_CALLS(CUDA_MEMBER)
};

/* Constant once tgw_cu_load() has returned 0. */
extern struct driver tgw_cu;

/* -ELIBACC without a driver. It leaves cuInit() to whoever allocates memory. */
int tgw_cu_load(void);
/* A CUresult as 0 or a negative errno. A failure is the thread's last one. */
int tgw_cu_check(unsigned int result);
unsigned int tgw_cu_last_failure(void);
/* Undoes a push_context() that has succeeded. */
void tgw_cu_leave(void);

#endif /* CUDA_DRIVER_H */
