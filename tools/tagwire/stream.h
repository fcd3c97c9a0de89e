/* SPDX-License-Identifier: MIT */
/* JSON that is printed piece by piece, because it may be too big to hold. */
#ifndef STREAM_H
#define STREAM_H

#include "output.h"

struct stream {
	/* Laid out as by print_json(), and not on one line. */
	bool indented;
	unsigned int depth;
	/* The innermost array has no item yet. */
	bool empty;
};

void stream_begin_array(struct stream *stream);
void stream_end_array(struct stream *stream);

/* Begins an object with the members of @head, and then an array called @key. */
void stream_begin_object(struct stream *stream, const json_t *head,
			 const char *key);
void stream_end_object(struct stream *stream);

/* Frees @item. */
void stream_item(struct stream *stream, json_t *item);

#endif /* STREAM_H */
