// SPDX-License-Identifier: MIT
/*
 * Domains, and their supply of operations.
 */
#include <stdlib.h>

#include "counter.h"
#include "op.h"

#define OPS_PER_BLOCK 64

struct op_block {
	struct op_block *next;
	struct op ops[OPS_PER_BLOCK];
};

bool domain_grow(struct domain *domain)
{
	struct op_block *block = malloc(sizeof(*block));
	size_t i;

	if (!block)
		return false;
	block->next = domain->blocks;
	domain->blocks = block;
	for (i = OPS_PER_BLOCK; i--;)
		op_free(domain, &block->ops[i]);
	return true;
}

static int domain_close(struct fid *fid)
{
	struct domain *domain = object_of(fid, domain);
	struct op_block *block, *next;

	if (in_use(&domain->users))
		return -FI_EBUSY;
	for (block = domain->blocks; block; block = next) {
		next = block->next;
		free(block);
	}
	pthread_mutex_destroy(&domain->lock);
	release(&domain->fabric->users);
	free(domain);
	return 0;
}

/* A domain has no events, so there is nothing to remember. */
static int domain_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	if (other->fclass != FI_CLASS_EQ)
		return -FI_EINVAL;
	return flags ? -FI_EBADFLAGS : 0;
}

static struct fi_ops domain_fid_ops =
	FID_OPS(domain_close, domain_bind, UNSUPPORTED);

static struct fi_ops_domain domain_ops = {
	.size = sizeof(domain_ops),
	.av_open = av_open,
	.cq_open = cq_open,
	.endpoint = endpoint_open,
	.scalable_ep = UNSUPPORTED,
	.cntr_open = counter_open,
	.poll_open = UNSUPPORTED,
	.stx_ctx = UNSUPPORTED,
	.srx_ctx = UNSUPPORTED,
	.query_atomic = atomic_query,
	.query_collective = UNSUPPORTED,
	.endpoint2 = UNSUPPORTED,
};

int domain_open(struct fid_fabric *fabric, struct fi_info *info,
		struct fid_domain **result, void *context)
{
	const struct fi_domain_attr *attr;
	struct tgw_limits limits;
	struct domain *domain;

	if (!info_fits(info) || !info->domain_attr || !get_limits(&limits))
		return -FI_EINVAL;
	attr = info->domain_attr;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	domain->fid.fid =
		(struct fid){ FI_CLASS_DOMAIN, context, &domain_fid_ops };
	domain->fid.ops = &domain_ops;
	domain->fid.mr = &mr_ops;
	domain->threaded = attr->threading != FI_THREAD_DOMAIN;
	pthread_mutex_init(&domain->lock, NULL);
	domain->av_type = attr->av_type ?: FI_AV_TABLE;
	domain->atomic_max = limits.atomic_max;
	domain->virtual_addresses = attr->mr_mode &
				    (FI_MR_BASIC | FI_MR_VIRT_ADDR);
	domain->provider_keys = attr->mr_mode & (FI_MR_BASIC | FI_MR_PROV_KEY);
	domain->hmem = info->caps & FI_HMEM;
	domain->hmem_described = attr->mr_mode & FI_MR_HMEM;
	if (attr->auth_key_size)
		tgw_job_key(attr->auth_key, attr->auth_key_size,
			    domain->job_key);
	domain->fabric = object_of(fabric, fabric);
	hold(&domain->fabric->users);
	*result = &domain->fid;
	return 0;
}
