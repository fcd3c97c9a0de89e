// SPDX-License-Identifier: MIT
/*
 * CUDA memory, on the double of the driver. Only the leader has any: the follower
 * is an ordinary peer.
 */
#include "cuda/twin.h"
#include "pair.h"
#include "support/counter.h"
#include "support/region.h"

#define CUDA_TEST(name) ONE_WAY_TEST(name, program_way())

static void meet_with_cuda(struct side *self)
{
	meet(self, NULL);
	if (self->leader)
		enable_cuda(self);
}

static void require_routes(struct side *self, int for_each_kind)
{
	int direct = goes_direct(DOUBLE_EXPORTED) ? for_each_kind : 0;

	require_equal(direct, cuda_stats(self).direct);
	require_equal(KINDS * for_each_kind - direct, cuda_stats(self).staged);
}

/* One expected, with room to spare, and one unexpected and truncated. */
static void exchange(struct side *self, enum double_memory kind, uint64_t tag,
		     size_t length)
{
	struct twin roomy, tight;

	if (!self->leader) {
		take(self, tag, length);
		put(self, tag + 1, length);
		put(self, tag + 2, length);
		return;
	}
	roomy = recv_twin(self, kind, tag + 1, length + 9);
	finish_send(self, await_twin(self, send_twin(self, kind, tag, length)));
	finish_recv(self, await_twin(self, roomy), tag + 1, length);
	await_arrival(self, tag + 2);
	tight = recv_twin(self, kind, tag + 2, length - 9);
	finish_recv(self, await_twin(self, tight), tag + 2, length);
}

CUDA_TEST(messages_of_every_kind_and_length)
{
	uint64_t tag = 0;

	meet_with_cuda(self);
	for (int kind = 0; kind < KINDS; kind++) {
		for (int path = 0; path < PATHS; path++) {
			set_case("kind %d, path %d", kind, path);
			exchange(self, kind, tag += 3, path_lengths[path]);
		}
	}
	if (self->leader)
		require_routes(self, 3 * PATHS);
}

enum follow_up {
	INJECT,
	HOST_SEND,
	STAGED_ELSEWHERE,
	EXPORTED,
	FLUSH,
	CLOSE,
	FOLLOW_UPS
};

static void follow_up(struct side *self, enum follow_up how)
{
	struct op *op = new_message(2, SHORT_LENGTH);
	struct twin twin;

	if (how == INJECT) {
		require_equal(0, tgw_inject(self->ep, self->peer, tgw_tag64(2),
					    0, op->buffer, op->size, 0));
	} else if (how == HOST_SEND) {
		put(self, 2, SHORT_LENGTH);
	} else if (how == FLUSH) {
		require_equal(0, tgw_flush(self->ep, self->peer));
	} else if (how == CLOSE) {
		close_side(self);
	} else {
		twin = send_twin(self,
				 how == EXPORTED ? DOUBLE_EXPORTED :
						   DOUBLE_MAPPED,
				 2, SHORT_LENGTH);
		finish_send(self, await_twin(self, twin));
	}
	free(op);
}

static void take_next(struct side *self, uint64_t tag, size_t length)
{
	finish_recv(self, start_masked(self, self->peer, 0, 0, length), tag,
		    length);
}

/* It needs more chunks than a ring has, and is still buffered. */
CUDA_TEST(nothing_overtakes_a_staged_send)
{
	const size_t length = 4 * PAGE;
	struct twin first = {};

	meet_with_cuda(self);
	double_set_lag(SLOW);
	for (enum follow_up how = 0; how < FOLLOW_UPS; how++) {
		set_case("follow-up %d", how);
		/* It opens the lane again. */
		warm_up(self);
		if (self->leader) {
			first = send_twin(self, DOUBLE_PLAIN, 1, length);
			require_equal(1, cuda_stats(self).to_host);
			follow_up(self, how);
		}
		barrier(self);
		if (!self->leader) {
			require(how != FLUSH || !probe_now(self, 1));
			take_next(self, 1, length);
			if (how < FLUSH)
				take_next(self, 2, SHORT_LENGTH);
		}
		barrier(self);
		if (self->leader && how != CLOSE)
			finish_send(self, await_twin(self, first));
	}
	if (self->leader)
		free(bring_back(first));
	require_equal(0, double_counts().held);
}

static struct twin put_twin(struct side *self, enum double_memory kind,
			    struct tgw_place to, uint64_t seed, size_t length)
{
	struct twin twin = twin_of(new_message(seed, length), kind);

