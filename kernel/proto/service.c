// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "access.h"
#include "active.h"
#include "frame.h"
#include "route.h"
#include "send_id.h"
#include "service.h"
#include "upcalls.h"

/* What an event costs at least, with the operation that carries it. */
#define EVENT_COST 256

static struct tgw_frame *answer_alloc(struct tgw_stream *stream, size_t size)
{
	return tgw_frame_alloc(stream->peer->core,
			       sizeof(struct tgw_wire_answer) + size);
}

struct tgw_wire_answer *tgw_service_answer(struct tgw_request *request,
					   size_t size)
{
	if (!request->answer)
		request->answer = answer_alloc(request->stream, size);
	return (void *)request->answer->bytes;
}

/* @frame is NULL for an answer that carries nothing. */
static void send_answer(struct tgw_stream *stream, struct tgw_frame *frame,
			int err)
{
	struct tgw_wire_answer *answer;

	frame = frame ?: answer_alloc(stream, 0);
	answer = (void *)frame->bytes;
	answer->header.type = TGW_FRAME_ANSWER;
	answer->header.class = stream->class;
	answer->served = cpu_to_le32(stream->in.served);
	answer->status = cpu_to_le32(tgw_status_for_peer(err));
	stream->in.answered = stream->in.served;
	tgw_route_send(stream->peer, frame);
}

static void conclude(struct tgw_request *request, int err)
{
	struct tgw_stream *stream = request->stream;

	stream->in.served++;
	if (err) {
		kvfree(request->answer);
		send_answer(stream, NULL, err);
	} else if (request->answer || request->flags & TGW_REQUEST_ASK) {
		send_answer(stream, request->answer, 0);
	}
	if (stream->class == TGW_CLASS_ACTIVE) {
		stream->peer->settled_active++;
		tgw_endpoint_update_lanes(stream->peer);
	}
}

/* Returns its status, or -EAGAIN if it has to wait. */
static int serve(struct tgw_request *request)
{
	return request->opcode == TGW_OP_ACTIVE ? tgw_active_serve(request) :
						  tgw_access_serve(request);
}

static void enqueue(const struct tgw_request *request)
{
	struct tgw_target_side *in = &request->stream->in;
	struct tgw_request *copy;

	copy = tgw_core_alloc(request->stream->peer->core,
			      sizeof(*copy) + request->size);
	*copy = *request;
	copy->bytes = memcpy(copy + 1, request->bytes, request->size);
	list_add_tail(&copy->node, &in->queue);
	in->queued.messages++;
	in->queued.bytes += copy->size;
}

static void dequeue(struct tgw_request *request)
{
	struct tgw_target_side *in = &request->stream->in;

	list_del(&request->node);
	in->queued.messages--;
	in->queued.bytes -= request->size;
	kvfree(request);
}

/* Fails the first request unless @err is 0, and serves all that it can. */
static void serve_queue(struct tgw_target_side *in, int err)
{
	struct tgw_request *request, *next;

	if (in->faulting)
		return;
	list_for_each_entry_safe(request, next, &in->queue, node) {
		err = err ?: serve(request);
		if (err == -EAGAIN)
			break;
		conclude(request, err);
		dequeue(request);
		err = 0;
		cond_resched();
	}
}

void tgw_service_resume(struct tgw_chore *chore)
{
	serve_queue(container_of(chore, struct tgw_target_side, chore), 0);
}

void tgw_service_retry(struct tgw_stream *stream)
{
	if (!list_empty(&stream->in.queue))
		tgw_chore_add(stream->peer->core, &stream->in.chore);
}

void tgw_service_fault_done(struct tgw_stream *stream, int err)
{
	stream->in.faulting = false;
	serve_queue(&stream->in, err);
}

bool tgw_request_is_well_formed(const struct tgw_request *request, u8 class)
{
	u8 opcode = request->opcode, flags = TGW_REQUEST_ASK;

	if (class !=
	    (opcode == TGW_OP_ACTIVE ? TGW_CLASS_ACTIVE : TGW_CLASS_ACCESS))
		return false;
	switch (opcode) {
	case TGW_OP_ACTIVE:
		if (request->key >= TGW_HANDLERS ||
		    request->length > TGW_ACTIVE_BYTES_MAX)
			return false;
		fallthrough;
	case TGW_OP_GET:
		flags |= TGW_REQUEST_LONG;
		break;
	case TGW_OP_PUT:
		flags |= TGW_REQUEST_LONG | TGW_REQUEST_DATA;
		break;
	case TGW_OP_ATOMIC:
	case TGW_OP_FETCH:
		if (!tgw_atomic_is_valid(request->code, request->length,
					 opcode == TGW_OP_FETCH))
			return false;
		break;
	default:
		return false;
	}
	if (request->flags & ~flags)
		return false;
	if (request->flags & TGW_REQUEST_LONG)
		return !request->size && request->length > TGW_SHORT_MAX &&
		       (request->send_id || opcode == TGW_OP_GET);
	return request->length <= TGW_EAGER_MAX &&
	       request->size ==
		       tgw_request_size(opcode, request->code, request->length);
}

