// SPDX-License-Identifier: MIT
/*
 * Copies of an atomic's vectors.
 */
#include <stdlib.h>
#include <string.h>

#include "staging.h"

/* The old values, the operands and the compares follow @results. */
struct staging {
	size_t size; /* of one integer */
	size_t result_count;
	struct fi_ioc results[];
};

static char *old_values(struct staging *staging)
{
	return (char *)&staging->results[staging->result_count];
}

/* Returns @to, or NULL for an empty vector. */
static const void *gather(char *to, struct vector from, size_t size)
{
	size_t i, length, at = 0;

	for (i = 0; i < from.count; i++, at += length) {
		length = from.segments[i].count * size;
		if (length)
			memcpy(to + at, from.segments[i].addr, length);
	}
	return from.count ? to : NULL;
}

struct staging *staging_start(const struct vectors *vectors, size_t size,
			      struct tgw_atomic *atomic)
{
	size_t i, count = vectors->results.count, length = atomic->count * size;
	struct staging *staging;
	char *bytes;

	staging = malloc(sizeof(*staging) + count * sizeof(*staging->results) +
			 3 * length);
	if (!staging)
		return NULL;
	staging->size = size;
	staging->result_count = count;
	for (i = 0; i < count; i++)
		staging->results[i] = vectors->results.segments[i];
	bytes = old_values(staging);
	atomic->operands = gather(bytes + length, vectors->operands, size);
	atomic->compares = gather(bytes + 2 * length, vectors->compares, size);
	/* Results that can go straight to the program do. */
	if (count > 1)
		atomic->results = bytes;
	return staging;
}

static void scatter(struct staging *staging)
{
	const char *from = old_values(staging);
	size_t i, length;

	for (i = 0; i < staging->result_count; i++, from += length) {
		length = staging->results[i].count * staging->size;
		if (length)
			memcpy(staging->results[i].addr, from, length);
	}
}

void staging_finish(struct staging *staging, bool succeeded)
{
	if (succeeded && staging->result_count > 1)
		scatter(staging);
	free(staging);
}
