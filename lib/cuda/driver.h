/* SPDX-License-Identifier: MIT */
/*
 * The part of NVIDIA's driver API that the library uses, so that it builds
 * without the toolkit. A test compares all of it with the real <cuda.h>.
 */
#ifndef CUDA_DRIVER_H
#define CUDA_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct CUctx_st;
struct CUevent_st;
struct CUstream_st;

/* clang-format off */
#define CUDA_CONSTANTS(X) \
	X(CUDA_ERROR_INVALID_VALUE, 1), \
	X(CUDA_ERROR_OUT_OF_MEMORY, 2), \
	X(CUDA_ERROR_NOT_INITIALIZED, 3), \
	X(CUDA_ERROR_DEINITIALIZED, 4), \
	X(CUDA_ERROR_STUB_LIBRARY, 34), \
	X(CUDA_ERROR_NO_DEVICE, 100), \
	X(CUDA_ERROR_INVALID_CONTEXT, 201), \
	X(CUDA_ERROR_NOT_READY, 600), \
	X(CUDA_ERROR_NOT_SUPPORTED, 801), \
	X(CU_POINTER_ATTRIBUTE_CONTEXT, 1), \
	X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2), \
	X(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, 6), \
	X(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7), \
	X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8), \
	X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9), \
	X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11), \
	X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12), \
	X(CU_MEMORYTYPE_DEVICE, 2), \
	X(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, 124), \
	X(CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 1), \
	X(CU_STREAM_NON_BLOCKING, 1), \
	X(CU_EVENT_DISABLE_TIMING, 2)
/* clang-format on */

/* The members of a struct driver named "calls", and their symbols. */
/* clang-format off */
#define CUDA_CALLS(X) \
	X(calls->get_device, cuDeviceGet), \
	X(calls->get_device_attribute, cuDeviceGetAttribute), \
	X(calls->retain_primary, cuDevicePrimaryCtxRetain), \
	X(calls->release_primary, cuDevicePrimaryCtxRelease_v2), \
	X(calls->push_context, cuCtxPushCurrent_v2), \
	X(calls->pop_context, cuCtxPopCurrent_v2), \
	X(calls->get_attributes, cuPointerGetAttributes), \
	X(calls->set_attribute, cuPointerSetAttribute), \
	X(calls->pin, cuMemHostRegister_v2), \
	X(calls->unpin, cuMemHostUnregister), \
	X(calls->create_stream, cuStreamCreate), \
	X(calls->await_stream, cuStreamSynchronize), \
	X(calls->destroy_stream, cuStreamDestroy_v2), \
	X(calls->create_event, cuEventCreate), \
	X(calls->record_event, cuEventRecord), \
	X(calls->query_event, cuEventQuery), \
	X(calls->destroy_event, cuEventDestroy_v2), \
	X(calls->copy_to_host, cuMemcpyDtoHAsync_v2), \
	X(calls->copy_to_device, cuMemcpyHtoDAsync_v2)
/* clang-format on */

/* Drivers before CUDA 11.7 lack these. */
#define CUDA_OPTIONAL_CALLS(X) \
	X(calls->export_range, cuMemGetHandleForAddressRange)

#define CUDA_LIBRARY "libcuda.so.1"

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define CUDA_ENUMERATOR(name, value) name = (value)
/* Fills in @member from @library, and is true if it is there. */
#define CUDA_LOOK_UP(member, symbol) \
	(((member) = dlsym(library, #symbol)) != NULL)

#ifndef CUDA_VERSION
enum {
	CUDA_CONSTANTS(CUDA_ENUMERATOR)
};
#endif

/* Enumerations such as CUresult are unsigned int, and CUdeviceptr a long long. */
struct driver {
	unsigned int (*get_device)(int *device, int ordinal);
	unsigned int (*get_device_attribute)(int *value, unsigned int name,
					     int device);
	unsigned int (*retain_primary)(struct CUctx_st **context, int device);
	unsigned int (*release_primary)(int device);
	unsigned int (*push_context)(struct CUctx_st *context);
	unsigned int (*pop_context)(struct CUctx_st **context);
	unsigned int (*get_attributes)(unsigned int count, unsigned int *names,
				       void **values,
				       unsigned long long address);
	unsigned int (*set_attribute)(const void *value, unsigned int name,
				      unsigned long long address);
	unsigned int (*pin)(void *host, size_t size, unsigned int flags);
	unsigned int (*unpin)(void *host);
	unsigned int (*create_stream)(struct CUstream_st **stream,
				      unsigned int flags);
	unsigned int (*await_stream)(struct CUstream_st *stream);
	unsigned int (*destroy_stream)(struct CUstream_st *stream);
	unsigned int (*create_event)(struct CUevent_st **event,
				     unsigned int flags);
	unsigned int (*record_event)(struct CUevent_st *event,
				     struct CUstream_st *stream);
	unsigned int (*query_event)(struct CUevent_st *event);
	unsigned int (*destroy_event)(struct CUevent_st *event);
	unsigned int (*copy_to_host)(void *to, unsigned long long from,
				     size_t length, struct CUstream_st *stream);
	unsigned int (*copy_to_device)(unsigned long long to, const void *from,
				       size_t length,
				       struct CUstream_st *stream);
	unsigned int (*export_range)(void *handle, unsigned long long address,
				     size_t size, unsigned int type,
				     unsigned long long flags);
};

/* Whether all of the CUDA_LOOK_UPs have succeeded. */
#define all_found(...)                           \
	(!memchr((bool[]){ __VA_ARGS__ }, false, \
		 sizeof((bool[]){ __VA_ARGS__ })))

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
