// SPDX-License-Identifier: MIT
/* A work queue on a clock of the fuzzer's, and random numbers that repeat. */
#include "kernel.h"

/* Work that keeps coming with no time in between is a loop. */
#define RUNS_AT_ONCE_MAX 10000

struct workqueue_struct *tgw_link_workqueue;
unsigned long jiffies;
/* By the time when it is due. */
static LIST_HEAD(queue);
static u32 random_state;

bool queue_after(struct workqueue_struct *any, struct work_struct *work,
		 unsigned long delay)
{
	struct work_struct *other;

	if (!list_empty(&work->node))
		return false;
	work->due = jiffies + delay;
	list_for_each_entry(other, &queue, node)
		if (other->due > work->due)
			break;
	list_add_tail(&work->node, &other->node);
	return true;
}

void run_timer(struct work_struct *work)
{
	struct hrtimer *timer = container_of(work, struct hrtimer, work);

	if (timer->tick(timer) == HRTIMER_RESTART)
		hrtimer_start(timer);
}

void pass_time(unsigned long ms)
{
	unsigned long end = jiffies + ms, runs = 0;
	struct work_struct *work;

	while ((work = list_first_entry_or_null(&queue, typeof(*work), node)) &&
	       work->due <= end) {
		runs = time_after(work->due, jiffies) ? 0 : runs + 1;
		require(runs < RUNS_AT_ONCE_MAX);
		jiffies = max(jiffies, work->due);
		list_del_init(&work->node);
		work->run(work);
	}
	jiffies = end;
}

void kernel_reset(void)
{
	require(list_empty(&queue));
	jiffies = 1;
	random_state = 0;
}

u32 get_random_u32(void)
{
	return ++random_state * 2654435761U >> 8;
}
