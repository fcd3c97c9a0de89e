// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include "quota.h"

static unsigned int endpoints_per_user = 4096;
module_param(endpoints_per_user, uint, 0644);
MODULE_PARM_DESC(endpoints_per_user, "Most endpoints that one user may have");

/* Guards @counts. No other lock is held with it. */
static DEFINE_MUTEX(counts_lock);
static DEFINE_XARRAY(counts);

static unsigned long count_of(u32 uid)
{
	return xa_to_value(xa_load(&counts, uid));
}

static int set_count(u32 uid, unsigned long count)
{
	return xa_err(xa_store(&counts, uid, count ? xa_mk_value(count) : NULL,
			       GFP_KERNEL));
}

int tgw_quota_take(u32 uid)
{
	int err = -EMFILE;

	mutex_lock(&counts_lock);
	if (count_of(uid) < READ_ONCE(endpoints_per_user))
		err = set_count(uid, count_of(uid) + 1);
	mutex_unlock(&counts_lock);
	return err;
}

void tgw_quota_return(u32 uid)
{
	mutex_lock(&counts_lock);
	set_count(uid, count_of(uid) - 1);
	mutex_unlock(&counts_lock);
}
