// SPDX-License-Identifier: GPL-2.0-only
#include "bookmark.h"

void tgw_bookmarks_init(struct tgw_bookmarks *bookmarks)
{
	spin_lock_init(&bookmarks->lock);
	INIT_LIST_HEAD(&bookmarks->all);
}

void tgw_bookmark_add(struct tgw_bookmarks *bookmarks,
		      struct tgw_bookmark *bookmark)
{
	bookmark->next = NULL;
	spin_lock(&bookmarks->lock);
	list_add(&bookmark->node, &bookmarks->all);
	spin_unlock(&bookmarks->lock);
}

void tgw_bookmark_remove(struct tgw_bookmarks *bookmarks,
			 struct tgw_bookmark *bookmark)
{
	spin_lock(&bookmarks->lock);
	list_del(&bookmark->node);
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
