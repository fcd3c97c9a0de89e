// SPDX-License-Identifier: MIT
/* Active messages with no room: -EAGAIN, and the queue of pending callbacks. */
#include "pair.h"
#include "support/active.h"
#include "support/descriptor.h"
#include "support/region.h"

#define DONE_TAG 0xd09e
/* Few messages of this length use up the credits. */
#define BULKY (8 * KIB)
/* Of that length, more than the credits cover. */
#define WAITERS 200

/* A callback that posts the next checked message to its side's peer. */
struct waiter {
	struct tgw_pending pending;
	struct side *side;
	size_t length;
	uint8_t bytes[BULKY];
};

static struct waiter waiters[WAITERS];
/* The first that is neither done nor purged. */
static int next;

static int post_next(struct tgw_endpoint *ep, struct tgw_pending *pending)
{
	struct waiter *waiter = (struct waiter *)pending;
	int err;

	require(ep == waiter->side->ep);
	require_equal(next, waiter - waiters);
	err = try_quiet_active(waiter->side, waiter->bytes, waiter->length);
	if (err != -EAGAIN) {
		require_equal(0, err);
		next++;
	}
	return err;
}

static void add_waiters(struct side *self, int first, int count, size_t length)
{
	for (int i = first; i < first + count; i++) {
		waiters[i].pending.run = post_next;
		waiters[i].side = self;
		waiters[i].length = length;
		require_equal(0, tgw_pending_add(self->ep, self->peer,
						 &waiters[i].pending));
	}
}

static void require_no_room(struct side *self, size_t length)
{
	struct op *op = new_active(self, length);

	for (int form = 0; form < FORMS; form++)
		require_equal(-EAGAIN, try_active(self, op, form, 0));
	free(op);
}

/*
 * The leader returns true with no credit left. The follower stays stopped until
 * the leader's next barrier, and then handles as many messages as it is told.
 */
static bool fill_a_stopped_follower(struct side *self, size_t length)
{
	meet_active(self, NULL);
	if (!self->leader) {
		stay_stopped(self);
		await_handled(self, hear(self));
		return false;
	}
	barrier(self);
	use_up_credits(self, length);
	return true;
}

static void overrun_a_stopped_receiver(struct side *self, size_t length,
				       uint64_t at_least)
{
	if (!fill_a_stopped_follower(self, length))
		return;
	require(actives_sent(self) >= at_least);
	require_below(2 * MIB, actives_sent(self) * length);
	require_no_room(self, length);
	barrier(self);
	tell(self, actives_sent(self) + PATHS);
	for_each_path(path)
		send_active(self, path_lengths[path]);
}

PAIR_TEST(too_many_messages_are_refused_and_none_is_lost)
{
	overrun_a_stopped_receiver(self, SHORT_LENGTH, 512);
}

PAIR_TEST(too_many_bytes_are_refused_and_none_is_lost)
{
	overrun_a_stopped_receiver(self, 16 * KIB, MIB / (16 * KIB));
}

PAIR_TEST(full_peer_holds_up_no_other)
{
	struct side itself;

	if (!fill_a_stopped_follower(self, BULKY))
		return;
	itself = *self;
	itself.peer = add_side(self, self);
	add_waiters(self, 1, 1, BULKY);
	send_active(&itself, BULKY);
	add_waiters(&itself, 0, 1, BULKY);
	await_handled(&itself, 2);
	barrier(self);
	tell(self, actives_sent(self) + 1);
	while (next < 2)
		require_equal(0, await_any(self));
}

static void sleep_in_wait(struct side *self)
{
	take(self, DONE_TAG, 0);
}

static void sleep_in_wait_any(struct side *self)
{
	while (next < WAITERS)
		require_equal(0, await_any(self));
}

static void sleep_in_poll(struct side *self)
{
	while (next < WAITERS)
		sleep_on_descriptor(self);
}

/* Nothing but the return of room is there to wake the leader. */
static void drain_while_asleep(struct side *self, void (*sleep)(struct side *))
{
	const struct tgw_options no_spin = { .spin_us = -1 };

	meet_active(self, &no_spin);
	if (!self->leader) {
		barrier(self);
		nap(MOMENT / 4);
		await_handled(self, WAITERS);
		if (sleep == sleep_in_wait)
			put(self, DONE_TAG, 0);
		return;
	}
	add_waiters(self, 0, WAITERS, BULKY);
	while (!tgw_wait_any(self->ep, now() + MOMENT / 4))
		;
	require(next > 0 && next < WAITERS);
	barrier(self);
	sleep(self);
	require_equal(WAITERS, next);
	require_equal(0, tgw_flush(self->ep, self->peer));
}

PAIR_TEST(callbacks_run_in_order_inside_a_wait_for_something_else)
{
	drain_while_asleep(self, sleep_in_wait);
}

PAIR_TEST(callbacks_end_a_wait_for_anything)
{
	drain_while_asleep(self, sleep_in_wait_any);
}

PAIR_TEST(room_for_a_callback_makes_the_descriptor_readable)
{
	drain_while_asleep(self, sleep_in_poll);
}

