// SPDX-License-Identifier: GPL-2.0-only
#include <linux/timer.h>

static inline void probe(struct timer_list *timer)
{
	timer_delete_sync(timer);
}
