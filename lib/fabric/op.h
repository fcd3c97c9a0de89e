/* SPDX-License-Identifier: MIT */
/*
 * The life of an operation, and how libfabric's terms become the library's. All
 * of it needs the domain's lock.
 */
#ifndef FABRIC_OP_H
#define FABRIC_OP_H

#include "provider.h"

/* What every send, write, read and atomic takes. */
#define TRANSMIT_FLAGS (TX_OP_FLAGS | FI_FENCE | FI_MORE)

/* Needs a free list that is not empty. */
static __always_inline struct op *op_take(struct domain *domain)
{
	struct op *op = domain->free_ops;

	domain->free_ops = op->next_free;
	return op;
}

static __always_inline void op_free(struct domain *domain, struct op *op)
{
	op->next_free = domain->free_ops;
	domain->free_ops = op;
}

/* @flags are those of its entry. Returns NULL without memory. */
static __always_inline struct op *op_start(struct endpoint *ep, struct cq *cq,
					   uint64_t flags, void *context)
{
	struct op *op;

	if (unlikely(!ep->domain->free_ops) && !endpoint_refill(ep))
		return NULL;
	op = op_take(ep->domain);
	op->cq = cq;
	op->entry.op_context = context;
	op->entry.flags = flags;
	return op;
}

/* The library has refused the post with @err. */
static __always_inline int op_abandon(struct endpoint *ep, struct op *op,
				      int err)
{
	op_free(ep->domain, op);
	return fabric_error(err);
}

/* Where an operation that is posted with @flags reports its success. */
static __always_inline struct cq *success_cq(const struct direction *direction,
					     uint64_t flags)
{
	return !direction->selective || flags & FI_COMPLETION ? direction->cq :
								NULL;
}

/* @kind is FI_MSG or FI_TAGGED. */
static __always_inline unsigned int native_kind(uint64_t kind)
{
	return kind == FI_MSG ? TGW_UNTAGGED : 0;
}

/*
 * A held message counts as delivered. Otherwise two programs that both send
 * before they receive would deadlock under FI_DELIVERY_COMPLETE.
 */
static __always_inline unsigned int native_level(uint64_t flags)
{
	if (flags & FI_MATCH_COMPLETE)
		return TGW_SYNC;
	if (flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE))
		return TGW_CONFIRM;
	return 0;
}

static __always_inline unsigned int native_more(uint64_t flags)
{
	return flags & FI_MORE ? TGW_MORE : 0;
}

static __always_inline unsigned int native_transmit(uint64_t flags)
{
	return native_more(flags) | (flags & FI_FENCE ? TGW_FENCE : 0) |
	       (flags & FI_TRIGGER ? TGW_TRIGGERED : 0) |
	       (flags & FI_REMOTE_CQ_DATA ? TGW_DATA : 0);
}

/* For a write or an atomic that fetches nothing. Any other level is delivery. */
static inline unsigned int native_early(uint64_t flags)
{
	return (flags & COMPLETION_LEVELS) == FI_INJECT_COMPLETE ? TGW_EARLY :
								   0;
}

/*
 * The flags of an access that takes none. FI_INJECT_COMPLETE is the default that
 * is offered for the sake of sends, and a message could overtake such a write.
 */
static inline uint64_t access_defaults(struct fid_ep *fid)
{
	return object_of(fid, handle)->tx_flags & ~FI_INJECT_COMPLETE;
}

/* Stops at SIZE_MAX. */
static inline size_t total_length(const struct iovec *iov, size_t count)
{
	size_t total = 0;

	while (count--)
		if (__builtin_add_overflow(total, iov[count].iov_len, &total))
			return SIZE_MAX;
	return total;
}

/* What has finished inside its post is no news to the module. */
static __always_inline void wake_reader(struct endpoint *ep)
{
	if (unlikely(ep->tx.cq->waker.armed) && tgw_oldest(ep->native))
		waker_wake(&ep->tx.cq->waker);
}

/* Starts a send or an access whose entry has @kind, and that has @flags. */
static __always_inline int transmit_start(struct endpoint *ep, uint64_t kind,
					  uint64_t flags, void *context,
					  struct op **op)
{
	int err;

	*op = op_start(ep, success_cq(&ep->tx, flags), kind, context);
	if (unlikely(!*op))
		return -FI_ENOMEM;
	if (!(flags & FI_TRIGGER))
		return 0;
	err = flags & FI_INJECT ? -FI_EINVAL : trigger_prepare(ep, *op);
	if (err)
		op_free(ep->domain, *op);
	return err;
}

/* The library has answered its post with @err. */
static __always_inline int transmit_posted(struct endpoint *ep, struct op *op,
					   int err)
{
	if (unlikely(err))
		return op_abandon(ep, op, err);
	if (op->entry.flags & FI_TRIGGER)
		TAILQ_INSERT_TAIL(&ep->triggered, op, link);
	if (ep->tx.cq)
		wake_reader(ep);
	return 0;
}

/* 0 if @fid can inject what counts as @event. An inject cannot be triggered. */
static inline int inject_refusal(struct fid_ep *fid, uint64_t event)
{
	if (object_of(fid, handle)->tx_flags & FI_TRIGGER)
		return -FI_EINVAL;
	return endpoint_refusal(endpoint_of(fid), event);
}

/* The library has refused an inject of @length bytes with @err. */
static inline int inject_error(const struct endpoint *ep, size_t length,
			       int err)
{
	return length > ep->inject_max ? -FI_EMSGSIZE : fabric_error(err);
}

static __always_inline struct fi_msg_tagged as_tagged(const struct fi_msg *msg)
{
	return (struct fi_msg_tagged){
		.msg_iov = msg->msg_iov,
		.desc = msg->desc,
		.iov_count = msg->iov_count,
		.addr = msg->addr,
		.context = msg->context,
		.data = msg->data,
	};
}

static __always_inline uint32_t peer_of(const struct endpoint *ep,
					fi_addr_t address)
{
	return unlikely(address >= ep->peer_count) ? NO_PEER :
						     ep->peers[address];
}

static inline struct tgw_place place_of(const struct endpoint *ep,
					fi_addr_t address, uint64_t key,
					uint64_t offset)
{
	return tgw_at(peer_of(ep, address), key, offset);
}

static __always_inline fi_addr_t source_of(const struct endpoint *ep,
					   uint32_t peer)
{
	return peer < ep->source_count ? ep->sources[peer] : FI_ADDR_NOTAVAIL;
}

/* The flag that a receive's entry gets from its message's @native_flags. */
static __always_inline uint64_t data_flag(uint32_t native_flags)
{
	return native_flags & TGW_DATA ? FI_REMOTE_CQ_DATA : 0;
}

#endif /* FABRIC_OP_H */
