// SPDX-License-Identifier: MIT
/* Handlers of active messages: which one runs, when, and what it may do. */
#include "pair.h"
#include "support/active.h"

#define DONE_TAG 0xd09e
#define OTHER_ID (CHECKED_ID + 1)

static void set_handler(struct side *self, uint32_t id, tgw_handler_fn *handler)
{
	require_equal(0, tgw_set_handler(self->ep, id, handler, self));
}

/* Returns the status. Its header is one that check_active() would not accept. */
static int send_to_id(struct side *self, uint32_t id, size_t length)
{
	struct op *op = new_message(~(uint64_t)id, length);
	int status;

	require_equal(0,
		      tgw_post_active(self->ep, self->peer, id, op->tag,
				      op->buffer, length, 0, &op->request, op));
	status = await_request(self, &op->request);
	require_equal(TGW_OP_ACTIVE, op->request.completion.op);
	require_equal(id, op->request.completion.tag.low);
	free(op);
	return status;
}

static int calls[TGW_HANDLERS];

static void count_call(struct tgw_endpoint *ep,
		       const struct tgw_active *message, void *arg)
{
	require(arg == &calls[message->id]);
	require_equal(~(uint64_t)message->id, message->header);
	verify(message->bytes, message->length, message->header);
	calls[message->id]++;
}

static void count_calls(struct side *self, uint32_t id)
{
	require_equal(0, tgw_set_handler(self->ep, id, count_call, &calls[id]));
}

PAIR_TEST(every_id_has_a_handler_and_an_argument_of_its_own)
{
	meet(self, NULL);
	for (int id = 0; id < TGW_HANDLERS; id++)
		count_calls(self, id);
	require_equal(-EINVAL, tgw_set_handler(self->ep, TGW_HANDLERS,
					       count_call, NULL));
	barrier(self);
	for (int id = 0; id < TGW_HANDLERS && self->leader; id++)
		require_equal(0, send_to_id(self, id, id));
	if (self->leader)
		return;
	while (!calls[TGW_HANDLERS - 1])
		require_equal(0, await_any(self));
	for (int id = 0; id < TGW_HANDLERS; id++)
		require_equal(1, calls[id]);
}

/* The follower does not poll meanwhile. */
static void require_refused(struct side *self, uint32_t id)
{
	struct tgw_completion failure;

	for_each_path(path)
		require_equal(-EBADRQC,
			      send_to_id(self, id, path_lengths[path]));
	require_equal(0, tgw_post_active(self->ep, self->peer, id, 0, NULL, 0,
					 0, NULL, NULL));
	failure = next_completion(self);
	require_equal(TGW_OP_ACTIVE, failure.op);
	require_equal(-EBADRQC, failure.status);
	require_equal(id, failure.tag.low);
	require_equal(self->peer, failure.peer);
}

PAIR_TEST(unknown_handler_fails_its_message_only)
{
	meet_active(self, NULL);
	if (self->leader) {
		send_active(self, SHORT_LENGTH);
		require_refused(self, OTHER_ID);
		require_refused(self, TGW_HANDLERS - 1);
		send_active(self, SHORT_LENGTH);
		require_equal(0, tgw_flush(self->ep, self->peer));
	}
	barrier(self);
	if (!self->leader)
		await_handled(self, 2);
}

/* More than either side's credits, which a refusal must give back. */
PAIR_TEST(refused_messages_use_up_no_credits)
{
	meet_active(self, NULL);
	for (int i = 0; i < 90 && self->leader; i++)
		require_equal(-EBADRQC, send_to_id(self, OTHER_ID,
						   self->limits.buffered_max));
	if (self->leader)
		send_active(self, self->limits.buffered_max);
	else
		await_handled(self, 1);
}

static void use_other_id(struct side *self)
{
	uint64_t by_lane = stats_of(self).lane_sends;

	for (int i = 0; i < 10; i++)
		require_equal(0, send_to_id(self, OTHER_ID, SHORT_LENGTH));
	require_equal(self->way == WAY_LANES,
		      stats_of(self).lane_sends > by_lane);
}

PAIR_TEST(removed_handler_refuses_also_in_a_lane_and_can_come_back)
{
	meet_active(self, NULL);
	for (int round = 1; round <= 2; round++) {
		count_calls(self, OTHER_ID);
		barrier(self);
		if (self->leader)
			use_other_id(self);
		while (!self->leader && calls[OTHER_ID] < 10 * round)
			require_equal(0, await_any(self));
		set_handler(self, OTHER_ID, NULL);
		barrier(self);
		if (self->leader)
			require_refused(self, OTHER_ID);
		barrier(self);
	}
}

