/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A message at its receiver. It arrives on the stack, with its bytes still in a
 * frame or lane, and is copied only if it has to outlive that call.
 */
#ifndef TGW_PROTO_MESSAGE_H
#define TGW_PROTO_MESSAGE_H

#include "peer.h"

struct tgw_message {
	struct tgw_held held;
	struct tgw_peer *peer;
	u64 length;
	u64 data;
	const void *bytes;
	u32 send_id;
	u32 sequence; /* in its pair, for traces; 0 from a lane */
	u32 since; /* the low bits of jiffies when it was kept */
	u8 flags; /* TGW_MESSAGE_* */
	bool kept;
};

/* How many of its bytes came with it. */
static inline u64 tgw_message_size(const struct tgw_message *message)
{
	return message->flags & TGW_MESSAGE_RENDEZVOUS ? 0 : message->length;
}

/* Returns a version that lasts until it is released, and counts as held. */
struct tgw_message *tgw_message_keep(struct tgw_message *message);
void tgw_message_release(struct tgw_message *message);

#endif /* TGW_PROTO_MESSAGE_H */
