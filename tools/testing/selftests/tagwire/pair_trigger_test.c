// SPDX-License-Identifier: MIT
/* Operations that the module holds until a counter reaches a threshold. */
#include "pair.h"
#include "support/counter.h"
#include "support/region.h"
#include "support/trigger.h"

#define LOCAL_EVENTS \
	(TGW_COUNT_SEND | TGW_COUNT_RECV | TGW_COUNT_READ | TGW_COUNT_WRITE)

static void take_next(struct side *self, uint64_t tag, size_t length)
{
	finish_recv(self, start_masked(self, self->peer, 0, 0, length), tag,
		    length);
}

PAIR_TEST(send_reads_its_buffer_when_it_starts)
{
	meet_at_gate(self, 0);
	for_each_path(path) {
		size_t length = path_lengths[path];
		struct op *op;

		if (!self->leader) {
			barrier(self);
			require_equal(-ENOMSG, probe_now(self, path));
			barrier(self);
			take(self, path, length);
			continue;
		}
		op = hold_send(self, 2 * path + 2, new_blank(path, length));
		advance(self, 1);
		require_held(self, op);
		barrier(self);
		barrier(self);
		fill(op->buffer, length, path);
		advance(self, 1);
		finish_send(self, op);
		require_equal(path + 1, stats_of(self).module.triggered);
	}
}

ACCESS_TEST(put_and_get_use_the_memory_as_it_is_when_they_start)
{
	struct op *put, *get;
	struct region region;

	meet_at_gate(self, 0);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	if (!self->leader)
		return;
	put_pattern(self, place_in(&region, 0), 0, LONG_LENGTH);
	for_each_path(path) {
		size_t length = path_lengths[path];

		get = hold_get(self, 2 * path + 2, place_in(&region, 0),
			       length);
		put = hold_put(self, 2 * path + 1, place_in(&region, 0),
			       length);
		require_held(self, put);
		get_pattern(self, place_in(&region, 0), path, 8);
		fill(put->buffer, length, path + 1);
		advance(self, 1);
		finish_put(self, put);
		require_held(self, get);
		verify_op(get, 0, 0);
		advance(self, 1);
		finish_get(self, get, path + 1);
	}
}

ACCESS_TEST(atomic_reads_its_operands_when_it_starts)
{
	uint64_t operand = 0, compare = 0, word = 10;
	struct tgw_atomic atomic = { .operation = TGW_ATOMIC_ADD,
				     .operands = &operand,
				     .compares = &compare };
	struct op *add, *swap, *last;
	struct region region;

	meet_at_gate(self, 0);
	region = share_memory(self, &word, sizeof(word), BOTH_RIGHTS);
	if (self->leader) {
		add = hold_atomic(self, 1, place_in(&region, 0), atomic, false);
		atomic.operation = TGW_ATOMIC_CSWAP;
		swap = hold_atomic(self, 2, place_in(&region, 0), atomic, true);
		last = hold_increment(self, 2, place_in(&region, 0));
		require_held(self, add);
		operand = 5;
		advance(self, 1);
		require_equal(0, await_access(self, add, TGW_OP_ATOMIC));
		free(add);
		operand = 40;
		compare = 15;
		advance(self, 1);
		require_equal(15, finish_fetch(self, swap));
		require_equal(40, finish_fetch(self, last));
	}
	barrier(self);
	require_equal(self->leader ? 10 : 41, word);
}

static size_t pack_message(void *to, size_t capacity, void *op)
{
	fill(to, capacity, ((struct op *)op)->tag);
	return capacity;
}

