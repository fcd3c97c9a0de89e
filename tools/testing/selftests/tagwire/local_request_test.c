// SPDX-License-Identifier: MIT
/* Requests and completions: test, wait, peek and poll, and rings that fill. */
#include "pair.h"

BOTH_TEST(null_request_is_done)
{
	require_equal(0, tgw_test(a->ep, NULL));
	require_equal(0, tgw_wait(a->ep, NULL, 0));
	require_equal(0, tgw_wait(a->ep, NULL, TGW_FOREVER));
}

BOTH_TEST(test_reports_a_request_once)
{
	struct tgw_completion done;

	for_each_path(path) {
		struct op *recv = start_recv(b, 1, path_lengths[path]), *send;
		int status;

		require_equal(-EINPROGRESS, tgw_test(b->ep, &recv->request));
		send = start_send(a, 1, path_lengths[path], 0);
		eventually((status = tgw_test(b->ep, &recv->request)) !=
			   -EINPROGRESS);
		require_equal(0, status);
		require(recv->request.completion.context == recv);
		verify_op(recv, 1, recv->size);
		require_equal(0, tgw_poll(b->ep, &done, 1));
		finish_send(a, send);
		require_equal(0, tgw_poll(a->ep, &done, 1));
		free(recv);
	}
}

static void check_batch(const struct tgw_completion *done, struct op **ops,
			int count)
{
	for (int i = 0; i < count; i++) {
		require(done[i].context == ops[i]);
		require_equal(TGW_OP_RECV, done[i].op);
		require_equal(0, done[i].status);
		require_equal(ops[i]->tag, done[i].tag.low);
		require_equal(ops[i]->size, done[i].received);
		verify_op(ops[i], ops[i]->tag, ops[i]->size);
	}
}

static void complete_receives(struct side *a, struct side *b, struct op **ops,
			      int count)
{
	for (int i = 0; i < count; i++)
		ops[i] = start_recv(b, i, 10 + i);
	for (int i = 0; i < count; i++)
		put(a, i, 10 + i);
}

BOTH_TEST(peek_leaves_what_poll_takes_in_batches)
{
	struct tgw_completion done[16] = {};
	struct op *ops[10];

	require_equal(0, tgw_peek(b->ep, done, 16));
	complete_receives(a, b, ops, 10);
	require_equal(0, tgw_poll(b->ep, done, 0));
	require_equal(4, tgw_peek(b->ep, done, 4));
	check_batch(done, ops, 4);
	require_equal(10, tgw_peek(b->ep, done, 16));
	check_batch(done, ops, 10);

	memset(done, BLANK, sizeof(done));
	require_equal(3, tgw_poll(b->ep, done, 3));
	check_batch(done, ops, 3);
	verify_blank(done + 3, sizeof(*done));
	require_equal(7, tgw_poll(b->ep, done, 16));
	check_batch(done, ops + 3, 7);
	require_equal(0, tgw_peek(b->ep, done, 16));
}

BOTH_TEST(oldest_stays_until_it_is_consumed)
{
	struct tgw_completion done;
	struct op *ops[3];

	require(!tgw_oldest(b->ep));
	complete_receives(a, b, ops, 3);
	require_equal(0, tgw_poll(b->ep, NULL, 0));
	for (int i = 0; i < 3; i++) {
		require(tgw_oldest(b->ep) == &ops[i]->request.completion);
		done = *tgw_oldest(b->ep);
		tgw_consume(b->ep);
		check_batch(&done, ops + i, 1);
	}
	require(!tgw_oldest(b->ep));
}

BOTH_TEST(waiting_on_one_request_loses_no_other)
{
	struct tgw_completion done[8] = {};
	struct op *ops[7];

	complete_receives(a, b, ops, 7);
	finish_recv(b, ops[6], 6, 16);
	finish_recv(b, ops[2], 2, 12);
	require_equal(5, tgw_poll(b->ep, done, 8));
	check_batch(done, ops, 2);
	check_batch(done + 2, ops + 3, 3);
}

