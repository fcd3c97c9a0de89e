// SPDX-License-Identifier: MIT
/*
 * Lanes to peers: opening one, finding room in it, and giving it up.
 */
#include "private.h"

#define SENDS_UNTIL_RETRY 8
#define SENDS_UNTIL_LANE_FREE 256
/* Through the ring, these cost about as much as a new lane does. */
#define SENDS_UNTIL_REOPENING 64
#define REVIEW_PERIOD_NS 20000000
/* Each look at a lane's head costs its receiver a cache miss. */
#define LOOK_PERIOD_NS 1000
/*
 * How long a sender waits for its lane after the receiver's last move. One that
 * has been streaming has probably just lost its CPU for a time slice.
 */
#define PATIENCE_NS 50000
#define STREAM_PATIENCE_NS 4000000
#define WAIT_MAX_NS 20000000

void tgw_outlet_close(struct endpoint *ep, uint32_t peer)
{
	struct tgw_outlet *outlet = &ep->fast.outlets[peer];

	if (outlet->lane)
		tgw_unmap_lane(ep, outlet->lane);
	outlet->lane = NULL;
	outlet->tail = 0;
	outlet->limit = 0;
	ep->peers[peer].sends_until_lane = 0;
}

static uint64_t head_of(const struct tgw_lane *lane)
{
	/* (A): readers are done with the cells before their heads. */
	uint64_t library = tgw_acquire(lane->head);
	uint64_t kernel = tgw_acquire(lane->kernel_head);

	return library > kernel ? library : kernel;
}

/* The position before which the cells may be written again. */
static uint64_t free_until(const struct tgw_lane *lane)
{
	uint64_t head = head_of(lane);
	/* (E): this comes after the heads. If it is not set, it wraps. */
	uint64_t reading = tgw_acquire(lane->reading) - 1;

	return reading < head ? reading : head;
}

/* (K): returns whether the last message in the lane was delivered. */
static bool give_up_lane(struct endpoint *ep, uint32_t peer)
{
	const struct tgw_outlet *outlet = &ep->fast.outlets[peer];
	struct tgw_lane_call call = { sizeof(call), peer };
	bool delivered;

	tgw_call(ep, TGW_IOC_LANE_CLOSE, &call);
	delivered = head_of(outlet->lane) >= outlet->tail;
	tgw_outlet_close(ep, peer);
	ep->peers[peer].sends_until_lane = SENDS_UNTIL_REOPENING;
	return delivered;
}

/* Gives up the lanes that have carried nothing since it last looked. */
static void review_outlets(struct endpoint *ep)
{
	const struct tgw_outlet *outlets = ep->fast.outlets;
	uint64_t now = tgw_deadline(0);
	uint32_t peer;

	if (now < ep->next_outlet_review)
		return;
	ep->next_outlet_review = now + REVIEW_PERIOD_NS;
	for (peer = 0; peer < ep->fast.outlet_count; peer++) {
		if (outlets[peer].lane &&
		    outlets[peer].tail == ep->peers[peer].reviewed_tail)
			give_up_lane(ep, peer);
		ep->peers[peer].reviewed_tail = outlets[peer].tail;
	}
}

static void open_lane(struct endpoint *ep, uint32_t peer)
{
	struct tgw_outlet *outlet = &ep->fast.outlets[peer];
	struct tgw_lane_call call = { sizeof(call), peer };
	uint32_t *retry = &ep->peers[peer].sends_until_lane;
	int err;

	if (!*retry || --*retry)
		return;
	err = tgw_call(ep, TGW_IOC_LANE_OPEN, &call);
	if (!err) {
		outlet->lane = tgw_map(ep, TGW_MAP_LANE_OUT, peer);
		outlet->mask = ep->setup.lane_cells - 1;
		if (outlet->lane)
			return;
		tgw_call(ep, TGW_IOC_LANE_CLOSE, &call);
		*retry = SENDS_UNTIL_LANE_FREE;
	} else if (err == -ENOTCONN) {
		*retry = SENDS_UNTIL_RETRY;
	} else if (err != -EOPNOTSUPP) {
		*retry = SENDS_UNTIL_LANE_FREE;
	}
	if (err == -EMFILE)
		review_outlets(ep);
}

/* (H): whether the kernel has read every send that took the ring. */
static bool ring_has_passed(const struct endpoint *ep, uint32_t peer)
{
	uint32_t unread = ep->sq_tail - tgw_acquire(ep->fast.control->sq_head);

	return ep->sq_tail - ep->peers[peer].last_send >= unread;
}

