// SPDX-License-Identifier: GPL-2.0-only
#include <linux/nospec.h>

#include "endpoint.h"
#include "proto/active.h"
#include "proto/pair.h"
#include "proto/recv.h"
#include "proto/upcalls.h"

static_assert(sizeof(struct tgw_lane) == 256);
static_assert(sizeof(struct tgw_lane_entry) == 32);
static_assert(TGW_LANE_MESSAGE_MAX <= U16_MAX);
static_assert(TGW_LANES <= BITS_PER_LONG);

void tgw_lane_set_flag(struct tgw_lane_state *lane, u32 flag, bool on)
{
	u32 flags = on ? lane->flags | flag : lane->flags & ~flag;

	if (flags == lane->flags)
		return;
	lane->flags = flags;
	WRITE_ONCE(lane->shared->flags, flags);
}

void tgw_lanes_update_wake(struct tgw_endpoint *ep)
{
	unsigned int index;

	for_each_set_bit(index, &ep->lanes.used, TGW_LANES)
		tgw_lane_set_flag(ep->lanes.incoming[index], TGW_LANE_WAKE,
				  ep->kernel_only);
}

void tgw_endpoint_update_lanes(struct tgw_peer *peer)
{
	struct tgw_lane_state *lane = peer->lane_in;

	if (peer->lane_out)
		WRITE_ONCE(peer->lane_out->shared->issued, peer->issued);
	if (!lane)
		return;
	tgw_lane_set_flag(lane, TGW_LANE_PAUSED, peer->credit.pause_lane);
	if (!peer->credit.pause_lane)
		lane->overdraft = 0;
	WRITE_ONCE(lane->shared->matched, peer->matched);
	WRITE_ONCE(lane->shared->handlers, tgw_active_lane_handlers(peer));
	/* (H): pairs with the sender's acquire, before it reopens the lane. */
	smp_store_release(&lane->shared->settled,
			  peer->settled + peer->settled_active);
}

static unsigned int lane_named_by(u64 commit)
{
	return (u8)(commit >> TGW_COMMIT_LANE_SHIFT);
}

/* (E): the library may be ahead of us, and shows that in two places. */
u64 tgw_lane_head(const struct tgw_lane_state *lane, u64 commit)
{
	u64 position = READ_ONCE(lane->position);
	u32 committed = commit >> TGW_COMMIT_POSITION_SHIFT;

	position += max_t(s64, READ_ONCE(lane->shared->head) - position, 0);
	if (commit & TGW_COMMIT_LANE_VALID &&
	    lane_named_by(commit) == lane->index)
		position += max_t(s32, committed - (u32)position, 0);
	return position;
}

void tgw_lanes_committed(struct tgw_endpoint *ep, u64 commit)
{
	unsigned int index = lane_named_by(commit);
	struct tgw_lane_state *lane;

	if (index >= TGW_LANES)
		return;
	lane = ep->lanes.incoming[array_index_nospec(index, TGW_LANES)];
	if (lane)
		WRITE_ONCE(lane->position, tgw_lane_head(lane, commit));
}

static const struct tgw_lane_entry *entry_at(const struct tgw_lane_state *lane,
					     u64 position)
{
	return (void *)(lane->shared + 1) +
	       position % TGW_LANE_CELLS * TGW_CELL_SIZE;
}

int tgw_lane_read(const struct tgw_lane_state *lane, u64 position,
		  struct tgw_lane_entry *entry)
{
	const struct tgw_lane_entry *shared = entry_at(lane, position);

	/* (F): the entry comes before its stamp. */
	if (smp_load_acquire(&shared->stamp) != (u32)(position + 1))
		return 0;
	tgw_shared_read(entry, shared);
	if (entry->length > TGW_LANE_MESSAGE_MAX ||
	    entry->flags & ~TGW_CQE_DATA)
		return -EPROTO;
	entry->key.scope &= ~TGW_SCOPE_PEER;
	entry->key.scope |= tgw_peer_scope(lane->sender);
	return TGW_CELLS(sizeof(*entry) + entry->length);
}

/* Returns the cells of the entry that it passed on, 0 for none, or -EPROTO. */
static int read_entry(struct tgw_lane_state *lane)
{
	struct tgw_lane_entry entry;
	struct tgw_message message;
	int cells;

	cells = tgw_lane_read(lane, lane->position, &entry);
	if (cells <= 0)
		return cells;
	message.held.key = entry.key;
	message.peer = lane->sender;
	message.length = entry.length;
	message.data = entry.data;
	message.bytes = entry_at(lane, lane->position) + 1;
	message.send_id = 0;
	message.sequence = 0;
	message.flags = entry.flags ? TGW_MESSAGE_DATA : 0;
	message.kept = false;
	if (tgw_class_is_matched(tgw_key_class(&entry.key)))
		tgw_recv_arrive(&message);
	else if (tgw_key_class(&entry.key) != TGW_CLASS_ACTIVE ||
		 tgw_active_arrive(&message))
		return -EPROTO;
	return cells;
}

int tgw_endpoint_drain_lane(struct tgw_peer *peer)
{
	struct tgw_lane_state *lane = peer->lane_in;
	int cells = 0, total;

	if (!lane || peer->core->closed)
		return 0;
	tgw_endpoint_take_over(peer->core);
	WRITE_ONCE(lane->position, tgw_lane_head(lane, 0));
	/* One lap covers all that was there, however fast the sender is. */
	for (total = 0; total < TGW_LANE_CELLS; total += cells) {
		cells = read_entry(lane);
		if (cells <= 0)
			break;
		WRITE_ONCE(lane->position, lane->position + cells);
	}
	/* (D), and (A): the sender may reuse the cells that we have read. */
	smp_store_release(&lane->shared->kernel_head, lane->position);
	if (cells < 0 || !total)
		return min(cells, 0);

	/* Lanes need no credits, so a sender that ignores the pause is cut off. */
	if (lane->flags & TGW_LANE_PAUSED)
		lane->overdraft += total;
	if (lane->overdraft > 2 * TGW_LANE_CELLS)
		return -EPROTO;
	tgw_credit_update(peer);
	return 0;
}

void tgw_lane_drain_or_abort(struct tgw_peer *peer)
{
	if (tgw_endpoint_drain_lane(peer))
		tgw_pair_abort(peer);
}

void tgw_lanes_drain(struct tgw_endpoint *ep)
{
	unsigned int index;

	tgw_endpoint_take_over(&ep->core);
	for_each_set_bit(index, &ep->lanes.used, TGW_LANES)
		tgw_lane_drain_or_abort(ep->lanes.incoming[index]->sender);
}
