/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The pages behind addresses that peers have used lately. It spares CPU copies the
 * cost of pinning, and pins nothing itself: like a TLB, it drops an entry before the
 * kernel changes that mapping.
 */
#ifndef TGW_MEM_CACHE_H
#define TGW_MEM_CACHE_H

#include <linux/spinlock.h>

struct page;
struct tgw_cache_entry;
struct tgw_window;

struct tgw_cache {
	/*
	 * Guards the rest, and is read-held to use a page. A direct access holds it
	 * throughout, so it also guards tgw_region.direct. Innermost.
	 */
	rwlock_t lock;
	unsigned long changes;
	unsigned int changing;
	struct tgw_cache_entry *entries; /* NULL until it is enabled */
};

void tgw_cache_init(struct tgw_cache *cache);
/* Returns 0 or -ENOMEM. Callers must exclude each other. */
int tgw_cache_enable(struct tgw_cache *cache);
void tgw_cache_destroy(struct tgw_cache *cache);

/* Around each change to the mappings from @start up to @end. */
void tgw_cache_begin_change(struct tgw_cache *cache, unsigned long start,
			    unsigned long end);
void tgw_cache_end_change(struct tgw_cache *cache);

/* Take a ticket, pin the window that starts at @addr, add it, and then unpin it. */
unsigned long tgw_cache_ticket(struct tgw_cache *cache);
void tgw_cache_add(struct tgw_cache *cache, unsigned long ticket,
		   unsigned long addr, const struct tgw_window *window);
/* Needs the lock, and the page stays only while that is held. May be NULL. */
struct page *tgw_cache_find(struct tgw_cache *cache, unsigned long addr,
			    bool write);

#endif /* TGW_MEM_CACHE_H */
