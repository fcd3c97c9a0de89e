/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What an endpoint knows of another. The two peers that point at each other
 * are a pair. Letters cite the ordering points in tagwire_rings.h.
 */
#ifndef TGW_PROTO_PEER_H
#define TGW_PROTO_PEER_H

#include <linux/tagwire_netlink.h>

#include "core.h"
#include "upcalls.h"

struct tgw_lane_state;
struct tgw_stream;

/* All that is kept of a peer until its first use. Guarded by the core's lock. */
struct tgw_contact {
	struct tgw_wire_address address;
	struct rhash_head by_name;
	u32 number;

	/* These two need no lock. */
	atomic_long_t inbox_bytes; /* that links have left there */
	bool flooded; /* those were too many, so its frames are dropped */
};

/* Guarded by the core's lock. Counts of messages wrap. */
struct tgw_peer {
	struct tgw_core *core;
	u32 number;
	struct tgw_wire_address address;

	enum tgw_peer_state state;
	int error; /* why it is dead */
	int send_error; /* why it takes no messages; may come earlier */
	u32 remote_number; /* the other side's for us, once open */
	struct tgw_core *local; /* one of these two, while opening or open */
	struct tgw_link *link;
	struct tgw_debt debt; /* on @link */
	struct pid *process; /* of a local peer of the same user, once open */

	struct list_head triggered; /* operations that wait for a counter */
	struct list_head fenced; /* those that wait at the gate */
	bool fencing; /* the first one's flush is under way */
	struct tgw_chore gate; /* starts them */

	struct tgw_stream *streams; /* NULL until a request is made either way */
	struct tgw_core __rcu *direct; /* @local, while the direct path is open */
	u32 settled_active; /* active messages served, other than from a lane */

	struct list_head backlog; /* sends and flushes yet to go out */
	struct list_head unfinished; /* those that await an answer */
	struct list_head parting; /* frames that outlive our endpoint */
	bool announced_parting;
	bool lost_sends; /* so every later flush fails */
	bool loss_reported; /* by a flush of all peers */
	bool reset; /* an operation has failed because the peer is dying */
	u32 reset_serial; /* of the oldest such one */
	u32 issued; /* (H): what must settle before the lane is used again */
	u32 confirmed; /* messages that the other side is known to have seen */

	struct list_head receives; /* queued, from this peer alone */
	struct list_head sinks; /* operations that are pulling */
	struct list_head parts; /* not yet reported, in the order of matching */
	u32 settled; /* frames of messages that were matched or held */
	u32 matched; /* messages, from a lane too, that met a receive */
	size_t announcements; /* rendezvous messages in the matching queue */
	struct tgw_credit credit;

	/* These belong to the layer above. */
	struct tgw_lane_state *lane_in;
	struct tgw_lane_state *lane_out;
	u8 bell;
};

int tgw_peers_init(struct tgw_core *core);
void tgw_peers_destroy(struct tgw_core *core);

int tgw_address_check(const struct tgw_wire_address *address);
/* Finds or creates the contact. Returns an ERR_PTR() on failure. */
struct tgw_contact *tgw_contact_add(struct tgw_core *core,
				    const struct tgw_wire_address *address);

/* Needs no lock, and neither does reading the name in its address. */
static inline struct tgw_contact *tgw_contact_get(struct tgw_core *core,
						  u32 number)
{
	return xa_load(&core->contacts, number);
}

/* NULL for a peer that was never used. */
struct tgw_peer *tgw_peer_find(struct tgw_core *core,
			       const struct tgw_wire_name *name);
struct tgw_peer *tgw_peer_create(struct tgw_core *core, u32 number, gfp_t gfp);

/* NULL for a peer that was never used. Needs no lock. */
static inline struct tgw_peer *tgw_peer_get(struct tgw_core *core, u32 number)
{
	return xa_load(&core->peers, number);
}

/* The same under the lock, and quicker for the peer of the last such call. */
static inline struct tgw_peer *tgw_peer_recall(struct tgw_core *core,
					       u32 number)
{
	if (!core->last_peer || core->last_peer->number != number)
		core->last_peer = tgw_peer_get(core, number);
	return core->last_peer;
}

/* Creates the peer the first time. Fails with ERR_PTR(-EBADSLT or -ENOMEM). */
static inline struct tgw_peer *tgw_peer_use(struct tgw_core *core, u32 number)
{
	return tgw_peer_recall(core, number) ?:
		       tgw_peer_create(core, number, TGW_GFP);
}

/* (H): the lane to @peer stays closed until all that was issued has settled. */
static inline void tgw_peer_issue(struct tgw_peer *peer, int change)
{
	peer->issued += change;
	if (peer->lane_out)
		tgw_endpoint_update_lanes(peer);
}

static inline u64 tgw_peer_scope(const struct tgw_peer *peer)
{
	return (u64)peer->number << TGW_SCOPE_PEER_SHIFT;
}

static inline u64 tgw_peer_class_scope(const struct tgw_peer *peer, u64 kind)
{
	return tgw_peer_scope(peer) | kind << TGW_SCOPE_CLASS_SHIFT;
}

static inline u32 tgw_key_peer(const struct tgw_key *key)
{
	return (key->scope & TGW_SCOPE_PEER) >> TGW_SCOPE_PEER_SHIFT;
}

static inline u8 tgw_key_class(const struct tgw_key *key)
{
	return key->scope >> TGW_SCOPE_CLASS_SHIFT;
}

static inline bool tgw_class_is_matched(u8 class)
{
	return class == TGW_CLASS_TAGGED || class == TGW_CLASS_UNTAGGED;
}

/* @key of an operation as others may see it: with a tag only if that is one. */
static inline struct tgw_key tgw_key_censor(u8 opcode,
					    const struct tgw_key *key)
{
	struct tgw_key shown = *key;

	if (tgw_key_class(key) >= TGW_CLASS_ACCESS ||
	    (opcode >= TGW_OP_PUT && opcode != TGW_EVENT_ACTIVE)) {
		shown.tag = 0;
		shown.scope &= TGW_SCOPE_PEER | TGW_SCOPE_CLASS;
	}
	return shown;
}

#endif /* TGW_PROTO_PEER_H */
