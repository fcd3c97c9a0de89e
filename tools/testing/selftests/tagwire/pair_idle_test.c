// SPDX-License-Identifier: MIT
/*
 * Promise 2: waiting is free. The whole host must fall quiet, so it does not
 * matter which thread, worker or timer would have done the spinning.
 */
#include <pthread.h>

#include "pair.h"

#define WINDOW (300 * MILLISECOND)
/* Room for the watchers, keepalives and the kernel's own housekeeping. */
#define QUIET_SWITCHES 40
#define QUIET_BUSY (WINDOW / 4)

static uint64_t busy_time(void)
{
	uint64_t busy = 0;
	char text[256], *at = text + strlen("cpu");

	require_equal(0, read_file("/proc/stat", text, sizeof(text)));
	/* user, nice, system, idle, iowait, irq, softirq */
	for (int field = 0; field < 7; field++) {
		uint64_t ticks = strtoull(at, &at, 10);

		if (field != 3 && field != 4)
			busy += ticks;
	}
	return busy * SECOND / sysconf(_SC_CLK_TCK);
}

static uint64_t switches(void)
{
	return read_number("/proc/stat", "ctxt");
}

static bool host_stays_quiet(void)
{
	uint64_t busy = busy_time(), switched = switches();

	nap(WINDOW);
	switched = switches() - switched;
	busy = busy_time() - busy;
	set_case("%lu context switches, busy for %lu ms", switched,
		 busy / MILLISECOND);
	return switched < QUIET_SWITCHES && busy < QUIET_BUSY;
}

static void *watch_then_release(void *side)
{
	eventually(host_stays_quiet());
	tell(side, 0);
	return NULL;
}

PAIR_TEST(promise_2_blocked_waiter_and_idle_module_use_no_cpu)
{
	pthread_t watcher;
	struct op *send;

	meet(self, NULL);
	for_each_path(path)
		round_trip(self, path, path_lengths[path]);
	/* Neither an unmatched send nor an unwanted message is a reason to run. */
	send = start_send(self, 1, LONG_LENGTH, 0);
	put(self, 2, SHORT_LENGTH);
	if (self->leader) {
		require(!pthread_create(&watcher, NULL, watch_then_release,
					self));
		require_equal(0, tgw_recv64(self->ep, self->peer, 3, NULL, 0,
					    NULL));
		require(!pthread_join(watcher, NULL));
	} else {
		eventually(host_stays_quiet());
		hear(self);
		put(self, 3, 0);
	}
	take(self, 1, LONG_LENGTH);
	finish_send(self, send);
}
