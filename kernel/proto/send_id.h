/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ids by which a peer names our operations: in FINISH, and in a pull from their
 * buffers.
 */
#ifndef TGW_PROTO_SEND_ID_H
#define TGW_PROTO_SEND_ID_H

#include "op.h"
#include "peer.h"

int tgw_send_assign_id(struct tgw_op *op);
/* After these, nobody can start to read @op's buffer. */
void tgw_send_withdraw_id(struct tgw_op *op);
void tgw_send_pass_id(struct tgw_op *op, struct tgw_op *heir);
/* Also fails @op, and drops a use. It retires only after the unlock. */
void tgw_send_abandon(struct tgw_op *op, int err);

/*
 * Returns a use of the buffer that was announced as @id over @link (NULL for a
 * local peer), or NULL. Needs no lock.
 */
struct tgw_bulk *tgw_send_source(struct tgw_core *core, u32 id,
				 const struct tgw_link *link);

#endif /* TGW_PROTO_SEND_ID_H */
