// SPDX-License-Identifier: MIT
/* Counters: what they count, and when. */
#include "pair.h"
#include "support/active.h"
#include "support/counter.h"
#include "support/descriptor.h"
#include "support/region.h"

#define REMOTE_EVENTS (TGW_COUNT_REMOTE_READ | TGW_COUNT_REMOTE_WRITE)
#define WINDOW 16

static void inject_empty(struct side *self, uint64_t tag, unsigned int flags)
{
	require_equal(0, tgw_inject(self->ep, self->peer, tgw_tag64(tag), 0,
				    NULL, 0, flags));
}

PAIR_TEST(signalled_send_is_counted_by_the_time_it_completes)
{
	const unsigned int levels[] = { 0, TGW_CONFIRM, TGW_SYNC };
	uint64_t sent = 0;
	uint32_t counter;

	meet_active(self, NULL);
	counter = open_counter(self, TGW_COUNT_SEND);
	for_each_path(path) {
		size_t length = path_lengths[path];

		for (int i = 0; i < ARRAY_SIZE(levels); i++) {
			if (!self->leader) {
				take(self, i, length);
				await_handled(self, ++sent);
				continue;
			}
			finish_send(self,
				    start_send(self, i, length, levels[i]));
			require_counts(self, counter, ++sent, 0);
			finish_active(self, start_active(self, length, i));
			require_counts(self, counter, ++sent, 0);
		}
	}
	require_equal(0, tgw_flush(self->ep, self->peer));
	require_counts(self, counter, self->leader ? sent : 0, 0);
}

PAIR_TEST(unsignalled_sends_are_counted_without_a_poll)
{
	const int injects = 20;
	uint32_t counter;
	struct op *op;
	uint64_t word;

	meet_active(self, NULL);
	if (!self->leader) {
		barrier(self);
		for_each_path(path)
			take(self, path, path_lengths[path]);
		await_handled(self, 1);
		return;
	}
	counter = open_counter(self, TGW_COUNT_SEND);
	for (int i = 0; i < injects; i++)
		inject_empty(self, PATHS, 0);
	require_equal(0, try_quiet_active(self, &word, sizeof(word)));
	for_each_path(path) {
		op = new_message(path, path_lengths[path]);
		post_send(self, path, op->buffer, op->size, NULL);
	}
	await_count(self, counter, injects + PATHS);
	set_case("the long one has no receive yet");
	nap(MOMENT / 4);
	require_counts(self, counter, injects + PATHS, 0);
	barrier(self);
	await_count(self, counter, injects + PATHS + 1);
}

PAIR_TEST(failed_send_is_an_error_and_a_completion)
{
	uint32_t counter;

	meet(self, NULL);
	counter = open_counter(self, TGW_COUNT_SEND);
	require_equal(-EFAULT, send_from(self, 1, NULL, BUFFERED_LENGTH));
	require_counts(self, counter, 0, 1);
	post_send(self, 1, NULL, SHORT_LENGTH, NULL);
	require_equal(-EFAULT, next_completion(self).status);
	require_counts(self, counter, 0, 2);
	require_equal(0, tgw_post_active(self->ep, self->peer, CHECKED_ID, 0,
					 NULL, 0, 0, NULL, NULL));
	require_equal(-EBADRQC, next_completion(self).status);
	require_counts(self, counter, 0, 3);

	set_case("a post that fails");
	require_equal(-EINVAL, tgw_inject(self->ep, self->peer, tgw_tag64(1), 0,
					  NULL, 0, TGW_SYNC));
	require_counts(self, counter, 0, 3);
}

PAIR_TEST(receive_is_counted_with_its_bytes_while_its_process_is_stopped)
{
	uint32_t counter;
	struct op *op;

	meet(self, NULL);
	counter = open_counter(self, TGW_COUNT_RECV);
	for_each_path(path) {
		size_t length = path_lengths[path];

		if (self->leader) {
			barrier(self);
			put(self, path, length);
			barrier(self);
			continue;
		}
		op = start_recv(self, path, length);
		require_counts(self, counter, path, 0);
		stay_stopped(self);
		await_count(self, counter, path + 1);
		verify_op(op, path, length);
		finish_recv(self, op, path, length);
	}
	require_counts(self, counter, self->leader ? 0 : PATHS, 0);
}

