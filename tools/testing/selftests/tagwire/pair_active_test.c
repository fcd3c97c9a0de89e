// SPDX-License-Identifier: MIT
/* Active messages on their way: sizes, paths, order, credits and death. */
#include "pair.h"
#include "support/active.h"
#include "support/region.h"

#define MIXED 200

static const struct tgw_options no_spin = { .spin_us = -1 };

PAIR_TEST(every_length_in_every_form)
{
	/* Both sides of each length at which the path changes. */
	const size_t edges[] = { 0,	  8,	    32,	      256,
				 4 * KIB, 16 * KIB, 32 * KIB, 64 * KIB };

	meet_active(self, NULL);
	if (!self->leader) {
		await_handled(self, ARRAY_SIZE(edges) * 2 * FORMS);
		return;
	}
	for (int i = 0; i < ARRAY_SIZE(edges) * 2 * FORMS; i++) {
		size_t length = edges[i / FORMS / 2] + i / FORMS % 2;

		set_case("%zu bytes, form %d", length, i % FORMS);
		finish_active(self, start_active(self, length, i % FORMS));
	}
}

PAIR_TEST(message_may_be_longer_than_all_credits)
{
	size_t lengths[FORMS] = { MIB + 1, MIB + 2, 2 * MIB + 3 };

	meet_active(self, NULL);
	/* In one variant, because it takes a while. */
	if (self->way == WAY_NO_LANES)
		lengths[FORM_PLAIN] = self->limits.active_max;
	for (int form = 0; form < FORMS && self->leader; form++)
		finish_active(self, start_active(self, lengths[form], form));
	if (!self->leader)
		await_handled(self, FORMS);
}

PAIR_TEST(first_message_wires_up_a_sender_that_was_never_added)
{
	struct tgw_address address;
	struct op *ops[PATHS];

	open_side(self, NULL);
	require_equal(0, tgw_set_handler(self->ep, CHECKED_ID, check_active,
					 NULL));
	address = swap_addresses(self);
	if (!self->leader) {
		await_handled(self, PATHS);
		require_equal(0, tgw_peer_add(self->ep, &address, &self->peer));
		require_equal(PATHS, actives_handled(self));
		return;
	}
	require_equal(0, tgw_peer_add(self->ep, &address, &self->peer));
	for_each_path(path)
		ops[path] = start_active(self, path_lengths[path], FORM_PLAIN);
	for_each_path(path)
		finish_active(self, ops[path]);
}

PAIR_TEST(endpoint_can_send_to_itself)
{
	meet_active(self, NULL);
	self->peer = add_side(self, self);
	for (int i = 0; i < 30; i++)
		send_active(self, path_lengths[i % 5 ? 0 : i / 5 % PATHS]);
	await_handled(self, 30);
	/* part() would object to the lane, where the follower is remote. */
	close_side(self);
}

static size_t overflow(void *to, size_t capacity, void *arg)
{
	return capacity + 1;
}

static int post_segments(struct side *self, size_t count, size_t length,
			 struct tgw_request *request)
{
	struct iovec iov[count];

	for (size_t i = 0; i < count; i++)
		iov[i] = (struct iovec){ iov, length };
	return tgw_post_activev(self->ep, self->peer, CHECKED_ID, 0, "p", 1,
				iov, count, 0, request, NULL);
}

/* A handler would notice any of these, and part() any completion. */
PAIR_TEST(bad_post_has_no_effect)
{
	const unsigned int bad_flags[] = { TGW_SYNC, TGW_TRIGGERED,
					   TGW_UNTAGGED, 1U << 31 };
	struct tgw_request request;
	struct side stranger;
	struct op *op;

	meet_active(self, NULL);
	op = new_active(self, SHORT_LENGTH);
	stranger = *self;
	for (int form = 0; form < FORMS; form++) {
		for (int i = 0; i < ARRAY_SIZE(bad_flags); i++)
			require_equal(-EINVAL,
				      try_active(self, op, form, bad_flags[i]));
		stranger.peer = self->peer + 1;
		require_equal(-EBADSLT, try_active(&stranger, op, form, 0));
	}
	require_equal(-EBADSLT,
		      tgw_post_active(self->ep, TGW_PEER_ANY, CHECKED_ID, 0,
				      NULL, 0, 0, &request, NULL));
	require_equal(-EINVAL,
		      tgw_post_active(self->ep, self->peer, TGW_HANDLERS, 0,
				      NULL, 0, 0, &request, NULL));
	require_equal(-EINVAL,
		      tgw_post_active(self->ep, self->peer, CHECKED_ID, 0, op,
				      self->limits.active_max + 1, 0, &request,
				      NULL));
	require_equal(-EINVAL,
		      tgw_post_active_packed(self->ep, self->peer, CHECKED_ID,
					     0, overflow, NULL, 8, 0, &request,
					     NULL));
	require_equal(-EINVAL, post_segments(self, 1, 1, NULL));
	require_equal(-EINVAL,
		      post_segments(self, self->limits.iov_max, 1, &request));
	require_equal(-EINVAL, post_segments(self, 1, self->limits.active_max,
					     &request));
	require_equal(-EINVAL,
		      post_segments(self, 2, SIZE_MAX / 2 + 1, &request));

	require_equal(0, try_active(self, op, FORM_PLAIN, 0));
	finish_active(self, op);
	await_handled(self, 1);
}

