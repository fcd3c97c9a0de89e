/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The limits that an administrator can change at any time. One that is lowered
 * refuses what is new and takes nothing away.
 */
#ifndef TGW_LIMITS_H
#define TGW_LIMITS_H

#include <linux/compiler.h>

struct tgw_limits {
	unsigned int endpoints_per_user;
	unsigned int pinned_mib_per_user;
	unsigned int peers_per_endpoint;
	unsigned int regions_per_endpoint;
	unsigned int operations_per_endpoint;
	unsigned int receives_per_endpoint;
	unsigned int triggers_per_endpoint;
};

extern struct tgw_limits tgw_limits;

#define tgw_limit(name) READ_ONCE(tgw_limits.name)

#endif /* TGW_LIMITS_H */
