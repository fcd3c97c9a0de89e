// SPDX-License-Identifier: GPL-2.0-only
/*
 * A core's lock, and the work that is left for its next holder. A holder who is not
 * there on the owner's behalf is a visitor, and must not be kept long.
 */
#include <linux/delay.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "inbox.h"
#include "op.h"
#include "upcalls.h"

/* After a search that no hash table served, others keep away for this long. */
#define SLOW_TIME (10 * HZ)
/* With more in the queues, one visit could hold up a link for long. */
#define DEEP_QUEUES 32768
#define READER_PATIENCE (2 * HZ)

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
	    !queue_work(core->space.user->workqueue, work))
		tgw_core_put(core);
}

void tgw_core_kick(struct tgw_core *core, struct tgw_batch *batch)
{
	if (tgw_batch_add(batch, &core->task))
		tgw_core_get(core);
}

/* Returns false if it was to be @brief, and has left frames in the inbox. */
static bool locked(struct tgw_core *core, struct tgw_batch *batch,
		   bool visiting, bool brief)
{
	core->batch = batch;
	core->visiting = visiting;
	core->outer_memcg = set_active_memcg(core->space.memcg);
	/* Fully ordered: whoever set it has queued its work before. */
	if (atomic_read(&core->missed))
		atomic_xchg(&core->missed, 0);
	tgw_ops_retire_released(core);
	if (!tgw_inbox_read(core, brief))
		return false;
	do_chores(core, &core->chores);
	return true;
}

void tgw_core_lock(struct tgw_core *core, struct tgw_batch *batch)
{
	mutex_lock(&core->lock);
	locked(core, batch, false, false);
}

int tgw_core_lock_killable(struct tgw_core *core, struct tgw_batch *batch)
{
	if (mutex_lock_killable(&core->lock))
		return -EINTR;
	locked(core, batch, false, false);
	return 0;
}

/* A @guest is a process of the core's own user that holds no lock. */
static bool try_to_visit(struct tgw_core *core, struct tgw_batch *batch,
			 bool guest)
{
	bool keeps_nobody_waiting = guest && list_empty(&batch->tasks);

	if (keeps_nobody_waiting ? READ_ONCE(core->slow) :
				   tgw_core_shuns_visitors(core))
		goto leave_to_worker;
	if (!mutex_trylock(&core->lock))
		return false;
	if (locked(core, batch, true, !guest))
		return true;
	tgw_core_unlock(core);
leave_to_worker:
	tgw_core_queue(core, &core->work);
	return false;
}

bool tgw_core_trylock(struct tgw_core *core, struct tgw_batch *batch)
{
	return try_to_visit(core, batch, false);
}

static void judge_speed(struct tgw_core *core)
{
	WRITE_ONCE(core->deep,
		   core->posted.count + core->held.count > DEEP_QUEUES);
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

static void core_run(struct tgw_task *task, struct tgw_batch *batch)
{
	struct tgw_core *core = container_of(task, struct tgw_core, task);

	/* Fully ordered: either we get the lock or its holder sees this. */
	atomic_xchg(&core->missed, 1);
	if (try_to_visit(core, batch, tgw_user_is_current(core->space.user)))
		tgw_core_unlock(core);
	tgw_core_put(core);
}

void tgw_core_init_lock(struct tgw_core *core)
{
	mutex_init(&core->lock);
	INIT_LIST_HEAD(&core->chores);
	INIT_LIST_HEAD(&core->worker_chores);
	INIT_WORK(&core->work, core_work);
	core->task.run = core_run;
}
