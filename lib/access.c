// SPDX-License-Identifier: MIT
/*
 * Regions, puts, gets and atomics.
 */
#include <string.h>

#include "private.h"

#define GET_FLAGS (TGW_MORE | TGW_FENCE | TGW_TRIGGERED)
#define LEVELS (TGW_EARLY | TGW_CONFIRM | TGW_SYNC)
#define ATOMIC_FLAGS (GET_FLAGS | LEVELS)
#define PUT_FLAGS (ATOMIC_FLAGS | TGW_DATA)
/* Where the direct path keeps failing, only one post in so many tries it. */
#define DIRECT_PAUSE_MAX 64

/* One access. @out is where a get or a fetch leaves its @length bytes. */
struct access {
	struct tgw_sqe sqe;
	const void *payload;
	void *out;
	size_t length;
	unsigned int flags;
	struct tgw_request *request;
	void *context;
};

static int add_region(struct tgw_endpoint *ep, void *memory, size_t length,
		      uint64_t base, unsigned int flags, uint64_t *key)
{
	struct tgw_region_call call = {
		.size = sizeof(call),
		.flags = flags,
		.addr = (uintptr_t)memory,
		.length = length,
		.base = base,
	};
	int err;

	if (!key)
		return -EINVAL;
	if (flags & TGW_REGION_KEY)
		call.key = *key;
	err = tgw_call(endpoint_of(ep), TGW_IOC_REGISTER, &call);
	if (!err)
		*key = call.key;
	return err;
}

int tgw_register(struct tgw_endpoint *ep, void *memory, size_t length,
		 unsigned int flags, uint64_t *key)
{
	return add_region(ep, memory, length, 0, flags, key);
}

int tgw_register_at(struct tgw_endpoint *ep, void *memory, size_t length,
		    uint64_t base, unsigned int flags, uint64_t *key)
{
	return add_region(ep, memory, length, base, flags | TGW_REGION_BASE,
			  key);
}

int tgw_deregister(struct tgw_endpoint *ep, uint64_t key)
{
	struct tgw_region_call call = { .size = sizeof(call), .key = key };

	return tgw_call(endpoint_of(ep), TGW_IOC_DEREGISTER, &call);
}

static unsigned int allowed_flags(uint8_t opcode)
{
	if (opcode == TGW_OP_PUT)
		return PUT_FLAGS;
	return opcode == TGW_OP_GET ? GET_FLAGS : ATOMIC_FLAGS;
}

/* Checks what all accesses have, and starts @request. */
static int begin(struct endpoint *ep, struct access *access, uint8_t opcode,
		 struct tgw_place place, unsigned int flags,
		 struct tgw_request *request, void *context)
{
	struct tgw_key key =
		tgw_class_key(TGW_CLASS_ACCESS, place.peer, place.key);
	int err = tgw_check_post(ep, place.peer, flags, allowed_flags(opcode),
				 request);

	if (err)
		return err;
	*access = (struct access){
		.sqe = tgw_outgoing(opcode, key, flags, request, context),
		.flags = flags,
		.request = request,
		.context = context,
	};
	access->sqe.offset = place.offset;
	return 0;
}

static bool reads(const struct access *access)
{
	return access->sqe.opcode == TGW_OP_GET ||
	       access->sqe.opcode == TGW_OP_FETCH;
}

static bool is_short_and_plain(const struct endpoint *ep,
			       const struct access *access)
{
	if (access->flags & ~LEVELS || !access->length ||
	    access->sqe.length > ep->setup.inline_max ||
	    (reads(access) && !tgw_may_touch(access->out)))
		return false;
	return !access->payload || access->sqe.flags & TGW_SQE_INLINE;
}

