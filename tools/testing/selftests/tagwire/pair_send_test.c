// SPDX-License-Identifier: MIT
/* Every kind of send, at every length where the path changes. */
#include "pair.h"

#define MAX_LENGTHS 64
#define IMMEDIATE UINT64_C(0xfedcba9876543210)

/* Cells, lane entries, the limits, and the windows of a bulk move. */
static int boundary_lengths(const struct side *self, size_t *lengths)
{
	const size_t edges[] = { 1,
				 8,
				 32,
				 64,
				 96,
				 self->limits.inject_max,
				 self->limits.short_max,
				 PAGE,
				 self->limits.buffered_max,
				 32 * KIB,
				 64 * KIB };
	int count = 0;

	for (int i = 0; i < ARRAY_SIZE(edges); i++)
		for (int step = -1; step <= 1; step++)
			lengths[count++] = edges[i] + step;
	lengths[count++] = 256 * KIB;
	lengths[count++] = MIB + PAGE + 1;
	return count;
}

PAIR_TEST(expected_at_every_boundary)
{
	struct op *ops[MAX_LENGTHS] = {};
	size_t lengths[MAX_LENGTHS];
	int count;

	meet(self, NULL);
	count = boundary_lengths(self, lengths);
	for (int i = 0; i < count && !self->leader; i++)
		ops[i] = start_recv(self, i, lengths[i] + i % 2);
	barrier(self);
	for (int i = 0; i < count; i++) {
		set_case("%zu bytes", lengths[i]);
		if (self->leader)
			put(self, i, lengths[i]);
		else
			finish_recv(self, ops[i], i, lengths[i]);
	}
}

PAIR_TEST(unexpected_at_every_boundary)
{
	struct op *ops[MAX_LENGTHS] = {};
	size_t lengths[MAX_LENGTHS];
	int count;

	meet(self, NULL);
	count = boundary_lengths(self, lengths);
	for (int i = 0; i < count && self->leader; i++)
		ops[i] = start_send(self, i, lengths[i], 0);
	for (int i = count - 1; i >= 0; i--) {
		set_case("%zu bytes", lengths[i]);
		if (self->leader) {
			finish_send(self, ops[i]);
		} else {
			require_equal(lengths[i],
				      await_arrival(self, i).length);
			take(self, i, lengths[i]);
		}
	}
}

PAIR_TEST(only_a_long_send_waits_for_its_receive)
{
	struct op *op;

	meet(self, NULL);
	if (self->leader) {
		op = start_send(self, 1, LONG_LENGTH, 0);
		put(self, 2, SHORT_LENGTH);
		put(self, 3, self->limits.buffered_max);
		require_pending(self, op);
		require_equal(1, stats_of(self).module.sent_rendezvous);
		barrier(self);
		finish_send(self, op);
	} else {
		barrier(self);
		take(self, 3, self->limits.buffered_max);
		take(self, 2, SHORT_LENGTH);
		take(self, 1, LONG_LENGTH);
	}
}

PAIR_TEST(synchronous_send_waits_for_a_match)
{
	const size_t lengths[] = { 0, SHORT_LENGTH, BUFFERED_LENGTH,
				   LONG_LENGTH };
	struct op *ops[ARRAY_SIZE(lengths)];

	meet(self, NULL);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		if (self->leader)
			ops[i] = start_send(self, i, lengths[i], TGW_SYNC);
		else
			await_arrival(self, i);
	}
	barrier(self);
	if (self->leader)
		require_pending(self, ops[0]);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		set_case("%zu bytes", lengths[i]);
		if (self->leader) {
			require_equal(-EINPROGRESS,
				      tgw_test(self->ep, &ops[i]->request));
			barrier(self);
			finish_send(self, ops[i]);
		} else {
			barrier(self);
			take(self, i, lengths[i]);
		}
	}
}

static void send_with_data(struct side *self, size_t length, unsigned int flags)
{
	struct op *op = new_message(1, length);

	require_equal(0, tgw_send(self->ep, self->peer,
				  tgw_tag96(UINT32_MAX, UINT64_MAX), IMMEDIATE,
				  op->buffer, length, flags));
	free(op);
}

static void recv_with_data(struct side *self, size_t length, unsigned int flags)
{
	struct op *op = new_blank(1, length);
	struct tgw_completion done;

	require_equal(0, tgw_recv(self->ep, TGW_PEER_ANY, tgw_tag64(0),
				  TGW_MASK_ANY, op->buffer, length,
				  flags & TGW_UNTAGGED, &done));
	require_equal(flags, done.flags);
	require_equal(flags & TGW_DATA ? IMMEDIATE : 0, done.data);
	require_equal(UINT32_MAX, done.tag.high);
	require_equal(UINT64_MAX, done.tag.low);
	require_equal(self->peer, done.peer);
	require_equal(length, done.received);
	verify_op(op, 1, length);
	free(op);
}

PAIR_TEST(blocking_calls_carry_tag_data_and_class)
{
	const unsigned int flags[] = { TGW_DATA, 0, TGW_DATA | TGW_UNTAGGED };

	meet(self, NULL);
	for_each_path(path) {
		for (int i = 0; i < ARRAY_SIZE(flags); i++) {
			if (self->leader)
				send_with_data(self, path_lengths[path],
					       flags[i]);
			else
				recv_with_data(self, path_lengths[path],
					       flags[i]);
		}
	}
}