PAIR_TEST(unreadable_message_fails_and_later_ones_go_on)
{
	void *unreadable = map_fresh(2 * LONG_LENGTH);
	struct tgw_request request;
	struct op *next;

	require(!mprotect(unreadable + PAGE, LONG_LENGTH, PROT_NONE));
	meet_active(self, NULL);
	for_each_path(path) {
		if (!self->leader) {
			await_handled(self, path + 1);
			continue;
		}
		require_equal(0, tgw_post_active(self->ep, self->peer,
						 CHECKED_ID, UINT64_MAX,
						 path ? unreadable : NULL,
						 path_lengths[path],
						 path ? past_lane(self) : 0,
						 &request, NULL));
		next = start_active(self, SHORT_LENGTH, FORM_PLAIN);
		require_equal(-EFAULT, await_request(self, &request));
		finish_active(self, next);
	}
}

/* Mostly short, so that the sender keeps going back to its lane. */
static size_t mixed_length(uint64_t *seed, int number)
{
	if (number % 50 == 25)
		return 33 * KIB + draw(seed, 64 * KIB);
	return draw(seed, number % 10 == 9 ? 16 * KIB :
			  number % 10 == 4 ? 4 * KIB :
					     300);
}

/* If @stopped, the first half go while the follower is. */
static void send_mixed(struct side *self, bool stopped)
{
	struct tgw_stats before = stats_of(self), after;
	struct op *ops[MIXED];
	uint64_t seed = 0;

	if (stopped)
		barrier(self);
	for (int i = 0; i < MIXED; i++) {
		if (stopped && i == MIXED / 2)
			barrier(self);
		ops[i] = start_active(self, mixed_length(&seed, i),
				      draw(&seed, FORMS));
	}
	for (int i = 0; i < MIXED; i++)
		finish_active(self, ops[i]);
	after = stats_of(self);
	require(after.module.sent_active);
	require_equal(self->way == WAY_LANES,
		      after.lane_sends > before.lane_sends);
	require_equal(MIXED, after.lane_sends - before.lane_sends +
				     after.module.sent_active);
}

static void keep_order(struct side *self, const struct tgw_options *receiver,
		       bool stopped)
{
	meet_active(self, self->leader ? NULL : receiver);
	if (self->leader) {
		send_mixed(self, stopped);
		return;
	}
	if (stopped)
		stay_stopped(self);
	await_handled(self, MIXED);
}

PAIR_TEST(order_holds_across_paths_while_the_receiver_spins)
{
	const struct tgw_options spin = { .spin_us = PATIENCE / 1000 };

	keep_order(self, &spin, false);
}

PAIR_TEST(order_holds_across_paths_while_the_receiver_sleeps)
{
	keep_order(self, &no_spin, false);
}

PAIR_TEST(order_holds_across_paths_while_the_receiver_is_stopped)
{
	keep_order(self, NULL, true);
}

ROLE(second_sender)
{
	meet_active(self, NULL);
	send_mixed(self, false);
}

/* The second is always local. */
PAIR_TEST(each_of_two_senders_keeps_its_order)
{
	struct side extra;

	if (self->leader)
		start_follower(&extra,
			       self->way == WAY_LANES ? WAY_LANES :
							WAY_NO_LANES,
			       &second_sender_role);
	meet_active(self, NULL);
	if (!self->leader) {
		barrier(self);
		send_mixed(self, false);
		return;
	}
	meet_also(&extra, self);
	barrier(self);
	await_handled(self, MIXED);
	await_handled(&extra, MIXED);
	extra.ep = NULL;
	part(&extra);
}

