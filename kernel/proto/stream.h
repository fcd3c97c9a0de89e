/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Besides its messages, a pair carries two streams of requests: active messages
 * and accesses. The target serves each stream in order, and one answer covers
 * all the requests before it. Neither stream ever waits for another.
 */
#ifndef TGW_PROTO_STREAM_H
#define TGW_PROTO_STREAM_H

#include "mem/atomic.h"
#include "peer.h"

#define TGW_STREAMS 2

/* request.c */
struct tgw_initiator {
	struct list_head all; /* until they retire, with flushes; by ->member */
	struct list_head backlog;
	struct list_head unanswered;
	struct tgw_tally sent;
	struct tgw_tally asked; /* how far answers are sure to come */
	struct tgw_tally answered;
};

/* service.c */
struct tgw_target_side {
	struct list_head queue; /* requests, of which the first is stuck */
	struct tgw_tally queued;
	struct tgw_chore chore; /* tries it again */
	bool faulting; /* for that one */
	u32 served;
	u32 answered;
	size_t held; /* bytes of events that the process has yet to take */
	unsigned int moving; /* long accesses */
	struct list_head sources; /* the long gets among them */
};

struct tgw_stream {
	struct tgw_peer *peer;
	u8 class;
	struct tgw_initiator out;
	struct tgw_target_side in;
};

static inline bool tgw_class_has_stream(u8 class)
{
	return class == TGW_CLASS_ACTIVE || class == TGW_CLASS_ACCESS;
}

/* Makes the pair's streams the first time. */
struct tgw_stream *tgw_stream_of(struct tgw_peer *peer, u8 class);

#define tgw_for_each_stream(stream, peer) \
	for (stream = (peer)->streams;    \
	     stream && stream < (peer)->streams + TGW_STREAMS; stream++)

/* The shape of a request, which both sides work out alike. */

static inline bool tgw_opcode_reads(u8 opcode)
{
	return opcode == TGW_OP_GET || opcode == TGW_OP_FETCH;
}

static inline bool tgw_opcode_is_atomic(u8 opcode)
{
	return opcode == TGW_OP_ATOMIC || opcode == TGW_OP_FETCH;
}

/* The bytes that come with a short one of @length. */
static inline u32 tgw_request_size(u8 opcode, u32 code, u32 length)
{
	if (tgw_opcode_is_atomic(opcode))
		return length * tgw_atomic_arity(code);
	return opcode == TGW_OP_GET ? 0 : length;
}

#endif /* TGW_PROTO_STREAM_H */
