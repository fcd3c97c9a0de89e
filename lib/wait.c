// SPDX-License-Identifier: MIT
/*
 * Waiting: spin for a while, then sleep.
 */
#include <sched.h>
#include <time.h>

#include "private.h"

#define NS_PER_US 1000ULL
#define NS_PER_S 1000000000ULL
/*
 * A spin shorter than a wake-up leaves both sides of an exchange asleep for
 * every message. So it grows when sleeps turn out short, and else shrinks.
 */
#define SPIN_MIN_NS (50 * NS_PER_US)
#define SPIN_START_NS (200 * NS_PER_US)
#define SPIN_MAX_NS (1000 * NS_PER_US)
#define POLLS_PER_CLOCK 64

uint64_t tgw_deadline(uint64_t nanoseconds_from_now)
{
	struct timespec now;
	uint64_t deadline;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (__builtin_add_overflow(now.tv_sec * NS_PER_S + now.tv_nsec,
				   nanoseconds_from_now, &deadline))
		return TGW_FOREVER;
	return deadline;
}

void tgw_yield(struct endpoint *ep)
{
	if (tgw_idler_restart(&ep->idler))
		count_syscall(ep);
	count_syscall(ep);
	sched_yield();
}

void tgw_spin_init(struct endpoint *ep, int32_t spin_us)
{
	tgw_idler_init(&ep->idler);
	ep->spin_adapts = !spin_us;
	if (spin_us >= 0)
		ep->spin_ns = spin_us ? spin_us * NS_PER_US : SPIN_START_NS;
}

/* Then the kernel does the spinning, as only it can poll the network. */
static bool waits_for_other_hosts(const struct endpoint *ep)
{
	return tgw_lane_traffic(ep) == ep->lane_traffic_at_sleep &&
	       tgw_read(ep->fast.control->state) & TGW_STATE_REMOTE;
}

static void adapt_spin(struct endpoint *ep, uint64_t waited)
{
	uint64_t spin = waited < 2 * SPIN_MAX_NS ? 2 * ep->spin_ns :
						   ep->spin_ns / 2;

	if (spin < SPIN_MIN_NS)
		spin = SPIN_MIN_NS;
	ep->spin_ns = spin < SPIN_MAX_NS ? spin : SPIN_MAX_NS;
}

/* Returns whether to go on spinning. */
static bool spin(struct endpoint *ep, struct waiter *waiter)
{
	uint64_t now = tgw_deadline(0);

	if (now >= waiter->deadline) {
		waiter->expired = true;
		return true;
	}
	/* Time spent copying is not spent spinning. */
	if (!waiter->started || waiter->helped != ep->helped) {
		waiter->started = now;
		waiter->yielded = now;
		waiter->helped = ep->helped;
	}
	ep->kernel_spin_us = 0;
	if (now - waiter->started >= ep->spin_ns)
		return false;
	if (waits_for_other_hosts(ep)) {
		ep->kernel_spin_us =
			(ep->spin_ns - (now - waiter->started)) / NS_PER_US;
		return false;
	}
	if (ep->spin_adapts && (tgw_idler_is_crowded(&ep->idler) ||
				now - waiter->yielded >= YIELD_PERIOD_NS)) {
		waiter->yielded = now;
		tgw_yield(ep);
	}
	return true;
}

static int sleep_in_kernel(struct endpoint *ep, struct waiter *waiter,
			   uint32_t flags)
{
	int err = tgw_enter(ep, flags, waiter->deadline);

	ep->lane_traffic_at_sleep = tgw_lane_traffic(ep);
	if (ep->spin_adapts && flags & TGW_ENTER_WAIT)
		adapt_spin(ep, tgw_deadline(0) - waiter->started);
	waiter->expired = err == -ETIMEDOUT;
	/* The caller looks once more, and may find that it has what it wanted. */
	if (err == -ETIMEDOUT || err == -EINTR || ep->fast.error)
		return 0;
	return err;
}

static int reason_to_stop(const struct endpoint *ep,
			  const struct waiter *waiter)
{
	if (ep->fast.error)
		return ep->fast.error;
	return waiter->expired || !waiter->deadline ? -ETIMEDOUT : 0;
}

