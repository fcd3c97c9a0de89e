/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Receives: bringing them together with messages.
 */
#ifndef TGW_PROTO_RECV_H
#define TGW_PROTO_RECV_H

#include "message.h"
#include "op.h"

/*
 * What a receive of @key under @mask meets now: the oldest held message that it
 * matches, an ERR_PTR() if it is invalid or its source is gone, or NULL if it
 * has to wait, in which case its source is watched.
 */
struct tgw_message *tgw_recv_look(struct tgw_core *core,
				  const struct tgw_key *key,
				  const struct tgw_key *mask);
/* Takes what tgw_recv_look() found out of the queue, to be delivered. */
void tgw_recv_unhold(struct tgw_message *message);
/* Matches or queues @op, whose result holds its key. */
void tgw_recv_post(struct tgw_op *op, const struct tgw_key *mask);
/* Returns -EALREADY if no queued receive has @cookie. */
int tgw_recv_cancel(struct tgw_core *core, u64 cookie);

/* Takes a held message out of matching. Returns 0 or -ENOMEM. */
int tgw_recv_claim(struct tgw_message *message, u64 *claim);
/* Returns a claim on a message that takes no part in matching. */
u64 tgw_recv_set_aside(struct tgw_message *message);
void tgw_recv_post_claimed(struct tgw_op *op, u64 claim);

/* Matches or holds a message that is on the caller's stack. */
void tgw_recv_arrive(struct tgw_message *message);

/* Forgets the unmatched rendezvous messages of @peer, whose data is gone. */
void tgw_recv_drop_announcements(struct tgw_peer *peer);
/* Fails the receives that only the dead @peer could have matched. */
void tgw_recv_fail_directed(struct tgw_peer *peer);
/* Fails the queued receives, and drops the held and claimed messages. */
void tgw_recv_close(struct tgw_core *core);

#endif /* TGW_PROTO_RECV_H */
