// SPDX-License-Identifier: GPL-2.0-only
/*
 * A core's life, and its lock.
 */
#include <linux/delay.h>
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <net/net_namespace.h>

#include "core.h"
#include "inbox.h"
#include "op.h"
#include "pair.h"
#include "recv.h"
#include "region.h"
#include "upcalls.h"

/* After a search that no hash table served, others keep away for this long. */
#define SLOW_TIME (10 * HZ)
#define READER_PATIENCE (2 * HZ)

struct workqueue_struct *tgw_workqueue;

/* By id. Readers use RCU. */
static DEFINE_XARRAY(cores);
static atomic64_t last_id;
static atomic_t core_count;

static void core_free(struct work_struct *work)
{
	struct tgw_core *core = container_of(work, struct tgw_core, free_work);

	xa_erase(&cores, core->id);
	tgw_mover_destroy(&core->mover);
	tgw_space_destroy(&core->space);
	tgw_endpoint_empty(core);
	tgw_peers_destroy(core);
	tgw_regions_destroy(core);
	tgw_counters_destroy(&core->counters);
	xa_destroy(&core->claims);
	xa_destroy(&core->sends);
	put_pid(core->owner);
	put_net(core->net);
	mutex_destroy(&core->lock);
	tgw_endpoint_free(core);
	if (atomic_dec_and_test(&core_count))
		wake_up_var(&core_count);
}

/* The last reference may be dropped under any lock, or by the core's worker. */
static void core_release(struct kref *ref)
{
	struct tgw_core *core = container_of(ref, struct tgw_core, ref);

	queue_work(tgw_workqueue, &core->free_work);
}

void tgw_core_put(struct tgw_core *core)
{
	kref_put(&core->ref, core_release);
}

static void core_run(struct tgw_task *task, struct tgw_batch *batch)
{
	struct tgw_core *core = container_of(task, struct tgw_core, task);

	/* Fully ordered: either we get the lock or its holder sees this. */
	atomic_xchg(&core->missed, 1);
	if (tgw_core_trylock(core, batch))
		tgw_core_unlock(core);
	tgw_core_put(core);
}

void tgw_chore_add(struct tgw_core *core, struct tgw_chore *chore)
{
	if (core->closed || !list_empty(&chore->node))
		return;
	list_add_tail(&chore->node, &core->chores);
	tgw_core_kick(core, core->batch);
}

void tgw_chore_put_off(struct tgw_core *core, struct tgw_chore *chore)
{
	if (core->closed)
		return;
	list_move_tail(&chore->node, &core->worker_chores);
	tgw_core_queue(core, &core->work);
}

static void do_chores(struct tgw_core *core, struct list_head *list)
{
	struct tgw_chore *chore;
	LIST_HEAD(chores);

	list_splice_init(list, &chores);
	while (!list_empty(&chores)) {
		chore = list_first_entry(&chores, struct tgw_chore, node);
		list_del_init(&chore->node);
		if (!core->closed)
			chore->run(chore);
		cond_resched();
	}
}

static void core_work(struct work_struct *work)
{
	struct tgw_core *core = container_of(work, struct tgw_core, work);
	TGW_DEFINE_BATCH(batch);

	tgw_core_lock(core, &batch);
	core->visiting = true;
	do_chores(core, &core->worker_chores);
	tgw_core_unlock(core);
	tgw_batch_run(&batch);
	tgw_core_put(core);
}

void tgw_core_queue(struct tgw_core *core, struct work_struct *work)
{
	if (kref_get_unless_zero(&core->ref) &&
	    !queue_work(tgw_workqueue, work))
		tgw_core_put(core);
}

void tgw_core_kick(struct tgw_core *core, struct tgw_batch *batch)
{
	if (tgw_batch_add(batch, &core->task))
		tgw_core_get(core);
}

