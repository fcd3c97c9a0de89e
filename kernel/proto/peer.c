// SPDX-License-Identifier: GPL-2.0-only
/*
 * An endpoint's table of peers.
 */
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "order.h"
#include "peer.h"

#define PEERS_MAX SZ_1M

static_assert(PEERS_MAX < TGW_PEER_ANY);
static_assert(sizeof(struct tgw_wire_address) == TGW_ADDRESS_SIZE);

/* The secret is part of the key, so a wrong one cannot spoil the right peer. */
static const struct rhashtable_params name_params = {
	.key_len = sizeof(struct tgw_wire_name),
	.key_offset = offsetof(struct tgw_peer, address.name),
	.head_offset = offsetof(struct tgw_peer, by_name),
};

int tgw_peers_init(struct tgw_core *core)
{
	xa_init_flags(&core->peers, XA_FLAGS_ACCOUNT);
	return rhashtable_init(&core->peers_by_name, &name_params);
}

void tgw_peers_destroy(struct tgw_core *core)
{
	struct tgw_peer *peer;
	unsigned long number;

	rhashtable_destroy(&core->peers_by_name);
	xa_for_each(&core->peers, number, peer) {
		kvfree(peer->streams);
		kfree(peer);
		cond_resched();
	}
	xa_destroy(&core->peers);
}

int tgw_address_check(const struct tgw_wire_address *address)
{
	if (le16_to_cpu(address->magic) != TGW_ADDRESS_MAGIC)
		return -EINVAL;
	if (address->version != TGW_ADDRESS_VERSION)
		return -EPROTONOSUPPORT;
	return address->name.incarnation && address->name.id ? 0 : -EINVAL;
}

struct tgw_peer *tgw_peer_find(struct tgw_core *core,
			       const struct tgw_wire_name *name)
{
	return rhashtable_lookup_fast(&core->peers_by_name, name, name_params);
}

static int peer_insert(struct tgw_core *core, struct tgw_peer *peer)
{
	int err;

	/* Stored last: lookups by number take no lock and expect it to stay. */
	err = xa_reserve(&core->peers, peer->number, TGW_GFP);
	if (err)
		return err;
	if (rhashtable_insert_fast(&core->peers_by_name, &peer->by_name,
				   name_params))
		return -ENOMEM;
	xa_store(&core->peers, peer->number, peer, TGW_GFP);
	core->peer_count++;
	return 0;
}

struct tgw_peer *tgw_peer_add(struct tgw_core *core,
			      const struct tgw_wire_address *address)
{
	struct tgw_peer *peer;
	int err;

	lockdep_assert_held(&core->lock);
	err = tgw_address_check(address);
	if (err)
		return ERR_PTR(err);

	peer = tgw_peer_find(core, &address->name);
	if (peer) {
		/* Its host may have been given a rail since. */
		if (peer->state == TGW_PEER_IDLE && address->port)
			peer->address = *address;
		return peer;
	}

	if (core->peer_count == PEERS_MAX)
		return ERR_PTR(-ENOSPC);
	peer = kzalloc(sizeof(*peer), TGW_GFP);
	if (!peer)
		return ERR_PTR(-ENOMEM);
	peer->core = core;
	peer->number = core->peer_count;
	peer->address = *address;
	tgw_order_init(peer);
	INIT_LIST_HEAD(&peer->triggered);
	INIT_LIST_HEAD(&peer->backlog);
	INIT_LIST_HEAD(&peer->unfinished);
	INIT_LIST_HEAD(&peer->parting);
	INIT_LIST_HEAD(&peer->receives);
	INIT_LIST_HEAD(&peer->sinks);
	INIT_LIST_HEAD(&peer->parts);
	INIT_LIST_HEAD(&peer->credit.throttled);

	err = peer_insert(core, peer);
	if (err) {
		kfree(peer);
		return ERR_PTR(err);
	}
	return peer;
}
