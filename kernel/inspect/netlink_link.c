// SPDX-License-Identifier: GPL-2.0-only
/* TGW_CMD_LINK_GET and TGW_CMD_LINK_EVENT. */
#include "inspect/netlink.h"
#include "link/rail.h"
#include "link/report.h"

static int put_count(struct sk_buff *skb, int type, u64 count)
{
	return nla_put_u64_64bit(skb, type, count, TGW_A_LINK_PAD);
}

static bool put_counters(struct sk_buff *skb,
			 const struct tgw_link_counters *counters)
{
	return put_count(skb, TGW_A_LINK_RECONNECTS, counters->reconnects) ||
	       put_count(skb, TGW_A_LINK_REPLAYS, counters->frames_replayed) ||
	       put_count(skb, TGW_A_LINK_FRAMES_SENT, counters->frames_sent) ||
	       put_count(skb, TGW_A_LINK_FRAMES_RECEIVED,
			 counters->frames_received) ||
	       put_count(skb, TGW_A_LINK_BULK_SENT, counters->bytes_written) ||
	       put_count(skb, TGW_A_LINK_BULK_RECEIVED, counters->bytes_pulled);
}

static bool put_gauges(struct sk_buff *skb,
		       const struct tgw_link_gauges *gauges)
{
	if (gauges->ifindex &&
	    (nla_put_u32(skb, TGW_A_LINK_IFINDEX, gauges->ifindex) ||
	     nla_put_u32(skb, TGW_A_LINK_TRANSPORT, gauges->transport)))
		return true;
	return nla_put_u32(skb, TGW_A_LINK_CREDITS, gauges->credits) ||
	       put_count(skb, TGW_A_LINK_RESENDS, gauges->resends) ||
	       (gauges->rtt_us &&
		nla_put_u32(skb, TGW_A_LINK_RTT_US, gauges->rtt_us));
}

/* Ends the message at @header, or else takes it back. */
static int put_link(struct sk_buff *skb, void *header,
		    const struct tgw_link_report *link)
{
	if (!header ||
	    put_count(skb, TGW_A_LINK_INCARNATION, link->incarnation) ||
	    nla_put_in6_addr(skb, TGW_A_LINK_ADDRESS, &link->locator.ip) ||
	    nla_put_u16(skb, TGW_A_LINK_PORT, ntohs(link->locator.port)) ||
	    nla_put_u32(skb, TGW_A_LINK_STATUS, link->status) ||
	    (link->error && nla_put_u32(skb, TGW_A_LINK_ERROR, -link->error)) ||
	    nla_put_u32(skb, TGW_A_LINK_PAIRS, link->watchers) ||
	    nla_put_u32(skb, TGW_A_LINK_UNACKED, link->unacked) ||
	    nla_put_u32(skb, TGW_A_LINK_SILENCE_MS, link->silence_ms) ||
	    put_gauges(skb, &link->gauges) ||
	    put_counters(skb, &link->counters)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

struct link_dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
};

static int dump_link(const struct tgw_link_report *link, void *arg)
{
	const struct link_dump *dump = arg;
	void *header =
		tgw_netlink_dump_put(dump->skb, dump->cb, TGW_CMD_LINK_GET);

	return put_link(dump->skb, header, link);
}

int tgw_netlink_link_get(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct link_dump dump = { skb, cb };
	int err = tgw_links_report(tgw_own_host(sock_net(skb->sk)),
				   (unsigned long *)cb->args, dump_link, &dump);

	return skb->len ?: err;
}

static int link_changed(struct notifier_block *block, unsigned long unused,
			void *report)
{
	const struct tgw_link_report *link = report;
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&tgw_genl_family, link->net, 0))
		return NOTIFY_DONE;
	skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	header = skb ? genlmsg_put(skb, 0, 0, &tgw_genl_family, 0,
				   TGW_CMD_LINK_EVENT) :
		       NULL;
	if (put_link(skb, header, link)) {
		nlmsg_free(skb);
		genl_set_err(&tgw_genl_family, link->net, 0, 0, -ENOBUFS);
	} else {
		genlmsg_multicast_netns(&tgw_genl_family, link->net, skb, 0, 0,
					GFP_KERNEL);
	}
	return NOTIFY_DONE;
}

static struct notifier_block link_notifier = { .notifier_call = link_changed };

void tgw_netlink_start_events(void)
{
	blocking_notifier_chain_register(&tgw_link_events, &link_notifier);
}

void tgw_netlink_stop_events(void)
{
	blocking_notifier_chain_unregister(&tgw_link_events, &link_notifier);
}