	twin.op->tag = to.key;
	require_equal(0, tgw_cuda_post_put(self->ep, to, seed, twin.at, length,
					   TGW_DATA | TGW_EARLY,
					   &twin.op->request, twin.op));
	return twin;
}

static struct twin get_twin(struct side *self, enum double_memory kind,
			    struct tgw_place from, size_t length)
{
	struct twin twin = twin_of(new_blank(from.key, length), kind);

	require_equal(0, tgw_cuda_post_get(self->ep, from, twin.at, length, 0,
					   &twin.op->request, twin.op));
	return twin;
}

/* Looks at the buffer without a poll: the flush has had to fill it. */
static void put_and_get(struct side *self, enum double_memory kind,
			struct tgw_place at, uint64_t seed, size_t length)
{
	struct twin out = put_twin(self, kind, at, seed, length), in;

	/* A short get follows a short put by itself. */
	if (length > self->limits.buffered_max)
		require_equal(0, tgw_flush(self->ep, self->peer));
	in = get_twin(self, kind, at, length);
	require_equal(0, tgw_flush(self->ep, self->peer));
	finish_get(self, bring_back(in), seed);
	require_equal(0, await_request(self, &out.op->request));
	require(out.op->request.completion.context == out.op);
	free(bring_back(out));
}

static void take_put(struct side *self, uint64_t seed, size_t length)
{
	struct tgw_completion event = next_completion(self);

	require_equal(TGW_EVENT_PUT, event.op);
	require_equal(seed, event.data);
	require_equal(length, event.length);
}

CUDA_TEST(accesses_stay_whole)
{
	struct region region;
	uint32_t counter;
	uint64_t seed = 0;
	struct op *op;

	meet_with_cuda(self);
	double_set_lag(20);
	counter = open_counter(self, TGW_COUNT_REMOTE_WRITE);
	region = share_blank(self, LONG_LENGTH + 3, BOTH_RIGHTS);
	for (int i = 0; i < KINDS * PATHS; i++) {
		set_case("kind %d, path %d", i / PATHS, i % PATHS);
		if (self->leader)
			put_and_get(self, i / PATHS, place_in(&region, 3),
				    ++seed, path_lengths[i % PATHS]);
		else
			take_put(self, ++seed, path_lengths[i % PATHS]);
	}
	if (self->leader) {
		require_routes(self, 2 * PATHS);
		/* All but the last byte would fit. */
		op = await_twin(self,
				put_twin(self, DOUBLE_PLAIN,
					 place_in(&region, 4), 0, LONG_LENGTH));
		finish_with(self, op, -ERANGE);
		op = await_twin(self,
				get_twin(self, DOUBLE_PLAIN,
					 place_in(&region, 4), LONG_LENGTH));
		verify_op(op, 0, 0);
		finish_with(self, op, -ERANGE);
	}
	barrier(self);
	if (!self->leader) {
		verify(region.memory + 3, LONG_LENGTH, seed);
		require_equal(seed, tgw_counter_value(self->ep, counter));
	}
}

/* The leader makes no call while the follower uses its memory. */
CUDA_TEST(exported_memory_is_a_target)
{
	const unsigned int flags = BOTH_RIGHTS | TGW_REGION_VIRTUAL;
	struct tgw_place place;
	struct twin twin;
	int err;

	meet_with_cuda(self);
	if (!self->leader) {
		hear_bytes(self, &place, sizeof(place));
		place.peer = self->peer;
		if (goes_direct(DOUBLE_EXPORTED)) {
			get_pattern(self, place, 1, LONG_LENGTH);
			put_pattern(self, place, 2, LONG_LENGTH);
		}
		barrier(self);
		return;
	}
	twin = twin_of(new_blank(0, PAGE), DOUBLE_PLAIN);
	require_equal(-EXDEV, tgw_cuda_register(self->ep, twin.at, PAGE, flags,
						&place.key));
	free(bring_back(twin));
	twin = twin_of(new_message(1, LONG_LENGTH), DOUBLE_EXPORTED);
	err = tgw_cuda_register(self->ep, twin.at, LONG_LENGTH, flags,
				&place.key);
	require_equal(goes_direct(DOUBLE_EXPORTED) ? 0 : -EXDEV, err);
	require_equal(0, tgw_cuda_trim(self->ep));
	place.offset = (uintptr_t)twin.at;
	tell_bytes(self, &place, sizeof(place));
	barrier(self);
	require(err || !tgw_deregister(self->ep, place.key));
	verify_op(bring_back(twin), err ? 1 : 2, LONG_LENGTH);
	free(twin.op);
}
