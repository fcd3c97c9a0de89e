// SPDX-License-Identifier: MIT
/*
 * Memory regions. One belongs to a domain, and the library's belong to an
 * endpoint. So it is registered, under one key, with each endpoint of the domain
 * that is a target of accesses, for as long as that is enabled.
 *
 * Local buffers need no region. One without remote access is only a handle.
 */
#include <search.h>
#include <stdlib.h>
#include <sys/random.h>

#include "counter.h"
#include "hmem.h"

/* Hints that the driver can give as well. */
#define HMEM_FLAGS (FI_HMEM_DEVICE_ONLY | FI_HMEM_HOST_ALLOC)

struct mr {
	struct fid_mr fid;
	struct domain *domain;
	struct iovec memory;
	uint64_t access; /* REMOTE_EVENTS */
	bool cuda; /* it may be device memory */
	struct dmabuf *dmabuf; /* if @memory only stands for one */
	struct binding binding;

	LIST_ENTRY(mr) link;
};

static bool is_target(const struct endpoint *ep)
{
	return ep->caps & REMOTE_EVENTS;
}

struct dmabuf *dmabuf_of(void *desc)
{
	return desc ? ((struct mr *)desc)->dmabuf : NULL;
}

static int register_dmabuf(struct mr *mr, struct endpoint *ep,
			   unsigned int flags, uint64_t *key)
{
	uint64_t base =
		flags & TGW_REGION_VIRTUAL ? (uintptr_t)mr->memory.iov_base : 0;
	struct iovec memory = mr->memory;
	int err = dmabuf_translate(mr->dmabuf, ep, &memory);

	return err   ?:
		       tgw_register_at(ep->native, memory.iov_base,
				       memory.iov_len, base,
				       flags & ~TGW_REGION_VIRTUAL, key);
}

static int attach(struct mr *mr, struct endpoint *ep)
{
	uint64_t access = mr->access & ep->caps, key = mr->fid.key;
	unsigned int flags = TGW_REGION_KEY;
	int err;

	if (!is_target(ep))
		return 0;
	if (access & FI_REMOTE_READ)
		flags |= TGW_REGION_READ;
	if (access & FI_REMOTE_WRITE)
		flags |= TGW_REGION_WRITE;
	if (mr->domain->virtual_addresses)
		flags |= TGW_REGION_VIRTUAL;
	err = binding_prepare(&mr->binding, ep);
	if (!err && mr->dmabuf)
		err = register_dmabuf(mr, ep, flags, &key);
	else if (!err && mr->cuda)
		err = tgw_cuda_register(ep->native, mr->memory.iov_base,
					mr->memory.iov_len,
					flags | hmem_route(ep), &key);
	else if (!err)
		err = tgw_register(ep->native, mr->memory.iov_base,
				   mr->memory.iov_len, flags, &key);
	return fabric_error(err) ?: binding_apply(&mr->binding, ep, &key);
}

/* After a failure, it may not be attached. */
static void detach(struct mr *mr, struct endpoint *ep)
{
	if (is_target(ep) && !is_inherited(ep))
		tgw_deregister(ep->native, mr->fid.key);
}

int regions_attach(struct endpoint *ep)
{
	struct mr *mr;
	int err = 0;

	LIST_FOREACH(mr, &ep->domain->regions, link)
		err = err ?: attach(mr, ep);
	return err;
}

void regions_detach(struct endpoint *ep)
{
	struct mr *mr;

	LIST_FOREACH(mr, &ep->domain->regions, link)
		detach(mr, ep);
}

