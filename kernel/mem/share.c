// SPDX-License-Identifier: GPL-2.0-only
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "share.h"

/* Smaller changes are not declared, so few calls touch the shared counts. */
#define STEP SZ_64K

struct tgw_share {
	struct list_head node;
	unsigned int stakes;
	const struct page_counter
		*memory; /* of the cgroup with the lowest limit */
	atomic_long_t bytes[TGW_HOLDINGS];
};

/* Guards @shares and their counts of stakes. No other lock is held with it. */
static DEFINE_MUTEX(shares_lock);
static LIST_HEAD(shares);

/* In pages. Beyond the high mark, processes are throttled. */
static unsigned long limit_of(const struct page_counter *memory)
{
	return min(READ_ONCE(memory->max), READ_ONCE(memory->high));
}

/* NULL if no limit is below the machine's memory. */
static const struct page_counter *lowest_limit(struct mem_cgroup *memcg)
{
	const struct page_counter *lowest = NULL;
#ifdef CONFIG_MEMCG
	unsigned long pages = totalram_pages();

	for (; memcg; memcg = parent_mem_cgroup(memcg)) {
		if (limit_of(&memcg->memory) < pages) {
			lowest = &memcg->memory;
			pages = limit_of(lowest);
		}
	}
#endif
	return lowest;
}

u64 tgw_memory_limit(void)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(current->mm);
	const struct page_counter *memory = lowest_limit(memcg);
	u64 pages = memory ? limit_of(memory) : totalram_pages();

	mem_cgroup_put(memcg);
	return pages << PAGE_SHIFT;
}

#ifdef CONFIG_MEMCG
/* The usage changes all the time, so it is read only where there is a mark. */
static bool is_above_high(struct page_counter *counter)
{
	unsigned long high = READ_ONCE(counter->high);

	return high != PAGE_COUNTER_MAX && page_counter_read(counter) > high;
}
#endif

bool tgw_memory_is_throttled(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	for (; memcg; memcg = parent_mem_cgroup(memcg))
		if (is_above_high(&memcg->memory) ||
		    is_above_high(&memcg->swap))
			return true;
#endif
	return false;
}

bool tgw_memory_is_overdrawn(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	for (; memcg; memcg = parent_mem_cgroup(memcg))
		if (page_counter_read(&memcg->memory) / 2 >
		    READ_ONCE(memcg->memory.max))
			return true;
#endif
	return false;
}

static struct tgw_share *share_of(const struct page_counter *memory)
{
	struct tgw_share *share;

	list_for_each_entry(share, &shares, node)
		if (share->memory == memory)
			return share;
	share = kzalloc(sizeof(*share), GFP_KERNEL);
	if (share) {
		share->memory = memory;
		list_add(&share->node, &shares);
	}
	return share;
}

int tgw_stake_init(struct tgw_stake *stake, struct mem_cgroup *memcg)
{
	const struct page_counter *memory = lowest_limit(memcg);

	*stake = (struct tgw_stake){};
	if (!memory)
		return 0;
	mutex_lock(&shares_lock);
	stake->share = share_of(memory);
	if (stake->share)
		stake->share->stakes++;
	mutex_unlock(&shares_lock);
	return stake->share ? 0 : -ENOMEM;
}

void tgw_stake_destroy(struct tgw_stake *stake)
{
	struct tgw_share *share = stake->share;
	enum tgw_holding holding;

	if (!share)
		return;
	for (holding = 0; holding < TGW_HOLDINGS; holding++)
		atomic_long_sub(stake->bytes[holding], &share->bytes[holding]);
	mutex_lock(&shares_lock);
	if (!--share->stakes) {
		list_del(&share->node);
		kfree(share);
	}
	mutex_unlock(&shares_lock);
}

void tgw_stake_declare(struct tgw_stake *stake, enum tgw_holding holding,
		       long bytes)
{
	long change = bytes - stake->bytes[holding];

	if (abs(change) < STEP)
		return;
	stake->bytes[holding] = bytes;
	atomic_long_add(change, &stake->share->bytes[holding]);
}

bool __tgw_stake_is_full(const struct tgw_stake *stake,
			 enum tgw_holding holding)
{
	const struct tgw_share *share = stake->share;

	return stake->bytes[holding] > TGW_SMALL_STAKE &&
	       atomic_long_read(&share->bytes[holding]) >> PAGE_SHIFT >=
		       limit_of(share->memory) / 4;
}
