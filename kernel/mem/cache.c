// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "cache.h"
#include "space.h"

#define ENTRIES 512UL

struct tgw_cache_entry {
	struct page *page; /* NULL in a free one */
	unsigned long addr;
	bool writable;
};

static struct tgw_cache_entry *entry_of(struct tgw_cache *cache,
					unsigned long addr)
{
	return &cache->entries[(addr >> PAGE_SHIFT) % ENTRIES];
}

void tgw_cache_init(struct tgw_cache *cache)
{
	spin_lock_init(&cache->lock);
}

int tgw_cache_enable(struct tgw_cache *cache)
{
	struct tgw_cache_entry *entries;

	if (cache->entries)
		return 0;
	entries = kvcalloc(ENTRIES, sizeof(*entries), TGW_GFP);
	if (!entries)
		return -ENOMEM;
	spin_lock(&cache->lock);
	cache->entries = entries;
	spin_unlock(&cache->lock);
	return 0;
}

void tgw_cache_destroy(struct tgw_cache *cache)
{
	kvfree(cache->entries);
}

static void forget(struct tgw_cache *cache, unsigned long start,
		   unsigned long end)
{
	unsigned long pages = min(((end - start) >> PAGE_SHIFT) + 1, ENTRIES);
	struct tgw_cache_entry *entry;

	while (pages--) {
		entry = entry_of(cache, start + pages * PAGE_SIZE);
		if (entry->addr >= start && entry->addr < end)
			entry->page = NULL;
	}
}

void tgw_cache_begin_change(struct tgw_cache *cache, unsigned long start,
			    unsigned long end)
{
	spin_lock(&cache->lock);
	cache->changing++;
	if (cache->entries)
		forget(cache, start & PAGE_MASK, end);
	spin_unlock(&cache->lock);
}

void tgw_cache_end_change(struct tgw_cache *cache)
{
	spin_lock(&cache->lock);
	cache->changing--;
	cache->changes++;
	spin_unlock(&cache->lock);
}

unsigned long tgw_cache_ticket(struct tgw_cache *cache)
{
	unsigned long ticket;

	spin_lock(&cache->lock);
	ticket = cache->changes;
	spin_unlock(&cache->lock);
	return ticket;
}

void tgw_cache_add(struct tgw_cache *cache, unsigned long ticket,
		   unsigned long addr, bool write, struct page *page)
{
	/* A pin ignores a pointer's tag, and no notifier would ever name it. */
	if (addr >= TASK_SIZE)
		return;
	spin_lock(&cache->lock);
	if (cache->entries && !cache->changing && ticket == cache->changes)
		*entry_of(cache, addr) = (struct tgw_cache_entry){
			.page = page,
			.addr = addr & PAGE_MASK,
			.writable = write,
		};
	spin_unlock(&cache->lock);
}

struct page *tgw_cache_find(struct tgw_cache *cache, unsigned long addr,
			    bool write)
{
	const struct tgw_cache_entry *entry;

	lockdep_assert_held(&cache->lock);
	if (!cache->entries)
		return NULL;
	entry = entry_of(cache, addr);
	if (entry->addr != (addr & PAGE_MASK) || (write && !entry->writable))
		return NULL;
	return entry->page;
}
