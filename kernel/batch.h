/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Work that must wait until the caller holds no lock.
 *
 * Endpoints and links hand each other frames in both directions, so neither
 * can run the other under its own lock. It queues the frame, adds the other's
 * task to the batch that came down the call chain, and whoever declared that
 * batch runs it, in the same thread, once every lock is dropped.
 */
#ifndef TGW_BATCH_H
#define TGW_BATCH_H

#include <linux/atomic.h>
#include <linux/list.h>
#include <linux/sched.h>

struct tgw_batch {
	struct list_head tasks;
};

#define TGW_DEFINE_BATCH(name) \
	struct tgw_batch name = { LIST_HEAD_INIT(name.tasks) }

/* Runs in process context, perhaps on several CPUs at once. */
struct tgw_task {
	struct list_head node;
	atomic_t queued;
	void (*run)(struct tgw_task *task, struct tgw_batch *batch);
};

/*
 * Returns true if this call queued @task; the caller then gives it a reference,
 * which ->run() drops. Otherwise it is in some batch and has yet to start.
 */
static inline bool tgw_batch_add(struct tgw_batch *batch, struct tgw_task *task)
{
	/* Fully ordered; pairs with the exchange in tgw_batch_run(). */
	if (atomic_xchg(&task->queued, 1))
		return false;
	list_add_tail(&task->node, &batch->tasks);
	return true;
}

static inline void tgw_batch_run(struct tgw_batch *batch)
{
	while (!list_empty(&batch->tasks)) {
		struct tgw_task *task;

		task = list_first_entry(&batch->tasks, struct tgw_task, node);
		list_del(&task->node);
		/* Whoever saw it queued has published its work before this. */
		atomic_xchg(&task->queued, 0);
		task->run(task, batch);
		if (!list_empty(&batch->tasks))
			cond_resched();
	}
}

#endif /* TGW_BATCH_H */
