/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Building frames, and checking and dispatching those that arrive.
 */
#ifndef TGW_PROTO_FRAME_H
#define TGW_PROTO_FRAME_H

#include "peer.h"

/* The memory that a FINISH takes while it waits. */
#define TGW_FINISH_COST \
	(sizeof(struct tgw_frame) + sizeof(struct tgw_wire_control))

/* Anything that the wire has no word for becomes "closed". */
u32 tgw_status_to_wire(int err);
/* For a transfer, whose two buffers the peer sees from the other side. */
u32 tgw_status_for_peer(int err);
int tgw_status_from_wire(u32 status);

/* A zeroed frame that is charged to @core. Never fails. */
struct tgw_frame *tgw_frame_alloc(struct tgw_core *core, size_t length);
void tgw_frame_send_control(struct tgw_peer *peer, enum tgw_frame_type type,
			    u8 flags, u32 value, u32 detail);
/* Does nothing once either side has closed. */
void tgw_frame_send_finish(struct tgw_peer *peer, u32 send_id, int err);

/*
 * @length covers a header at least, and an OPEN is whole and has passed
 * tgw_pair_check_open(). @link is NULL for a local sender.
 */
void tgw_frame_receive(struct tgw_core *core, struct tgw_link *link,
		       const void *bytes, size_t length);

#endif /* TGW_PROTO_FRAME_H */
