/* SPDX-License-Identifier: MIT */
/*
 * libtagwire-cuda: send, receive, put and get with CUDA device pointers.
 *
 * Memory that the driver exports as a usable dma-buf goes straight to the module.
 * Any other is staged: copied through host memory, by the endpoint's polls and
 * waits. Either way the peer sees one ordinary message or access, and requests
 * are reported by tgw_poll(), tgw_test() and tgw_wait() as usual.
 */
#ifndef TAGWIRE_CUDA_H
#define TAGWIRE_CUDA_H

#include <tagwire.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The buffer is host memory: do not ask the driver. */
#define TGW_CUDA_HOST (1U << 24)
/* The buffer is device memory: fail with -EFAULT if it is not. */
#define TGW_CUDA_DEVICE (1U << 25)
/* Fail with -EXDEV rather than copy. Accept a dma-buf that only a NIC reaches. */
#define TGW_CUDA_NO_STAGING (1U << 26)
/* Stage, even if the driver could export the memory. */
#define TGW_CUDA_NO_EXPORT (1U << 27)

/**
 * struct tgw_cuda_options - for tgw_cuda_enable(); zero means the default
 * @size: sizeof(struct tgw_cuda_options)
 * @chunk_size: bytes in one copy, a multiple of 4096; 512 KiB by default
 * @chunks: copies in flight in each direction, up to 64; 4 by default
 * @allocations: how many to remember and keep exported; 256 by default
 */
struct tgw_cuda_options {
	uint32_t size;
	uint32_t chunk_size;
	uint32_t chunks;
	uint32_t allocations;
};

/**
 * tgw_cuda_enable() - let an endpoint use CUDA memory
 *
 * tgw_cuda_enable() loads the driver and prepares @ep for the other functions of
 * this library, which otherwise give -EINVAL. @options may be NULL. It does not
 * initialise CUDA. tgw_close() frees all that the library holds.
 *
 * Return: 0, or a negative errno.
 * -ELIBACC: libcuda.so.1 is missing, or too old.
 * -EINVAL: An option is out of range.
 * -E2BIG: An option that this version does not know is set.
 * -EALREADY: It has been called before.
 * -ENOMEM: There is no memory.
 */
int tgw_cuda_enable(struct tgw_endpoint *ep,
		    const struct tgw_cuda_options *options);

/**
 * tgw_cuda_is_device() - tell device pointers from host pointers
 *
 * tgw_cuda_is_device() asks the driver about @pointer. Managed memory counts as
 * device memory, and pinned host memory does not.
 *
 * Threads: Safe at any time.
 *
 * Return: 1 for device memory, 0 for any other, or a negative errno.
 * -ELIBACC: libcuda.so.1 is missing, or too old.
 * -EIO: The driver has failed.
 */
int tgw_cuda_is_device(const void *pointer);

/**
 * tgw_cuda_post_send() - send or put from host or device memory
 *
 * tgw_cuda_post_send(), tgw_cuda_post_sendv(), tgw_cuda_post_put() and
 * tgw_cuda_post_putv() are like the functions without "cuda", whose flags and
 * errors they also have. A vector may mix kinds of memory.
 *
 * A staged operation goes out from a later poll, and keeps its place: a post to
 * that peer that is not staged, a flush and a close first wait for its copy.
 *
 * Flags: TGW_CUDA_HOST, TGW_CUDA_DEVICE, TGW_CUDA_NO_STAGING, TGW_CUDA_NO_EXPORT
 *
 * Buffers: Kernels that write them must have finished before the post. Device
 * memory of any length is free only when the operation completes.
 *
 * Return: 0, or a negative errno. The last three can also be the status.
 * -EXDEV: It would be staged, but has TGW_CUDA_NO_STAGING or TGW_TRIGGERED.
 * -EINVAL: Flags conflict, or @request is NULL with device memory.
 * -EFAULT: The buffer runs past its allocation, or belies TGW_CUDA_DEVICE.
 * -ENOMEM: There is no host memory to stage it in.
 * -EIO: A driver call has failed; tgw_cuda_stats() has its result.
 */
int tgw_cuda_post_send(struct tgw_endpoint *ep, uint32_t peer,
		       struct tgw_tag tag, uint64_t data, const void *buffer,
		       size_t length, unsigned int flags,
		       struct tgw_request *request, void *context);
int tgw_cuda_post_sendv(struct tgw_endpoint *ep, uint32_t peer,
			struct tgw_tag tag, uint64_t data,
			const struct iovec *iov, size_t count,
			unsigned int flags, struct tgw_request *request,
			void *context);
int tgw_cuda_post_put(struct tgw_endpoint *ep, struct tgw_place to,
		      uint64_t data, const void *buffer, size_t length,
		      unsigned int flags, struct tgw_request *request,
		      void *context);
int tgw_cuda_post_putv(struct tgw_endpoint *ep, struct tgw_place to,
		       uint64_t data, const struct iovec *iov, size_t count,
		       unsigned int flags, struct tgw_request *request,
		       void *context);

/**
 * tgw_cuda_post_recv() - receive or get into host or device memory
 *
 * tgw_cuda_post_recv(), tgw_cuda_post_recvv(), tgw_cuda_post_claimed(),
 * tgw_cuda_post_claimedv(), tgw_cuda_post_get() and tgw_cuda_post_getv() are like
 * the functions without "cuda". A staged one is matched and transferred as any
 * other. Polls then copy its bytes to the device, and it completes when they are
 * there. A message whose copy fails is lost.
 *
 * Flags: TGW_CUDA_HOST, TGW_CUDA_DEVICE, TGW_CUDA_NO_STAGING, TGW_CUDA_NO_EXPORT
 *
 * Buffers: Leave them alone, and allocated, until the operation completes.
 *
 * Return: 0, or a negative errno, as from tgw_cuda_post_send().
 * -EXDEV: Also if it would be staged while a counter counts such operations.
 */
