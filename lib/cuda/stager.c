// SPDX-License-Identifier: MIT
/*
 * Enabling an endpoint, and all that is not a post.
 */
#include <stdlib.h>
#include <string.h>

#include "stager.h"

#define CHUNK_UNIT 4096
#define CHUNKS_MAX 64
#define ALLOCATIONS_DEFAULT 256

struct stager *tgw_cu_stager(const struct tgw_endpoint *ep)
{
	struct tgw_layer *layer = tgw_layer_of(ep);

	return layer && layer->poll == tgw_cu_layer.poll ?
		       (struct stager *)layer :
		       NULL;
}

static int check_options(const struct tgw_cuda_options *options)
{
	size_t i;

	if (options->size < sizeof(*options) ||
	    options->chunk_size % CHUNK_UNIT || options->chunks > CHUNKS_MAX)
		return -EINVAL;
	for (i = sizeof(*options); i < options->size; i++)
		if (((const char *)options)[i])
			return -E2BIG;
	return 0;
}

static void set_up(struct stager *stager, struct tgw_endpoint *ep,
		   const struct tgw_cuda_options *options)
{
	struct tgw_limits limits = { .size = sizeof(limits) };

	tgw_limits(ep, &limits);
	stager->layer = tgw_cu_layer;
	stager->ep = ep;
	stager->iov_max = limits.iov_max < SEGMENTS_MAX ? limits.iov_max :
							  SEGMENTS_MAX;
	stager->engine.chunk_size = options->chunk_size ?: CHUNK_SIZE_DEFAULT;
	stager->engine.chunks = options->chunks ?: CHUNKS_DEFAULT;
	stager->cache.ep = ep;
	stager->cache.limit = options->allocations ?: ALLOCATIONS_DEFAULT;
	TAILQ_INIT(&stager->cache.by_age);
	TAILQ_INIT(&stager->outgoing);
	TAILQ_INIT(&stager->posted);
	TAILQ_INIT(&stager->incoming);
}

int tgw_cuda_enable(struct tgw_endpoint *ep,
		    const struct tgw_cuda_options *options)
{
	static const struct tgw_cuda_options defaults = {
		.size = sizeof(defaults)
	};
	struct stager *stager;
	int err;

	options = options ?: &defaults;
	err = check_options(options) ?: tgw_cu_load();
	if (err)
		return err;
	stager = calloc(1, sizeof(*stager));
	if (!stager)
		return -ENOMEM;
	set_up(stager, ep, options);
	err = tgw_layer_attach(ep, &stager->layer);
	if (err)
		free(stager);
	return err;
}

int tgw_cuda_is_device(const void *pointer)
{
	struct origin origin;

	return tgw_cu_load() ?: tgw_cu_identify(pointer, &origin);
}

int tgw_cuda_address(struct tgw_endpoint *ep, void *pointer, size_t length,
		     unsigned int flags, void **memory)
{
	/* An empty range of device memory must not pass for host memory. */
	const struct iovec range = { pointer, length ?: 1 };
	struct stager *stager = tgw_cu_stager(ep);
	struct origin origin;
	char *attached;
	int kind;

	if (!stager || !memory || flags & ~CUDA_FLAGS || flags_conflict(flags))
		return -EINVAL;
	kind = tgw_cu_recognise(&stager->cache, &range, flags, &origin);
	if (!kind)
		*memory = pointer;
	if (kind <= 0)
		return kind;
	attached = tgw_cu_attach(&stager->cache, &origin, flags);
	if (!attached)
		return -EXDEV;
	*memory = attached + ((uintptr_t)pointer - origin.start);
	return 0;
}

int tgw_cuda_register(struct tgw_endpoint *ep, void *pointer, size_t length,
		      unsigned int flags, uint64_t *key)
{
	void *memory;
	int err = tgw_cuda_address(ep, pointer, length, flags & CUDA_FLAGS,
				   &memory);

	if (err)
		return err;
	return tgw_register_at(ep, memory, length,
			       flags & TGW_REGION_VIRTUAL ? (uintptr_t)pointer :
							    0,
			       flags & ~(CUDA_FLAGS | TGW_REGION_VIRTUAL), key);
}

int tgw_cuda_copy(struct tgw_endpoint *ep, void *to, const void *from,
		  size_t length)
{
	const struct iovec sides[DIRECTIONS] = {
		[TO_HOST] = { (void *)from, length },
		[TO_DEVICE] = { to, length },
	};
	struct stager *stager = tgw_cu_stager(ep);
	struct origin origins[DIRECTIONS];
	enum copy_direction way;
	int kinds[DIRECTIONS];

	if (!stager || !length)
		return stager ? 0 : -EINVAL;
	if (!to || !from)
		return -EFAULT;
	for (way = 0; way < DIRECTIONS; way++) {
		kinds[way] = tgw_cu_recognise(&stager->cache, &sides[way], 0,
					      &origins[way]);
		if (kinds[way] < 0)
			return kinds[way];
	}
	if (kinds[TO_HOST] && kinds[TO_DEVICE])
		return -EINVAL;
	if (!kinds[TO_HOST] && !kinds[TO_DEVICE]) {
		memcpy(to, from, length);
		return 0;
	}
	way = kinds[TO_HOST] ? TO_HOST : TO_DEVICE;
	return tgw_cu_copy(&stager->engine, way, &origins[way],
			   &(struct copy){
				   .device = (uintptr_t)sides[way].iov_base,
				   .host = sides[!way].iov_base,
				   .length = length });
}

int tgw_cuda_flush(struct tgw_endpoint *ep)
{
	struct stager *stager = tgw_cu_stager(ep);

	if (!stager)
		return -EINVAL;
	tgw_poll(ep, NULL, 0);
	/* Every copy in a queue belongs to one of these. */
	return TAILQ_EMPTY(&stager->outgoing) &&
			       TAILQ_EMPTY(&stager->incoming) ?
		       0 :
		       -EINPROGRESS;
}

int tgw_cuda_trim(struct tgw_endpoint *ep)
{
	struct stager *stager = tgw_cu_stager(ep);

	if (!stager)
		return -EINVAL;
	tgw_cu_forget_all(&stager->cache);
	tgw_cu_trim(&stager->engine);
	return LIST_EMPTY(&stager->engine.queues) ? 0 : -EINPROGRESS;
}

int tgw_cuda_stats(struct tgw_endpoint *ep, struct tgw_cuda_stats *stats)
{
	struct stager *stager = tgw_cu_stager(ep);

	if (!stager || stats->size < sizeof(*stats))
		return -EINVAL;
	memset(stats + 1, 0, stats->size - sizeof(*stats));
	*stats = (struct tgw_cuda_stats){
		.size = stats->size,
		.driver_error = tgw_cu_last_failure(),
		.direct = stager->direct,
		.staged = stager->staged,
		.exports = stager->cache.exports,
		.to_host = stager->engine.unfinished[TO_HOST],
		.to_device = stager->engine.unfinished[TO_DEVICE],
	};
	return 0;
}