/* The array of segments and the packed bytes are the library's to look after. */
PAIR_TEST(vector_and_packed_sends_can_be_held)
{
	struct op *ops[2 * PATHS];

	meet_at_gate(self, 0);
	for (int tag = 0; tag < ARRAY_SIZE(ops); tag++) {
		size_t length = path_lengths[tag / 2];
		struct iovec iov[2];
		struct op *op;

		if (!self->leader) {
			take_next(self, tag, length);
			continue;
		}
		op = new_blank(tag, length);
		ops[tag] = op;
		iov[0] = (struct iovec){ op->buffer, 5 };
		iov[1] = (struct iovec){ op->buffer + 5, length - 5 };
		tgw_set_trigger(&op->request, gate, 1);
		if (tag % 2)
			require_equal(0, tgw_post_sendv(self->ep, self->peer,
							tgw_tag64(tag), 0, iov,
							2, TGW_TRIGGERED,
							&op->request, op));
		else
			require_equal(0,
				      tgw_post_send_packed(self->ep, self->peer,
							   tgw_tag64(tag), 0,
							   pack_message, op,
							   length,
							   TGW_TRIGGERED,
							   &op->request, op));
		explicit_bzero(iov, sizeof(iov));
		require_held(self, op);
		if (tag % 2)
			fill(op->buffer, length, tag);
	}
	advance(self, 1);
	for (int tag = 0; tag < ARRAY_SIZE(ops) && self->leader; tag++)
		finish_send(self, ops[tag]);
}

#define QUEUED 60
#define THRESHOLDS 12

/* Takes every value from 1 to THRESHOLDS equally often, and not in order. */
static uint64_t threshold_of(int post)
{
	return post * 7 % THRESHOLDS + 1;
}

static int place_of(int post)
{
	return (threshold_of(post) - 1) * (QUEUED / THRESHOLDS) +
	       post / THRESHOLDS;
}

static size_t length_at(int place)
{
	return path_lengths[place % 11 ? place % 5 == 0 : 2];
}

PAIR_TEST(lower_thresholds_start_first_and_equal_ones_as_posted)
{
	struct op *sends[QUEUED], *increments[QUEUED];
	struct region region;
	static uint64_t word;

	meet_at_gate(self, 0);
	region = share_memory(self, &word, sizeof(word), BOTH_RIGHTS);
	for (int i = 0; i < QUEUED && !self->leader; i++)
		take_next(self, i, length_at(i));
	if (!self->leader)
		return;
	for (int post = 0; post < QUEUED; post++) {
		int place = place_of(post);

		sends[place] = hold_send(self, threshold_of(post),
					 new_message(place, length_at(place)));
		increments[place] = hold_increment(self, threshold_of(post),
						   place_in(&region, 0));
	}
	advance(self, 1);
	advance(self, 3);
	require_held(self, sends[4 * QUEUED / THRESHOLDS]);
	require_equal(2 * 4 * QUEUED / THRESHOLDS,
		      stats_of(self).module.triggered);
	require_equal(0, tgw_counter_set(self->ep, gate, UINT64_MAX));
	for (int place = 0; place < QUEUED; place++) {
		finish_send(self, sends[place]);
		require_equal(place, finish_fetch(self, increments[place]));
	}
}

PAIR_TEST(only_the_present_value_counts)
{
	struct op *op;

	meet_at_gate(self, 0);
	finish_send(self, hold_send(self, 0, new_message(0, SHORT_LENGTH)));
	advance(self, 5);
	finish_send(self, hold_send(self, 5, new_message(1, SHORT_LENGTH)));
	finish_send(self, hold_send(self, 4, new_message(2, SHORT_LENGTH)));

	require_equal(0, tgw_counter_set(self->ep, gate, 1));
	op = hold_send(self, 2, new_message(3, SHORT_LENGTH));
	require_equal(0, tgw_counter_add_errors(self->ep, gate, 10));
	require_equal(0, tgw_counter_add(self->ep, open_counter(self, 0), 10));
	require_held(self, op);
	advance(self, 1);
	finish_send(self, op);
	for (int tag = 0; tag < 4; tag++)
		take_next(self, tag, SHORT_LENGTH);
}

/* The sends around it take the lane, if there is one. */
PAIR_TEST(operation_takes_its_place_in_the_order_when_it_starts)
{
	meet_at_gate(self, 0);
	for (int tag = 0; tag < 30; tag += 3) {
		size_t length = path_lengths[tag / 3 % PATHS];
		struct op *held;

		if (!self->leader) {
			take_next(self, tag, SHORT_LENGTH);
			take_next(self, tag + 1, length);
			take_next(self, tag + 2, SHORT_LENGTH);
			continue;
		}
		held = hold_send(self, tag + 3, new_message(tag + 1, length));
		finish_send(self, start_send(self, tag, SHORT_LENGTH,
					     tag % 2 ? TGW_FENCE : 0));
		advance(self, 3);
		put(self, tag + 2, SHORT_LENGTH);
		finish_send(self, held);
	}
}

