/* SPDX-License-Identifier: MIT */
/*
 * The life of an operation, and how libfabric's terms become the library's. All
 * of it needs the domain's lock.
 */
#ifndef FABRIC_OP_H
#define FABRIC_OP_H

#include "provider.h"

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

static __always_inline struct fi_msg_tagged as_tagged(const struct fi_msg *msg)
{
	return (struct fi_msg_tagged){
		.msg_iov = msg->msg_iov,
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