/* The short message still lies in the lane, if any, when the counter is bound. */
PAIR_TEST(receive_of_an_earlier_message_is_counted_without_a_poll)
{
	struct op *ops[PATHS];
	uint32_t counter;

	meet(self, NULL);
	if (self->leader) {
		for (int path = PATHS - 1; path >= 0; path--)
			ops[path] = start_send(self, path, path_lengths[path],
					       TGW_CONFIRM);
		finish_send(self, ops[0]);
		put(self, PATHS, SHORT_LENGTH);
		barrier(self);
		finish_send(self, ops[1]);
		finish_send(self, ops[2]);
		return;
	}
	barrier(self);
	counter = open_counter(self, TGW_COUNT_RECV);
	for (int tag = PATHS; tag >= 0; tag--) {
		size_t length = path_lengths[tag % PATHS];
		struct op *op = start_recv(self, tag, length);

		await_count(self, counter, PATHS - tag + 1);
		verify_op(op, tag, length);
		finish_recv(self, op, tag, length);
	}
	require_counts(self, counter, PATHS + 1, 0);
}

/* Every other stretch the follower polls too, as if to take from the lane. */
PAIR_TEST(receives_from_a_busy_lane_are_counted_once_each)
{
	const int count = 400;
	struct op *ops[WINDOW];
	uint32_t counter;

	meet(self, NULL);
	if (self->leader) {
		barrier(self);
		for (int tag = 0; tag < count; tag++)
			put(self, tag, tag);
		return;
	}
	counter = open_counter(self, TGW_COUNT_RECV);
	for (int tag = 0; tag < WINDOW; tag++)
		ops[tag] = start_recv(self, tag, tag);
	barrier(self);
	for (int tag = 0; tag < count; tag++) {
		if (tag / 50 % 2) {
			await_count(self, counter, tag + 1);
			verify_op(ops[tag % WINDOW], tag, tag);
		}
		finish_recv(self, ops[tag % WINDOW], tag, tag);
		require(tgw_counter_value(self->ep, counter) > tag);
		if (tag + WINDOW < count)
			ops[tag % WINDOW] =
				start_recv(self, tag + WINDOW, tag + WINDOW);
	}
	require_counts(self, counter, count, 0);
}

PAIR_TEST(truncated_and_cancelled_receives_are_errors)
{
	uint32_t counter;
	struct op *op;

	meet(self, NULL);
	counter = open_counter(self, TGW_COUNT_RECV);
	for_each_path(path) {
		size_t length = path_lengths[path];

		op = start_recv(self, path, length - 1);
		put(self, path, length);
		finish_recv(self, op, path, length);
		require_counts(self, counter, 0, path + 1);
	}
	op = start_recv(self, 1, 8);
	require_equal(0, tgw_cancel(self->ep, &op->request));
	finish_with(self, op, -ECANCELED);
	require_counts(self, counter, 0, PATHS + 1);
}

PAIR_TEST(claimed_receives_and_parts_are_counted_and_active_messages_are_not)
{
	const size_t length = SHORT_LENGTH;
	struct op *op = new_blank(0, 3 * length);
	uint32_t counter;

	meet_active(self, NULL);
	counter = open_counter(self, TGW_COUNT_RECV);
	for_each_path(path)
		send_active(self, path_lengths[path]);
	await_handled(self, PATHS);
	for (int tag = 0; tag < 4; tag++)
		put(self, tag, length);
	require_counts(self, counter, 0, 0);

	finish_recv(self, start_claimed(self, claim(self, 0), length), 0,
		    length);
	require_counts(self, counter, 1, 0);
	require_equal(0, tgw_post_recv_multi(self->ep, self->peer, tgw_tag64(0),
					     TGW_MASK_ANY, op->buffer, op->size,
					     0, 0, &op->request, op));
	await_count(self, counter, 4);
	for (int part = 0; part < 3; part++)
		verify(op->buffer + part * length, length, part + 1);
	for (int part = 0; part < 3; part++)
		require_equal(TGW_OP_RECV_PART, next_completion(self).op);
	finish_with(self, op, 0);
	require_counts(self, counter, 4, 0);
}

