/* SPDX-License-Identifier: MIT */
/*
 * An atomic as libfabric gives it: three vectors, where the library takes three
 * plain arrays. Staging makes the one out of the other.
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

/* Points @atomic, whose integers have @size, at copies. NULL without memory. */
struct staging *staging_start(const struct vectors *vectors, size_t size,
			      struct tgw_atomic *atomic);
/* Hands out the results if the atomic has @succeeded, and frees @staging. */
void staging_finish(struct staging *staging, bool succeeded);

#endif /* FABRIC_STAGING_H */
