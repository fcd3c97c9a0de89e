// SPDX-License-Identifier: MIT
/*
 * Sends. A kind is FI_MSG or FI_TAGGED.
 */
#include "op.h"
#include "transmit.h"

#define SEND_FLAGS (TRANSMIT_FLAGS | FI_REMOTE_CQ_DATA)

static ssize_t send_vector(struct fid_ep *fid, uint64_t kind,
			   const struct fi_msg_tagged *msg, uint64_t flags)
{
	const struct transmission tx = { kind | FI_SEND, *msg, 0, SIZE_MAX,
					 flags };

	return flags & ~SEND_FLAGS ? -FI_EBADFLAGS : transmit(fid, &tx);
}

/* Out of line, so that the quick way needs no room for a message. */
static __attribute__((noinline, cold)) ssize_t
send_slowly(struct fid_ep *fid, uint64_t kind, const void *buffer,
	    size_t length, void *desc, unsigned int has_data, uint64_t data,
	    fi_addr_t to, uint64_t tag, void *context)
{
	const struct iovec iov = { (void *)buffer, length };
	const struct fi_msg_tagged msg = { &iov, &desc, 1,	 to,
					   tag,	 0,	context, data };

	return send_vector(fid, kind, &msg,
			   object_of(fid, handle)->tx_flags |
				   data_flag(has_data));
}

/* @has_data is TGW_DATA or 0. */
static __always_inline int post_buffer(struct endpoint *ep, uint64_t kind,
				       const void *buffer, size_t length,
				       unsigned int has_data, uint64_t data,
				       fi_addr_t to, uint64_t tag,
				       void *context)
{
	struct op *op;
	int err;

	op = op_start(ep, ep->tx.default_cq, kind | FI_SEND, context);
	if (unlikely(!op))
		return -FI_ENOMEM;
	err = tgw_post_send(ep->native, peer_of(ep, to), tgw_tag64(tag), data,
			    buffer, length,
			    ep->tx.default_flags | native_kind(kind) | has_data,
			    &op->request, op);
	if (unlikely(err))
		return op_abandon(ep, op, err);
	wake_reader(ep);
	return 0;
}

static __always_inline ssize_t send_buffer(struct fid_ep *fid, uint64_t kind,
					   const void *buffer, size_t length,
					   void *desc, unsigned int has_data,
					   uint64_t data, fi_addr_t to,
					   uint64_t tag, void *context)
{
	struct endpoint *ep = object_of(fid, endpoint);
	int err;

	if (unlikely(!object_of(fid, handle)->quick_send))
		return send_slowly(fid, kind, buffer, length, desc, has_data,
				   data, to, tag, context);
	domain_lock(ep->domain);
	err = post_buffer(ep, kind, buffer, length, has_data, data, to, tag,
			  context);
	domain_unlock(ep->domain);
	return err;
}

static __attribute__((noinline, cold)) ssize_t
inject_slowly(struct fid_ep *fid, uint64_t kind, const void *buffer,
	      size_t length, unsigned int has_data, uint64_t data, fi_addr_t to,
	      uint64_t tag)
{
	const struct iovec iov = { (void *)buffer, length };
	const struct transmission tx = {
		.what = kind | FI_SEND,
		.msg = { .msg_iov = &iov, .addr = to, .tag = tag, .data = data },
		.flags = data_flag(has_data),
	};

	return transmit_inject(fid, &tx);
}

static __always_inline ssize_t inject(struct fid_ep *fid, uint64_t kind,
				      const void *buffer, size_t length,
				      unsigned int has_data, uint64_t data,
				      fi_addr_t to, uint64_t tag)
{
	struct endpoint *ep = object_of(fid, endpoint);
	int err;

	if (unlikely(!object_of(fid, handle)->quick_send))
		return inject_slowly(fid, kind, buffer, length, has_data, data,
				     to, tag);
	domain_lock(ep->domain);
	err = tgw_inject(ep->native, peer_of(ep, to), tgw_tag64(tag), data,
			 buffer, length, native_kind(kind) | has_data);
	domain_unlock(ep->domain);
	return unlikely(err) ? inject_error(ep, length, err) : 0;
}

ssize_t msg_send(struct fid_ep *fid, const void *buffer, size_t length,
		 void *desc, fi_addr_t to, void *context)
{
	return send_buffer(fid, FI_MSG, buffer, length, desc, 0, 0, to, 0,
			   context);
}

ssize_t msg_senddata(struct fid_ep *fid, const void *buffer, size_t length,
		     void *desc, uint64_t data, fi_addr_t to, void *context)
{
	return send_buffer(fid, FI_MSG, buffer, length, desc, TGW_DATA, data,
			   to, 0, context);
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

	return msg_sendmsg(fid, &msg, object_of(fid, handle)->tx_flags);
}

ssize_t tagged_send(struct fid_ep *fid, const void *buffer, size_t length,
		    void *desc, fi_addr_t to, uint64_t tag, void *context)
{
	return send_buffer(fid, FI_TAGGED, buffer, length, desc, 0, 0, to, tag,
			   context);
}

ssize_t tagged_senddata(struct fid_ep *fid, const void *buffer, size_t length,
			void *desc, uint64_t data, fi_addr_t to, uint64_t tag,
			void *context)
{
	return send_buffer(fid, FI_TAGGED, buffer, length, desc, TGW_DATA, data,
			   to, tag, context);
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

	return tagged_sendmsg(fid, &msg, object_of(fid, handle)->tx_flags);
}
