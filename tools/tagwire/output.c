// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <libsmartcols.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "output.h"
#include "text.h"

static void *allocate_for_json(size_t size)
{
	return allocate(1, size);
}

void output_init(void)
{
	/* Without this locale, harmless() escapes all but ASCII. */
	setlocale(LC_CTYPE, "C.UTF-8");
	json_set_alloc_funcs(allocate_for_json, free);
}

size_t json_style(bool indented)
{
	return JSON_REAL_PRECISION(7) |
	       (indented ? JSON_INDENT(INDENT_WIDTH) : JSON_COMPACT);
}

void print_json(const json_t *value)
{
	json_dumpf(value, stdout, json_style(true));
	putchar('\n');
}

void print_json_line(const json_t *value)
{
	json_dumpf(value, stdout, json_style(false));
	putchar('\n');
	flush_output();
}

const char *joined(const json_t *array)
{
	const char *result = NULL;
	json_t *item;

	for_each_item(item, array)
		result = text("%s%s%s", result ?: "", result ? "," : "",
			      json_string_value(item));
	return result ?: "none";
}

static const char *cell_text(const json_t *value, enum cell cell)
{
	if (json_is_string(value) && json_string_length(value))
		return json_string_value(value);
	if (json_is_true(value))
		return "yes";
	if (json_is_array(value))
		return joined(value);
	if (!json_is_number(value))
		return "-";
	if (cell == CELL_BYTES)
		return size_text(json_number_value(value));
	if (cell == CELL_MILLISECONDS)
		return duration_text(json_integer_value(value) * NS_PER_MS);
	if (cell == CELL_MICROSECONDS)
		return duration_text(json_integer_value(value) * NS_PER_US);
	if (json_is_real(value))
		return text("%.0f", json_real_value(value));
	return text("%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

static void add_line(struct libscols_table *table, const struct column *columns,
		     const json_t *row)
{
	struct libscols_line *line = scols_table_new_line(table, NULL);

	for (size_t i = 0; columns[i].title; i++) {
		const json_t *value = json_object_get(row, columns[i].key);

		if (!line ||
		    scols_line_set_data(line, i,
					cell_text(value, columns[i].cell)))
			fail("out of memory");
	}
}

void print_table(const struct column *columns, const json_t *rows)
{
	struct libscols_table *table = scols_new_table();
	json_t *row;

	if (!table)
		fail("out of memory");
	/* The text is harmless already, and no cell is to be cut or folded. */
	scols_table_enable_noencoding(table, true);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	for (const struct column *c = columns; c->title; c++)
		if (!scols_table_new_column(table, c->title, 0,
					    c->cell == CELL_TEXT ?
						    0 :
						    SCOLS_FL_RIGHT))
			fail("out of memory");
	for_each_item(row, rows)
		add_line(table, columns, row);
	if (json_array_size(rows) && scols_print_table(table))
		fail("cannot print the table");
	scols_unref_table(table);
}

void print_rows(const struct column *columns, const json_t *rows)
{
	if (want_json)
		print_json(rows);
	else
		print_table(columns, rows);
}

void set_text(json_t *object, const char *key, const char *value)
{
	if (value)
		json_object_set_new(object, key, json_string(harmless(value)));
}

void set_word(json_t *object, const char *key, const struct words *words,
	      size_t value)
{
	json_object_set_new(object, key,
			    json_string_nocheck(word_for(words, value)));
}

void set_number(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key,
			    json_integer(value > INT64_MAX ? INT64_MAX :
							     value));
}

void set_flag(json_t *object, const char *key, bool value)
{
	json_object_set_new(object, key, json_boolean(value));
}

void set_hex(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key, json_sprintf("0x%" PRIx64, value));
}

void set_time_now(json_t *object, const char *key)
{
	struct timespec now;
	struct tm parts;
	char date[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(date, sizeof(date), "%FT%T", gmtime_r(&now.tv_sec, &parts));
	set_text(object, key,
		 text("%s.%03lluZ", date, now.tv_nsec / NS_PER_MS));
}

json_t *array_at(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_array());
	return json_object_get(object, key);
}

json_t *flag_array(const struct words *words, uint64_t flags)
{
	json_t *array = json_array();

	for (; flags; flags &= flags - 1)
		json_array_append_new(
			array,
			json_string(word_for(words, __builtin_ctzll(flags))));
	return array;
}

const char *get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

uint64_t get_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool has_text(const json_t *object, const char *key, const char *value)
{
	return !strcmp(get_text(object, key), value);
}

bool has_word(const json_t *object, const char *key, const char *word)
{
	json_t *item;

	for_each_item(item, json_object_get(object, key))
		if (!strcmp(json_string_value(item), word))
			return true;
	return false;
}
