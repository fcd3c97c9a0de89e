/* SPDX-License-Identifier: GPL-2.0-only */
/* Hosts, and the network interfaces that an administrator gave them. */
#ifndef TGW_LINK_RAIL_H
#define TGW_LINK_RAIL_H

#include <linux/netlink.h>
#include <linux/tagwire_netlink.h>

#include "link/link.h"
#include "transport/transport.h"

/* The layer above: the tgw_proto_link_*() functions, except in unit tests. */
struct tgw_upcalls {
	void (*frame)(struct tgw_link *link, const void *bytes, size_t length,
		      struct tgw_batch *batch);
	void (*lost)(struct tgw_link *link, int err, struct tgw_batch *batch);
	struct tgw_bulk *(*source)(struct tgw_link *link,
				   const struct tgw_source_name *name);
};

/* Never changes once it is set up. */
struct tgw_host {
	struct net *net;
	u64 incarnation;
	const struct tgw_upcalls *upcalls;
};

/* IPv4 is v4-mapped, and its @length counts the 96 bits of the mapping. */
struct tgw_prefix {
	struct in6_addr ip;
	u8 length;
};

/* tgw_rail_add() takes zero as the default for all but @ifindex. */
struct tgw_rail_config {
	int ifindex;
	struct tgw_locator locator;
	unsigned int allowed_count;
	struct tgw_prefix allowed[TGW_RAIL_MAX_PREFIXES];
};

/**
 * struct tgw_rail - one address at which a host listens and connects
 * @node: in the list of rails, oldest first, under tgw_links_lock
 * @host: whose it is
 * @transport: what it speaks
 * @config: with the defaults filled in
 * @listener: takes incoming connections
 * @users: links and callers; removal ends them, and waits until they are gone
 * @callers: connections that have yet to say HELLO, under tgw_links_lock
 * @caller_count: how many, likewise
 * @open: new users are welcome, likewise
 * @doomed: its device is going
 */
struct tgw_rail {
	struct list_head node;
	struct tgw_host *host;
	const struct tgw_transport *transport;
	struct tgw_rail_config config;
	struct tgw_listener listener;
	atomic_t users;
	struct list_head callers;
	unsigned int caller_count;
	bool open;
	bool doomed;
};

/* For administrators. These wait for the network, but for no process. */
int tgw_rail_add(struct tgw_host *host, struct tgw_rail_config *config,
		 struct netlink_ext_ack *extack);
int tgw_rail_create(struct tgw_host *host,
		    const struct tgw_transport *transport,
		    const struct tgw_rail_config *config,
		    struct netlink_ext_ack *extack);
int tgw_rail_delete(struct tgw_host *host, int ifindex);
/* Stops at the first call of @visit that fails. It runs under a leaf lock. */
int tgw_rails_visit(const struct tgw_host *host,
		    int (*visit)(const struct tgw_rail *rail, void *arg),
		    void *arg);

/* The first two need tgw_links_lock; only an open rail may be held. */
struct tgw_rail *tgw_rail_towards(const struct tgw_host *host,
				  const struct tgw_locator *locator);
void tgw_rail_hold(struct tgw_rail *rail);
void tgw_rail_put(struct tgw_rail *rail);
struct tgw_conn *tgw_rail_connect(const struct tgw_rail *rail,
				  const struct tgw_locator *to);

int tgw_rails_init(void);
void tgw_rails_exit(void);
/* Adds the rails that the module parameter names. */
int tgw_rails_add_initial(void);

#endif /* TGW_LINK_RAIL_H */
