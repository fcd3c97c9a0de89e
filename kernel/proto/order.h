/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The gate that everything for a peer passes, and the fences that close it. A
 * fence is a flush of our own, behind which later operations wait.
 */
#ifndef TGW_PROTO_ORDER_H
#define TGW_PROTO_ORDER_H

#include "op.h"
#include "peer.h"

void tgw_order_init(struct tgw_peer *peer);
/* Calls @op->start, now or when no fence is in its way. */
void tgw_order_post(struct tgw_op *op);
/* The same from the midst of any list: a chore, or a worker, will start it. */
void tgw_order_post_soon(struct tgw_op *op, bool by_worker);
/* Starts, without waiting for chores, all that no fence holds. */
void tgw_order_hurry(struct tgw_core *core);
/* Fails what waits at the gate. */
void tgw_order_purge(struct tgw_peer *peer, int err);

#endif /* TGW_PROTO_ORDER_H */