PAIR_TEST(chain_is_submitted_by_a_wait)
{
	struct op *ops[PATHS * FORMS];

	meet_active(self, NULL);
	for (int i = 0; i < ARRAY_SIZE(ops); i++) {
		ops[i] = new_active(self, path_lengths[i % PATHS]);
		require_equal(0, try_active(self, ops[i], i / PATHS, TGW_MORE));
	}
	await_handled(self, ARRAY_SIZE(ops));
	for (int i = 0; i < ARRAY_SIZE(ops); i++)
		finish_active(self, ops[i]);
}

PAIR_TEST(only_a_long_message_waits_for_its_receiver_to_poll)
{
	struct op *op;

	meet_active(self, NULL);
	if (!self->leader) {
		stay_stopped(self);
		await_handled(self, 3);
		return;
	}
	barrier(self);
	send_active(self, SHORT_LENGTH);
	send_active(self, self->limits.buffered_max);
	op = start_active(self, LONG_LENGTH, FORM_PLAIN);
	require_pending(self, op);
	barrier(self);
	finish_active(self, op);
}

/* The follower polls only once a burst is there, so neither side ever waits. */
static void pass_bursts(struct side *self, int bursts, int size)
{
	while (bursts--) {
		uint64_t count = actives_handled(self) + size;

		for (int i = 0; i < size && self->leader; i++)
			send_active(self, i * 8);
		barrier(self);
		if (!self->leader)
			await_handled(self, count);
		barrier(self);
	}
}

PAIR_TEST(short_local_messages_take_the_lane_and_no_system_call)
{
	const int bursts = 10, size = self->way == WAY_LANES ? 30 : 3;
	struct tgw_stats before, after;
	uint64_t by_lane;

	meet_active(self, NULL);
	pass_bursts(self, 1, size);
	before = stats_of(self);
	pass_bursts(self, bursts, size);
	after = stats_of(self);
	by_lane = self->leader ? after.lane_sends - before.lane_sends :
				 after.lane_receives - before.lane_receives;
	require_equal(self->way == WAY_LANES ? bursts * size : 0, by_lane);
	if (self->leader)
		require_equal(bursts * size - by_lane,
			      after.module.sent_active -
				      before.module.sent_active);
	if (self->way == WAY_LANES)
		require_below(bursts / 2, after.syscalls - before.syscalls);
}

PAIR_TEST(active_messages_alone_open_a_lane)
{
	meet_cold(self, NULL);
	require_equal(0, tgw_set_handler(self->ep, CHECKED_ID, check_active,
					 NULL));
	barrier(self);
	pass_bursts(self, 3, 10);
	if (self->leader)
		require_equal(self->way == WAY_LANES,
			      stats_of(self).lane_sends > 0);
}

/* Each sleeps for the other's only message, so a lost wake-up stops both. */
PAIR_TEST(sleeping_receiver_is_woken)
{
	uint64_t seed = (uint64_t)self->leader << 32;

	meet_active(self, &no_spin);
	for (int turn = 0; turn < 80; turn++) {
		set_case("turn %d", turn);
		if (turn % 2 == self->leader) {
			if (draw(&seed, 2))
				nap(draw(&seed, 3 * MILLISECOND));
			send_active(self,
				    path_lengths[turn % 7 ? 0 : turn % PATHS]);
		} else if (turn / 2 % 2) {
			await_handled(self, turn / 2 + 1);
		} else {
			await_handled_in_poll(self, turn / 2 + 1);
		}
	}
}

PAIR_TEST(unmatched_tagged_message_holds_up_no_active_one)
{
	const int rounds = 6;

	meet_active(self, NULL);
	for (int tag = 0; tag < rounds; tag++) {
		if (self->leader) {
			put(self, tag, SHORT_LENGTH);
			send_active(self, SHORT_LENGTH);
		}
		barrier(self);
		/* Without arming, which would have the module clear the lane. */
		if (!self->leader)
			eventually(!tgw_poll(self->ep, NULL, 0) &&
				   actives_handled(self) > tag);
		barrier(self);
	}
	for (int tag = 0; tag < rounds && !self->leader; tag++)
		take(self, tag, SHORT_LENGTH);
}