int tgw_core_init(struct tgw_core *core, const struct tgw_setup *setup,
		  void (*died)(struct tgw_space *space))
{
	int err;

	kref_init(&core->ref);
	err = tgw_peers_init(core);
	if (err)
		return err;
	err = tgw_regions_init(core);
	if (err)
		goto destroy_peers;
	err = tgw_space_init(&core->space, died);
	if (err)
		goto destroy_regions;

	core->id = atomic64_inc_return(&last_id);
	get_random_bytes(core->secret, sizeof(core->secret));
	memcpy(core->job_key, setup->job_key, sizeof(core->job_key));
	core->uid = core->space.user->uid;
	core->any_user = setup->flags & TGW_SETUP_ANY_USER;
	core->owner = get_pid(task_tgid(current));
	core->net = get_net(current->nsproxy->net_ns);
	core->host = tgw_host_of(core->net);
	core->host_net = tgw_host_net(core->host);

	INIT_WORK(&core->free_work, core_free);
	INIT_WORK(&core->work, core_work);
	mutex_init(&core->lock);
	tgw_posted_init(&core->posted, get_random_u64());
	tgw_held_init(&core->held, get_random_u64());
	xa_init_flags(&core->claims, XA_FLAGS_ACCOUNT);
	xa_init_flags(&core->sends, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	tgw_budget_init(&core->budget, setup->held_messages, setup->held_bytes);
	tgw_counters_init(&core->counters);
	INIT_LIST_HEAD(&core->chores);
	INIT_LIST_HEAD(&core->worker_chores);
	INIT_LIST_HEAD(&core->waiting);
	tgw_bookmarks_init(&core->bookmarks);
	core->stats[TGW_STAT_ENDPOINTS_OPENED] = 1;
	spin_lock_init(&core->inbox_lock);
	INIT_LIST_HEAD(&core->inbox);
	init_llist_head(&core->released);
	core->task.run = core_run;
	tgw_mover_init(&core->mover);
	atomic_inc(&core_count);
	return 0;

destroy_regions:
	tgw_regions_destroy(core);
destroy_peers:
	tgw_peers_destroy(core);
	return err;
}

int tgw_core_publish(struct tgw_core *core)
{
	return xa_insert(&cores, core->id, core, GFP_KERNEL);
}

void tgw_core_address(struct tgw_core *core, struct tgw_wire_address *address)
{
	struct tgw_locator locator;

	tgw_host_locator(core->host, &locator);
	*address = (struct tgw_wire_address){
		.magic = cpu_to_le16(TGW_ADDRESS_MAGIC),
		.version = TGW_ADDRESS_VERSION,
		.hint = locator.hint,
		.port = locator.port,
		.name.incarnation =
			cpu_to_le64(tgw_host_incarnation(core->host)),
		.name.id = cpu_to_le64(core->id),
		.ip = locator.ip,
	};
	memcpy(address->name.secret, core->secret, sizeof(core->secret));
}

struct tgw_core *tgw_core_find(const struct tgw_host *host, u64 id)
{
	struct tgw_core *core;

	rcu_read_lock();
	core = xa_load(&cores, id);
	if (core && (core->host != host || !kref_get_unless_zero(&core->ref)))
		core = NULL;
	rcu_read_unlock();
	return core;
}

struct tgw_core *tgw_core_next(unsigned long *id)
{
	struct tgw_core *core;

	rcu_read_lock();
	core = xa_find(&cores, id, ULONG_MAX, XA_PRESENT);
	while (core && !kref_get_unless_zero(&core->ref))
		core = xa_find_after(&cores, id, ULONG_MAX, XA_PRESENT);
	rcu_read_unlock();
	return core;
}

static void locked(struct tgw_core *core, struct tgw_batch *batch,
		   bool visiting)
{
	core->batch = batch;
	core->visiting = visiting;
	core->outer_memcg = set_active_memcg(core->space.memcg);
	/* Fully ordered: whoever set it has queued its work before. */
	if (atomic_read(&core->missed))
		atomic_xchg(&core->missed, 0);
	tgw_ops_retire_released(core);
	tgw_inbox_read(core);
	do_chores(core, &core->chores);
}

void tgw_core_lock(struct tgw_core *core, struct tgw_batch *batch)
{
	mutex_lock(&core->lock);
	locked(core, batch, false);
}

bool tgw_core_trylock(struct tgw_core *core, struct tgw_batch *batch)
{
	if (READ_ONCE(core->slow)) {
		tgw_core_queue(core, &core->work);
		return false;
	}
	if (!mutex_trylock(&core->lock))
		return false;
	locked(core, batch, true);
	return true;
}

static void judge_speed(struct tgw_core *core)
{
	if (core->posted.index.crawled || core->held.index.crawled) {
		core->posted.index.crawled = false;
		core->held.index.crawled = false;
		core->slow_until = jiffies + SLOW_TIME;
		WRITE_ONCE(core->slow, true);
	} else if (core->slow && time_after(jiffies, core->slow_until)) {
		WRITE_ONCE(core->slow, false);
	}
}

/* Returns whether somebody has left work for the lock's holder. */
static bool unlock_and_check(struct tgw_core *core)
{
	mutex_unlock(&core->lock);
	/* Pairs with the exchange in core_run(). */
	smp_mb();
	return atomic_read(&core->missed);
}

void tgw_core_unlock(struct tgw_core *core)
{
	struct tgw_batch *batch = core->batch;
	bool visiting = core->visiting;

	tgw_endpoint_publish(core);
	judge_speed(core);
	set_active_memcg(core->outer_memcg);
	core->batch = NULL;
	if (!unlock_and_check(core))
		return;
	/* A steady stream of arrivals must not keep one thread here. */
	if (visiting)
		tgw_core_queue(core, &core->work);
	else
		tgw_core_kick(core, batch);
}

/* The wait is bounded, because generic netlink may hold a global lock. */
int tgw_core_lock_to_read(struct tgw_core *core)
{
	unsigned long give_up = jiffies + READER_PATIENCE;

	while (!mutex_trylock(&core->lock)) {
		if (fatal_signal_pending(current))
			return -EINTR;
		if (time_after(jiffies, give_up))
			return -EBUSY;
		usleep_range(100, 300);
	}
	return 0;
}

void tgw_core_unlock_after_reading(struct tgw_core *core)
{
	if (unlock_and_check(core))
		tgw_core_queue(core, &core->work);
}

void tgw_core_close(struct tgw_core *core)
{
	struct tgw_peer *peer;
	unsigned long number;

	lockdep_assert_held(&core->lock);
	WRITE_ONCE(core->closed, true);
	tgw_recv_close(core);
	xa_for_each(&core->peers, number, peer) {
		tgw_pair_part(peer);
		cond_resched();
	}
	tgw_regions_close(core);
	tgw_space_stop(&core->space);
}

/* Overdrawing stays bounded, because peers then get no more credit. */
void *tgw_core_alloc(struct tgw_core *core, size_t size)
{
	void *memory = kvmalloc(size, TGW_GFP);

	if (likely(memory))
		return memory;
	tgw_budget_tighten(&core->budget);
	return tgw_alloc_overdrawn(size);
}

int __init tgw_cores_init(void)
{
	tgw_workqueue = alloc_workqueue("tagwire", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return tgw_workqueue ? 0 : -ENOMEM;
}

void tgw_cores_exit(void)
{
	wait_var_event(&core_count, !atomic_read(&core_count));
	destroy_workqueue(tgw_workqueue);
}
