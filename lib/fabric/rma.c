// SPDX-License-Identifier: MIT
/*
 * Reads and writes. An event is FI_READ or FI_WRITE.
 */
#include "op.h"
#include "transmit.h"

#define WRITE_FLAGS (TRANSMIT_FLAGS | FI_REMOTE_CQ_DATA)

static ssize_t transfer(struct fid_ep *fid, uint64_t event,
			const struct fi_msg_rma *msg, uint64_t flags)
{
	struct transmission tx = {
		.what = FI_RMA | event,
		.msg = { msg->msg_iov, msg->desc, msg->iov_count, msg->addr,
			 .context = msg->context, .data = msg->data },
		.flags = flags,
	};

	if (msg->rma_iov_count != 1 || !msg->rma_iov)
		return -FI_EINVAL;
	tx.msg.tag = msg->rma_iov->key;
	tx.offset = msg->rma_iov->addr;
	tx.room = msg->rma_iov->len;
	return transmit(fid, &tx);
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
	const struct transmission tx = {
		.what = FI_RMA | FI_WRITE,
		.msg = { .msg_iov = &iov, .addr = to, .tag = key, .data = data },
		.offset = offset,
		.flags = data_flag(has_data),
	};

	return transmit_inject(fid, &tx);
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
