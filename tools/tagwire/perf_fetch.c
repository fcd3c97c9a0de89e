// SPDX-License-Identifier: MIT
/* The loops of gets and fetching adds, in which the server takes no part. */
#include <inttypes.h>
#include <string.h>

#include "perf_data.h"
#include "perf_kinds.h"

static __always_inline void one_at_a_time(const struct perf_loop *loop,
					  perf_start_fn *start,
					  perf_finish_fn *finish)
{
	for (uint64_t n = 0; n < loop->count; n++) {
		start(loop, loop->slots, n, 0);
		perf_time_trip(loop, n);
		finish(loop, loop->slots, n);
	}
}

static void fill_slots(const struct perf_loop loop)
{
	for (unsigned int i = 0; loop.check && i < loop.window; i++)
		perf_fill(loop.slots[i].buffer, loop.size, loop.send_seed + i);
}

/* The server's bytes stay the same, so the last get's must not be left here. */
static __always_inline void start_get(const struct perf_loop *loop,
				      struct perf_slot *slot, uint64_t n,
				      unsigned int flags)
{
	if (loop->check)
		perf_fill(slot->buffer, loop->size, loop->send_seed + n);
	perf_must(tgw_post_get(loop->ep,
			       tgw_at(loop->peer, PERF_KEY, slot->offset),
			       slot->buffer, loop->size, flags, &slot->request,
			       NULL),
		  "cannot get");
}

static __always_inline void finish_get(const struct perf_loop *loop,
				       struct perf_slot *slot, uint64_t n)
{
	perf_must(tgw_wait(loop->ep, &slot->request, TGW_FOREVER),
		  "cannot get");
	if (loop->check)
		perf_verify(slot->buffer, loop->size,
			    slot->request.completion.length,
			    loop->receive_seed + n % loop->window);
}

static void get_each(const struct perf_loop loop)
{
	one_at_a_time(&loop, start_get, finish_get);
}

static void get_stream(const struct perf_loop loop)
{
	perf_stream(&loop, start_get, finish_get);
}

const struct perf_kind perf_get = {
	.name = "get",
	.heading = "there and back, with one in flight",
	.legs = 1,
	.set_up = fill_slots,
	.client = get_each,
};

const struct perf_kind perf_get_stream = {
	.name = "get-stream",
	.heading = "server to client",
	.chains = true,
	.set_up = fill_slots,
	.client = get_stream,
};

/* Every add is to the first word of the server's region. */
static void seed_sum(const struct perf_loop loop)
{
	memcpy(loop.slots->buffer, &loop.send_seed, sizeof(loop.send_seed));
}

static __always_inline void start_add(const struct perf_loop *loop,
				      struct perf_slot *slot, uint64_t n,
				      unsigned int flags)
{
	static const uint64_t one = 1;
	struct tgw_atomic add = {
		.operation = TGW_ATOMIC_ADD,
		.type = TGW_UINT64,
		.count = 1,
		.operands = &one,
		.results = slot->buffer,
	};

	(void)n;
	perf_must(tgw_post_atomic(loop->ep, tgw_at(loop->peer, PERF_KEY, 0),
				  &add, flags, &slot->request, NULL),
		  "cannot add");
}

static __always_inline void finish_add(const struct perf_loop *loop,
				       struct perf_slot *slot, uint64_t n)
{
	uint64_t fetched;

	perf_must(tgw_wait(loop->ep, &slot->request, TGW_FOREVER),
		  "cannot add");
	if (!loop->check)
		return;
	memcpy(&fetched, slot->buffer, sizeof(fetched));
	if (fetched != loop->receive_seed + n)
		errx(1, "an add fetched %" PRIu64 ", not %" PRIu64, fetched,
		     loop->receive_seed + n);
}

static void add_each(const struct perf_loop loop)
{
	one_at_a_time(&loop, start_add, finish_add);
}

static void add_stream(const struct perf_loop loop)
{
	perf_stream(&loop, start_add, finish_add);
}

const struct perf_kind perf_fetch_add = {
	.name = "fetch-add",
	.heading = "there and back, with one in flight",
	.legs = 1,
	.size = sizeof(uint64_t),
	.set_up = seed_sum,
	.client = add_each,
};

const struct perf_kind perf_fetch_add_stream = {
	.name = "fetch-add-stream",
	.heading = "to one word",
	.size = sizeof(uint64_t),
	.chains = true,
	.set_up = seed_sum,
	.client = add_stream,
};
