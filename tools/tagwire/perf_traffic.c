// SPDX-License-Identifier: MIT
#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "perf_base.h"
#include "perf_traffic.h"

/* The median is of the last so many round trips, as in ucx_perftest. */
#define TRIPS 2048
#define BUFFER_ALIGN 4096

enum {
	TAG_DATA = 1,
	TAG_SIGNAL
};

/* What a loop reads. Each has a copy of its own, which can stay in registers. */
struct loop {
	struct tgw_endpoint *ep;
	uint32_t peer;
	size_t size;
	uint64_t count;
	bool inject;
	bool check;
	uint64_t send_seed;
	uint64_t receive_seed;
};

static uint64_t buffer_size(const struct perf_run *run)
{
	return (run->size / BUFFER_ALIGN + 1) * BUFFER_ALIGN;
}

/* A stream's messages share one buffer, unless their bytes matter. */
static unsigned int nr_buffers(const struct perf_run *run)
{
	if (run->test == PERF_PINGPONG)
		return 2;
	return run->check ? run->window : 1;
}

static char *buffer_at(const struct perf_side *side, const struct perf_run *run,
		       unsigned int index)
{
	return side->buffers + index % nr_buffers(run) * buffer_size(run);
}

int perf_prepare(struct perf_side *side, const struct perf_run *run)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t size = nr_buffers(run) * buffer_size(run);
	char *buffers;

	if (size <= side->buffers_size)
		return 0;
	/* The kernel might grant more, and then kill to provide it. */
	if (size > memory / 2 || size > SIZE_MAX)
		return -ENOMEM;
	buffers = aligned_alloc(BUFFER_ALIGN, size);
	if (!buffers)
		return -ENOMEM;
	free(side->buffers);
	/* Untouched pages would all be the zero page, and always in cache. */
	side->buffers = memset(buffers, 0xa5, size);
	side->buffers_size = size;
	return 0;
}

/* Depends on every bit of @message and @offset, even in its first byte. */
static uint64_t pattern(uint64_t message, size_t offset)
{
	uint64_t word =
		(message * 0x9e3779b97f4a7c15 + offset) * 0xd6e8feb86659fd93;

	return htole64(word ^ word >> 32);
}

/* Buffers have room for a last word that the message only partly uses. */
static void fill(void *buffer, size_t size, uint64_t message)
{
	uint64_t *word = buffer;

	for (size_t offset = 0; offset < size; offset += sizeof(*word))
		*word++ = pattern(message, offset);
}

static void verify(const void *buffer, size_t size, uint64_t received,
		   uint64_t message)
{
	const uint64_t *word = buffer;

	if (received != size)
		errx(1, "a message of %zu bytes arrived with %" PRIu64, size,
		     received);
	for (size_t offset = 0; offset < size;
	     offset += sizeof(*word), word++) {
		uint64_t expected = pattern(message, offset);
		size_t left = size - offset;

		if (left < sizeof(*word) ? memcmp(word, &expected, left) :
					   *word != expected)
			errx(1, "a message of %zu bytes is wrong at offset %zu",
			     size, offset);
	}
}

static __always_inline void start_send(const struct loop *loop, char *buffer,
				       uint64_t n, struct tgw_request *request)
{
	if (loop->check)
		fill(buffer, loop->size, loop->send_seed + n);
	if (loop->inject)
		perf_inject(loop->ep, loop->peer, TAG_DATA, buffer, loop->size);
	else
		perf_must(tgw_post_send(loop->ep, loop->peer,
					tgw_tag64(TAG_DATA), 0, buffer,
					loop->size, 0, request, NULL),
			  "cannot send");
}

static __always_inline void finish_send(const struct loop *loop,
					struct tgw_request *request)
{
	if (!loop->inject)
		perf_must(tgw_wait(loop->ep, request, TGW_FOREVER),
			  "cannot send");
}

static __always_inline void start_receive(const struct loop *loop, char *buffer,
					  struct tgw_request *request)
{
	perf_must(tgw_post_recv(loop->ep, loop->peer, tgw_tag64(TAG_DATA),
				TGW_MASK_EXACT, buffer, loop->size, 0, request,
				NULL),
		  "cannot receive");
}

static __always_inline void finish_receive(const struct loop *loop,
					   const char *buffer, uint64_t n,
					   struct tgw_request *request)
{
	perf_must(tgw_wait(loop->ep, request, TGW_FOREVER), "cannot receive");
	if (loop->check)
		verify(buffer, loop->size, request->completion.received,
		       loop->receive_seed + n);
}

/* The server tells the client, through tagwire, that it has come this far. */
static void signal_client(const struct perf_side *side)
{
	if (side->client)
		perf_must(tgw_recv64(side->ep, side->peer, TAG_SIGNAL, NULL, 0,
				     NULL),
			  "cannot receive");
	else
		perf_must(tgw_send64(side->ep, side->peer, TAG_SIGNAL, NULL, 0),
			  "cannot send");
}

