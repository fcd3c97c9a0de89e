/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Operations that a counter holds until it reaches their threshold.
 */
#ifndef TGW_PROTO_TRIGGER_H
#define TGW_PROTO_TRIGGER_H

#include "op.h"
#include "peer.h"

/* In place of tgw_order_post(). Returns an error, or else has taken @op. */
int tgw_trigger_post(struct tgw_op *op, const struct tgw_trigger *trigger);

/* Follows a change to @counter's value. */
void tgw_triggers_release(struct tgw_counter_state *counter);

/* Returns whether a counter held an operation with @cookie. */
bool tgw_trigger_cancel(struct tgw_core *core, u64 cookie);
void tgw_triggers_cancel_all(struct tgw_counter_state *counter);
void tgw_triggers_purge(struct tgw_peer *peer, int err);

#endif /* TGW_PROTO_TRIGGER_H */