static bool reads_here(const struct access_kind *kind)
{
	return kind->opcode == TGW_OP_GET || kind->opcode == TGW_OP_FETCH;
}

/* Twice, because a page that is present invites the short way. */
ACCESS_TEST(access_is_counted_by_the_time_it_completes)
{
	uint64_t reads = 0, writes = 0;
	uint32_t read, written;
	struct region region;

	meet(self, NULL);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	read = open_counter(self, TGW_COUNT_READ);
	written = open_counter(self, TGW_COUNT_WRITE);
	for (int i = 0; i < 2 * ACCESS_KINDS && self->leader; i++) {
		const struct access_kind *kind = &access_kinds[i / 2];

		set_case("%s", kind->name);
		require_access(self, kind, place_in(&region, 0), 0);
		*(reads_here(kind) ? &reads : &writes) += 1;
		require_counts(self, read, reads, 0);
		require_counts(self, written, writes, 0);
	}
	barrier(self);
	require_counts(self, read, reads, 0);
	require_counts(self, written, writes, 0);
}

/* Three that write, and two that read. */
static void access_unsignalled(struct side *self, struct tgw_place at)
{
	static uint64_t one = 1, old, words[LONG_LENGTH / 8], copy[100];
	struct tgw_atomic add = { .operation = TGW_ATOMIC_ADD,
				  .type = TGW_UINT64,
				  .count = 1,
				  .operands = &one };

	require_equal(0, tgw_inject_put(self->ep, at, 0, &one, 8, 0));
	require_equal(0, tgw_inject_atomic(self->ep, at, &add, 0));
	add.results = &old;
	require_equal(0, tgw_post_atomic(self->ep, at, &add, 0, NULL, NULL));
	require_equal(0, tgw_post_get(self->ep, at, copy, sizeof(copy), 0, NULL,
				      NULL));
	require_equal(0, tgw_post_put(self->ep, at, 0, words, sizeof(words), 0,
				      NULL, NULL));
}

ACCESS_TEST(unsignalled_accesses_are_counted_while_the_initiator_is_stopped)
{
	struct region region;
	uint32_t own, served;

	meet(self, NULL);
	own = open_counter(self, TGW_COUNT_READ | TGW_COUNT_WRITE);
	served = open_counter(self, REMOTE_EVENTS);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	if (self->leader) {
		access_unsignalled(self, place_in(&region, 0));
		stay_stopped(self);
		await_count(self, own, 5);
	} else {
		barrier(self);
		await_count(self, served, 5);
		barrier(self);
	}
	require_counts(self, own, self->leader ? 5 : 0, 0);
	require_counts(self, served, self->leader ? 0 : 5, 0);
}

ACCESS_TEST(counted_read_has_its_bytes)
{
	struct region region;
	uint32_t counter;
	struct op *op;

	meet(self, NULL);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	if (!self->leader)
		return;
	counter = open_counter(self, TGW_COUNT_READ);
	put_pattern(self, place_in(&region, 0), 1, LONG_LENGTH);
	for_each_path(path) {
		op = start_get(self, place_in(&region, 0), path_lengths[path],
			       0);
		await_count(self, counter, path + 1);
		verify_op(op, 1, op->size);
		finish_get(self, op, 1);
	}
	op = start_fetch(self, place_in(&region, 0), TGW_ATOMIC_ADD, 1, 0);
	await_count(self, counter, PATHS + 1);
	verify_op(op, 1, op->size);
	finish_fetch(self, op);
}

static uint32_t count_in_region(struct side *self, const struct region *region,
				unsigned int events)
{
	uint32_t counter = open_counter(self, 0);

	require_equal(0, tgw_counter_bind_region(self->ep, counter, events,
						 region->key));
	return counter;
}

