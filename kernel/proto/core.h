/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The protocol's half of an endpoint: its peers, queues and operations.
 *
 * The order of all the module's locks. Each may be taken under those above and to the
 * left of it; those that are not named are leaves.
 *
 *	the rails' admin_lock
 *	  a link's mutex
 *	    tgw_core.lock (one at a time, and never across a page fault)
 *	      tgw_move.lock
 *		tgw_mover.lock
 *		  tgw_space.lock
 *	      tgw_glance.lock
 *		tgw_lanes.map_lock
 *	      tgw_core.inbox_lock
 *	      tgw_links_lock
 *		a link's spinlock
 *	    a ud port's mutex
 *	      a ud queue's mutex
 *		its deputy_lock
 *		  a connection's spinlock
 *		    a link's attendance.lock (also under tgw_core.inbox_lock)
 *
 * A process can keep its own core's lock for long, so links and other endpoints
 * do not wait for it. They try it, and else leave their frame in the inbox for
 * the holder to see to. Nor do they get it while its searches are slow, its queues
 * are deep, or its cgroup makes allocations sleep. There are two exceptions. A lost
 * link waits for a closed core, which no process can keep; and a process that opens,
 * kicks or closes a lane waits for the receiver's, killably and with no other lock.
 *
 * Functions that take a core, peer, operation or message need the core's lock
 * unless they say otherwise.
 */
#ifndef TGW_PROTO_CORE_H
#define TGW_PROTO_CORE_H

#include <linux/kref.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/rhashtable-types.h>
#include <linux/slab.h>
#include <linux/tagwire.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "batch.h"
#include "bookmark.h"
#include "chore.h"
#include "counter.h"
#include "credit.h"
#include "link/link.h"
#include "match.h"
#include "mem/space.h"
#include "move.h"
#include "stats.h"
#include "wire.h"

/*
 * References belong to the file, to each wired-up peer (on its own core, and on
 * a local peer's), to the busy operations together, and to queued work. So a
 * closed core lingers until its last messages have gone out.
 */
struct tgw_core {
	struct rcu_head rcu; /* kvfree_rcu() needs it in the first 4 KiB */
	struct kref ref;
	struct work_struct free_work;

	/* Constant. */
	u64 id;
	u8 secret[TGW_SECRET_SIZE];
	u64 job_key[2];
	struct pid *owner;
	u32 uid;
	bool any_user;
	struct net *net;
	struct tgw_host *host; /* may go before a closed core, on unloading */
	struct net *host_net; /* @net, or the one whose rails it shares */
	struct tgw_space space;

	struct mutex lock; /* guards all down to @inbox_lock */
	struct tgw_batch *batch; /* the lock holder's */
	struct mem_cgroup *outer_memcg; /* likewise */
	bool visiting; /* the holder is not there on the owner's behalf */
	bool slow; /* read without the lock too */
	bool deep; /* likewise */
	unsigned long slow_until;
	bool closing; /* takes no more receives */
	bool closed; /* read without the lock too */
	struct xarray contacts; /* by number; they stay until the core is freed */
	struct rhashtable contacts_by_name;
	u32 contact_count;
	struct xarray peers; /* the contacts that were used; likewise */
	u32 peer_count;
	struct tgw_peer *last_peer; /* that was looked up, or NULL */
	struct tgw_posted_queue posted;
	size_t any_source_receives;
	struct tgw_held_queue held;
	size_t held_urgent; /* those whose senders wait for a match */
	struct xarray claims;
	u64 last_claim;
	struct xarray sends; /* that await FINISH; its own lock keeps them */
	u32 next_send_id;
	u32 last_send_id; /* that was withdrawn */
	struct tgw_budget budget;
	size_t events; /* that the streams have us hold for the process */
	size_t event_bytes; /* their cost */
	u64 handlers; /* a bit for each */
	bool handlers_paused;
	struct list_head regions;
	struct rhashtable regions_by_key;
	u32 region_count;
	struct tgw_counters counters;
	struct list_head chores;
	struct list_head worker_chores;
	struct tgw_op *spare_op; /* most end before the next one starts */
	size_t busy_ops; /* not yet completed */
	size_t most_ops; /* the highest that was; read without the lock too */
	size_t waiting_injects; /* in backlogs, or at gates */
	size_t faulting_sends; /* read without the lock too */
	size_t waiting_sends; /* and requests, in backlogs */
	struct list_head waiting; /* operations other than queued receives */
	size_t waiting_count; /* of that list */
	struct tgw_bookmarks bookmarks; /* in @waiting, @posted and @held */
	u32 last_serial;
	u64 stats[TGW_STATS];

