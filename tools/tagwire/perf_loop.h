/* SPDX-License-Identifier: MIT */
/* What the timed loops of the two-process tests have in common. */
#ifndef PERF_LOOP_H
#define PERF_LOOP_H

#include <stdbool.h>

#include "perf_base.h"

/* The median is of the last so many trips, as in ucx_perftest. */
#define PERF_TRIPS 2048
/* Of the region that holds a side's buffers. */
#define PERF_KEY 1

enum {
	PERF_TAG_DATA = 1,
	PERF_TAG_SIGNAL
};

/* An operation in flight. Both sides lay their buffers out alike. */
struct perf_slot {
	struct tgw_request request;
	char *buffer;
	/* What to post for @buffer: the same, unless that is in a dma-buf. */
	char *address;
	uint64_t offset;
	struct perf_slot *next;
};

/* What a loop reads. Each has a copy of its own, which can stay in registers. */
struct perf_loop {
	struct tgw_endpoint *ep;
	uint32_t peer;
	size_t size;
	uint64_t count;
	/* A ring. A ping-pong sends from the first slot into the second. */
	struct perf_slot *slots;
	/* How many. In a stream, at most @count. */
	unsigned int window;
	unsigned int chain;
	bool inject;
	bool check;
	uint64_t send_seed;
	uint64_t receive_seed;
	/* Latency: a ring for the time at which each trip was under way. */
	uint64_t *times;
};

/* The two halves of a loop's operation number @n. @flags is TGW_MORE or 0. */
typedef void perf_start_fn(const struct perf_loop *loop, struct perf_slot *slot,
			   uint64_t n, unsigned int flags);
typedef void perf_finish_fn(const struct perf_loop *loop,
			    struct perf_slot *slot, uint64_t n);

/* Tells the other side, through tagwire, that this one has come so far. */
static inline void perf_signal(const struct perf_loop *loop)
{
	perf_must(tgw_send64(loop->ep, loop->peer, PERF_TAG_SIGNAL, NULL, 0),
		  "cannot send");
}

static inline void perf_await_signal(const struct perf_loop *loop)
{
	perf_must(tgw_recv64(loop->ep, loop->peer, PERF_TAG_SIGNAL, NULL, 0,
			     NULL),
		  "cannot receive");
}

static __always_inline void perf_time_trip(const struct perf_loop *loop,
					   uint64_t n)
{
	loop->times[n % PERF_TRIPS] = perf_now();
}

/* Finishes a send, put or active message. An inject has nothing left to do. */
static __always_inline void perf_finish_send(const struct perf_loop *loop,
					     struct perf_slot *slot, uint64_t n)
{
	(void)n;
	if (!loop->inject)
		perf_must(tgw_wait(loop->ep, &slot->request, TGW_FOREVER),
			  "cannot send");
}

/* Keeps the window full. A last chain that is short is left for a wait to end. */
static __always_inline void perf_stream(const struct perf_loop *loop,
					perf_start_fn *start,
					perf_finish_fn *finish)
{
	struct perf_slot *slot = loop->slots;
	unsigned int chained = 0;
	uint64_t n;

	for (n = 0; n < loop->count; n++, slot = slot->next) {
		if (n >= loop->window)
			finish(loop, slot, n - loop->window);
		if (++chained == loop->chain)
			chained = 0;
		start(loop, slot, n, chained ? TGW_MORE : 0);
	}
	for (n -= loop->window; n < loop->count; n++, slot = slot->next)
		finish(loop, slot, n);
}

#endif /* PERF_LOOP_H */
