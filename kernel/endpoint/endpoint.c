// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making an endpoint and ending it.
 */
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "endpoint.h"
#include "inspect/inspect.h"
#include "proto/active.h"
#include "proto/order.h"
#include "proto/route.h"
#include "proto/route.h"
#include "proto/send.h"
#include "proto/upcalls.h"

#define RING_CELLS_MIN 64
#define RING_CELLS_MAX 65536
#define SQ_CELLS_DEFAULT 512
#define CQ_CELLS_DEFAULT 1024
/* Room for the longest entry to run on past the end of its ring. */
#define SQ_SPARE (TGW_CELL_SIZE + TGW_SEGMENTS_MAX * sizeof(struct tgw_segment))
#define CQ_SPARE TGW_SHORT_MAX
/* The most that an operation and its short message take. */
#define OP_BYTES SZ_1K
/* So many may wait even when the cgroup's share is used up. */
#define FEW_INJECTS 256
/* How long a shutdown waits for the pages of buffered sends. */
#define FAULT_PATIENCE (2 * HZ)

static_assert(SQ_SPARE >= TGW_SHORT_MAX);
static_assert(sizeof(struct tgw_sqe) == TGW_CELL_SIZE);
static_assert(sizeof(struct tgw_cqe) == TGW_CELL_SIZE);
static_assert(sizeof(struct tgw_slot) == TGW_CELL_SIZE);
static_assert(sizeof(struct tgw_trigger) <= TGW_CELL_SIZE);
static_assert(offsetof(struct tgw_control, commit) == 64);
static_assert(offsetof(struct tgw_control, sq_head) == 128);
static_assert(offsetof(struct tgw_control, lane_peer) == 256);
static_assert(offsetof(struct tgw_control, lane_sends) == 512);
static_assert(sizeof(struct tgw_control) == 576);

static bool is_ring_size(u32 cells)
{
	return is_power_of_2(cells) && cells >= RING_CELLS_MIN &&
	       cells <= RING_CELLS_MAX;
}

/* By default, leave most of a small cgroup to the process itself. */
static void choose_budgets(struct tgw_setup *setup)
{
	u64 share = tgw_memory_limit() / 8;

	setup->held_messages =
		clamp_t(u64,
			setup->held_messages ?:
					       share / sizeof(struct tgw_message),
			1, TGW_BUDGET_MESSAGES_MAX);
	setup->held_bytes =
		clamp_t(u64,
			setup->held_bytes ?:
				min_t(u64, share, TGW_BUDGET_BYTES_DEFAULT),
			1, TGW_BUDGET_BYTES_MAX);
}

/* Checks the inputs of @setup and fills in its outputs. */
static int lay_out(struct tgw_setup *setup)
{
	setup->sq_cells = setup->sq_cells ?: SQ_CELLS_DEFAULT;
	setup->cq_cells = setup->cq_cells ?: CQ_CELLS_DEFAULT;
	if (setup->flags & ~(TGW_SETUP_ANY_USER | TGW_SETUP_NO_LANES) ||
	    !is_ring_size(setup->sq_cells) || !is_ring_size(setup->cq_cells))
		return -EINVAL;
	choose_budgets(setup);

	setup->features = 0;
	setup->slots_offset = sizeof(struct tgw_control);
	setup->sq_offset =
		setup->slots_offset + TGW_SLOTS * sizeof(struct tgw_slot);
	setup->cq_offset =
		setup->sq_offset + setup->sq_cells * TGW_CELL_SIZE + SQ_SPARE;
	setup->counters_offset =
		setup->cq_offset + setup->cq_cells * TGW_CELL_SIZE + CQ_SPARE;
	setup->counters = TGW_COUNTERS;
	setup->map_size = PAGE_ALIGN(setup->counters_offset +
				     TGW_COUNTERS * sizeof(struct tgw_counter));
	setup->inline_max = TGW_SHORT_MAX;
	setup->iov_max = TGW_SEGMENTS_MAX;
	setup->buffered_max = max(TGW_LOCAL_EAGER_MAX, TGW_LANE_MESSAGE_MAX);
	setup->lane_size = TGW_LANE_SIZE;
	setup->lane_cells = TGW_LANE_CELLS;
	setup->lane_max = TGW_LANE_MESSAGE_MAX;
	setup->atomic_max = TGW_ATOMIC_BYTES_MAX;
	setup->active_max = TGW_ACTIVE_BYTES_MAX;
	return 0;
}