/* So many that the module leaves some to a worker. */
PAIR_TEST(later_flush_and_send_overtake_none_of_a_crowd)
{
	struct tgw_request flush;
	struct op *ops[300];

	meet_at_gate(self, 0);
	if (!self->leader) {
		for (int tag = 0; tag <= ARRAY_SIZE(ops); tag++)
			take_next(self, tag, 8);
		return;
	}
	for (int tag = 0; tag < ARRAY_SIZE(ops); tag++)
		ops[tag] = hold_send(self, 1, new_message(tag, 8));
	advance(self, 1);
	require_equal(0, tgw_post_flush(self->ep, self->peer, &flush, NULL));
	put(self, ARRAY_SIZE(ops), 8);
	require_equal(0, await_request(self, &flush));
	for (int tag = 0; tag < ARRAY_SIZE(ops); tag++) {
		require_equal(0, tgw_test(self->ep, &ops[tag]->request));
		free(ops[tag]);
	}
}

/* A message starts a get, whose bytes are put back; then an atomic, and a send. */
static void run_chain_while_stopped(struct side *self, size_t length)
{
	struct op *recv, *get, *increment, *send;
	struct tgw_place at = { .peer = self->peer, .key = hear(self) };
	struct tgw_request put;

	require_equal(0, tgw_counter_set(self->ep, gate, 0));
	recv = start_recv(self, 1, length);
	at.offset = PAGE;
	get = hold_get(self, 1, at, length);
	at.offset += length;
	tgw_set_trigger(&put, gate, 2);
	require_equal(0, tgw_post_put(self->ep, at, 0, get->buffer, length,
				      TGW_TRIGGERED, &put, NULL));
	at.offset = 0;
	increment = hold_increment(self, 3, at);
	send = hold_send(self, 4, new_message(2, length));
	stay_stopped(self);

	finish_recv(self, recv, 1, length);
	require_equal(0, await_request(self, &put));
	finish_get(self, get, length);
	require_equal(0, finish_fetch(self, increment));
	finish_send(self, send);
	require_counts(self, gate, 5, 0);
}

PAIR_TEST(chain_of_every_kind_runs_while_its_process_is_stopped)
{
	meet_at_gate(self, self->leader ? 0 : LOCAL_EVENTS);
	for_each_path(path) {
		size_t length = path_lengths[path], size = PAGE + 2 * length;
		uint8_t *memory = map_fresh(size);

		if (!self->leader) {
			run_chain_while_stopped(self, length);
			continue;
		}
		tell(self, open_region(self, memory, size, BOTH_RIGHTS).key);
		barrier(self);
		fill(memory + PAGE, length, length);
		put(self, 1, length);
		take(self, 2, length);
		verify(memory + PAGE + length, length, length);
		require_equal(1, *(uint64_t *)memory);
		barrier(self);
	}
}

PAIR_TEST(stopped_process_echoes_what_it_receives)
{
	struct op *recvs[40];
	struct tgw_request echoes[ARRAY_SIZE(recvs)];

	meet_at_gate(self, self->leader ? 0 : TGW_COUNT_RECV);
	if (self->leader) {
		barrier(self);
		for (int tag = 0; tag < ARRAY_SIZE(recvs); tag++)
			round_trip(self, tag, length_at(tag));
		barrier(self);
		return;
	}
	for (int tag = 0; tag < ARRAY_SIZE(recvs); tag++) {
		recvs[tag] = start_recv(self, tag, length_at(tag));
		tgw_set_trigger(&echoes[tag], gate, tag + 1);
		require_equal(0,
			      tgw_post_send(self->ep, self->peer,
					    tgw_tag64(tag), 0,
					    recvs[tag]->buffer, length_at(tag),
					    TGW_TRIGGERED, &echoes[tag], NULL));
	}
	stay_stopped(self);
	for (int tag = 0; tag < ARRAY_SIZE(recvs); tag++) {
		require_equal(0, await_request(self, &echoes[tag]));
		finish_recv(self, recvs[tag], tag, length_at(tag));
	}
}

