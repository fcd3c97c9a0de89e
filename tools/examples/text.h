/* SPDX-License-Identifier: MIT */
/* Lines of text for the sort example. A lack of memory ends the process. */
#ifndef TEXT_H
#define TEXT_H

#include <stddef.h>
#include <stdio.h>

/* Whole lines, each with its newline, unless said otherwise. NUL is a byte. */
struct text {
	char *bytes;
	size_t length;
};

/* Adds @length bytes to the end of @text, and returns them to be filled. */
char *text_grow(struct text *text, size_t length);
/* Supplies the last newline if it is missing. Returns 0 or a negative errno. */
int text_read(struct text *text, FILE *file);
/* Sorts by unsigned bytes, as "LC_ALL=C sort" does. */
void text_sort(struct text *text);

/* The line that holds the byte at @offset, without its newline. */
struct text text_line_at(struct text text, size_t offset);
/* Removes and returns the first @length bytes, and the rest of their last line. */
struct text text_take(struct text *text, size_t length);
/* Removes and returns the lines of sorted @text that come before @line. */
struct text text_take_before(struct text *text, struct text line);

#endif /* TEXT_H */