/* Takes the lock, and reads the last submissions. */
static void begin_closing(struct tgw_endpoint *ep, struct tgw_batch *batch)
{
	tgw_core_lock(&ep->core, batch);
	tgw_endpoint_take_over(&ep->core);
	ep->core.closing = true;
	tgw_core_unlock(&ep->core);
	tgw_batch_run(batch);
	tgw_sq_lock(ep, batch);
}

void tgw_endpoint_shutdown(struct tgw_endpoint *ep)
{
	TGW_DEFINE_BATCH(batch);

	begin_closing(ep, &batch);
	if (!ep->core.closed) {
		tgw_lanes_drain(ep);
		tgw_slots_close(ep);
		tgw_order_hurry(&ep->core);
		WRITE_ONCE(ep->error, ep->error ?: -ESHUTDOWN);
		tgw_core_close(&ep->core);
	}
	tgw_core_unlock(&ep->core);
	tgw_batch_run(&batch);
}

int tgw_endpoint_shutdown_gently(struct tgw_endpoint *ep)
{
	struct tgw_core *core = &ep->core;
	TGW_DEFINE_BATCH(batch);

	begin_closing(ep, &batch);
	tgw_order_hurry(core);
	tgw_send_fill_backlogs(core);
	tgw_core_unlock(core);
	tgw_batch_run(&batch);
	wait_event_killable_timeout(ep->waiters,
				    !READ_ONCE(core->faulting_sends),
				    FAULT_PATIENCE);

	tgw_endpoint_shutdown(ep);
	if (wait_event_killable(ep->waiters, !READ_ONCE(core->busy_ops)))
		return -EINTR;
	/* Whoever retired the last one publishes it before it unlocks. */
	tgw_core_lock(core, &batch);
	tgw_core_unlock(core);
	tgw_batch_run(&batch);
	return 0;
}

static void shutdown_work(struct work_struct *work)
{
	struct tgw_endpoint *ep =
		container_of(work, struct tgw_endpoint, shutdown_work);

	tgw_endpoint_shutdown(ep);
	tgw_core_put(&ep->core);
}

static void shut_down_soon(struct tgw_endpoint *ep)
{
	tgw_core_queue(&ep->core, &ep->shutdown_work);
}

static void owner_died(struct tgw_space *space)
{
	shut_down_soon(container_of(space, struct tgw_endpoint, core.space));
}

/* A fault that never ends keeps the address space, and so a mapped file. */
static int owner_exiting(struct wait_queue_entry *entry, unsigned int mode,
			 int flags, void *key)
{
	struct tgw_endpoint *ep =
		container_of(entry, struct tgw_endpoint, owner_exit);
	struct task_struct *leader;

	rcu_read_lock();
	leader = pid_task(ep->core.owner, PIDTYPE_TGID);
	if (!leader || !atomic_read(&leader->signal->live))
		shut_down_soon(ep);
	rcu_read_unlock();
	return 0;
}

void tgw_endpoint_corrupt(struct tgw_endpoint *ep)
{
	if (ep->error)
		return;
	WRITE_ONCE(ep->error, -EUCLEAN);
	shut_down_soon(ep);
}

void tgw_endpoint_evict(struct tgw_core *core)
{
	if (core->closing)
		return;
	pr_info_ratelimited(
		"ending an endpoint of process %d: its cgroup holds twice its limit\n",
		pid_nr(core->owner));
	shut_down_soon(tgw_endpoint_of(core));
}

static void endpoint_init(struct tgw_endpoint *ep,
			  const struct tgw_setup *setup)
{
	u8 *base = (u8 *)ep->control;

	INIT_WORK(&ep->shutdown_work, shutdown_work);
	ep->counters = (struct tgw_counter *)(base + setup->counters_offset);
	ep->map_size = setup->map_size;
	ep->sq.cells = base + setup->sq_offset;
	ep->sq.size = setup->sq_cells;
	ep->cq.cells = base + setup->cq_offset;
	ep->cq.size = setup->cq_cells;
	INIT_LIST_HEAD(&ep->overflow);
	ep->slots.shared = (struct tgw_slot *)(base + setup->slots_offset);
	tgw_lanes_init(ep, !(setup->flags & TGW_SETUP_NO_LANES));
	tgw_doorbell_init(&ep->doorbell);
	init_waitqueue_head(&ep->waiters);
	mutex_init(&ep->glance.lock);
	ep->born = get_jiffies_64();
}

