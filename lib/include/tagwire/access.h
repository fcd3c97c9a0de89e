/* SPDX-License-Identifier: MIT */
/*
 * Remote memory: regions, puts, gets and atomics. The target process takes no
 * part in them. Documentation/access.rst has the rules of order.
 */
#include <tagwire.h>

#ifndef TAGWIRE_ACCESS_H
#define TAGWIRE_ACCESS_H

/**
 * tgw_register() - let peers reach memory
 *
 * tgw_register() makes a region of @length bytes, and pins none of it. With
 * TGW_REGION_KEY, *@key is the key to use; otherwise it gets a random one. Any
 * peer of this endpoint that has the key can use the region.
 *
 * With tgw_register_at(), peers call the first byte @base, whatever its address
 * is here. That excludes TGW_REGION_VIRTUAL.
 *
 * tgw_deregister() ends a region. Transfers under way get -EKEYREVOKED.
 *
 * Flags: TGW_REGION_*
 *
 * Buffers: Peers can reach @memory at any time until tgw_deregister() returns,
 * and nothing touches it afterwards.
 *
 * Return: 0, or a negative errno.
 * -EINVAL: A bad flag, or a NULL @key.
 * -EEXIST: The key is taken.
 * -EFAULT: The range is neither in user space nor in one attached dma-buf.
 * -EACCES: Peers are to write a read-only dma-buf.
 * -ENOSPC, -ENOMEM: There is no room for another region.
 * -ENOKEY: From tgw_deregister(): no region has this key.
 */
int tgw_register(struct tgw_endpoint *ep, void *memory, size_t length,
		 unsigned int flags, uint64_t *key);
int tgw_register_at(struct tgw_endpoint *ep, void *memory, size_t length,
		    uint64_t base, unsigned int flags, uint64_t *key);
int tgw_deregister(struct tgw_endpoint *ep, uint64_t key);

/**
 * struct tgw_place - a byte in a peer's region, as tgw_at() names it
 * @key: the region's key
 * @offset: from the region's start, or with TGW_REGION_VIRTUAL the address
 * @peer: the region's owner
 */
struct tgw_place {
	uint64_t key;
	uint64_t offset;
	uint32_t peer;
};

/**
 * tgw_at() - name a place in a peer's region
 *
 * It checks nothing. The target checks each access, and refuses it with one of
 * these as its status, having changed nothing: -ENOKEY for an unknown key, -EACCES
 * if the region lacks the right, -ERANGE out of bounds, -EOVERFLOW if the end
 * wraps around, -EDOM for an atomic whose address there is not aligned, and
 * -EOPNOTSUPP for one on device memory that cannot do it.
 *
 * Threads: Safe at any time.
 *
 * Return: The place.
 */
TGW_INLINE struct tgw_place tgw_at(uint32_t peer, uint64_t key,
				   uint64_t offset);

/**
 * tgw_post_put() - write to a peer's region
 *
 * tgw_post_put() writes @length bytes, and tgw_post_putv() up to iov_max segments.
 * A put completes when its bytes are in the target's memory; TGW_CONFIRM and
 * TGW_SYNC ask for no more than that. With TGW_EARLY a failure may instead come
 * after the completion. With TGW_DATA the target gets a TGW_EVENT_PUT. With a NULL
 * @request only a failure is reported, by tgw_poll().
 *
 * tgw_inject_put() is such a put of up to inject_max bytes, and tgw_put() is one
 * that waits. Neither can be triggered.
 *
 * Flags: TGW_DATA, TGW_EARLY, TGW_FENCE, TGW_TRIGGERED, TGW_MORE
 *
 * Buffers: As for tgw_post_send().
 *
 * Return: As for tgw_post_send(), tgw_inject() and tgw_send(). tgw_at() lists the
 * target's refusals.
 */
int tgw_post_put(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
		 const void *buffer, size_t length, unsigned int flags,
		 struct tgw_request *request, void *context);
int tgw_post_putv(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
		  const struct iovec *iov, size_t count, unsigned int flags,
		  struct tgw_request *request, void *context);
int tgw_inject_put(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
		   const void *buffer, size_t length, unsigned int flags);
int tgw_put(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
	    const void *buffer, size_t length, unsigned int flags);

/**
 * tgw_post_get() - read from a peer's region
 *
 * tgw_post_get() reads @length bytes, and tgw_post_getv() fills up to iov_max
 * segments. A get completes when its bytes are there. With a NULL @request only a
 * failure is reported, by tgw_poll(). tgw_get() waits, and cannot be triggered.
 *
 * Flags: TGW_FENCE, TGW_TRIGGERED, TGW_MORE
 *
 * Buffers: They belong to the get until it has completed or, without a request,
 * until a later flush has. The array @iov is free on return.
 *
 * Return: As for tgw_post_send() and tgw_send(). tgw_at() lists the target's
 * refusals.
 */
int tgw_post_get(struct tgw_endpoint *ep, struct tgw_place from, void *buffer,
		 size_t length, unsigned int flags, struct tgw_request *request,
		 void *context);
int tgw_post_getv(struct tgw_endpoint *ep, struct tgw_place from,
		  const struct iovec *iov, size_t count, unsigned int flags,
		  struct tgw_request *request, void *context);
int tgw_get(struct tgw_endpoint *ep, struct tgw_place from, void *buffer,
	    size_t length, unsigned int flags);

/**
 * struct tgw_atomic - what to do to each of @count integers, each one atomically
 * @operation: TGW_ATOMIC_*
 * @type: TGW_UINT32, TGW_INT32, TGW_UINT64 or TGW_INT64
 * @count: at least 1, and at most atomic_max bytes in all
 * @operands: @count of them; unused by TGW_ATOMIC_READ
 * @compares: as many, for TGW_ATOMIC_CSWAP only
 * @results: room for the old values, or NULL not to fetch them
 */
struct tgw_atomic {
	uint32_t operation;
	uint32_t type;
	size_t count;
	const void *operands;
	const void *compares;
	void *results;
};

/**
 * tgw_post_atomic() - update integers in a peer's region
 *
 * tgw_post_atomic() completes like a put or, if it fetches, like a get.
 * tgw_inject_atomic() has no request, cannot fetch, and takes up to inject_max
 * bytes of operands and compares. tgw_apply() waits. The last two cannot be
 * triggered.
 *
 * Flags: TGW_EARLY, TGW_FENCE, TGW_TRIGGERED, TGW_MORE
 *
 * Buffers: *@atomic is free on return. So are its operands and compares, if
 * together they have at most inject_max bytes and it is not triggered. Otherwise
 * they, and always the results, belong to the operation as a get's buffer does.
 *
 * Return: As for tgw_post_send(), tgw_inject() and tgw_send(). tgw_at() lists the
 * target's refusals.
 * -EINVAL: A bad operation, type or count, or TGW_ATOMIC_READ without results.
 */
int tgw_post_atomic(struct tgw_endpoint *ep, struct tgw_place at,
		    const struct tgw_atomic *atomic, unsigned int flags,
		    struct tgw_request *request, void *context);
int tgw_inject_atomic(struct tgw_endpoint *ep, struct tgw_place at,
		      const struct tgw_atomic *atomic, unsigned int flags);
int tgw_apply(struct tgw_endpoint *ep, struct tgw_place at,
	      const struct tgw_atomic *atomic, unsigned int flags);

#endif /* TAGWIRE_ACCESS_H */
