// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening, mapping and closing lanes, and the other calls that a sender makes.
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "endpoint.h"
#include "proto/route.h"
#include "proto/upcalls.h"

/* Hundreds of times what it takes to close a lane and to open it again. */
#define IDLE_MS 20
/* In an endpoint's life, to other users, who could keep them all mapped at its cost. */
#define LASTING_MAX 256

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

/* (D): the library may still be reading the list from the last hand-back. */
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
	/* Pairs with the acquire in tgw_inlets_sync(). */
	smp_store_release(&ep->control->lane_changes, ++ep->lanes.changes);
}

static void detach_receiver(struct tgw_peer *sender)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(sender->core);

	list_incoming(ep, sender->lane_in->index, NULL);
	set_end(ep, &sender->lane_in, NULL);
}

static void detach_sender(struct tgw_endpoint *ep, struct tgw_peer *peer)
{
	set_end(ep, &peer->lane_out, NULL);
	ep->lanes.outgoing--;
}

void tgw_endpoint_close_lanes(struct tgw_peer *peer)
{
	if (peer->lane_out)
		detach_sender(tgw_endpoint_of(peer->core), peer);
	if (!peer->lane_in)
		return;
	/* The pair is ending anyway, so a bad entry just ends the drain. */
	tgw_endpoint_drain_lane(peer);
	tgw_lane_set_flag(peer->lane_in, TGW_LANE_DEAD, true);
	detach_receiver(peer);
}

static void close_incoming(struct tgw_peer *sender)
{
	/* A library that sees the flag forgets its place, so it must commit no more. */
	tgw_endpoint_take_over(sender->core);
	tgw_lane_set_flag(sender->lane_in, TGW_LANE_CLOSED, true);
	/* (K): either the drain sees a message or its sender sees the flag. */
	smp_mb();
	tgw_lane_drain_or_abort(sender);
	if (sender->lane_in)
		detach_receiver(sender);
}

static bool is_idle(struct tgw_lane_state *lane)
{
	u64 head = tgw_lane_head(lane, 0);

	if (head != lane->pruned_head) {
		lane->pruned_head = head;
		lane->pruned_time = jiffies;
	}
	return jiffies - lane->pruned_time > msecs_to_jiffies(IDLE_MS);
}

void tgw_lanes_prune(struct tgw_endpoint *ep)
{
	struct tgw_lane_state *lane;
	unsigned int index;

	for_each_set_bit(index, &ep->lanes.used, TGW_LANES) {
		lane = ep->lanes.incoming[index];
		if (!lane->lasting && is_idle(lane))
			close_incoming(lane->sender);
	}
}

static int check_pair(struct tgw_endpoint *ep, const struct tgw_peer *peer)
{
	if (!ep->lanes.enabled || !READ_ONCE(lanes_max))
		return -EOPNOTSUPP;
	if (!peer || peer->state != TGW_PEER_OPEN || !peer->local ||
	    peer->send_error || ep->core.closed)
		return -ENOTCONN;
	return 0;
}

static bool is_at_cap(unsigned int count)
{
	return count >= min_t(unsigned int, READ_ONCE(lanes_max), TGW_LANES);
}

static int check_outgoing(struct tgw_endpoint *ep, const struct tgw_peer *peer)
{
	int err = check_pair(ep, peer);

	if (err)
		return err;
	if (peer->lane_out)
		return -EEXIST;
	return is_at_cap(ep->lanes.outgoing) ? -EMFILE : 0;
}

static int make_room(struct tgw_endpoint *ep, const struct tgw_peer *sender)
{
	int err = check_pair(ep, sender);

	if (err)
		return err;
	if (sender->lane_in)
		return -EEXIST;
	/* Each new lane would bring a new overdraft. */
	if (sender->credit.pause_lane)
		return -ENOSPC;
	if (is_at_cap(hweight_long(ep->lanes.used)))
		tgw_lanes_prune(ep);
	return is_at_cap(hweight_long(ep->lanes.used)) ? -ENOSPC : 0;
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

/* With @ep locked, which it undoes. Calls @action if the receiver has the lane. */
static int visit_receiver(struct tgw_endpoint *ep, struct tgw_peer *peer,
			  void (*action)(struct tgw_peer *sender),
			  struct tgw_batch *batch)
{
	struct tgw_peer *other_side = lock_other_side(ep, peer, batch);

	if (!other_side)
		return -ENOTCONN;
	if (other_side->lane_in)
		action(other_side);
	unlock_other_side(other_side);
	tgw_batch_run(batch);
	return 0;
}

static int attach_receiver(struct tgw_peer *sender, struct tgw_lane_state *lane)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(sender->core);
	int err = make_room(ep, sender);

	if (err)
		return err;
	ep->core.stats[TGW_STAT_LANES_OPENED]++;
	lane->sender = sender;
	lane->pruned_head = U64_MAX;
	lane->index = ffz(ep->lanes.used);
	/* It can be mapped as soon as it is listed. */
	set_end(ep, &sender->lane_in, lane);
	list_incoming(ep, lane->index, lane);
	tgw_lane_set_flag(lane, TGW_LANE_WAKE, ep->kernel_only);
	tgw_endpoint_update_lanes(sender);
	return 0;
}

static int attach_sender(struct tgw_endpoint *ep, struct tgw_peer *peer,
			 struct tgw_lane_state *lane, struct tgw_batch *batch)
{
	int err;

	tgw_core_lock(&ep->core, batch);
	ep->lanes.lasting += lane->lasting;
	err = check_outgoing(ep, peer);
	if (err) {
		visit_receiver(ep, peer, close_incoming, batch);
		return err;
	}
	set_end(ep, &peer->lane_out, lane);
	ep->lanes.outgoing++;
	tgw_endpoint_update_lanes(peer);
	tgw_core_unlock(&ep->core);
	return 0;
}

static int open_lane(struct tgw_endpoint *ep, struct tgw_peer *peer,
		     struct tgw_lane_state *lane, struct tgw_batch *batch)
{
	struct tgw_peer *other_side;
	int err;

	tgw_core_lock(&ep->core, batch);
	err = check_outgoing(ep, peer);
	lane->lasting = !err && peer->local->uid != ep->core.uid;
	if (lane->lasting && ep->lanes.lasting >= LASTING_MAX)
		err = -EOPNOTSUPP;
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
	TGW_DEFINE_BATCH(batch);

	if (!peer)
		return tgw_contact_get(&ep->core, number) ? -ENOTCONN :
							    -EBADSLT;
	tgw_sq_lock(ep, &batch);
	return visit_receiver(ep, peer, tgw_lane_drain_or_abort, &batch);
}

int tgw_lane_close(struct tgw_endpoint *ep, u32 number)
{
	struct tgw_peer *peer = tgw_peer_get(&ep->core, number);
	TGW_DEFINE_BATCH(batch);

	if (!peer)
		return tgw_contact_get(&ep->core, number) ? -ENXIO : -EBADSLT;
	tgw_core_lock(&ep->core, &batch);
	if (!peer->lane_out) {
		tgw_core_unlock(&ep->core);
		tgw_batch_run(&batch);
		return -ENXIO;
	}
	detach_sender(ep, peer);
	return visit_receiver(ep, peer, close_incoming, &batch);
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
