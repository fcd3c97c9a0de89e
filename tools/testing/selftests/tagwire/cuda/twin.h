/* SPDX-License-Identifier: MIT */
/*
 * An operation's buffer, moved to the double of a GPU. Post with the twin's address,
 * and bring the bytes back for the usual checks.
 */
#ifndef CUDA_TWIN_H
#define CUDA_TWIN_H

#include <tagwire/cuda.h>

#include "../../cuda/double/double.h"
#include "../support/message.h"

#define KINDS (DOUBLE_MAPPED + 1)
/* No test polls this often, but a wait soon has. */
#define SLOW 300

struct twin {
	struct op *op;
	uint8_t *at;
};

/* Its bytes reach the device only once SYNC_MEMOPS is set. */
struct twin twin_of(struct op *op, enum double_memory kind);
/* Copies the buffer and its surroundings back, and frees the device memory. */
struct op *bring_back(struct twin twin);
/* Whether such memory should go as a dma-buf, which depends on the kernel. */
bool goes_direct(enum double_memory kind);

/* With chunks so small that a LONG_LENGTH goes round the ring many times. */
void enable_cuda(struct side *self);
struct tgw_cuda_stats cuda_stats(struct side *self);
/* To and from @self->peer, with the operation's tag. They return the post's result. */
int twin_send(struct side *self, struct twin twin, unsigned int flags);
int twin_recv(struct side *self, struct twin twin, unsigned int flags);
/* The same in one step, with checks. */
struct twin send_twin(struct side *self, enum double_memory kind, uint64_t tag,
		      size_t length);
struct twin recv_twin(struct side *self, enum double_memory kind, uint64_t tag,
		      size_t capacity);
/* Waits for the operation, and then brings it back. */
struct op *await_twin(struct side *self, struct twin twin);

#endif /* CUDA_TWIN_H */
