/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lanes: rings that a local sender writes and its receiver reads, both without
 * a system call. The kernel reads one only when it has taken matching over.
 * lane.c reads them, and lane_life.c opens, maps and closes them.
 */
#ifndef TGW_ENDPOINT_LANE_H
#define TGW_ENDPOINT_LANE_H

#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/spinlock.h>

#include "glance.h"
#include "lane_size.h"
#include "shared.h"

#define TGW_LANE_SIZE PAGE_ALIGN(TGW_LANE_BYTES)

struct tgw_endpoint;

/* One object serves both ends. All but @ref and @shared are the receiver's. */
struct tgw_lane_state {
	struct kref ref;
	struct tgw_lane *shared;
	struct tgw_peer *sender;
	unsigned int index;
	u64 position;
	u32 flags;
	u32 overdraft; /* cells read since the lane was paused */
	bool lasting; /* between two users, and so never pruned */
	u64 pruned_head; /* where a pruning last found it */
	unsigned long pruned_time; /* and when first there, in jiffies */
	struct tgw_marks marks;
};

struct tgw_lanes {
	bool enabled;
	unsigned int outgoing;
	unsigned int lasting; /* outgoing ones, ever */
	unsigned long used; /* a bit per entry of @incoming */
	u32 changes;
	struct tgw_lane_state *incoming[TGW_LANES];
	/*
	 * With the core's lock, guards writes to @incoming and to each peer's
	 * two lane pointers. mmap() and glances must not wait for the core.
	 */
	spinlock_t map_lock;
};

void tgw_lanes_init(struct tgw_endpoint *ep, bool enabled);
/* Takes note of the lane and the position that @commit names. */
void tgw_lanes_committed(struct tgw_endpoint *ep, u64 commit);
/* Takes matching over, then matches or holds all that waits in the lanes. */
void tgw_lanes_drain(struct tgw_endpoint *ep);
/* The same for the lane from @peer. A malformed entry ends the pair. */
void tgw_lane_drain_or_abort(struct tgw_peer *peer);
void tgw_lane_set_flag(struct tgw_lane_state *lane, u32 flag, bool on);
/* Closes the incoming lanes that have stood still since an earlier call. */
void tgw_lanes_prune(struct tgw_endpoint *ep);
/* Follows a change to @ep->kernel_only. */
void tgw_lanes_update_wake(struct tgw_endpoint *ep);

/* These need no lock. */
/* Returns a reference to the first incoming lane from *@index on, or NULL. */
struct tgw_lane_state *tgw_lane_next(struct tgw_endpoint *ep,
				     unsigned int *index);
void tgw_lane_put(struct tgw_lane_state *lane);
/* The position of the first message. @commit is the commit word, or 0. */
u64 tgw_lane_head(const struct tgw_lane_state *lane, u64 commit);
/* Copies and checks a header. Returns the entry's cells, 0 for none, or -EPROTO. */
int tgw_lane_read(const struct tgw_lane_state *lane, u64 position,
		  struct tgw_lane_entry *entry);

int tgw_lane_open(struct tgw_endpoint *ep, u32 number);
int tgw_lane_close(struct tgw_endpoint *ep, u32 number);
int tgw_lane_kick(struct tgw_endpoint *ep, u32 number);
int tgw_lane_map(struct tgw_endpoint *ep, u32 number, bool incoming,
		 struct vm_area_struct *vma);

#endif /* TGW_ENDPOINT_LANE_H */
