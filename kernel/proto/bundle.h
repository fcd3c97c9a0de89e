/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Short messages that follow one another to a peer share a frame. That spares each
 * an allocation, most of a header, and a turn at the receiver's lock.
 */
#ifndef TGW_PROTO_BUNDLE_H
#define TGW_PROTO_BUNDLE_H

#include "message.h"

/* Starts as zeros. Its user sends it before any other frame, and before unlocking. */
struct tgw_bundle {
	struct tgw_peer *peer;
	struct tgw_frame *frame;
	size_t capacity;
};

/*
 * Adds the message that @send describes, and spends the credit that the caller has
 * checked. Without memory it returns false, and leaves @bundle empty.
 */
bool tgw_bundle_add(struct tgw_bundle *bundle, struct tgw_peer *peer,
		    const struct tgw_cqe *send, const void *bytes);
void tgw_bundle_send(struct tgw_bundle *bundle);

/* Reads one message from the @left bytes at @wire. Returns its size, or -EPROTO. */
int tgw_bundle_parse(struct tgw_message *message,
		     const struct tgw_wire_short *wire, size_t left);

#endif /* TGW_PROTO_BUNDLE_H */
