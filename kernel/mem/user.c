// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "limits.h"
#include "user.h"

/* Guards @users and their counts of spaces. No other lock of ours is held with it. */
static DEFINE_MUTEX(users_lock);
static DEFINE_XARRAY(users);
/* A user is put from its own workqueue, so another has to destroy that. */
static struct workqueue_struct *reaper;

static void user_free(struct work_struct *work)
{
	struct tgw_user *user = container_of(work, struct tgw_user, free_work);

	if (user->workqueue)
		destroy_workqueue(user->workqueue);
	kfree(user);
}

static struct tgw_user *user_create(u32 uid)
{
	struct tgw_user *user = kzalloc(sizeof(*user), GFP_KERNEL);

	if (!user)
		return ERR_PTR(-ENOMEM);
	user->uid = uid;
	INIT_WORK(&user->free_work, user_free);
	user->workqueue =
		alloc_workqueue("tagwire-%u", WQ_UNBOUND | WQ_HIGHPRI, 0, uid);
	if (user->workqueue && !xa_insert(&users, uid, user, GFP_KERNEL))
		return user;
	queue_work(reaper, &user->free_work);
	return ERR_PTR(-ENOMEM);
}

static u32 calling_uid(void)
{
	return from_kuid(&init_user_ns, current_euid());
}

bool tgw_user_is_current(const struct tgw_user *user)
{
	return current->mm && calling_uid() == user->uid;
}

struct tgw_user *tgw_user_get(void)
{
	u32 uid = calling_uid();
	struct tgw_user *user;

	mutex_lock(&users_lock);
	user = xa_load(&users, uid);
	if ((user ? user->spaces : 0) >= tgw_limit(endpoints_per_user))
		user = ERR_PTR(-EMFILE);
	else if (!user)
		user = user_create(uid);
	if (!IS_ERR(user))
		user->spaces++;
	mutex_unlock(&users_lock);
	return user;
}

void tgw_user_put(struct tgw_user *user)
{
	mutex_lock(&users_lock);
	if (!--user->spaces) {
		xa_erase(&users, user->uid);
		queue_work(reaper, &user->free_work);
	}
	mutex_unlock(&users_lock);
}

/* Windows that start at the same moment may each get the last of the room. */
unsigned int tgw_user_pin_room(const struct tgw_user *user, bool write,
			       unsigned int pages)
{
	long room;

	if (pages <= TGW_UNCOUNTED_PAGES)
		return pages;
	room = ((long)tgw_limit(pinned_mib_per_user) << (20 - PAGE_SHIFT)) -
	       atomic_long_read(&user->pinned[write]);
	return clamp_t(long, room, TGW_UNCOUNTED_PAGES, pages);
}

int __init tgw_users_init(void)
{
	reaper = alloc_workqueue("tagwire", WQ_UNBOUND, 0);
	return reaper ? 0 : -ENOMEM;
}

void tgw_users_exit(void)
{
	destroy_workqueue(reaper);
}