struct tgw_endpoint *tgw_endpoint_create(struct tgw_setup *setup)
{
	struct tgw_endpoint *ep;
	int err;

	err = lay_out(setup);
	if (err)
		return ERR_PTR(err);
	ep = kvzalloc(sizeof(*ep), TGW_GFP);
	if (!ep)
		return ERR_PTR(-ENOMEM);
	ep->control = tgw_shared_alloc(setup->map_size);
	if (!ep->control) {
		err = -ENOMEM;
		goto free_endpoint;
	}
	endpoint_init(ep, setup);
	err = tgw_core_init(&ep->core, setup, owner_died);
	if (err)
		goto free_rings;
	init_waitqueue_func_entry(&ep->owner_exit, owner_exiting);
	add_wait_queue(&ep->core.owner->wait_pidfd, &ep->owner_exit);

	err = tgw_core_publish(&ep->core);
	if (err) {
		tgw_core_put(&ep->core);
		return ERR_PTR(err);
	}
	tgw_glances_start();
	return ep;

free_rings:
	vfree(ep->control);
free_endpoint:
	kvfree(ep);
	return ERR_PTR(err);
}

/* An inject that has failed waits too, for room in the completion ring. */
static bool is_congested(const struct tgw_endpoint *ep)
{
	const struct tgw_core *core = &ep->core;

	return core->waiting_injects >= TGW_INJECTS_MAX ||
	       (core->waiting_injects + ep->overflow_count >= FEW_INJECTS &&
		tgw_stake_is_full(&core->space.stake, TGW_HOLDING_OPERATIONS));
}

static void publish_state(struct tgw_endpoint *ep)
{
	atomic_t *shared = (atomic_t *)&ep->control->state;
	u32 state = 0;

	if (ep->overflow_count)
		state |= TGW_STATE_OVERFLOW;
	if (ep->error)
		state |= TGW_STATE_DOWN;
	if (is_congested(ep))
		state |= TGW_STATE_CONGESTED;
	if (tgw_route_can_poll(&ep->core) && !ep->doorbell.polled)
		state |= TGW_STATE_REMOTE;
	if (ep->state & ~state & TGW_STATE_CONGESTED)
		ep->news = true;
	/* Atomic, because TGW_STATE_HELP changes without the lock. */
	if (state != ep->state)
		atomic_xor(state ^ ep->state, shared);
	ep->state = state;
}

static void declare_holdings(struct tgw_endpoint *ep)
{
	/* Events are the peers' doing, and count with their messages. */
	size_t ops =
		tgw_endpoint_ops(ep) - min(ep->overflow_count, ep->core.events);

	tgw_stake_declare(&ep->core.space.stake, TGW_HOLDING_OPERATIONS,
			  ops * OP_BYTES);
	tgw_budget_declare(&ep->core);
}

void tgw_endpoint_publish(struct tgw_core *core)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(core);

	tgw_cq_refill(ep);
	if (core->space.stake.share)
		declare_holdings(ep);
	/* First: whoever has emptied a full ring must know to ask for more. */
	publish_state(ep);
	tgw_cq_publish(ep);
	tgw_wait_publish(ep);
	tgw_slots_hand_back(ep);
}

void tgw_endpoint_empty(struct tgw_core *core)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(core);
	struct tgw_op *op, *next;

	list_for_each_entry_safe(op, next, &ep->overflow, node) {
		tgw_op_free(op);
		cond_resched();
	}
	tgw_stats_tally(ep);
	vfree(ep->control);
	remove_wait_queue(&ep->core.owner->wait_pidfd, &ep->owner_exit);
	mutex_destroy(&ep->glance.lock);
}

void tgw_endpoint_free(struct tgw_core *core)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(core);

	kvfree_rcu(ep, core.rcu);
}
