// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "limits.h"
#include "user.h"

/* Guards @users and their counts of spaces. No other lock is held with it. */
static DEFINE_MUTEX(users_lock);
static DEFINE_XARRAY(users);

static struct tgw_user *user_create(u32 uid)
{
	struct tgw_user *user = kzalloc(sizeof(*user), GFP_KERNEL);

	if (!user || xa_insert(&users, uid, user, GFP_KERNEL)) {
		kfree(user);
		return ERR_PTR(-ENOMEM);
	}
	user->uid = uid;
	return user;
}

struct tgw_user *tgw_user_get(void)
{
	u32 uid = from_kuid(&init_user_ns, current_euid());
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
		kfree(user);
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
