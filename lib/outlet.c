// SPDX-License-Identifier: MIT
/*
 * Lanes to peers: opening one, and finding room in it.
 */
#include "private.h"

#define SENDS_UNTIL_RETRY 8
#define SENDS_UNTIL_LANE_FREE 4096
/* How long a full lane is given to empty, after its receiver's last move. */
#define FULL_PATIENCE_NS 50000
#define FULL_WAIT_MAX_NS 5000000

static void open_lane(struct endpoint *ep, uint32_t peer)
{
	struct tgw_lane_call call = { sizeof(call), peer };
	uint32_t *retry = &ep->peers[peer].sends_until_lane;
	int err;

	if (!*retry || --*retry)
		return;
	err = tgw_call(ep, TGW_IOC_LANE_OPEN, &call);
	if (!err)
		ep->fast.outlets[peer].lane =
			tgw_map(ep, TGW_MAP_LANE_OUT, peer);
	else if (err == -ENOTCONN)
		*retry = SENDS_UNTIL_RETRY;
	else if (err == -ENOSPC || err == -ENOMEM)
		*retry = SENDS_UNTIL_LANE_FREE;
}

void tgw_outlet_close(struct endpoint *ep, uint32_t peer)
{
	struct tgw_outlet *outlet = &ep->fast.outlets[peer];

	if (outlet->lane)
		tgw_unmap_lane(ep, outlet->lane);
	outlet->lane = NULL;
	outlet->limit = 0;
	ep->peers[peer].sends_until_lane = 0;
}

/* (H): whether every send through the ring has been matched or held. */
static bool has_settled(const struct endpoint *ep, uint32_t peer)
{
	const struct tgw_lane *lane = ep->fast.outlets[peer].lane;
	uint32_t unread = ep->sq_tail - tgw_acquire(ep->fast.control->sq_head);

	return ep->sq_tail - ep->peers[peer].last_send >= unread &&
	       tgw_acquire(lane->settled) == tgw_read(lane->issued) &&
	       !(tgw_read(lane->flags) & (TGW_LANE_DEAD | TGW_LANE_PAUSED));
}

static uint64_t head_of(const struct tgw_lane *lane)
{
	/* (A): readers are done with the cells before their heads. */
	uint64_t library = tgw_acquire(lane->head);
	uint64_t kernel = tgw_acquire(lane->kernel_head);

	return library > kernel ? library : kernel;
}

/*
 * Overflowing into the kernel costs a system call for each message in the lane,
 * so give a receiver that is at work a moment. Waiting for a quarter of the
 * lane keeps the two from fighting over its head.
 */
static uint64_t wait_for_room(const struct endpoint *ep,
			      const struct tgw_outlet *outlet)
{
	uint64_t wanted = outlet->tail - ep->setup.lane_cells * 3 / 4;
	uint64_t start = tgw_deadline(0), moved = start, now = start;
	uint64_t head = head_of(outlet->lane), seen;
	uint32_t held = tgw_read(outlet->lane->held);

	while (head < wanted && now - moved < FULL_PATIENCE_NS &&
	       now - start < FULL_WAIT_MAX_NS) {
		now = tgw_deadline(0);
		seen = head_of(outlet->lane);
		if (seen != head || tgw_read(outlet->lane->held) < held)
			moved = now;
		head = seen;
		held = tgw_read(outlet->lane->held);
	}
	return head;
}

bool tgw_outlet_prepare(struct endpoint *ep, uint32_t peer, size_t length)
{
	struct tgw_outlet *outlet = &ep->fast.outlets[peer];
	uint64_t needed = outlet->tail + tgw_lane_cells(length);

	if (!outlet->lane)
		open_lane(ep, peer);
	if (!outlet->lane || (!outlet->limit && !has_settled(ep, peer)))
		return false;
	outlet->limit = head_of(outlet->lane) + ep->setup.lane_cells;
	if (needed > outlet->limit)
		outlet->limit =
			wait_for_room(ep, outlet) + ep->setup.lane_cells;
	return needed <= outlet->limit;
}

int tgw_slow_lane_flags(struct tgw_endpoint *fast, uint32_t peer)
{
	struct tgw_outlet *outlet = &fast->outlets[peer];
	struct tgw_lane_call call = { sizeof(call), peer };
	uint32_t flags = tgw_acquire(outlet->lane->flags);

	if (flags & (TGW_LANE_DEAD | TGW_LANE_PAUSED))
		outlet->limit = 0;
	/* The receiver may have taken the message, and closed, already. */
	if (flags & TGW_LANE_DEAD)
		return head_of(outlet->lane) >= outlet->tail;
	if (flags & TGW_LANE_WAKE)
		tgw_call(endpoint_of(fast), TGW_IOC_LANE_KICK, &call);
	return 1;
}
