// SPDX-License-Identifier: MIT
/*
 * Sends. A kind is FI_MSG or FI_TAGGED.
 */
#include "op.h"

#define SEND_FLAGS (TX_OP_FLAGS | FI_REMOTE_CQ_DATA | FI_MORE)

static __always_inline int sent(struct endpoint *ep, struct op *op, int err)
{
	if (unlikely(err))
		return op_abandon(ep, op, err);
	/* A send through a lane is complete, and the module knows nothing. */
	if (unlikely(ep->tx.cq->armed) && tgw_oldest(ep->native))
		cq_wake(ep->tx.cq);
	return 0;
}

/* @has_data is TGW_DATA or 0. */
static __always_inline int post_buffer(struct endpoint *ep, uint64_t kind,
				       const void *buffer, size_t length,
				       unsigned int has_data, uint64_t data,
				       fi_addr_t to, uint64_t tag,
				       void *context)
{
	struct op *op;

	if (unlikely(!ep->tx.ready))
		return endpoint_refusal(ep);
	if (unlikely(ep->tx.op_flags & FI_INJECT) && length > ep->inject_max)
		return -FI_EMSGSIZE;
	op = op_start(ep, ep->tx.default_cq, kind | FI_SEND, context);
	if (unlikely(!op))
		return -FI_ENOMEM;
	return sent(ep, op,
		    tgw_post_send(ep->native, peer_of(ep, to), tgw_tag64(tag),
				  data, buffer, length,
				  ep->tx.default_flags | native_kind(kind) |
					  has_data,
				  &op->request, op));
}

static __always_inline ssize_t send_buffer(struct fid_ep *fid, uint64_t kind,
					   const void *buffer, size_t length,
					   unsigned int has_data, uint64_t data,
					   fi_addr_t to, uint64_t tag,
					   void *context)
{
	struct endpoint *ep = object_of(fid, endpoint);
	int err;

	domain_lock(ep->domain);
	err = post_buffer(ep, kind, buffer, length, has_data, data, to, tag,
			  context);
	domain_unlock(ep->domain);
	return err;
}

static __always_inline ssize_t inject(struct fid_ep *fid, uint64_t kind,
				      const void *buffer, size_t length,
				      unsigned int has_data, uint64_t data,
				      fi_addr_t to, uint64_t tag)
{
	struct endpoint *ep = object_of(fid, endpoint);
	int err;

	if (unlikely(!ep->tx.ready))
		return endpoint_refusal(ep);
	domain_lock(ep->domain);
	err = tgw_inject(ep->native, peer_of(ep, to), tgw_tag64(tag), data,
			 buffer, length, native_kind(kind) | has_data);
	domain_unlock(ep->domain);
	if (unlikely(err))
		return length > ep->inject_max ? -FI_EMSGSIZE :
						 fabric_error(err);
	return 0;
}

static bool can_inject(const struct endpoint *ep,
		       const struct fi_msg_tagged *msg)
{
	size_t i, room = ep->inject_max;

	for (i = 0; i < msg->iov_count; room -= msg->msg_iov[i++].iov_len)
		if (msg->msg_iov[i].iov_len > room)
			return false;
	return true;
}

static int post_vector(struct endpoint *ep, uint64_t kind,
		       const struct fi_msg_tagged *msg, uint64_t flags)
{
	unsigned int native_flags = native_kind(kind) | native_level(flags) |
				    native_more(flags) |
				    (flags & FI_REMOTE_CQ_DATA ? TGW_DATA : 0);
	const struct iovec *iov = msg->msg_iov;
	struct tgw_tag tag = tgw_tag64(msg->tag);
	uint32_t peer = peer_of(ep, msg->addr);
	struct op *op;
	int err;

	op = op_start(ep, success_cq(&ep->tx, flags), kind | FI_SEND,
		      msg->context);
	if (!op)
		return -FI_ENOMEM;
	if (msg->iov_count == 1)
		err = tgw_post_send(ep->native, peer, tag, msg->data,
				    iov->iov_base, iov->iov_len, native_flags,
				    &op->request, op);
	else
		err = tgw_post_sendv(ep->native, peer, tag, msg->data, iov,
				     msg->iov_count, native_flags, &op->request,
				     op);
	return sent(ep, op, err);
}

