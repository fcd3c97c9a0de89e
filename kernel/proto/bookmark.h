/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bookmarks keep a reader's place in one of a core's lists while the lock is
 * dropped. Whoever removes an entry moves them on first.
 */
#ifndef TGW_PROTO_BOOKMARK_H
#define TGW_PROTO_BOOKMARK_H

#include <linux/list.h>
#include <linux/spinlock.h>

struct tgw_bookmark {
	struct list_head node;
	struct list_head *next; /* to be read; guarded by the core's lock */
};

struct tgw_bookmarks {
	spinlock_t
		lock; /* guards the rest, so that leaving waits for no process */
	struct list_head all;
	unsigned int count;
};

void tgw_bookmarks_init(struct tgw_bookmarks *bookmarks);
/*
 * These need no lock. A bookmark is set to an entry only after it is added.
 * Every removal walks them all, so past a few only the @privileged get one, and
 * others -EBUSY.
 */
int tgw_bookmark_add(struct tgw_bookmarks *bookmarks,
		     struct tgw_bookmark *bookmark, bool privileged);
void tgw_bookmark_remove(struct tgw_bookmarks *bookmarks,
			 struct tgw_bookmark *bookmark);

void tgw_bookmarks_move(struct tgw_bookmarks *bookmarks,
			const struct list_head *leaving);

/* @leaving is about to be taken off its list. */
static inline void tgw_bookmarks_pass(struct tgw_bookmarks *bookmarks,
				      const struct list_head *leaving)
{
	if (unlikely(!list_empty(&bookmarks->all)))
		tgw_bookmarks_move(bookmarks, leaving);
}

#endif /* TGW_PROTO_BOOKMARK_H */
