// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cutting items into segments, and sending again those that are lost.
 *
 * Every datagram has a new serial, so an acknowledgment shows which ones were
 * overtaken, resends included. The receiver has no timer: it answers when it is
 * asked or sees a gap, and after a timeout the sender asks with one resend.
 */
#include <linux/slab.h>

#include "transport/ud_flow.h"

#define MAX_UNASKED 32U

static struct tgw_ud_segment *segment_at(struct tgw_ud_sender *sender,
					 u32 sequence)
{
	return &sender->segments[sequence % TGW_UD_WINDOW];
}

static bool segment_is_last(const struct tgw_ud_segment *segment)
{
	return segment->offset + segment->length == segment->item->length;
}

void tgw_ud_sender_init(struct tgw_ud_sender *sender)
{
	INIT_LIST_HEAD(&sender->items);
	tgw_ud_pace_init(&sender->pace);
}

/* An item goes with its last segment. */
static void sender_retire_first(struct tgw_ud_sender *sender)
{
	struct tgw_ud_segment *segment = segment_at(sender, sender->acked++);

	if (!segment_is_last(segment))
		return;
	sender->item_count--;
	sender->written += !!segment->item->window;
	sender->reports += segment->item->report;
	kfree(segment->item);
}

void tgw_ud_sender_destroy(struct tgw_ud_sender *sender)
{
	struct tgw_ud_item *item, *next;

	while (sender->acked != sender->next)
		sender_retire_first(sender);
	list_for_each_entry_safe(item, next, &sender->items, node)
		kfree(item);
	INIT_LIST_HEAD(&sender->items);
	sender->lost = 0;
}

/* Takes @item, which is not empty. */
void tgw_ud_sender_add(struct tgw_ud_sender *sender, struct tgw_ud_item *item)
{
	list_add_tail(&item->node, &sender->items);
	sender->item_count++;
}

bool tgw_ud_sender_has_segment(const struct tgw_ud_sender *sender)
{
	if (sender->in_flight >= sender->pace.window)
		return sender->probe && sender->lost;
	return sender->lost || (!list_empty(&sender->items) &&
				sender->next - sender->acked < TGW_UD_WINDOW);
}

static u32 sender_first_in_state(struct tgw_ud_sender *sender,
				 enum tgw_segment_state state)
{
	u32 sequence = sender->acked;

	while (sequence != sender->next &&
	       segment_at(sender, sequence)->state != state)
		sequence++;
	return sequence;
}

static u32 sender_take_lost(struct tgw_ud_sender *sender)
{
	u32 sequence = sender_first_in_state(sender, TGW_SEGMENT_LOST);

	segment_at(sender, sequence)->resent = true;
	sender->lost--;
	WRITE_ONCE(sender->resends, sender->resends + 1);
	return sequence;
}

static u32 sender_cut(struct tgw_ud_sender *sender, u32 now)
{
	struct tgw_ud_item *item =
		list_first_entry(&sender->items, typeof(*item), node);
	u32 length = min(item->length - item->done, sender->payload);

	if (!tgw_ud_sender_has_deadline(sender))
		sender->deadline = now + tgw_ud_pace_timeout(&sender->pace);
	*segment_at(sender, sender->next) = (struct tgw_ud_segment){
		.item = item, .offset = item->done, .length = length
	};
	item->done += length;
	if (item->done == item->length)
		list_del(&item->node);
	return sender->next++;
}

/* In a dialogue none of this holds, and the reply does the acknowledging. */
static bool sender_should_ask(const struct tgw_ud_sender *sender,
			      const struct tgw_ud_segment *segment)
{
	const struct tgw_ud_item *item = segment->item;

	return segment->resent || !sender->pace.rtt ||
	       sender->in_flight >= sender->pace.window ||
	       sender->unasked >= min(sender->pace.window / 2, MAX_UNASKED) ||
	       (segment_is_last(segment) && (item->report || item->window));
}

static void segment_copy(const struct tgw_ud_segment *segment, void *to)
{
	const struct tgw_ud_item *item = segment->item;

	if (item->window)
		tgw_window_copy(item->window, segment->offset, to,
				segment->length, false);
	else
		memcpy(to, item->bytes + segment->offset, segment->length);
}

/* Needs a segment to be due. Returns its length. */
u32 tgw_ud_sender_build(struct tgw_ud_sender *sender,
			struct tgw_ud_header *header, u32 now)
{
	u32 sequence = sender->lost ? sender_take_lost(sender) :
				      sender_cut(sender, now);
	struct tgw_ud_segment *segment = segment_at(sender, sequence);
	const struct tgw_ud_item *item = segment->item;

	segment->state = TGW_SEGMENT_IN_FLIGHT;
	segment->serial = ++sender->serial;
	segment->sent_at = now;
	sender->unasked = sender->in_flight++ ? sender->unasked + 1 : 1;
	sender->probe = false;
	if (sender_should_ask(sender, segment)) {
		header->flags |= TGW_UD_ASK;
		sender->unasked = 0;
	}

