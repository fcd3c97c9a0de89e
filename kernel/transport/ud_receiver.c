// SPDX-License-Identifier: GPL-2.0-only
/*
 * Putting segments in order, and joining them. Nothing in one is trusted.
 *
 * A write may land ahead of its turn: its window was exposed before the other
 * side heard of it, and is revoked only after a packet that follows the write.
 */
#include <linux/slab.h>

#include "transport/ud_flow.h"

void tgw_ud_receiver_destroy(struct tgw_ud_receiver *receiver)
{
	u32 i;

	for (i = 0; i < TGW_UD_WINDOW; i++) {
		kfree(receiver->kept[i]);
		receiver->kept[i] = NULL;
	}
	kfree(receiver->joining);
	receiver->joining = NULL;
	while (receiver->packet_count)
		kfree(tgw_ud_receiver_next(receiver));
}

struct tgw_ud_item *tgw_ud_receiver_next(struct tgw_ud_receiver *receiver)
{
	struct tgw_ud_item *packet =
		list_first_entry_or_null(&receiver->packets, typeof(*packet),
					 node);

	if (packet) {
		list_del(&packet->node);
		receiver->packet_count--;
	}
	return packet;
}

static int receiver_land(struct tgw_ud_receiver *receiver,
			 const struct tgw_ud_header *header, u32 length)
{
	u32 position = le32_to_cpu(header->position);
	const struct tgw_window *window =
		tgw_soft_find(&receiver->windows, le16_to_cpu(header->key),
			      position, length);

	if (!window)
		return -EPROTO;
	tgw_window_copy(window, position, (void *)(header + 1), length, true);
	receiver->landed = true;
	return 0;
}

/* Adds the next @length bytes of a packet that has @total. */
static int receiver_join(struct tgw_ud_receiver *receiver, const void *bytes,
			 u32 length, u32 total)
{
	struct tgw_ud_item *packet = receiver->joining;

	if (!packet) {
		if (total > TGW_UD_PACKET_SIZE ||
		    receiver->packet_count == TGW_UD_DEPTH)
			return -EPROTO;
		packet = tgw_ud_item_alloc(total);
		if (!packet)
			return -ENOMEM;
		receiver->joining = packet;
	}
	if (total != packet->length || length > total - packet->done)
		return -EPROTO;
	memcpy(packet->bytes + packet->done, bytes, length);
	packet->done += length;
	if (packet->done == total) {
		list_add_tail(&packet->node, &receiver->packets);
		receiver->packet_count++;
		receiver->joining = NULL;
	}
	return 0;
}

static int receiver_keep(struct tgw_ud_receiver *receiver,
			 const struct tgw_ud_header *header, u32 length)
{
	struct tgw_ud_item *part = tgw_ud_item_alloc(length);

	if (!part)
		return -ENOMEM;
	part->position = le32_to_cpu(header->position);
	memcpy(part->bytes, header + 1, length);
	receiver->kept[le32_to_cpu(header->sequence) % TGW_UD_WINDOW] = part;
	return 0;
}

/* The expected segment has come. Passes it, and all that waited for it. */
static int receiver_advance(struct tgw_ud_receiver *receiver)
{
	u32 count = find_first_zero_bit(receiver->early, TGW_UD_WINDOW);
	int err = 0;

	if (count == TGW_UD_WINDOW)
		bitmap_zero(receiver->early, TGW_UD_WINDOW);
	else
		bitmap_shift_right(receiver->early, receiver->early, count,
				   TGW_UD_WINDOW);
	while (!err && count--) {
		struct tgw_ud_item **part =
			&receiver->kept[receiver->expected++ % TGW_UD_WINDOW];

		if (!*part)
			continue;
		err = receiver_join(receiver, (*part)->bytes, (*part)->length,
				    (*part)->position);
		kfree(*part);
		*part = NULL;
	}
	return err;
}

/* @length bytes follow @header. */
int tgw_ud_receiver_take(struct tgw_ud_receiver *receiver,
			 const struct tgw_ud_header *header, u32 length)
{
	s32 distance = le32_to_cpu(header->sequence) - receiver->expected;
	u32 serial = le32_to_cpu(header->serial);
	int err;

	if (!length || distance >= TGW_UD_WINDOW)
		return -EPROTO;
	if (tgw_ud_before(receiver->echo, serial))
		receiver->echo = serial;
	if (distance || header->flags & TGW_UD_ASK ||
	    !bitmap_empty(receiver->early, TGW_UD_WINDOW))
		receiver->owes_ack = true;
	if (distance < 0 || __test_and_set_bit(distance, receiver->early))
		return 0;

	if (header->type == TGW_UD_WRITE)
		err = receiver_land(receiver, header, length);
	else if (distance)
		err = receiver_keep(receiver, header, length);
	else
		err = receiver_join(receiver, header + 1, length,
				    le32_to_cpu(header->position));
	return err || distance ? err : receiver_advance(receiver);
}

void tgw_ud_receiver_build_ack(struct tgw_ud_receiver *receiver,
			       struct tgw_ud_header *header)
{
	u32 early[ARRAY_SIZE(header->early)], i;

	bitmap_to_arr32(early, receiver->early, TGW_UD_WINDOW);
	for (i = 0; i < ARRAY_SIZE(early); i++)
		header->early[i] = cpu_to_le32(early[i]);
	header->ack = cpu_to_le32(receiver->expected);
	header->echo = cpu_to_le32(receiver->echo);
	if (receiver->owes_ack)
		header->flags |= TGW_UD_PROMPT;
	receiver->owes_ack = false;
}
