// SPDX-License-Identifier: MIT
/* Puts and gets: every length and form, immediate data, and when they complete. */
#include "pair.h"
#include "support/region.h"

#define DEBUGFS "/sys/kernel/debug/tagwire/"
#define SPAN (44 * PAGE)

/* Both sides of each limit between two ways to travel. */
static const size_t lengths[] = {
	0,
	1,
	3,
	4,
	7,
	8,
	9,
	63,
	255,
	256,
	257,
	PAGE - 1,
	PAGE + 1,
	16 * KIB,
	16 * KIB + 1,
	32 * KIB,
	32 * KIB + 1,
	64 * KIB + 1,
	MIB / 2 + 5,
};

/* Three cases for each length: at the start of a page, odd, and across its end. */
#define CASES (3 * ARRAY_SIZE(lengths))

static size_t length_of(int number)
{
	return lengths[number / 3];
}

/* Where its pages start. Those of the case before end at least a page earlier. */
static size_t slot_of(int number)
{
	size_t slot = 0;

	while (number--)
		slot += (length_of(number) / PAGE + 3) * PAGE;
	return slot;
}

static size_t offset_of(int number)
{
	const size_t skews[] = { 0, 1 + number % 7, PAGE - 1 - number % 2 };

	return slot_of(number) + skews[number % 3];
}

static void verify_case(const uint8_t *memory, int number)
{
	size_t slot = slot_of(number), start = offset_of(number);
	size_t end = start + length_of(number);

	set_case("%zu bytes at %#zx", length_of(number), start);
	verify_blank(memory + slot, start - slot);
	verify(memory + start, length_of(number), number);
	verify_blank(memory + end, slot_of(number + 1) - end);
}

ACCESS_TEST(any_length_and_alignment_while_the_target_is_stopped)
{
	struct op *ops[CASES];
	struct region region;

	meet(self, NULL);
	region = share_blank(self, slot_of(CASES), BOTH_RIGHTS);
	if (!self->leader) {
		stay_stopped(self);
		for (int i = 0; i < CASES; i++)
			verify_case(region.memory, i);
		return;
	}
	barrier(self);
	for (int i = 0; i < CASES; i++)
		ops[i] = start_put(self, place_in(&region, offset_of(i)), i,
				   length_of(i), 0);
	for (int i = 0; i < CASES; i++)
		finish_put(self, ops[i]);
	for (int i = 0; i < CASES; i++)
		ops[i] = start_get(self, place_in(&region, offset_of(i)),
				   length_of(i), 0);
	for (int i = 0; i < CASES; i++) {
		set_case("%zu bytes at %#zx", length_of(i), offset_of(i));
		finish_get(self, ops[i], i);
	}
	barrier(self);
}

static uint8_t *untouched(void)
{
	return (uint8_t *)map_fresh(SPAN) + PAGE - 1;
}

static void move_untouched(struct side *self, const struct region *region,
			   size_t length)
{
	struct tgw_place first = place_in(region, PAGE - 1);
	struct tgw_place second = place_in(region, SPAN + PAGE - 1);
	uint8_t *sink = untouched(), *blank = map_blank(length);

	put_pattern(self, first, 1, length);
	require_equal(0, tgw_get(self->ep, first, sink, length, 0));
	verify(sink, length, 1);

	require_equal(0, tgw_put(self->ep, first, 0, untouched(), length, 0));
	require_equal(0, tgw_get(self->ep, first, sink, length, 0));
	require_equal(0, tgw_get(self->ep, second, blank, length, 0));
	require(!memcmp(sink, untouched(), length));
	require(!memcmp(blank, sink, length));

	/* The get may have left the shared page of zeros there. */
	put_pattern(self, second, 2, length);
	get_pattern(self, second, 2, length);
}

ACCESS_TEST(untouched_pages_on_either_side)
{
	meet(self, NULL);
	for_each_path(path) {
		struct region region = share_memory(self, map_fresh(2 * SPAN),
						    2 * SPAN, BOTH_RIGHTS);

		if (self->leader)
			move_untouched(self, &region, path_lengths[path]);
	}
}

#define SEGMENTS 64
#define GAP 3

