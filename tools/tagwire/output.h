/* SPDX-License-Identifier: MIT */
/*
 * A command builds its results as JSON. A table is a view of that, so the two
 * cannot disagree.
 */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <jansson.h>

#include "words.h"

enum cell {
	CELL_TEXT, /* an array's items are joined by commas */
	CELL_NUMBER,
	CELL_BYTES,
	CELL_MILLISECONDS,
	CELL_MICROSECONDS,
};

/* An array of these ends with an empty one. A row that lacks @key shows "-". */
struct column {
	const char *title;
	const char *key;
	enum cell cell;
};

/* Makes jansson exit when memory runs out, and text UTF-8. */
void output_init(void);

#define INDENT_WIDTH 2
/* As jansson's flags. */
size_t json_style(bool indented);
void print_json(const json_t *value);
/* On one line, and at once. */
void print_json_line(const json_t *value);
/* Prints nothing if there are no @rows. */
void print_table(const struct column *columns, const json_t *rows);
/* One or the other, as --json says. */
void print_rows(const struct column *columns, const json_t *rows);

/* A @value of NULL sets nothing. Any other is made harmless. */
void set_text(json_t *object, const char *key, const char *value);
void set_word(json_t *object, const char *key, const struct words *words,
	      size_t value);
void set_number(json_t *object, const char *key, uint64_t value);
void set_flag(json_t *object, const char *key, bool value);
/* As a string, because many readers of JSON keep only 53 bits of a number. */
void set_hex(json_t *object, const char *key, uint64_t value);
/* UTC, as in RFC 3339. */
void set_time_now(json_t *object, const char *key);
/* The array at @key, which is made if need be. */
json_t *array_at(json_t *object, const char *key);
json_t *flag_array(const struct words *words, uint64_t flags);

/* What is missing reads as "", 0 or false. */
const char *get_text(const json_t *object, const char *key);
uint64_t get_number(const json_t *object, const char *key);
bool get_flag(const json_t *object, const char *key);
bool has_text(const json_t *object, const char *key, const char *value);
/* An array of strings, with commas. */
const char *joined(const json_t *array);
/* Whether the array of strings at @key has @word. */
bool has_word(const json_t *object, const char *key, const char *word);

/* In the loop, ITEM_at is the index. */
#define for_each_item(item, array) \
	for (size_t item##_at = 0; \
	     ((item) = json_array_get(array, item##_at)); item##_at++)

#endif /* OUTPUT_H */
