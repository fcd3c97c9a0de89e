// SPDX-License-Identifier: GPL-2.0-only
/*
 * The polling threads, one on each CPU that an administrator names. A thread
 * reads the rings of endpoints that send to other hosts, and polls their links.
 * It drops an endpoint that falls idle, and sleeps when it has none.
 */
#include <linux/cpumask.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "endpoint.h"
#include "proto/route.h"

static unsigned int poll_idle_ms = 50;
module_param(poll_idle_ms, uint, 0644);
MODULE_PARM_DESC(poll_idle_ms, "How long an idle endpoint is still polled");

struct poller {
	struct list_head node;
	struct task_struct *thread;
	struct list_head adopted; /* endpoints that the thread has yet to see */
};

/* Guards @pollers and each one's @adopted. Nests inside a core's lock. */
static DEFINE_SPINLOCK(pollers_lock);
static LIST_HEAD(pollers);
/* Under the module's parameter lock. */
static struct cpumask poll_cpus;

bool tgw_poller_adopt(struct tgw_endpoint *ep)
{
	struct poller *poller;

	if (list_empty(&pollers) || tgw_core_shuns_visitors(&ep->core))
		return false;
	spin_lock(&pollers_lock);
	poller = list_first_entry_or_null(&pollers, struct poller, node);
	if (poller) {
		list_rotate_left(&pollers);
		tgw_core_get(&ep->core);
		ep->doorbell.last_polled = jiffies;
		list_add_tail(&ep->doorbell.poller_node, &poller->adopted);
		wake_up_process(poller->thread);
	}
	spin_unlock(&pollers_lock);
	return poller;
}

static void drop(struct tgw_endpoint *ep)
{
	TGW_DEFINE_BATCH(batch);

	list_del(&ep->doorbell.poller_node);
	tgw_doorbell_unpoll(ep, &batch);
	tgw_batch_run(&batch);
	tgw_core_put(&ep->core);
}

/* Returns whether @ep is worth another look. */
static bool poll_endpoint(struct tgw_endpoint *ep)
{
	unsigned long idle = msecs_to_jiffies(READ_ONCE(poll_idle_ms));
	u32 position = READ_ONCE(ep->sq.position);
	TGW_DEFINE_BATCH(batch);

	if (READ_ONCE(ep->control->sq_tail) != position &&
	    tgw_core_trylock(&ep->core, &batch)) {
		tgw_sq_read(ep);
		if (ep->sq.position != position)
			ep->doorbell.last_polled = jiffies;
		tgw_core_unlock(&ep->core);
		tgw_batch_run(&batch);
	}
	tgw_route_poll(&ep->core, &batch);
	tgw_batch_run(&batch);
	return !READ_ONCE(ep->error) && !tgw_core_shuns_visitors(&ep->core) &&
	       time_before_eq(jiffies, ep->doorbell.last_polled + idle);
}

static void collect(struct poller *poller, struct list_head *endpoints)
{
	if (list_empty(&poller->adopted))
		return;
	spin_lock(&pollers_lock);
	list_splice_tail_init(&poller->adopted, endpoints);
	spin_unlock(&pollers_lock);
}

static int poller_thread(void *data)
{
	struct tgw_endpoint *ep, *next;
	struct poller *poller = data;
	LIST_HEAD(endpoints);
	bool stop;

	do {
		set_current_state(TASK_IDLE);
		stop = kthread_should_stop();
		if (!stop && list_empty(&endpoints) &&
		    list_empty(&poller->adopted))
			schedule();
		__set_current_state(TASK_RUNNING);

		collect(poller, &endpoints);
		list_for_each_entry_safe(ep, next, &endpoints,
					 doorbell.poller_node)
			if (stop || !poll_endpoint(ep))
				drop(ep);
		cond_resched();
	} while (!stop);
	return 0;
}

static void stop_pollers(void *unused)
{
	struct poller *poller, *next;
	LIST_HEAD(stopping);

	/* Lockdep cannot first meet a lock while its module is being freed. */
	if (list_empty(&pollers))
		return;
	spin_lock(&pollers_lock);
	list_splice_init(&pollers, &stopping);
	spin_unlock(&pollers_lock);
	list_for_each_entry_safe(poller, next, &stopping, node) {
		/* A thread that never ran has left this to us. */
		if (kthread_stop(poller->thread) == -EINTR)
			while (!list_empty(&poller->adopted))
				drop(list_first_entry(&poller->adopted,
						      struct tgw_endpoint,
						      doorbell.poller_node));
		kfree(poller);
	}
	cpumask_clear(&poll_cpus);
}

static int start_poller(unsigned int cpu)
{
	struct poller *poller = kzalloc(sizeof(*poller), GFP_KERNEL);
	struct task_struct *thread;

	if (!poller)
		return -ENOMEM;
	INIT_LIST_HEAD(&poller->adopted);
	thread = kthread_create(poller_thread, poller, "tagwire-poll/%u", cpu);
	if (IS_ERR(thread)) {
		kfree(poller);
		return PTR_ERR(thread);
	}
	poller->thread = thread;
	/* Not bound, so that the CPU can still go offline. */
	set_cpus_allowed_ptr(thread, cpumask_of(cpu));
	wake_up_process(thread);

	cpumask_set_cpu(cpu, &poll_cpus);
	spin_lock(&pollers_lock);
	list_add_tail(&poller->node, &pollers);
	spin_unlock(&pollers_lock);
	return 0;
}

static int set_poll_cpus(const char *text, const struct kernel_param *param)
{
	cpumask_var_t wanted;
	unsigned int cpu;
	int err;

	if (!zalloc_cpumask_var(&wanted, GFP_KERNEL))
		return -ENOMEM;
	err = cpulist_parse(text, wanted);
	if (err || !cpumask_subset(wanted, cpu_online_mask)) {
		err = -EINVAL;
		goto free_mask;
	}
	stop_pollers(NULL);
	for_each_cpu(cpu, wanted) {
		err = start_poller(cpu);
		if (err)
			break;
	}
free_mask:
	free_cpumask_var(wanted);
	return err;
}

static int get_poll_cpus(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%*pbl\n", cpumask_pr_args(&poll_cpus));
}

/* ->free() runs on unload, and also when loading fails. */
static const struct kernel_param_ops poll_cpus_ops = {
	.set = set_poll_cpus,
	.get = get_poll_cpus,
	.free = stop_pollers,
};
module_param_cb(poll_cpus, &poll_cpus_ops, NULL, 0644);
MODULE_PARM_DESC(poll_cpus, "CPUs that run a polling thread, such as 2,6-7");
