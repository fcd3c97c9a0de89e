// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding, creating and freeing links.
 *
 * A process can name any incarnation with any locator. So that it cannot spoil
 * another's wire-up, each locator gets a link of its own until one of them has
 * met the host, which supersedes the rest. Such twins have one epoch, so that the
 * host takes their offers for attempts of a single link.
 *
 * A lost link stays in the table until it has reported its loss, and holds back
 * younger ones to the same incarnation. Chains have the youngest link first.
 */
#include <linux/xarray.h>

#include "link/internal.h"

/* For each user: until a link has met its host, that may be an invention. */
#define MAX_UNMET_LINKS 4096
/* So that one user cannot fill what an address may have half-open over there. */
#define MAX_UNMET_LINKS_TO_ADDRESS 8
/* A host can invent incarnations too, and they do meet. */
#define MAX_LINKS_FROM_ADDRESS 128
/* Stands for the hosts that call us. */
#define CALLER TGW_ANY_UID

/* A leaf, but for the spinlocks of links and connections. */
DEFINE_MUTEX(tgw_links_lock);
static DEFINE_HASHTABLE(links, 10);
/* By uid, how many such links it has made. */
static DEFINE_XARRAY(unmet_links);
/* By address, the users' unmet links and all that callers have made. */
static DEFINE_HASHTABLE(counted_links, 10);

static struct tgw_link *link_next_to(struct hlist_node *node,
				     const struct tgw_host *host,
				     u64 incarnation)
{
	struct tgw_link *link =
		hlist_entry_safe(node, typeof(*link), table_node);

	hlist_for_each_entry_from(link, table_node)
		if (link->host == host && link->incarnation == incarnation)
			return link;
	return NULL;
}

#define for_each_link_to(link, host, to)                                      \
	for (link = link_next_to(links[hash_min(to, HASH_BITS(links))].first, \
				 host, to);                                   \
	     link; link = link_next_to((link)->table_node.next, host, to))

/* A link that rests has not heard of the other host's latest rails. */
static bool link_leads_to(const struct tgw_link *link,
			  const struct tgw_locator *locator)
{
	unsigned int i;

	if ((link->met || link->creator == CALLER) &&
	    READ_ONCE(link->state) != TGW_LINK_RESTING)
		return true;
	for (i = 0; i < link->paths.count; i++)
		if (tgw_locator_equal(&link->paths.rails[i], locator))
			return true;
	return false;
}

/* With no @locator, any link that is not lost will do. */
static struct tgw_link *link_find(const struct tgw_host *host, u64 incarnation,
				  const struct tgw_locator *locator)
{
	struct tgw_link *link;

	lockdep_assert_held(&tgw_links_lock);
	for_each_link_to(link, host, incarnation)
		if (!tgw_link_error(link) &&
		    (!locator || link_leads_to(link, locator)))
			return link;
	return NULL;
}

static struct tgw_link *link_oldest_lost(const struct tgw_host *host,
					 u64 incarnation)
{
	struct tgw_link *link, *oldest = NULL;

	for_each_link_to(link, host, incarnation)
		if (tgw_link_error(link))
			oldest = link;
	return oldest;
}

/* Taking one away cannot fail. */
static int count_unmet(u32 uid, int change)
{
	unsigned long count = xa_to_value(xa_load(&unmet_links, uid)) + change;

	lockdep_assert_held(&tgw_links_lock);
	if (count > MAX_UNMET_LINKS)
		return -EDQUOT;
	return xa_err(xa_store(&unmet_links, uid,
			       count ? xa_mk_value(count) : NULL, GFP_KERNEL));
}

static bool address_is_full(const struct tgw_host *host,
			    const struct in6_addr *ip, u32 uid)
{
	unsigned int room = uid == CALLER ? MAX_LINKS_FROM_ADDRESS :
					    MAX_UNMET_LINKS_TO_ADDRESS;
	const struct tgw_link *link;

	hash_for_each_possible(counted_links, link, quota_node,
			       ipv6_addr_hash(ip))
		if (link->host == host && link->creator == uid &&
		    !tgw_link_error(link) &&
		    ipv6_addr_equal(&link->first_ip, ip) && !--room)
			return true;
	return false;
}

static u64 link_choose_epoch(const struct tgw_host *host, u64 incarnation)
{
	struct tgw_link *twin;

	for_each_link_to(twin, host, incarnation)
		if (!twin->met && !tgw_link_error(twin))
			return twin->epoch;
	return tgw_random_id();
}

