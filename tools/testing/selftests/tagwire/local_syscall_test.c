// SPDX-License-Identifier: MIT
/* Promise 7: small messages between busy local peers make no system call. */
#include <sched.h>

#include "pair.h"

#define MESSAGES 1000

static void keep_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	require(!sched_setaffinity(0, sizeof(set), &set));
}

/* Buffers come from the stack, because malloc() may make calls of its own. */
static void pass(struct side *from, struct side *to, uint64_t tag,
		 size_t length, uint32_t source, bool expected)
{
	uint8_t out[PAGE], in[PAGE];
	struct tgw_request recv;

	fill(out, length, tag);
	if (!expected)
		require_equal(0, send_from(from, tag, out, length));
	require_equal(0, tgw_post_recv(to->ep, source, tgw_tag64(tag),
				       tgw_mask64(UINT32_MAX), in, sizeof(in),
				       0, &recv, NULL));
	if (expected)
		require_equal(0, send_from(from, tag, out, length));
	require_equal(0, tgw_test(to->ep, &recv));
	verify(in, length, tag);
}

static void pass_many(struct side *a, struct side *b)
{
	for (int i = 0; i < MESSAGES; i++) {
		pass(a, b, i, i, i & 1 ? TGW_PEER_ANY : b->peer, i & 2);
		pass(b, a, i, 8, a->peer, true);
	}
}

TEST(promise_7_small_messages_make_no_system_call)
{
	struct side a, b;
	uint64_t before;

	meet_both(&a, &b, WAY_LANES, NULL);
	count_syscalls();
	before = syscalls();
	pass_many(&a, &b);
	require_equal(0, syscalls() - before);
	require(stats_of(&b).lane_receives >= MESSAGES);
}

TEST(promise_7_standing_receives_and_held_messages_keep_the_fast_path)
{
	struct side a, b;
	uint64_t before;

	meet_both(&a, &b, WAY_LANES, NULL);
	start_masked(&b, TGW_PEER_ANY, 1 << 20, 1 << 20, LONG_LENGTH);
	put(&a, 1 << 21, BUFFERED_LENGTH);
	count_syscalls();
	before = syscalls();
	pass_many(&a, &b);
	require_below(2 * MESSAGES / 100, syscalls() - before);
}

TEST(promise_7_idle_polls_and_probes_make_no_system_call)
{
	struct tgw_completion done;
	struct side a, b;
	uint64_t before;

	meet_both(&a, &b, WAY_LANES, NULL);
	count_syscalls();
	before = syscalls();
	for (int i = 0; i < MESSAGES; i++) {
		require_equal(0, tgw_poll(a.ep, &done, 1));
		require_equal(-ENOMSG, probe_now(&a, 1));
	}
	require_equal(0, syscalls() - before);
}

ONE_WAY_TEST(promise_7_two_busy_processes_stay_out_of_the_kernel, WAY_LANES)
{
	const struct tgw_options busy = { .spin_us = PATIENCE / 1000 };
	uint64_t before;

	meet(self, &busy);
	keep_to_cpu(self->leader);
	count_syscalls();
	barrier(self);
	before = syscalls();
	for (int i = 0; i < MESSAGES / 2; i++)
		round_trip(self, i, 8);
	require_below(MESSAGES / 100, syscalls() - before);
}

static uint64_t calls_to_send(struct side *self, uint64_t tag)
{
	uint64_t before = syscalls();

	require_equal(0, send_from(self, tag, NULL, 0));
	return syscalls() - before;
}

TEST(sender_enters_the_kernel_only_if_the_receiver_asked)
{
	struct op *recvs[3];
	struct side a, b;

	meet_both(&a, &b, WAY_LANES, NULL);
	count_syscalls();
	for (int tag = 0; tag < ARRAY_SIZE(recvs); tag++)
		recvs[tag] = start_recv(&b, tag, 0);
	require_equal(0, calls_to_send(&a, 0));
	finish_recv(&b, recvs[0], 0, 0);
	require_equal(0, tgw_arm(b.ep));
	require_equal(1, calls_to_send(&a, 1));
	require_equal(0, calls_to_send(&a, 2));
	finish_recv(&b, recvs[1], 1, 0);
	finish_recv(&b, recvs[2], 2, 0);
}

TEST(more_shares_one_call_and_stats_count_it)
{
	uint64_t before, reported;
	struct side a, b;

	meet_both(&a, &b, WAY_NO_LANES, NULL);
	count_syscalls();
	reported = stats_of(&a).syscalls;
	before = syscalls();
	for (int left = 15; left >= 0; left--)
		require_equal(0, tgw_inject(a.ep, a.peer, tgw_tag64(left), 0,
					    NULL, 0, left ? TGW_MORE : 0));
	require_equal(1, syscalls() - before);
	require_equal(1, stats_of(&a).syscalls - reported);
	require_equal(16, stats_of(&b).module.held_messages);
}
