/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sends, from a peer's backlog until they finish.
 */
#ifndef TGW_PROTO_SEND_H
#define TGW_PROTO_SEND_H

#include "op.h"
#include "peer.h"

/*
 * The caller has set @op's peer, flags, key, data and length. With
 * TGW_SQE_INLINE the message is at @bytes, else in @op's buffer.
 */
void tgw_send_post(struct tgw_op *op, const void *bytes);
/* Sends as much of what waits as the credits allow. */
void tgw_send_pump(struct tgw_peer *peer);
/* For a FINISH frame. Returns -EPROTO if @peer was never sent @id. */
int tgw_send_finish(struct tgw_peer *peer, u32 id, int err);

/* Fails every send and flush, and drops the parting frames. */
void tgw_send_purge(struct tgw_peer *peer, int err);
/* Starts to copy, and to page in, the sends that tgw_send_park() will keep. */
void tgw_send_fill_backlogs(struct tgw_core *core);
/* Turns the sends that need no answer into parting frames; fails the rest. */
void tgw_send_park(struct tgw_peer *peer);

/*
 * Returns a use of the buffer that was announced as @id over @link (NULL for a
 * local peer), or NULL. Needs no lock.
 */
struct tgw_bulk *tgw_send_source(struct tgw_core *core, u32 id,
				 const struct tgw_link *link);

#endif /* TGW_PROTO_SEND_H */
