// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "buffer.h"
#include "cache.h"
#include "space.h"

#define ENTRIES 2048UL
/* In an entry's address. */
#define WRITABLE 1UL

struct tgw_cache_entry {
	struct page *page; /* NULL in a free one */
	unsigned long addr;
};

static struct tgw_cache_entry *entry_of(struct tgw_cache *cache,
					unsigned long addr)
{
	return &cache->entries[(addr >> PAGE_SHIFT) % ENTRIES];
}

void tgw_cache_init(struct tgw_cache *cache)
{
	rwlock_init(&cache->lock);
}

int tgw_cache_enable(struct tgw_cache *cache)
{
	struct tgw_cache_entry *entries;

	if (cache->entries)
		return 0;
	entries = kvcalloc(ENTRIES, sizeof(*entries), TGW_GFP);
	if (!entries)
		return -ENOMEM;
	write_lock(&cache->lock);
	cache->entries = entries;
	write_unlock(&cache->lock);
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
		if (entry->addr >= start && (entry->addr & PAGE_MASK) < end)
			entry->page = NULL;
	}
}

void tgw_cache_begin_change(struct tgw_cache *cache, unsigned long start,
			    unsigned long end)
{
	write_lock(&cache->lock);
	cache->changing++;
	if (cache->entries)
		forget(cache, start & PAGE_MASK, end);
	write_unlock(&cache->lock);
}

void tgw_cache_end_change(struct tgw_cache *cache)
{
	write_lock(&cache->lock);
	cache->changing--;
	cache->changes++;
	write_unlock(&cache->lock);
}

unsigned long tgw_cache_ticket(struct tgw_cache *cache)
{
	unsigned long ticket;

	read_lock(&cache->lock);
	ticket = cache->changes;
	read_unlock(&cache->lock);
	return ticket;
}

/* Unpinning dirties a page, and cleaning it again counts as a change. */
void tgw_cache_add(struct tgw_cache *cache, unsigned long ticket,
		   unsigned long addr, const struct tgw_window *window)
{
	unsigned int i;

	/* A pin ignores a pointer's tag, and no notifier would ever name it. */
	if (addr >= TASK_SIZE)
		return;
	addr = (addr & PAGE_MASK) | (window->write ? WRITABLE : 0);
	write_lock(&cache->lock);
	if (cache->entries && !cache->changing && ticket == cache->changes)
		for (i = 0; i < window->count; i++, addr += PAGE_SIZE)
			*entry_of(cache, addr) = (struct tgw_cache_entry){
				.page = window->pages[i],
				.addr = addr,
			};
	write_unlock(&cache->lock);
}

struct page *tgw_cache_find(struct tgw_cache *cache, unsigned long addr,
			    bool write)
{
	const struct tgw_cache_entry *entry;

	lockdep_assert_held(&cache->lock);
	if (!cache->entries)
		return NULL;
	entry = entry_of(cache, addr);
	if ((entry->addr ^ addr) & PAGE_MASK ||
	    (write && !(entry->addr & WRITABLE)))
		return NULL;
	return entry->page;
}
