// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jhash.h>

#include "endpoint.h"
#include "proto/peer.h"

struct tgw_queue_entry tgw_entry_of(u8 opcode, const struct tgw_key *key,
				    const struct tgw_key *mask, u32 since)
{
	struct tgw_key shown = tgw_key_censor(opcode, key);
	bool any_source = mask && !tgw_key_peer(mask);

	return (struct tgw_queue_entry){
		.tag = shown.tag,
		.tag_high = lower_32_bits(shown.scope),
		.mask = mask ? mask->tag : U64_MAX,
		.mask_high = mask ? lower_32_bits(mask->scope) : U32_MAX,
		.peer = any_source ? TGW_PEER_ANY : tgw_key_peer(key),
		.kind = tgw_key_class(key),
		.opcode = opcode,
		.age = jiffies64_to_msecs((u32)((u32)jiffies - since)),
	};
}

struct tgw_queue_entry tgw_entry_of_message(const struct tgw_key *key,
					    u64 length, u32 since)
{
	bool active = tgw_key_class(key) == TGW_CLASS_ACTIVE;
	struct tgw_queue_entry entry;

	entry = tgw_entry_of(active ? TGW_OP_ACTIVE : TGW_OP_SEND, key, NULL,
			     since);
	entry.length = length;
	entry.queue = TGW_QUEUE_UNEXPECTED;
	entry.wait = TGW_WAIT_RECEIVE;
	return entry;
}

static void record(struct tgw_sight *sight, const struct tgw_queue_entry *entry)
{
	if (sight->count < sight->room)
		sight->entries[sight->count++] = *entry;
}

/* Returns when @mark first said @what. */
static u32 first_seen(struct tgw_mark *mark, u32 what)
{
	if (mark->what != what)
		*mark = (struct tgw_mark){ what, jiffies };
	return mark->time;
}

static void forget(struct tgw_marks *marks, unsigned int index)
{
	marks->count--;
	memmove(&marks->marks[index], &marks->marks[index + 1],
		(marks->count - index) * sizeof(marks->marks[0]));
}

static void forget_before(struct tgw_marks *marks, u32 head, u32 size)
{
	while (marks->count && marks->marks[0].what - head - 1 >= size)
		forget(marks, 0);
}

static u32 time_of(const struct tgw_marks *marks, u32 position)
{
	unsigned int i;

	for (i = 0; i < marks->count; i++)
		if ((s32)(marks->marks[i].what - position) > 0)
			return marks->marks[i].time;
	return jiffies;
}

static u32 last_marked(const struct tgw_marks *marks, u32 head)
{
	return marks->count ? marks->marks[marks->count - 1].what : head;
}

static void mark_end(struct tgw_marks *marks, u32 head, u32 end)
{
	if ((s32)(end - last_marked(marks, head)) <= 0)
		return;
	/* The oldest entries matter most. The next ones will seem younger. */
	if (marks->count == TGW_MARKS)
		forget(marks, 1);
	marks->marks[marks->count++] = (struct tgw_mark){ end, jiffies };
}

static u64 live_slots(const struct tgw_endpoint *ep, u64 commit)
{
	/* (C): a slot's contents come before its bit. */
	u64 live = smp_load_acquire(&ep->control->slots_posted) ^
		   READ_ONCE(ep->slots.taken);

	return live & ~tgw_committed_slot(commit);
}

static void glance_at_slot(struct tgw_endpoint *ep, unsigned int index,
			   struct tgw_sight *sight)
{
	struct tgw_queue_entry entry;
	struct tgw_slot slot;

	tgw_shared_read(&slot, &ep->slots.shared[index]);
	entry = tgw_entry_of(TGW_OP_RECV, &slot.key, &slot.mask,
			     first_seen(&ep->glance.slots[index], slot.order));
	entry.length = slot.length;
	entry.queue = TGW_QUEUE_POSTED;
	entry.place = TGW_PLACE_SLOT;
	entry.wait = TGW_WAIT_MESSAGE;
	record(sight, &entry);
	sight->in_slots++;
}

/* One of @bits, which is not 0, even if @slots change. */
static unsigned int oldest_slot(const struct tgw_slot *slots, u64 bits)
{
	unsigned int slot, oldest = __ffs64(bits);

	for (; bits; bits &= bits - 1) {
		slot = __ffs64(bits);
		if (READ_ONCE(slots[slot].order) <
		    READ_ONCE(slots[oldest].order))
			oldest = slot;
	}
	return oldest;
}

static void glance_at_slots(struct tgw_endpoint *ep, u64 commit,
			    struct tgw_sight *sight)
{
	u64 live = live_slots(ep, commit);
	unsigned int oldest;

	for (; live; live &= ~BIT_ULL(oldest)) {
		oldest = oldest_slot(ep->slots.shared, live);
		glance_at_slot(ep, oldest, sight);
	}
}

static void glance_at_probe(struct tgw_endpoint *ep, struct tgw_sight *sight)
{
	struct tgw_queue_entry entry;
	struct tgw_key probe[2];
	u32 since;

	tgw_shared_read(&probe[0], &ep->control->probe_key);
	tgw_shared_read(&probe[1], &ep->control->probe_mask);
	since = first_seen(&ep->glance.probe,
			   jhash(probe, sizeof(probe), 0) | 1);
	if (!probe[1].scope)
		return;
	entry = tgw_entry_of(TGW_OP_RECV, &probe[0], &probe[1], since);
	entry.queue = TGW_QUEUE_PROBE;
	entry.place = TGW_PLACE_SLOT;
	entry.wait = TGW_WAIT_MESSAGE;
	record(sight, &entry);
}

