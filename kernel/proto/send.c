// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "flush.h"
#include "pair.h"
#include "route.h"
#include "send.h"
#include "send_id.h"
#include "trace.h"

static struct tgw_wire_message *wire_of(struct tgw_frame *frame)
{
	return (void *)frame->bytes;
}

static size_t size_of(const struct tgw_frame *frame)
{
	return frame->length - sizeof(struct tgw_wire_message);
}

int tgw_send_alloc_frame(struct tgw_op *op, size_t length)
{
	struct tgw_frame *frame;

	frame = kvmalloc(struct_size(frame, bytes, length), TGW_GFP);
	if (!frame)
		return -ENOMEM;
	frame->length = length;
	op->send.frame = frame;
	return 0;
}

/* Gives @op a frame with room for @size bytes of the message. */
static int build_frame(struct tgw_op *op, size_t size)
{
	const struct tgw_cqe *result = &op->result;
	struct tgw_wire_message *wire;

	if (tgw_send_alloc_frame(op, sizeof(*wire) + size))
		return -ENOMEM;
	wire = wire_of(op->send.frame);
	*wire = (struct tgw_wire_message){
		.header.type = TGW_FRAME_MESSAGE,
		.header.class = tgw_key_class(&result->key),
		.tag = cpu_to_le64(result->key.tag),
		.tag_high = cpu_to_le32(lower_32_bits(result->key.scope)),
		.data = cpu_to_le64(result->data),
		.length = cpu_to_le64(result->length),
	};
	if (op->flags & TGW_SQE_DATA)
		wire->header.flags |= TGW_MESSAGE_DATA;
	if (op->flags & TGW_SQE_SYNC)
		wire->header.flags |= TGW_MESSAGE_SYNC;
	else if (op->flags & TGW_SQE_CONFIRM && size == result->length)
		wire->header.flags |= TGW_MESSAGE_CONFIRM;
	return 0;
}

/* Returns -EAGAIN if part of the buffer needs a fault. */
static int fill_frame(struct tgw_op *op)
{
	size_t length = op->result.length;

	if (!op->send.frame && build_frame(op, length))
		return -ENOMEM;
	if (tgw_op_read(op, wire_of(op->send.frame)->bytes, length))
		return 0;
	return -EAGAIN;
}

int tgw_send_fault(struct tgw_op *op, void (*resume)(struct tgw_op *op))
{
	int err = tgw_op_fault(op, false, resume);

	op->send.faulting = !err;
	return err ?: -EAGAIN;
}

void tgw_send_leave_backlog(struct tgw_op *op)
{
	list_del_init(&op->node);
	op->core->waiting_sends--;
	op->core->waiting_injects -= tgw_op_is_inject(op);
}

static void fail_waiting(struct tgw_op *op, int err)
{
	tgw_send_leave_backlog(op);
	tgw_peer_issue(op->peer, -1);
	tgw_op_end(op, err);
}

static void resume_send(struct tgw_op *op);

/* Like fill_frame(), but starts the fault too. */
static int fill_or_fault(struct tgw_op *op)
{
	struct tgw_core *core = op->core;
	int err = fill_frame(op);

	if (err != -EAGAIN)
		return err;
	err = tgw_send_fault(op, resume_send);
	if (err == -EAGAIN)
		WRITE_ONCE(core->faulting_sends, core->faulting_sends + 1);
	return err;
}

static bool needs_answer(const struct tgw_op *op)
{
	return op->send.rendezvous ||
	       op->flags & (TGW_SQE_SYNC | TGW_SQE_CONFIRM);
}

/* Whether a send in the backlog can go out after its endpoint has closed. */
static bool can_outlive(const struct tgw_op *op)
{
	return !needs_answer(op) && !op->send.faulting &&
	       !tgw_bulk_status(&op->bulk) &&
	       op->result.length <= tgw_route_eager_max(op->peer);
}

static void resume_send(struct tgw_op *op)
{
	struct tgw_core *core = op->core;

	op->send.faulting = false;
	tgw_op_wait(op, TGW_WAIT_CREDIT);
	if (core->closing && !list_empty(&op->node) && can_outlive(op))
		fill_or_fault(op);
	tgw_send_pump(op->peer);
	WRITE_ONCE(core->faulting_sends, core->faulting_sends - 1);
}

void tgw_send_fill_backlogs(struct tgw_core *core)
{
	struct tgw_peer *peer;
	unsigned long number;
	struct tgw_op *op;

	xa_for_each(&core->peers, number, peer) {
		list_for_each_entry(op, &peer->backlog, node) {
			if (op->result.opcode == TGW_OP_SEND && can_outlive(op))
				fill_or_fault(op);
			cond_resched();
		}
	}
}

