// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "cache.h"

/* Who can get at an allocation's dma-buf. */
enum reach {
	REACH_UNKNOWN,
	REACH_ALL,
	REACH_NOT_CPU, /* and a NIC has not been tried */
	REACH_NIC,
	REACH_NONE,
};

struct allocation {
	struct origin origin;
	enum reach reach;
	void *attached;

	TAILQ_ENTRY(allocation) link;
};

static int compare_ids(const void *a, const void *b)
{
	const struct origin *first = a, *second = b;

	return (first->id > second->id) - (first->id < second->id);
}

static struct allocation *find(struct cache *cache, const struct origin *origin)
{
	struct allocation **found = tfind(origin, &cache->by_id, compare_ids);

	return found ? *found : NULL;
}

/* What has been posted or registered keeps the dma-buf. */
static void forget(struct cache *cache, struct allocation *allocation)
{
	if (allocation->attached && cache->ep)
		tgw_dmabuf_detach(cache->ep, allocation->attached);
	tdelete(allocation, &cache->by_id, compare_ids);
	TAILQ_REMOVE(&cache->by_age, allocation, link);
	cache->count--;
	free(allocation);
}

static bool is_freed(const struct origin *then)
{
	struct origin now;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's form of one */
	return tgw_cu_identify((void *)(uintptr_t)then->start, &now) != 1 ||
	       now.id != then->id;
}

/* A dma-buf keeps its memory from the program, so those go early. */
static void make_room(struct cache *cache)
{
	struct allocation *allocation, *next;

	for (allocation = TAILQ_FIRST(&cache->by_age); allocation;
	     allocation = next) {
		next = TAILQ_NEXT(allocation, link);
		if (allocation->attached && is_freed(&allocation->origin))
			forget(cache, allocation);
	}
	allocation = TAILQ_FIRST(&cache->by_age);
	if (allocation && cache->count == cache->limit)
		forget(cache, allocation);
}

static int remember(struct cache *cache, const struct origin *origin,
		    const void *pointer)
{
	struct allocation *allocation = find(cache, origin);
	int err;

	if (allocation) {
		TAILQ_REMOVE(&cache->by_age, allocation, link);
		TAILQ_INSERT_TAIL(&cache->by_age, allocation, link);
		return 0;
	}
	err = tgw_cu_sync_memops(origin, pointer);
	if (err)
		return err;
	make_room(cache);
	allocation = calloc(1, sizeof(*allocation));
	if (!allocation)
		return -ENOMEM;
	allocation->origin = *origin;
	if (!tsearch(allocation, &cache->by_id, compare_ids)) {
		free(allocation);
		return -ENOMEM;
	}
	TAILQ_INSERT_TAIL(&cache->by_age, allocation, link);
	cache->count++;
	return 0;
}

/* A buffer may span several mappings of cuMemMap(); the copy checks those. */
static bool fits(const struct origin *origin, const struct iovec *memory)
{
	size_t offset = (uintptr_t)memory->iov_base - origin->start;

	return !origin->context || memory->iov_len <= origin->size - offset;
}

int tgw_cu_recognise(struct cache *cache, const struct iovec *memory,
		     unsigned int flags, struct origin *origin)
{
	int kind;

	if (!memory->iov_len || flags & TGW_CUDA_HOST)
		return 0;
	kind = tgw_cu_identify(memory->iov_base, origin);
	if (kind <= 0)
		return !kind && flags & TGW_CUDA_DEVICE ? -EFAULT : kind;
	if (!fits(origin, memory))
		return -EFAULT;
	return remember(cache, origin, memory->iov_base) ?: 1;
}

static int attach(struct cache *cache, struct allocation *allocation,
		  unsigned int flags)
{
	size_t offset;
	int fd = tgw_cu_export(&allocation->origin, &offset), err;

	if (fd < 0)
		return fd;
	err = tgw_dmabuf_attach(cache->ep, fd, offset, allocation->origin.size,
				flags, &allocation->attached);
	close(fd);
	cache->exports += !err;
	return err;
}

char *tgw_cu_attach(struct cache *cache, const struct origin *origin,
		    unsigned int flags)
{
	struct allocation *allocation = find(cache, origin);
	enum reach *reach = &allocation->reach;
	int err;

	if (flags & TGW_CUDA_NO_EXPORT)
		return NULL;
	if (*reach == REACH_UNKNOWN) {
		err = attach(cache, allocation, 0);
		*reach = err == -EOPNOTSUPP ? REACH_NOT_CPU : REACH_NONE;
		if (!err)
			*reach = REACH_ALL;
	}
	if (!(flags & TGW_CUDA_NO_STAGING))
		return *reach == REACH_ALL ? allocation->attached : NULL;
	if (*reach == REACH_NOT_CPU)
		*reach = attach(cache, allocation, TGW_DMABUF_ALLOW_NO_CPU) ?
				 REACH_NONE :
				 REACH_NIC;
	return allocation->attached;
}

void tgw_cu_forget_all(struct cache *cache)
{
	struct allocation *allocation, *next;

	for (allocation = TAILQ_FIRST(&cache->by_age); allocation;
	     allocation = next) {
		next = TAILQ_NEXT(allocation, link);
		forget(cache, allocation);
	}
}
