/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lanes: rings that a local sender writes and its receiver reads, both without
 * a system call. The kernel reads one only when it has taken matching over.
 */
#ifndef TGW_ENDPOINT_LANE_H
#define TGW_ENDPOINT_LANE_H

#include <linux/mm.h>
#include <linux/spinlock.h>

#include "shared.h"

#define TGW_LANE_CELLS 512
#define TGW_LANE_MESSAGE_MAX 4096
/* The longest entry can start in the last cell. */
#define TGW_LANE_SIZE                                                         \
	PAGE_ALIGN(sizeof(struct tgw_lane) + TGW_LANE_CELLS * TGW_CELL_SIZE + \
		   TGW_LANE_MESSAGE_MAX)

struct tgw_endpoint;
struct tgw_lane_state;

struct tgw_lanes {
	bool enabled;
	unsigned int outgoing;
	unsigned long used; /* a bit per entry of @incoming */
	u32 changes;
	struct tgw_lane_state *incoming[TGW_LANES];
	/*
	 * With the core's lock, guards writes to each peer's two lane pointers.
	 * mmap() takes only this: it must not wait for the core.
	 */
	spinlock_t map_lock;
};

void tgw_lanes_init(struct tgw_endpoint *ep, bool enabled);
/* The library has read lane @index up to the position with these low bits. */
void tgw_lanes_committed(struct tgw_endpoint *ep, unsigned int index,
			 u32 position);
/* Takes matching over, then matches or holds all that waits in the lanes. */
void tgw_lanes_drain(struct tgw_endpoint *ep);
/* Follows a change to @ep->kernel_only. */
void tgw_lanes_update_wake(struct tgw_endpoint *ep);

/* These need no lock. */
int tgw_lane_open(struct tgw_endpoint *ep, u32 number);
int tgw_lane_kick(struct tgw_endpoint *ep, u32 number);
int tgw_lane_map(struct tgw_endpoint *ep, u32 number, bool incoming,
		 struct vm_area_struct *vma);

#endif /* TGW_ENDPOINT_LANE_H */