ACCESS_TEST(stopped_target_counts_for_its_endpoint_and_for_each_region)
{
	uint32_t read, written, first_read, first_written, second_both;
	struct region first, second;
	uint64_t reads = 0, writes;

	meet(self, NULL);
	first = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	second = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	if (self->leader) {
		barrier(self);
		require_accesses(self, place_in(&first, 0), 0);
		require_accesses(self, place_in(&first, 0), 0);
		require_accesses(self, place_in(&second, 0), 0);
		barrier(self);
		return;
	}
	read = open_counter(self, TGW_COUNT_REMOTE_READ);
	written = open_counter(self, TGW_COUNT_REMOTE_WRITE);
	first_read = count_in_region(self, &first, TGW_COUNT_REMOTE_READ);
	first_written = count_in_region(self, &first, TGW_COUNT_REMOTE_WRITE);
	second_both = count_in_region(self, &second, REMOTE_EVENTS);
	stay_stopped(self);

	for (int kind = 0; kind < ACCESS_KINDS; kind++)
		reads += access_kinds[kind].needs == TGW_REGION_READ;
	writes = ACCESS_KINDS - reads;
	require_counts(self, read, 3 * reads, 0);
	require_counts(self, written, 3 * writes, 0);
	require_counts(self, first_read, 2 * reads, 0);
	require_counts(self, first_written, 2 * writes, 0);
	require_counts(self, second_both, ACCESS_KINDS, 0);
}

ACCESS_TEST(counted_remote_write_has_its_bytes)
{
	struct region region;
	uint32_t counter;

	meet(self, NULL);
	counter = open_counter(self, TGW_COUNT_REMOTE_WRITE);
	region = share_blank(self, LONG_LENGTH, TGW_REGION_WRITE);
	for_each_path(path) {
		if (self->leader) {
			put_pattern(self, place_in(&region, 0), path,
				    path_lengths[path]);
		} else {
			await_threshold(self, counter, path + 1, 0);
			verify(region.memory, path_lengths[path], path);
		}
		barrier(self);
	}
}

ACCESS_TEST(refused_access_is_an_error_of_its_initiator_only)
{
	uint32_t own, served, in_region;
	struct region region;

	meet(self, NULL);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	if (self->leader) {
		own = open_counter(self, TGW_COUNT_READ | TGW_COUNT_WRITE);
		barrier(self);
		require_accesses(self, place_in(&region, 2 * LONG_LENGTH + 2),
				 -ERANGE);
		region.key++;
		require_accesses(self, place_in(&region, 0), -ENOKEY);
		require_counts(self, own, 0, 2 * ACCESS_KINDS);
		barrier(self);
		return;
	}
	served = open_counter(self, REMOTE_EVENTS);
	in_region = count_in_region(self, &region, REMOTE_EVENTS);
	barrier(self);
	barrier(self);
	require_counts(self, served, 0, 0);
	require_counts(self, in_region, 0, 0);
}

PAIR_TEST(binding_replaces_and_closing_unbinds)
{
	uint32_t first, second, third;
	uint64_t by_lane;

	meet(self, NULL);
	first = open_counter(self, TGW_COUNT_SEND | TGW_COUNT_RECV);
	round_trip(self, 1, SHORT_LENGTH);
	second = open_counter(self, TGW_COUNT_RECV);
	round_trip(self, 2, SHORT_LENGTH);
	require_equal(0, tgw_counter_bind(self->ep, 0, TGW_COUNT_SEND));
	round_trip(self, 3, SHORT_LENGTH);
	require_counts(self, first, 2 + 1, 0);
	require_counts(self, second, 2, 0);

	/* It may get the closed one's number, but not its counts or events. */
	require_equal(0, tgw_counter_close(self->ep, second));
	third = open_counter(self, 0);
	by_lane = stats_of(self).lane_sends;
	for (int tag = 0; tag < 5; tag++)
		round_trip(self, tag, SHORT_LENGTH);
	require_counts(self, third, 0, 0);
	require_equal(self->way == WAY_LANES,
		      stats_of(self).lane_sends > by_lane);
}

ACCESS_TEST(region_holds_its_counter_until_it_is_unbound_or_deregistered)
{
	uint32_t first, second;
	struct region region;

	meet_cold(self, NULL);
	region = open_region(self, map_blank(PAGE), PAGE, BOTH_RIGHTS);
	self->peer = add_side(self, self);
	region.peer = self->peer;
	first = count_in_region(self, &region, REMOTE_EVENTS);
	second = count_in_region(self, &region, TGW_COUNT_REMOTE_WRITE);
	put_pattern(self, place_in(&region, 0), 1, 8);
	require_equal(-EBUSY, tgw_counter_close(self->ep, first));
	require_equal(0, tgw_counter_bind_region(self->ep, 0,
						 TGW_COUNT_REMOTE_READ,
						 region.key));
	get_pattern(self, place_in(&region, 0), 1, 8);
	require_counts(self, first, 0, 0);
	require_equal(0, tgw_counter_close(self->ep, first));

	require_equal(-EBUSY, tgw_counter_close(self->ep, second));
	require_equal(0, tgw_deregister(self->ep, region.key));
	require_counts(self, second, 1, 0);
	require_equal(0, tgw_counter_close(self->ep, second));
}

