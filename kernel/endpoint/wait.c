// SPDX-License-Identifier: GPL-2.0-only
/*
 * Arming, sleeping and waking. Arming is good for one wake-up: after it the
 * library matches again, and senders stop kicking.
 */
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <linux/time_namespace.h>

#include "endpoint.h"
#include "proto/route.h"
#include "proto/upcalls.h"
#include "proto/vigil.h"

/* A spinner takes a mutex that others share. */
#define SPIN_MAX_US 1000U

static void set_armed(struct tgw_endpoint *ep, u32 armed)
{
	bool kernel_only = armed || ep->core.counters.events & TGW_COUNT_RECV;

	WRITE_ONCE(ep->armed, armed);
	if (!armed)
		tgw_glances_start();
	if (kernel_only == ep->kernel_only)
		return;
	ep->kernel_only = kernel_only;
	tgw_slots_set_armed(ep, kernel_only);
	tgw_lanes_update_wake(ep);
}

static void arm_and_drain(struct tgw_endpoint *ep, u32 armed)
{
	tgw_endpoint_take_over(&ep->core);
	set_armed(ep, armed);
	/* (G): either the drain sees a message or its sender sees WAKE. */
	smp_mb();
	tgw_lanes_drain(ep);
}

void tgw_wait_follow_counters(struct tgw_endpoint *ep)
{
	if (!ep->kernel_only && ep->core.counters.events & TGW_COUNT_RECV)
		arm_and_drain(ep, ep->armed);
	else
		set_armed(ep, ep->armed);
}

void tgw_wait_arm(struct tgw_endpoint *ep, u32 flags)
{
	WRITE_ONCE(ep->fired, ep->woken);
	WRITE_ONCE(ep->woken, false);
	arm_and_drain(ep, flags & (TGW_ENTER_ARM | TGW_ENTER_ARM_HELD));
}

void tgw_wait_wake(struct tgw_endpoint *ep)
{
	WRITE_ONCE(ep->woken, true);
	wake_up_poll(&ep->waiters, EPOLLIN | EPOLLRDNORM);
}

void tgw_endpoint_held(struct tgw_core *core)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(core);

	if (ep->armed & TGW_ENTER_ARM_HELD)
		ep->news = true;
}

void tgw_wait_publish(struct tgw_endpoint *ep)
{
	bool fire = ep->news && ep->armed;

	ep->news = false;
	if (fire) {
		set_armed(ep, 0);
		WRITE_ONCE(ep->fired, true);
	}
	/* A shutdown waits here too, for its last faults and operations. */
	if (fire || ep->error || ep->core.closing)
		wake_up_all(&ep->waiters);
}

void tgw_endpoint_offer_help(struct tgw_core *core, bool wanted)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(core);
	atomic_t *state = (atomic_t *)&ep->control->state;

	if (!wanted) {
		atomic_andnot(TGW_STATE_HELP, state);
		return;
	}
	atomic_or(TGW_STATE_HELP, state);
	/* With a key that no poller asks for, this wakes only our sleepers. */
	if (wq_has_sleeper(&ep->waiters))
		wake_up_poll(&ep->waiters, EPOLLMSG);
}

__poll_t tgw_wait_events(struct tgw_endpoint *ep)
{
	if (READ_ONCE(ep->error))
		return EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	if (READ_ONCE(ep->fired) || READ_ONCE(ep->woken) ||
	    READ_ONCE(ep->cq_tail) != READ_ONCE(ep->control->cq_head))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

void tgw_wait_help(struct tgw_endpoint *ep)
{
	TGW_DEFINE_BATCH(batch);

	tgw_move_help(&ep->core, &batch);
	tgw_route_poll(&ep->core, &batch);
	tgw_batch_run(&batch);
}

/* It ends as soon as anything else wants the CPU, such as a software device. */
static void spin_until(struct tgw_endpoint *ep, struct tgw_vigil *vigil,
		       ktime_t end)
{
	while (!tgw_wait_events(ep) && !tgw_mover_has_work(&ep->core.mover) &&
	       !signal_pending(current) && !need_resched() &&
	       single_task_running() && ktime_get() < end)
		tgw_vigil_poll(vigil, &ep->core);
}

static bool has_work(struct tgw_endpoint *ep, const struct tgw_vigil *vigil)
{
	return tgw_vigil_is_called(vigil) ||
	       tgw_mover_has_work(&ep->core.mover);
}

/* Returns 0 when there is something to report or to help with. */
static int sleep_once(struct tgw_endpoint *ep, const struct tgw_vigil *vigil,
		      ktime_t deadline)
{
	DEFINE_WAIT(wait);
	int err = 0;

	prepare_to_wait(&ep->waiters, &wait, TASK_INTERRUPTIBLE);
	if (!tgw_wait_events(ep) && !has_work(ep, vigil) &&
	    !schedule_hrtimeout_range(deadline == KTIME_MAX ? NULL : &deadline,
				      current->timer_slack_ns,
				      HRTIMER_MODE_ABS))
		err = -ETIMEDOUT;
	finish_wait(&ep->waiters, &wait);
	return err;
}

static int sleep_until(struct tgw_endpoint *ep, struct tgw_vigil *vigil,
		       ktime_t deadline)
{
	int err = 0;

	tgw_vigil_settle(vigil, &ep->core);
	while (!tgw_wait_events(ep)) {
		if (err)
			return err;
		if (signal_pending(current))
			return -EINTR;
		if (!has_work(ep, vigil)) {
			err = sleep_once(ep, vigil, deadline);
			continue;
		}
		if (tgw_vigil_is_called(vigil))
			tgw_vigil_answer(vigil, &ep->core);
		else
			tgw_wait_help(ep);
		if (deadline != KTIME_MAX && ktime_get() >= deadline)
			err = -ETIMEDOUT;
		cond_resched();
	}
	return 0;
}

/* The caller's clock may be that of a time namespace. */
static ktime_t host_time(u64 deadline)
{
	struct timespec64 offset = {};

	if (deadline >= KTIME_MAX / 2)
		return KTIME_MAX;
	timens_add_monotonic(&offset);
	return max_t(ktime_t, deadline - timespec64_to_ktime(offset), 1);
}

int tgw_wait_sleep(struct tgw_endpoint *ep, const struct tgw_enter *enter)
{
	ktime_t deadline = host_time(enter->deadline);
	u32 spin_us = min(enter->spin_us, SPIN_MAX_US);
	struct tgw_vigil vigil = {};
	TGW_DEFINE_BATCH(batch);
	int err;

	if (spin_us)
		spin_until(ep, &vigil,
			   min(deadline, ktime_add_us(ktime_get(), spin_us)));
	err = sleep_until(ep, &vigil, deadline);
	tgw_vigil_end(&vigil);
	if (!READ_ONCE(ep->armed) && !READ_ONCE(ep->woken))
		return err;

	/* Lets the lanes run free again. A thread in poll() has to rearm. */
	tgw_core_lock(&ep->core, &batch);
	ep->news = true;
	if (!err)
		WRITE_ONCE(ep->woken, false);
	tgw_core_unlock(&ep->core);
	tgw_batch_run(&batch);
	return err;
}
