/* SPDX-License-Identifier: GPL-2.0-only */
/* The size of a lane. The native benchmark includes this too. */
#ifndef TGW_ENDPOINT_LANE_SIZE_H
#define TGW_ENDPOINT_LANE_SIZE_H

#include <linux/tagwire_rings.h>

#define TGW_LANE_CELLS 1024
/* Above this, two copies between distant cores lose to the kernel's one. */
#define TGW_LANE_MESSAGE_MAX 16384
/* The longest entry can start in the last cell. */
#define TGW_LANE_BYTES                                              \
	(sizeof(struct tgw_lane) + TGW_LANE_CELLS * TGW_CELL_SIZE + \
	 TGW_LANE_MESSAGE_MAX)

#endif /* TGW_ENDPOINT_LANE_SIZE_H */
