// SPDX-License-Identifier: GPL-2.0-only
#include <linux/nospec.h>

#include "bundle.h"
#include "flush.h"
#include "frame.h"
#include "message.h"
#include "pair.h"
#include "recv.h"
#include "request.h"
#include "route.h"
#include "send.h"
#include "service.h"
#include "upcalls.h"

/* As the receiver of the status sees it. */
static const int status_errors[] = {
	[TGW_STATUS_OK] = 0,
	[TGW_STATUS_CLOSED] = -ECONNRESET,
	[TGW_STATUS_NO_ENDPOINT] = -ECONNREFUSED,
	[TGW_STATUS_WRONG_JOB] = -EKEYREJECTED,
	[TGW_STATUS_NOT_ALLOWED] = -EACCES,
	[TGW_STATUS_NO_ROOM] = -ENOSPC,
	[TGW_STATUS_PROTOCOL] = -EPROTO,
	[TGW_STATUS_BAD_SOURCE] = -EFAULT,
	[TGW_STATUS_BAD_SINK] = -EREMOTEIO,
	[TGW_STATUS_NO_KEY] = -ENOKEY,
	[TGW_STATUS_REVOKED] = -EKEYREVOKED,
	[TGW_STATUS_OUT_OF_BOUNDS] = -ERANGE,
	[TGW_STATUS_WRAPS] = -EOVERFLOW,
	[TGW_STATUS_MISALIGNED] = -EDOM,
	[TGW_STATUS_NO_HANDLER] = -EBADRQC,
	[TGW_STATUS_NO_ATOMICS] = -EOPNOTSUPP,
};

u32 tgw_status_to_wire(int err)
{
	u32 status;

	for (status = 0; status < ARRAY_SIZE(status_errors); status++)
		if (status_errors[status] == err)
			return status;
	return TGW_STATUS_CLOSED;
}

u32 tgw_status_for_peer(int err)
{
	if (err == -EREMOTEIO)
		return TGW_STATUS_BAD_SOURCE;
	if (err == -EFAULT || err == -ENOMEM)
		return TGW_STATUS_BAD_SINK;
	return tgw_status_to_wire(err);
}

int tgw_status_from_wire(u32 status)
{
	const u32 known = ARRAY_SIZE(status_errors);

	if (status >= known)
		return -ECONNRESET;
	return status_errors[array_index_nospec(status, known)];
}

struct tgw_frame *tgw_frame_alloc(struct tgw_core *core, size_t length)
{
	struct tgw_frame *frame;

	frame = tgw_core_alloc(core, struct_size(frame, bytes, length));
	frame->length = length;
	memset(frame->bytes, 0, length);
	return frame;
}

void tgw_frame_send_control(struct tgw_peer *peer, enum tgw_frame_type type,
			    u8 flags, u32 value, u32 detail)
{
	struct tgw_wire_control *control;
	struct tgw_frame *frame;

	frame = tgw_frame_alloc(peer->core, sizeof(*control));
	control = (void *)frame->bytes;
	control->header.type = type;
	control->header.flags = flags;
	control->value = cpu_to_le32(value);
	control->detail = cpu_to_le32(detail);
	tgw_route_send(peer, frame);
}

void tgw_frame_send_finish(struct tgw_peer *peer, u32 send_id, int err)
{
	if (!peer->send_error && !peer->core->closed)
		tgw_frame_send_control(peer, TGW_FRAME_FINISH, 0, send_id,
				       tgw_status_for_peer(err));
}

static int parse_message(struct tgw_message *message,
			 const struct tgw_wire_message *wire, size_t length)
{
	const u8 known = TGW_MESSAGE_DATA | TGW_MESSAGE_SYNC |
			 TGW_MESSAGE_RENDEZVOUS | TGW_MESSAGE_CONFIRM;

	if (length < sizeof(*wire) || wire->header.flags & ~known ||
	    !tgw_class_is_matched(wire->header.class))
		return -EPROTO;

	message->held.key.tag = le64_to_cpu(wire->tag);
	message->held.key.scope =
		le32_to_cpu(wire->tag_high) |
		tgw_peer_class_scope(message->peer, wire->header.class);
	message->flags = wire->header.flags;
	message->send_id = le32_to_cpu(wire->send_id);
	message->data = le64_to_cpu(wire->data);
	message->length = le64_to_cpu(wire->length);
	message->bytes = wire->bytes;
	message->kept = false;

	length -= sizeof(*wire);
	if (length > TGW_EAGER_MAX || length != tgw_message_size(message) ||
	    (message->flags & TGW_MESSAGE_RENDEZVOUS && !message->send_id))
		return -EPROTO;
	return 0;
}

static int accept_message(struct tgw_message *message)
{
	struct tgw_peer *peer = message->peer;
	int err = tgw_credit_receive(peer, tgw_message_size(message));

	if (err)
		return err;
	message->sequence = peer->credit.received.messages;
	if (message->flags & TGW_MESSAGE_CONFIRM)
		tgw_frame_send_control(peer, TGW_FRAME_FINISH, 0,
				       message->send_id, TGW_STATUS_OK);
	tgw_recv_arrive(message);
	peer->settled++;
	return 0;
}

