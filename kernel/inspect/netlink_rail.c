// SPDX-License-Identifier: GPL-2.0-only
/* The netlink commands that manage rails, and the key that guards them. */
#include <net/sock.h>

#include "inspect/netlink.h"
#include "link/rail.h"

const struct nla_policy tgw_rail_add_policy[] = {
	[TGW_A_RAIL_IFINDEX] = { .type = NLA_U32 },
	[TGW_A_RAIL_ADDRESS] = NLA_POLICY_EXACT_LEN(sizeof(struct in6_addr)),
	[TGW_A_RAIL_PORT] = { .type = NLA_U16 },
	[TGW_A_RAIL_ALLOW] =
		NLA_POLICY_EXACT_LEN(sizeof(struct tgw_rail_prefix)),
	[TGW_A_RAIL_TRANSPORTS] =
		NLA_POLICY_RANGE(NLA_U32, 1, BIT(TGW_TRANSPORTS) - 1),
	[TGW_A_RAIL_DSCP] = NLA_POLICY_MAX(NLA_U8, 63),
	[TGW_A_RAIL_SERVICE_LEVEL] = NLA_POLICY_MAX(NLA_U8, 15),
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

/* iWARP uses the port below, so 1 will not do. */
int tgw_netlink_get_port(const struct nlattr *attr, __be16 *port,
			 struct netlink_ext_ack *extack)
{
	if (!attr)
		return 0;
	if (nla_get_u16(attr) < 2 || nla_get_u16(attr) >= PROT_SOCK) {
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "the port must be privileged: 2 to 1023");
		return -EINVAL;
	}
	*port = htons(nla_get_u16(attr));
	return 0;
}

/* The test that GENL_ADMIN_PERM would make, which refuses without a word. */
static bool lacks_privilege(struct sk_buff *skb, struct genl_info *info)
{
	if (netlink_capable(skb, CAP_NET_ADMIN))
		return false;
	NL_SET_ERR_MSG(info->extack,
		       "this needs CAP_NET_ADMIN on the host, as root has");
	return true;
}

static bool lacks_interface(struct genl_info *info)
{
	if (!GENL_REQ_ATTR_CHECK(info, TGW_A_RAIL_IFINDEX))
		return false;
	NL_SET_ERR_MSG(info->extack, "the interface is missing");
	return true;
}

/* Those that the policy has checked. */
static void parse_settings(struct nlattr **attrs,
			   struct tgw_rail_config *config)
{
	config->ifindex = nla_get_u32(attrs[TGW_A_RAIL_IFINDEX]);
	if (attrs[TGW_A_RAIL_ADDRESS])
		config->locator.ip =
			nla_get_in6_addr(attrs[TGW_A_RAIL_ADDRESS]);
	if (attrs[TGW_A_RAIL_TRANSPORTS])
		config->transports = nla_get_u32(attrs[TGW_A_RAIL_TRANSPORTS]);
	if (attrs[TGW_A_RAIL_DSCP])
		config->dscp = nla_get_u8(attrs[TGW_A_RAIL_DSCP]);
	config->has_service_level = attrs[TGW_A_RAIL_SERVICE_LEVEL];
	if (config->has_service_level)
		config->service_level =
			nla_get_u8(attrs[TGW_A_RAIL_SERVICE_LEVEL]);
}

int tgw_netlink_rail_add(struct sk_buff *skb, struct genl_info *info)
{
	struct tgw_rail_config config = {};
	int err;

	if (lacks_privilege(skb, info))
		return -EPERM;
	if (lacks_interface(info))
		return -EINVAL;
	parse_settings(info->attrs, &config);
	err = tgw_netlink_get_port(info->attrs[TGW_A_RAIL_PORT],
				   &config.locator.port, info->extack);
	if (err)
		return err;
	err = parse_prefixes(info, &config);
	if (err)
		return err;
	err = tgw_rail_add(tgw_own_host(genl_info_net(info)), &config,
			   info->extack);
	if (err == -ENOMEM)
		NL_SET_ERR_MSG(info->extack, "no memory for the rail");
	return err;
}

int tgw_netlink_rail_del(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *ifindex = info->attrs[TGW_A_RAIL_IFINDEX];
	int err;

	if (lacks_privilege(skb, info))
		return -EPERM;
	if (lacks_interface(info))
		return -EINVAL;
	err = tgw_rail_delete(tgw_own_host(genl_info_net(info)),
			      nla_get_u32(ifindex));
	if (err)
		NL_SET_ERR_MSG_ATTR(info->extack, ifindex,
				    "the interface is not a rail");
	return err;
}

const struct nla_policy tgw_key_policy[] = {
	[TGW_A_KEY_BYTES] = NLA_POLICY_RANGE(NLA_BINARY, TGW_KEY_MIN_SIZE,
					     TGW_KEY_MAX_SIZE),
	[TGW_A_KEY_NONE] = { .type = NLA_FLAG },
};

int tgw_netlink_key_set(struct sk_buff *skb, struct genl_info *info)
{
	struct tgw_host *host = tgw_own_host(genl_info_net(info));
	struct nlattr *key = info->attrs[TGW_A_KEY_BYTES];
	int err;

	if (lacks_privilege(skb, info))
		return -EPERM;
	if (!key == !info->attrs[TGW_A_KEY_NONE]) {
		NL_SET_ERR_MSG(info->extack, "give either a key or none");
		return -EINVAL;
	}
	if (!key)
		return tgw_host_set_key(host, NULL, 0);
	err = tgw_host_set_key(host, nla_data(key), nla_len(key));
	memzero_explicit(nla_data(key), nla_len(key));
	if (err)
		NL_SET_ERR_MSG(info->extack, "cannot set up hmac(sha256)");
	return err;
}

static int put_rail(struct sk_buff *skb, const struct tgw_rail *rail)
{
	const struct tgw_rail_config *config = &rail->config;
	const char *device = tgw_rail_device(rail);
	unsigned int i;

	if (nla_put_u32(skb, TGW_A_RAIL_IFINDEX, config->ifindex) ||
	    nla_put_in6_addr(skb, TGW_A_RAIL_ADDRESS, &config->locator.ip) ||
	    nla_put_u16(skb, TGW_A_RAIL_PORT, ntohs(config->locator.port)) ||
	    nla_put_u32(skb, TGW_A_RAIL_ACTIVE, tgw_rail_active(rail)) ||
	    nla_put_u8(skb, TGW_A_RAIL_DSCP, config->dscp))
		return -EMSGSIZE;
	if (tgw_host_has_key(rail->host) && nla_put_flag(skb, TGW_A_RAIL_KEYED))
		return -EMSGSIZE;
	if ((device && nla_put_string(skb, TGW_A_RAIL_DEVICE, device)) ||
	    (config->transports &&
	     nla_put_u32(skb, TGW_A_RAIL_TRANSPORTS, config->transports)) ||
	    (config->has_service_level &&
	     nla_put_u8(skb, TGW_A_RAIL_SERVICE_LEVEL, config->service_level)))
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
	header = tgw_netlink_dump_put(dump->skb, cb, TGW_CMD_RAIL_GET);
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
	int err = tgw_rails_visit(tgw_own_host(sock_net(skb->sk)), dump_rail,
				  &dump);

	return skb->len ?: err;
}