static int compare_keys(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

static int take_key(struct mr *mr)
{
	uint64_t **found =
		tsearch(&mr->fid.key, &mr->domain->keys, compare_keys);

	if (!found)
		return -FI_ENOMEM;
	return *found == &mr->fid.key ? 0 : -FI_ENOKEY;
}

static int take_random_key(struct mr *mr)
{
	int err;

	do {
		if (getrandom(&mr->fid.key, sizeof(mr->fid.key), 0) < 0)
			return -errno;
		err = mr->fid.key == FI_KEY_NOTAVAIL ? -FI_ENOKEY :
						       take_key(mr);
	} while (err == -FI_ENOKEY);
	return err;
}

static void withdraw(struct mr *mr)
{
	struct endpoint *ep;
	size_t i;

	for_each_enabled(ep, mr->domain)
		detach(mr, ep);
	for (i = 0; i < EVENT_COUNT; i++)
		if (mr->binding.counters[i])
			mr->binding.counters[i]->region_bindings--;
	LIST_REMOVE(mr, link);
	tdelete(&mr->fid.key, &mr->domain->keys, compare_keys);
}

static int publish(struct mr *mr)
{
	struct domain *domain = mr->domain;
	struct endpoint *ep;
	int err;

	if (domain->provider_keys)
		err = take_random_key(mr);
	else if (mr->fid.key == FI_KEY_NOTAVAIL)
		err = -FI_EKEYREJECTED;
	else
		err = take_key(mr);
	if (err)
		return err;
	LIST_INSERT_HEAD(&domain->regions, mr, link);
	for_each_enabled(ep, domain)
		err = err ?: attach(mr, ep);
	if (err)
		withdraw(mr);
	return err;
}

/* Whatever can run out is taken first, so that a failure changes nothing. */
static int count_accesses(struct mr *mr, const struct binding *binding)
{
	struct endpoint *ep;
	int err = 0;

	for_each_enabled(ep, mr->domain)
		if (is_target(ep))
			err = err ?: binding_prepare(binding, ep);
	for_each_enabled(ep, mr->domain)
		if (is_target(ep))
			err = err ?: binding_apply(binding, ep, &mr->fid.key);
	return err;
}

static int bind_counter(struct mr *mr, struct counter *counter, uint64_t flags)
{
	struct binding added = {};
	int err;

	if (!mr->access || flags & mr->binding.events)
		return -FI_EINVAL;
	binding_add(&added, counter, flags);
	err = count_accesses(mr, &added);
	if (!err) {
		binding_add(&mr->binding, counter, flags);
		counter->region_bindings += __builtin_popcountll(flags);
	}
	binding_release(&added);
	return err;
}

static int mr_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct counter *counter = object_of(other, counter);
	struct mr *mr = object_of(fid, mr);
	int err;

	if (other->fclass != FI_CLASS_CNTR)
		return -FI_EINVAL;
	if (flags & ~REMOTE_EVENTS)
		return -FI_EBADFLAGS;
	if (counter->domain != mr->domain)
		return -FI_EDOMAIN;
	domain_lock(mr->domain);
	err = bind_counter(mr, counter, flags);
	domain_unlock(mr->domain);
	return err;
}

/* A region is enabled from the start, and follows its pages by itself. */
static int mr_control(struct fid *fid, int command, void *argument)
{
	return command == FI_ENABLE || command == FI_REFRESH ? 0 : -FI_ENOSYS;
}

static int mr_close(struct fid *fid)
{
	struct mr *mr = object_of(fid, mr);

	domain_lock(mr->domain);
	if (mr->access)
		withdraw(mr);
	dmabuf_close(mr->dmabuf);
	domain_unlock(mr->domain);
	binding_release(&mr->binding);
	release(&mr->domain->users);
	free(mr);
	return 0;
}

static struct fi_ops mr_fid_ops = FID_OPS(mr_close, mr_bind, mr_control);

/* The module checks too, but the domain may have no endpoint yet. */
static bool may_be_memory(const struct iovec *iov)
{
	return iov->iov_len <= INTPTR_MAX &&
	       (uintptr_t)iov->iov_base <= INTPTR_MAX - iov->iov_len;
}

