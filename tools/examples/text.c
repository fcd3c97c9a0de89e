// SPDX-License-Identifier: MIT
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define READ_SIZE (1 << 20)

/* Never NULL, even for no bytes. */
static void *resize(void *memory, size_t count, size_t size)
{
	memory = reallocarray(memory, count ?: 1, size);
	if (!memory)
		err(1, "cannot hold the text");
	return memory;
}

char *text_grow(struct text *text, size_t length)
{
	text->length += length;
	text->bytes = resize(text->bytes, text->length, 1);
	return text->bytes + text->length - length;
}

int text_read(struct text *text, FILE *file)
{
	size_t got;

	do {
		got = fread(text_grow(text, READ_SIZE), 1, READ_SIZE, file);
		text->length -= READ_SIZE - got;
	} while (got == READ_SIZE);
	if (ferror(file))
		return -errno;
	if (text->length && text->bytes[text->length - 1] != '\n')
		*text_grow(text, 1) = '\n';
	return 0;
}

struct text text_line_at(struct text text, size_t offset)
{
	char *before = memrchr(text.bytes, '\n', offset);
	char *end = memchr(text.bytes + offset, '\n', text.length - offset);
	char *start = before ? before + 1 : text.bytes;

	return (struct text){ start, end - start };
}

struct text text_take(struct text *text, size_t length)
{
	struct text taken = { text->bytes, length };

	while (taken.length && taken.bytes[taken.length - 1] != '\n')
		taken.length++;
	text->bytes += taken.length;
	text->length -= taken.length;
	return taken;
}

static int compare_lines(const void *first, const void *second)
{
	const struct text *a = first, *b = second;
	size_t common = a->length < b->length ? a->length : b->length;

	return memcmp(a->bytes, b->bytes, common) ?:
		       (a->length > b->length) - (a->length < b->length);
}

struct text text_take_before(struct text *text, struct text line)
{
	size_t low = 0, high = text->length;

	while (low < high) {
		struct text middle =
			text_line_at(*text, low + (high - low) / 2);
		size_t start = middle.bytes - text->bytes;

		if (compare_lines(&middle, &line) < 0)
			low = start + middle.length + 1;
		else
			high = start;
	}
	return text_take(text, low);
}

/* Returns the number of lines, and lists them in @lines unless that is NULL. */
static size_t split(struct text text, struct text *lines)
{
	size_t count = 0;

	for (size_t offset = 0; offset < text.length; count++) {
		struct text line = text_line_at(text, offset);

		if (lines)
			lines[count] = line;
		offset += line.length + 1;
	}
	return count;
}

void text_sort(struct text *text)
{
	struct text *lines = resize(NULL, split(*text, NULL), sizeof(*lines));
	char *sorted = resize(NULL, text->length, 1), *end = sorted;
	size_t count = split(*text, lines);

	qsort(lines, count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < count; i++)
		end = mempcpy(end, lines[i].bytes, lines[i].length + 1);
	free(lines);
	free(text->bytes);
	text->bytes = sorted;
}
