// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who is woken for a connection's events. That is the link's worker, unless a process
 * waits for the link's next frame anyway: then one switch of threads does for two.
 *
 * Others share the link, and such an attendant may be slow to get a CPU. So the worker
 * still comes for an event that has been left for a moment.
 */
#include <linux/sched.h>

#include "link/internal.h"

static void link_wake(struct tgw_waker *waker)
{
	struct tgw_link *link = container_of(waker, struct tgw_link, waker);
	struct tgw_attendance *attendance = &link->attendance;
	unsigned long flags;

	spin_lock_irqsave(&attendance->lock, flags);
	if (attendance->task) {
		WRITE_ONCE(attendance->called, true);
		/* Orders that store before its look at the task's state. */
		wake_up_process(attendance->task);
		if (!timer_pending(&attendance->backstop))
			mod_timer(&attendance->backstop, jiffies + 1);
	} else {
		tgw_link_kick(link);
	}
	spin_unlock_irqrestore(&attendance->lock, flags);
}

/* Whoever gets true owes the connection a poll, and its arming. */
static bool take_call(struct tgw_attendance *attendance)
{
	unsigned long flags;
	bool called;

	spin_lock_irqsave(&attendance->lock, flags);
	called = attendance->called;
	WRITE_ONCE(attendance->called, false);
	spin_unlock_irqrestore(&attendance->lock, flags);
	return called;
}

static void pass_call_on(struct tgw_link *link)
{
	if (tgw_link_calls(link) && take_call(&link->attendance))
		tgw_link_kick_unless_lost(link);
}

/* It takes the lock, so that a wake-up which saw the timer pending is seen here. */
static void link_backstop(struct timer_list *timer)
{
	struct tgw_link *link =
		container_of(timer, struct tgw_link, attendance.backstop);

	if (take_call(&link->attendance))
		tgw_link_kick(link);
}

void tgw_link_init_attendance(struct tgw_link *link)
{
	link->waker.wake = link_wake;
	spin_lock_init(&link->attendance.lock);
	timer_setup(&link->attendance.backstop, link_backstop, 0);
}

u32 tgw_link_arrivals(const struct tgw_link *link)
{
	return READ_ONCE(link->attendance.arrivals);
}

bool tgw_link_attend(struct tgw_link *link)
{
	struct tgw_attendance *attendance = &link->attendance;
	bool vacant;

	if (READ_ONCE(attendance->task))
		return false;
	spin_lock_irq(&attendance->lock);
	vacant = !attendance->task;
	if (vacant)
		WRITE_ONCE(attendance->task, current);
	spin_unlock_irq(&attendance->lock);
	if (vacant)
		kref_get(&link->refs);
	return vacant;
}

bool tgw_link_calls(const struct tgw_link *link)
{
	return READ_ONCE(link->attendance.called);
}

/* Only the worker makes, changes and closes connections. */
static void link_poll_locked(struct tgw_link *link, struct tgw_batch *batch)
{
	bool called = tgw_link_calls(link) && take_call(&link->attendance);

	if (link->state == TGW_LINK_UP) {
		tgw_link_progress(link, batch);
		if (called)
			tgw_link_arm(link);
	}
	if (called && (link->state != TGW_LINK_UP || link->scout.conn))
		tgw_link_kick_unless_lost(link);
}

void tgw_link_poll(struct tgw_link *link, struct tgw_batch *batch)
{
	if (!mutex_trylock(&link->mutex)) {
		pass_call_on(link);
		return;
	}
	link_poll_locked(link, batch);
	mutex_unlock(&link->mutex);
}

void tgw_link_leave(struct tgw_link *link)
{
	spin_lock_irq(&link->attendance.lock);
	WRITE_ONCE(link->attendance.task, NULL);
	spin_unlock_irq(&link->attendance.lock);
	pass_call_on(link);
	tgw_link_unref(link);
}