PAIR_TEST(unhandled_active_message_holds_up_no_tagged_one)
{
	struct op *recv, *last;

	meet_active(self, NULL);
	if (self->leader) {
		barrier(self);
		send_active(self, SHORT_LENGTH);
		last = start_active(self, LONG_LENGTH, FORM_PLAIN);
		finish_send(self, start_send(self, 1, SHORT_LENGTH, TGW_SYNC));
		barrier(self);
		finish_active(self, last);
		return;
	}
	recv = start_recv(self, 1, SHORT_LENGTH);
	stay_stopped(self);
	finish_recv(self, recv, 1, SHORT_LENGTH);
	await_handled(self, 2);
}

/* The wildcard would take an active message that was mistaken for a tagged one. */
PAIR_TEST(both_kinds_share_a_lane_and_keep_their_orders)
{
	const int count = 150;
	uint64_t seed = 0;
	int actives = 0;

	meet_active(self, NULL);
	for (int tag = 0; tag < count; tag++) {
		bool active = draw(&seed, 2);

		actives += active;
		if (self->leader && active)
			send_active(self, tag);
		else if (self->leader)
			put(self, tag, tag);
		else if (!active)
			finish_recv(self,
				    start_masked(self, TGW_PEER_ANY, 0, 0,
						 count),
				    tag, tag);
	}
	if (!self->leader)
		await_handled(self, actives);
}

PAIR_TEST(sender_held_back_on_tagged_messages_can_send_active_ones)
{
	const struct tgw_options few = { .held_messages = 64 };
	struct op *sends[200];

	meet_active(self, &few);
	if (!self->leader) {
		await_handled(self, PATHS);
		barrier(self);
		for (int tag = 0; tag < ARRAY_SIZE(sends); tag++)
			take(self, tag, 1200);
		return;
	}
	for (int tag = 0; tag < ARRAY_SIZE(sends); tag++)
		sends[tag] = start_send(self, tag, 1200, 0);
	for_each_path(path)
		send_active(self, path_lengths[path]);
	require(stats_of(self).module.waiting_sends);
	barrier(self);
	for (int tag = 0; tag < ARRAY_SIZE(sends); tag++)
		finish_send(self, sends[tag]);
}

PAIR_TEST(sender_out_of_active_credits_can_send_tagged_messages)
{
	struct op *recvs[PATHS];

	meet_active(self, NULL);
	if (self->leader) {
		barrier(self);
		use_up_credits(self, 4 * KIB);
		for_each_path(path)
			finish_send(self,
				    start_send(self, path, path_lengths[path],
					       TGW_SYNC));
		barrier(self);
		tell(self, actives_sent(self));
		return;
	}
	for_each_path(path)
		recvs[path] = start_recv(self, path, path_lengths[path]);
	stay_stopped(self);
	await_handled(self, hear(self));
	for_each_path(path)
		finish_recv(self, recvs[path], path, path_lengths[path]);
}

static void speak_and_die(struct side *self, int count)
{
	meet_active(self, NULL);
	for (int i = 0; i < count; i++)
		send_active(self, path_lengths[i % 4 == 1]);
	start_active(self, LONG_LENGTH, FORM_PLAIN);
	raise(SIGKILL);
}

PAIR_TEST(what_a_dead_sender_had_finished_is_handled_before_its_loss)
{
	const int count = 12;
	struct tgw_completion event;

	if (!self->leader) {
		require_equal(128 + SIGKILL,
			      reap(spawn(self, speak_and_die, count)));
		barrier(self);
		return;
	}
	meet_active(self, NULL);
	barrier(self);
	eventually(tgw_peek(self->ep, &event, 1) == 1);
	require_equal(count, actives_handled(self));
	take_loss(self, -ECONNRESET);
	require_equal(-ETIMEDOUT, tgw_wait_any(self->ep, now() + MOMENT));
	require_equal(count, actives_handled(self));
}

PAIR_TEST(messages_for_a_dead_receiver_fail)
{
	struct op *op;

	if (!self->leader) {
		meet_active_and_die(self);
		return;
	}
	meet_active(self, NULL);
	send_active(self, SHORT_LENGTH);
	op = start_active(self, LONG_LENGTH, FORM_PLAIN);
	barrier(self);
	finish_with(self, op, -ECONNRESET);
	take_loss(self, -ECONNRESET);
	for_each_path(path)
		for (int form = 0; form < FORMS; form++)
			finish_with(self,
				    start_active(self, path_lengths[path],
						 form),
				    -ECONNRESET);
}
