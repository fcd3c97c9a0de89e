// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "bundle.h"
#include "route.h"

/* The first frame is no longer than its message, as most have no follower. */
#define GROWTH 8

void tgw_bundle_send(struct tgw_bundle *bundle)
{
	if (!bundle->frame)
		return;
	tgw_route_send(bundle->peer, bundle->frame);
	bundle->frame = NULL;
}

static bool start_frame(struct tgw_bundle *bundle, struct tgw_peer *peer,
			size_t size)
{
	const struct tgw_wire_header header = { .type = TGW_FRAME_BUNDLE };
	size_t capacity = sizeof(header) + size;
	struct tgw_frame *frame;

	if (bundle->frame && bundle->peer == peer)
		capacity = clamp_t(size_t, GROWTH * bundle->capacity, capacity,
				   TGW_BUNDLE_MAX);
	tgw_bundle_send(bundle);
	frame = kmalloc(struct_size(frame, bytes, capacity), TGW_GFP);
	if (!frame)
		return false;
	frame->length = sizeof(header);
	memcpy(frame->bytes, &header, sizeof(header));
	*bundle = (struct tgw_bundle){ peer, frame, capacity };
	return true;
}

static bool has_room(const struct tgw_bundle *bundle,
		     const struct tgw_peer *peer, size_t size)
{
	return bundle->frame && bundle->peer == peer &&
	       bundle->frame->length + size <= bundle->capacity;
}

bool tgw_bundle_add(struct tgw_bundle *bundle, struct tgw_peer *peer,
		    const struct tgw_cqe *send, const void *bytes)
{
	u8 flags = send->flags & TGW_CQE_DATA ? TGW_MESSAGE_DATA : 0;
	size_t size = tgw_wire_short_size(flags, send->length);
	struct tgw_wire_short *wire;
	__le64 *word;

	if (!has_room(bundle, peer, size) && !start_frame(bundle, peer, size))
		return false;
	wire = (void *)bundle->frame->bytes + bundle->frame->length;
	bundle->frame->length += size;

	wire->tag = cpu_to_le64(send->key.tag);
	wire->tag_high = cpu_to_le32(lower_32_bits(send->key.scope));
	wire->length = cpu_to_le16(send->length);
	wire->class = tgw_key_class(&send->key);
	wire->flags = flags;
	word = wire->words;
	if (flags)
		*word++ = cpu_to_le64(send->data);
	/* The padding must not show what was in the kernel's memory. */
	if (send->length % sizeof(*word))
		word[send->length / sizeof(*word)] = 0;
	memcpy(word, bytes, send->length);
	tgw_credit_spend(peer, send->length);
	return true;
}

int tgw_bundle_parse(struct tgw_message *message,
		     const struct tgw_wire_short *wire, size_t left)
{
	const __le64 *word = wire->words;
	size_t size;

	if (left < sizeof(*wire))
		return -EPROTO;
	message->length = le16_to_cpu(wire->length);
	message->flags = wire->flags;
	size = tgw_wire_short_size(message->flags, message->length);
	if (size > left || message->length > TGW_SHORT_MAX ||
	    message->flags & ~TGW_MESSAGE_DATA ||
	    !tgw_class_is_matched(wire->class))
		return -EPROTO;

	message->held.key.tag = le64_to_cpu(wire->tag);
	message->held.key.scope =
		le32_to_cpu(wire->tag_high) |
		tgw_peer_class_scope(message->peer, wire->class);
	message->data = message->flags ? le64_to_cpu(*word++) : 0;
	message->bytes = word;
	message->send_id = 0;
	message->kept = false;
	return size;
}
