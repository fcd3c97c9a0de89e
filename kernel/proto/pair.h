/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How a pair of endpoints starts and ends.
 */
#ifndef TGW_PROTO_PAIR_H
#define TGW_PROTO_PAIR_H

#include "peer.h"

/*
 * Starts wire-up if it has not started. From then on we learn of the peer's
 * death. Returns 0 or why there is no pair; no rail and no memory can pass.
 */
int tgw_pair_watch(struct tgw_peer *peer);
/* Why @open would be refused, or 0. Needs no lock. */
int tgw_pair_check_open(const struct tgw_core *core,
			const struct tgw_link *link,
			const struct tgw_wire_open *open);
/* Starts the wire-up again, as its link is superseded and never sent the OPEN. */
void tgw_pair_reopen(struct tgw_peer *peer);

/* For the frames OPEN, ACCEPT and CLOSE. */
void tgw_pair_answer(struct tgw_core *core, struct tgw_link *link,
		     const struct tgw_wire_open *open);
void tgw_pair_accepted(struct tgw_peer *peer, u32 remote_number);
void tgw_pair_closed(struct tgw_peer *peer, int err, bool parting);
/* Needs no lock. */
void tgw_pair_refuse(struct tgw_host *host, struct tgw_link *link,
		     const struct tgw_wire_open *open, int err,
		     struct tgw_batch *batch);

/* The peer is gone: fails what depends on it, and raises the event. */
void tgw_pair_fail(struct tgw_peer *peer, int err);
/* The peer broke the protocol: tells it so, and fails the pair. */
void tgw_pair_abort(struct tgw_peer *peer);

/* Our endpoint has closed. */
void tgw_pair_part(struct tgw_peer *peer);
/* Says goodbye to an open peer, for good if no frame is left to send. */
void tgw_pair_say_goodbye(struct tgw_peer *peer);

#endif /* TGW_PROTO_PAIR_H */