PAIR_TEST(wait_sleeps_through_the_counts_below_its_threshold)
{
	const struct tgw_options no_spin = { .spin_us = -1 };
	const int count = 20;
	struct region region;
	uint32_t counter;
	uint64_t calls;

	meet(self, &no_spin);
	counter = open_counter(self, TGW_COUNT_REMOTE_WRITE);
	region = share_blank(self, PAGE, TGW_REGION_WRITE);
	for (int i = 0; i < count && self->leader; i++) {
		nap(3 * MILLISECOND);
		put_pattern(self, place_in(&region, 0), i, 8);
	}
	if (self->leader)
		return;
	calls = stats_of(self).syscalls;
	await_threshold(self, counter, count, 0);
	require_below(count / 4, stats_of(self).syscalls - calls);
	require_counts(self, counter, count, 0);
}

PAIR_TEST(error_ends_a_wait_until_it_is_cleared)
{
	const struct tgw_options no_spin = { .spin_us = -1 };
	uint32_t counter;
	struct op *op;

	meet(self, &no_spin);
	if (self->leader) {
		barrier(self);
		nap(MOMENT / 4);
		put(self, 1, SHORT_LENGTH);
		return;
	}
	counter = open_counter(self, TGW_COUNT_RECV);
	op = start_recv(self, 1, 8);
	barrier(self);
	await_threshold(self, counter, 1, -EIO);
	await_threshold(self, counter, 1, -EIO);
	await_threshold(self, counter, 0, 0);
	require_equal(0, tgw_counter_set_errors(self->ep, counter, 0));
	require_equal(-ETIMEDOUT, tgw_counter_wait(self->ep, counter, 1, 0));
	finish_recv(self, op, 1, SHORT_LENGTH);
}

/* Neither a completion nor a lower count ends it. */
PAIR_TEST(wait_submits_a_chain_and_ends_at_its_deadline)
{
	uint64_t deadline;
	uint32_t counter;
	struct op *op;

	meet(self, NULL);
	counter = open_counter(self, TGW_COUNT_SEND);
	inject_empty(self, 1, TGW_MORE);
	op = start_send(self, 2, SHORT_LENGTH, TGW_MORE);
	await_threshold(self, counter, 2, 0);
	deadline = now() + MOMENT / 2;
	require_equal(-ETIMEDOUT,
		      tgw_counter_wait(self->ep, counter, 3, deadline));
	require(now() >= deadline);
	finish_send(self, op);
}

static void put_words(struct side *self, const struct region *region, int count)
{
	barrier(self);
	while (self->leader && count--)
		put_pattern(self, place_in(region, 0), 1, 8);
	barrier(self);
}

ACCESS_TEST(watch_makes_the_descriptor_readable_at_the_threshold)
{
	struct region region;
	uint32_t counter;

	meet(self, NULL);
	counter = open_counter(self, TGW_COUNT_REMOTE_WRITE);
	region = share_blank(self, PAGE, TGW_REGION_WRITE);
	if (self->leader) {
		put_words(self, &region, 2);
		put_words(self, &region, 1);
		put_words(self, &region, 1);
		return;
	}
	require_equal(0, tgw_counter_watch(self->ep, counter, 3));
	require_equal(0, tgw_arm(self->ep));
	put_words(self, &region, 2);
	require(!readable_within(self, 0));
	put_words(self, &region, 1);
	require(readable_within(self, PATIENCE));
	require_counts(self, counter, 3, 0);

	set_case("no longer watched");
	require_equal(0, tgw_counter_watch(self->ep, counter, 0));
	require_equal(0, tgw_arm(self->ep));
	put_words(self, &region, 1);
	require(!readable_within(self, 0));
}