/* Each starts the next as it finishes, which must not nest on the kernel's stack. */
ACCESS_TEST(long_chain_runs_from_one_count)
{
	const int count = self->way == WAY_OTHER_HOST ? 200 : 2000;
	struct op *ops[count];
	struct region region;
	static uint64_t word;

	meet_at_gate(self, TGW_COUNT_READ);
	region = share_memory(self, &word, sizeof(word), BOTH_RIGHTS);
	if (!self->leader)
		return;
	for (int i = count - 1; i >= 0; i--)
		ops[i] = hold_increment(self, i + 1, place_in(&region, 0));
	advance(self, 1);
	await_count(self, gate, count + 1);
	for (int i = 0; i < count; i++)
		require_equal(i, finish_fetch(self, ops[i]));
}

ACCESS_TEST(failure_of_one_operation_ends_its_chain)
{
	struct op *refused, *unreadable, *next;
	struct region region;

	meet_at_gate(self, LOCAL_EVENTS);
	region = share_blank(self, PAGE, TGW_REGION_READ);
	if (!self->leader)
		return;
	refused = hold_put(self, 1, place_in(&region, 0), 8);
	unreadable = new_blank(1, SHORT_LENGTH);
	unreadable->buffer = (void *)8;
	hold_send(self, 1, unreadable);
	next = hold_get(self, 2, place_in(&region, 0), 8);
	advance(self, 1);
	finish_with(self, refused, -EACCES);
	finish_with(self, unreadable, -EFAULT);
	require_counts(self, gate, 1, 2);
	require_held(self, next);
	advance(self, 1);
	finish_with(self, next, 0);
}

#define KINDS 4

static void hold_every_kind(struct side *self, const struct region *region,
			    struct op *ops[KINDS])
{
	ops[0] = hold_send(self, 1, new_message(1, SHORT_LENGTH));
	ops[1] = hold_put(self, 1, place_in(region, 0), LONG_LENGTH);
	ops[2] = hold_get(self, 1, place_in(region, 0), BUFFERED_LENGTH);
	ops[3] = hold_increment(self, 1, place_in(region, 0));
	fill(ops[1]->buffer, LONG_LENGTH, 1);
}

static void finish_every_kind(struct side *self, struct op *ops[KINDS],
			      int status)
{
	verify_op(ops[2], 0, 0);
	for (int kind = 0; kind < KINDS; kind++)
		finish_with(self, ops[kind], status);
}

/* The leader holds one of each kind, and @end sees to it that none starts. */
static void end_unstarted(struct side *self,
			  void (*end)(struct side *self, struct op **ops))
{
	struct op *ops[KINDS];
	struct region region;

	meet_at_gate(self, 0);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	if (self->leader) {
		hold_every_kind(self, &region, ops);
		end(self, ops);
		close_side(self);
		return;
	}
	take_loss(self, -ECONNRESET);
	require_equal(-ECONNRESET, probe_now(self, 1));
	verify_unchanged(&region);
}

static void cancel_each(struct side *self, struct op **ops)
{
	uint32_t counter = open_counter(self, LOCAL_EVENTS);
	struct op *spared = hold_send(self, 1, new_message(2, SHORT_LENGTH));

	for (int kind = 0; kind < KINDS; kind++)
		require_equal(0, tgw_cancel(self->ep, &ops[kind]->request));
	finish_every_kind(self, ops, -ECANCELED);
	require_counts(self, counter, 0, KINDS);
	advance(self, 1);
	finish_send(self, spared);
}

ACCESS_TEST(cancel_takes_back_one_operation)
{
	end_unstarted(self, cancel_each);
}

static void close_gate(struct side *self, struct op **ops)
{
	require_equal(0, tgw_counter_close(self->ep, gate));
	finish_every_kind(self, ops, -ECANCELED);
	set_case("posted after the close");
	finish_with(self, hold_send(self, 0, new_message(1, 8)), -ENXIO);
	gate = open_counter(self, 0);
	advance(self, 1);
}

ACCESS_TEST(closing_the_counter_cancels_what_it_holds)
{
	end_unstarted(self, close_gate);
}

static void shut_down(struct side *self, struct op **ops)
{
	require_equal(0, tgw_shutdown(self->ep));
	finish_every_kind(self, ops, -ESHUTDOWN);
}

ACCESS_TEST(shutdown_ends_what_is_held)
{
	end_unstarted(self, shut_down);
}

static void leave_held(struct side *self, struct op **ops)
{
	require_held(self, ops[0]);
}

