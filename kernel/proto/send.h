/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sends, from a peer's backlog until they finish.
 */
#ifndef TGW_PROTO_SEND_H
#define TGW_PROTO_SEND_H

#include "bundle.h"
#include "op.h"
#include "peer.h"

/*
 * The caller has set @op's peer, flags, key, data and length. With
 * TGW_SQE_INLINE the message is at @bytes, else in @op's buffer. Returns -ENOMEM,
 * or 0 when it is ready for tgw_order_post().
 */
int tgw_send_prepare(struct tgw_op *op, const void *bytes);
/* Whether nothing would hold up a short send. */
bool tgw_send_has_clear_way(const struct tgw_peer *peer);
/*
 * Adds such a send, which needs no answer, to @bundle. It is then complete, and has
 * needed no operation. Returns false for lack of memory.
 */
bool tgw_send_at_once(struct tgw_bundle *bundle, struct tgw_peer *peer,
		      const struct tgw_cqe *send, const void *bytes);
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

/* The rest serve requests too. */

/* Returns whether @op may join a backlog. If not, it has ended. */
bool tgw_send_admit(struct tgw_op *op);
void tgw_send_leave_backlog(struct tgw_op *op);
/* Follows the pumping of a @backlog that an operation has just joined. */
void tgw_send_note_stall(struct list_head *backlog);
/* What those in @backlog, which is one of @peer's, wait for. */
enum tgw_wait_reason tgw_send_stall(const struct tgw_peer *peer,
				    const struct list_head *backlog);
/* @op is going out. @kind is TGW_STAT_SEND, or its like for a request. */
void tgw_send_count(const struct tgw_op *op, enum tgw_stat kind, bool is_short);
int tgw_send_alloc_frame(struct tgw_op *op, size_t length);
/* Brings in the rest of the buffer. Returns -EAGAIN if @resume will follow. */
int tgw_send_fault(struct tgw_op *op, void (*resume)(struct tgw_op *op));

#endif /* TGW_PROTO_SEND_H */