static ssize_t send_vector(struct fid_ep *fid, uint64_t kind,
			   const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct endpoint *ep = object_of(fid, endpoint);
	int err;

	if (!ep->tx.ready)
		return endpoint_refusal(ep);
	if (flags & ~SEND_FLAGS)
		return -FI_EBADFLAGS;
	if (msg->iov_count && !msg->msg_iov)
		return -FI_EINVAL;
	if (flags & FI_INJECT && !can_inject(ep, msg))
		return -FI_EMSGSIZE;
	domain_lock(ep->domain);
	err = post_vector(ep, kind, msg, flags);
	domain_unlock(ep->domain);
	return err;
}

ssize_t msg_send(struct fid_ep *fid, const void *buffer, size_t length,
		 void *desc, fi_addr_t to, void *context)
{
	return send_buffer(fid, FI_MSG, buffer, length, 0, 0, to, 0, context);
}

ssize_t msg_senddata(struct fid_ep *fid, const void *buffer, size_t length,
		     void *desc, uint64_t data, fi_addr_t to, void *context)
{
	return send_buffer(fid, FI_MSG, buffer, length, TGW_DATA, data, to, 0,
			   context);
}

ssize_t msg_inject(struct fid_ep *fid, const void *buffer, size_t length,
		   fi_addr_t to)
{
	return inject(fid, FI_MSG, buffer, length, 0, 0, to, 0);
}

ssize_t msg_injectdata(struct fid_ep *fid, const void *buffer, size_t length,
		       uint64_t data, fi_addr_t to)
{
	return inject(fid, FI_MSG, buffer, length, TGW_DATA, data, to, 0);
}

ssize_t msg_sendmsg(struct fid_ep *fid, const struct fi_msg *msg,
		    uint64_t flags)
{
	const struct fi_msg_tagged general = as_tagged(msg);

	return send_vector(fid, FI_MSG, &general, flags);
}

ssize_t msg_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc,
		  size_t count, fi_addr_t to, void *context)
{
	const struct fi_msg msg = { iov, desc, count, to, context, 0 };

	return msg_sendmsg(fid, &msg, object_of(fid, endpoint)->tx.op_flags);
}

ssize_t tagged_send(struct fid_ep *fid, const void *buffer, size_t length,
		    void *desc, fi_addr_t to, uint64_t tag, void *context)
{
	return send_buffer(fid, FI_TAGGED, buffer, length, 0, 0, to, tag,
			   context);
}

ssize_t tagged_senddata(struct fid_ep *fid, const void *buffer, size_t length,
			void *desc, uint64_t data, fi_addr_t to, uint64_t tag,
			void *context)
{
	return send_buffer(fid, FI_TAGGED, buffer, length, TGW_DATA, data, to,
			   tag, context);
}

ssize_t tagged_inject(struct fid_ep *fid, const void *buffer, size_t length,
		      fi_addr_t to, uint64_t tag)
{
	return inject(fid, FI_TAGGED, buffer, length, 0, 0, to, tag);
}

ssize_t tagged_injectdata(struct fid_ep *fid, const void *buffer, size_t length,
			  uint64_t data, fi_addr_t to, uint64_t tag)
{
	return inject(fid, FI_TAGGED, buffer, length, TGW_DATA, data, to, tag);
}

ssize_t tagged_sendmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg,
		       uint64_t flags)
{
	return send_vector(fid, FI_TAGGED, msg, flags);
}

ssize_t tagged_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc,
		     size_t count, fi_addr_t to, uint64_t tag, void *context)
{
	const struct fi_msg_tagged msg = { iov, desc, count,   to,
					   tag, 0,    context, 0 };

	return tagged_sendmsg(fid, &msg, object_of(fid, endpoint)->tx.op_flags);
}
