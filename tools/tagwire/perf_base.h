/* SPDX-License-Identifier: MIT */
/* What every test of "tagwire perf" needs. Any failure ends the process. */
#ifndef PERF_BASE_H
#define PERF_BASE_H

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <tagwire.h>
#include <time.h>

/* @result comes from libtagwire. */
static __always_inline void perf_must(int result, const char *what)
{
	if (__builtin_expect(result < 0, 0))
		errx(1, "%s: %s", what, tgw_strerror(result));
}

static __always_inline uint64_t perf_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* With no request in flight, only a failure or a lost peer can be reported. */
static __always_inline void perf_poll_failure(struct tgw_endpoint *ep,
					      const char *what)
{
	struct tgw_completion failure;

	if (tgw_poll(ep, &failure, 1) > 0)
		perf_must(failure.status, what);
}

/* After an inject has failed with @result. Returns if it is worth another try. */
static inline void perf_make_room(struct tgw_endpoint *ep, int result)
{
	if (result != -EAGAIN)
		perf_must(result, "cannot send");
	perf_poll_failure(ep, "cannot send");
}

/* The caller has no request in flight, or this might take its completion. */
static __always_inline void perf_inject(struct tgw_endpoint *ep, uint32_t peer,
					uint64_t tag, const void *buffer,
					size_t length)
{
	int result;

	while ((result = tgw_inject(ep, peer, tgw_tag64(tag), 0, buffer, length,
				    0)))
		perf_make_room(ep, result);
}

static inline struct tgw_stats perf_stats(struct tgw_endpoint *ep)
{
	struct tgw_stats stats = { .size = sizeof(stats) };

	perf_must(tgw_stats(ep, &stats), "cannot read the statistics");
	return stats;
}

static inline int perf_compare(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/* Sorts @values. */
static inline uint64_t perf_median(uint64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), perf_compare);
	return values[count / 2];
}

#endif /* PERF_BASE_H */
