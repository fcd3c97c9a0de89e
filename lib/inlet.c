// SPDX-License-Identifier: MIT
/*
 * Lanes from peers: keeping up with the kernel, and the uncommon messages.
 */
#include "private.h"

/* Each poll reads the messages that wait in a lane, so the rest go to the kernel. */
#define EARLY_MAX 16

static uint8_t index_of(const struct tgw_inlet *inlet)
{
	return (uint8_t)(inlet->commit >> TGW_COMMIT_LANE_SHIFT);
}

static bool keep_inlet(struct endpoint *ep, struct tgw_inlet *inlet)
{
	/* (K): the same peer may have a new lane in the old one's place. */
	if (tgw_read(ep->fast.control->lane_peer[index_of(inlet)]) ==
		    inlet->scope >> TGW_SCOPE_PEER_SHIFT &&
	    !(tgw_read(inlet->lane->flags) & TGW_LANE_CLOSED))
		return true;
	tgw_unmap_lane(ep, inlet->lane);
	return false;
}

static void add_inlet(struct endpoint *ep, uint32_t index, uint32_t peer)
{
	struct tgw_lane *lane = tgw_map(ep, TGW_MAP_LANE_IN, peer);
	struct tgw_endpoint *fast = &ep->fast;

	if (!lane) {
		/* The kernel reads it for us, until the list changes again. */
		fast->attention |= BLIND;
		return;
	}
	fast->inlets[fast->inlet_count++] = (struct tgw_inlet){
		.lane = lane,
		.scope = (uint64_t)peer << TGW_SCOPE_PEER_SHIFT,
		.commit = index << TGW_COMMIT_LANE_SHIFT |
			  TGW_COMMIT_SLOT_VALID | TGW_COMMIT_LANE_VALID,
		.mask = ep->setup.lane_cells - 1,
	};
}

static void relist(struct endpoint *ep)
{
	struct tgw_endpoint *fast = &ep->fast;
	uint32_t i, peer, kept = 0;
	uint64_t mapped = 0;

	for (i = 0; i < fast->inlet_count; i++) {
		if (!keep_inlet(ep, &fast->inlets[i]))
			continue;
		mapped |= (uint64_t)1 << index_of(&fast->inlets[i]);
		fast->inlets[kept++] = fast->inlets[i];
	}
	fast->inlet_count = kept;

	fast->attention &= ~BLIND;
	for (i = 0; i < TGW_LANES; i++) {
		peer = tgw_read(fast->control->lane_peer[i]);
		if (peer != TGW_PEER_ANY && !(mapped >> i & 1))
			add_inlet(ep, i, peer);
	}
}

/* Their completions will come through the ring. */
static void forget_taken_slots(struct tgw_endpoint *ep)
{
	uint64_t live = ep->slots_posted ^ tgw_read(ep->control->slots_taken);
	struct tgw_list *link, *next;
	struct tgw_request *request;

	if (!(~ep->free_slots & ~live))
		return;
	for (link = ep->live.next; link != &ep->live; link = next) {
		next = link->next;
		request = tgw_request_of(link);
		if (live >> request->slot & 1)
			continue;
		tgw_list_remove(link);
		request->state = REQUEST_TAKEN;
	}
}

