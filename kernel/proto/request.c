// SPDX-License-Identifier: GPL-2.0-only
/*
 * The protocol uses a request until it is answered, and a get or fetch until its
 * bytes are in. The id of a long put or active message is a second use, which
 * FINISH ends.
 */
#include <linux/slab.h>

#include "direct.h"
#include "flush.h"
#include "frame.h"
#include "pair.h"
#include "request.h"
#include "route.h"
#include "send.h"
#include "send_id.h"

static struct tgw_stream *stream_of(const struct tgw_op *op)
{
	return tgw_stream_of(op->peer, tgw_key_class(&op->result.key));
}

static struct tgw_op *first_of(struct list_head *list)
{
	return list_first_entry_or_null(list, struct tgw_op, node);
}

static bool reads(const struct tgw_op *op)
{
	return tgw_opcode_reads(op->result.opcode);
}

static bool is_flush(const struct tgw_op *op)
{
	return op->result.opcode == TGW_OP_FLUSH;
}

static u32 code_of(const struct tgw_op *op)
{
	return lower_32_bits(op->result.key.scope);
}

static u32 size_of(const struct tgw_op *op)
{
	if (op->send.rendezvous)
		return 0;
	return tgw_request_size(op->result.opcode, code_of(op),
				op->result.length);
}

static u32 answer_size(const struct tgw_op *op)
{
	return reads(op) && !op->send.rendezvous ? op->result.length : 0;
}

static void add_cost(struct tgw_tally *tally, const struct tgw_op *op)
{
	tally->messages++;
	tally->bytes += size_of(op) + answer_size(op);
}

static struct tgw_wire_request *wire_of(const struct tgw_op *op)
{
	return (void *)op->send.frame->bytes;
}

static int build_frame(struct tgw_op *op)
{
	const struct tgw_cqe *result = &op->result;

	if (tgw_send_alloc_frame(op, sizeof(*wire_of(op)) + size_of(op)))
		return -ENOMEM;
	*wire_of(op) = (struct tgw_wire_request){
		.header.type = TGW_FRAME_REQUEST,
		.header.flags =
			(op->flags & TGW_SQE_DATA ? TGW_REQUEST_DATA : 0) |
			(op->send.rendezvous ? TGW_REQUEST_LONG : 0),
		.header.class = tgw_key_class(&result->key),
		.key = cpu_to_le64(result->key.tag),
		.offset = cpu_to_le64(result->offset),
		.data = cpu_to_le64(result->data),
		.length = cpu_to_le64(result->length),
		.code = cpu_to_le16(code_of(op)),
		.opcode = result->opcode,
	};
	return 0;
}

static void pump(struct tgw_stream *stream);

static void resume_filling(struct tgw_op *op)
{
	op->send.faulting = false;
	tgw_op_wait(op, TGW_WAIT_CREDIT);
	pump(stream_of(op));
}

/* Returns -EAGAIN if the buffer needs a fault, which it starts. */
static int fill_frame(struct tgw_op *op)
{
	if (!op->send.frame && build_frame(op))
		return -ENOMEM;
	if (tgw_op_read(op, wire_of(op)->bytes, size_of(op)))
		return 0;
	return tgw_send_fault(op, resume_filling);
}

/* The bytes of a long put or active message stay here for the target to pull. */
static int offer_buffer(struct tgw_op *op)
{
	int err = tgw_send_assign_id(op);

	if (err)
		return err;
	wire_of(op)->send_id = cpu_to_le32(op->send.id);
	refcount_inc(&op->bulk.users);
	return 0;
}

/* Makes the frame ready. Returns -EAGAIN if @op has to wait. */
static int prepare(struct tgw_initiator *out, struct tgw_op *op)
{
	struct tgw_tally sent = out->sent;
	int err;

	if (op->send.faulting)
		return -EAGAIN;
	op->send.rendezvous = op->result.length > tgw_route_eager_max(op->peer);
	add_cost(&sent, op);
	if (sent.messages - out->answered.messages > TGW_WINDOW_REQUESTS ||
	    sent.bytes - out->answered.bytes > TGW_WINDOW_REQUEST_BYTES)
		return -EAGAIN;
	err = tgw_bulk_status(&op->bulk) ?: fill_frame(op);
	if (!err && op->send.rendezvous && !reads(op))
		err = offer_buffer(op);
	return err;
}

/* Nobody may be waiting for a quiet request, so many can share an answer. */
static bool wants_answer(const struct tgw_initiator *out,
			 const struct tgw_op *op)
{
	u32 event = tgw_counters_event(&op->result, op->flags);

	if (!(op->flags & TGW_SQE_QUIET) || op->send.ask || reads(op) ||
	    op->send.rendezvous || op->core->counters.events & event)
		return true;
	/* The direct path is open only while nothing is unanswered. */
	if (op->peer->local && op->result.opcode != TGW_OP_ACTIVE)
		return true;
	return out->sent.messages - out->asked.messages >=
		       TGW_WINDOW_REQUESTS / 2 ||
	       out->sent.bytes - out->asked.bytes >=
		       TGW_WINDOW_REQUEST_BYTES / 2;
}