/* Uneven segments, every fifth empty, laid out backwards with gaps. */
static void cut(struct iovec *iov, size_t count, size_t length, uint8_t *memory)
{
	uint8_t *end = memory + SPAN;

	for (size_t i = 0; i < count; i++) {
		size_t part = length / (count - i) * (i % 5) / 3;

		if (i == count - 1)
			part = length;
		end -= part + GAP;
		iov[i] = (struct iovec){ end, part };
		length -= part;
	}
}

static void move_vector(struct side *self, struct tgw_place at, size_t count,
			size_t length)
{
	struct op *whole = new_message(count, length);
	uint8_t *memory = map_blank(SPAN), *copy = map_blank(SPAN);
	struct iovec iov[SEGMENTS];
	size_t done = 0;

	set_case("%zu bytes in %zu segments", length, count);
	whole->tag = at.key;
	cut(iov, count, length, memory);
	for (size_t i = 0; i < count; done += iov[i++].iov_len)
		memcpy(iov[i].iov_base, whole->buffer + done, iov[i].iov_len);
	require_equal(0, tgw_post_putv(self->ep, at, 0, iov, count, 0,
				       &whole->request, whole));
	/* The array is free on return. */
	cut(iov, count, length, copy);
	require_equal(0, await_access(self, whole, TGW_OP_PUT));
	get_pattern(self, at, count, length);

	require_equal(0, tgw_post_getv(self->ep, at, iov, count, 0,
				       &whole->request, whole));
	require_equal(0, await_access(self, whole, TGW_OP_GET));
	require(!memcmp(memory, copy, SPAN));
	free(whole);
}

ACCESS_TEST(vectors_gather_and_scatter)
{
	const size_t counts[] = { 1, 3, SEGMENTS };
	struct iovec iov[SEGMENTS + 1] = {};
	struct region region;
	struct tgw_place at;

	meet(self, NULL);
	region = share_blank(self, SPAN, BOTH_RIGHTS);
	if (!self->leader)
		return;
	at = place_in(&region, 5);
	require_equal(SEGMENTS, self->limits.iov_max);
	for (int path = 0; path < PATHS; path++)
		for (int i = 0; i < ARRAY_SIZE(counts); i++)
			move_vector(self, at, counts[i], path_lengths[path]);
	move_vector(self, at, 0, 0);
	require_equal(-EINVAL, tgw_post_putv(self->ep, at, 0, iov, SEGMENTS + 1,
					     0, NULL, NULL));
	require_equal(-EINVAL, tgw_post_getv(self->ep, at, iov, SEGMENTS + 1, 0,
					     NULL, NULL));
}

/* The next completion is the event of a put, whose data is returned. */
static uint64_t take_event(struct side *self, const struct region *region,
			   size_t offset, size_t length)
{
	struct tgw_completion event = next_completion(self);

	require_equal(TGW_EVENT_PUT, event.op);
	require_equal(0, event.status);
	require(!event.context);
	require_equal(self->peer, event.peer);
	require_equal(region->key, event.tag.low);
	require_equal(TGW_DATA, event.flags);
	require_equal(length, event.length);
	require_equal(region->base + offset, event.offset);
	return event.data;
}

static void announce(struct side *self, const struct region *region,
		     size_t length)
{
	const uint64_t data = ~length;
	const size_t offset = length % 11;

	set_case("%zu bytes", length);
	if (self->leader) {
		struct tgw_place at = place_in(region, offset);

		/* Neither of these two raises an event. */
		put_pattern(self, at, 0, length);
		finish_with(self,
			    start_put(self, place_in(region, SPAN + 1), 0,
				      length, TGW_DATA),
			    -ERANGE);
		finish_put(self, start_put(self, at, data, length, TGW_DATA));
	} else {
		require_equal(data, take_event(self, region, offset, length));
		verify(region->memory + offset, length, data);
	}
	barrier(self);
}

ACCESS_TEST(immediate_data_wakes_the_target_once_the_bytes_are_there)
{
	const struct tgw_options sleepy = { .spin_us = -1 };

	meet(self, &sleepy);
	for (int round = 0; round < 2; round++) {
		struct region region =
			share_blank(self, SPAN,
				    TGW_REGION_WRITE |
					    (round ? TGW_REGION_VIRTUAL : 0));

		announce(self, &region, 0);
		for (int path = 0; path < PATHS; path++)
			announce(self, &region, path_lengths[path]);
	}
}