ACCESS_TEST(close_starts_nothing_that_is_held)
{
	end_unstarted(self, leave_held);
}

PAIR_TEST(cancel_is_too_late_once_it_has_started)
{
	struct op *op;

	meet_at_gate(self, 0);
	op = hold_send(self, 1, new_message(1, LONG_LENGTH));
	advance(self, 1);
	require_equal(-EALREADY, tgw_cancel(self->ep, &op->request));
	take(self, 1, LONG_LENGTH);
	finish_send(self, op);
}

static void share_and_die(struct side *self, int unused)
{
	meet(self, NULL);
	share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	barrier(self);
	raise(SIGKILL);
}

ACCESS_TEST(what_is_held_for_a_dead_peer_fails)
{
	struct op *ops[KINDS];
	struct region region;

	if (!self->leader) {
		require_equal(128 + SIGKILL,
			      reap(spawn(self, share_and_die, 0)));
		return;
	}
	meet_at_gate(self, 0);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	hold_every_kind(self, &region, ops);
	barrier(self);
	finish_every_kind(self, ops, -ECONNRESET);
	take_loss(self, -ECONNRESET);
	set_case("posted after the death");
	hold_every_kind(self, &region, ops);
	finish_every_kind(self, ops, -ECONNRESET);
	advance(self, 1);
}

/* The module reads both injects only as it shuts the endpoint down. */
static void trigger_and_die(struct side *self, int unused)
{
	meet_at_gate(self, TGW_COUNT_SEND);
	put(self, 0, 0);
	hold_send(self, 2, new_message(2, 0));
	for (int tag = 1; tag <= 3; tag += 2)
		require_equal(0,
			      tgw_inject(self->ep, self->peer, tgw_tag64(tag),
					 0, NULL, 0, TGW_MORE));
	raise(SIGKILL);
}

ACCESS_TEST(a_trigger_at_exit_loses_no_later_message)
{
	if (!self->leader) {
		require_equal(128 + SIGKILL,
			      reap(spawn(self, trigger_and_die, 0)));
		return;
	}
	meet(self, NULL);
	for (int tag = 0; tag <= 3; tag++)
		take_next(self, tag, 0);
	take_loss(self, -ECONNRESET);
}

PAIR_TEST(only_an_operation_with_a_request_and_a_counter_can_be_held)
{
	const unsigned int held = TGW_TRIGGERED;
	uint64_t word = 0;
	const struct tgw_atomic add = { .operation = TGW_ATOMIC_ADD,
					.type = TGW_UINT64,
					.count = 1,
					.operands = &word };
	const uint32_t unknown[] = { 0, 200, UINT32_MAX };
	const struct tgw_tag tag = tgw_tag64(1);
	struct tgw_request request;
	struct tgw_place at;

	meet_at_gate(self, 0);
	at = tgw_at(self->peer, 1, 0);
	require_equal(-EINVAL,
		      tgw_inject(self->ep, self->peer, tag, 0, &word, 8, held));
	require_equal(-EINVAL, tgw_inject_put(self->ep, at, 0, &word, 8, held));
	require_equal(-EINVAL, tgw_inject_atomic(self->ep, at, &add, held));
	require_equal(-EINVAL, tgw_post_send(self->ep, self->peer, tag, 0,
					     &word, 8, held, NULL, NULL));
	require_equal(-EINVAL,
		      tgw_post_get(self->ep, at, &word, 8, held, NULL, NULL));
	require_equal(-EINVAL,
		      tgw_send(self->ep, self->peer, tag, 0, &word, 8, held));
	require_equal(-EINVAL, tgw_put(self->ep, at, 0, &word, 8, held));
	tgw_set_trigger(&request, gate, 0);
	require_equal(-EINVAL,
		      tgw_post_recv(self->ep, self->peer, tag, TGW_MASK_EXACT,
				    &word, 8, held, &request, NULL));

	for (int i = 0; i < ARRAY_SIZE(unknown); i++) {
		gate = unknown[i];
		finish_with(self, hold_send(self, 0, new_message(1, 8)),
			    -ENXIO);
		finish_with(self, hold_put(self, 0, at, 8), -ENXIO);
	}
	barrier(self);
	require_equal(-ENOMSG, probe_now(self, 1));
}
