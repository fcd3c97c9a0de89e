// SPDX-License-Identifier: GPL-2.0-only
#include "deliver.h"
#include "frame.h"
#include "route.h"
#include "trace.h"

/*
 * Programs read one sender's parts as a stream, so a part that waits for a fault
 * or a pull holds up the later ones. Their receive keeps the core meanwhile.
 */
static void report_parts(struct tgw_peer *peer)
{
	struct tgw_op *part, *next, *whole;

	list_for_each_entry_safe(part, next, &peer->parts, recv.in_parts) {
		if (!part->recv.finished)
			break;
		list_del(&part->recv.in_parts);
		whole = part->recv.whole;
		tgw_op_complete(part);
		tgw_op_end(whole, 0);
		cond_resched();
	}
}

static void retire_matched(struct tgw_op *op)
{
	struct tgw_op *whole = op->recv.whole;
	struct tgw_cqe *result = &op->result;

	if (op->pull.id)
		tgw_route_end_pull(op);
	if (op->message && !result->extra && !whole) {
		tgw_message_release(op->message);
		op->message = NULL;
	}
	if (!result->status) {
		result->received = op->bulk.length;
		if (result->received < result->length &&
		    !(op->flags & TGW_SQE_DISCARD))
			result->status = -EMSGSIZE;
	}
	if (whole) {
		op->recv.finished = true;
		report_parts(op->peer);
	} else {
		tgw_op_complete(op);
	}
}

static void keep_message(struct tgw_op *op, const void *bytes)
{
	op->message = tgw_message_keep(op->message);
}

static void copy_out(struct tgw_op *op)
{
	tgw_op_store(op, op->message->bytes, keep_message, copy_out);
}

/* A receive is counted only once its bytes are in the buffer. */
static bool fits_completion(const struct tgw_message *message)
{
	return message->length <= TGW_SHORT_MAX &&
	       !(message->peer->core->counters.events & TGW_COUNT_RECV);
}

static bool library_copies(const struct tgw_op *op,
			   const struct tgw_message *message)
{
	return fits_completion(message) && !(op->flags & TGW_SQE_VECTOR) &&
	       !op->bulk.buffer.dmabuf;
}

static void note_match(const struct tgw_message *message, u32 serial,
		       struct tgw_cqe *result)
{
	trace_tagwire_match(message->peer, false, message->sequence, serial);
	message->peer->matched++;
	result->key = message->held.key;
	result->length = message->length;
	if (message->flags & TGW_MESSAGE_DATA) {
		result->flags |= TGW_CQE_DATA;
		result->data = message->data;
	}
}

bool tgw_deliver_at_once(const struct tgw_message *message, u64 capacity,
			 struct tgw_cqe *result)
{
	struct tgw_core *core = message->peer->core;
	u32 serial;

	if (!fits_completion(message) || message->length > capacity ||
	    message->flags & (TGW_MESSAGE_SYNC | TGW_MESSAGE_RENDEZVOUS))
		return false;
	serial = ++core->last_serial;
	trace_tagwire_post(core, serial, result, capacity);
	note_match(message, serial, result);
	result->received = message->length;
	result->extra = message->length;
	trace_tagwire_complete(core, serial, result, result->length);
	return true;
}

void tgw_deliver(struct tgw_op *op, struct tgw_message *message)
{
	u32 send_id = message->send_id;

	note_match(message, op->serial, &op->result);
	op->peer = message->peer;
	op->retire = retire_matched;
	op->bulk.length = min(message->length, op->bulk.buffer.length);

	if (message->flags & TGW_MESSAGE_RENDEZVOUS) {
		if (op->recv.whole)
			op->message = message;
		else
			tgw_message_release(message);
		tgw_route_pull(op, send_id);
		return;
	}

	if (message->flags & TGW_MESSAGE_SYNC)
		tgw_frame_send_finish(op->peer, send_id, 0);
	op->message = message;
	if (!library_copies(op, message)) {
		copy_out(op);
		return;
	}
	op->result.extra = op->bulk.length;
	tgw_op_end(op, 0);
}

static u64 room_left(const struct tgw_op *whole)
{
	return whole->bulk.buffer.length - whole->recv.taken;
}

bool tgw_deliver_fits(const struct tgw_op *whole,
		      const struct tgw_message *message)
{
	return !whole->recv.taken || message->length <= room_left(whole);
}

bool tgw_deliver_part(struct tgw_op *whole, struct tgw_message *message)
{
	struct tgw_op *part = tgw_op_alloc(whole->core, TGW_OP_RECV_PART);
	u64 length = min(message->length, room_left(whole));

	part->result.cookie = whole->result.cookie;
	part->result.offset = whole->recv.taken;
	tgw_buffer_set_within(&part->bulk.buffer, whole->bulk.buffer.dmabuf,
			      whole->bulk.buffer.single.addr +
				      whole->recv.taken,
			      length);
	whole->recv.taken += length;
	refcount_inc(&whole->bulk.users);
	part->recv.whole = whole;
	list_add_tail(&part->recv.in_parts, &message->peer->parts);
	/* Nobody submitted the part, so the budget has to limit their number. */
	tgw_deliver(part, tgw_message_keep(message));
	return room_left(whole) && room_left(whole) >= whole->recv.min_free;
}
