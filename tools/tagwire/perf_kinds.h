/* SPDX-License-Identifier: MIT */
/* The tests of "tagwire perf" that take two processes. */
#ifndef PERF_KINDS_H
#define PERF_KINDS_H

#include "perf_loop.h"

#define PERF_KINDS 10

struct perf_kind {
	const char *name;
	const char *heading;
	/* Operations in a trip: 2 in a ping-pong, else 1; or 0 for a stream. */
	unsigned int legs;
	/* If not zero, the only size. */
	size_t size;
	/* Obeys --chain. */
	bool chains;
	/* Obeys --dmabuf. */
	bool dmabuf;
	/* Limits the size to active_max. */
	bool active;
	/* Each side's part before the clock starts, if it has one. */
	void (*set_up)(struct perf_loop loop);
	/* The clock runs for as long as this does. */
	void (*client)(struct perf_loop loop);
	/* NULL if the server takes no part. */
	void (*server)(struct perf_loop loop);
};

extern const struct perf_kind perf_pingpong, perf_tagged_stream;
extern const struct perf_kind perf_put, perf_put_stream;
extern const struct perf_kind perf_get, perf_get_stream;
extern const struct perf_kind perf_fetch_add, perf_fetch_add_stream;
extern const struct perf_kind perf_active, perf_active_stream;

/* In the order in which they run. The index names a test to the server. */
extern const struct perf_kind *const perf_kinds[PERF_KINDS];

#endif /* PERF_KINDS_H */
