// SPDX-License-Identifier: MIT
/*
 * No lost wake-up. Each side sleeps for the other's only message, which comes
 * after a random delay, so one wake-up that goes missing stops both.
 */
#include <poll.h>
#include <sys/epoll.h>

#include "pair.h"

#define PATIENCE_MS (PATIENCE / MILLISECOND)

static int epoll_fd;

static void sleep_in_probe(struct side *self, uint64_t tag, size_t length)
{
	await_arrival(self, tag);
	take(self, tag, length);
}

static void sleep_in_wait_any(struct side *self, uint64_t tag, size_t length)
{
	struct op *op = start_recv(self, tag, length);

	require_equal(0, await_any(self));
	finish_recv(self, op, tag, length);
}

static void sleep_in_poll(struct side *self, uint64_t tag, size_t length)
{
	struct pollfd fd = { .fd = tgw_fd(self->ep), .events = POLLIN };
	struct op *op = start_recv(self, tag, length);

	while (!tgw_arm(self->ep))
		require_equal(1, poll(&fd, 1, PATIENCE_MS));
	finish_recv(self, op, tag, length);
}

static void sleep_in_epoll(struct side *self, uint64_t tag, size_t length)
{
	struct op *op = start_recv(self, tag, length);
	struct epoll_event event;

	while (!tgw_arm(self->ep))
		require_equal(1, epoll_wait(epoll_fd, &event, 1, PATIENCE_MS));
	finish_recv(self, op, tag, length);
}

static void (*const sleeps[])(struct side *, uint64_t, size_t) = {
	take, sleep_in_probe, sleep_in_wait_any, sleep_in_poll, sleep_in_epoll,
};

static void dawdle(uint64_t *seed)
{
	uint64_t until = now() + draw(seed, 1 << draw(seed, 19));

	while (now() < until)
		;
}

PAIR_TEST(every_kind_of_sleep_is_woken)
{
	const struct tgw_options no_spin = { .spin_us = -1 };
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int turns = self->way == WAY_OTHER_HOST ? 100 : 300;
	uint64_t seed = (uint64_t)self->leader << 32;

	meet(self, &no_spin);
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	require(!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, tgw_fd(self->ep), &event));
	for (int turn = 0; turn < turns; turn++) {
		size_t length = turn % 31 ? 8 : 40 * KIB;

		set_case("turn %d", turn);
		dawdle(&seed);
		if (turn % 2 == self->leader)
			put(self, turn, length);
		else
			sleeps[turn % ARRAY_SIZE(sleeps)](self, turn, length);
	}
}
