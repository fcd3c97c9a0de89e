// SPDX-License-Identifier: MIT
#include <string.h>
#include <unistd.h>

#include "perf_kinds.h"
#include "perf_traffic.h"

#define BUFFER_ALIGN 4096

static const struct perf_kind *kind_of(const struct perf_run *run)
{
	return perf_kinds[run->test];
}

static struct tgw_limits limits_of(const struct perf_side *side)
{
	struct tgw_limits limits = { .size = sizeof(limits) };

	perf_must(tgw_limits(side->ep, &limits), "cannot read the limits");
	return limits;
}

/* With at least a byte to spare. */
static uint64_t buffer_size(const struct perf_run *run)
{
	return (run->size / BUFFER_ALIGN + 1) * BUFFER_ALIGN;
}

/* A stream's operations share one buffer, unless their bytes matter. */
static unsigned int nr_buffers(const struct perf_run *run)
{
	return kind_of(run)->legs ?: run->check ? run->window : 1;
}

static int replace_buffers(struct perf_side *side, size_t size)
{
	char *buffers = aligned_alloc(BUFFER_ALIGN, size);
	uint64_t key = PERF_KEY;

	if (!buffers)
		return -ENOMEM;
	if (side->buffers)
		perf_must(tgw_deregister(side->ep, key), "cannot deregister");
	free(side->buffers);
	/* Untouched pages would all be the zero page, and always in cache. */
	side->buffers = memset(buffers, 0xa5, size);
	side->buffers_size = size;
	return tgw_register(side->ep, buffers, size,
			    TGW_REGION_READ | TGW_REGION_WRITE | TGW_REGION_KEY,
			    &key);
}

int perf_prepare(struct perf_side *side, const struct perf_run *run)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t size = nr_buffers(run) * buffer_size(run);

	if (kind_of(run)->active && run->size > limits_of(side).active_max)
		return -EMSGSIZE;
	if (run->dmabuf)
		return perf_dmabuf_reserve(side->ep, &side->dmabuf, size);
	if (size <= side->buffers_size)
		return 0;
	/* The kernel might grant more, and then kill to provide it. */
	if (size > memory / 2 || size > SIZE_MAX)
		return -ENOMEM;
	return replace_buffers(side, size);
}

static unsigned int nr_slots(const struct perf_run *run)
{
	if (kind_of(run)->legs)
		return kind_of(run)->legs;
	return run->window < run->count ? run->window : run->count;
}

static struct perf_slot *make_slots(const struct perf_side *side,
				    const struct perf_run *run)
{
	char *buffers = run->dmabuf ? side->dmabuf.mapping : side->buffers;
	char *addresses = run->dmabuf ? side->dmabuf.attached : buffers;
	unsigned int count = nr_slots(run);
	struct perf_slot *slots = calloc(count, sizeof(*slots));

	if (!slots)
		err(1, "cannot make the window");
	for (unsigned int i = 0; i < count; i++) {
		slots[i].offset = i % nr_buffers(run) * buffer_size(run);
		slots[i].buffer = buffers + slots[i].offset;
		slots[i].address = addresses + slots[i].offset;
		slots[i].next = &slots[(i + 1) % count];
	}
	return slots;
}

static struct perf_loop make_loop(const struct perf_side *side,
				  const struct perf_run *run)
{
	return (struct perf_loop){
		.ep = side->ep,
		.peer = side->peer,
		.size = run->size,
		.count = run->count,
		.slots = make_slots(side, run),
		.window = nr_slots(run),
		.chain = run->chain,
		.inject = !run->dmabuf &&
			  run->size <= limits_of(side).inject_max,
		.check = run->check,
		.send_seed = (2 * side->runs + side->client) * PERF_COUNT_MAX,
		.receive_seed =
			(2 * side->runs + !side->client) * PERF_COUNT_MAX,
	};
}

/* @count is at least 2. */
static uint64_t median_trip(const uint64_t *times, uint64_t count)
{
	uint64_t trips[PERF_TRIPS];
	size_t nr_trips = 0;

	for (uint64_t n = count - 1; n && nr_trips < PERF_TRIPS - 1; n--)
		trips[nr_trips++] =
			times[n % PERF_TRIPS] - times[(n - 1) % PERF_TRIPS];
	return perf_median(trips, nr_trips);
}

static struct perf_result lead(const struct perf_kind *kind,
			       struct perf_loop loop)
{
	uint64_t times[PERF_TRIPS] = {}, syscalls, start;
	struct perf_result result = {};

	loop.times = times;
	perf_await_signal(&loop);
	syscalls = perf_stats(loop.ep).syscalls;
	start = perf_now();
	kind->client(loop);
	result.nanoseconds = perf_now() - start;
	result.syscalls = perf_stats(loop.ep).syscalls - syscalls;
	perf_signal(&loop);
	if (kind->legs)
		result.median = loop.count > 1 ?
					median_trip(times, loop.count) :
					result.nanoseconds;
	return result;
}

/* A server with no part in the run waits it out, asleep after its spin. */
static struct perf_result follow(const struct perf_kind *kind,
				 struct perf_loop loop)
{
	struct perf_result result = {};
	uint64_t syscalls;

	perf_signal(&loop);
	syscalls = perf_stats(loop.ep).syscalls;
	if (kind->server)
		kind->server(loop);
	result.syscalls = perf_stats(loop.ep).syscalls - syscalls;
	perf_await_signal(&loop);
	return result;
}

struct perf_result perf_traffic(struct perf_side *side,
				const struct perf_run *run)
{
	const struct perf_kind *kind = kind_of(run);
	struct perf_result result;
	struct perf_loop loop;

	side->runs++;
	loop = make_loop(side, run);
	if (kind->set_up)
		kind->set_up(loop);
	result = side->client ? lead(kind, loop) : follow(kind, loop);
	free(loop.slots);
	return result;
}
