// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding, creating and freeing links.
 *
 * A lost link stays in the table until it has reported its loss. Chains have
 * the newest link first, so of those to one incarnation only the first can be
 * alive, and only the last is not held back.
 */
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "link/internal.h"

/* A leaf, but for the spinlocks of links and connections. */
DEFINE_MUTEX(tgw_links_lock);
static DEFINE_HASHTABLE(links, 10);

static bool link_joins(const struct tgw_link *link, const struct tgw_host *host,
		       u64 incarnation)
{
	return link->host == host && link->incarnation == incarnation;
}

static struct tgw_link *link_newest(const struct tgw_host *host,
				    u64 incarnation)
{
	struct tgw_link *link;

	lockdep_assert_held(&tgw_links_lock);
	hash_for_each_possible(links, link, table_node, incarnation)
		if (link_joins(link, host, incarnation))
			return link;
	return NULL;
}

static struct tgw_link *link_alive(const struct tgw_host *host, u64 incarnation)
{
	struct tgw_link *link = link_newest(host, incarnation);

	return link && !tgw_link_error(link) ? link : NULL;
}

static struct tgw_link *link_create(struct tgw_rail *rail, u64 incarnation,
				    const struct tgw_locator *locator)
{
	struct tgw_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return NULL;
	kref_init(&link->refs);
	link->host = rail->host;
	link->incarnation = incarnation;
	link->epoch = tgw_random_id();
	link->task.run = tgw_link_run_task;
	tgw_link_init_work(link);

	spin_lock_init(&link->lock);
	INIT_LIST_HEAD(&link->submitted);
	INIT_LIST_HEAD(&link->submitted_pulls);
	INIT_LIST_HEAD(&link->lookouts);
	mutex_init(&link->mutex);
	INIT_LIST_HEAD(&link->unsent);
	INIT_LIST_HEAD(&link->unacked);
	INIT_LIST_HEAD(&link->runnable_pulls);
	INIT_LIST_HEAD(&link->parked_pulls);
	INIT_LIST_HEAD(&link->running_faults);
	INIT_LIST_HEAD(&link->finished_faults);

	tgw_rail_hold(rail);
	link->rail = rail;
	link->locator = *locator;
	link->held_back = link_newest(link->host, incarnation);
	hash_add(links, &link->table_node, incarnation);
	/* So that even a link that nobody starts comes to an end. */
	tgw_link_start_ticks(link);
	return link;
}

static struct tgw_link *link_get(struct tgw_host *host, u64 incarnation,
				 const struct tgw_locator *locator)
{
	struct tgw_link *link = link_alive(host, incarnation);

	if (!link) {
		struct tgw_rail *rail = tgw_rail_towards(host, locator);

		if (!rail)
			return ERR_PTR(-ENETUNREACH);
		link = link_create(rail, incarnation, locator);
		if (!link)
			return ERR_PTR(-ENOMEM);
		tgw_link_kick(link);
	}
	tgw_link_hold(link);
	tgw_link_start_ticks(link);
	return link;
}

struct tgw_link *tgw_link_get(struct tgw_host *host, u64 incarnation,
			      const struct tgw_locator *locator)
{
	struct tgw_link *link;

	mutex_lock(&tgw_links_lock);
	link = link_get(host, incarnation, locator);
	mutex_unlock(&tgw_links_lock);
	return link;
}

/* Returns the link for a host that called on @rail, or NULL. It is not watched. */
struct tgw_link *tgw_link_find_caller(struct tgw_rail *rail, u64 incarnation,
				      const struct tgw_locator *locator,
				      bool create)
{
	struct tgw_link *link;

	mutex_lock(&tgw_links_lock);
	link = link_alive(rail->host, incarnation);
	if (!link && create && rail->open)
		link = link_create(rail, incarnation, locator);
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
	atomic_dec(&link->watchers);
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

/* Takes a lost link out of the table, and lets its successor start. */
void tgw_link_unlist(struct tgw_link *link)
{
	struct tgw_link *other, *successor = NULL;

	mutex_lock(&tgw_links_lock);
	hash_del(&link->table_node);
	hash_for_each_possible(links, other, table_node, link->incarnation)
		if (link_joins(other, link->host, link->incarnation))
			successor = other;
	if (successor) {
		/* Orders the upcalls; pairs with tgw_link_held_back(). */
		smp_store_release(&successor->held_back, false);
		tgw_link_kick(successor);
	}
	mutex_unlock(&tgw_links_lock);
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
