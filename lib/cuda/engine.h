/* SPDX-License-Identifier: MIT */
/*
 * The copy engine, which moves bytes between device memory and any host memory,
 * and needs no module. One thread at a time may use it.
 *
 * In each context, each direction has a queue: a stream, and a ring of pinned
 * chunks with an event each. The CPU fills or empties one chunk while the device
 * works on the others. A chunk never waits for anything but the device, so a
 * fixed amount of pinned memory serves any number of copies of any length.
 */
#ifndef CUDA_ENGINE_H
#define CUDA_ENGINE_H

#include <sys/queue.h>

#include "pointer.h"

#define CHUNK_SIZE_DEFAULT ((size_t)512 * 1024)
#define CHUNKS_DEFAULT 4

enum copy_direction {
	TO_HOST,
	TO_DEVICE,
	DIRECTIONS
};

/* The caller sets the first three, and leaves it in place until it is done. */
struct copy {
	uintptr_t device;
	char *host;
	size_t length;

	/* -EINPROGRESS until nothing touches either side any more. */
	int status;
	int failure;
	size_t issued;
	unsigned int chunks;

	TAILQ_ENTRY(copy) link;
};

/* Zero it, and set the first two. */
struct engine {
	size_t chunk_size;
	unsigned int chunks; /* to a queue */
	size_t unfinished[DIRECTIONS];

	LIST_HEAD(, queue) queues;
};

/* A copy that cannot start is done at once, with its error. */
void tgw_cu_start(struct engine *engine, enum copy_direction direction,
		  const struct origin *origin, struct copy *copy);
/* Does a bounded amount of work, and never waits. */
void tgw_cu_advance(struct engine *engine, enum copy_direction direction);
/* Advances both directions. -EINPROGRESS until their queues are empty. */
int tgw_cu_flush(struct engine *engine);
/* Starts @copy, waits for it, and returns its status. */
int tgw_cu_copy(struct engine *engine, enum copy_direction direction,
		const struct origin *origin, struct copy *copy);
/* Gives back all that the empty queues hold. */
void tgw_cu_trim(struct engine *engine);
/* For a forked child, which must not call the driver: forgets every queue. */
void tgw_cu_abandon(struct engine *engine);

#endif /* CUDA_ENGINE_H */
