// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "endpoint.h"
#include "proto/active.h"
#include "proto/pair.h"
#include "proto/recv.h"
#include "proto/route.h"
#include "proto/upcalls.h"

static_assert(sizeof(struct tgw_lane) == 256);
static_assert(sizeof(struct tgw_lane_entry) == 32);
static_assert(TGW_LANES <= BITS_PER_LONG);

static unsigned int lanes_max = 32;
module_param_named(lanes, lanes_max, uint, 0644);
MODULE_PARM_DESC(lanes, "Most lanes into, and out of, one endpoint (0 to 64)");

static void lane_release(struct kref *ref)
{
	struct tgw_lane_state *lane =
		container_of(ref, struct tgw_lane_state, ref);

	vfree(lane->shared);
	kfree(lane);
}

void tgw_lane_put(struct tgw_lane_state *lane)
{
	kref_put(&lane->ref, lane_release);
}

static struct tgw_lane_state *lane_alloc(void)
{
	struct tgw_lane_state *lane = kzalloc(sizeof(*lane), TGW_GFP);

	if (!lane)
		return NULL;
	lane->shared = tgw_shared_alloc(TGW_LANE_SIZE);
	if (!lane->shared) {
		kfree(lane);
		return NULL;
	}
	kref_init(&lane->ref);
	return lane;
}

/* Puts @lane, or NULL, in one of a peer's two pointers. */
static void set_end(struct tgw_endpoint *ep, struct tgw_lane_state **end,
		    struct tgw_lane_state *lane)
{
	if (lane)
		kref_get(&lane->ref);
	spin_lock(&ep->lanes.map_lock);
	swap(*end, lane);
	spin_unlock(&ep->lanes.map_lock);
	if (lane)
		tgw_lane_put(lane);
}

struct tgw_lane_state *tgw_lane_next(struct tgw_endpoint *ep,
				     unsigned int *index)
{
	struct tgw_lane_state *lane = NULL;

	spin_lock(&ep->lanes.map_lock);
	while (*index < TGW_LANES && !(lane = ep->lanes.incoming[*index]))
		++*index;
	if (lane)
		kref_get(&lane->ref);
	spin_unlock(&ep->lanes.map_lock);
	return lane;
}

void tgw_lanes_init(struct tgw_endpoint *ep, bool enabled)
{
	ep->lanes.enabled = enabled;
	spin_lock_init(&ep->lanes.map_lock);
	memset32(ep->control->lane_peer, TGW_PEER_ANY, TGW_LANES);
}

static void set_flag(struct tgw_lane_state *lane, u32 flag, bool on)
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
		set_flag(ep->lanes.incoming[index], TGW_LANE_WAKE,
			 ep->kernel_only);
}

void tgw_endpoint_update_lanes(struct tgw_peer *peer)
{
	struct tgw_lane_state *lane = peer->lane_in;

	if (peer->lane_out)
		WRITE_ONCE(peer->lane_out->shared->issued, peer->issued);
	if (!lane)
		return;
	set_flag(lane, TGW_LANE_PAUSED, peer->credit.pause_lane);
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

static void drain_or_abort(struct tgw_peer *peer)
{
	if (tgw_endpoint_drain_lane(peer))
		tgw_pair_abort(peer);
}

void tgw_lanes_drain(struct tgw_endpoint *ep)
{
	unsigned int index;

	tgw_endpoint_take_over(&ep->core);
	for_each_set_bit(index, &ep->lanes.used, TGW_LANES)
		drain_or_abort(ep->lanes.incoming[index]->sender);
}

/* (D): the library looks at the list only after we hand matching back. */
static void list_incoming(struct tgw_endpoint *ep, unsigned int index,
			  struct tgw_lane_state *lane)
{
	tgw_endpoint_take_over(&ep->core);
	spin_lock(&ep->lanes.map_lock);
	ep->lanes.incoming[index] = lane;
	spin_unlock(&ep->lanes.map_lock);
	__assign_bit(index, &ep->lanes.used, lane);
	WRITE_ONCE(ep->control->lane_peer[index],
		   lane ? lane->sender->number : TGW_PEER_ANY);
	WRITE_ONCE(ep->control->lane_changes, ++ep->lanes.changes);
}

void tgw_endpoint_close_lanes(struct tgw_peer *peer)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(peer->core);
	struct tgw_lane_state *lane = peer->lane_in;

	if (peer->lane_out) {
		set_end(ep, &peer->lane_out, NULL);
		ep->lanes.outgoing--;
	}
	if (!lane)
		return;
	/* The pair is ending anyway, so a bad entry just ends the drain. */
	tgw_endpoint_drain_lane(peer);
	set_flag(lane, TGW_LANE_DEAD, true);
	list_incoming(ep, lane->index, NULL);
	set_end(ep, &peer->lane_in, NULL);
}

static int check_room(struct tgw_endpoint *ep, struct tgw_peer *peer,
		      bool incoming)
{
	unsigned int most =
		min_t(unsigned int, READ_ONCE(lanes_max), TGW_LANES);

	if (!ep->lanes.enabled || !most)
		return -EOPNOTSUPP;
	if (!peer || peer->state != TGW_PEER_OPEN || !peer->local ||
	    peer->send_error || ep->core.closed)
		return -ENOTCONN;
	if (incoming ? peer->lane_in : peer->lane_out)
		return -EEXIST;
	if ((incoming ? hweight_long(ep->lanes.used) : ep->lanes.outgoing) >=
	    most)
		return -ENOSPC;
	return 0;
}

