/* SPDX-License-Identifier: MIT */
/*
 * Remote memory: regions, puts, gets and atomics. The target process takes no
 * part in them. Documentation/access.rst has the rules of order.
 */
#include <tagwire.h>

#ifndef TAGWIRE_ACCESS_H
#define TAGWIRE_ACCESS_H

/*
 * Lets this endpoint's peers reach the memory, and pins none of it. @flags are
 * TGW_REGION_*. With TGW_REGION_KEY, *@key is the key to use, and -EEXIST means
 * that it is taken; otherwise it gets a random one.
 */
int tgw_register(struct tgw_endpoint *ep, void *memory, size_t length,
		 unsigned int flags, uint64_t *key);
/* On return nothing touches the memory. Transfers under way get -EKEYREVOKED. */
int tgw_deregister(struct tgw_endpoint *ep, uint64_t key);

/* A byte in a peer's region. With TGW_REGION_VIRTUAL, @offset is its address. */
struct tgw_place {
	uint64_t key;
	uint64_t offset;
	uint32_t peer;
};

TGW_INLINE struct tgw_place tgw_at(uint32_t peer, uint64_t key,
				   uint64_t offset);

/*
 * All posts take TGW_MORE, TGW_FENCE and TGW_TRIGGERED. With a NULL @request
 * only a failure is reported, by tgw_poll(), and buffers are free after a flush.
 *
 * The target refuses an access, and changes nothing, with -ENOKEY, -EACCES if
 * the region lacks the right, -ERANGE out of bounds, -EOVERFLOW if the end wraps
 * around, and -EDOM for an atomic whose address there is not aligned.
 */

/*
 * A put completes when its bytes are in the target's memory. TGW_CONFIRM and
 * TGW_SYNC ask for no more than that. With TGW_EARLY a failure may instead come
 * after the completion, as if there had been no request. With TGW_DATA the
 * target gets a TGW_EVENT_PUT. Up to inject_max bytes are copied on return,
 * unless the put is triggered.
 */
int tgw_post_put(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
		 const void *buffer, size_t length, unsigned int flags,
		 struct tgw_request *request, void *context);
int tgw_post_putv(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
		  const struct iovec *iov, size_t count, unsigned int flags,
		  struct tgw_request *request, void *context);
int tgw_post_get(struct tgw_endpoint *ep, struct tgw_place from, void *buffer,
		 size_t length, unsigned int flags, struct tgw_request *request,
		 void *context);
int tgw_post_getv(struct tgw_endpoint *ep, struct tgw_place from,
		  const struct iovec *iov, size_t count, unsigned int flags,
		  struct tgw_request *request, void *context);

/**
 * struct tgw_atomic - what to do to each of @count integers, each one atomically
 * @operation: TGW_ATOMIC_*
 * @type: TGW_UINT32, TGW_INT32, TGW_UINT64 or TGW_INT64
 * @count: at least 1, and at most atomic_max bytes in all
 * @operands: @count of them; unused by TGW_ATOMIC_READ
 * @compares: as many, for TGW_ATOMIC_CSWAP only
 * @results: room for the old values, or NULL not to fetch them
 *
 * The structure is free when the post returns. So are @operands and @compares,
 * if together they have at most inject_max bytes and it is not triggered.
 */
struct tgw_atomic {
	uint32_t operation;
	uint32_t type;
	size_t count;
	const void *operands;
	const void *compares;
	void *results;
};

/* Completes like a put, or with @results like a get. */
int tgw_post_atomic(struct tgw_endpoint *ep, struct tgw_place at,
		    const struct tgw_atomic *atomic, unsigned int flags,
		    struct tgw_request *request, void *context);

/* As tgw_inject(), with its errors. An injected atomic cannot fetch. */
int tgw_inject_put(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
		   const void *buffer, size_t length, unsigned int flags);
int tgw_inject_atomic(struct tgw_endpoint *ep, struct tgw_place at,
		      const struct tgw_atomic *atomic, unsigned int flags);

/* Blocking forms, which return the status. */
int tgw_put(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
	    const void *buffer, size_t length, unsigned int flags);
int tgw_get(struct tgw_endpoint *ep, struct tgw_place from, void *buffer,
	    size_t length, unsigned int flags);
int tgw_apply(struct tgw_endpoint *ep, struct tgw_place at,
	      const struct tgw_atomic *atomic, unsigned int flags);

#endif /* TAGWIRE_ACCESS_H */
