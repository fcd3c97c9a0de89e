/* SPDX-License-Identifier: MIT */
/* One side's part in a run: its buffers, the start and the clock. */
#ifndef PERF_TRAFFIC_H
#define PERF_TRAFFIC_H

#include <tagwire.h>

#include "perf_dmabuf.h"
#include "perf_options.h"

/* One measurement, as both sides see it. */
struct perf_run {
	/* An index into perf_kinds. */
	unsigned int test;
	uint64_t size;
	uint64_t count;
	unsigned int window;
	unsigned int chain;
	bool check;
	bool dmabuf;
};

struct perf_result {
	uint64_t nanoseconds;
	/* Latency, on the client: the median trip in nanoseconds. */
	uint64_t median;
	uint64_t syscalls;
	/* Filled in by perf_measure(). */
	uint64_t server_syscalls;
};

/* One of the two processes. The client times, and starts the operations. */
struct perf_side {
	struct tgw_endpoint *ep;
	uint32_t peer;
	bool client;
	/* Runs so far. It seeds the data, so that a stale buffer cannot pass. */
	uint64_t runs;
	/* Kept from run to run, so that a warm-up warms them. A region. */
	char *buffers;
	size_t buffers_size;
	/* Takes their place in a run that asks for it. */
	struct perf_dmabuf dmabuf;
};

/* Makes the buffers for @run. Returns 0 or a negative errno. */
int perf_prepare(struct perf_side *side, const struct perf_run *run);
/* Both sides call this, once both are prepared. */
struct perf_result perf_traffic(struct perf_side *side,
				const struct perf_run *run);

#endif /* PERF_TRAFFIC_H */
