// SPDX-License-Identifier: GPL-2.0-only
#include "endpoint.h"
#include "proto/deliver.h"
#include "proto/recv.h"
#include "proto/trace.h"
#include "proto/upcalls.h"

/* @bits is read once, so the body may change it. */
#define slot_for_each_in(slot, bits)                                 \
	for (u64 rest = (bits); rest && ((slot) = __ffs64(rest), 1); \
	     rest &= rest - 1)

/* Only atomics that cannot fail are used on it: a process could starve a loop. */
static atomic64_t *commit_word(struct tgw_endpoint *ep)
{
	return (atomic64_t *)&ep->control->commit;
}

static void mark_taken(struct tgw_slots *slots, unsigned int slot)
{
	slots->live &= ~BIT_ULL(slot);
	slots->taken ^= BIT_ULL(slot);
}

/* Turns a slot into an operation. */
static struct tgw_op *take(struct tgw_endpoint *ep, unsigned int slot)
{
	struct tgw_op *op = tgw_op_alloc(&ep->core, TGW_OP_RECV);
	const struct tgw_slot *copy = &ep->slots.copies[slot];

	op->slot = BIT_ULL(slot);
	op->result.cookie = copy->cookie;
	op->result.key = copy->key;
	trace_tagwire_post(op->core, op->serial, &op->result, copy->length);
	tgw_bulk_fail(&op->bulk, tgw_buffer_set(&op->bulk.buffer, copy->addr,
						copy->length));
	mark_taken(&ep->slots, slot);
	ep->slots.owed |= op->slot;
	return op;
}

static void fill(struct tgw_endpoint *ep, unsigned int slot,
		 struct tgw_message *message)
{
	const struct tgw_slot *copy = &ep->slots.copies[slot];
	struct tgw_cqe result = {
		.opcode = TGW_OP_RECV,
		.cookie = copy->cookie,
		.key = copy->key,
	};

	if (!tgw_cq_is_open(ep, TGW_SHORT_MAX) ||
	    !tgw_deliver_at_once(message, copy->length, &result)) {
		tgw_deliver(take(ep, slot), message);
		return;
	}
	mark_taken(&ep->slots, slot);
	tgw_cq_add(ep, &result, message->bytes);
	tgw_message_release(message);
}

static void admit(struct tgw_endpoint *ep, unsigned int slot)
{
	const struct tgw_slot *copy = &ep->slots.copies[slot];
	struct tgw_message *found = ERR_PTR(-EFAULT);

	if (tgw_buffer_in_range(copy->addr, copy->length))
		found = tgw_recv_look(&ep->core, &copy->key, &copy->mask);
	if (IS_ERR(found)) {
		tgw_op_end(take(ep, slot), PTR_ERR(found));
	} else if (found) {
		tgw_recv_unhold(found);
		fill(ep, slot, found);
	} else {
		ep->slots.live |= BIT_ULL(slot);
	}
}

/* Lists the @fresh slots after the live ones. Returns where they start. */
static unsigned int list_by_age(struct tgw_slots *slots, u64 fresh)
{
	unsigned int slot, i, old = 0;
	u8 *list = slots->by_age;

	for (i = 0; i < slots->listed; i++)
		if (slots->live & BIT_ULL(list[i]))
			list[old++] = list[i];
	slots->listed = old;
	slot_for_each_in(slot, fresh) {
		u64 order = slots->copies[slot].order;

		for (i = slots->listed++;
		     i > old && slots->copies[list[i - 1]].order > order; i--)
			list[i] = list[i - 1];
		list[i] = slot;
	}
	return old;
}

static void read_slots(struct tgw_endpoint *ep, u64 commit)
{
	struct tgw_slots *slots = &ep->slots;
	unsigned int slot, i;
	u64 posted, fresh;

	/* (C): a slot's contents come before its bit. */
	posted = smp_load_acquire(&ep->control->slots_posted) ^ slots->taken;
	posted &= ~tgw_committed_slot(commit);
	/* Reposting these early would make us allocate without bound. */
	posted &= ~slots->owed;

	slots->live &= posted;
	/* After a commit, a slot that we know may be another receive. */
	if (commit & TGW_COMMIT_LANE_VALID) {
		slot_for_each_in(slot, slots->live)
			if (READ_ONCE(slots->shared[slot].order) !=
			    slots->copies[slot].order)
				slots->live &= ~BIT_ULL(slot);
	}

	fresh = posted & ~slots->live;
	if (!fresh)
		return;
	slot_for_each_in(slot, fresh)
		tgw_shared_read(&slots->copies[slot], &slots->shared[slot]);
	for (i = list_by_age(slots, fresh); i < slots->listed; i++)
		admit(ep, slots->by_age[i]);
}

