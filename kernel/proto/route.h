/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gets frames and bulk data to a peer, by direct call or over a link. Elsewhere
 * the protocol asks which only to take a short cut.
 */
#ifndef TGW_PROTO_ROUTE_H
#define TGW_PROTO_ROUTE_H

#include "op.h"
#include "peer.h"

/* Above this, one copy by rendezvous beats two copies through a frame. */
#define TGW_LOCAL_EAGER_MAX SZ_16K

bool tgw_route_is_local(const struct tgw_core *core,
			const struct tgw_wire_address *address);
size_t tgw_route_eager_max(const struct tgw_peer *peer);

/*
 * @link is where the peer's OPEN came from, or else NULL. Fails with
 * -ECONNREFUSED if a local peer is not there.
 */
int tgw_route_open(struct tgw_peer *peer, struct tgw_link *link);
void tgw_route_close(struct tgw_peer *peer);

/* Fills in the header's addressing, and takes @frame. */
void tgw_route_send(struct tgw_peer *peer, struct tgw_frame *frame);
/* A frame of @type has come. -EPROTO if its host sends on and acknowledges nothing. */
int tgw_route_charge(struct tgw_peer *peer, u8 type);
/* Takes a complete frame for an endpoint that is no peer. Needs no lock. */
void tgw_route_refuse(struct tgw_host *host, struct tgw_link *link,
		      struct tgw_frame *frame, struct tgw_batch *batch);

/* Fills @op's buffer from what its peer offers as @id, and then ends @op. */
void tgw_route_pull(struct tgw_op *op, u32 id);
/* For such an operation when it retires: tells the peer how it went. */
void tgw_route_end_pull(struct tgw_op *op);
/* These fail one operation that is pulling, or all. They retire soon. */
void tgw_route_stop_pull(struct tgw_op *op, int err);
void tgw_route_stop_pulls(struct tgw_peer *peer, int err);

/* For a peer on another host; see tgw_link_add_lookout(). */
bool tgw_route_add_lookout(struct tgw_peer *peer, struct tgw_lookout *lookout);
/* Polls the link that was last in use. Call it with no lock held. */
void tgw_route_poll(struct tgw_core *core, struct tgw_batch *batch);

/* Whether there is such a link. Needs no lock. */
static inline bool tgw_route_can_poll(const struct tgw_core *core)
{
	return READ_ONCE(core->recent_link);
}

#endif /* TGW_PROTO_ROUTE_H */