ACCESS_TEST(events_that_nobody_takes_hold_the_initiator_back_and_none_is_lost)
{
	enum {
		EVENTS = 2000
	};
	const struct tgw_options small = { .cq_cells = 64 };
	static struct op *puts[EVENTS];
	struct region region;

	meet(self, self->leader ? NULL : &small);
	region = share_blank(self, 8 * EVENTS, TGW_REGION_WRITE);
	if (!self->leader) {
		barrier(self);
		verify_blank(region.memory + 8 * (EVENTS - 1), 8);
		for (int i = 0; i < EVENTS; i++) {
			require_equal(i, take_event(self, &region, 8 * i, 8));
			verify(region.memory + 8 * i, 8, i);
		}
		take(self, 1, SHORT_LENGTH);
		return;
	}
	for (int i = 0; i < EVENTS; i++)
		puts[i] = start_put(self, place_in(&region, 8 * i), i, 8,
				    TGW_DATA | (i % 16 < 15 ? TGW_MORE : 0));
	/* More than the ring holds are done without a poll. */
	require_equal(0, await_request(self, &puts[small.cq_cells]->request));
	require_pending(self, puts[EVENTS - 1]);
	finish_send(self, start_send(self, 1, SHORT_LENGTH, TGW_CONFIRM));
	barrier(self);
	for (int i = 0; i < EVENTS; i++)
		finish_put(self, puts[i]);
}

/* Such a failure is reported by its request, or else by tgw_poll(). */
static void fail_early(struct side *self, struct tgw_place to, size_t length)
{
	struct op *op = start_put(self, to, 0, length, TGW_EARLY);
	int status = await_access(self, op, TGW_OP_PUT);
	struct tgw_completion late = {};

	require_equal(0, tgw_flush(self->ep, self->peer));
	if (!status) {
		require_equal(1, tgw_poll(self->ep, &late, 1));
		require_equal(TGW_OP_PUT, late.op);
		require_equal(to.key, late.tag.low);
		status = late.status;
	}
	require_equal(-ENOKEY, status);
	require_equal(0, tgw_poll(self->ep, &late, 1));
	free(op);
}

ACCESS_TEST(only_an_early_put_completes_before_its_bytes_are_there)
{
	const unsigned int levels[] = { 0, TGW_CONFIRM, TGW_SYNC };
	uint8_t *memory = map_fresh(PATHS * SPAN);
	struct op *late[ARRAY_SIZE(levels)];
	int fd = stall(memory, PAGE);
	struct region region;

	meet(self, NULL);
	region = share_memory(self, memory, PATHS * SPAN, BOTH_RIGHTS);
	if (!self->leader) {
		await_stall(fd);
		barrier(self);
		end_stall(fd);
		barrier(self);
		for_each_path(path)
			verify(memory + path * SPAN, path_lengths[path], path);
		return;
	}
	finish_put(self,
		   start_put(self, place_in(&region, 8), 9, 8, TGW_EARLY));
	for (int i = 0; i < ARRAY_SIZE(levels); i++)
		late[i] =
			start_put(self, place_in(&region, 0), i, 8, levels[i]);
	require_pending(self, late[0]);
	for (int i = 0; i < ARRAY_SIZE(levels); i++)
		require_equal(-EINPROGRESS,
			      tgw_test(self->ep, &late[i]->request));
	barrier(self);
	for (int i = 0; i < ARRAY_SIZE(levels); i++)
		finish_put(self, late[i]);

	for_each_path(path) {
		finish_put(self,
			   start_put(self, place_in(&region, path * SPAN), path,
				     path_lengths[path], TGW_EARLY));
		fail_early(self, tgw_at(self->peer, ~region.key, 0),
			   path_lengths[path]);
	}
	barrier(self);
}

static void take_failure(struct side *self, uint32_t opcode, uint64_t key,
			 void *context)
{
	struct tgw_completion done = {};

	/* A refusal does not fail the flush, and is known by its end. */
	require_equal(0, tgw_flush(self->ep, self->peer));
	require_equal(1, tgw_poll(self->ep, &done, 1));
	require_equal(opcode, done.op);
	require_equal(-ENOKEY, done.status);
	require_equal(self->peer, done.peer);
	require_equal(key, done.tag.low);
	require(done.context == context);
}

