// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "endpoint/endpoint.h"
#include "inspect/inspect.h"
#include "link/link.h"
#include "mem/user.h"
#include "version.h"

static int __init tgw_init(void)
{
	int err;

	err = tgw_stats_init();
	if (err)
		return err;
	err = tgw_users_init();
	if (err)
		goto exit_stats;
	err = tgw_link_init();
	if (err)
		goto exit_users;
	err = tgw_netlink_init();
	if (err)
		goto exit_link;
	err = tgw_device_init();
	if (err)
		goto exit_netlink;
	tgw_debugfs_init();
	return 0;

exit_netlink:
	tgw_netlink_exit();
exit_link:
	tgw_link_exit();
exit_users:
	tgw_users_exit();
exit_stats:
	tgw_stats_exit();
	return err;
}

static void __exit tgw_exit(void)
{
	tgw_debugfs_exit();
	tgw_device_exit();
	tgw_netlink_exit();
	/* Losing the links frees closed endpoints that still had to send. */
	tgw_link_exit();
	tgw_cores_exit();
	tgw_users_exit();
	tgw_glances_exit();
	tgw_stats_exit();
}

module_init(tgw_init);
module_exit(tgw_exit);

MODULE_DESCRIPTION("Tagged messaging for HPC programs");
MODULE_LICENSE("GPL");
MODULE_VERSION(TGW_VERSION);
