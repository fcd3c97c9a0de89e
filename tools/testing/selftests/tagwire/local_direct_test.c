// SPDX-License-Identifier: MIT
/* Short local accesses that finish inside their post, and when they may not. */
#include "pair.h"
#include "support/region.h"

FIXTURE(direct)
{
	struct side initiator, target;
	struct region region;
};

FIXTURE_SETUP(direct)
{
	meet_both(&self->initiator, &self->target, WAY_LANES, NULL);
	self->region = open_region(&self->target, map_blank(2 * PAGE), 2 * PAGE,
				   BOTH_RIGHTS);
	self->region.peer = self->initiator.peer;
	for (size_t offset = 0; offset < 2 * PAGE; offset += PAGE)
		put_pattern(&self->initiator, place_in(&self->region, offset),
			    0, 8);
	memset(self->region.memory, BLANK, 2 * PAGE);
}

FIXTURE_TEARDOWN(direct)
{
	part_both(&self->initiator, &self->target);
}

/* The accesses of @action take these paths. */
#define require_paths(direct, queued, action)                                  \
	({                                                                     \
		struct tgw_stats after, before = stats_of(&self->initiator);   \
		(action);                                                      \
		after = stats_of(&self->initiator);                            \
		require_equal(direct,                                          \
			      after.direct_accesses - before.direct_accesses); \
		require_equal(queued,                                          \
			      after.module.accesses - before.module.accesses); \
	})

TEST_F(direct, put_and_get_are_done_on_return)
{
	struct side *a = &self->initiator;
	uint8_t *memory = self->region.memory;

	for (size_t length = 1; length <= a->limits.inject_max; length++) {
		size_t offset = length % 2 ? length : PAGE - length;
		struct tgw_place at = place_in(&self->region, offset);
		struct op *op;

		set_case("%zu bytes", length);
		require_paths(1, 0, op = start_put(a, at, length, length, 0));
		verify(memory + offset, length, length);
		finish_put(a, op);
		require_paths(1, 0, op = start_get(a, at, length, 0));
		verify_op(op, length, length);
		finish_get(a, op, length);
		memset(memory + offset, BLANK, length);
		verify_unchanged(&self->region);
	}
}

/* Returns the old value, if it @fetches. TGW_MORE rules out the direct path. */
static uint64_t apply(struct side *self, struct tgw_place at, int number,
		      unsigned int flags)
{
	const uint64_t operand = 0x80000001fffffff0, compare = 0x7ff7;
	uint64_t old = 0;
	struct tgw_atomic atomic = { number / 8, number / 2 % 4,
				     1,		 &operand,
				     &compare,	 number % 2 ? &old : NULL };

	if (atomic.operation == TGW_ATOMIC_READ)
		atomic.results = &old;
	require_equal(0, tgw_post_atomic(self->ep, at, &atomic, flags, NULL,
					 NULL));
	require_equal(0, tgw_flush(self->ep, at.peer));
	return old;
}

TEST_F(direct, atomics_give_what_the_ring_gives)
{
	uint64_t *words = (uint64_t *)self->region.memory, olds[2];
	struct side *a = &self->initiator;

	for (int i = 0; i < 8 * (TGW_ATOMIC_READ + 1); i++) {
		set_case("atomic %d", i);
		words[0] = 0x7ff7;
		words[1] = 0x7ff7;
		require_paths(1, 0,
			      olds[0] = apply(a, place_in(&self->region, 0), i,
					      0));
		require_paths(0, 1,
			      olds[1] = apply(a, place_in(&self->region, 8), i,
					      TGW_MORE));
		require_equal(olds[1], olds[0]);
		require_equal(words[1], words[0]);
	}
}

TEST_F(direct, each_costs_one_system_call_and_is_reported_once)
{
	struct tgw_place at = place_in(&self->region, 0);
	struct tgw_endpoint *ep = self->initiator.ep;
	struct tgw_completion done[2] = {};
	struct tgw_request request;
	uint64_t word = 7, before;

	count_syscalls();
	before = syscalls();
	require_equal(0, tgw_inject_put(ep, at, 0, &word, 8, 0));
	require_equal(0, tgw_post_get(ep, at, &word, 8, 0, NULL, NULL));
	require_equal(0, tgw_post_get(ep, at, &word, 8, 0, &request, &word));
	require_equal(1, tgw_poll(ep, done, 2));
	require(done->context == &word);
	require_equal(0, tgw_poll(ep, done, 2));
	require_equal(3, syscalls() - before);
}