static void move_unsignalled(struct side *self, struct tgw_place at,
			     size_t length)
{
	struct tgw_place nowhere = tgw_at(at.peer, ~at.key, 0);
	struct op *source = new_message(length, length);
	struct op *sink = new_blank(length, length);

	require_equal(0, tgw_post_put(self->ep, at, 0, source->buffer, length,
				      0, NULL, source));
	require_equal(0, tgw_flush(self->ep, self->peer));
	require_equal(0, tgw_post_get(self->ep, at, sink->buffer, length, 0,
				      NULL, sink));
	require_equal(0, tgw_flush(self->ep, self->peer));
	verify_op(sink, length, length);

	require_equal(0, tgw_post_put(self->ep, nowhere, 0, source->buffer,
				      length, 0, NULL, source));
	take_failure(self, TGW_OP_PUT, nowhere.key, source);
	require_equal(0, tgw_post_get(self->ep, nowhere, sink->buffer, length,
				      0, NULL, sink));
	take_failure(self, TGW_OP_GET, nowhere.key, sink);
	free(source);
	free(sink);
}

ACCESS_TEST(unsignalled_accesses_report_only_failures)
{
	struct region region;

	meet(self, NULL);
	region = share_blank(self, SPAN, BOTH_RIGHTS);
	if (!self->leader)
		return;
	for_each_path(path)
		move_unsignalled(self, place_in(&region, 0),
				 path_lengths[path]);
	require_equal(0, tgw_inject_put(self->ep,
					tgw_at(self->peer, ~region.key, 0), 0,
					"", 1, 0));
	take_failure(self, TGW_OP_PUT, ~region.key, NULL);
}

static void refuse_bad_posts(struct side *self, struct tgw_place at)
{
	const unsigned int bad_flags[] = { TGW_UNTAGGED, TGW_CLAIM, 1U << 31 };
	struct tgw_place unknown = tgw_at(at.peer + 1, at.key, 0);
	struct tgw_endpoint *ep = self->ep;
	uint8_t bytes[KIB] = {};

	require_equal(-EINVAL, tgw_inject_put(ep, at, 0, bytes,
					      self->limits.inject_max + 1, 0));
	require_equal(-EINVAL,
		      tgw_inject_put(ep, at, 0, bytes, 8, TGW_TRIGGERED));
	require_equal(-EINVAL, tgw_get(ep, at, bytes, 8, TGW_DATA));
	for (int i = 0; i < ARRAY_SIZE(bad_flags); i++) {
		unsigned int flags = bad_flags[i];

		require_equal(-EINVAL,
			      tgw_inject_put(ep, at, 0, bytes, 8, flags));
		require_equal(-EINVAL, tgw_post_put(ep, at, 0, bytes, 8, flags,
						    NULL, NULL));
		require_equal(-EINVAL, tgw_post_get(ep, at, bytes, 8, flags,
						    NULL, NULL));
	}
	require_equal(-EBADSLT, tgw_inject_put(ep, unknown, 0, bytes, 8, 0));
	require_equal(-EBADSLT,
		      tgw_post_put(ep, unknown, 0, bytes, KIB, 0, NULL, NULL));
	unknown.peer = TGW_PEER_ANY;
	require_equal(-EBADSLT,
		      tgw_post_get(ep, unknown, bytes, 8, 0, NULL, NULL));
}

