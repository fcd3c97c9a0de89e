/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files of the generic netlink family. */
#ifndef TGW_INSPECT_NETLINK_H
#define TGW_INSPECT_NETLINK_H

#include <linux/tagwire_netlink.h>
#include <net/genetlink.h>

extern struct genl_family tgw_genl_family;

/* Begins one message of a dump. Returns its header, or NULL if @skb is full. */
static inline void *tgw_netlink_dump_put(struct sk_buff *skb,
					 struct netlink_callback *cb,
					 u8 command)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			   &tgw_genl_family, NLM_F_MULTI, command);
}

/* dump.c, netlink_endpoint.c, netlink_peer.c and netlink_queue.c */
extern const struct nla_policy tgw_endpoint_policy[TGW_A_ENDPOINT_LIMIT + 1];
int tgw_netlink_host_get(struct sk_buff *request, struct genl_info *info);
int tgw_netlink_endpoint_get(struct sk_buff *skb, struct netlink_callback *cb);
int tgw_netlink_peer_get(struct sk_buff *skb, struct netlink_callback *cb);
int tgw_netlink_queue_get(struct sk_buff *skb, struct netlink_callback *cb);
int tgw_netlink_dump_start(struct netlink_callback *cb);
int tgw_netlink_dump_done(struct netlink_callback *cb);

/* netlink_rail.c */
extern const struct nla_policy tgw_rail_add_policy[TGW_A_RAIL_SERVICE_LEVEL + 1];
extern const struct nla_policy tgw_rail_del_policy[TGW_A_RAIL_IFINDEX + 1];
int tgw_netlink_rail_add(struct sk_buff *skb, struct genl_info *info);
int tgw_netlink_rail_del(struct sk_buff *skb, struct genl_info *info);
int tgw_netlink_rail_get(struct sk_buff *skb, struct netlink_callback *cb);
extern const struct nla_policy tgw_key_policy[TGW_A_KEY_NONE + 1];
int tgw_netlink_key_set(struct sk_buff *skb, struct genl_info *info);
/* Checks and reads a port. An attribute that is absent leaves *@port alone. */
int tgw_netlink_get_port(const struct nlattr *attr, __be16 *port,
			 struct netlink_ext_ack *extack);

/* netlink_link.c. Events go to the family's first multicast group. */
int tgw_netlink_link_get(struct sk_buff *skb, struct netlink_callback *cb);
void tgw_netlink_start_events(void);
void tgw_netlink_stop_events(void);

/* netlink_ping.c */
extern const struct nla_policy tgw_ping_policy[TGW_A_PING_SIZE + 1];
int tgw_netlink_ping(struct sk_buff *skb, struct genl_info *info);

#endif /* TGW_INSPECT_NETLINK_H */