TEST_F(direct, refusals_are_completions_as_ever)
{
	struct region region = self->region, limited;
	struct side *a = &self->initiator;

	for (int i = 0; i < ACCESS_KINDS; i++) {
		const struct access_kind *kind = &access_kinds[i];
		struct tgw_place at = place_in(&region, 0);

		if (kind->length > a->limits.inject_max)
			continue;
		at.key++;
		require_access(a, kind, at, -ENOKEY);
		require_access(a, kind, place_in(&region, 2 * PAGE), -ERANGE);
		require_access(a, kind, place_in(&region, -8), -EOVERFLOW);
		if (kind->opcode >= TGW_OP_ATOMIC)
			require_access(a, kind, place_in(&region, 4), -EDOM);
		/* Part of a page that the other region has made known. */
		limited = open_region(&self->target, region.memory, PAGE / 2,
				      BOTH_RIGHTS & ~kind->needs);
		limited.peer = region.peer;
		require_access(a, kind, place_in(&limited, 0), -EACCES);
		limited.key = open_region(&self->target, region.memory,
					  PAGE / 2, BOTH_RIGHTS)
				      .key;
		require_access(a, kind, place_in(&limited, PAGE / 2), -ERANGE);
	}
	require_equal(0, tgw_deregister(self->target.ep, region.key));
	require_accesses(a, place_in(&region, 0), -ENOKEY);
	verify_unchanged(&region);
}

static void put_with(struct side *self, struct tgw_place to, unsigned int flags)
{
	finish_put(self, start_put(self, to, 1, 8, flags));
}

TEST_F(direct, data_and_counters_take_the_ring)
{
	struct side *a = &self->initiator, *b = &self->target;
	struct tgw_place at = place_in(&self->region, 0);
	uint32_t own, far;

	require_paths(0, 1, put_with(a, at, TGW_DATA));
	require_equal(TGW_EVENT_PUT, next_completion(b).op);

	require_equal(0, tgw_counter_open(a->ep, &own));
	require_equal(0, tgw_counter_bind(a->ep, own, TGW_COUNT_WRITE));
	require_paths(0, 1, put_with(a, at, 0));
	require_equal(1, tgw_counter_value(a->ep, own));
	require_equal(0, tgw_counter_close(a->ep, own));
	require_paths(1, 0, put_with(a, at, 0));

	require_equal(0, tgw_counter_open(b->ep, &far));
	require_equal(0, tgw_counter_bind(b->ep, far, TGW_COUNT_REMOTE_WRITE));
	require_paths(0, 1, put_with(a, at, 0));
	require_equal(0, tgw_counter_bind(b->ep, 0, TGW_COUNT_REMOTE_WRITE));
	require_equal(0,
		      tgw_counter_bind_region(b->ep, far,
					      TGW_COUNT_REMOTE_WRITE, at.key));
	require_paths(0, 1, put_with(a, at, 0));
	require_equal(2, tgw_counter_value(b->ep, far));
	require_equal(0,
		      tgw_counter_bind_region(b->ep, 0, TGW_COUNT_REMOTE_WRITE,
					      at.key));
	require_paths(1, 0, put_with(a, at, 0));
}

TEST_F(direct, path_closes_behind_a_waiting_access_and_opens_again)
{
	struct tgw_place at = place_in(&self->region, 0);
	uint8_t *memory = self->region.memory;
	struct side *a = &self->initiator;
	struct op *slow, *next;
	int fd;

	require(!madvise(memory + PAGE, PAGE, MADV_DONTNEED));
	fd = stall(memory + PAGE, PAGE);
	slow = start_put(a, place_in(&self->region, PAGE), 1, 8, 0);
	await_stall(fd);
	require_paths(0, 1, next = start_put(a, at, 2, 8, 0));
	verify_blank(memory, 8);
	end_stall(fd);
	finish_put(a, slow);
	finish_put(a, next);
	require_paths(1, 0, get_pattern(a, at, 2, 8));
}

TEST_F(direct, path_closes_with_either_endpoint)
{
	struct tgw_place at = place_in(&self->region, 0);
	struct side *a = &self->initiator;

	close_side(&self->target);
	require_accesses(a, at, -ECONNRESET);
	require_equal(0, tgw_shutdown(a->ep));
	require_equal(-ESHUTDOWN, tgw_put(a->ep, at, 0, "", 1, 0));
	verify_unchanged(&self->region);
}

/* A page that was only read may be shared, and is no page to write to. */
TEST_F(direct, get_gives_no_right_to_write)
{
	uint8_t *memory = map_fresh(2 * PAGE);
	struct side *a = &self->initiator;
	struct region region =
		open_region(&self->target, memory, 2 * PAGE, BOTH_RIGHTS);
	uint64_t word;

	region.peer = a->peer;
	for (int i = 0; i < 3; i++)
		require_equal(0, tgw_get(a->ep, place_in(&region, 0), &word, 8,
					 0));
	put_pattern(a, place_in(&region, 0), 1, 8);
	verify(memory, 8, 1);
	require_equal(0, *(uint64_t *)(memory + PAGE));

	require(!mprotect(memory, PAGE, PROT_READ));
	get_pattern(a, place_in(&region, 0), 1, 8);
	require_paths(1, 0, get_pattern(a, place_in(&region, 0), 1, 8));
	require_equal(-EREMOTEIO,
		      tgw_put(a->ep, place_in(&region, 0), 0, &word, 8, 0));
	verify(memory, 8, 1);
}