PAIR_TEST(no_post_overtakes_a_callback_that_has_room)
{
	meet_active(self, NULL);
	add_waiters(self, 0, 3, SHORT_LENGTH);
	require_no_room(self, SHORT_LENGTH);
	post_send(self, 1, NULL, 0, NULL);
	require_equal(0, next);
	require_equal(-EAGAIN, tgw_arm(self->ep));
	require_equal(0, tgw_poll(self->ep, NULL, 0));
	require_equal(3, next);
	send_active(self, SHORT_LENGTH);
	await_handled(self, 4);
}

/* It posts nothing, and the one that it adds goes behind those that wait. */
static int fail_and_add(struct tgw_endpoint *ep, struct tgw_pending *pending)
{
	require_equal(0, next);
	require_equal(0, tgw_poll(ep, NULL, 0));
	require_equal(0, next++);
	add_waiters(waiters[0].side, 2, 1, SHORT_LENGTH);
	return -EIO;
}

PAIR_TEST(callback_may_fail_poll_and_add_another)
{
	meet_active(self, NULL);
	waiters[0].pending.run = fail_and_add;
	waiters[0].side = self;
	require_equal(0, tgw_pending_add(self->ep, self->peer,
					 &waiters[0].pending));
	add_waiters(self, 1, 1, SHORT_LENGTH);
	while (next < 3)
		require_equal(0, await_any(self));
	await_handled(self, 2);
}

static void add_from_handler(struct tgw_endpoint *ep,
			     const struct tgw_active *message, void *arg)
{
	check_active(ep, message, arg);
	add_waiters(arg, 0, 1, SHORT_LENGTH);
	require_equal(0, tgw_poll(ep, NULL, 0));
	require_equal(0, next);
}

PAIR_TEST(reply_that_a_handler_leaves_pending_goes_after_it)
{
	meet_active(self, NULL);
	if (self->leader) {
		barrier(self);
		send_active(self, SHORT_LENGTH);
		await_handled(self, 1);
		put(self, DONE_TAG, 0);
		return;
	}
	require_equal(0, tgw_set_handler(self->ep, CHECKED_ID, add_from_handler,
					 self));
	barrier(self);
	take(self, DONE_TAG, 0);
}

static void note_purged(struct tgw_pending *pending, void *arg)
{
	require(arg == waiters);
	require_equal(next++, (struct waiter *)pending - waiters);
	/* It is the caller's again. */
	memset(pending, BLANK, sizeof(*pending));
}

PAIR_TEST(purge_of_one_peer_leaves_the_others)
{
	struct side itself;

	meet_active(self, NULL);
	itself = *self;
	itself.peer = add_side(self, self);
	add_waiters(self, 0, 2, SHORT_LENGTH);
	add_waiters(&itself, 5, 2, SHORT_LENGTH);
	add_waiters(self, 2, 3, SHORT_LENGTH);
	require_equal(5, tgw_pending_purge(self->ep, self->peer, note_purged,
					   waiters));
	require_equal(5, next);
	require_equal(0, tgw_pending_purge(self->ep, self->peer, note_purged,
					   waiters));
	require_no_room(&itself, SHORT_LENGTH);
	send_active(self, SHORT_LENGTH);
	await_handled(&itself, 2);
	await_handled(self, 1);
}

PAIR_TEST(purge_of_all_peers_leaves_nothing_to_run_when_room_returns)
{
	struct side itself;

	if (!fill_a_stopped_follower(self, BULKY))
		return;
	itself = *self;
	itself.peer = add_side(self, self);
	add_waiters(self, 0, 4, BULKY);
	require_equal(-ETIMEDOUT, tgw_wait_any(self->ep, now() + MOMENT));
	add_waiters(&itself, 4, 3, SHORT_LENGTH);
	require_equal(7, tgw_pending_purge(self->ep, TGW_PEER_ANY, NULL, NULL));
	barrier(self);
	tell(self, actives_sent(self) + 1);
	send_active(self, BULKY);
	send_active(&itself, SHORT_LENGTH);
	await_handled(&itself, 1);
	require_equal(0, next);
}

PAIR_TEST(queue_needs_a_known_peer)
{
	struct tgw_pending pending = { .run = post_next };

	meet_cold(self, NULL);
	require_equal(-EBADSLT,
		      tgw_pending_add(self->ep, self->peer + 1, &pending));
	require_equal(-EBADSLT,
		      tgw_pending_add(self->ep, TGW_PEER_ANY, &pending));
	require_equal(-EBADSLT,
		      tgw_pending_purge(self->ep, self->peer + 1, NULL, NULL));
	require_equal(0, tgw_pending_purge(self->ep, TGW_PEER_ANY, NULL, NULL));
}

PAIR_TEST(death_of_the_peer_runs_its_callbacks)
{
	struct tgw_completion done;
	int failures = 0, losses = 0;

	if (!self->leader) {
		meet_active_and_die(self);
		return;
	}
	meet_active(self, NULL);
	use_up_credits(self, BULKY);
	add_waiters(self, 0, WAITERS, BULKY);
	barrier(self);
	while (next < WAITERS || !losses) {
		require_equal(0, await_any(self));
		while (tgw_poll(self->ep, &done, 1)) {
			require_equal(-ECONNRESET, done.status);
			losses += done.op == TGW_EVENT_PEER_LOST;
			failures += done.op == TGW_OP_ACTIVE;
		}
	}
	tgw_flush(self->ep, self->peer);
	while (tgw_poll(self->ep, &done, 1))
		failures += done.status == -ECONNRESET;
	require_equal(1, losses);
	require(failures > WAITERS && failures <= actives_sent(self));
}