/* The peer is not wired up, and TGW_MORE keeps the puts from being submitted. */
ACCESS_TEST(short_put_frees_its_buffer_on_return)
{
	enum {
		PUTS = 40,
		SLOT = 512
	};
	struct region region;
	uint8_t bytes[SLOT];
	size_t most;

	meet_cold(self, NULL);
	most = self->limits.inject_max;
	region = share_blank(self, (PUTS + 1) * SLOT, TGW_REGION_WRITE);
	for (int i = 0; i < PUTS && self->leader; i++) {
		struct tgw_place to = place_in(&region, i * SLOT);

		fill(bytes, most - i / 2, i);
		require_equal(0,
			      i % 2 ? tgw_inject_put(self->ep, to, 0, bytes,
						     most - i / 2, TGW_MORE) :
				      tgw_post_put(self->ep, to, 0, bytes,
						   most - i / 2, TGW_MORE, NULL,
						   NULL));
	}
	if (self->leader) {
		refuse_bad_posts(self, place_in(&region, PUTS * SLOT));
		require_equal(0, tgw_flush(self->ep, self->peer));
	}
	barrier(self);
	if (self->leader)
		return;
	for (int i = 0; i < PUTS; i++)
		verify(region.memory + i * SLOT, most - i / 2, i);
	verify_blank(region.memory + PUTS * SLOT, SLOT);
}

ACCESS_TEST(endpoint_reaches_its_own_regions)
{
	struct region region;
	struct tgw_place at;

	open_side(self, NULL);
	self->peer = add_side(self, self);
	region = open_region(self, map_fresh(SPAN), SPAN, BOTH_RIGHTS);
	region.peer = self->peer;
	at = place_in(&region, 8);
	require_accesses(self, at, 0);
	require_accesses(self, place_in(&region, SPAN), -ERANGE);
	for_each_path(path) {
		size_t length = path_lengths[path];

		finish_put(self, start_put(self, at, path, length, TGW_DATA));
		require_equal(path, take_event(self, &region, 8, length));
		verify(region.memory + 8, length, path);
		get_pattern(self, at, path, length);
	}
}

#define ROUNDS 4
#define ADDS 64
#define BULK (MIB / 2)
/* In the region: a counter, what the leader gets, and a slot for each put. */
#define SOURCE_AT PAGE
#define SLOT_AT(round) (SOURCE_AT + ((round) + 1) * BULK)

/* Either side breaks the link between two hosts. One host has none. */
static void break_link(struct side *self)
{
	uint64_t reconnects;

	if (self->way != WAY_OTHER_HOST)
		return;
	reconnects = read_number(DEBUGFS "links", "reconnects=");
	require_equal(0, write_file(DEBUGFS "sever", "1"));
	eventually(read_number(DEBUGFS "links", "reconnects=") > reconnects);
}

static void stream_accesses(struct side *self, const struct region *region,
			    int round)
{
	struct op *adds[ADDS], *put = NULL, *get = NULL;

	for (int i = 0; i < ADDS; i++) {
		adds[i] = start_fetch(self, place_in(region, 0), TGW_ATOMIC_ADD,
				      1, 0);
		if (i == ADDS / 4) {
			put = start_put(self, place_in(region, SLOT_AT(round)),
					round, BULK, TGW_DATA);
			get = start_get(self, place_in(region, SOURCE_AT), BULK,
					0);
		}
		if (i == 3 * ADDS / 4 && round % 2)
			break_link(self);
	}
	for (int i = 0; i < ADDS; i++)
		require_equal(round * ADDS + i, finish_fetch(self, adds[i]));
	finish_put(self, put);
	finish_get(self, get, ROUNDS);
}

ACCESS_TEST(each_access_of_a_stream_acts_once_though_the_link_breaks)
{
	uint8_t *memory = map_fresh(SLOT_AT(ROUNDS));
	struct region region;

	meet(self, NULL);
	fill(memory + SOURCE_AT, BULK, ROUNDS);
	region = share_memory(self, memory, SLOT_AT(ROUNDS), BOTH_RIGHTS);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t *slot = (uint64_t *)(memory + SLOT_AT(round));

		set_case("round %d", round);
		barrier(self);
		if (self->leader) {
			stream_accesses(self, &region, round);
			continue;
		}
		if (round % 2 == 0) {
			eventually(__atomic_load_n(slot, __ATOMIC_RELAXED));
			break_link(self);
		}
		require_equal(round,
			      take_event(self, &region, SLOT_AT(round), BULK));
		verify(slot, BULK, round);
		/* A repeat of the put would show. */
		memset(slot, BLANK, BULK);
	}
	round_trip(self, 1, 8);
	if (self->leader)
		return;
	require_equal(ROUNDS * ADDS, *(uint64_t *)memory);
	verify_blank(memory + SLOT_AT(0), ROUNDS * BULK);
}
