// SPDX-License-Identifier: GPL-2.0-only
/*
 * The internals of queues and lanes, for developers. They are read without the
 * core's lock, so that an endpoint that is stuck can be looked at.
 */
#include <linux/debugfs.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>

#include "endpoint/endpoint.h"
#include "inspect/inspect.h"
#include "proto/peer.h"

static void show_index(struct seq_file *file, const char *name, size_t count,
		       const struct tgw_match_index *index)
{
	seq_printf(file, " %s=%zu %s_tables=%u %s_fresh=%zu", name, count, name,
		   index->table_count, name, index->fresh_count);
}

static void show_queues(struct seq_file *file, struct tgw_endpoint *ep)
{
	const struct tgw_control *control = ep->control;
	const struct tgw_core *core = &ep->core;

	seq_printf(file, "endpoint=%llu pid=%d references=%u locked=%d slow=%d",
		   core->id, pid_vnr(core->owner), kref_read(&core->ref) - 1,
		   mutex_is_locked(&ep->core.lock), core->slow);
	show_index(file, "posted", core->posted.count, &core->posted.index);
	show_index(file, "held", core->held.count, &core->held.index);
	seq_printf(file, " busy=%zu waiting=%zu overflow=%zu inbox=%d",
		   core->busy_ops, core->waiting_count, ep->overflow_count,
		   !list_empty(&core->inbox));
	seq_printf(file, " sq_head=%u sq_tail=%u cq_head=%u cq_tail=%u",
		   ep->sq.position, control->sq_tail, control->cq_head,
		   ep->cq_tail);
	seq_printf(file, " commit=%#llx slots_posted=%#llx slots_taken=%#llx",
		   control->commit, control->slots_posted, ep->slots.taken);
	seq_printf(file, " doorbell=%#llx state=%#x armed=%#x error=%d\n",
		   control->doorbell, control->state, ep->armed, ep->error);
}

static void show_lanes(struct seq_file *file, struct tgw_endpoint *ep)
{
	struct tgw_lane_state *lane;
	unsigned int index;

	for (index = 0; (lane = tgw_lane_next(ep, &index)); index++) {
		seq_printf(file, "endpoint=%llu lane=%u sender=%llu flags=%#x",
			   ep->core.id, index,
			   le64_to_cpu(lane->sender->address.name.id),
			   lane->flags);
		seq_printf(file, " head=%llu kernel_head=%llu overdraft=%u",
			   lane->shared->head, lane->position, lane->overdraft);
		seq_printf(file, " issued=%u settled=%u\n",
			   lane->shared->issued, lane->shared->settled);
		tgw_lane_put(lane);
	}
}

static int show_each(struct seq_file *file,
		     void (*show)(struct seq_file *, struct tgw_endpoint *))
{
	struct tgw_core *core;
	unsigned long id;

	for (id = 0; (core = tgw_core_next(&id)); id++) {
		show(file, tgw_endpoint_of(core));
		tgw_core_put(core);
		cond_resched();
	}
	return 0;
}

static int queues_show(struct seq_file *file, void *unused)
{
	/* The values need not be of one instant. */
	return data_race(show_each(file, show_queues));
}
DEFINE_SHOW_ATTRIBUTE(queues);

static int lanes_show(struct seq_file *file, void *unused)
{
	/* The values need not be of one instant. */
	return data_race(show_each(file, show_lanes));
}
DEFINE_SHOW_ATTRIBUTE(lanes);

/* For tests: keeps an endpoint's lock until the writer gets a signal. */
static int hold_set(void *unused, u64 wanted)
{
	unsigned long id = wanted;
	struct tgw_core *core = tgw_core_next(&id);
	int err;

	if (!core)
		return -ENOENT;
	err = id == wanted ? tgw_core_lock_to_read(core) : -ENOENT;
	if (!err) {
		while (!signal_pending(current))
			schedule_timeout_interruptible(MAX_SCHEDULE_TIMEOUT);
		tgw_core_unlock_after_reading(core);
	}
	tgw_core_put(core);
	return err;
}
DEFINE_DEBUGFS_ATTRIBUTE(hold_fops, NULL, hold_set, "%llu\n");

void tgw_debugfs_add_endpoints(struct dentry *directory)
{
	debugfs_create_file("queues", 0400, directory, NULL, &queues_fops);
	debugfs_create_file("lanes", 0400, directory, NULL, &lanes_fops);
	if (IS_ENABLED(CONFIG_TAGWIRE_TEST_HOOKS))
		debugfs_create_file_unsafe("hold", 0200, directory, NULL,
					   &hold_fops);
}