/* Leaves the time at which each trip was under way in the ring @times. */
static void ping(const struct loop loop, char *out, char *in, uint64_t *times)
{
	struct tgw_request send, receive;

	for (uint64_t n = 0; n < loop.count; n++) {
		start_send(&loop, out, n, &send);
		start_receive(&loop, in, &receive);
		times[n % TRIPS] = perf_now();
		finish_send(&loop, &send);
		finish_receive(&loop, in, n, &receive);
	}
}

static void pong(const struct loop loop, char *out, char *in)
{
	struct tgw_request send, receive;

	start_receive(&loop, in, &receive);
	for (uint64_t n = 0; n < loop.count; n++) {
		finish_receive(&loop, in, n, &receive);
		start_send(&loop, out, n, &send);
		if (n + 1 < loop.count)
			start_receive(&loop, in, &receive);
		finish_send(&loop, &send);
	}
}

/* @count is at least 2. */
static uint64_t median_trip(const uint64_t *times, uint64_t count)
{
	uint64_t trips[TRIPS];
	size_t nr_trips = 0;

	for (uint64_t n = count - 1; n && nr_trips < TRIPS - 1; n--)
		trips[nr_trips++] = times[n % TRIPS] - times[(n - 1) % TRIPS];
	return perf_median(trips, nr_trips);
}

/* A stream's window is a ring of these. */
struct slot {
	struct tgw_request request;
	char *buffer;
	struct slot *next;
};

static struct slot *make_window(const struct perf_side *side,
				const struct perf_run *run)
{
	struct slot *slots = calloc(run->window, sizeof(*slots));

	if (!slots)
		err(1, "cannot make the window");
	for (unsigned int i = 0; i < run->window; i++) {
		slots[i].buffer = buffer_at(side, run, i);
		slots[i].next = &slots[(i + 1) % run->window];
	}
	return slots;
}

/* @window is at most the count, here and below. */
static void send_stream(const struct loop loop, struct slot *slot,
			unsigned int window)
{
	uint64_t n;

	for (n = 0; n < window; n++, slot = slot->next)
		start_send(&loop, slot->buffer, n, &slot->request);
	for (; n < loop.count; n++, slot = slot->next) {
		finish_send(&loop, &slot->request);
		start_send(&loop, slot->buffer, n, &slot->request);
	}
	for (n = 0; n < window; n++, slot = slot->next)
		finish_send(&loop, &slot->request);
}

static void receive_stream(const struct loop loop, struct slot *slot,
			   unsigned int window)
{
	uint64_t n;

	for (n = 0; n < window; n++, slot = slot->next)
		start_receive(&loop, slot->buffer, &slot->request);
	for (n = 0; n < loop.count - window; n++, slot = slot->next) {
		finish_receive(&loop, slot->buffer, n, &slot->request);
		start_receive(&loop, slot->buffer, &slot->request);
	}
	for (; n < loop.count; n++, slot = slot->next)
		finish_receive(&loop, slot->buffer, n, &slot->request);
}

static struct loop make_loop(const struct perf_side *side,
			     const struct perf_run *run)
{
	struct tgw_limits limits = { .size = sizeof(limits) };

	perf_must(tgw_limits(side->ep, &limits), "cannot read the limits");
	return (struct loop){
		.ep = side->ep,
		.peer = side->peer,
		.size = run->size,
		.count = run->count,
		.inject = run->size <= limits.inject_max,
		.check = run->check,
		.send_seed = (2 * side->runs + side->client) * PERF_COUNT_MAX,
		.receive_seed =
			(2 * side->runs + !side->client) * PERF_COUNT_MAX,
	};
}

static struct perf_result pingpong(const struct perf_side *side,
				   const struct perf_run *run)
{
	char *out = buffer_at(side, run, 0), *in = buffer_at(side, run, 1);
	struct loop loop = make_loop(side, run);
	struct perf_result result = {};
	uint64_t times[TRIPS] = {};
	uint64_t start = perf_now();

	if (!side->client) {
		pong(loop, out, in);
		return result;
	}
	ping(loop, out, in, times);
	result.nanoseconds = perf_now() - start;
	result.median = run->count > 1 ? median_trip(times, run->count) :
					 result.nanoseconds;
	return result;
}

static struct perf_result stream(const struct perf_side *side,
				 struct perf_run run)
{
	struct loop loop = make_loop(side, &run);
	struct perf_result result = {};
	struct slot *slots;
	uint64_t start;

	if (run.window > run.count)
		run.window = run.count;
	slots = make_window(side, &run);
	start = perf_now();
	if (side->client)
		send_stream(loop, slots, run.window);
	else
		receive_stream(loop, slots, run.window);
	/* The clock runs until the receiver has the last message. */
	signal_client(side);
	result.nanoseconds = perf_now() - start;
	free(slots);
	return result;
}

struct perf_result perf_traffic(struct perf_side *side,
				const struct perf_run *run)
{
	struct perf_result result;
	uint64_t syscalls;

	side->runs++;
	signal_client(side);
	syscalls = perf_stats(side->ep).syscalls;
	result = run->test == PERF_PINGPONG ? pingpong(side, run) :
					      stream(side, *run);
	result.syscalls = perf_stats(side->ep).syscalls - syscalls;
	return result;
}
