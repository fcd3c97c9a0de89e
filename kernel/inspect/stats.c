// SPDX-License-Identifier: GPL-2.0-only
/*
 * The fast path counts in its own endpoint alone. A namespace's sums catch up
 * when somebody reads them, and when an endpoint ends.
 */
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "inspect/inspect.h"
#include "inspect/stats.h"

const char *const tgw_stat_names[TGW_STATS] = {
	[TGW_STAT_SEND + TGW_PATH_SHORT] = "send_short",
	[TGW_STAT_SEND + TGW_PATH_BUFFERED] = "send_buffered",
	[TGW_STAT_SEND + TGW_PATH_ZERO_COPY] = "send_zero_copy",
	[TGW_STAT_SEND + TGW_STAT_BYTES] = "send_bytes",
	[TGW_STAT_ACTIVE + TGW_PATH_SHORT] = "active_short",
	[TGW_STAT_ACTIVE + TGW_PATH_BUFFERED] = "active_buffered",
	[TGW_STAT_ACTIVE + TGW_PATH_ZERO_COPY] = "active_zero_copy",
	[TGW_STAT_ACTIVE + TGW_STAT_BYTES] = "active_bytes",
	[TGW_STAT_PUT + TGW_PATH_SHORT] = "put_short",
	[TGW_STAT_PUT + TGW_PATH_BUFFERED] = "put_buffered",
	[TGW_STAT_PUT + TGW_PATH_ZERO_COPY] = "put_zero_copy",
	[TGW_STAT_PUT + TGW_STAT_BYTES] = "put_bytes",
	[TGW_STAT_GET + TGW_PATH_SHORT] = "get_short",
	[TGW_STAT_GET + TGW_PATH_BUFFERED] = "get_buffered",
	[TGW_STAT_GET + TGW_PATH_ZERO_COPY] = "get_zero_copy",
	[TGW_STAT_GET + TGW_STAT_BYTES] = "get_bytes",
	[TGW_STAT_ATOMIC + TGW_PATH_SHORT] = "atomic_short",
	[TGW_STAT_ATOMIC + TGW_PATH_BUFFERED] = "atomic_buffered",
	[TGW_STAT_ATOMIC + TGW_STAT_BYTES] = "atomic_bytes",
	[TGW_STAT_ARRIVED] = "arrived",
	[TGW_STAT_UNEXPECTED] = "unexpected",
	[TGW_STAT_SERVED] = "served",
	[TGW_STAT_TRIGGERED] = "triggered",
	[TGW_STAT_FLUSH] = "flush",
	[TGW_STAT_FLUSH_WAITED] = "flush_waited",
	[TGW_STAT_NO_RESOURCE] = "no_resource",
	[TGW_STAT_FAILED] = "failed",
	[TGW_STAT_PEERS_LOST] = "peers_lost",
	[TGW_STAT_ENDPOINTS_OPENED] = "endpoints_opened",
	[TGW_STAT_LANES_OPENED] = "lanes_opened",
	[TGW_STAT_DIRECT] = "direct",
	[TGW_STAT_LANE_SENT] = "lane_sent",
	[TGW_STAT_LANE_RECEIVED] = "lane_received",
};

/* Guards every namespace's sums, and each endpoint's @tallied. A leaf. */
static DEFINE_SPINLOCK(tally_lock);
static unsigned int sums_id;

static struct tgw_sums *sums_of(const struct net *net)
{
	return net_generic(net, sums_id);
}

bool tgw_core_is_in(const struct tgw_core *core, const struct net *net)
{
	return core->net == net || core->host_net == net;
}

/* A process can write any number, but may not make the sums wrap with it. */
static u64 plausible(const struct tgw_endpoint *ep, u64 messages)
{
	return min(messages,
		   jiffies64_to_nsecs(get_jiffies_64() - ep->born + 1));
}

static u64 read_stat(const struct tgw_endpoint *ep, enum tgw_stat stat)
{
	if (stat == TGW_STAT_LANE_SENT)
		return plausible(ep, READ_ONCE(ep->control->lane_sends));
	if (stat == TGW_STAT_LANE_RECEIVED)
		return plausible(ep, READ_ONCE(ep->control->lane_receives));
	return READ_ONCE(ep->core.stats[stat]);
}

static void tally(struct tgw_endpoint *ep)
{
	struct tgw_sums *hosts = sums_of(ep->core.host_net);
	struct tgw_sums *own = sums_of(ep->core.net);
	enum tgw_stat stat;
	u64 value;

	lockdep_assert_held(&tally_lock);
	for (stat = 0; stat < TGW_STATS; stat++) {
		value = read_stat(ep, stat);
		if (value <= ep->tallied[stat])
			continue;
		own->values[stat] += value - ep->tallied[stat];
		if (hosts != own)
			hosts->values[stat] += value - ep->tallied[stat];
		ep->tallied[stat] = value;
	}
}

void tgw_stats_tally(struct tgw_endpoint *ep)
{
	spin_lock(&tally_lock);
	tally(ep);
	spin_unlock(&tally_lock);
}

void tgw_stats_of_endpoint(struct tgw_endpoint *ep, struct tgw_sums *sums)
{
	spin_lock(&tally_lock);
	tally(ep);
	memcpy(sums->values, ep->tallied, sizeof(sums->values));
	spin_unlock(&tally_lock);
}

u32 tgw_stats_of_net(struct net *net, struct tgw_sums *sums)
{
	struct tgw_core *core;
	unsigned long id;
	u32 open = 0;

	for (id = 0; (core = tgw_core_next(&id)); id++) {
		if (tgw_core_is_in(core, net)) {
			tgw_stats_tally(tgw_endpoint_of(core));
			open += !READ_ONCE(core->closed);
		}
		tgw_core_put(core);
		cond_resched();
	}
	spin_lock(&tally_lock);
	*sums = *sums_of(net);
	spin_unlock(&tally_lock);
	return open;
}

static struct pernet_operations sums_ops = {
	.id = &sums_id,
	.size = sizeof(struct tgw_sums),
};

int __init tgw_stats_init(void)
{
	return register_pernet_subsys(&sums_ops);
}

void tgw_stats_exit(void)
{
	unregister_pernet_subsys(&sums_ops);
}
