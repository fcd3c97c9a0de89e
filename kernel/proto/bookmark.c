// SPDX-License-Identifier: GPL-2.0-only
#include <linux/errno.h>

#include "bookmark.h"

#define BOOKMARKS_MAX 16

void tgw_bookmarks_init(struct tgw_bookmarks *bookmarks)
{
	spin_lock_init(&bookmarks->lock);
	INIT_LIST_HEAD(&bookmarks->all);
	bookmarks->count = 0;
}

int tgw_bookmark_add(struct tgw_bookmarks *bookmarks,
		     struct tgw_bookmark *bookmark, bool privileged)
{
	int err = -EBUSY;

	bookmark->next = NULL;
	spin_lock(&bookmarks->lock);
	if (privileged || bookmarks->count < BOOKMARKS_MAX) {
		list_add(&bookmark->node, &bookmarks->all);
		bookmarks->count++;
		err = 0;
	}
	spin_unlock(&bookmarks->lock);
	return err;
}

void tgw_bookmark_remove(struct tgw_bookmarks *bookmarks,
			 struct tgw_bookmark *bookmark)
{
	spin_lock(&bookmarks->lock);
	list_del(&bookmark->node);
	bookmarks->count--;
	spin_unlock(&bookmarks->lock);
}

void tgw_bookmarks_move(struct tgw_bookmarks *bookmarks,
			const struct list_head *leaving)
{
	struct tgw_bookmark *bookmark;

	spin_lock(&bookmarks->lock);
	list_for_each_entry(bookmark, &bookmarks->all, node)
		if (bookmark->next == leaving)
			bookmark->next = leaving->next;
	spin_unlock(&bookmarks->lock);
}
