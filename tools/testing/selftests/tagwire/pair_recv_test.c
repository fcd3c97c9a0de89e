// SPDX-License-Identifier: MIT
/* Receives: truncation, probes, claims, cancelling, and unknown senders. */
#include "pair.h"

#define BEYOND_4_GIB (4096 * MIB + 12345)

static void truncate_one(struct side *self, size_t length, size_t capacity,
			 bool expected)
{
	struct op *op = NULL;

	set_case("%zu bytes into %zu, expected %d", length, capacity, expected);
	if (self->leader) {
		barrier(self);
		put(self, capacity, length);
		return;
	}
	if (expected)
		op = start_recv(self, capacity, capacity);
	barrier(self);
	if (!expected) {
		await_arrival(self, capacity);
		op = start_recv(self, capacity, capacity);
	}
	finish_recv(self, op, capacity, length);
}

PAIR_TEST(truncation_reports_both_lengths_and_spares_the_rest)
{
	meet(self, NULL);
	for_each_path(path) {
		size_t length = path_lengths[path];
		const size_t capacities[] = { 0, 5, length - 1, length };

		for (int i = 0; i < ARRAY_SIZE(capacities); i++) {
			truncate_one(self, length, capacities[i], true);
			truncate_one(self, length, capacities[i], false);
		}
	}
}

PAIR_TEST(length_beyond_4_gib_is_reported)
{
	void *source;

	meet(self, NULL);
	if (self->leader) {
		source = map_fresh(BEYOND_4_GIB);
		fill(source, LONG_LENGTH, 1);
		require_equal(0, send_from(self, 1, source, BEYOND_4_GIB));
	} else {
		require_equal(BEYOND_4_GIB, await_arrival(self, 1).length);
		finish_recv(self, start_recv(self, 1, LONG_LENGTH), 1,
			    BEYOND_4_GIB);
	}
}

/* The longest buffered message takes several frames between hosts. */
PAIR_TEST(receive_races_with_arrival)
{
	uint64_t seed = 1;

	meet(self, NULL);
	for (int tag = 0; tag < 24; tag++) {
		size_t length = 32 * KIB - tag * 997;

		if (self->leader) {
			take(self, tag, 0);
			put(self, tag, length);
			continue;
		}
		put(self, tag, 0);
		if (tag % 2)
			await_arrival(self, tag);
		else
			nap(draw(&seed, 4 * MILLISECOND));
		finish_recv(self,
			    start_recv(self, tag,
				       tag % 3 ? length : length / 2),
			    tag, length);
	}
}

static void check_probe(struct side *self, const struct op *op)
{
	struct tgw_message found;

	for (int repeat = 0; repeat < 2; repeat++) {
		require_equal(0, tgw_probe(self->ep, TGW_PEER_ANY, tgw_tag64(0),
					   TGW_MASK_ANY, 0, soon(), &found));
		require_equal(7, found.tag.high);
		require_equal(op->tag, found.tag.low);
		require_equal(op->size, found.length);
		require_equal(self->peer, found.peer);
		require_equal(TGW_DATA, found.flags);
		require_equal(~op->tag, found.data);
	}
	require_equal(-ENOMSG, probe_now(self, op->tag));
}

PAIR_TEST(probe_describes_a_message_and_leaves_it)
{
	meet(self, NULL);
	for_each_path(path) {
		struct op *op = new_message(path, path_lengths[path]);
		struct tgw_tag tag = tgw_tag96(7, path);

		if (self->leader) {
			require_equal(0, tgw_send(self->ep, self->peer, tag,
						  ~op->tag, op->buffer,
						  op->size, TGW_DATA));
		} else {
			check_probe(self, op);
			memset(op->buffer, 0, op->size);
			require_equal(0, tgw_recv(self->ep, self->peer, tag,
						  TGW_MASK_EXACT, op->buffer,
						  op->size, 0, NULL));
			verify_op(op, path, op->size);
		}
		free(op);
	}
}

static void receive_around_a_claim(struct side *self, size_t length)
{
	uint64_t first = claim(self, 1), third;

	take(self, 1, length + 1);
	third = claim(self, 1);
	require_equal(-ENOMSG, probe_now(self, 1));
	finish_recv(self, start_claimed(self, third, 9), 1, length + 2);
	finish_recv(self, start_claimed(self, first, length), 1, length);
	finish_with(self, start_claimed(self, first, length), -ENOMSG);
}