/* Builds the frame. Returns -EAGAIN if the send has to wait. */
static int prepare(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;
	u64 length = op->result.length;
	int err;

	if (op->send.faulting || !tgw_credit_covers(peer, 0))
		return -EAGAIN;
	err = tgw_bulk_status(&op->bulk);
	if (err)
		return err;

	if (length <= tgw_route_eager_max(peer)) {
		if (tgw_credit_covers(peer, length))
			return fill_or_fault(op);
		if (!peer->credit.dry || op->send.frame)
			return -EAGAIN;
	}

	err = build_frame(op, 0);
	if (err)
		return err;
	op->send.rendezvous = true;
	wire_of(op->send.frame)->header.flags |= TGW_MESSAGE_RENDEZVOUS;
	return 0;
}

static void transmit(struct tgw_peer *peer, struct tgw_frame *frame)
{
	tgw_credit_spend(peer, size_of(frame));
	tgw_route_send(peer, frame);
}

void tgw_send_count(const struct tgw_op *op, enum tgw_stat kind, bool is_short)
{
	u64 *stats = &op->core->stats[kind];

	if (op->send.rendezvous)
		stats[TGW_PATH_ZERO_COPY]++;
	else
		stats[is_short ? TGW_PATH_SHORT : TGW_PATH_BUFFERED]++;
	stats[TGW_STAT_BYTES] += op->result.length;
}

static void count_departure(struct tgw_op *op)
{
	tgw_send_count(op, TGW_STAT_SEND, op->flags & TGW_SQE_INLINE);
	tgw_send_leave_backlog(op);
}

static struct tgw_frame *take_frame(struct tgw_op *op)
{
	struct tgw_frame *frame = op->send.frame;

	op->send.frame = NULL;
	return frame;
}

static void send_frame(struct tgw_op *op, struct tgw_bundle *bundle)
{
	struct tgw_wire_message *wire = wire_of(op->send.frame);

	if (op->flags & TGW_SQE_INLINE && !needs_answer(op) &&
	    tgw_bundle_add(bundle, op->peer, &op->result, wire->bytes))
		return;
	tgw_bundle_send(bundle);
	wire->send_id = cpu_to_le32(op->send.id);
	transmit(op->peer, take_frame(op));
}

static void await_answer(struct tgw_op *op)
{
	bool needs_match = op->send.rendezvous || op->flags & TGW_SQE_SYNC;

	list_add_tail(&op->node, &op->peer->unfinished);
	tgw_op_wait(op, needs_match ? TGW_WAIT_RECEIVE : TGW_WAIT_ANSWER);
}

/* Returns whether @op has left the backlog. */
static bool depart(struct tgw_op *op, struct tgw_bundle *bundle)
{
	int err = prepare(op);

	if (err == -EAGAIN)
		return false;
	if (!err && needs_answer(op))
		err = tgw_send_assign_id(op);
	if (err) {
		fail_waiting(op, err);
		return true;
	}

	count_departure(op);
	send_frame(op, bundle);
	trace_tagwire_send(op->peer, true, op->peer->credit.sent.messages,
			   op->serial);
	if (needs_answer(op)) {
		await_answer(op);
		return true;
	}
	/* A flush also waits for the end of the access to a dma-buf. */
	if (op->bulk.buffer.dmabuf)
		list_add_tail(&op->node, &op->peer->unfinished);
	tgw_op_end(op, 0);
	return true;
}

static void pump_parting(struct tgw_peer *peer)
{
	struct tgw_frame *frame, *next;

	list_for_each_entry_safe(frame, next, &peer->parting, node) {
		if (!tgw_credit_covers(peer, size_of(frame)))
			break;
		list_del(&frame->node);
		transmit(peer, frame);
	}
	tgw_pair_say_goodbye(peer);
}

void tgw_send_pump(struct tgw_peer *peer)
{
	struct tgw_bundle bundle = {};
	struct tgw_op *op;

	if (peer->state != TGW_PEER_OPEN)
		return;
	if (peer->core->closed) {
		pump_parting(peer);
		return;
	}
	while (!list_empty(&peer->backlog)) {
		op = list_first_entry(&peer->backlog, struct tgw_op, node);
		if (op->result.opcode == TGW_OP_FLUSH) {
			tgw_bundle_send(&bundle);
			tgw_flush_depart(op);
		} else if (!depart(op, &bundle)) {
			break;
		}
	}
	tgw_bundle_send(&bundle);
}

bool tgw_send_has_clear_way(const struct tgw_peer *peer)
{
	return peer->state == TGW_PEER_OPEN && !peer->send_error &&
	       !peer->core->closing && list_empty(&peer->backlog) &&
	       list_empty(&peer->fenced) && tgw_credit_covers(peer, 0) &&
	       !(peer->core->counters.events & TGW_COUNT_SEND);
}

bool tgw_send_at_once(struct tgw_bundle *bundle, struct tgw_peer *peer,
		      const struct tgw_cqe *send, const void *bytes)
{
	struct tgw_core *core = peer->core;
	u32 serial;

	if (!tgw_bundle_add(bundle, peer, send, bytes))
		return false;
	tgw_peer_issue(peer, 1);
	core->stats[TGW_STAT_SEND + TGW_PATH_SHORT]++;
	core->stats[TGW_STAT_SEND + TGW_STAT_BYTES] += send->length;

	serial = ++core->last_serial;
	trace_tagwire_post(core, serial, send, send->length);
	trace_tagwire_send(peer, true, peer->credit.sent.messages, serial);
	trace_tagwire_complete(core, serial, send, send->length);
	return true;
}