PAIR_TEST(inject_frees_its_buffer_at_once)
{
	size_t length = 0, max;
	struct op *op;

	/* Cold, so that the first ones have to wait for wire-up. */
	meet_cold(self, NULL);
	max = self->limits.inject_max;
	op = new_blank(0, max);
	for (int tag = 0; tag <= 40; tag++, length = max * tag / 40) {
		if (!self->leader) {
			take(self, tag, length);
			continue;
		}
		fill(op->buffer, length, tag);
		require_equal(0,
			      tgw_inject(self->ep, self->peer, tgw_tag64(tag),
					 0, op->buffer, length, 0));
		memset(op->buffer, 0, length);
	}
	free(op);
}

PAIR_TEST(post_without_more_submits_the_batch)
{
	struct op *ops[20];
	const int last = ARRAY_SIZE(ops) - 1;

	meet(self, NULL);
	for (int i = 0; i <= last; i++) {
		size_t length = path_lengths[i % 2];

		if (self->leader)
			ops[i] = start_send(self, i, length,
					    i < last ? TGW_MORE : 0);
		else
			take(self, i, length);
	}
	barrier(self);
	for (int i = 0; i <= last && self->leader; i++)
		finish_send(self, ops[i]);

	set_case("submitted by a wait");
	if (self->leader)
		finish_send(self,
			    start_send(self, 1, BUFFERED_LENGTH, TGW_MORE));
	else
		take(self, 1, BUFFERED_LENGTH);
}

static void flush_unsignalled(struct side *self, uint32_t whom)
{
	struct op *ops[PATHS], *flush = new_blank(0, 0);
	struct tgw_completion done;

	for_each_path(path) {
		ops[path] = new_message(path, path_lengths[path]);
		post_send(self, path, ops[path]->buffer, ops[path]->size, NULL);
	}
	require_equal(0,
		      tgw_post_flush(self->ep, whom, &flush->request, flush));
	require_pending(self, flush);
	barrier(self);
	done = next_completion(self);
	require_equal(TGW_OP_FLUSH, done.op);
	require_equal(0, done.status);
	require(done.context == flush);
	for_each_path(path) {
		memset(ops[path]->buffer, 0, ops[path]->size);
		free(ops[path]);
	}
	free(flush);
}

PAIR_TEST(flush_waits_for_unsignalled_sends)
{
	meet(self, NULL);
	if (self->leader) {
		flush_unsignalled(self, self->peer);
		flush_unsignalled(self, TGW_PEER_ANY);
		return;
	}
	for (int round = 0; round < 2; round++) {
		barrier(self);
		for_each_path(path)
			take(self, path, path_lengths[path]);
	}
}

PAIR_TEST(flushed_messages_have_arrived)
{
	const int count = 100;

	meet_cold(self, NULL);
	require_equal(0, tgw_flush(self->ep, TGW_PEER_ANY));
	if (self->leader) {
		for (int tag = 0; tag < count; tag++)
			require_equal(0, tgw_inject(self->ep, self->peer,
						    tgw_tag64(tag), 0, NULL, 0,
						    0));
		require_equal(0, tgw_flush(self->ep, self->peer));
	}
	barrier(self);
	for (int tag = count - 1; tag >= 0 && !self->leader; tag--)
		require_equal(0, probe_now(self, tag));
}

PAIR_TEST(confirmed_send_has_arrived_but_needs_no_receive)
{
	meet(self, NULL);
	for (int tag = 0; tag < 2; tag++) {
		size_t length = path_lengths[tag];

		if (self->leader)
			finish_send(self,
				    start_send(self, tag, length, TGW_CONFIRM));
		barrier(self);
		if (!self->leader) {
			require_equal(0, probe_now(self, tag));
			take(self, tag, length);
		}
	}
}

PAIR_TEST(long_messages_cross)
{
	struct op *sends[4], *recvs[ARRAY_SIZE(sends)];

	meet_cold(self, NULL);
	for (int i = 0; i < ARRAY_SIZE(sends); i++) {
		sends[i] =
			start_send(self, 2 * i + self->leader, LONG_LENGTH, 0);
		recvs[i] = start_recv(self, 2 * i + !self->leader, LONG_LENGTH);
	}
	for (int i = 0; i < ARRAY_SIZE(sends); i++) {
		finish_send(self, sends[i]);
		finish_recv(self, recvs[i], recvs[i]->tag, LONG_LENGTH);
	}
}

static size_t mixed_length(uint64_t tag)
{
	const size_t lengths[] = {
		0, 8, 8, 8, 8, 8, 200, 3000, BUFFERED_LENGTH, 40 * KIB
	};

	return lengths[draw(&tag, ARRAY_SIZE(lengths))];
}

/* The first third is expected, and the rest races with its receives. */
PAIR_TEST(no_message_overtakes_another)
{
	struct op *ops[180];
	const int count = ARRAY_SIZE(ops);

	meet(self, NULL);
	for (int i = 0; i < count; i++) {
		if (i == (self->leader ? 0 : count / 3))
			barrier(self);
		if (self->leader)
			ops[i] = start_send(self, i, mixed_length(i),
					    i % 23 ? 0 : TGW_SYNC);
		else
			ops[i] = start_masked(self,
					      i % 2 ? self->peer : TGW_PEER_ANY,
					      0, 0, mixed_length(i));
	}
	for (int i = 0; i < count; i++) {
		if (self->leader)
			finish_send(self, ops[i]);
		else
			finish_recv(self, ops[i], i, mixed_length(i));
	}
}
