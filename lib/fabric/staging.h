/* SPDX-License-Identifier: MIT */
/*
 * An atomic as libfabric gives it: three vectors, where the library takes three
 * plain arrays in host memory. Staging makes the one out of the other.
 */
#ifndef FABRIC_STAGING_H
#define FABRIC_STAGING_H

#include "provider.h"

struct vector {
	const struct fi_ioc *segments;
	size_t count;
};

/* Those that the operation does not use are empty. */
struct vectors {
	struct vector operands;
	struct vector compares;
	struct vector results;
};

/* Whether the library cannot take @vector as it is. */
bool staging_needed(const struct endpoint *ep, struct vector vector);
/* These two need the domain's lock. */
/* Points @atomic, whose integers have @size, at copies. */
int staging_start(struct endpoint *ep, const struct vectors *vectors,
		  size_t size, struct tgw_atomic *atomic,
		  struct staging **result);
/* Hands out the results if @status is 0, frees @staging, and returns the status. */
int staging_finish(struct endpoint *ep, struct staging *staging, int status);

#endif /* FABRIC_STAGING_H */