static void retire_send(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;

	kvfree(op->send.frame);
	if (op->result.status == -ECONNRESET)
		tgw_flush_note_reset(op);
	tgw_op_complete(op);
	tgw_flush_advance(peer);
}

bool tgw_send_admit(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;
	int err = peer->send_error ?: tgw_pair_watch(peer);

	if (err) {
		peer->lost_sends |= !!peer->send_error;
		tgw_op_end(op, err);
		return false;
	}
	op->core->waiting_sends++;
	op->core->waiting_injects += tgw_op_is_inject(op);
	return true;
}

void tgw_send_note_stall(struct list_head *backlog)
{
	struct tgw_op *op;

	if (list_empty(backlog))
		return;
	op = list_last_entry(backlog, struct tgw_op, node);
	if (op->send.faulting)
		return;
	tgw_op_wait(op, TGW_WAIT_CREDIT);
	op->core->stats[TGW_STAT_NO_RESOURCE] += op->peer->state ==
						 TGW_PEER_OPEN;
}

enum tgw_wait_reason tgw_send_stall(const struct tgw_peer *peer,
				    const struct list_head *backlog)
{
	if (peer->state == TGW_PEER_OPENING)
		return TGW_WAIT_WIRE_UP;
	if (list_empty(backlog))
		return TGW_WAIT_EARLIER;
	return list_first_entry(backlog, struct tgw_op, node)->send.faulting ?
		       TGW_WAIT_FAULT :
		       TGW_WAIT_CREDIT;
}

static void start_send(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;

	if (!tgw_send_admit(op))
		return;
	list_add_tail(&op->node, &peer->backlog);
	tgw_peer_issue(peer, 1);
	/* Whatever holds up an earlier one pumps when it is over. */
	if (list_is_singular(&peer->backlog))
		tgw_send_pump(peer);
	tgw_send_note_stall(&peer->backlog);
}

int tgw_send_prepare(struct tgw_op *op, const void *bytes)
{
	op->start = start_send;
	op->retire = retire_send;
	op->bulk.length = op->bulk.buffer.length;
	if (!(op->flags & TGW_SQE_INLINE))
		return 0;
	op->copied = op->result.length;
	if (build_frame(op, op->copied))
		return -ENOMEM;
	memcpy(wire_of(op->send.frame)->bytes, bytes, op->copied);
	return 0;
}

int tgw_send_finish(struct tgw_peer *peer, u32 id, int err)
{
	struct tgw_op *op = xa_load(&peer->core->sends, id);

	if (!op || op->peer != peer)
		return peer->core->closed ? 0 : -EPROTO;
	tgw_send_withdraw_id(op);
	tgw_op_end(op, err);
	return 0;
}

/* They retire after the lock is dropped, so the list holds still meanwhile. */
static void fail_unfinished(struct tgw_peer *peer, int err)
{
	struct tgw_op *op;

	list_for_each_entry(op, &peer->unfinished, node) {
		if (op->result.opcode == TGW_OP_FLUSH) {
			if (peer->lost_sends || !tgw_flush_is_confirmed(op))
				tgw_bulk_fail(&op->bulk, err);
		} else if (op->send.id) {
			peer->lost_sends = true;
			tgw_send_abandon(op, err);
		}
		cond_resched();
	}
	tgw_flush_advance(peer);
}

/* Returns whether the send became a parting frame. */
static bool park(struct tgw_op *op)
{
	if (!can_outlive(op) || fill_frame(op))
		return false;
	count_departure(op);
	list_add_tail(&take_frame(op)->node, &op->peer->parting);
	tgw_op_end(op, 0);
	return true;
}

static void empty_backlog(struct tgw_peer *peer, int err, bool try_parking)
{
	struct tgw_op *op, *next;

	list_for_each_entry_safe(op, next, &peer->backlog, node) {
		if (op->result.opcode == TGW_OP_FLUSH) {
			tgw_op_end(op, err);
		} else if (!try_parking || !park(op)) {
			peer->lost_sends = true;
			fail_waiting(op, err);
		}
		cond_resched();
	}
}

void tgw_send_purge(struct tgw_peer *peer, int err)
{
	struct tgw_frame *frame, *next;

	fail_unfinished(peer, err);
	empty_backlog(peer, err, false);
	peer->lost_sends |= peer->confirmed != peer->credit.sent.messages;
	list_for_each_entry_safe(frame, next, &peer->parting, node) {
		list_del(&frame->node);
		kvfree(frame);
		cond_resched();
	}
}

void tgw_send_park(struct tgw_peer *peer)
{
	fail_unfinished(peer, -ESHUTDOWN);
	empty_backlog(peer, -ESHUTDOWN, true);
}
