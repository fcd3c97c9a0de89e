// SPDX-License-Identifier: MIT
/*
 * What sends, reads and writes have in common: checking and resolving the local
 * side, and choosing the library's call for it.
 */
#include "transmit.h"

#include "hmem.h"
#include "op.h"

static uint64_t event_of(const struct transmission *tx)
{
	return tx->what & (FI_SEND | FI_READ | FI_WRITE);
}

static unsigned int class_of(const struct transmission *tx)
{
	return native_kind(tx->what & FI_MSG);
}

static struct tgw_place target_of(const struct endpoint *ep,
				  const struct transmission *tx)
{
	return place_of(ep, tx->msg.addr, tx->msg.tag, tx->offset);
}

static int post_send(struct endpoint *ep, struct op *op,
		     const struct transmission *tx, const struct local *local,
		     unsigned int flags)
{
	struct tgw_tag tag = tgw_tag64(tx->msg.tag);
	uint32_t peer = peer_of(ep, tx->msg.addr);
	const struct iovec *iov = local->iov;

	flags |= class_of(tx) | native_level(tx->flags);
	if (local->cuda)
		return tgw_cuda_post_sendv(ep->native, peer, tag, tx->msg.data,
					   iov, local->count, flags,
					   &op->request, op);
	if (local->count == 1)
		return tgw_post_send(ep->native, peer, tag, tx->msg.data,
				     iov->iov_base, iov->iov_len, flags,
				     &op->request, op);
	return tgw_post_sendv(ep->native, peer, tag, tx->msg.data, iov,
			      local->count, flags, &op->request, op);
}

static int post_read(struct endpoint *ep, struct op *op,
		     const struct transmission *tx, const struct local *local,
		     unsigned int flags)
{
	struct tgw_place from = target_of(ep, tx);
	const struct iovec *iov = local->iov;

	if (local->cuda)
		return tgw_cuda_post_getv(ep->native, from, iov, local->count,
					  flags, &op->request, op);
	if (local->count == 1)
		return tgw_post_get(ep->native, from, iov->iov_base,
				    iov->iov_len, flags, &op->request, op);
	return tgw_post_getv(ep->native, from, iov, local->count, flags,
			     &op->request, op);
}

static int post_write(struct endpoint *ep, struct op *op,
		      const struct transmission *tx, const struct local *local,
		      unsigned int flags)
{
	struct tgw_place to = target_of(ep, tx);
	const struct iovec *iov = local->iov;

	flags |= native_early(tx->flags);
	if (local->cuda)
		return tgw_cuda_post_putv(ep->native, to, tx->msg.data, iov,
					  local->count, flags, &op->request,
					  op);
	if (local->count == 1)
		return tgw_post_put(ep->native, to, tx->msg.data, iov->iov_base,
				    iov->iov_len, flags, &op->request, op);
	return tgw_post_putv(ep->native, to, tx->msg.data, iov, local->count,
			     flags, &op->request, op);
}

static int post(struct endpoint *ep, const struct transmission *tx)
{
	unsigned int flags = native_transmit(tx->flags);
	const struct fi_msg_tagged *msg = &tx->msg;
	struct local local;
	struct op *op;
	int err;

	err = resolve(ep, &local, msg->msg_iov, msg->desc, msg->iov_count,
		      tx->flags);
	if (err)
		return fabric_error(err);
	err = transmit_start(ep, tx->what, tx->flags, msg->context, &op);
	if (err)
		return err;
	if (local.cuda)
		flags |= local.cuda_flags;
	if (tx->what & FI_SEND)
		err = post_send(ep, op, tx, &local, flags);
	else if (tx->what & FI_READ)
		err = post_read(ep, op, tx, &local, flags);
	else
		err = post_write(ep, op, tx, &local, flags);
	return transmit_posted(ep, op, err);
}

ssize_t transmit(struct fid_ep *fid, const struct transmission *tx)
{
	struct endpoint *ep = endpoint_of(fid);
	int err = endpoint_refusal(ep, event_of(tx));
	size_t length;

	if (err)
		return err;
	if (tx->msg.iov_count && !tx->msg.msg_iov)
		return -FI_EINVAL;
	length = total_length(tx->msg.msg_iov, tx->msg.iov_count);
	if (length > tx->room)
		return -FI_EINVAL;
	if (tx->flags & FI_INJECT && length > ep->inject_max)
		return -FI_EMSGSIZE;
	domain_lock(ep->domain);
	err = post(ep, tx);
	domain_unlock(ep->domain);
	return err;
}

static int inject(struct endpoint *ep, const struct transmission *tx)
{
	unsigned int flags = native_transmit(tx->flags);
	const struct fi_msg_tagged *msg = &tx->msg;
	size_t length = msg->msg_iov->iov_len;
	struct local local;
	int err;

	err = resolve(ep, &local, msg->msg_iov, NULL, 1, FI_INJECT);
	if (err)
		return err;
	if (tx->what & FI_WRITE)
		return tgw_inject_put(ep->native, target_of(ep, tx), msg->data,
				      local.iov->iov_base, length, flags);
	return tgw_inject(ep->native, peer_of(ep, msg->addr),
			  tgw_tag64(msg->tag), msg->data, local.iov->iov_base,
			  length, flags | class_of(tx));
}

ssize_t transmit_inject(struct fid_ep *fid, const struct transmission *tx)
{
	struct endpoint *ep = endpoint_of(fid);
	int err = inject_refusal(fid, event_of(tx));

	if (err)
		return err;
	domain_lock(ep->domain);
	err = inject(ep, tx);
	domain_unlock(ep->domain);
	return err ? inject_error(ep, tx->msg.msg_iov->iov_len, err) : 0;
}
