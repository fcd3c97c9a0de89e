// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "worker.h"

static const char guard[8] = "guarded";

static struct buffer guarded(void *bytes, size_t length, bool mapped)
{
	require(bytes);
	memcpy(bytes + length, guard, sizeof(guard));
	return (struct buffer){ .bytes = bytes,
				.length = length,
				.mapped = mapped };
}

struct buffer map_buffer(size_t length)
{
	return guarded(map_fresh(length + sizeof(guard)), length, true);
}

struct buffer get_buffer(size_t length)
{
	if (length > PAGE && one_in(16))
		return map_buffer(length);
	return guarded(malloc(length + sizeof(guard)), length, false);
}

void make_inaccessible(void *pages, size_t length)
{
	require(mmap(pages, length, PROT_NONE,
		     MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == pages);
}

void tear_buffer(struct buffer *buffer)
{
	make_inaccessible(buffer->bytes, buffer->length + sizeof(guard));
	buffer->torn = true;
}

void put_buffer(struct buffer *buffer)
{
	if (!buffer->bytes)
		return;
	if (!buffer->torn &&
	    memcmp(buffer->bytes + buffer->length, guard, sizeof(guard)))
		die("something wrote beyond a buffer of %zu bytes",
		    buffer->length);
	if (buffer->mapped)
		munmap(buffer->bytes, buffer->length + sizeof(guard));
	else
		free(buffer->bytes);
	*buffer = (struct buffer){};
}

void split_buffer(const struct buffer *buffer, struct vector *vector)
{
	size_t at = 0, length;

	vector->count = 1 + roll(COUNT_OF(vector->segments));
	for (size_t i = 0; i < vector->count; i++, at += length) {
		length = buffer->length - at;
		if (i + 1 < vector->count)
			length = roll((length >> roll(12)) + 1);
		vector->segments[i] =
			(struct iovec){ buffer->bytes + at, length };
	}
}
