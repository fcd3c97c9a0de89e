/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What one user's endpoints hold that no cgroup counts: kernel threads, workers and pins.
 */
#ifndef TGW_MEM_USER_H
#define TGW_MEM_USER_H

#include <linux/atomic.h>
#include <linux/math.h>
#include <linux/workqueue.h>

/*
 * A window of up to this many pages, 64 KiB at any alignment, is not counted. So
 * no transfer ever waits for the budget; past it, windows are only small.
 */
#define TGW_UNCOUNTED_PAGES 17U

struct tgw_user {
	u32 uid; /* in the initial namespace */
	unsigned int spaces; /* under the lock in user.c */
	atomic_long_t pinned[2]; /* pages of sources, and of sinks */
	/* Its own, so that endpoints which are stuck use up nobody else's workers. */
	struct workqueue_struct *workqueue;
	struct work_struct free_work;
};

int tgw_users_init(void);
/* All users must have been put. Waits for their work. */
void tgw_users_exit(void);

/* For a new space of the calling process. Fails with -EMFILE or -ENOMEM. */
struct tgw_user *tgw_user_get(void);
void tgw_user_put(struct tgw_user *user);
/* Whether the caller is one of its processes, and no kernel thread. */
bool tgw_user_is_current(const struct tgw_user *user);

/* How many of @pages one window may have. */
unsigned int tgw_user_pin_room(const struct tgw_user *user, bool write,
			       unsigned int pages);

static inline void tgw_user_count_pins(struct tgw_user *user, bool write,
				       int pages)
{
	if (abs(pages) > TGW_UNCOUNTED_PAGES)
		atomic_long_add(pages, &user->pinned[write]);
}

#endif /* TGW_MEM_USER_H */
