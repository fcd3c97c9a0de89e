// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

static inline long probe(void)
{
	return pin_user_pages_remote(NULL, 0, 0, 0, NULL, NULL);
}
