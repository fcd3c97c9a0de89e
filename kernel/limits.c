// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cache.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "limits.h"

struct tgw_limits tgw_limits __read_mostly = {
	.endpoints_per_user = 4096,
	.pinned_mib_per_user = 1024,
	.peers_per_endpoint = SZ_4M,
	.regions_per_endpoint = SZ_1M,
	.operations_per_endpoint = SZ_4M,
	.receives_per_endpoint = SZ_2M,
	.triggers_per_endpoint = SZ_1M,
};

#define LIMIT_PARAMETER(name, text)                            \
	module_param_named(name, tgw_limits.name, uint, 0644); \
	MODULE_PARM_DESC(name, text)

LIMIT_PARAMETER(endpoints_per_user,
		"Most endpoints that one user may have (4096)");
LIMIT_PARAMETER(
	pinned_mib_per_user,
	"MiB that a user may have pinned for sending, and for receiving (1024)");
LIMIT_PARAMETER(peers_per_endpoint, "Most peers, living or dead (4194304)");
LIMIT_PARAMETER(regions_per_endpoint, "Most registered regions (1048576)");
LIMIT_PARAMETER(operations_per_endpoint,
		"Most operations that are unfinished or unreported (4194304)");
LIMIT_PARAMETER(receives_per_endpoint, "Most posted receives (2097152)");
LIMIT_PARAMETER(triggers_per_endpoint,
		"Most operations that wait for a counter (1048576)");