/* Returns whether the kernel has done it on the spot. */
static bool try_direct(struct endpoint *ep, const struct access *access)
{
	struct peer *peer = &ep->peers[tgw_key_peer(access->sqe.key)];
	struct tgw_sqe *entry = ring_entry(&ep->sq, ep->sq_tail);

	/* (A): the kernel has read all that came before. */
	if (!peer->local || !is_short_and_plain(ep, access) ||
	    ep->counted & (TGW_COUNT_READ | TGW_COUNT_WRITE) ||
	    tgw_acquire(ep->fast.control->sq_head) != ep->sq_tail)
		return false;
	if (peer->direct_skips) {
		peer->direct_skips--;
		return false;
	}
	*entry = access->sqe;
	if (access->payload)
		tgw_copy(entry + 1, access->payload, access->sqe.extra);
	if (tgw_call(ep, TGW_IOC_DIRECT, NULL)) {
		peer->direct_skips = peer->direct_pause / 4;
		if (peer->direct_pause < 4 * DIRECT_PAUSE_MAX)
			peer->direct_pause = 2 * peer->direct_pause + 1;
		return false;
	}
	peer->direct_pause = 0;
	if (access->out)
		tgw_copy(access->out, entry + 1, access->length);
	ep->direct_accesses++;
	return true;
}

static void report(struct endpoint *ep, const struct access *access)
{
	struct tgw_request *request = access->request;

	if (!request)
		return;
	tgw_complete_now(ep, request, access->sqe.opcode, access->sqe.key,
			 access->length, access->context);
	if (reads(access))
		request->completion.received = access->length;
	if (access->flags & TGW_DATA) {
		request->completion.flags = TGW_DATA;
		request->completion.data = access->sqe.data;
	}
}

/* It then goes as an inject, so it is subject to the same limit. */
static bool completes_early(const struct endpoint *ep,
			    const struct access *access)
{
	return (access->flags & LEVELS) == TGW_EARLY && !reads(access) &&
	       access->sqe.flags & TGW_SQE_INLINE &&
	       !tgw_check_inject(&ep->fast, access->payload, access->sqe.length,
				 access->flags);
}

static int post(struct endpoint *ep, struct access *access)
{
	bool early;
	int err;

	if (try_direct(ep, access)) {
		report(ep, access);
		return 0;
	}
	early = completes_early(ep, access);
	if (early) {
		access->sqe.flags |= TGW_SQE_QUIET;
		access->sqe.cookie = (uintptr_t)access->context;
	}
	err = tgw_submit(ep, &access->sqe, access->payload, access->flags);
	if (!err && early)
		report(ep, access);
	return err;
}

static int post_bytes(struct endpoint *ep, struct access *access,
		      const void *buffer, size_t length)
{
	tgw_set_bytes(ep, &access->sqe, buffer, length);
	if (!(access->sqe.flags & TGW_SQE_INLINE))
		return tgw_submit(ep, &access->sqe, NULL, access->flags);
	access->payload = buffer;
	return post(ep, access);
}

static int post_vector(struct endpoint *ep, struct access *access,
		       const struct iovec *iov, size_t count)
{
	struct staged staged;

	if (!tgw_gather(ep, &staged, iov, count, access->flags))
		return tgw_submit_vector(ep, &access->sqe, iov, count,
					 access->flags);
	if (access->sqe.opcode == TGW_OP_PUT)
		access->length = staged.length;
	return post_bytes(ep, access, staged.bytes, staged.length);
}

int tgw_post_put(struct tgw_endpoint *fast, struct tgw_place to, uint64_t data,
		 const void *buffer, size_t length, unsigned int flags,
		 struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	struct access access;
	int err = begin(ep, &access, TGW_OP_PUT, to, flags, request, context);

	if (err)
		return err;
	access.sqe.data = data;
	access.length = length;
	return post_bytes(ep, &access, buffer, length);
}

int tgw_post_putv(struct tgw_endpoint *fast, struct tgw_place to, uint64_t data,
		  const struct iovec *iov, size_t count, unsigned int flags,
		  struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	struct access access;
	int err = begin(ep, &access, TGW_OP_PUT, to, flags, request, context);

	if (err)
		return err;
	access.sqe.data = data;
	return post_vector(ep, &access, iov, count);
}

int tgw_post_get(struct tgw_endpoint *fast, struct tgw_place from, void *buffer,
		 size_t length, unsigned int flags, struct tgw_request *request,
		 void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	struct access access;
	int err = begin(ep, &access, TGW_OP_GET, from, flags, request, context);

	if (err)
		return err;
	access.sqe.addr = (uintptr_t)buffer;
	access.sqe.length = length;
	access.out = buffer;
	access.length = length;
	return post(ep, &access);
}

int tgw_post_getv(struct tgw_endpoint *fast, struct tgw_place from,
		  const struct iovec *iov, size_t count, unsigned int flags,
		  struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	struct access access;
	int err = begin(ep, &access, TGW_OP_GET, from, flags, request, context);

	if (err)
		return err;
	return tgw_submit_vector(ep, &access.sqe, iov, count, flags);
}