static int receive_message(struct tgw_peer *peer, const void *bytes,
			   size_t length)
{
	struct tgw_message message;
	int err;

	message.peer = peer;
	err = parse_message(&message, bytes, length);
	if (err)
		return err;
	/* A peer that is parting has no buffers left to pull from. */
	if (peer->send_error && message.flags & TGW_MESSAGE_RENDEZVOUS)
		return -EPROTO;
	return accept_message(&message);
}

static int receive_bundle(struct tgw_peer *peer,
			  const struct tgw_wire_header *header, size_t length)
{
	size_t done = sizeof(*header);
	const void *bytes = header;
	struct tgw_message message;
	int size;

	if (header->flags || length > TGW_BUNDLE_MAX)
		return -EPROTO;
	message.peer = peer;
	do {
		size = tgw_bundle_parse(&message, bytes + done, length - done);
		if (size < 0 || accept_message(&message))
			return -EPROTO;
		done += size;
	} while (done < length);
	return 0;
}

static int receive_messages(struct tgw_peer *peer,
			    const struct tgw_wire_header *header, size_t length)
{
	int err;

	if (peer->core->closed)
		return 0;
	/* (H): what the sender wrote to its lane earlier comes first. */
	err = tgw_endpoint_drain_lane(peer);
	if (err)
		return err;
	err = header->type == TGW_FRAME_BUNDLE ?
		      receive_bundle(peer, header, length) :
		      receive_message(peer, header, length);
	if (!err)
		tgw_credit_update(peer);
	return err;
}

static int receive_flush(struct tgw_peer *peer, u32 class)
{
	if (class && (class > U8_MAX || !tgw_class_has_stream(class)))
		return -EPROTO;
	if (peer->core->closed)
		return 0;
	if (class)
		tgw_service_flush(tgw_stream_of(peer, class));
	else
		tgw_frame_send_control(peer, TGW_FRAME_FLUSHED, 0,
				       peer->settled, 0);
	return 0;
}

static int receive_control(struct tgw_peer *peer,
			   const struct tgw_wire_control *control)
{
	u32 detail = le32_to_cpu(control->detail);
	u32 value = le32_to_cpu(control->value);
	u8 flags = control->header.flags;

	switch (control->header.type) {
	case TGW_FRAME_ACCEPT:
		tgw_pair_accepted(peer, value);
		return 0;
	case TGW_FRAME_GRANT:
		if (tgw_credit_granted(peer, value, detail,
				       flags & TGW_GRANT_DRY))
			return -EPROTO;
		tgw_send_pump(peer);
		return 0;
	case TGW_FRAME_FINISH:
		return tgw_send_finish(peer, value,
				       tgw_status_from_wire(detail));
	case TGW_FRAME_FLUSH:
		return receive_flush(peer, value);
	case TGW_FRAME_FLUSHED:
		peer->confirmed = value;
		tgw_flush_advance(peer);
		return 0;
	case TGW_FRAME_CLOSE:
		peer->confirmed = value;
		tgw_pair_closed(peer,
				tgw_status_from_wire(detail) ?: -ECONNRESET,
				flags & TGW_CLOSE_PARTING);
		return 0;
	default:
		return -EPROTO;
	}
}

static int receive_in_pair(struct tgw_peer *peer,
			   const struct tgw_wire_header *header, size_t length)
{
	if (peer->state == TGW_PEER_OPENING &&
	    header->type != TGW_FRAME_ACCEPT && header->type != TGW_FRAME_CLOSE)
		return -EPROTO;
	if (header->type == TGW_FRAME_MESSAGE ||
	    header->type == TGW_FRAME_BUNDLE)
		return receive_messages(peer, header, length);
	if (header->type == TGW_FRAME_REQUEST)
		return tgw_service_receive(peer, (const void *)header, length);
	if (header->type == TGW_FRAME_ANSWER)
		return tgw_requests_answered(peer, (const void *)header,
					     length);
	if (length < sizeof(struct tgw_wire_control))
		return -EPROTO;
	return receive_control(peer, (const void *)header);
}

void tgw_frame_receive(struct tgw_core *core, struct tgw_link *link,
		       const void *bytes, size_t length)
{
	const struct tgw_wire_header *header = bytes;
	struct tgw_peer *peer;

	if (header->type == TGW_FRAME_OPEN) {
		tgw_pair_answer(core, link, bytes);
		return;
	}

	/* A frame counts only for the pair that its sender belongs to. */
	peer = tgw_peer_get(core, le32_to_cpu(header->to_peer));
	if (!peer || peer->state == TGW_PEER_IDLE ||
	    peer->state == TGW_PEER_DEAD || peer->link != link ||
	    peer->address.name.id != header->from)
		return;
	if (tgw_route_charge(peer, header->type) ||
	    receive_in_pair(peer, header, length))
		tgw_pair_abort(peer);
}
