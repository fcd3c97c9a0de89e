/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The direct path: a short access to a local peer, done at once, with neither
 * core's lock and no frame. It takes only what is sure to succeed, and what
 * nobody has to hear of.
 */
#ifndef TGW_PROTO_DIRECT_H
#define TGW_PROTO_DIRECT_H

#include "peer.h"

/* Follows a change to what is unfinished for @peer, or to the pair's state. */
void tgw_direct_update(struct tgw_peer *peer);

/*
 * Needs no lock. @sqe is well formed, and acts on @length bytes. @payload has its
 * input and gets its output. Returns whether it is done; if not, nothing is.
 */
bool tgw_direct_access(struct tgw_peer *peer, const struct tgw_sqe *sqe,
		       u32 length, void *payload);

#endif /* TGW_PROTO_DIRECT_H */