int tgw_cuda_post_recv(struct tgw_endpoint *ep, uint32_t peer,
		       struct tgw_tag tag, struct tgw_tag mask, void *buffer,
		       size_t capacity, unsigned int flags,
		       struct tgw_request *request, void *context);
int tgw_cuda_post_recvv(struct tgw_endpoint *ep, uint32_t peer,
			struct tgw_tag tag, struct tgw_tag mask,
			const struct iovec *iov, size_t count,
			unsigned int flags, struct tgw_request *request,
			void *context);
int tgw_cuda_post_claimed(struct tgw_endpoint *ep, uint64_t claim, void *buffer,
			  size_t capacity, unsigned int flags,
			  struct tgw_request *request, void *context);
int tgw_cuda_post_claimedv(struct tgw_endpoint *ep, uint64_t claim,
			   const struct iovec *iov, size_t count,
			   unsigned int flags, struct tgw_request *request,
			   void *context);
int tgw_cuda_post_get(struct tgw_endpoint *ep, struct tgw_place from,
		      void *buffer, size_t length, unsigned int flags,
		      struct tgw_request *request, void *context);
int tgw_cuda_post_getv(struct tgw_endpoint *ep, struct tgw_place from,
		       const struct iovec *iov, size_t count,
		       unsigned int flags, struct tgw_request *request,
		       void *context);

/**
 * tgw_cuda_address() - find what the module calls device memory
 *
 * tgw_cuda_address() exports the @length bytes at @pointer, and sets *@memory to
 * their address as from tgw_dmabuf_attach(). For host memory that is @pointer. The
 * address suits any function that takes a dma-buf, such as tgw_post_recv_multi().
 * Use it before the next call to this library; what was posted or registered with
 * it stays valid.
 *
 * tgw_cuda_register() is tgw_register() on that address, with the flags of both.
 * With TGW_REGION_VIRTUAL peers give the device pointer. tgw_deregister() ends it.
 * A target takes no part in an access, so a region is never staged.
 *
 * Flags: TGW_CUDA_HOST, TGW_CUDA_DEVICE, TGW_CUDA_NO_STAGING
 *
 * Buffers: Deregister before freeing.
 *
 * Return: 0, or a negative errno.
 * -EXDEV: The memory has no usable dma-buf.
 * -EFAULT: It runs past its allocation, or belies TGW_CUDA_DEVICE.
 * -EINVAL: Flags are unknown, or conflict.
 * -EIO: A driver call has failed.
 */
int tgw_cuda_address(struct tgw_endpoint *ep, void *pointer, size_t length,
		     unsigned int flags, void **memory);
int tgw_cuda_register(struct tgw_endpoint *ep, void *pointer, size_t length,
		      unsigned int flags, uint64_t *key);

/**
 * tgw_cuda_copy() - copy between host and device memory
 *
 * tgw_cuda_copy() copies @length bytes and waits for them, for what takes only host
 * memory, such as injects and atomics. One side, or neither, may be device memory.
 *
 * Buffers: Both are free on return.
 *
 * Return: 0, or a negative errno.
 * -EINVAL: Both sides are device memory.
 * -EFAULT: A side is NULL, or runs past its allocation.
 * -EIO: A driver call has failed.
 */
int tgw_cuda_copy(struct tgw_endpoint *ep, void *to, const void *from,
		  size_t length);

/**
 * tgw_cuda_flush() - finish the copies to and from the device
 *
 * tgw_cuda_flush() polls once, and leaves completions to be reported. When it gives
 * 0, both queues of copies are empty, and what was staged for a peer needs no more
 * polling. tgw_flush() goes further, and waits for the peer.
 *
 * Return: 0, or a negative errno.
 * -EINPROGRESS: Call it again.
 */
int tgw_cuda_flush(struct tgw_endpoint *ep);

/**
 * tgw_cuda_trim() - let go of device memory and contexts
 *
 * tgw_cuda_trim() forgets every allocation and its dma-buf, which would keep the
 * memory after cuMemFree(). It also frees the streams, events and pinned memory of
 * each empty queue. Call it, or close @ep, before destroying a context.
 *
 * Return: 0, or a negative errno.
 * -EINPROGRESS: Some queue is not empty, and has been kept.
 */
int tgw_cuda_trim(struct tgw_endpoint *ep);

/**
 * struct tgw_cuda_stats - filled by tgw_cuda_stats()
 * @size: sizeof(struct tgw_cuda_stats), set by the caller
 * @driver_error: the CUresult of the calling thread's last failed driver call
 * @direct: operations that were posted on a dma-buf
 * @staged: operations that were posted through host memory
 * @exports: allocations that were attached as a dma-buf
 * @to_host: copies from the device that are unfinished now
 * @to_device: copies to the device, likewise
 */
struct tgw_cuda_stats {
	uint32_t size;
	uint32_t driver_error;
	uint64_t direct;
	uint64_t staged;
	uint64_t exports;
	uint64_t to_host;
	uint64_t to_device;
};

/**
 * tgw_cuda_stats() - see which route operations have taken
 *
 * tgw_cuda_stats() fills @stats, whose size the caller has set.
 *
 * Return: 0, or a negative errno.
 * -EINVAL: The size is too small.
 */
int tgw_cuda_stats(struct tgw_endpoint *ep, struct tgw_cuda_stats *stats);

#ifdef __cplusplus
}
#endif

#endif /* TAGWIRE_CUDA_H */
