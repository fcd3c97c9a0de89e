// SPDX-License-Identifier: MIT
/*
 * Receives and peeks. A kind is FI_MSG or FI_TAGGED.
 */
#include <string.h>

#include "hmem.h"
#include "op.h"

/* Programs pass completion levels to receives too, where they mean nothing. */
#define RECV_FLAGS (FI_COMPLETION | FI_MORE | COMPLETION_LEVELS)
#define MSG_RECV_FLAGS (RECV_FLAGS | FI_MULTI_RECV)
#define TAGGED_RECV_FLAGS (RECV_FLAGS | FI_PEEK | FI_CLAIM | FI_DISCARD)

/* What the program's struct fi_context holds from a peek to its FI_CLAIM. */
struct claim {
	uint64_t handle;
};

_Static_assert(sizeof(struct claim) <= sizeof(struct fi_context),
	       "a claim has to fit in a context");

static __always_inline uint32_t sender_of(const struct endpoint *ep,
					  fi_addr_t from)
{
	if (from == FI_ADDR_UNSPEC || !(ep->caps & FI_DIRECTED_RECV))
		return TGW_PEER_ANY;
	return peer_of(ep, from);
}

static __always_inline int posted(struct endpoint *ep, struct op *op, int err)
{
	if (unlikely(err))
		return op_abandon(ep, op, err);
	TAILQ_INSERT_TAIL(&ep->receives, op, link);
	return 0;
}

static __always_inline int post_buffer(struct endpoint *ep, uint64_t kind,
				       void *buffer, size_t length,
				       fi_addr_t from, uint64_t tag,
				       uint64_t ignore, void *context)
{
	struct op *op;

	op = op_start(ep, ep->rx.default_cq, kind | FI_RECV, context);
	if (unlikely(!op))
		return -FI_ENOMEM;
	return posted(ep, op,
		      tgw_post_recv(ep->native, sender_of(ep, from),
				    tgw_tag64(tag), tgw_mask64(~ignore), buffer,
				    length, native_kind(kind), &op->request,
				    op));
}

static int post_matching(struct endpoint *ep, struct op *op, uint64_t kind,
			 const struct fi_msg_tagged *msg, struct local *local,
			 uint64_t flags)
{
	unsigned int native_flags = native_kind(kind) | native_more(flags);
	struct iovec first = local->count ? *local->iov : (struct iovec){};
	struct tgw_tag mask = tgw_mask64(~msg->ignore);
	struct tgw_tag tag = tgw_tag64(msg->tag);
	uint32_t peer = sender_of(ep, msg->addr);

	if (flags & FI_MULTI_RECV) {
		if (local->count != 1)
			return -EINVAL;
		op->entry.flags |= FI_MULTI_RECV;
		op->entry.buf = msg->msg_iov->iov_base;
		return hmem_export(ep, local) ?:
			       tgw_post_recv_multi(ep->native, peer, tag, mask,
						   local->iov->iov_base,
						   first.iov_len,
						   ep->min_multi_recv,
						   native_flags, &op->request,
						   op);
	}
	if (local->cuda)
		return tgw_cuda_post_recvv(ep->native, peer, tag, mask,
					   local->iov, local->count,
					   native_flags | local->cuda_flags,
					   &op->request, op);
	if (local->count > 1)
		return tgw_post_recvv(ep->native, peer, tag, mask, local->iov,
				      local->count, native_flags, &op->request,
				      op);
	return tgw_post_recv(ep->native, peer, tag, mask, first.iov_base,
			     first.iov_len, native_flags, &op->request, op);
}

static int post_claimed(struct endpoint *ep, struct op *op, uint64_t claim,
			const struct local *local)
{
	if (local->cuda)
		return tgw_cuda_post_claimedv(ep->native, claim, local->iov,
					      local->count, local->cuda_flags,
					      &op->request, op);
	return tgw_post_claimedv(ep->native, claim, local->iov, local->count,
				 &op->request, op);
}

static uint64_t claim_in(const void *context)
{
	struct claim claim;

	memcpy(&claim, context, sizeof(claim));
	return claim.handle;
}

/* Completes @op, which the library never saw, with @status or @message. */
static void answer(struct endpoint *ep, struct op *op, int status,
		   const struct tgw_message *message)
{
	op->entry = (struct fi_cq_err_entry){
		.op_context = op->entry.op_context,
		.flags = op->entry.flags | data_flag(message->flags),
		.len = message->length,
		.data = message->data,
		.tag = message->tag.low,
		.err = -status,
		.prov_errno = -status,
	};
	op->source = source_of(ep, message->peer);
	if (op->cq || (status && ep->rx.cq))
		cq_append(ep->rx.cq, op);
	else
		op_free(ep->domain, op);
}

/* A miss is an entry. A dead source fails the call, so that a loop ends. */
static int peek(struct endpoint *ep, struct op *op,
		const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct tgw_message message = { .tag = tgw_tag64(msg->tag),
				       .peer = NO_PEER };
	int err;

	err = tgw_probe(ep->native, sender_of(ep, msg->addr), message.tag,
			tgw_mask64(~msg->ignore),
			flags & (FI_CLAIM | FI_DISCARD) ? TGW_CLAIM : 0, 0,
			&message);
	if (!err && flags & FI_DISCARD)
		err = tgw_discard(ep->native, message.claim);
	else if (!err && flags & FI_CLAIM)
		memcpy(msg->context, &(struct claim){ message.claim },
		       sizeof(struct claim));
	if (err && err != -ENOMSG)
		return op_abandon(ep, op, err);
	/* The entry is all that a peek is for, so it is never left out. */
	op->cq = ep->rx.cq;
	answer(ep, op, err, &message);
	return 0;
}