PAIR_TEST(accepted_messages_of_a_removed_handler_are_dropped)
{
	struct op *op;

	meet_active(self, NULL);
	count_calls(self, OTHER_ID);
	barrier(self);
	if (!self->leader) {
		barrier(self);
		set_handler(self, OTHER_ID, NULL);
		await_handled(self, 1);
		require_equal(0, calls[OTHER_ID]);
		return;
	}
	require_equal(0, send_to_id(self, OTHER_ID, BUFFERED_LENGTH));
	require_equal(0, send_to_id(self, OTHER_ID, SHORT_LENGTH));
	op = new_message(0, LONG_LENGTH);
	require_equal(0, tgw_post_active(self->ep, self->peer, OTHER_ID, 0,
					 op->buffer, op->size, 0, &op->request,
					 op));
	send_active(self, SHORT_LENGTH);
	barrier(self);
	finish_with(self, op, 0);
}

static void echo(struct tgw_endpoint *ep, const struct tgw_active *message,
		 void *arg)
{
	struct side *self = arg;

	check_active(ep, message, arg);
	require(ep == self->ep);
	require_equal(self->peer, message->peer);
	/* From the message's own bytes, so the handler has to wait for it. */
	require_equal(0, tgw_post_active(ep, message->peer, message->id,
					 message->header, message->bytes,
					 message->length, 0, NULL, NULL));
	if (message->length > self->limits.inject_max)
		require_equal(0, tgw_flush(ep, message->peer));
}

PAIR_TEST(handler_replies_while_its_process_waits_for_something_else)
{
	meet_active(self, NULL);
	if (!self->leader)
		set_handler(self, CHECKED_ID, echo);
	barrier(self);
	if (!self->leader) {
		take(self, DONE_TAG, 0);
		return;
	}
	for (int i = 0; i < 40; i++) {
		send_active(self, path_lengths[i % 7 ? 0 : i % PATHS]);
		if (i % 4 == 3)
			await_handled(self, i + 1);
	}
	put(self, DONE_TAG, 0);
}

#define KEPT 12

static struct tgw_active kept[KEPT];

static void keep(struct tgw_endpoint *ep, const struct tgw_active *message,
		 void *arg)
{
	uint64_t number = actives_handled(arg);

	if (number < KEPT) {
		kept[number] = *message;
		kept[number].bytes = tgw_active_keep(ep);
		require(kept[number].bytes);
	}
	check_active(ep, message, arg);
}

PAIR_TEST(kept_bytes_outlast_later_messages)
{
	/* Enough to go round a lane and the completion ring. */
	const int count = KEPT + 100;

	meet_active(self, NULL);
	set_handler(self, CHECKED_ID, keep);
	barrier(self);
	for (int i = 0; i < count && self->leader; i++)
		send_active(self, i < KEPT ? path_lengths[i % PATHS] : 3 * KIB);
	if (self->leader)
		return;
	await_handled(self, count);
	require(!tgw_active_keep(self->ep));
	/* tgw_close() frees the other half. */
	for (int i = 0; i < KEPT; i++) {
		require_equal(0,
			      (uintptr_t)kept[i].bytes % _Alignof(max_align_t));
		verify(kept[i].bytes, kept[i].length, kept[i].header);
		if (i % 2)
			tgw_active_release(kept[i].bytes);
	}
}

/* More than the submission ring holds, so that some have to enter the module. */
static void post_all_kinds(struct side *self, uint64_t key)
{
	static uint64_t word;

	for (int i = 0; i < 40; i++) {
		require_equal(0, tgw_inject(self->ep, self->peer, tgw_tag64(1),
					    0, NULL, 0, TGW_MORE));
		require_equal(0, try_quiet_active(self, &word, sizeof(word)));
		require_equal(0,
			      tgw_post_put(self->ep, tgw_at(self->peer, key, 0),
					   0, &word, sizeof(word), TGW_MORE,
					   NULL, NULL));
	}
}

PAIR_TEST(no_handler_runs_inside_a_post)
{
	const struct tgw_options small = { .sq_cells = 64 };
	static uint64_t word;
	struct op *recv, *send;
	uint64_t key;

	meet_active(self, &small);
	if (self->leader) {
		require_equal(0, tgw_register(self->ep, &word, sizeof(word),
					      TGW_REGION_WRITE, &key));
		send_active(self, BUFFERED_LENGTH);
		send_active(self, SHORT_LENGTH);
		tell(self, key);
		take(self, 2, LONG_LENGTH);
		put(self, 3, SHORT_LENGTH);
		return;
	}
	post_all_kinds(self, hear(self));
	recv = start_recv(self, 3, SHORT_LENGTH);
	send = start_send(self, 2, LONG_LENGTH, 0);
	require_equal(0, actives_handled(self));
	finish_send(self, send);
	finish_recv(self, recv, 3, SHORT_LENGTH);
	await_handled(self, 2);
	require_equal(0, tgw_flush(self->ep, self->peer));
}

