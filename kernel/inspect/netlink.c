// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family. */
#include "inspect/inspect.h"
#include "inspect/netlink.h"

static const struct genl_ops ops[] = {
	{
		.cmd = TGW_CMD_HOST_GET,
		.doit = tgw_netlink_host_get,
	},
	{
		.cmd = TGW_CMD_ENDPOINT_GET,
		.policy = tgw_endpoint_policy,
		.maxattr = TGW_A_ENDPOINT_ID,
		.dumpit = tgw_netlink_endpoint_get,
		.start = tgw_netlink_dump_start,
		.done = tgw_netlink_dump_done,
	},
	{
		.cmd = TGW_CMD_PEER_GET,
		.policy = tgw_endpoint_policy,
		.maxattr = TGW_A_ENDPOINT_ID,
		.dumpit = tgw_netlink_peer_get,
		.start = tgw_netlink_dump_start,
		.done = tgw_netlink_dump_done,
	},
	{
		.cmd = TGW_CMD_QUEUE_GET,
		.policy = tgw_endpoint_policy,
		.maxattr = TGW_A_ENDPOINT_LIMIT,
		.dumpit = tgw_netlink_queue_get,
		.start = tgw_netlink_dump_start,
		.done = tgw_netlink_dump_done,
	},
	{
		.cmd = TGW_CMD_RAIL_ADD,
		.policy = tgw_rail_add_policy,
		.maxattr = ARRAY_SIZE(tgw_rail_add_policy) - 1,
		.doit = tgw_netlink_rail_add,
	},
	{
		.cmd = TGW_CMD_RAIL_DEL,
		.policy = tgw_rail_del_policy,
		.maxattr = ARRAY_SIZE(tgw_rail_del_policy) - 1,
		.doit = tgw_netlink_rail_del,
	},
	{
		.cmd = TGW_CMD_RAIL_GET,
		.dumpit = tgw_netlink_rail_get,
	},
	{
		.cmd = TGW_CMD_KEY_SET,
		.policy = tgw_key_policy,
		.maxattr = ARRAY_SIZE(tgw_key_policy) - 1,
		.doit = tgw_netlink_key_set,
	},
	{
		.cmd = TGW_CMD_LINK_GET,
		.dumpit = tgw_netlink_link_get,
	},
	{
		.cmd = TGW_CMD_PING,
		.policy = tgw_ping_policy,
		.maxattr = ARRAY_SIZE(tgw_ping_policy) - 1,
		.doit = tgw_netlink_ping,
	},
};

static const struct genl_multicast_group groups[] = {
	{ .name = TGW_GENL_GROUP_LINKS },
};

struct genl_family tgw_genl_family __ro_after_init = {
	.name = TGW_GENL_NAME,
	.version = TGW_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	/* Removing a rail waits for the network; other families need not. */
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int tgw_netlink_init(void)
{
	int err = genl_register_family(&tgw_genl_family);

	if (!err)
		tgw_netlink_start_events();
	return err;
}

void tgw_netlink_exit(void)
{
	tgw_netlink_stop_events();
	genl_unregister_family(&tgw_genl_family);
}
