/* SPDX-License-Identifier: MIT */
/* The memory of one operation, with a guard behind it. */
#ifndef SOAK_BUFFER_H
#define SOAK_BUFFER_H

#include "board.h"

struct buffer {
	void *bytes;
	size_t length;
	/* A mapping of its own, whose address a later one is likely to get. */
	bool mapped;
	bool torn;
};

struct vector {
	struct iovec segments[5];
	size_t count;
};

struct buffer get_buffer(size_t length);
struct buffer map_buffer(size_t length);
/* Unmaps one from map_buffer(), but keeps others from getting its address. */
void tear_buffer(struct buffer *buffer);
/* Takes one that is all zero too. */
void put_buffer(struct buffer *buffer);
void split_buffer(const struct buffer *buffer, struct vector *vector);
void make_inaccessible(void *pages, size_t length);

#endif /* SOAK_BUFFER_H */
