/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reliable, ordered delivery of packets and windows in datagrams that may be lost,
 * repeated or reordered. It knows of no device and no clock, and takes no lock.
 * Times are microseconds, and wrap. After an error a flow can only be destroyed.
 */
#ifndef TGW_TRANSPORT_UD_FLOW_H
#define TGW_TRANSPORT_UD_FLOW_H

#include <linux/bitmap.h>

#include "transport/soft_window.h"
#include "transport/ud_wire.h"

/* Packets that may wait for the user. */
#define TGW_UD_DEPTH 64

/* A packet in either direction, or with @window, a write. From kmalloc(). */
struct tgw_ud_item {
	struct list_head node;
	const struct tgw_window *window;
	u32 position;
	u16 key;
	bool report;
	u32 length;
	u32 done; /* bytes cut into segments, or joined from them */
	u8 bytes[] __aligned(8);
};

enum tgw_segment_state {
	TGW_SEGMENT_IN_FLIGHT,
	TGW_SEGMENT_LOST,
	TGW_SEGMENT_DELIVERED,
};

/* @serial and @sent_at are those of its latest datagram. */
struct tgw_ud_segment {
	struct tgw_ud_item *item;
	u32 offset;
	u32 serial;
	u32 sent_at;
	u16 length;
	u8 state;
	bool resent;
};

/**
 * struct tgw_ud_pace - what a sender has learnt of its path
 * @rtt: the smoothed round trip; zero before the first sample
 * @deviation: its mean deviation
 * @timeouts: in a row
 * @window: the congestion window, in segments
 * @threshold: where its growth slows down
 * @growth: deliveries towards its next step beyond that
 * @recovery: a loss up to this serial has been reacted to
 * @reordering: so many later datagrams must have come before one counts as lost
 */
struct tgw_ud_pace {
	u32 rtt;
	u32 deviation;
	u32 timeouts;
	u32 window;
	u32 threshold;
	u32 growth;
	u32 recovery;
	u32 reordering;
};

/**
 * struct tgw_ud_sender - one direction
 * @payload: the most bytes in a segment
 * @items: those that are not yet all cut into segments
 * @item_count: those that are not yet all acknowledged
 * @acked: the first segment that is not acknowledged
 * @next: the first that has never been sent
 * @serial: the latest that was used
 * @echo: the highest that is known to have arrived
 * @in_flight: segments in that state
 * @lost: likewise
 * @unasked: segments in flight since the last that asked for an answer
 * @probe: one resend may exceed the congestion window
 * @deadline: for a timeout, while @acked is not @next
 * @resends: how many there have been
 * @reports: packets with a report that are acknowledged; the user counts it down
 * @written: the same for writes
 * @pace: of the path
 * @segments: from @acked to @next, modulo the size
 */
struct tgw_ud_sender {
	u32 payload;
	struct list_head items;
	u32 item_count;
	u32 acked;
	u32 next;
	u32 serial;
	u32 echo;
	u32 in_flight;
	u32 lost;
	u32 unasked;
	bool probe;
	u32 deadline;
	u32 resends;
	u32 reports;
	u32 written;
	struct tgw_ud_pace pace;
	struct tgw_ud_segment segments[TGW_UD_WINDOW];
};

/**
 * struct tgw_ud_receiver - the other direction
 * @expected: the first segment that has not come
 * @echo: the highest serial that has
 * @owes_ack: the other side needs to hear of that soon
 * @landed: bytes have gone into a window; the user clears it
 * @early: bit n is for segment @expected + n
 * @kept: by sequence, the parts of packets among those; a write lands at once
 * @joining: the packet that has come in part
 * @packets: whole ones, for the user to take
 * @packet_count: how many
 * @windows: that the other side may write
 */
struct tgw_ud_receiver {
	u32 expected;
	u32 echo;
	bool owes_ack;
	bool landed;
	DECLARE_BITMAP(early, TGW_UD_WINDOW);
	struct tgw_ud_item *kept[TGW_UD_WINDOW];
	struct tgw_ud_item *joining;
	struct list_head packets;
	u32 packet_count;
	struct tgw_soft_windows windows;
};

struct tgw_ud_flow {
	struct tgw_ud_sender sender;
	struct tgw_ud_receiver receiver;
};

static inline bool tgw_ud_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* ud_flow.c. Init takes zeroed memory, and destroy may be repeated. */
void tgw_ud_flow_init(struct tgw_ud_flow *flow);
void tgw_ud_flow_destroy(struct tgw_ud_flow *flow);
struct tgw_ud_item *tgw_ud_item_alloc(u32 size);
bool tgw_ud_flow_has_datagram(const struct tgw_ud_flow *flow);
/* Writes the next datagram but for its token, and returns its length. */
u32 tgw_ud_flow_build(struct tgw_ud_flow *flow, struct tgw_ud_header *header,
		      u32 now);
/* @length is at least a header's. Fails with -EPROTO, -ECONNRESET or -ENOMEM. */
int tgw_ud_flow_take(struct tgw_ud_flow *flow,
		     const struct tgw_ud_header *header, u32 length, u32 now);

/* ud_sender.c */
void tgw_ud_sender_init(struct tgw_ud_sender *sender);
void tgw_ud_sender_destroy(struct tgw_ud_sender *sender);
void tgw_ud_sender_add(struct tgw_ud_sender *sender, struct tgw_ud_item *item);
bool tgw_ud_sender_has_segment(const struct tgw_ud_sender *sender);
u32 tgw_ud_sender_build(struct tgw_ud_sender *sender,
			struct tgw_ud_header *header, u32 now);
int tgw_ud_sender_take_ack(struct tgw_ud_sender *sender,
			   const struct tgw_ud_header *header, u32 now);
/* Does nothing before the deadline. */
void tgw_ud_sender_check_time(struct tgw_ud_sender *sender, u32 now);

static inline bool tgw_ud_sender_has_deadline(const struct tgw_ud_sender *sender)
{
	return sender->acked != sender->next;
}

/* ud_pace.c */
void tgw_ud_pace_init(struct tgw_ud_pace *pace);
void tgw_ud_pace_sample(struct tgw_ud_pace *pace, u32 rtt);
u32 tgw_ud_pace_timeout(const struct tgw_ud_pace *pace);
u32 tgw_ud_pace_loss_delay(const struct tgw_ud_pace *pace);
void tgw_ud_pace_delivered(struct tgw_ud_pace *pace);
void tgw_ud_pace_lost(struct tgw_ud_pace *pace, u32 serial, u32 latest);
void tgw_ud_pace_reordered(struct tgw_ud_pace *pace);
void tgw_ud_pace_timed_out(struct tgw_ud_pace *pace);

/* ud_receiver.c */
void tgw_ud_receiver_destroy(struct tgw_ud_receiver *receiver);
int tgw_ud_receiver_take(struct tgw_ud_receiver *receiver,
			 const struct tgw_ud_header *header, u32 length);
void tgw_ud_receiver_build_ack(struct tgw_ud_receiver *receiver,
			       struct tgw_ud_header *header);
/* Returns the oldest whole packet, for the caller to free, or NULL. */
struct tgw_ud_item *tgw_ud_receiver_next(struct tgw_ud_receiver *receiver);

#endif /* TGW_TRANSPORT_UD_FLOW_H */
