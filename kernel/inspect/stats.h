/* SPDX-License-Identifier: GPL-2.0-only */
/* Counters that never fall, of one endpoint or of a network namespace. */
#ifndef TGW_INSPECT_STATS_H
#define TGW_INSPECT_STATS_H

#include "endpoint/endpoint.h"

struct tgw_sums {
	u64 values[TGW_STATS];
};

/* NULL for what is never counted. */
extern const char *const tgw_stat_names[TGW_STATS];

/* Whether @core was made in @net, or uses its rails. */
bool tgw_core_is_in(const struct tgw_core *core, const struct net *net);

void tgw_stats_of_endpoint(struct tgw_endpoint *ep, struct tgw_sums *sums);
/* Over past and present endpoints. Returns how many are open. */
u32 tgw_stats_of_net(struct net *net, struct tgw_sums *sums);

#endif /* TGW_INSPECT_STATS_H */
