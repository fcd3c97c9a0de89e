// SPDX-License-Identifier: MIT
/*
 * Copies of an atomic's vectors.
 */
#include <stdlib.h>

#include "hmem.h"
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

bool staging_needed(const struct endpoint *ep, struct vector vector)
{
	return vector.count > 1 || (ep->hmem && vector.count &&
				    tgw_cuda_is_device(vector.segments->addr));
}

static int gather(struct endpoint *ep, char *to, struct vector from,
		  size_t size)
{
	size_t i, length;
	int err = 0;

	for (i = 0; i < from.count && !err; i++, to += length) {
		length = from.segments[i].count * size;
		err = hmem_copy(ep, to, from.segments[i].addr, length);
	}
	return err;
}

int staging_start(struct endpoint *ep, const struct vectors *vectors,
		  size_t size, struct tgw_atomic *atomic,
		  struct staging **result)
{
	/* Results that can go straight to the program do. */
	size_t count = staging_needed(ep, vectors->results) ?
			       vectors->results.count :
			       0;
	size_t i, length = atomic->count * size;
	struct staging *staging;
	char *bytes;
	int err;

	staging = malloc(sizeof(*staging) + count * sizeof(*staging->results) +
			 3 * length);
	if (!staging)
		return -ENOMEM;
	staging->size = size;
	staging->result_count = count;
	for (i = 0; i < count; i++)
		staging->results[i] = vectors->results.segments[i];
	bytes = old_values(staging);
	err = gather(ep, bytes + length, vectors->operands, size) ?:
		      gather(ep, bytes + 2 * length, vectors->compares, size);
	if (err)
		return staging_finish(ep, staging, err);
	atomic->operands = vectors->operands.count ? bytes + length : NULL;
	atomic->compares = vectors->compares.count ? bytes + 2 * length : NULL;
	if (count)
		atomic->results = bytes;
	*result = staging;
	return 0;
}

int staging_finish(struct endpoint *ep, struct staging *staging, int status)
{
	const char *from = old_values(staging);
	size_t i, length;

	for (i = 0; i < staging->result_count && !status; i++, from += length) {
		length = staging->results[i].count * staging->size;
		status = hmem_copy(ep, staging->results[i].addr, from, length);
	}
	free(staging);
	return status;
}