static int parse(struct tgw_request *request, struct tgw_peer *peer,
		 const struct tgw_wire_request *wire, size_t length)
{
	if (length < sizeof(*wire))
		return -EPROTO;
	*request = (struct tgw_request){
		.opcode = wire->opcode,
		.flags = wire->header.flags,
		.code = le16_to_cpu(wire->code),
		.send_id = le32_to_cpu(wire->send_id),
		.key = le64_to_cpu(wire->key),
		.offset = le64_to_cpu(wire->offset),
		.data = le64_to_cpu(wire->data),
		.length = le64_to_cpu(wire->length),
		.bytes = wire->bytes,
		.size = length - sizeof(*wire),
	};
	if (!tgw_request_is_well_formed(request, wire->header.class))
		return -EPROTO;
	request->stream = tgw_stream_of(peer, wire->header.class);
	return 0;
}

int tgw_service_receive(struct tgw_peer *peer,
			const struct tgw_wire_request *wire, size_t length)
{
	struct tgw_request request;
	struct tgw_target_side *in;
	int err;

	if (peer->core->closed)
		return 0;
	err = peer->send_error ? -EPROTO : parse(&request, peer, wire, length);
	/* (H): what the sender wrote to its lane earlier comes first. */
	if (!err && request.opcode == TGW_OP_ACTIVE)
		err = tgw_endpoint_drain_lane(peer);
	if (err)
		return err;

	in = &request.stream->in;
	if (in->queued.messages == TGW_WINDOW_REQUESTS ||
	    in->queued.bytes + request.size > TGW_WINDOW_REQUEST_BYTES)
		return -EPROTO;
	err = list_empty(&in->queue) ? serve(&request) : -EAGAIN;
	if (err == -EAGAIN)
		enqueue(&request);
	else
		conclude(&request, err);
	return 0;
}

static void answer_served(struct tgw_stream *stream)
{
	if (stream->in.answered != stream->in.served)
		send_answer(stream, NULL, 0);
}

void tgw_service_flush(struct tgw_stream *stream)
{
	struct list_head *queue = &stream->in.queue;

	if (list_empty(queue))
		answer_served(stream);
	else
		list_last_entry(queue, struct tgw_request, node)->flags |=
			TGW_REQUEST_ASK;
}

/* Each stream can always have one event waiting, whatever the others do. */
bool tgw_service_is_full(const struct tgw_stream *stream)
{
	const struct tgw_core *core = stream->peer->core;

	if (!stream->in.held)
		return false;
	return stream->in.held >= TGW_SERVICE_ALLOWANCE ||
	       core->event_bytes >= core->budget.configured.bytes ||
	       tgw_stake_is_full(&core->space.stake, TGW_HOLDING_MESSAGES);
}

static struct tgw_stream *charge(const struct tgw_message *event, int sign)
{
	long cost = sign * max_t(long, tgw_message_size(event), EVENT_COST);
	struct tgw_peer *peer = event->peer;
	struct tgw_stream *stream;

	stream = tgw_stream_of(peer, tgw_key_class(&event->held.key));
	stream->in.held += cost;
	peer->core->events += sign;
	peer->core->event_bytes += cost;
	tgw_endpoint_update_lanes(peer);
	return stream;
}

void tgw_service_hold(const struct tgw_message *event)
{
	charge(event, 1);
}

void tgw_service_release(const struct tgw_message *event)
{
	tgw_service_retry(charge(event, -1));
}

void tgw_services_settle(struct tgw_peer *peer)
{
	struct tgw_stream *stream;

	if (peer->state != TGW_PEER_OPEN)
		return;
	tgw_for_each_stream(stream, peer)
		answer_served(stream);
}

void tgw_services_purge(struct tgw_peer *peer, int err)
{
	struct tgw_request *request, *next;
	struct tgw_stream *stream;
	struct tgw_op *op;

	tgw_for_each_stream(stream, peer) {
		list_for_each_entry_safe(request, next, &stream->in.queue,
					 node) {
			kvfree(request->answer);
			dequeue(request);
		}
		list_for_each_entry(op, &stream->in.sources, node)
			if (op->send.id)
				tgw_send_abandon(op, err);
	}
}
