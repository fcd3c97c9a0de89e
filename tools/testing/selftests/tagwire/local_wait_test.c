// SPDX-License-Identifier: MIT
/* What ends a wait and what does not: deadlines, signals, tgw_wake(), poll. */
#include <poll.h>
#include <pthread.h>
#include <sys/time.h>

#include "pair.h"
#include "support/descriptor.h"

#define BRIEFLY (30 * MILLISECOND)

static volatile sig_atomic_t alarms;

static void count_alarm(int signal)
{
	alarms++;
}

static void time_out_every_way(struct side *self)
{
	struct op *op = start_recv(self, 1, 8);
	struct tgw_message found;
	uint64_t start = now();

	require_equal(-ETIMEDOUT, tgw_wait(self->ep, &op->request, 0));
	require_equal(-ETIMEDOUT,
		      tgw_wait(self->ep, &op->request, tgw_deadline(BRIEFLY)));
	require(now() >= start + BRIEFLY);
	require_equal(-ETIMEDOUT,
		      tgw_wait_any(self->ep, tgw_deadline(BRIEFLY)));
	require(now() >= start + 2 * BRIEFLY);
	require_equal(-ENOMSG, tgw_probe(self->ep, self->peer, tgw_tag64(2),
					 TGW_MASK_EXACT, 0,
					 tgw_deadline(BRIEFLY), &found));
	require(now() >= start + 3 * BRIEFLY);
	require_equal(0, tgw_cancel(self->ep, &op->request));
	finish_with(self, op, -ECANCELED);
}

BOTH_TEST(waits_end_at_their_deadline)
{
	time_out_every_way(a);
	require_equal(TGW_FOREVER, tgw_deadline(TGW_FOREVER));
}

TEST(deadline_cuts_a_long_spin_short)
{
	const struct tgw_options spinning = { .spin_us = INT32_MAX };
	struct side a, b;

	open_both(&a, &b, WAY_LANES, &spinning);
	time_out_every_way(&a);
}

static void open_often(void)
{
	struct tgw_endpoint *ep;

	for (int i = 0; i < 20 || !alarms; i++) {
		require_equal(0, tgw_open(NULL, &ep));
		tgw_close(ep);
	}
}

/* A handler's signal can be blocked, and a stop cannot. */
TEST(signals_do_not_fail_an_open)
{
	const struct itimerval often = { { 0, 10000 }, { 0, 10000 } };
	const struct sigaction action = { .sa_handler = count_alarm };
	uint64_t interval = 0;
	pid_t child = fork();
	int status;

	require(child >= 0);
	if (!child) {
		require(!sigaction(SIGALRM, &action, NULL));
		require(!setitimer(ITIMER_REAL, &often, NULL));
		open_often();
		_exit(0);
	}
	do {
		/* A stop restarts the open, so leave ever more time to finish. */
		interval += MILLISECOND;
		nap(interval);
		kill(child, SIGSTOP);
		require(waitpid(child, &status, WUNTRACED) == child);
	} while (WIFSTOPPED(status) && !kill(child, SIGCONT));
	require_equal(0, status);
}

BOTH_TEST(signals_do_not_end_a_wait)
{
	const struct itimerval often = { { 0, 10000 }, { 0, 10000 } };
	const struct sigaction action = { .sa_handler = count_alarm };

	require(!sigaction(SIGALRM, &action, NULL));
	require(!setitimer(ITIMER_REAL, &often, NULL));
	while (alarms < 5)
		time_out_every_way(a);
}

BOTH_TEST(armed_descriptor_is_readable_after_a_completion)
{
	for_each_path(path) {
		struct op *recv = start_recv(b, 1, path_lengths[path]);

		require_equal(0, tgw_arm(b->ep));
		require(!readable_within(b, 0));
		put(a, 2, SHORT_LENGTH);
		require(!readable_within(b, 0));
		put(a, 1, path_lengths[path]);
		eventually(readable_within(b, 0));
		require_equal(-EAGAIN, tgw_arm(b->ep));
		finish_recv(b, recv, 1, path_lengths[path]);
	}
}

BOTH_TEST(receive_of_a_held_message_wakes_a_sleeper)
{
	struct op *recv;

	put(a, 1, 8);
	require_equal(0, tgw_arm(b->ep));
	require(!readable_within(b, 0));
	recv = start_masked(b, TGW_PEER_ANY, 1, UINT64_MAX, 8);
	require(readable_within(b, 0));
	finish_recv(b, recv, 1, 8);
}

BOTH_TEST(arming_notices_an_earlier_arrival)
{
	struct op *recv = start_recv(b, 1, 8);

	put(a, 1, 8);
	require_equal(-EAGAIN, tgw_arm(b->ep));
	require_equal(0, tgw_wait_any(b->ep, 0));
	finish_recv(b, recv, 1, 8);
}

TEST(lane_opened_while_armed_wakes_its_receiver)
{
	struct side a, b;
	struct op *recv;

	open_both(&a, &b, WAY_LANES, NULL);
	recv = start_recv(&b, 1, 8);
	require_equal(0, tgw_arm(b.ep));
	for (int sent = 0; !stats_of(&a).lane_sends; sent++) {
		require_below(100, sent);
		put(&a, 2, 8);
	}
	require(!readable_within(&b, 0));
	put(&a, 1, 8);
	require(readable_within(&b, 0));
	finish_recv(&b, recv, 1, 8);
}

BOTH_TEST(wake_ends_the_next_wait_only)
{
	struct op *op;

	require_equal(0, tgw_wake(a->ep));
	require_equal(-EINTR, await_any(a));
	require_equal(-ETIMEDOUT, tgw_wait_any(a->ep, now() + BRIEFLY));

	set_case("with a wait on a request in between");
	require_equal(0, tgw_wake(a->ep));
	op = start_recv(a, 1, 8);
	require_pending(a, op);
	require_equal(-EINTR, await_any(a));
}

static void *wake_the_sleeper(void *ep)
{
	await_sleep(getpid());
	require_equal(0, tgw_wake(ep));
	return NULL;
}

BOTH_TEST(wake_from_another_thread_ends_a_sleep)
{
	struct pollfd fd = { .fd = tgw_fd(b->ep), .events = POLLIN };
	pthread_t waker;

	require(!pthread_create(&waker, NULL, wake_the_sleeper, a->ep));
	require_equal(-EINTR, await_any(a));
	require(!pthread_join(waker, NULL));

	require_equal(0, tgw_arm(b->ep));
	require(!pthread_create(&waker, NULL, wake_the_sleeper, b->ep));
	require_equal(1, poll(&fd, 1, PATIENCE / MILLISECOND));
	require(!pthread_join(waker, NULL));
}
