// SPDX-License-Identifier: GPL-2.0-only
/*
 * An endpoint's table of peers. A rank of a large job adds all the others and
 * talks to few, so each stays a small contact until it is used.
 */
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "limits.h"
#include "order.h"
#include "peer.h"

static_assert(sizeof(struct tgw_wire_address) == TGW_ADDRESS_SIZE);

/* The secret is part of the key, so a wrong one cannot spoil the right peer. */
static const struct rhashtable_params name_params = {
	.key_len = sizeof(struct tgw_wire_name),
	.key_offset = offsetof(struct tgw_contact, address.name),
	.head_offset = offsetof(struct tgw_contact, by_name),
};

int tgw_peers_init(struct tgw_core *core)
{
	xa_init_flags(&core->contacts, XA_FLAGS_ACCOUNT);
	xa_init_flags(&core->peers, XA_FLAGS_ACCOUNT);
	return rhashtable_init(&core->contacts_by_name, &name_params);
}

void tgw_peers_destroy(struct tgw_core *core)
{
	struct tgw_contact *contact;
	struct tgw_peer *peer;
	unsigned long number;

	rhashtable_destroy(&core->contacts_by_name);
	xa_for_each(&core->contacts, number, contact) {
		kfree(contact);
		cond_resched();
	}
	xa_destroy(&core->contacts);
	xa_for_each(&core->peers, number, peer) {
		put_pid(peer->process);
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

static struct tgw_contact *contact_find(struct tgw_core *core,
					const struct tgw_wire_name *name)
{
	return rhashtable_lookup_fast(&core->contacts_by_name, name,
				      name_params);
}

static int contact_insert(struct tgw_core *core, struct tgw_contact *contact)
{
	int err;

	/* Stored last: lookups by number take no lock and expect it to stay. */
	err = xa_reserve(&core->contacts, contact->number, TGW_GFP);
	if (err)
		return err;
	if (rhashtable_insert_fast(&core->contacts_by_name, &contact->by_name,
				   name_params))
		return -ENOMEM;
	xa_store(&core->contacts, contact->number, contact, TGW_GFP);
	core->contact_count++;
	return 0;
}

/* Its host may have been given a rail since. */
static void relocate(struct tgw_core *core, struct tgw_contact *contact,
		     const struct tgw_wire_address *address)
{
	struct tgw_peer *peer = tgw_peer_get(core, contact->number);

	if (!address->port || (peer && peer->state != TGW_PEER_IDLE))
		return;
	contact->address = *address;
	if (peer)
		peer->address = *address;
}

struct tgw_contact *tgw_contact_add(struct tgw_core *core,
				    const struct tgw_wire_address *address)
{
	struct tgw_contact *contact;
	int err;

	lockdep_assert_held(&core->lock);
	err = tgw_address_check(address);
	if (err)
		return ERR_PTR(err);

	contact = contact_find(core, &address->name);
	if (contact) {
		relocate(core, contact, address);
		return contact;
	}

	if (core->contact_count >= tgw_limit(peers_per_endpoint) ||
	    core->contact_count == TGW_PEER_ANY)
		return ERR_PTR(-ENOSPC);
	contact = kzalloc(sizeof(*contact), TGW_GFP);
	if (!contact)
		return ERR_PTR(-ENOMEM);
	contact->number = core->contact_count;
	contact->address = *address;
	err = contact_insert(core, contact);
	if (err) {
		kfree(contact);
		return ERR_PTR(err);
	}
	return contact;
}

struct tgw_peer *tgw_peer_find(struct tgw_core *core,
			       const struct tgw_wire_name *name)
{
	struct tgw_contact *contact = contact_find(core, name);

	return contact ? tgw_peer_get(core, contact->number) : NULL;
}

struct tgw_peer *tgw_peer_create(struct tgw_core *core, u32 number, gfp_t gfp)
{
	struct tgw_contact *contact = tgw_contact_get(core, number);
	struct tgw_peer *peer;

	lockdep_assert_held(&core->lock);
	if (!contact)
		return ERR_PTR(-EBADSLT);
	peer = kzalloc(sizeof(*peer), gfp);
	if (!peer)
		return ERR_PTR(-ENOMEM);
	peer->core = core;
	peer->number = number;
	peer->address = contact->address;
	tgw_order_init(peer);
	INIT_LIST_HEAD(&peer->triggered);
	INIT_LIST_HEAD(&peer->backlog);
	INIT_LIST_HEAD(&peer->unfinished);
	INIT_LIST_HEAD(&peer->parting);
	INIT_LIST_HEAD(&peer->receives);
	INIT_LIST_HEAD(&peer->sinks);
	INIT_LIST_HEAD(&peer->parts);
	INIT_LIST_HEAD(&peer->credit.throttled);

	if (xa_insert(&core->peers, number, peer, gfp)) {
		kfree(peer);
		return ERR_PTR(-ENOMEM);
	}
	core->peer_count++;
	return peer;
}
