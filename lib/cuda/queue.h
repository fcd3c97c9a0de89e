/* SPDX-License-Identifier: MIT */
/*
 * One direction of the copy engine in one context.
 */
#ifndef CUDA_QUEUE_H
#define CUDA_QUEUE_H

#include "engine.h"

struct chunk {
	struct CUevent_st *event;
	char *pinned;
	/* While the device has it: the bytes that it stands for. */
	struct copy *copy;
	size_t offset;
	size_t length;
};

struct queue {
	struct engine *engine;
	enum copy_direction direction;
	struct CUctx_st *owner; /* as in a struct origin */
	int ordinal;
	struct CUctx_st *context; /* @owner, or the primary one of @device */
	int device;
	struct CUstream_st *stream;
	char *memory;
	bool pinned;
	/* The device has @busy chunks, from @oldest on. */
	unsigned int oldest;
	unsigned int busy;

	/* These have bytes that no chunk has taken. */
	TAILQ_HEAD(, copy) waiting;
	LIST_ENTRY(queue) link;
	struct chunk chunks[];
};

/* Finds the engine's queue for that memory, or opens it. */
int tgw_cu_get_queue(struct engine *engine, enum copy_direction direction,
		     const struct origin *origin, struct queue **result);

static inline bool queue_is_empty(const struct queue *queue)
{
	return !queue->busy && TAILQ_EMPTY(&queue->waiting);
}

#endif /* CUDA_QUEUE_H */
