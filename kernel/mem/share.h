/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The module's share of a memory cgroup. If queues filled the cgroup, its next page
 * fault would call the OOM killer. So the endpoints in it keep count together, and
 * stop while their processes still have room.
 */
#ifndef TGW_MEM_SHARE_H
#define TGW_MEM_SHARE_H

#include <linux/sizes.h>
#include <linux/types.h>

/* What an endpoint may hold whatever the others do. */
#define TGW_SMALL_STAKE SZ_512K

struct mem_cgroup;
struct tgw_share;

/* Each may take a quarter, so that a flood fails no receiver's operation. */
enum tgw_holding {
	TGW_HOLDING_OPERATIONS,
	TGW_HOLDING_MESSAGES,
	TGW_HOLDINGS
};

/* One endpoint's part. Its user lets only one call at a time change it. */
struct tgw_stake {
	struct tgw_share *share; /* NULL where no cgroup sets a limit */
	long bytes[TGW_HOLDINGS];
};

/* The most memory that the calling process's cgroups allow, in bytes. */
u64 tgw_memory_limit(void);

/* Whether an allocation for @memcg would be made to sleep, as a penalty. */
bool tgw_memory_is_throttled(struct mem_cgroup *memcg);
/* Whether it, or a cgroup above it, holds twice its limit. */
bool tgw_memory_is_overdrawn(struct mem_cgroup *memcg);

/* The caller keeps @memcg until the stake is destroyed. */
int tgw_stake_init(struct tgw_stake *stake, struct mem_cgroup *memcg);
void tgw_stake_destroy(struct tgw_stake *stake);

/* These two need a @stake->share. */
void tgw_stake_declare(struct tgw_stake *stake, enum tgw_holding holding,
		       long bytes);
/* Whether the share is used up, and this stake is more than a small one. */
bool __tgw_stake_is_full(const struct tgw_stake *stake,
			 enum tgw_holding holding);

static inline bool tgw_stake_is_full(const struct tgw_stake *stake,
				     enum tgw_holding holding)
{
	return stake->share && __tgw_stake_is_full(stake, holding);
}

#endif /* TGW_MEM_SHARE_H */
