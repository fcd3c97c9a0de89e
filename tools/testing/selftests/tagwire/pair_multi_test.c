// SPDX-License-Identifier: MIT
/* Receives of many messages into one buffer. */
#include "pair.h"

static struct op *start_multi(struct side *self, size_t capacity,
			      size_t min_free)
{
	struct op *op = new_blank(0, capacity);

	require_equal(0, tgw_post_recv_multi(self->ep, self->peer, tgw_tag64(0),
					     TGW_MASK_ANY, op->buffer, capacity,
					     min_free, 0, &op->request, op));
	return op;
}

/* Message i has tag @first + i. */
static void take_parts(struct side *self, const struct op *op, uint64_t first,
		       const size_t *lengths, size_t count)
{
	struct tgw_completion got;
	size_t i, offset = 0;

	for (i = 0; i < count; offset += lengths[i++]) {
		got = next_completion(self);
		require_equal(TGW_OP_RECV_PART, got.op);
		require_equal(0, got.status);
		require_equal((uintptr_t)op, (uintptr_t)got.context);
		require_equal(self->peer, got.peer);
		require_equal(first + i, got.tag.low);
		require_equal(offset, got.offset);
		require_equal(lengths[i], got.received);
		verify(op->buffer + offset, lengths[i], got.tag.low);
	}
}

static void take_release(struct side *self, struct op *op, size_t used,
			 int status)
{
	struct tgw_completion got = next_completion(self);

	require_equal(TGW_OP_RECV_MULTI, got.op);
	require_equal(status, got.status);
	require_equal((uintptr_t)op, (uintptr_t)got.context);
	verify_blank(op->buffer + used, op->size - used);
	free(op);
}

static void fill_one_buffer(struct side *self, bool expected)
{
	const size_t lengths[] = { SHORT_LENGTH, LONG_LENGTH, 0,
				   BUFFERED_LENGTH, 100 };
	size_t i, total = 0, count = ARRAY_SIZE(lengths);
	struct op *ops[ARRAY_SIZE(lengths) + 1];

	for (i = 0; i < count; i++)
		total += lengths[i];
	if (self->leader) {
		barrier(self);
		for (i = 0; i <= count; i++)
			ops[i] = start_send(self, i, i < count ? lengths[i] : 1,
					    0);
		for (i = 0; i <= count; i++)
			finish_send(self, ops[i]);
		return;
	}
	if (!expected) {
		barrier(self);
		await_arrival(self, count);
	}
	/* The last message leaves 49 bytes, one too few for the next. */
	ops[0] = start_multi(self, total + 49, 50);
	if (expected)
		barrier(self);
	take_parts(self, ops[0], 0, lengths, count);
	take_release(self, ops[0], total, 0);
	take(self, count, 1);
}

PAIR_TEST(messages_lie_end_to_end_until_too_little_is_free)
{
	meet(self, NULL);
	fill_one_buffer(self, true);
	fill_one_buffer(self, false);
}

PAIR_TEST(message_that_does_not_fit_goes_to_the_next_receive)
{
	const size_t lengths[] = { LONG_LENGTH, 50 };
	struct op *first, *second;

	meet(self, NULL);
	if (self->leader) {
		barrier(self);
		first = start_send(self, 0, lengths[0], TGW_MORE);
		put(self, 1, lengths[1]);
		finish_send(self, first);
		return;
	}
	first = start_multi(self, LONG_LENGTH + 40, 0);
	second = start_multi(self, 50, 0);
	barrier(self);
	take_parts(self, first, 0, lengths, 1);
	take_release(self, first, LONG_LENGTH, 0);
	take_parts(self, second, 1, lengths + 1, 1);
	take_release(self, second, 50, 0);
}

PAIR_TEST(first_message_is_truncated)
{
	struct tgw_completion got;
	struct op *op;

	meet(self, NULL);
	if (self->leader) {
		put(self, 7, BUFFERED_LENGTH);
		return;
	}
	op = start_multi(self, 100, 0);
	got = next_completion(self);
	require_equal(-EMSGSIZE, got.status);
	require_equal(BUFFERED_LENGTH, got.length);
	require_equal(100, got.received);
	verify_op(op, 7, 100);
	take_release(self, op, 100, 0);
}

PAIR_TEST(cancel_keeps_what_has_arrived)
{
	const size_t length = SHORT_LENGTH;
	struct op *op;

	meet(self, NULL);
	if (self->leader) {
		put(self, 3, length);
		return;
	}
	op = start_multi(self, 1000, 0);
	take_parts(self, op, 3, &length, 1);
	require_equal(0, tgw_cancel(self->ep, &op->request));
	take_release(self, op, length, -ECANCELED);
}