static int discard(struct endpoint *ep, struct op *op,
		   const struct fi_msg_tagged *msg)
{
	const struct tgw_message message = { .tag = tgw_tag64(msg->tag),
					     .peer = NO_PEER };

	answer(ep, op, tgw_discard(ep->native, claim_in(msg->context)),
	       &message);
	return 0;
}

static int post_vector(struct endpoint *ep, uint64_t kind,
		       const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct op *op = op_start(ep, success_cq(&ep->rx, flags), kind | FI_RECV,
				 msg->context);
	struct local local;
	int err;

	if (!op)
		return -FI_ENOMEM;
	if (flags & FI_PEEK)
		return peek(ep, op, msg, flags);
	if (flags & FI_DISCARD)
		return discard(ep, op, msg);
	err = resolve(ep, &local, msg->msg_iov, msg->desc, msg->iov_count, 0);
	if (!err && flags & FI_CLAIM)
		err = post_claimed(ep, op, claim_in(msg->context), &local);
	else if (!err)
		err = post_matching(ep, op, kind, msg, &local, flags);
	return posted(ep, op, err);
}

static ssize_t recv_vector(struct fid_ep *fid, uint64_t kind,
			   const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct endpoint *ep = endpoint_of(fid);
	int err = endpoint_refusal(ep, FI_RECV);

	if (err)
		return err;
	if (flags & ~(kind == FI_MSG ? MSG_RECV_FLAGS : TAGGED_RECV_FLAGS) ||
	    (flags & (FI_PEEK | FI_CLAIM | FI_DISCARD)) == FI_DISCARD)
		return -FI_EBADFLAGS;
	if ((flags & FI_CLAIM && !msg->context) ||
	    (!(flags & (FI_PEEK | FI_DISCARD)) && msg->iov_count &&
	     !msg->msg_iov))
		return -FI_EINVAL;
	if (flags & FI_PEEK && !ep->rx.cq)
		return -FI_ENOCQ;
	domain_lock(ep->domain);
	err = post_vector(ep, kind, msg, flags);
	domain_unlock(ep->domain);
	return err;
}

/* Out of line, so that the quick way needs no room for a message. */
static __attribute__((noinline, cold)) ssize_t
recv_slowly(struct fid_ep *fid, uint64_t kind, void *buffer, size_t length,
	    void *desc, fi_addr_t from, uint64_t tag, uint64_t ignore,
	    void *context)
{
	const struct iovec iov = { buffer, length };
	const struct fi_msg_tagged msg = { &iov, &desc,	 1,	  from,
					   tag,	 ignore, context, 0 };

	return recv_vector(fid, kind, &msg,
			   object_of(fid, handle)->rx_flags & ~FI_MULTI_RECV);
}

static __always_inline ssize_t recv_buffer(struct fid_ep *fid, uint64_t kind,
					   void *buffer, size_t length,
					   void *desc, fi_addr_t from,
					   uint64_t tag, uint64_t ignore,
					   void *context)
{
	struct endpoint *ep = object_of(fid, endpoint);
	int err;

	if (unlikely(!object_of(fid, handle)->quick_recv))
		return recv_slowly(fid, kind, buffer, length, desc, from, tag,
				   ignore, context);
	domain_lock(ep->domain);
	err = post_buffer(ep, kind, buffer, length, from, tag, ignore, context);
	domain_unlock(ep->domain);
	return err;
}

ssize_t msg_recvmsg(struct fid_ep *fid, const struct fi_msg *msg,
		    uint64_t flags)
{
	const struct fi_msg_tagged general = as_tagged(msg);

	return recv_vector(fid, FI_MSG, &general, flags);
}

ssize_t msg_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc,
		  size_t count, fi_addr_t from, void *context)
{
	const struct fi_msg msg = { iov, desc, count, from, context, 0 };

	return msg_recvmsg(fid, &msg, object_of(fid, handle)->rx_flags);
}

ssize_t msg_recv(struct fid_ep *fid, void *buffer, size_t length, void *desc,
		 fi_addr_t from, void *context)
{
	if (object_of(fid, handle)->rx_flags & FI_MULTI_RECV)
		return msg_recvv(fid, &(struct iovec){ buffer, length }, &desc,
				 1, from, context);
	return recv_buffer(fid, FI_MSG, buffer, length, desc, from, 0, 0,
			   context);
}

ssize_t tagged_recvmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg,
		       uint64_t flags)
{
	return recv_vector(fid, FI_TAGGED, msg, flags);
}

ssize_t tagged_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc,
		     size_t count, fi_addr_t from, uint64_t tag,
		     uint64_t ignore, void *context)
{
	const struct fi_msg_tagged msg = { iov, desc,	count,	 from,
					   tag, ignore, context, 0 };
	uint64_t flags = object_of(fid, handle)->rx_flags;

	return tagged_recvmsg(fid, &msg, flags & ~FI_MULTI_RECV);
}

ssize_t tagged_recv(struct fid_ep *fid, void *buffer, size_t length, void *desc,
		    fi_addr_t from, uint64_t tag, uint64_t ignore,
		    void *context)
{
	return recv_buffer(fid, FI_TAGGED, buffer, length, desc, from, tag,
			   ignore, context);
}
