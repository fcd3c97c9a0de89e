// SPDX-License-Identifier: MIT
/*
 * Memory regions. Messages need none, but many programs register their buffers
 * anyway. They get a handle, and the memory is left alone.
 */
#include <stdlib.h>

#include "provider.h"

struct mr {
	struct fid_mr fid;
	struct domain *domain;
};

static int mr_close(struct fid *fid)
{
	struct mr *mr = object_of(fid, mr);

	release(&mr->domain->users);
	free(mr);
	return 0;
}

static struct fi_ops mr_fid_ops = FID_OPS(mr_close, UNSUPPORTED, UNSUPPORTED);

static int mr_regv(struct fid *domain, const struct iovec *iov, size_t count,
		   uint64_t access, uint64_t offset, uint64_t key,
		   uint64_t flags, struct fid_mr **result, void *context)
{
	struct mr *mr;

	if (flags)
		return -FI_EBADFLAGS;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	mr->fid.fid = (struct fid){ FI_CLASS_MR, context, &mr_fid_ops };
	mr->fid.key = key;
	mr->domain = object_of(domain, domain);
	hold(&mr->domain->users);
	*result = &mr->fid;
	return 0;
}

static int mr_reg(struct fid *domain, const void *buffer, size_t length,
		  uint64_t access, uint64_t offset, uint64_t key,
		  uint64_t flags, struct fid_mr **result, void *context)
{
	const struct iovec iov = { (void *)buffer, length };

	return mr_regv(domain, &iov, 1, access, offset, key, flags, result,
		       context);
}

static int mr_regattr(struct fid *domain, const struct fi_mr_attr *attr,
		      uint64_t flags, struct fid_mr **result)
{
	return mr_regv(domain, attr->mr_iov, attr->iov_count, attr->access,
		       attr->offset, attr->requested_key, flags, result,
		       attr->context);
}

struct fi_ops_mr mr_ops = {
	.size = sizeof(mr_ops),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
