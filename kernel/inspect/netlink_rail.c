// SPDX-License-Identifier: GPL-2.0-only
/* The netlink commands that manage rails. */
#include <net/sock.h>

#include "inspect/netlink.h"
#include "link/rail.h"

const struct nla_policy tgw_rail_add_policy[] = {
	[TGW_A_RAIL_IFINDEX] = { .type = NLA_U32 },
	[TGW_A_RAIL_ADDRESS] = NLA_POLICY_EXACT_LEN(sizeof(struct in6_addr)),
	[TGW_A_RAIL_PORT] = { .type = NLA_U16 },
	[TGW_A_RAIL_ALLOW] =
		NLA_POLICY_EXACT_LEN(sizeof(struct tgw_rail_prefix)),
};

const struct nla_policy tgw_rail_del_policy[] = {
	[TGW_A_RAIL_IFINDEX] = { .type = NLA_U32 },
};

static int parse_prefixes(struct genl_info *info,
			  struct tgw_rail_config *config)
{
	const struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, genlmsg_data(info->genlhdr),
			  genlmsg_len(info->genlhdr), left) {
		const struct tgw_rail_prefix *from = nla_data(attr);
		struct tgw_prefix *to;

		if (nla_type(attr) != TGW_A_RAIL_ALLOW)
			continue;
		if (config->allowed_count == TGW_RAIL_MAX_PREFIXES) {
			NL_SET_ERR_MSG_ATTR(info->extack, attr,
					    "too many prefixes");
			return -E2BIG;
		}
		to = &config->allowed[config->allowed_count++];
		memcpy(&to->ip, from->address, sizeof(to->ip));
		to->length = min_t(u32, from->length, U8_MAX);
	}
	return 0;
}

static int parse_locator(struct genl_info *info, struct tgw_locator *locator)
{
	const struct nlattr *address = info->attrs[TGW_A_RAIL_ADDRESS];
	const struct nlattr *port = info->attrs[TGW_A_RAIL_PORT];

	if (address)
		locator->ip = nla_get_in6_addr(address);
	if (!port)
		return 0;
	if (!nla_get_u16(port) || nla_get_u16(port) >= PROT_SOCK) {
		NL_SET_ERR_MSG_ATTR(info->extack, port,
				    "the port must be privileged: 1 to 1023");
		return -EINVAL;
	}
	locator->port = htons(nla_get_u16(port));
	return 0;
}

int tgw_netlink_rail_add(struct sk_buff *skb, struct genl_info *info)
{
	struct tgw_rail_config config = {};
	int err;

	if (GENL_REQ_ATTR_CHECK(info, TGW_A_RAIL_IFINDEX))
		return -EINVAL;
	config.ifindex = nla_get_u32(info->attrs[TGW_A_RAIL_IFINDEX]);
	err = parse_locator(info, &config.locator);
	if (err)
		return err;
	err = parse_prefixes(info, &config);
	if (err)
		return err;
	return tgw_rail_add(tgw_host_of(genl_info_net(info)), &config,
			    info->extack);
}

int tgw_netlink_rail_del(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *ifindex = info->attrs[TGW_A_RAIL_IFINDEX];
	int err;

	if (GENL_REQ_ATTR_CHECK(info, TGW_A_RAIL_IFINDEX))
		return -EINVAL;
	err = tgw_rail_delete(tgw_host_of(genl_info_net(info)),
			      nla_get_u32(ifindex));
	if (err)
		NL_SET_ERR_MSG_ATTR(info->extack, ifindex,
				    "the interface is not a rail");
	return err;
}

static int put_rail(struct sk_buff *skb, const struct tgw_rail *rail)
{
	const struct tgw_rail_config *config = &rail->config;
	unsigned int i;

	if (nla_put_u32(skb, TGW_A_RAIL_IFINDEX, config->ifindex) ||
	    nla_put_in6_addr(skb, TGW_A_RAIL_ADDRESS, &config->locator.ip) ||
	    nla_put_u16(skb, TGW_A_RAIL_PORT, ntohs(config->locator.port)) ||
	    nla_put_u32(skb, TGW_A_RAIL_ACTIVE, BIT(TGW_TRANSPORT_RC)) ||
	    nla_put_string(skb, TGW_A_RAIL_DEVICE, rail->listener.device))
		return -EMSGSIZE;

	for (i = 0; i < config->allowed_count; i++) {
		struct tgw_rail_prefix prefix = {
			.length = config->allowed[i].length,
		};

		memcpy(prefix.address, &config->allowed[i].ip,
		       sizeof(prefix.address));
		if (nla_put(skb, TGW_A_RAIL_ALLOW, sizeof(prefix), &prefix))
			return -EMSGSIZE;
	}
	return 0;
}

struct rail_dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	long index;
};

/* The callback's first argument counts the rails that earlier parts held. */
static int dump_rail(const struct tgw_rail *rail, void *arg)
{
	struct rail_dump *dump = arg;
	struct netlink_callback *cb = dump->cb;
	void *header;

	if (dump->index++ < cb->args[0])
		return 0;
	header = genlmsg_put(dump->skb, NETLINK_CB(cb->skb).portid,
			     cb->nlh->nlmsg_seq, &tgw_genl_family, NLM_F_MULTI,
			     TGW_CMD_RAIL_GET);
	if (!header || put_rail(dump->skb, rail)) {
		genlmsg_cancel(dump->skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(dump->skb, header);
	cb->args[0]++;
	return 0;
}

int tgw_netlink_rail_get(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rail_dump dump = { .skb = skb, .cb = cb };
	int err = tgw_rails_visit(tgw_host_of(sock_net(skb->sk)), dump_rail,
				  &dump);

	return skb->len ?: err;
}
