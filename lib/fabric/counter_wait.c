// SPDX-License-Identifier: MIT
/*
 * Sleeping on a counter. Each share gets an alarm, at which the module makes its
 * endpoint's descriptor readable. The eventfd tells of what the program changes,
 * and of an alarm that another arming of the endpoint has hidden.
 */
#include <sched.h>

#include "counter.h"

/* 0, -FI_EAVAIL, or -FI_EAGAIN while @sleeper has to go on waiting. */
static int verdict(const struct sleeper *sleeper, struct tally now)
{
	if (now.value >= sleeper->goal.value)
		return 0;
	return now.errors == sleeper->goal.errors ? -FI_EAGAIN : -FI_EAVAIL;
}

void counters_notify(struct endpoint *ep)
{
	struct share *share;
	struct tally now;

	LIST_FOREACH(share, &ep->shares, in_endpoint) {
		if (!share->counter->waker.armed)
			continue;
		now = share_read(share);
		if (now.value >= share->alarm.value ||
		    now.errors != share->alarm.errors)
			waker_wake(&share->counter->waker);
	}
}

static int open_waker(struct counter *counter)
{
	struct share *share;
	int err;

	if (counter->waker.wait_fd >= 0)
		return 0;
	err = waker_open(&counter->waker);
	LIST_FOREACH(share, &counter->shares, in_counter)
		err = err ?: waker_watch(&counter->waker, share->ep);
	if (err)
		waker_close(&counter->waker);
	return err;
}

/* Returns false, and sets none, if a sleeper has what it waits for. */
static bool set_alarms(struct counter *counter)
{
	struct tally now = counter->base;
	uint64_t missing = UINT64_MAX;
	struct sleeper *sleeper;
	struct share *share;
	size_t shares = 0;

	LIST_FOREACH(share, &counter->shares, in_counter) {
		share->alarm = share_read(share);
		share_sum(share, share->alarm, &now);
		shares++;
	}
	LIST_FOREACH(sleeper, &counter->sleepers, link) {
		if (verdict(sleeper, now) != -FI_EAGAIN)
			return false;
		if (sleeper->goal.value - now.value < missing)
			missing = sleeper->goal.value - now.value;
	}
	/* Before the sum gets there, some share has done its even part. */
	LIST_FOREACH(share, &counter->shares, in_counter) {
		share->alarm.value += (missing - 1) / shares + 1;
		tgw_counter_watch(share->ep->native, share->number,
				  share->alarm.value);
	}
	return true;
}

/* Returns 0 once the sleepers may sleep, and -FI_EAGAIN to look again first. */
static int arm(struct counter *counter)
{
	int err = open_waker(counter), result;
	struct share *share;

	if (err)
		return err;
	if (!set_alarms(counter)) {
		/* It may be another thread's, and must stay awake. */
		waker_wake(&counter->waker);
		return -FI_EAGAIN;
	}
	waker_arm(&counter->waker);
	LIST_FOREACH(share, &counter->shares, in_counter) {
		while ((result = endpoint_arm(share->ep)) == -EAGAIN &&
		       counter->waker.armed)
			if (!endpoint_drain(share->ep))
				return -FI_ENOMEM;
		err = err ?: result;
	}
	return err ?: counter->waker.armed ? 0 : -FI_EAGAIN;
}

/* Otherwise every further count would wake the endpoints' other sleepers. */
static void disarm(struct counter *counter)
{
	struct share *share;

	LIST_FOREACH(share, &counter->shares, in_counter)
		tgw_counter_watch(share->ep->native, share->number, 0);
	/* A thread in poll() has to call fi_trywait() again. */
	wake_if_armed(&counter->waker);
}

/* Sleeps or yields once. It is called, and returns, with the lock. */
static int doze(struct counter *counter, uint64_t deadline)
{
	int err = arm(counter);

	if (err && err != -FI_EAGAIN)
		return err;
	domain_unlock(counter->domain);
	if (err)
		sched_yield();
	else
		sleep_on(counter->waker.wait_fd, deadline);
	domain_lock(counter->domain);
	return -FI_EAGAIN;
}

static int sleep_for(struct counter *counter, struct sleeper *sleeper,
		     uint64_t deadline)
{
	int result;

	LIST_INSERT_HEAD(&counter->sleepers, sleeper, link);
	do {
		result = doze(counter, deadline);
		if (result == -FI_EAGAIN)
			result = verdict(sleeper, counter_refresh(counter));
	} while (result == -FI_EAGAIN && tgw_deadline(0) < deadline);
	LIST_REMOVE(sleeper, link);
	if (LIST_EMPTY(&counter->sleepers))
		disarm(counter);
	return result;
}

/*
 * Operations finish by themselves, so one may fail before the wait begins. Any
 * error that fi_cntr_readerr() has not returned ends it.
 */
int counter_wait(struct fid_cntr *fid, uint64_t threshold, int timeout)
{
	uint64_t deadline = deadline_after(timeout);
	uint64_t spin_end = timeout ? tgw_deadline(SPIN_NS) : 0;
	struct counter *counter = object_of(fid, counter);
	struct sleeper sleeper;
	int result;

	domain_lock(counter->domain);
	sleeper.goal = (struct tally){ threshold, counter->last_read.errors };
	for (;;) {
		result = verdict(&sleeper, counter_refresh(counter));
		if (result != -FI_EAGAIN || tgw_deadline(0) >= spin_end)
			break;
		/* Another thread may be about to post what is awaited. */
		domain_unlock(counter->domain);
		domain_lock(counter->domain);
	}
	if (result == -FI_EAGAIN && timeout)
		result = sleep_for(counter, &sleeper, deadline);
	domain_unlock(counter->domain);
	return result == -FI_EAGAIN ? -FI_ETIMEDOUT : result;
}

static int arm_poller(struct counter *counter)
{
	struct tally next = counter_refresh(counter);
	struct sleeper *poller = &counter->poller;
	int err;

	next.value++;
	if (next.value != poller->goal.value ||
	    next.errors != poller->goal.errors) {
		poller->goal = next;
		return -FI_EAGAIN;
	}
	LIST_INSERT_HEAD(&counter->sleepers, poller, link);
	err = arm(counter);
	LIST_REMOVE(poller, link);
	return err;
}

/* -FI_EAGAIN if the counter has changed since the last call. */
int counter_trywait(struct counter *counter)
{
	int err;

	if (!counter->has_wait_object)
		return -FI_EINVAL;
	domain_lock(counter->domain);
	err = arm_poller(counter);
	domain_unlock(counter->domain);
	return err;
}

int counter_control(struct fid *fid, int command, void *argument)
{
	struct counter *counter = object_of(fid, counter);
	int err;

	if (!counter->has_wait_object)
		return wait_control(-1, command, argument);
	domain_lock(counter->domain);
	err = open_waker(counter);
	domain_unlock(counter->domain);
	return err ?: wait_control(counter->waker.wait_fd, command, argument);
}