	header->type = item->window ? TGW_UD_WRITE : TGW_UD_PACKET;
	header->sequence = cpu_to_le32(sequence);
	header->serial = cpu_to_le32(segment->serial);
	header->key = cpu_to_le16(item->key);
	header->position =
		cpu_to_le32(item->window ? item->position + segment->offset :
					   item->length);
	segment_copy(segment, header + 1);
	return segment->length;
}

static void segment_lose(struct tgw_ud_sender *sender,
			 struct tgw_ud_segment *segment)
{
	segment->state = TGW_SEGMENT_LOST;
	sender->in_flight--;
	sender->lost++;
}

/* Marks what later datagrams have overtaken by far, or for at least @delay. */
static void sender_find_losses(struct tgw_ud_sender *sender, u32 now, u32 delay)
{
	u32 sequence;

	for (sequence = sender->acked; sequence != sender->next; sequence++) {
		struct tgw_ud_segment *segment = segment_at(sender, sequence);

		if (!tgw_ud_before(segment->serial, sender->echo)) {
			/* All that follow were first sent later still. */
			if (!segment->resent)
				return;
		} else if (segment->state == TGW_SEGMENT_IN_FLIGHT &&
			   (sender->echo - segment->serial >=
				    sender->pace.reordering ||
			    now - segment->sent_at >= delay)) {
			tgw_ud_pace_lost(&sender->pace, segment->serial,
					 sender->serial);
			segment_lose(sender, segment);
		}
	}
}

static void sender_deliver(struct tgw_ud_sender *sender, u32 sequence,
			   const struct tgw_ud_header *header, u32 now)
{
	struct tgw_ud_segment *segment = segment_at(sender, sequence);
	u32 echo = le32_to_cpu(header->echo);

	if (segment->state == TGW_SEGMENT_DELIVERED)
		return;
	if (segment->state == TGW_SEGMENT_LOST)
		sender->lost--;
	else
		sender->in_flight--;
	segment->state = TGW_SEGMENT_DELIVERED;

	if (segment->serial == echo && header->flags & TGW_UD_PROMPT)
		tgw_ud_pace_sample(&sender->pace, now - segment->sent_at);
	else if (segment->resent && tgw_ud_before(echo, segment->serial) &&
		 !sender->pace.timeouts)
		tgw_ud_pace_reordered(&sender->pace);
	tgw_ud_pace_delivered(&sender->pace);
	sender->deadline = now + tgw_ud_pace_timeout(&sender->pace);
}

static int sender_take_early(struct tgw_ud_sender *sender,
			     const struct tgw_ud_header *header, u32 now)
{
	u32 word, bit;

	for (word = 0; word < ARRAY_SIZE(header->early); word++) {
		unsigned long bits = le32_to_cpu(header->early[word]);

		for_each_set_bit(bit, &bits, 32) {
			u32 distance = 32 * word + bit;

			if (!distance ||
			    distance >= sender->next - sender->acked)
				return -EPROTO;
			sender_deliver(sender, sender->acked + distance, header,
				       now);
		}
	}
	return 0;
}

int tgw_ud_sender_take_ack(struct tgw_ud_sender *sender,
			   const struct tgw_ud_header *header, u32 now)
{
	u32 ack = le32_to_cpu(header->ack), echo = le32_to_cpu(header->echo);
	int err;

	/* Overtaken by a later one. */
	if (tgw_ud_before(ack, sender->acked))
		return 0;
	if (ack - sender->acked > sender->next - sender->acked ||
	    tgw_ud_before(sender->serial, echo))
		return -EPROTO;

	while (sender->acked != ack) {
		sender_deliver(sender, sender->acked, header, now);
		sender_retire_first(sender);
	}
	err = sender_take_early(sender, header, now);
	if (tgw_ud_before(sender->echo, echo))
		sender->echo = echo;
	sender_find_losses(sender, now, tgw_ud_pace_loss_delay(&sender->pace));
	return err;
}

void tgw_ud_sender_check_time(struct tgw_ud_sender *sender, u32 now)
{
	u32 first;

	if (!tgw_ud_sender_has_deadline(sender) ||
	    tgw_ud_before(now, sender->deadline))
		return;
	sender_find_losses(sender, now, 0);
	first = sender_first_in_state(sender, TGW_SEGMENT_IN_FLIGHT);
	/* Silence alone is no sign of congestion: the answer to this will tell. */
	if (!sender->lost && first != sender->next)
		segment_lose(sender, segment_at(sender, first));
	sender->probe = true;
	tgw_ud_pace_timed_out(&sender->pace);
	sender->deadline = now + tgw_ud_pace_timeout(&sender->pace);
}