static void record_submission(struct tgw_sight *sight,
			      const struct tgw_sqe *sqe, u32 since)
{
	bool posts = sqe->opcode == TGW_OP_RECV ||
		     sqe->opcode == TGW_OP_RECV_MULTI;
	struct tgw_queue_entry entry;

	entry = tgw_entry_of(sqe->opcode, &sqe->key, posts ? &sqe->mask : NULL,
			     since);
	entry.length = sqe->length;
	entry.flags = sqe->flags & TGW_SQE_SYNC ? TGW_ENTRY_SYNC : 0;
	entry.queue = posts ? TGW_QUEUE_POSTED : TGW_QUEUE_UNFINISHED;
	entry.place = TGW_PLACE_RING;
	entry.wait = TGW_WAIT_SUBMIT;
	record(sight, &entry);
}

static void glance_at_ring(struct tgw_endpoint *ep, struct tgw_sight *sight)
{
	struct tgw_ring ring = tgw_sq_snapshot(ep);
	struct tgw_marks *marks = &ep->glance.ring;
	/* (A): the entries come before the tail. */
	u32 tail = smp_load_acquire(&ep->control->sq_tail);
	struct tgw_sqe sqe;
	u64 cells;

	if (tail - ring.position > ring.size)
		return;
	sight->unread = tail - ring.position;
	forget_before(marks, ring.position, ring.size);
	mark_end(marks, ring.position, tail);
	for (; sight->room && ring.position != tail; ring.position += cells) {
		tgw_shared_read(&sqe, (struct tgw_sqe *)tgw_ring_entry(&ring));
		/* (A): once the kernel has passed it, it may be any payload. */
		smp_rmb();
		cells = 1 + TGW_CELLS((u64)sqe.extra);
		if ((s32)(READ_ONCE(ep->sq.position) - ring.position) > 0 ||
		    cells > tail - ring.position)
			return;
		record_submission(sight, &sqe, time_of(marks, ring.position));
	}
}

static u32 unreaped_cells(const struct tgw_endpoint *ep)
{
	u32 cells = READ_ONCE(ep->cq_tail) - READ_ONCE(ep->control->cq_head);

	return cells <= ep->cq.size ? cells : 0;
}

static void record_message(struct tgw_sight *sight,
			   const struct tgw_lane_entry *message, u32 since)
{
	struct tgw_queue_entry entry =
		tgw_entry_of_message(&message->key, message->length, since);

	entry.place = TGW_PLACE_LANE;
	record(sight, &entry);
	sight->in_lanes++;
}

static void glance_at_lane(struct tgw_lane_state *lane, u64 commit,
			   struct tgw_sight *sight)
{
	u64 head = tgw_lane_head(lane, commit), position = head;
	struct tgw_lane_entry message;
	int cells;

	forget_before(&lane->marks, head, TGW_LANE_CELLS);
	if (sight->only_marks)
		position += last_marked(&lane->marks, head) - (u32)head;
	for (; position - head < TGW_LANE_CELLS; position += cells) {
		cells = tgw_lane_read(lane, position, &message);
		/* (A): once a head has passed it, it may be any payload. */
		smp_rmb();
		if (cells <= 0 || (s64)(tgw_lane_head(lane, 0) - position) > 0)
			break;
		record_message(sight, &message,
			       time_of(&lane->marks, position));
	}
	mark_end(&lane->marks, head, position);
}

void tgw_glance(struct tgw_endpoint *ep, struct tgw_sight *sight)
{
	u64 commit = READ_ONCE(ep->control->commit);
	struct tgw_lane_state *lane;
	unsigned int index;

	/* The process can no longer add anything that would be read. */
	if (READ_ONCE(ep->core.closed))
		return;
	sight->unreaped = unreaped_cells(ep);
	mutex_lock(&ep->glance.lock);
	glance_at_slots(ep, commit, sight);
	glance_at_probe(ep, sight);
	glance_at_ring(ep, sight);
	for (index = 0; (lane = tgw_lane_next(ep, &index)); index++) {
		glance_at_lane(lane, commit, sight);
		tgw_lane_put(lane);
	}
	mutex_unlock(&ep->glance.lock);
}

size_t tgw_glance_most(const struct tgw_endpoint *ep)
{
	return TGW_SLOTS + 1 + ep->sq.size +
	       hweight_long(READ_ONCE(ep->lanes.used)) * TGW_LANE_CELLS;
}

static void glance_at_all(struct work_struct *work)
{
	struct tgw_endpoint *ep;
	struct tgw_core *core;
	bool again = false;
	unsigned long id;

	for (id = 0; (core = tgw_core_next(&id)); id++) {
		ep = tgw_endpoint_of(core);
		again |= !READ_ONCE(ep->armed) && !READ_ONCE(core->closed);
		tgw_glance(ep, &(struct tgw_sight){ .only_marks = true });
		tgw_core_put(core);
		cond_resched();
	}
	if (again)
		tgw_glances_start();
}

static DECLARE_DELAYED_WORK(glance_work, glance_at_all);

void tgw_glances_start(void)
{
	/*
	 * Pairs with the barrier after the workqueue clears the pending bit:
	 * either the worker sees our endpoint awake, or we queue it again.
	 */
	smp_mb();
	if (!delayed_work_pending(&glance_work))
		queue_delayed_work(system_unbound_wq, &glance_work,
				   round_jiffies_relative(HZ));
}

void tgw_glances_exit(void)
{
	cancel_delayed_work_sync(&glance_work);
}
