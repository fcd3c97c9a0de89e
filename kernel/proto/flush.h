/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A flush has a child for each peer, and that has one for each stream.
 *
 * The flush of the messages follows the earlier sends through a peer's backlog
 * and its list of unfinished operations. It completes at the head of that list,
 * once the peer has confirmed as many messages as went before it.
 */
#ifndef TGW_PROTO_FLUSH_H
#define TGW_PROTO_FLUSH_H

#include "op.h"
#include "peer.h"

/* Flushes @op->peer, or every peer if that is NULL. */
void tgw_flush_post(struct tgw_op *op);
/* These two leave out what waits behind a fence. */
void tgw_flush_start(struct tgw_op *op);
bool tgw_flush_has_work(const struct tgw_peer *peer);

/* A send or request has failed with -ECONNRESET, perhaps ahead of the peer's CLOSE. */
void tgw_flush_note_reset(const struct tgw_op *op);
/* For a flush that nothing holds up any more. */
void tgw_flush_end(struct tgw_op *op);

/* @op has reached the head of the backlog. */
void tgw_flush_depart(struct tgw_op *op);
bool tgw_flush_is_confirmed(const struct tgw_op *op);
/* Completes the flushes that nothing holds up any more. */
void tgw_flush_advance(struct tgw_peer *peer);

#endif /* TGW_PROTO_FLUSH_H */