void tgw_endpoint_take_over(struct tgw_core *core)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(core);
	u64 commit;

	lockdep_assert_held(&core->lock);
	if (ep->slots.busy || core->closed)
		return;
	ep->slots.busy = true;
	atomic64_or(TGW_COMMIT_BUSY | TGW_COMMIT_CHANGED, commit_word(ep));
	/* (C): either we see the library's new slot or it sees BUSY. */
	smp_mb__after_atomic();
	commit = atomic64_read_acquire(commit_word(ep));

	/* (E): nothing else may tell of this position once we hand back. */
	if (commit & TGW_COMMIT_LANE_VALID)
		tgw_lanes_committed(ep, commit);
	read_slots(ep, commit);
}

static void write_key(struct tgw_key *shared, const struct tgw_key *key)
{
	WRITE_ONCE(shared->tag, key->tag);
	WRITE_ONCE(shared->scope, key->scope);
}

void tgw_slots_hand_back(struct tgw_endpoint *ep)
{
	static const struct tgw_key anything = { U64_MAX, U64_MAX };
	struct tgw_control *control = ep->control;
	struct tgw_core *core = &ep->core;
	bool throttling;

	if (!ep->slots.busy)
		return;
	ep->slots.busy = false;
	WRITE_ONCE(control->slots_taken, ep->slots.taken);
	/* A sender that is held back needs us to hear of every receive. */
	throttling = !list_empty(&core->budget.throttled);
	write_key(&control->held_ones,
		  throttling ? &anything : &core->held.ones);
	write_key(&control->held_zeros,
		  throttling ? &anything : &core->held.zeros);
	WRITE_ONCE(control->held_urgent, throttling || core->held_urgent);
	/* (D): pairs with the library's compare-and-swap that clears CHANGED. */
	smp_mb__before_atomic();
	atomic64_andnot(TGW_COMMIT_BUSY | TGW_COMMIT_LANE_VALID,
			commit_word(ep));
}

void tgw_slots_set_armed(struct tgw_endpoint *ep, bool armed)
{
	if (armed)
		atomic64_or(TGW_COMMIT_ARMED, commit_word(ep));
	else
		atomic64_andnot(TGW_COMMIT_ARMED, commit_word(ep));
}

bool tgw_endpoint_match_slot(struct tgw_message *message)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(message->peer->core);
	const struct tgw_slots *slots = &ep->slots;
	const struct tgw_slot *copy;
	unsigned int slot, i;

	for (i = 0; slots->live && i < slots->listed; i++) {
		slot = slots->by_age[i];
		copy = &slots->copies[slot];
		if (slots->live & BIT_ULL(slot) &&
		    tgw_key_matches(&copy->key, &message->held.key,
				    &copy->mask)) {
			fill(ep, slot, message);
			return true;
		}
	}
	return false;
}

/* The live slots for @peer alone, and with @or_any those for any source. */
static u64 slots_from(const struct tgw_peer *peer, bool or_any)
{
	const struct tgw_slots *slots = &tgw_endpoint_of(peer->core)->slots;
	const struct tgw_slot *copy;
	unsigned int slot;
	u64 bits = 0;

	slot_for_each_in(slot, slots->live) {
		copy = &slots->copies[slot];
		if (tgw_key_peer(&copy->mask) ?
			    tgw_key_peer(&copy->key) == peer->number :
			    or_any)
			bits |= BIT_ULL(slot);
	}
	return bits;
}

bool tgw_endpoint_slots_await(const struct tgw_peer *peer)
{
	return slots_from(peer, true);
}

static void fail_slots(struct tgw_endpoint *ep, u64 bits, int err)
{
	unsigned int slot, i;

	for (i = 0; i < ep->slots.listed; i++) {
		slot = ep->slots.by_age[i];
		if (bits & BIT_ULL(slot))
			tgw_op_end(take(ep, slot), err);
	}
}

void tgw_endpoint_fail_slots(const struct tgw_peer *peer, int err)
{
	fail_slots(tgw_endpoint_of(peer->core), slots_from(peer, false), err);
}

bool tgw_slots_cancel(struct tgw_endpoint *ep, u64 cookie)
{
	unsigned int slot;

	tgw_endpoint_take_over(&ep->core);
	slot_for_each_in(slot, ep->slots.live) {
		if (ep->slots.copies[slot].cookie == cookie) {
			fail_slots(ep, BIT_ULL(slot), -ECANCELED);
			return true;
		}
	}
	return false;
}

void tgw_slots_close(struct tgw_endpoint *ep)
{
	tgw_endpoint_take_over(&ep->core);
	fail_slots(ep, ep->slots.live, -ESHUTDOWN);
}
