// SPDX-License-Identifier: MIT
#include <string.h>

#include "hmem.h"
#include "op.h"

/* Staging makes progress only in the program's calls. */
bool hmem_fits(const struct fi_info *info)
{
	return (!info->domain_attr ||
		info->domain_attr->data_progress != FI_PROGRESS_AUTO) &&
	       tgw_cuda_is_device(NULL) != -ELIBACC;
}

unsigned int hmem_route(const struct endpoint *ep)
{
	if (ep->hmem_p2p == FI_HMEM_P2P_REQUIRED)
		return TGW_CUDA_NO_STAGING;
	return ep->hmem_p2p == FI_HMEM_P2P_DISABLED ? TGW_CUDA_NO_EXPORT : 0;
}

int hmem_copy(struct endpoint *ep, void *to, const void *from, size_t length)
{
	if (!length)
		return 0;
	if (!ep->hmem) {
		memcpy(to, from, length);
		return 0;
	}
	if (ep->hmem_p2p == FI_HMEM_P2P_REQUIRED &&
	    (tgw_cuda_is_device(to) || tgw_cuda_is_device(from)))
		return -EXDEV;
	return tgw_cuda_copy(ep->native, to, from, length);
}

/* Only a region of device memory has a descriptor. */
static bool may_be_device(const struct endpoint *ep, void **desc, size_t count)
{
	if (!ep->domain->hmem_described)
		return true;
	while (desc && count--)
		if (desc[count])
			return true;
	return false;
}

static int gather(struct endpoint *ep, struct local *local)
{
	size_t i, at = 0;
	int err = 0;

	if (total_length(local->iov, local->count) > sizeof(local->bytes))
		return -EINVAL;
	for (i = 0; i < local->count && !err; at += local->iov[i++].iov_len)
		err = hmem_copy(ep, local->bytes + at, local->iov[i].iov_base,
				local->iov[i].iov_len);
	local->other = (struct iovec){ local->bytes, at };
	local->iov = &local->other;
	local->count = 1;
	return err;
}

int hmem_resolve(struct endpoint *ep, struct local *local, void **desc,
		 uint64_t flags)
{
	if (!may_be_device(ep, desc, local->count))
		return 0;
	if (flags & FI_INJECT)
		return gather(ep, local);
	local->cuda = true;
	local->cuda_flags = hmem_route(ep);
	return 0;
}

int hmem_export(struct endpoint *ep, struct local *local)
{
	if (!local->cuda)
		return 0;
	local->other = *local->iov;
	local->iov = &local->other;
	local->cuda = false;
	return tgw_cuda_address(ep->native, local->other.iov_base,
				local->other.iov_len, local->cuda_flags,
				&local->other.iov_base);
}