static struct tgw_link *link_create(struct tgw_host *host, u64 incarnation,
				    const struct tgw_locator *locator, u32 uid)
{
	struct tgw_link *link;
	int err;

	if (address_is_full(host, &locator->ip, uid))
		return ERR_PTR(-EDQUOT);
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	err = link ? count_unmet(uid, 1) : -ENOMEM;
	if (err) {
		kfree(link);
		return ERR_PTR(err);
	}
	link->creator = uid;
	link->first_ip = locator->ip;
	hash_add(counted_links, &link->quota_node,
		 ipv6_addr_hash(&locator->ip));
	kref_init(&link->refs);
	link->host = host;
	atomic_inc(&host->links);
	link->incarnation = incarnation;
	link->epoch = link_choose_epoch(host, incarnation);
	link->task.run = tgw_link_run_task;
	tgw_link_init_work(link);
	tgw_link_init_timers(link);

	spin_lock_init(&link->lock);
	INIT_LIST_HEAD(&link->submitted);
	INIT_LIST_HEAD(&link->submitted_pulls);
	INIT_LIST_HEAD(&link->lookouts);
	mutex_init(&link->mutex);
	INIT_LIST_HEAD(&link->unsent);
	INIT_LIST_HEAD(&link->unacked);
	INIT_LIST_HEAD(&link->runnable_pulls);
	INIT_LIST_HEAD(&link->parked_pulls);
	hash_init(link->stalled_pulls);
	hash_init(link->faults);
	INIT_LIST_HEAD(&link->finished_faults);

	link->locator = *locator;
	link->paths.rails[link->paths.count++] = *locator;
	link->held_back = link_oldest_lost(link->host, incarnation);
	hash_add(links, &link->table_node, incarnation);
	/* So that even a link that nobody starts comes to an end. */
	tgw_link_start_ticks(link);
	return link;
}

static struct tgw_link *link_get(struct tgw_host *host, u64 incarnation,
				 const struct tgw_locator *locator, u32 uid)
{
	struct tgw_link *link = link_find(host, incarnation, locator);

	if (!link) {
		if (!tgw_host_has_rail_to(host, locator, 1))
			return ERR_PTR(-ENETUNREACH);
		link = link_create(host, incarnation, locator, uid);
		if (IS_ERR(link))
			return link;
	}
	link->shared |= uid != link->creator;
	kref_get(&link->refs);
	/* It may be new, or resting. */
	if (atomic_inc_return(&link->watchers) == 1)
		tgw_link_kick(link);
	tgw_link_start_ticks(link);
	return link;
}

struct tgw_link *tgw_link_get(struct tgw_host *host, u64 incarnation,
			      const struct tgw_locator *locator, u32 uid)
{
	struct tgw_link *link;

	mutex_lock(&tgw_links_lock);
	link = link_get(host, incarnation, locator, uid);
	mutex_unlock(&tgw_links_lock);
	return link;
}

/* Returns the link for a host that called at @outlet, or NULL. It is not watched. */
struct tgw_link *tgw_link_find_caller(struct tgw_outlet *outlet,
				      u64 incarnation,
				      const struct tgw_locator *locator,
				      bool create)
{
	struct tgw_host *host = outlet->rail->host;
	struct tgw_link *link;

	mutex_lock(&tgw_links_lock);
	link = link_find(host, incarnation, locator);
	/* It may call from another of its rails than the one we know of. */
	if (!link)
		link = link_find(host, incarnation, NULL);
	if (!link && create && outlet->open)
		link = link_create(host, incarnation, locator, CALLER);
	if (IS_ERR(link))
		link = NULL;
	if (link)
		kref_get(&link->refs);
	mutex_unlock(&tgw_links_lock);
	return link;
}

static void link_free(struct kref *refs)
{
	struct tgw_link *link = container_of(refs, struct tgw_link, refs);

	mutex_destroy(&link->mutex);
	kfree(link);
}

void tgw_link_unref(struct tgw_link *link)
{
	kref_put(&link->refs, link_free);
}

/* The first watcher comes through tgw_link_get() or an upcall; both tick. */
void tgw_link_hold(struct tgw_link *link)
{
	kref_get(&link->refs);
	atomic_inc(&link->watchers);
}