	spinlock_t inbox_lock; /* guards the next two */
	struct list_head inbox; /* frames that have not been handled */
	struct tgw_link *recent_link; /* some peer holds it */

	atomic_long_t opens_backlog; /* bytes of links' OPENs in @inbox */
	struct llist_head released; /* operations that others have let go of */
	struct tgw_task task; /* empties @inbox and @released */
	struct work_struct work; /* likewise */
	atomic_t missed; /* somebody has found the lock taken */
	u32 last_arrival; /* a link's count when it last had a frame for us */
	bool uses_links; /* set for good before a link is first involved */
	struct tgw_mover mover;
};

/* Waits until every core is freed. */
void tgw_cores_exit(void);

/* These need no lock. */
int tgw_core_init(struct tgw_core *core, const struct tgw_setup *setup,
		  void (*died)(struct tgw_space *space));
/* Lets frames find the core. On failure the caller still has to put it. */
int tgw_core_publish(struct tgw_core *core);
void tgw_core_address(struct tgw_core *core, struct tgw_wire_address *address);
/* Return a reference, or NULL. The second finds the lowest id from *@id on. */
struct tgw_core *tgw_core_find(const struct tgw_host *host, u64 id);
struct tgw_core *tgw_core_next(unsigned long *id);
void tgw_core_put(struct tgw_core *core);

/* lock.c */
void tgw_core_init_lock(struct tgw_core *core);
/* Queues @work, which gets a reference to drop. */
void tgw_core_queue(struct tgw_core *core, struct work_struct *work);
/* Has the inbox, released operations and chores seen to, soon after @batch runs. */
void tgw_core_kick(struct tgw_core *core, struct tgw_batch *batch);
/* The caller holds a reference, and runs @batch after unlocking. */
void tgw_core_lock(struct tgw_core *core, struct tgw_batch *batch);
int tgw_core_lock_killable(struct tgw_core *core, struct tgw_batch *batch);
bool tgw_core_trylock(struct tgw_core *core, struct tgw_batch *batch);
/* For a reader, who does none of the core's work. Fails with -EBUSY or -EINTR. */
int tgw_core_lock_to_read(struct tgw_core *core);

/* These need the lock. */
void tgw_core_unlock_after_reading(struct tgw_core *core);
void tgw_core_unlock(struct tgw_core *core);
/* Fails all operations, except that short and buffered sends still go out. */
void tgw_core_close(struct tgw_core *core);
/* For what cannot be refused. Never fails; free it with kvfree(). */
void *tgw_core_alloc(struct tgw_core *core, size_t size);

/* Likewise, with no lock. */
static inline void *tgw_alloc_overdrawn(size_t size)
{
	return kvmalloc(size, TGW_GFP_OVERDRAW) ?:
		       kvmalloc(size, GFP_KERNEL | __GFP_NOFAIL);
}

/* Whether a visit could take long. Needs no lock. */
static inline bool tgw_core_shuns_visitors(const struct tgw_core *core)
{
	return READ_ONCE(core->slow) || READ_ONCE(core->deep) ||
	       tgw_memory_is_throttled(core->space.memcg);
}

static inline void tgw_core_get(struct tgw_core *core)
{
	kref_get(&core->ref);
}

#endif /* TGW_PROTO_CORE_H */