/* Only a program that asks for FI_HMEM is sure to have that member. */
static enum fi_hmem_iface iface_of(const struct domain *domain,
				   const struct fi_mr_attr *attr)
{
	return domain->hmem ? attr->iface : FI_HMEM_SYSTEM;
}

static int check_attr(const struct domain *domain,
		      const struct fi_mr_attr *attr, uint64_t flags)
{
	bool dmabuf = flags & FI_MR_DMABUF;

	/* Whoever can talk to an endpoint can use the key. */
	if ((attr->auth_key_size && attr->access & REMOTE_EVENTS) ||
	    (iface_of(domain, attr) > FI_HMEM_CUDA && !dmabuf))
		return -FI_ENOSYS;
	if (flags & ~(FI_RMA_EVENT | FI_MR_DMABUF |
		      (domain->hmem || dmabuf ? HMEM_FLAGS : 0)))
		return -FI_EBADFLAGS;
	if (attr->iov_count != 1 || !attr->mr_iov || attr->offset)
		return -FI_EINVAL;
	return dmabuf || may_be_memory(attr->mr_iov) ? 0 : -FI_EFAULT;
}

static int take_dmabuf(struct mr *mr, const struct fi_mr_dmabuf *range)
{
	mr->memory = (struct iovec){ (char *)range->base_addr + range->offset,
				     range->len };
	/* A CUDA pointer has two ways, and libtagwire-cuda finds the one that works. */
	if (mr->cuda && range->base_addr &&
	    tgw_cuda_is_device(mr->memory.iov_base) > 0)
		return 0;
	return fabric_error(dmabuf_open(mr->domain, range, &mr->dmabuf));
}

static int set_up(struct mr *mr, const struct fi_mr_attr *attr, uint64_t flags)
{
	int err = 0;

	if (flags & FI_MR_DMABUF)
		err = take_dmabuf(mr, (const void *)attr->mr_iov);
	else
		mr->memory = *attr->mr_iov;
	mr->fid.mem_desc = mr->cuda || mr->dmabuf ? mr : NULL;
	if (!err && mr->access)
		err = publish(mr);
	if (err)
		dmabuf_close(mr->dmabuf);
	return err;
}

static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr,
		      uint64_t flags, struct fid_mr **result)
{
	struct domain *domain = object_of(fid, domain);
	int err = check_attr(domain, attr, flags);
	struct mr *mr;

	if (err)
		return err;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	mr->fid.fid = (struct fid){ FI_CLASS_MR, attr->context, &mr_fid_ops };
	mr->fid.key = attr->requested_key;
	mr->domain = domain;
	mr->access = attr->access & REMOTE_EVENTS;
	mr->cuda = iface_of(domain, attr) == FI_HMEM_CUDA ||
		   (domain->hmem && !domain->hmem_described);
	domain_lock(mr->domain);
	err = set_up(mr, attr, flags);
	domain_unlock(mr->domain);
	if (err) {
		free(mr);
		return err;
	}
	hold(&mr->domain->users);
	*result = &mr->fid;
	return 0;
}

static int mr_regv(struct fid *domain, const struct iovec *iov, size_t count,
		   uint64_t access, uint64_t offset, uint64_t key,
		   uint64_t flags, struct fid_mr **result, void *context)
{
	const struct fi_mr_attr attr = {
		.mr_iov = iov,
		.iov_count = count,
		.access = access,
		.offset = offset,
		.requested_key = key,
		.context = context,
	};

	if (flags & FI_MR_DMABUF)
		return -FI_EBADFLAGS;
	return mr_regattr(domain, &attr, flags, result);
}

static int mr_reg(struct fid *domain, const void *buffer, size_t length,
		  uint64_t access, uint64_t offset, uint64_t key,
		  uint64_t flags, struct fid_mr **result, void *context)
{
	const struct iovec iov = { (void *)buffer, length };

	return mr_regv(domain, &iov, 1, access, offset, key, flags, result,
		       context);
}

struct fi_ops_mr mr_ops = {
	.size = sizeof(mr_ops),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