static void ask_for_answer(struct tgw_stream *stream)
{
	struct tgw_initiator *out = &stream->out;

	if (out->asked.messages == out->sent.messages ||
	    stream->peer->send_error || stream->peer->core->closed)
		return;
	out->asked = out->sent;
	tgw_frame_send_control(stream->peer, TGW_FRAME_FLUSH, 0, stream->class,
			       0);
}

static void leave_backlog(struct tgw_op *op, enum tgw_request_phase phase)
{
	tgw_send_leave_backlog(op);
	op->send.phase = phase;
	if (phase == TGW_REQUEST_OVER && op->result.opcode == TGW_OP_ACTIVE)
		tgw_peer_issue(op->peer, -1);
}

/* The operands are in the frame, so the buffer is free to take the results. */
static void turn_to_results(struct tgw_op *op)
{
	tgw_buffer_destroy(&op->bulk.buffer);
	tgw_buffer_init(&op->bulk.buffer, &op->core->space);
	tgw_buffer_set_within(&op->bulk.buffer, NULL, op->send.results,
			      op->result.length);
	op->bulk.length = op->result.length;
	op->copied = 0;
}

static enum tgw_stat kind_of(const struct tgw_op *op)
{
	switch (op->result.opcode) {
	case TGW_OP_ACTIVE:
		return TGW_STAT_ACTIVE;
	case TGW_OP_PUT:
		return TGW_STAT_PUT;
	case TGW_OP_GET:
		return TGW_STAT_GET;
	default:
		return TGW_STAT_ATOMIC;
	}
}

static bool is_short(const struct tgw_op *op)
{
	return size_of(op) ? op->flags & TGW_SQE_INLINE :
			     op->result.length <= TGW_SHORT_MAX;
}

static void transmit(struct tgw_initiator *out, struct tgw_op *op)
{
	add_cost(&out->sent, op);
	if (wants_answer(out, op)) {
		wire_of(op)->header.flags |= TGW_REQUEST_ASK;
		out->asked = out->sent;
	}
	tgw_send_count(op, kind_of(op), is_short(op));
	tgw_op_wait(op, TGW_WAIT_ANSWER);
	if (op->result.opcode == TGW_OP_FETCH)
		turn_to_results(op);
	leave_backlog(op, TGW_REQUEST_SENT);
	list_add_tail(&op->node, &out->unanswered);
	tgw_route_send(op->peer, op->send.frame);
	op->send.frame = NULL;
}

static void pump(struct tgw_stream *stream)
{
	struct tgw_op *op;
	int err;

	if (stream->peer->state != TGW_PEER_OPEN)
		return;
	while ((op = first_of(&stream->out.backlog))) {
		err = prepare(&stream->out, op);
		if (err == -EAGAIN)
			return;
		if (!err) {
			transmit(&stream->out, op);
			continue;
		}
		if (op->send.ask)
			ask_for_answer(stream);
		leave_backlog(op, TGW_REQUEST_OVER);
		tgw_op_end(op, err);
		cond_resched();
	}
}

void tgw_requests_pump(struct tgw_peer *peer)
{
	struct tgw_stream *stream;

	tgw_for_each_stream(stream, peer)
		pump(stream);
}

static void end_flushes(struct tgw_initiator *out)
{
	struct tgw_op *op, *next;

	list_for_each_entry_safe(op, next, &out->all, member) {
		if (!is_flush(op))
			break;
		list_del_init(&op->member);
		tgw_flush_end(op);
		cond_resched();
	}
}

void tgw_requests_flush(struct tgw_stream *stream, struct tgw_op *op)
{
	struct tgw_initiator *out = &stream->out;

	list_add_tail(&op->member, &out->all);
	if (list_empty(&out->backlog))
		ask_for_answer(stream);
	else
		list_last_entry(&out->backlog, struct tgw_op, node)->send.ask =
			true;
	end_flushes(out);
}

static void retire_request(struct tgw_op *op)
{
	struct tgw_stream *stream = stream_of(op);

	if (op->pull.id)
		tgw_route_end_pull(op);
	if (reads(op) && !op->result.status)
		op->result.received = op->result.length;
	kvfree(op->send.frame);
	list_del_init(&op->member);
	if (op->result.status == -ECONNRESET)
		tgw_flush_note_reset(op);
	tgw_op_complete(op);
	end_flushes(&stream->out);
	tgw_direct_update(stream->peer);
}