/* The bytes that @atomic acts on, or 0 if it is not valid. */
static size_t atomic_length(const struct endpoint *ep,
			    const struct tgw_atomic *atomic)
{
	size_t width;

	if (!atomic || atomic->operation > TGW_ATOMIC_READ ||
	    atomic->type > TGW_INT64 ||
	    (atomic->operation == TGW_ATOMIC_READ && !atomic->results))
		return 0;
	width = atomic->type < TGW_UINT64 ? sizeof(uint32_t) : sizeof(uint64_t);
	return atomic->count <= ep->setup.atomic_max / width ?
		       atomic->count * width :
		       0;
}

static int post_cswap(struct endpoint *ep, struct access *access,
		      const struct tgw_atomic *atomic)
{
	const struct iovec both[] = {
		{ (void *)atomic->operands, access->length },
		{ (void *)atomic->compares, access->length },
	};

	return post_vector(ep, access, both, 2);
}

int tgw_post_atomic(struct tgw_endpoint *fast, struct tgw_place at,
		    const struct tgw_atomic *atomic, unsigned int flags,
		    struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	size_t length = atomic_length(ep, atomic);
	struct access access;
	int err;

	if (!length)
		return -EINVAL;
	err = begin(ep, &access, atomic->results ? TGW_OP_FETCH : TGW_OP_ATOMIC,
		    at, flags, request, context);
	if (err)
		return err;
	access.sqe.key.scope |=
		TGW_ATOMIC_CODE(atomic->operation, atomic->type);
	access.sqe.results = (uintptr_t)atomic->results;
	access.out = atomic->results;
	access.length = length;
	if (atomic->operation == TGW_ATOMIC_CSWAP)
		return post_cswap(ep, &access, atomic);
	if (atomic->operation != TGW_ATOMIC_READ)
		return post_bytes(ep, &access, atomic->operands, length);
	access.sqe.length = length;
	return post(ep, &access);
}

int tgw_inject_put(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
		   const void *buffer, size_t length, unsigned int flags)
{
	int err = tgw_check_inject(ep, buffer, length, flags);

	return err ? err :
		     tgw_post_put(ep, to, data, buffer, length, flags, NULL,
				  NULL);
}

int tgw_inject_atomic(struct tgw_endpoint *ep, struct tgw_place at,
		      const struct tgw_atomic *atomic, unsigned int flags)
{
	size_t length = atomic_length(endpoint_of(ep), atomic);
	int err;

	if (!length || atomic->results)
		return -EINVAL;
	if (atomic->operation == TGW_ATOMIC_CSWAP)
		length *= 2;
	err = tgw_check_inject(ep, atomic->operands, length, flags);
	return err ? err : tgw_post_atomic(ep, at, atomic, flags, NULL, NULL);
}

int tgw_put(struct tgw_endpoint *ep, struct tgw_place to, uint64_t data,
	    const void *buffer, size_t length, unsigned int flags)
{
	struct tgw_request request;
	int err = -EINVAL;

	if (!(flags & TGW_TRIGGERED))
		err = tgw_post_put(ep, to, data, buffer, length,
				   flags & ~TGW_MORE, &request, NULL);
	return err ? err : tgw_wait(ep, &request, TGW_FOREVER);
}

int tgw_get(struct tgw_endpoint *ep, struct tgw_place from, void *buffer,
	    size_t length, unsigned int flags)
{
	struct tgw_request request;
	int err = -EINVAL;

	if (!(flags & TGW_TRIGGERED))
		err = tgw_post_get(ep, from, buffer, length, flags & ~TGW_MORE,
				   &request, NULL);
	return err ? err : tgw_wait(ep, &request, TGW_FOREVER);
}

int tgw_apply(struct tgw_endpoint *ep, struct tgw_place at,
	      const struct tgw_atomic *atomic, unsigned int flags)
{
	struct tgw_request request;
	int err = -EINVAL;

	if (!(flags & TGW_TRIGGERED))
		err = tgw_post_atomic(ep, at, atomic, flags & ~TGW_MORE,
				      &request, NULL);
	return err ? err : tgw_wait(ep, &request, TGW_FOREVER);
}