/*
 * Unlocks @ep. If @peer is local and open, then locks its endpoint and returns
 * that side of the pair, unless the caller is killed.
 */
static struct tgw_peer *lock_other_side(struct tgw_endpoint *ep,
					struct tgw_peer *peer,
					struct tgw_batch *batch)
{
	struct tgw_peer *other_side = NULL;
	struct tgw_core *other = peer->local;

	if (other && peer->state == TGW_PEER_OPEN)
		other_side = tgw_peer_get(other, peer->remote_number);
	if (other_side)
		tgw_core_get(other);
	tgw_core_unlock(&ep->core);
	/* Others wait for what is in the batch, so do not sleep on it. */
	tgw_batch_run(batch);
	if (other_side && tgw_core_lock_killable(other, batch)) {
		tgw_core_put(other);
		return NULL;
	}
	return other_side;
}

static void unlock_other_side(struct tgw_peer *other_side)
{
	struct tgw_core *other = other_side->core;

	tgw_core_unlock(other);
	tgw_core_put(other);
}

static int attach_receiver(struct tgw_peer *sender, struct tgw_lane_state *lane)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(sender->core);
	int err = check_room(ep, sender, true);

	if (err)
		return err;
	ep->core.stats[TGW_STAT_LANES_OPENED]++;
	lane->sender = sender;
	lane->index = ffz(ep->lanes.used);
	list_incoming(ep, lane->index, lane);
	set_end(ep, &sender->lane_in, lane);
	set_flag(lane, TGW_LANE_WAKE, ep->kernel_only);
	tgw_endpoint_update_lanes(sender);
	return 0;
}

static int attach_sender(struct tgw_endpoint *ep, struct tgw_peer *peer,
			 struct tgw_lane_state *lane, struct tgw_batch *batch)
{
	int err;

	tgw_core_lock(&ep->core, batch);
	err = check_room(ep, peer, false);
	if (!err) {
		set_end(ep, &peer->lane_out, lane);
		ep->lanes.outgoing++;
		tgw_endpoint_update_lanes(peer);
	}
	tgw_core_unlock(&ep->core);
	return err;
}

static int open_lane(struct tgw_endpoint *ep, struct tgw_peer *peer,
		     struct tgw_lane_state *lane, struct tgw_batch *batch)
{
	struct tgw_peer *other_side;
	int err;

	tgw_core_lock(&ep->core, batch);
	err = check_room(ep, peer, false);
	if (err) {
		tgw_core_unlock(&ep->core);
		return err;
	}
	other_side = lock_other_side(ep, peer, batch);
	if (!other_side)
		return -ENOTCONN;
	err = attach_receiver(other_side, lane);
	unlock_other_side(other_side);
	tgw_batch_run(batch);
	/* If this fails, the receiver keeps an empty lane until the pair ends. */
	return err ?: attach_sender(ep, peer, lane, batch);
}

int tgw_lane_open(struct tgw_endpoint *ep, u32 number)
{
	struct tgw_contact *contact = tgw_contact_get(&ep->core, number);
	struct tgw_lane_state *lane;
	TGW_DEFINE_BATCH(batch);
	int err;

	if (!contact)
		return -EBADSLT;
	if (!tgw_route_is_local(&ep->core, &contact->address))
		return -EOPNOTSUPP;
	lane = lane_alloc();
	if (!lane)
		return -ENOMEM;
	err = open_lane(ep, tgw_peer_get(&ep->core, number), lane, &batch);
	tgw_lane_put(lane);
	tgw_batch_run(&batch);
	return err;
}

int tgw_lane_kick(struct tgw_endpoint *ep, u32 number)
{
	struct tgw_peer *peer = tgw_peer_get(&ep->core, number);
	struct tgw_peer *other_side;
	TGW_DEFINE_BATCH(batch);

	if (!peer)
		return tgw_contact_get(&ep->core, number) ? -ENOTCONN :
							    -EBADSLT;
	tgw_sq_lock(ep, &batch);
	other_side = lock_other_side(ep, peer, &batch);
	if (other_side) {
		drain_or_abort(other_side);
		unlock_other_side(other_side);
	}
	tgw_batch_run(&batch);
	return other_side ? 0 : -ENOTCONN;
}

int tgw_lane_map(struct tgw_endpoint *ep, u32 number, bool incoming,
		 struct vm_area_struct *vma)
{
	struct tgw_peer *peer = tgw_peer_get(&ep->core, number);
	struct tgw_lane_state *lane;
	int err;

	if (!peer)
		return -ENXIO;
	spin_lock(&ep->lanes.map_lock);
	lane = incoming ? peer->lane_in : peer->lane_out;
	if (lane)
		kref_get(&lane->ref);
	spin_unlock(&ep->lanes.map_lock);
	if (!lane)
		return -ENXIO;
	err = tgw_shared_map(vma, lane->shared, TGW_LANE_SIZE);
	tgw_lane_put(lane);
	return err;
}
