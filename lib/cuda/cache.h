/* SPDX-License-Identifier: MIT */
/*
 * The device allocations that an endpoint has used. Nothing tells us of a free, so
 * every use asks the driver which allocation is at the address now, and the cache
 * goes by that id. It saves setting the attribute, and exporting.
 */
#ifndef CUDA_CACHE_H
#define CUDA_CACHE_H

#include <sys/queue.h>
#include <tagwire/cuda.h>

#include "pointer.h"

struct cache {
	struct tgw_endpoint *ep;
	size_t limit;
	size_t count;
	uint64_t exports;
	void *by_id; /* a tsearch() tree */

	TAILQ_HEAD(, allocation) by_age; /* least recently used first */
};

/*
 * 1 for device memory, which is then ready for use, 0 for any other, or a negative
 * errno. @flags may have the hints.
 */
int tgw_cu_recognise(struct cache *cache, const struct iovec *memory,
		     unsigned int flags, struct origin *origin);
/*
 * Where the module has the start of the allocation that was recognised last, or
 * NULL if @flags and the driver allow no such thing.
 */
char *tgw_cu_attach(struct cache *cache, const struct origin *origin,
		    unsigned int flags);
/* With no @ep, only frees memory. */
void tgw_cu_forget_all(struct cache *cache);

#endif /* CUDA_CACHE_H */
