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

/**
 * struct tgw_host - a network namespace's part in the cluster
 * @net: the namespace; this and the next three never change
 * @incarnation: its name
 * @upcalls: the layer above
 * @transports: tgw_transports, except in unit tests
 * @key: the cluster key, or NULL; key.c has its lock
 * @rails_version: counts changes to its rails, under tgw_links_lock
 * @links: those that have yet to end, which the host's own end waits for
 * @rc_links: those with an rc connection
 */
struct tgw_host {
	struct net *net;
	u64 incarnation;
	const struct tgw_upcalls *upcalls;
	const struct tgw_transport *const *transports;
	struct crypto_shash *key;
	u32 rails_version;
	atomic_t links;
	atomic_t rc_links;
};

/* IPv4 is v4-mapped, and its @length counts the 96 bits of the mapping. */
struct tgw_prefix {
	struct in6_addr ip;
	u8 length;
};

/**
 * struct tgw_rail_config - tgw_rail_add() takes zero as the default
 * @ifindex: the interface; it has no default
 * @locator: where to listen; its hint is unused
 * @subnet: the length of that address's prefix, which tgw_rail_add() sets
 * @transports: a set that must all work; by default, whichever do
 * @dscp: the traffic class
 * @has_service_level: otherwise the fabric chooses
 * @service_level: up to 15
 * @allowed_count: of @allowed
 * @allowed: the hosts to talk to
 */
struct tgw_rail_config {
	int ifindex;
	struct tgw_locator locator;
	u8 subnet;
	u8 transports;
	u8 dscp;
	bool has_service_level;
	u8 service_level;
	unsigned int allowed_count;
	struct tgw_prefix allowed[TGW_RAIL_MAX_PREFIXES];
};

/**
 * struct tgw_outlet - one transport of a rail
 * @rail: whose it is
 * @id: which transport
 * @listener: takes incoming connections, and makes outgoing ones
 * @users: whoever has such a connection; closing waits until they are gone
 * @callers: connections that have yet to say HELLO, under tgw_links_lock
 * @caller_count: how many, likewise
 * @open: new users are welcome; it changes under that lock and the admin lock
 * @listening: from before it is open until its users are gone; under the latter
 * @doomed: its device is going
 */
struct tgw_outlet {
	struct tgw_rail *rail;
	enum tgw_transport_id id;
	struct tgw_listener listener;
	atomic_t users;
	struct list_head callers;
	unsigned int caller_count;
	bool open;
	bool listening;
	bool doomed;
};

/**
 * struct tgw_rail - one address at which a host listens and connects
 * @node: in the list of rails, oldest first, under tgw_links_lock
 * @host: whose it is
 * @slot: below TGW_MAX_RAILS, and unique among the host's rails
 * @config: with the defaults filled in
 * @directory: in sysfs, or NULL
 * @outlets: by transport. With none open, the rail waits for its RDMA device.
 */
struct tgw_rail {
	struct list_head node;
	struct tgw_host *host;
	u8 slot;
	struct tgw_rail_config config;
	struct kobject *directory;
	struct tgw_outlet outlets[TGW_TRANSPORTS];
};

#define tgw_for_each_outlet(outlet, rail) \
	for (outlet = (rail)->outlets;    \
	     outlet < (rail)->outlets + TGW_TRANSPORTS; outlet++)

/* host.c. The namespace's own host, even if its endpoints share another's rails. */
struct tgw_host *tgw_own_host(struct net *net);
/* Removes its rails, and returns after the last upcall of its links. */
void tgw_host_end(struct tgw_host *host);

/* key.c. A @length of zero takes the key away. Connections that are up stay. */
int tgw_host_set_key(struct tgw_host *host, const u8 *bytes, size_t length);

static inline bool tgw_host_has_key(const struct tgw_host *host)
{
	return READ_ONCE(host->key);
}

/* rail_config.c. For administrators: these wait for the network, but no process. */
int tgw_rail_add(struct tgw_host *host, struct tgw_rail_config *config,
		 struct netlink_ext_ack *extack);
/* Adds the rails that the module parameter names. */
int tgw_rails_add_initial(void);

/* rail.c */
int tgw_rail_create(struct tgw_host *host, const struct tgw_rail_config *config,
		    struct netlink_ext_ack *extack);
int tgw_rail_delete(struct tgw_host *host, int ifindex);
void tgw_rails_delete(struct tgw_host *host);
/* Stops at the first call of @visit that fails. It runs under tgw_links_lock. */
int tgw_rails_visit(const struct tgw_host *host,
		    int (*visit)(const struct tgw_rail *rail, void *arg),
		    void *arg);
/* Needs that lock. Returns the host's oldest rail, or the one after @rail. */
struct tgw_rail *tgw_rail_next(const struct tgw_host *host,
			       const struct tgw_rail *rail);
bool tgw_rail_trusts(const struct tgw_rail *rail,
		     const struct tgw_locator *other);
/* The set of its open transports, and that with TGW_HINT_IWARP where due. */
u8 tgw_rail_active(const struct tgw_rail *rail);
u8 tgw_rail_hint(const struct tgw_rail *rail);
/* The name of the RDMA device that it is using, or NULL. */
const char *tgw_rail_device(const struct tgw_rail *rail);
/* Soon: removes the rails whose interface is gone, and closes doomed outlets. */
void tgw_rails_review(void);
int tgw_rails_init(void);
void tgw_rails_exit(void);

#define tgw_for_each_rail(rail, host)                \
	for (rail = tgw_rail_next(host, NULL); rail; \
	     rail = tgw_rail_next(host, rail))

/* outlet.c. Holding needs tgw_links_lock and an open outlet, or an earlier hold. */
void tgw_outlet_init(struct tgw_rail *rail, enum tgw_transport_id id);
int tgw_outlet_listen(struct tgw_outlet *outlet);
void tgw_outlet_shut(struct tgw_outlet *outlet);
void tgw_outlet_unlisten(struct tgw_outlet *outlet);
void tgw_outlet_hold(struct tgw_outlet *outlet);
void tgw_outlet_put(struct tgw_outlet *outlet);
struct tgw_conn *tgw_outlet_connect(struct tgw_outlet *outlet,
				    const struct tgw_locator *to);

#endif /* TGW_LINK_RAIL_H */