/* Spins or sleeps until something may have completed. 0 means look again. */
static int await_completion(struct endpoint *ep, struct waiter *waiter)
{
	int err = reason_to_stop(ep, waiter);

	if (err || spin(ep, waiter) || tgw_callbacks_due(ep))
		return err;
	return sleep_in_kernel(ep, waiter, TGW_ENTER_ARM | TGW_ENTER_WAIT);
}

int tgw_await_change(struct endpoint *ep, struct waiter *waiter, uint32_t flags)
{
	int err = reason_to_stop(ep, waiter);

	if (err || (!waiter->armed && spin(ep, waiter)))
		return err;
	if (ep->fast.handlers || ep->fast.callbacks) {
		waiter->expired = tgw_deadline(0) >= waiter->deadline;
		if (waiter->expired || tgw_callbacks_due(ep))
			return 0;
	}
	/* A callback may have armed in its own way. */
	waiter->armed &= waiter->callbacks_run == ep->callbacks_run;
	waiter->callbacks_run = ep->callbacks_run;
	/* What happened before the arming wakes nobody: look in between. */
	waiter->armed = !waiter->armed;
	return sleep_in_kernel(ep, waiter,
			       waiter->armed ? TGW_ENTER_ARM | flags :
					       TGW_ENTER_WAIT);
}

static unsigned int polls_before_clock(const struct endpoint *ep,
				       const struct waiter *waiter)
{
	if (!ep->spin_ns || !waiter->deadline || waiter->expired ||
	    waits_for_other_hosts(ep) ||
	    (ep->spin_adapts && tgw_idler_is_crowded(&ep->idler)))
		return 1;
	return POLLS_PER_CLOCK;
}

int tgw_slow_wait(struct tgw_endpoint *fast, struct tgw_request *request,
		  uint64_t deadline)
{
	struct waiter waiter = { .deadline = deadline };
	struct endpoint *ep = endpoint_of(fast);
	unsigned int polls;
	int err;

	do {
		for (polls = polls_before_clock(ep, &waiter); polls; polls--) {
			tgw_progress(fast);
			if (request->state <= TGW_REQUEST_READY)
				return tgw_report(request);
		}
		err = await_completion(ep, &waiter);
	} while (!err);
	return err;
}

static bool take_wake(struct endpoint *ep)
{
	return tgw_read(ep->woken) &&
	       __atomic_exchange_n(&ep->woken, false, __ATOMIC_ACQUIRE);
}

int tgw_wait_any(struct tgw_endpoint *fast, uint64_t deadline)
{
	struct waiter waiter = { .deadline = deadline };
	struct endpoint *ep = endpoint_of(fast);
	uint32_t callbacks_run = ep->callbacks_run;
	unsigned int polls;
	int err;

	do {
		for (polls = polls_before_clock(ep, &waiter); polls; polls--) {
			tgw_progress(fast);
			if (!tgw_list_empty(&fast->ready) ||
			    ep->callbacks_run != callbacks_run)
				return 0;
		}
		err = take_wake(ep) ? -EINTR : await_completion(ep, &waiter);
	} while (!err);
	return err;
}

static bool has_news(const struct endpoint *ep)
{
	return !tgw_list_empty(&ep->fast.ready) || tgw_callbacks_due(ep);
}

int tgw_arm(struct tgw_endpoint *fast)
{
	struct endpoint *ep = endpoint_of(fast);
	uint32_t flags = TGW_ENTER_ARM, callbacks_run = ep->callbacks_run;
	int err;

	tgw_progress(fast);
	if (has_news(ep) || ep->callbacks_run != callbacks_run)
		return -EAGAIN;
	/* A wait on a request may have used up the kernel's note of it. */
	if (take_wake(ep))
		flags |= TGW_ENTER_WAKE;
	err = tgw_enter(ep, flags, 0);
	tgw_reap(ep);
	return has_news(ep) ? -EAGAIN : err;
}

int tgw_wake(struct tgw_endpoint *fast)
{
	struct tgw_enter enter = { .size = sizeof(enter),
				   .flags = TGW_ENTER_WAKE };
	struct endpoint *ep = endpoint_of(fast);
	int err;

	tgw_release(ep->woken, true);
	err = tgw_call(ep, TGW_IOC_ENTER, &enter);
	return err == -EBUSY ? 0 : err;
}
