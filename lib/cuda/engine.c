// SPDX-License-Identifier: MIT
/*
 * Moving copies through a queue's chunks.
 */
#include <errno.h>
#include <string.h>

#include "queue.h"

static void finish_if_done(struct queue *queue, struct copy *copy)
{
	if (copy->chunks || copy->issued < copy->length)
		return;
	copy->status = copy->failure;
	queue->engine->unfinished[queue->direction]--;
}

/* Gives up the bytes that no chunk has taken. */
static void fail(struct queue *queue, struct copy *copy, int err)
{
	if (copy->issued < copy->length)
		TAILQ_REMOVE(&queue->waiting, copy, link);
	copy->issued = copy->length;
	copy->failure = copy->failure ?: err;
}

static unsigned int submit(struct queue *queue, const struct chunk *chunk)
{
	uintptr_t device = chunk->copy->device + chunk->offset;
	unsigned int result;

	if (queue->direction == TO_HOST) {
		result = tgw_cu.copy_to_host(chunk->pinned, device,
					     chunk->length, queue->stream);
	} else {
		memcpy(chunk->pinned, chunk->copy->host + chunk->offset,
		       chunk->length);
		result = tgw_cu.copy_to_device(device, chunk->pinned,
					       chunk->length, queue->stream);
	}
	if (result)
		return result;
	result = tgw_cu.record_event(chunk->event, queue->stream);
	/* Nothing else will tell when the device has let go of the memory. */
	if (result)
		tgw_cu.await_stream(queue->stream);
	return result;
}

static void issue(struct queue *queue, struct copy *copy)
{
	const struct engine *engine = queue->engine;
	size_t left = copy->length - copy->issued;
	struct chunk *chunk;
	int err;

	chunk = &queue->chunks[(queue->oldest + queue->busy) % engine->chunks];
	chunk->copy = copy;
	chunk->offset = copy->issued;
	chunk->length = left < engine->chunk_size ? left : engine->chunk_size;
	err = tgw_cu_check(submit(queue, chunk));
	if (err) {
		fail(queue, copy, err);
		finish_if_done(queue, copy);
		return;
	}
	queue->busy++;
	copy->chunks++;
	copy->issued += chunk->length;
	if (copy->issued == copy->length)
		TAILQ_REMOVE(&queue->waiting, copy, link);
}

static void issue_all(struct queue *queue)
{
	while (queue->busy < queue->engine->chunks &&
	       !TAILQ_EMPTY(&queue->waiting))
		issue(queue, TAILQ_FIRST(&queue->waiting));
}

static void retire_oldest(struct queue *queue, int err)
{
	const struct chunk *chunk = &queue->chunks[queue->oldest];
	struct copy *copy = chunk->copy;

	if (err)
		fail(queue, copy, err);
	else if (queue->direction == TO_HOST)
		memcpy(copy->host + chunk->offset, chunk->pinned,
		       chunk->length);
	queue->oldest = (queue->oldest + 1) % queue->engine->chunks;
	queue->busy--;
	copy->chunks--;
	finish_if_done(queue, copy);
}

/* One turn of the ring at most, so that a long copy cannot hold up a poll. */
static void turn(struct queue *queue)
{
	unsigned int left, result;

	issue_all(queue);
	for (left = queue->engine->chunks; left && queue->busy; left--) {
		result = tgw_cu.query_event(queue->chunks[queue->oldest].event);
		if (result == CUDA_ERROR_NOT_READY)
			return;
		if (result)
			tgw_cu.await_stream(queue->stream);
		retire_oldest(queue, tgw_cu_check(result));
		issue_all(queue);
	}
}

static void fail_all(struct queue *queue, int err)
{
	struct copy *copy;

	if (queue->busy)
		tgw_cu.await_stream(queue->stream);
	while (queue->busy)
		retire_oldest(queue, err);
	while ((copy = TAILQ_FIRST(&queue->waiting))) {
		fail(queue, copy, err);
		finish_if_done(queue, copy);
	}
}

/* The calling thread may have another context, or none, and keeps it. */
static void in_context(struct queue *queue, void (*work)(struct queue *queue))
{
	int err = tgw_cu_check(tgw_cu.push_context(queue->context));

	if (err) {
		fail_all(queue, err);
		return;
	}
	work(queue);
	tgw_cu_leave();
}

void tgw_cu_start(struct engine *engine, enum copy_direction direction,
		  const struct origin *origin, struct copy *copy)
{
	struct queue *queue;

	copy->status = 0;
	if (!copy->length)
		return;
	copy->status = tgw_cu_get_queue(engine, direction, origin, &queue);
	if (copy->status)
		return;
	copy->status = -EINPROGRESS;
	copy->failure = 0;
	copy->issued = 0;
	copy->chunks = 0;
	TAILQ_INSERT_TAIL(&queue->waiting, copy, link);
	engine->unfinished[direction]++;
	if (queue->busy < engine->chunks)
		in_context(queue, issue_all);
}

void tgw_cu_advance(struct engine *engine, enum copy_direction direction)
{
	struct queue *queue;

	LIST_FOREACH(queue, &engine->queues, link)
		if (queue->direction == direction && !queue_is_empty(queue))
			in_context(queue, turn);
}

int tgw_cu_flush(struct engine *engine)
{
	tgw_cu_advance(engine, TO_HOST);
	tgw_cu_advance(engine, TO_DEVICE);
	return engine->unfinished[TO_HOST] || engine->unfinished[TO_DEVICE] ?
		       -EINPROGRESS :
		       0;
}

int tgw_cu_copy(struct engine *engine, enum copy_direction direction,
		const struct origin *origin, struct copy *copy)
{
	tgw_cu_start(engine, direction, origin, copy);
	while (copy->status == -EINPROGRESS)
		tgw_cu_advance(engine, direction);
	return copy->status;
}