void tgw_link_put(struct tgw_link *link)
{
	/* Pairs with tgw_link_in_use(). */
	atomic_dec_return_release(&link->watchers);
	tgw_link_unref(link);
}

struct tgw_host *tgw_link_host(const struct tgw_link *link)
{
	return link->host;
}

u64 tgw_link_incarnation(const struct tgw_link *link)
{
	return link->incarnation;
}

u32 tgw_link_sole_user(const struct tgw_link *link)
{
	u32 uid;

	mutex_lock(&tgw_links_lock);
	uid = link->met || link->shared ? TGW_ANY_UID : link->creator;
	mutex_unlock(&tgw_links_lock);
	return uid;
}

bool tgw_link_is_superseded(const struct tgw_link *link)
{
	return tgw_link_error(link) == -EREMCHG;
}

static void link_meet(struct tgw_link *link)
{
	struct tgw_link *other;

	if (!link->met)
		count_unmet(link->creator, -1);
	if (link->creator != CALLER)
		hash_del(&link->quota_node);
	link->met = true;
	for_each_link_to(other, link->host, link->incarnation)
		if (other != link)
			tgw_link_lose(other,
				      other->met ? -EHOSTUNREACH : -EREMCHG);
}

/*
 * The link has exchanged HELLOs, so no other can lead to that host. If it is lost,
 * perhaps to a twin, it must send nothing, and this returns why.
 */
int tgw_link_meet(struct tgw_link *link)
{
	int err;

	mutex_lock(&tgw_links_lock);
	err = tgw_link_error(link);
	if (!err)
		link_meet(link);
	mutex_unlock(&tgw_links_lock);
	return err;
}

/* Takes a lost link out of the table, and lets its successors start. */
void tgw_link_unlist(struct tgw_link *link)
{
	struct tgw_link *other, *barrier;

	mutex_lock(&tgw_links_lock);
	hash_del(&link->table_node);
	hash_del(&link->quota_node);
	if (!link->met)
		count_unmet(link->creator, -1);
	barrier = link_oldest_lost(link->host, link->incarnation);
	for_each_link_to(other, link->host, link->incarnation) {
		if (other == barrier)
			barrier = NULL;
		if (barrier || !other->held_back)
			continue;
		/* Orders the upcalls; pairs with tgw_link_held_back(). */
		smp_store_release(&other->held_back, false);
		tgw_link_kick(other);
	}
	mutex_unlock(&tgw_links_lock);
}

/* Has the host's links leave shut outlets and spread the news, or else ends them. */
void tgw_links_follow_rails(struct tgw_host *host)
{
	struct tgw_link *link;
	unsigned int bucket;

	lockdep_assert_held(&tgw_links_lock);
	WRITE_ONCE(host->rails_version, host->rails_version + 1);
	hash_for_each(links, bucket, link, table_node) {
		if (link->host != host)
			continue;
		if (tgw_host_has_rail_to(host, link->paths.rails,
					 link->paths.count))
			tgw_link_kick(link);
		else
			tgw_link_lose(link, -ENETUNREACH);
	}
}

/* @visit runs under tgw_links_lock. */
void tgw_links_visit(void (*visit)(struct tgw_link *link, void *arg), void *arg)
{
	struct tgw_link *link;
	unsigned int bucket;

	mutex_lock(&tgw_links_lock);
	hash_for_each(links, bucket, link, table_node)
		visit(link, arg);
	mutex_unlock(&tgw_links_lock);
}

/* The cursor's high half is a bucket, and its low half a place in that. */
int tgw_links_report(const struct tgw_host *host, unsigned long *cursor,
		     int (*visit)(const struct tgw_link_report *report,
				  void *arg),
		     void *arg)
{
	struct tgw_link_report report;
	struct tgw_link *link;
	int err = 0;

	while (!err && upper_32_bits(*cursor) < HASH_SIZE(links)) {
		u32 bucket = upper_32_bits(*cursor), place = 0;

		mutex_lock(&tgw_links_lock);
		hlist_for_each_entry(link, &links[bucket], table_node) {
			if ((host && link->host != host) ||
			    place++ < lower_32_bits(*cursor))
				continue;
			tgw_link_describe(link, &report);
			err = visit(&report, arg);
			if (err)
				break;
			++*cursor;
		}
		mutex_unlock(&tgw_links_lock);
		if (!err)
			*cursor = (bucket + 1UL) << 32;
	}
	return err;
}
