// SPDX-License-Identifier: MIT
/*
 * The entry point, and the fabric.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counter.h"

long unsupported(void)
{
	return -FI_ENOSYS;
}

/* Below 256, libfabric's numbers are errnos too. */
int fabric_error(int err)
{
	switch (err) {
	case -EMSGSIZE:
		return -FI_ETRUNC;
	case -ENOKEY:
		return -FI_ENOKEY;
	case -EBADSLT:
		return -FI_EINVAL;
	case -EXDEV:
		return -FI_EOPNOTSUPP;
	default:
		return err;
	}
}

const char *describe_error(int prov_errno, char *buffer, size_t size)
{
	if (!buffer || !size)
		return tgw_strerror(prov_errno);
	snprintf(buffer, size, "%s", tgw_strerror(prov_errno));
	return buffer;
}

static int fabric_trywait(struct fid_fabric *fabric, struct fid **fids,
			  int count)
{
	int i, err = 0;

	for (i = 0; i < count && !err; i++) {
		if (fids[i]->fclass == FI_CLASS_CQ)
			err = cq_trywait(object_of(fids[i], cq));
		else if (fids[i]->fclass == FI_CLASS_CNTR)
			err = counter_trywait(object_of(fids[i], counter));
		else if (fids[i]->fclass == FI_CLASS_EQ)
			err = eq_trywait(fids[i]);
		else
			err = -FI_EINVAL;
	}
	return err;
}

static int fabric_close(struct fid *fid)
{
	struct fabric *fabric = object_of(fid, fabric);

	if (in_use(&fabric->users))
		return -FI_EBUSY;
	free(fabric);
	return 0;
}

static struct fi_ops fabric_fid_ops =
	FID_OPS(fabric_close, UNSUPPORTED, UNSUPPORTED);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(fabric_ops),
	.domain = domain_open,
	.passive_ep = UNSUPPORTED,
	.eq_open = eq_open,
	.wait_open = UNSUPPORTED,
	.trywait = fabric_trywait,
	.domain2 = UNSUPPORTED,
};

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result,
		       void *context)
{
	struct fabric *fabric;

	if (strcmp(attr->name, PROVIDER_NAME))
		return -FI_ENODATA;
	fabric = calloc(1, sizeof(*fabric));
	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid.fid =
		(struct fid){ FI_CLASS_FABRIC, context, &fabric_fid_ops };
	fabric->fid.ops = &fabric_ops;
	*result = &fabric->fid;
	return 0;
}

struct fi_provider provider = {
	.version = FI_VERSION(TAGWIRE_MAJOR, TAGWIRE_MINOR),
	.name = PROVIDER_NAME,
	.getinfo = get_info,
	.fabric = fabric_open,
};

FI_EXT_INI
{
	/*
	 * libfabric hides a provider from programs that ask for a newer version
	 * than it names. Newer features all have bits that get_info() refuses.
	 */
	provider.fi_version = fi_version();
	return &provider;
}
