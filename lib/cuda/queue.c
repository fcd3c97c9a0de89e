// SPDX-License-Identifier: MIT
/*
 * Opening and closing the engine's queues.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "queue.h"

static size_t memory_size(const struct queue *queue)
{
	return queue->engine->chunks * queue->engine->chunk_size;
}

/* Our own pages stay mapped whatever becomes of the context. */
static int map_chunks(struct queue *queue)
{
	char *memory = mmap(NULL, memory_size(queue), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned int i;

	if (memory == MAP_FAILED)
		return -ENOMEM;
	queue->memory = memory;
	for (i = 0; i < queue->engine->chunks; i++)
		queue->chunks[i].pinned =
			memory + i * queue->engine->chunk_size;
	/* Copy-on-write would part us from the pages that the device uses. */
	return madvise(memory, memory_size(queue), MADV_DONTFORK) ? -ENOMEM : 0;
}

static int find_context(struct queue *queue)
{
	struct CUctx_st *context = queue->owner;
	int err = 0;

	if (!context)
		err = tgw_cu_check(
			tgw_cu.get_device(&queue->device, queue->ordinal) ?:
				tgw_cu.retain_primary(&context, queue->device));
	if (!err)
		queue->context = context;
	return err;
}

/* The stream must not wait for the program's kernels, which may wait for us. */
static unsigned int equip(struct queue *queue)
{
	unsigned int i, result;

	result = tgw_cu.pin(queue->memory, memory_size(queue), 0);
	queue->pinned = !result;
	if (!result)
		result = tgw_cu.create_stream(&queue->stream,
					      CU_STREAM_NON_BLOCKING);
	for (i = 0; i < queue->engine->chunks && !result; i++)
		result = tgw_cu.create_event(&queue->chunks[i].event,
					     CU_EVENT_DISABLE_TIMING);
	return result;
}

static void unequip(struct queue *queue)
{
	unsigned int i;

	for (i = 0; i < queue->engine->chunks; i++)
		if (queue->chunks[i].event)
			tgw_cu.destroy_event(queue->chunks[i].event);
	if (queue->stream)
		tgw_cu.destroy_stream(queue->stream);
	tgw_cu.unpin(queue->memory);
}

/* It may be half open. */
static void close_queue(struct queue *queue)
{
	if (queue->pinned && !tgw_cu.push_context(queue->context)) {
		unequip(queue);
		tgw_cu_leave();
	}
	if (queue->context && !queue->owner)
		tgw_cu.release_primary(queue->device);
	if (queue->memory)
		munmap(queue->memory, memory_size(queue));
	free(queue);
}

static int open_queue(struct queue *queue)
{
	int err = map_chunks(queue) ?: find_context(queue);

	if (!err)
		err = tgw_cu_check(tgw_cu.push_context(queue->context));
	if (err)
		return err;
	err = tgw_cu_check(equip(queue));
	tgw_cu_leave();
	return err;
}

int tgw_cu_get_queue(struct engine *engine, enum copy_direction direction,
		     const struct origin *origin, struct queue **result)
{
	struct queue *queue;
	int err;

	LIST_FOREACH(*result, &engine->queues, link)
		if ((*result)->direction == direction &&
		    (*result)->owner == origin->context &&
		    (*result)->ordinal == origin->ordinal)
			return 0;
	queue = calloc(1,
		       sizeof(*queue) + engine->chunks * sizeof(struct chunk));
	if (!queue)
		return -ENOMEM;
	queue->engine = engine;
	queue->direction = direction;
	queue->owner = origin->context;
	queue->ordinal = origin->ordinal;
	TAILQ_INIT(&queue->waiting);
	err = open_queue(queue);
	if (err) {
		close_queue(queue);
		return err;
	}
	LIST_INSERT_HEAD(&engine->queues, queue, link);
	*result = queue;
	return 0;
}

void tgw_cu_trim(struct engine *engine)
{
	struct queue *queue, *next;

	for (queue = LIST_FIRST(&engine->queues); queue; queue = next) {
		next = LIST_NEXT(queue, link);
		if (queue_is_empty(queue)) {
			LIST_REMOVE(queue, link);
			close_queue(queue);
		}
	}
}

void tgw_cu_abandon(struct engine *engine)
{
	struct queue *queue, *next;

	for (queue = LIST_FIRST(&engine->queues); queue; queue = next) {
		next = LIST_NEXT(queue, link);
		free(queue);
	}
	*engine = (struct engine){};
}