BOTH_TEST(probe_looks_at_new_arrivals_first)
{
	for (int tag = 0; tag < 3 * PATHS; tag++) {
		size_t length = path_lengths[tag / 3];
		struct op *send;

		require_equal(-ENOMSG, probe_now(b, tag));
		put(a, 100 + tag, 1);
		send = start_send(a, tag, length, 0);
		require_equal(0, probe_now(b, tag));
		take(b, tag, length);
		take(b, 100 + tag, 1);
		finish_send(a, send);
	}
}

BOTH_TEST(probe_misses_what_a_posted_receive_takes)
{
	struct op *recv = start_recv(b, 1, 8);

	put(a, 1, 8);
	require_equal(-ENOMSG, probe_now(b, 1));
	finish_recv(b, recv, 1, 8);
}

BOTH_TEST(poll_submits_what_more_held_back)
{
	struct op *send =
		start_send(a, 1, BUFFERED_LENGTH, TGW_SYNC | TGW_MORE);
	struct tgw_completion done;

	require_equal(0, tgw_poll(a->ep, &done, 1));
	take(b, 1, BUFFERED_LENGTH);
	finish_send(a, send);
}

BOTH_TEST(messages_to_self)
{
	a->peer = add_side(a, a);
	for (int tag = 0; tag < 30; tag++)
		transfer(a, a, tag, SHORT_LENGTH);
	for_each_path(path) {
		size_t length = path_lengths[path];
		struct op *send = start_send(a, 1, length, TGW_SYNC);

		require_equal(-EINPROGRESS, tgw_test(a->ep, &send->request));
		take(a, 1, length);
		finish_send(a, send);
		transfer(a, a, 2, length);
	}
}

BOTH_TEST(shutdown_completes_everything)
{
	struct op *ops[TGW_SLOTS + 4];
	int count = 0;

	ops[count++] = start_send(a, 1, LONG_LENGTH, 0);
	ops[count++] = start_send(a, 2, SHORT_LENGTH, TGW_SYNC);
	ops[count++] = start_masked(a, TGW_PEER_ANY, 3, UINT64_MAX, 8);
	while (count < ARRAY_SIZE(ops))
		ops[count++] = start_recv(a, 4, 8);
	require_equal(0, tgw_shutdown(a->ep));
	while (count--)
		finish_with(a, ops[count], -ESHUTDOWN);
	require_equal(-ESHUTDOWN, tgw_send64(a->ep, a->peer, 1, "", 1));
	require_equal(-ESHUTDOWN, tgw_recv64(a->ep, a->peer, 1, NULL, 0, NULL));
	close_side(a);
}

static size_t ring_filling_length(const struct side *self, int i)
{
	return i % 5 ? i * 37 % (self->limits.inject_max + 1) : BUFFERED_LENGTH;
}

/* Nobody takes a completion until there are many rings' worth of them. */
TEST_F_TIMEOUT(pair, tiny_rings_delay_completions_and_drop_none, PAIR_TIMEOUT)
{
	const struct tgw_options tiny = { .sq_cells = 64, .cq_cells = 64 };
	struct op *sends[400], *recvs[ARRAY_SIZE(sends)];
	const int count = ARRAY_SIZE(sends);
	struct side a, b;

	meet_both(&a, &b, variant->way, &tiny);
	for (int i = 0; i < count; i++)
		recvs[i] = start_masked(&b, b.peer, i, 0,
					ring_filling_length(&b, i));
	for (int i = 0; i < count; i++)
		sends[i] = start_send(&a, i, recvs[i]->size,
				      i < count - 1 ? TGW_MORE : 0);
	for (int i = count - 1; i >= 0; i--)
		finish_send(&a, sends[i]);
	/* Only a buffered one can be late, as it may have to wait for a page. */
	for (int i = 0, last_short = -1; i < count; i++) {
		struct tgw_completion done = next_completion(&b);
		const int tag = done.tag.low;

		require(tag >= 0 && tag < count && recvs[tag]);
		check_batch(&done, recvs + tag, 1);
		recvs[tag] = NULL;
		if (done.received == BUFFERED_LENGTH)
			continue;
		require(tag > last_short);
		last_short = tag;
	}
	part_both(&a, &b);
}