static void start_request(struct tgw_op *op)
{
	struct tgw_stream *stream = stream_of(op);
	struct tgw_peer *peer = op->peer;

	if (!tgw_send_admit(op))
		return;
	list_add_tail(&op->member, &stream->out.all);
	list_add_tail(&op->node, &stream->out.backlog);
	if (op->result.opcode == TGW_OP_ACTIVE)
		tgw_peer_issue(peer, 1);
	tgw_direct_update(peer);
	pump(stream);
	tgw_send_note_stall(&stream->out.backlog);
}

int tgw_request_prepare(struct tgw_op *op, const void *bytes)
{
	op->start = start_request;
	op->retire = retire_request;
	op->bulk.length = op->bulk.buffer.length;
	if (!(op->flags & TGW_SQE_INLINE))
		return 0;
	if (build_frame(op))
		return -ENOMEM;
	op->copied = size_of(op);
	memcpy(wire_of(op)->bytes, bytes, op->copied);
	return 0;
}

static void keep_results(struct tgw_op *op, const void *bytes)
{
	if (op->send.frame)
		return;
	op->send.frame = tgw_frame_alloc(op->core, op->bulk.length);
	memcpy(op->send.frame->bytes, bytes, op->bulk.length);
}

static void resume_storing(struct tgw_op *op)
{
	tgw_op_store(op, op->send.frame->bytes, keep_results, resume_storing);
}

static void leave_unanswered(struct tgw_initiator *out, struct tgw_op *op)
{
	list_del_init(&op->node);
	op->send.phase = TGW_REQUEST_OVER;
	add_cost(&out->answered, op);
}

/* @answer is for @op itself. Returns 0 or -EPROTO. */
static int take_answer(struct tgw_initiator *out, struct tgw_op *op,
		       const struct tgw_wire_answer *answer, size_t size)
{
	int err = tgw_status_from_wire(le32_to_cpu(answer->status));
	bool pulls = !err && reads(op) && op->send.rendezvous;

	if (size != (err ? 0 : answer_size(op)) || pulls != !!answer->send_id)
		return -EPROTO;
	leave_unanswered(out, op);
	if (err && op->send.id) {
		tgw_send_withdraw_id(op);
		tgw_op_end(op, err);
	}
	if (pulls)
		tgw_route_pull(op, le32_to_cpu(answer->send_id));
	else if (size)
		tgw_op_store(op, answer->bytes, keep_results, resume_storing);
	else
		tgw_op_end(op, err);
	return 0;
}

int tgw_requests_answered(struct tgw_peer *peer,
			  const struct tgw_wire_answer *answer, size_t length)
{
	struct tgw_stream *stream;
	struct tgw_initiator *out;
	struct tgw_op *op;
	u32 count;
	int err;

	if (peer->send_error || peer->core->closed)
		return 0;
	if (length < sizeof(*answer) ||
	    !tgw_class_has_stream(answer->header.class))
		return -EPROTO;
	stream = tgw_stream_of(peer, answer->header.class);
	out = &stream->out;
	count = le32_to_cpu(answer->served) - out->answered.messages;
	if (!count || count > out->sent.messages - out->answered.messages)
		return -EPROTO;

	for (op = first_of(&out->unanswered); --count;
	     op = first_of(&out->unanswered)) {
		if (reads(op))
			return -EPROTO;
		leave_unanswered(out, op);
		tgw_op_end(op, 0);
	}
	err = take_answer(out, op, answer, length - sizeof(*answer));
	if (!err)
		pump(stream);
	return err;
}

/* Returns whether @op still depended on the peer. It retires after the unlock. */
static bool abandon(struct tgw_initiator *out, struct tgw_op *op, int err)
{
	bool open = op->send.phase != TGW_REQUEST_OVER;
	bool lost = open || op->send.id || op->pull.id;

	if (op->send.id)
		tgw_send_abandon(op, err);
	if (op->send.phase == TGW_REQUEST_WAITING)
		leave_backlog(op, TGW_REQUEST_OVER);
	else if (op->send.phase == TGW_REQUEST_SENT)
		leave_unanswered(out, op);
	if (open) {
		tgw_bulk_fail(&op->bulk, err);
		tgw_bulk_put(&op->bulk, op->core->batch);
	}
	return lost;
}

void tgw_requests_purge(struct tgw_peer *peer, int err)
{
	struct tgw_stream *stream;
	struct tgw_op *op;
	bool lost;

	tgw_for_each_stream(stream, peer) {
		lost = false;
		list_for_each_entry(op, &stream->out.all, member) {
			if (!is_flush(op))
				lost |= abandon(&stream->out, op, err);
			else if (lost)
				tgw_bulk_fail(&op->bulk, err);
			cond_resched();
		}
		peer->lost_sends |= lost;
	}
	tgw_direct_update(peer);
}
