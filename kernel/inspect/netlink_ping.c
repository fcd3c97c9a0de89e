// SPDX-License-Identifier: GPL-2.0-only
/* TGW_CMD_PING. */
#include "inspect/netlink.h"
#include "link/rail.h"
#include "link/report.h"

const struct nla_policy tgw_ping_policy[] = {
	[TGW_A_PING_ADDRESS] = NLA_POLICY_EXACT_LEN(sizeof(struct in6_addr)),
	[TGW_A_PING_PORT] = { .type = NLA_U16 },
	[TGW_A_PING_IFINDEX] = { .type = NLA_U32 },
	[TGW_A_PING_TRANSPORT] = NLA_POLICY_MAX(NLA_U32, TGW_TRANSPORTS - 1),
	[TGW_A_PING_SIZE] = NLA_POLICY_MAX(NLA_U32, TGW_PING_MAX_SIZE),
};

static u32 get_u32_or(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

static void explain_ping_error(int err, struct netlink_ext_ack *extack)
{
	if (err == -ENETUNREACH)
		NL_SET_ERR_MSG(extack,
			       "no rail allows that host and has the transport");
	else if (err == -ECONNREFUSED)
		NL_SET_ERR_MSG(
			extack,
			"the host has no such rail or transport, or does not allow this one");
	else if (err == -EHOSTUNREACH)
		NL_SET_ERR_MSG(extack, "no connection came up");
	else if (err == -ETIMEDOUT)
		NL_SET_ERR_MSG(extack,
			       "connected, but the packet did not come back");
	else if (err == -EKEYREJECTED)
		NL_SET_ERR_MSG(extack,
			       "the hosts do not have the same cluster key");
	else if (err == -EINTR)
		NL_SET_ERR_MSG(extack, "interrupted");
	else if (err == -EPROTO || err == -EPROTONOSUPPORT)
		NL_SET_ERR_MSG(extack, "the host speaks no version of ours");
	else
		NL_SET_ERR_MSG(extack, "the packet could not be sent");
}

static int reply_to_ping(struct genl_info *info, const struct tgw_ping *ping)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header = skb ? genlmsg_put_reply(skb, info, &tgw_genl_family, 0,
					       TGW_CMD_PING) :
			     NULL;

	if (!header ||
	    nla_put_in6_addr(skb, TGW_A_PING_ADDRESS, &ping->to.ip) ||
	    nla_put_u16(skb, TGW_A_PING_PORT, ntohs(ping->to.port)) ||
	    nla_put_u32(skb, TGW_A_PING_IFINDEX, ping->ifindex) ||
	    nla_put_u32(skb, TGW_A_PING_TRANSPORT, ping->transport) ||
	    nla_put_u32(skb, TGW_A_PING_SIZE, ping->size) ||
	    nla_put_u32(skb, TGW_A_PING_RTT_US, ping->rtt_us)) {
		nlmsg_free(skb);
		NL_SET_ERR_MSG(info->extack, "no memory for the reply");
		return -ENOMEM;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

int tgw_netlink_ping(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;
	struct tgw_ping ping = {};
	int err;

	if (GENL_REQ_ATTR_CHECK(info, TGW_A_PING_ADDRESS)) {
		NL_SET_ERR_MSG(info->extack, "the address is missing");
		return -EINVAL;
	}
	ping.to.ip = nla_get_in6_addr(attrs[TGW_A_PING_ADDRESS]);
	ping.ifindex = get_u32_or(attrs[TGW_A_PING_IFINDEX], 0);
	ping.transport = get_u32_or(attrs[TGW_A_PING_TRANSPORT], -1);
	ping.size = get_u32_or(attrs[TGW_A_PING_SIZE], 0);
	err = tgw_netlink_get_port(attrs[TGW_A_PING_PORT], &ping.to.port,
				   info->extack);
	if (err)
		return err;

	/* A container that may use the rails may also try them. */
	err = tgw_host_ping(tgw_host_of(genl_info_net(info)), &ping);
	if (err)
		explain_ping_error(err, info->extack);
	return err ?: reply_to_ping(info, &ping);
}
