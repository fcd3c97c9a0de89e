// SPDX-License-Identifier: MIT
/*
 * Reads and writes. An event is FI_READ or FI_WRITE.
 */
#include "hmem.h"
#include "op.h"

#define WRITE_FLAGS (TRANSMIT_FLAGS | FI_REMOTE_CQ_DATA)

static int post_read(struct endpoint *ep, struct op *op, struct tgw_place from,
		     const struct local *local, unsigned int flags)
{
	const struct iovec *iov = local->iov;

	if (local->cuda)
		return tgw_cuda_post_getv(ep->native, from, iov, local->count,
					  flags | local->cuda_flags,
					  &op->request, op);
	if (local->count == 1)
		return tgw_post_get(ep->native, from, iov->iov_base,
				    iov->iov_len, flags, &op->request, op);
	return tgw_post_getv(ep->native, from, iov, local->count, flags,
			     &op->request, op);
}

static int post_write(struct endpoint *ep, struct op *op, struct tgw_place to,
		      uint64_t data, const struct local *local,
		      unsigned int flags)
{
	const struct iovec *iov = local->iov;

	if (local->cuda)
		return tgw_cuda_post_putv(ep->native, to, data, iov,
					  local->count,
					  flags | local->cuda_flags,
					  &op->request, op);
	if (local->count == 1)
		return tgw_post_put(ep->native, to, data, iov->iov_base,
				    iov->iov_len, flags, &op->request, op);
	return tgw_post_putv(ep->native, to, data, iov, local->count, flags,
			     &op->request, op);
}

static int post(struct endpoint *ep, uint64_t event,
		const struct fi_msg_rma *msg, uint64_t flags)
{
	struct tgw_place place =
		place_of(ep, msg->addr, msg->rma_iov->key, msg->rma_iov->addr);
	unsigned int native_flags = native_transmit(flags);
	struct local local;
	struct op *op;
	int err;

	err = resolve(ep, &local, msg->msg_iov, msg->desc, msg->iov_count,
		      flags);
	if (err)
		return fabric_error(err);
	err = transmit_start(ep, FI_RMA | event, flags, msg->context, &op);
	if (err)
		return err;
	if (event == FI_READ)
		err = post_read(ep, op, place, &local, native_flags);
	else
		err = post_write(ep, op, place, msg->data, &local,
				 native_flags | native_early(flags));
	return transmit_posted(ep, op, err);
}

static ssize_t transfer(struct fid_ep *fid, uint64_t event,
			const struct fi_msg_rma *msg, uint64_t flags)
{
	struct endpoint *ep = endpoint_of(fid);
	int err = endpoint_refusal(ep, event);
	size_t length;

	if (err)
		return err;
	if ((msg->iov_count && !msg->msg_iov) || msg->rma_iov_count != 1 ||
	    !msg->rma_iov)
		return -FI_EINVAL;
	length = total_length(msg->msg_iov, msg->iov_count);
	if (length > msg->rma_iov->len)
		return -FI_EINVAL;
	if (flags & FI_INJECT && length > ep->inject_max)
		return -FI_EMSGSIZE;
	domain_lock(ep->domain);
	err = post(ep, event, msg, flags);
	domain_unlock(ep->domain);
	return err;
}

static ssize_t rma_readmsg(struct fid_ep *fid, const struct fi_msg_rma *msg,
			   uint64_t flags)
{
	if (flags & ~TRANSMIT_FLAGS)
		return -FI_EBADFLAGS;
	/* It may be the endpoint's default, and a read has nothing to copy. */
	return transfer(fid, FI_READ, msg, flags & ~FI_INJECT);
}

static ssize_t rma_readv(struct fid_ep *fid, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t from,
			 uint64_t offset, uint64_t key, void *context)
{
	const struct fi_rma_iov place = { offset, SIZE_MAX, key };
	const struct fi_msg_rma msg = { iov,	desc, count,   from,
					&place, 1,    context, 0 };

	return rma_readmsg(fid, &msg, access_defaults(fid));
}

static ssize_t rma_read(struct fid_ep *fid, void *buffer, size_t length,
			void *desc, fi_addr_t from, uint64_t offset,
			uint64_t key, void *context)
{
	const struct iovec iov = { buffer, length };

	return rma_readv(fid, &iov, &desc, 1, from, offset, key, context);
}

static ssize_t rma_writemsg(struct fid_ep *fid, const struct fi_msg_rma *msg,
			    uint64_t flags)
{
	if (flags & ~WRITE_FLAGS)
		return -FI_EBADFLAGS;
	return transfer(fid, FI_WRITE, msg, flags);
}

static ssize_t rma_writev(struct fid_ep *fid, const struct iovec *iov,
			  void **desc, size_t count, fi_addr_t to,
			  uint64_t offset, uint64_t key, void *context)
{
	const struct fi_rma_iov place = { offset, SIZE_MAX, key };
	const struct fi_msg_rma msg = { iov,	desc, count,   to,
					&place, 1,    context, 0 };

	return rma_writemsg(fid, &msg, access_defaults(fid));
}

static ssize_t rma_write(struct fid_ep *fid, const void *buffer, size_t length,
			 void *desc, fi_addr_t to, uint64_t offset,
			 uint64_t key, void *context)
{
	const struct iovec iov = { (void *)buffer, length };

	return rma_writev(fid, &iov, &desc, 1, to, offset, key, context);
}

static ssize_t rma_writedata(struct fid_ep *fid, const void *buffer,
			     size_t length, void *desc, uint64_t data,
			     fi_addr_t to, uint64_t offset, uint64_t key,
			     void *context)
{
	const struct iovec iov = { (void *)buffer, length };
	const struct fi_rma_iov place = { offset, length, key };
	const struct fi_msg_rma msg = { &iov,	&desc, 1,	to,
					&place, 1,     context, data };

	return rma_writemsg(fid, &msg,
			    access_defaults(fid) | FI_REMOTE_CQ_DATA);
}

/* @has_data is TGW_DATA or 0. */
static ssize_t inject(struct fid_ep *fid, const void *buffer, size_t length,
		      unsigned int has_data, uint64_t data, fi_addr_t to,
		      uint64_t offset, uint64_t key)
{
	const struct iovec iov = { (void *)buffer, length };
	struct endpoint *ep = endpoint_of(fid);
	int err = inject_refusal(fid, FI_WRITE);
	struct local local;

	if (err)
		return err;
	domain_lock(ep->domain);
	err = resolve(ep, &local, &iov, NULL, 1, FI_INJECT) ?:
		      tgw_inject_put(ep->native, place_of(ep, to, key, offset),
				     data, local.iov->iov_base, length,
				     has_data);
	domain_unlock(ep->domain);
	return err ? inject_error(ep, length, err) : 0;
}

static ssize_t rma_inject(struct fid_ep *fid, const void *buffer, size_t length,
			  fi_addr_t to, uint64_t offset, uint64_t key)
{
	return inject(fid, buffer, length, 0, 0, to, offset, key);
}

static ssize_t rma_injectdata(struct fid_ep *fid, const void *buffer,
			      size_t length, uint64_t data, fi_addr_t to,
			      uint64_t offset, uint64_t key)
{
	return inject(fid, buffer, length, TGW_DATA, data, to, offset, key);
}

struct fi_ops_rma rma_ops = {
	.size = sizeof(rma_ops),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