bool tgw_inlets_sync(struct endpoint *ep)
{
	struct tgw_endpoint *fast = &ep->fast;
	struct tgw_control *control = fast->control;
	__u64 word = tgw_read(control->commit);
	struct tgw_inlet *inlet;
	uint32_t changes;
	uint64_t head;

	if (word == fast->commit)
		return true;
	/* (D): pairs with the kernel's clearing of BUSY. */
	if (word & (TGW_COMMIT_BUSY | TGW_COMMIT_ARMED) ||
	    !__atomic_compare_exchange_n(&control->commit, &word,
					 word & ~TGW_COMMIT_CHANGED, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		return false;
	fast->commit = word & ~TGW_COMMIT_CHANGED;

	forget_taken_slots(fast);
	/* (D): the list is at least as new as this count. */
	changes = tgw_acquire(control->lane_changes);
	if (changes != ep->lane_changes) {
		ep->lane_changes = changes;
		relist(ep);
	}
	for (inlet = fast->inlets; inlet < fast->inlets + fast->inlet_count;
	     inlet++) {
		head = tgw_read(inlet->lane->kernel_head);
		if ((int64_t)(head - inlet->position) > 0)
			inlet->position = head;
	}
	return true;
}

bool tgw_inlets_review(struct endpoint *ep)
{
	struct tgw_endpoint *fast = &ep->fast;
	const struct tgw_inlet *inlet;
	bool silent = false;
	uint64_t *reviewed;

	fast->attention &= ~REVIEW_INLETS;
	fast->until_review = RECEIVES_PER_REVIEW;
	for (inlet = fast->inlets; inlet < fast->inlets + fast->inlet_count;
	     inlet++) {
		reviewed = &ep->reviewed_positions[index_of(inlet)];
		silent |= *reviewed == inlet->position;
		*reviewed = inlet->position;
	}
	return silent;
}

/* The sender can change the original at any time. */
static struct tgw_lane_entry copy_of(const struct tgw_lane_entry *entry)
{
	struct tgw_lane_entry copy = *entry;

	__asm__ __volatile__("" : : "r"(&copy) : "memory");
	return copy;
}

/* Whether it is a sound message for which no receive has been posted. */
static bool is_early(struct endpoint *ep, const struct tgw_inlet *inlet,
		     const struct tgw_lane_entry *copy)
{
	const struct tgw_key exact = { UINT64_MAX, UINT64_MAX };
	struct tgw_key key = tgw_inlet_key(inlet, copy);

	return copy->length <= ep->setup.lane_max &&
	       tgw_key_class(key) < TGW_CLASS_ACTIVE &&
	       !tgw_live_match(&ep->fast, key) &&
	       !tgw_queued_may_match(ep, key, exact);
}

/* A few messages may wait for their receives, if they hold nothing else up. */
static bool may_stay(struct endpoint *ep, const struct tgw_inlet *inlet)
{
	uint64_t position = inlet->position;
	const struct tgw_lane_entry *entry;
	struct tgw_lane_entry copy;
	unsigned int seen = 0;

	while ((entry = tgw_inlet_entry(inlet, position))) {
		copy = copy_of(entry);
		if (++seen > EARLY_MAX || !is_early(ep, inlet, &copy))
			return false;
		position += tgw_lane_cells(copy.length);
	}
	return true;
}

static bool commit_in_place(struct endpoint *ep, struct tgw_inlet *inlet,
			    const struct tgw_lane_entry *copy,
			    const void *bytes, struct tgw_request *request)
{
	bool committed;

	/* (E): a sender that sees kernel_head pass the message also sees this. */
	tgw_release(inlet->lane->reading, inlet->position + 1);
	committed = tgw_commit(&ep->fast, inlet, copy, bytes, request);
	tgw_release(inlet->lane->reading, 0);
	return committed;
}

static bool has_handler(const struct endpoint *ep,
			const struct tgw_lane_entry *head)
{
	return head->key.tag < TGW_HANDLERS &&
	       ep->handlers.mask >> head->key.tag & 1;
}

int tgw_slow_inlet(struct tgw_endpoint *fast, struct tgw_inlet *inlet)
{
	struct endpoint *ep = endpoint_of(fast);
	const struct tgw_lane_entry *entry;
	struct tgw_request *request;
	uint32_t turn = CALLBACKS_PER_POLL, lane_changes = ep->lane_changes;
	struct tgw_lane_entry copy;
	bool received = false; /* and so can leave the rest to the next poll */

	while ((entry = tgw_inlet_entry(inlet, inlet->position))) {
		copy = copy_of(entry);
		if (copy.length > ep->setup.lane_max)
			break;
		if (tgw_key_class(copy.key) == TGW_CLASS_ACTIVE) {
			if (!has_handler(ep, &copy))
				break;
			/* (C): a held message comes first for what it posts. */
			if (!tgw_handlers_take_lane(ep, inlet, &copy,
						    entry + 1) ||
			    fast->attention & UNREAD_SLOTS ||
			    ep->lane_changes != lane_changes || !--turn)
				return 1;
			continue;
		}
		request = tgw_live_match(fast, tgw_inlet_key(inlet, &copy));
		if (!request && (received || may_stay(ep, inlet)))
			return 0;
		if (!request)
			break;
		if (!commit_in_place(ep, inlet, &copy, entry + 1, request) ||
		    !tgw_wants_lanes(fast))
			return 1;
		received = !(fast->ring_receives | fast->handlers);
	}
	if (!entry)
		return 0;

	/* If the kernel has been here, what we saw may be out of date. */
	if (tgw_read(fast->control->commit) == fast->commit)
		tgw_enter(ep, TGW_ENTER_LANES, 0);
	tgw_slow_sync(fast);
	return 1;
}
