// SPDX-License-Identifier: GPL-2.0-only
#include "active.h"
#include "recv.h"
#include "upcalls.h"

/* Enough for the lanes-full that a sender can write before it sees the limit. */
#define OVERDRAFT_MAX (4 * TGW_SERVICE_ALLOWANCE)

void tgw_active_set_handlers(struct tgw_core *core, u64 handlers, bool paused)
{
	struct tgw_peer *peer;
	unsigned long number;

	core->handlers = handlers;
	core->handlers_paused = paused;
	xa_for_each(&core->peers, number, peer) {
		tgw_endpoint_update_lanes(peer);
		if (peer->streams)
			tgw_service_retry(tgw_stream_of(peer,
							TGW_CLASS_ACTIVE));
		cond_resched();
	}
}

static bool must_wait(struct tgw_peer *peer)
{
	return peer->core->handlers_paused ||
	       (peer->streams &&
		tgw_service_is_full(tgw_stream_of(peer, TGW_CLASS_ACTIVE)));
}

static void report(struct tgw_message *message)
{
	struct tgw_core *core = message->peer->core;
	struct tgw_op *op;

	/* (I): the library must not take a later one from the lane meanwhile. */
	tgw_endpoint_take_over(core);
	op = tgw_op_alloc(core, TGW_EVENT_ACTIVE);
	op->result.key = message->held.key;
	op->result.flags = TGW_CQE_DATA;
	op->result.data = message->data;
	op->result.length = message->length;
	if (message->length > TGW_SHORT_MAX) {
		op->result.cookie = tgw_recv_set_aside(message);
	} else {
		op->result.extra = message->length;
		op->result.received = message->length;
		op->message = message;
	}
	tgw_op_end(op, 0);
}

int tgw_active_serve(struct tgw_request *request)
{
	struct tgw_peer *peer = request->stream->peer;
	struct tgw_message message = {
		.held.key.tag = request->key,
		.held.key.scope = tgw_peer_class_scope(peer, TGW_CLASS_ACTIVE),
		.peer = peer,
		.length = request->length,
		.data = request->data,
		.bytes = request->bytes,
		.send_id = request->send_id,
		.flags = request->flags & TGW_REQUEST_LONG ?
				 TGW_MESSAGE_RENDEZVOUS :
				 0,
	};

	if (!(peer->core->handlers & BIT_ULL(request->key)))
		return -EBADRQC;
	if (must_wait(peer))
		return -EAGAIN;
	report(&message);
	return 0;
}

int tgw_active_arrive(struct tgw_message *message)
{
	struct tgw_peer *peer = message->peer;
	u64 handler = message->held.key.tag;

	if (handler >= TGW_HANDLERS ||
	    tgw_stream_of(peer, TGW_CLASS_ACTIVE)->in.held > OVERDRAFT_MAX)
		return -EPROTO;
	/* Otherwise the handler went while the sender was writing. */
	if (peer->core->handlers & BIT_ULL(handler))
		report(message);
	return 0;
}

u64 tgw_active_lane_handlers(struct tgw_peer *peer)
{
	return must_wait(peer) ? 0 : peer->core->handlers;
}