PAIR_TEST(claim_takes_a_message_out_of_matching)
{
	struct op *ops[3];

	meet(self, NULL);
	for_each_path(path) {
		if (self->leader) {
			for (int i = 0; i < ARRAY_SIZE(ops); i++)
				ops[i] = start_send(self, 1,
						    path_lengths[path] + i, 0);
			for (int i = 0; i < ARRAY_SIZE(ops); i++)
				finish_send(self, ops[i]);
		} else {
			receive_around_a_claim(self, path_lengths[path]);
		}
		barrier(self);
	}
}

PAIR_TEST(discard_drops_a_message_and_frees_its_sender)
{
	uint64_t handle;

	meet(self, NULL);
	for_each_path(path) {
		if (self->leader) {
			put(self, 1, path_lengths[path]);
			finish_send(self,
				    start_send(self, 1, path_lengths[path],
					       TGW_SYNC));
			put(self, 1, 2);
			continue;
		}
		require_equal(0, tgw_discard(self->ep, claim(self, 1)));
		handle = claim(self, 1);
		require_equal(0, tgw_discard(self->ep, handle));
		require_equal(-ENOMSG, tgw_discard(self->ep, handle));
		take(self, 1, 2);
	}
	require_equal(0, stats_of(self).module.held_messages);
}

/* Deep enough that some receives are in slots and some in the module. */
PAIR_TEST(cancelled_receives_take_nothing)
{
	struct op *ops[3 * TGW_SLOTS];
	const int count = ARRAY_SIZE(ops), kept = 16;

	meet(self, NULL);
	if (self->leader) {
		barrier(self);
		for (int i = kept - 1; i < count; i += kept)
			put(self, i, SHORT_LENGTH);
		return;
	}
	for (int i = 0; i < count; i++)
		ops[i] = start_masked(self, self->peer, i, 0, SHORT_LENGTH);
	for (int i = 0; i < count; i++)
		if (i % kept != kept - 1)
			require_equal(0,
				      tgw_cancel(self->ep, &ops[i]->request));
	barrier(self);
	for (int i = count - 1; i >= 0; i--) {
		if (i % kept == kept - 1) {
			finish_recv(self, ops[i], i, SHORT_LENGTH);
		} else {
			verify_op(ops[i], 0, 0);
			finish_with(self, ops[i], -ECANCELED);
		}
	}
}

PAIR_TEST(cancel_is_too_late_after_a_match_and_refused_for_a_send)
{
	struct op *op;

	meet(self, NULL);
	for_each_path(path) {
		if (self->leader) {
			barrier(self);
			op = start_send(self, 1, path_lengths[path], 0);
			require_equal(-EOPNOTSUPP,
				      tgw_cancel(self->ep, &op->request));
			put(self, 2, 0);
			finish_send(self, op);
		} else {
			op = start_recv(self, 1, path_lengths[path]);
			barrier(self);
			take(self, 2, 0);
			require_equal(-EALREADY,
				      tgw_cancel(self->ep, &op->request));
			finish_recv(self, op, 1, path_lengths[path]);
		}
	}
}

static void answer_a_stranger(struct side *self,
			      const struct tgw_address *address)
{
	struct tgw_completion done;
	struct tgw_address learnt;
	uint32_t added;

	require_equal(0, tgw_recv64(self->ep, TGW_PEER_ANY, 2, NULL, 0, &done));
	self->peer = done.peer;
	put(self, 3, LONG_LENGTH);
	require_equal(0, tgw_peer_address(self->ep, self->peer, &learnt));
	require(!memcmp(&learnt, address, sizeof(learnt)));
	require_equal(0, tgw_peer_add(self->ep, address, &added));
	require_equal(self->peer, added);
	take(self, 1, BUFFERED_LENGTH);
}

static void add_a_stranger_late(struct side *self,
				const struct tgw_address *address)
{
	eventually(stats_of(self).module.held_messages == 2);
	require_equal(0, tgw_peer_add(self->ep, address, &self->peer));
	take(self, 2, 0);
	take(self, 1, BUFFERED_LENGTH);
	put(self, 3, LONG_LENGTH);
}

PAIR_TEST(sender_that_was_never_added)
{
	for (int late = 0; late < 2; late++) {
		struct tgw_address address;

		finish_side(self);
		open_side(self, NULL);
		address = swap_addresses(self);
		if (self->leader) {
			require_equal(0, tgw_peer_add(self->ep, &address,
						      &self->peer));
			put(self, 1, BUFFERED_LENGTH);
			put(self, 2, 0);
			take(self, 3, LONG_LENGTH);
		} else if (late) {
			add_a_stranger_late(self, &address);
		} else {
			answer_a_stranger(self, &address);
		}
		barrier(self);
	}
}