static bool is_usable(const struct tgw_lane *lane, uint64_t head)
{
	/* (H): those sends have been matched or held. */
	return tgw_acquire(lane->settled) == tgw_read(lane->issued) &&
	       free_until(lane) >= head;
}

/* Goes up with each message that the receiver takes, and is never 0. */
static uint64_t receiver_moves(const struct tgw_lane *lane)
{
	return 1 + tgw_read(lane->head) + tgw_read(lane->matched);
}

static uint64_t patience(const struct endpoint *ep, uint32_t peer,
			 uint64_t moves)
{
	if (moves - ep->peers[peer].stalled_at < ep->setup.lane_cells / 8)
		return PATIENCE_NS;
	return STREAM_PATIENCE_NS;
}

/* Returns the time. */
static uint64_t spin_until(uint64_t time)
{
	uint64_t now;

	do
		now = tgw_deadline(0);
	while (now < time);
	return now;
}

/*
 * A full lane overflows into the kernel, where each message costs many times as
 * much. So give the receiver a moment, unless it has not moved since last time.
 */
static void wait_for_lane(struct endpoint *ep, uint32_t peer, uint64_t head)
{
	const struct tgw_lane *lane = ep->fast.outlets[peer].lane;
	uint64_t moves = receiver_moves(lane), start, moved, yield, now;

	if (moves == ep->peers[peer].stalled_at)
		return;
	start = tgw_deadline(0);
	now = start;
	moved = start;
	yield = start + YIELD_PERIOD_NS;
	do {
		now = spin_until(now + LOOK_PERIOD_NS);
		if (receiver_moves(lane) != moves) {
			moves = receiver_moves(lane);
			moved = now;
			yield = now + YIELD_PERIOD_NS;
		} else if (now - moved > patience(ep, peer, moves)) {
			ep->peers[peer].stalled_at = moves;
			return;
		} else if (now > yield) {
			tgw_yield(ep);
			yield = now + YIELD_PERIOD_NS;
		}
	} while (!is_usable(lane, head) && now - start < WAIT_MAX_NS);
}

bool tgw_outlet_prepare(struct endpoint *ep, uint32_t peer, size_t length)
{
	struct tgw_outlet *outlet = &ep->fast.outlets[peer];
	uint32_t cells = ep->setup.lane_cells;
	struct tgw_lane *lane;
	uint64_t needed;

	if (ep->counted & TGW_COUNT_SEND || ep->peers[peer].held)
		return false;
	if (outlet->lane && tgw_read(outlet->lane->flags) & TGW_LANE_CLOSED)
		give_up_lane(ep, peer);
	if (!outlet->lane)
		open_lane(ep, peer);
	lane = outlet->lane;
	if (!lane || (!outlet->limit && !ring_has_passed(ep, peer)) ||
	    tgw_read(lane->flags) & (TGW_LANE_DEAD | TGW_LANE_PAUSED))
		return false;

	needed = outlet->tail + tgw_lane_cells(length);
	/* Asking for a quarter keeps the two from fighting over the head. */
	if (needed > free_until(lane) + cells)
		wait_for_lane(ep, peer, needed - cells * 3 / 4);
	else if (!is_usable(lane, 0))
		wait_for_lane(ep, peer, 0);
	if (!is_usable(lane, 0))
		return false;
	outlet->limit = free_until(lane) + cells;
	if (needed > outlet->limit)
		return false;
	/* (H): a trigger can close the lane at any time, so look for each one. */
	if (ep->peers[peer].triggers)
		outlet->limit = needed;
	return true;
}

int tgw_slow_lane_flags(struct tgw_endpoint *fast, uint32_t peer)
{
	struct tgw_outlet *outlet = &fast->outlets[peer];
	struct tgw_lane_call call = { sizeof(call), peer };
	uint32_t flags = tgw_acquire(outlet->lane->flags);

	if (flags & TGW_LANE_CLOSED)
		return give_up_lane(endpoint_of(fast), peer);
	if (flags & (TGW_LANE_DEAD | TGW_LANE_PAUSED))
		outlet->limit = 0;
	/* The receiver may have taken the message, and closed, already. */
	if (flags & TGW_LANE_DEAD)
		return head_of(outlet->lane) >= outlet->tail;
	if (flags & TGW_LANE_WAKE)
		tgw_call(endpoint_of(fast), TGW_IOC_LANE_KICK, &call);
	return 1;
}