enum call {
	CALL_POLL,
	CALL_TEST,
	CALL_WAIT,
	CALL_PROBE,
	CALL_COUNTER_WAIT,
	CALLS
};

static void make_call(struct side *self, enum call call, struct op *recv,
		      uint32_t counter)
{
	struct tgw_completion done;

	if (call == CALL_POLL)
		require_equal(0, tgw_poll(self->ep, &done, 1));
	else if (call == CALL_TEST)
		require_equal(-EINPROGRESS, tgw_test(self->ep, &recv->request));
	else if (call == CALL_WAIT)
		require_equal(-ETIMEDOUT,
			      tgw_wait(self->ep, &recv->request, 0));
	else if (call == CALL_PROBE)
		require_equal(-ENOMSG, probe_now(self, 2));
	else
		require_equal(-ETIMEDOUT,
			      tgw_counter_wait(self->ep, counter, 1, 0));
}

PAIR_TEST(every_call_that_looks_runs_handlers)
{
	uint32_t counter;
	struct op *recv;

	meet_active(self, NULL);
	recv = start_recv(self, 1, 0);
	require_equal(0, tgw_counter_open(self->ep, &counter));
	for (int call = 0; call < CALLS; call++) {
		set_case("call %d", call);
		if (self->leader)
			send_active(self, SHORT_LENGTH);
		barrier(self);
		if (!self->leader)
			eventually((make_call(self, call, recv, counter),
				    actives_handled(self) > call));
		barrier(self);
	}
	require_equal(0, tgw_cancel(self->ep, &recv->request));
	finish_with(self, recv, -ECANCELED);
}

/* The message that it waits for comes behind the other active ones. */
static void block_in_first(struct tgw_endpoint *ep,
			   const struct tgw_active *message, void *arg)
{
	struct side *self = arg;

	if (!actives_handled(self)) {
		put(self, 1, 0);
		take(self, 2, SHORT_LENGTH);
		require_equal(0, tgw_poll(ep, NULL, 0));
		require_equal(-ETIMEDOUT, tgw_wait_any(ep, now() + MOMENT / 4));
		require_equal(0, actives_handled(self));
	}
	/* Last, to see that all this has left the bytes alone. */
	check_active(ep, message, arg);
}

PAIR_TEST(no_handler_runs_inside_a_handler_that_waits)
{
	struct op *ops[PATHS];

	for_each_path(first) {
		meet_active(self, NULL);
		set_handler(self, CHECKED_ID, block_in_first);
		barrier(self);
		if (self->leader) {
			send_active(self, path_lengths[first]);
			take(self, 1, 0);
			for (int i = 0; i < PATHS; i++)
				ops[i] = start_active(self,
						      path_lengths[(first + i) %
								   PATHS],
						      FORM_PLAIN);
			put(self, 2, SHORT_LENGTH);
			for (int i = 0; i < PATHS; i++)
				finish_active(self, ops[i]);
		} else {
			await_handled(self, 1 + PATHS);
		}
		barrier(self);
		finish_side(self);
	}
}

static void wait_out_flood(struct tgw_endpoint *ep,
			   const struct tgw_active *message, void *arg)
{
	if (!actives_handled(arg))
		take(arg, DONE_TAG, 0);
	check_active(ep, message, arg);
}

/* Its wait takes messages from the module, but cannot run their handlers. */
PAIR_TEST(handler_that_waits_lets_only_so_much_pile_up)
{
	const size_t length = 8 * KIB;
	uint64_t sent;

	meet_active(self, NULL);
	set_handler(self, CHECKED_ID, wait_out_flood);
	if (!self->leader) {
		await_handled(self, 1);
		await_handled(self, hear(self));
		return;
	}
	do {
		sent = actives_sent(self);
		require_below(4 * MIB, sent * length);
		use_up_credits(self, length);
		nap(MOMENT / 4);
	} while (actives_sent(self) > sent);
	put(self, DONE_TAG, 0);
	tell(self, sent);
}

static void hand_over(struct tgw_endpoint *ep, const struct tgw_active *message,
		      void *arg)
{
	calls[message->id]++;
	require_equal(0, tgw_set_handler(ep, message->id, check_active, arg));
	check_active(ep, message, arg);
}

PAIR_TEST(handler_can_replace_itself)
{
	meet_active(self, NULL);
	set_handler(self, CHECKED_ID, hand_over);
	for (int i = 0; i < 3; i++)
		send_active(self, SHORT_LENGTH);
	await_handled(self, 3);
	require_equal(1, calls[CHECKED_ID]);
}
