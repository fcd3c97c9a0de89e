// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "stream.h"

static void break_line(const struct stream *stream)
{
	if (stream->indented)
		printf("\n%*s", (int)stream->depth * INDENT_WIDTH, "");
}

/* Moves jansson's lines to the stream's depth. A string has no raw newline. */
static int write_indented(const char *bytes, size_t size, void *stream)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] == '\n')
			break_line(stream);
		else
			putchar_unlocked(bytes[i]);
	return 0;
}

static void write_value(struct stream *stream, const json_t *value)
{
	json_dump_callback(value, write_indented, stream,
			   JSON_ENCODE_ANY | json_style(stream->indented));
}

static void begin_item(struct stream *stream)
{
	if (!stream->depth)
		return;
	if (!stream->empty)
		putchar(',');
	break_line(stream);
	stream->empty = false;
}

static void begin(struct stream *stream, char bracket)
{
	putchar(bracket);
	stream->depth++;
	stream->empty = true;
}

static void end(struct stream *stream, char bracket)
{
	stream->depth--;
	if (!stream->empty)
		break_line(stream);
	putchar(bracket);
	stream->empty = false;
	if (!stream->depth)
		putchar('\n');
}

static void begin_member(struct stream *stream, const char *key)
{
	begin_item(stream);
	printf("\"%s\":%s", key, stream->indented ? " " : "");
}

void stream_begin_array(struct stream *stream)
{
	begin_item(stream);
	begin(stream, '[');
}

void stream_end_array(struct stream *stream)
{
	end(stream, ']');
}

void stream_begin_object(struct stream *stream, const json_t *head,
			 const char *key)
{
	const char *name;
	json_t *value;

	begin_item(stream);
	begin(stream, '{');
	json_object_foreach((json_t *)head, name, value) {
		begin_member(stream, name);
		write_value(stream, value);
	}
	begin_member(stream, key);
	begin(stream, '[');
}

void stream_end_object(struct stream *stream)
{
	end(stream, ']');
	end(stream, '}');
}

void stream_item(struct stream *stream, json_t *item)
{
	begin_item(stream);
	write_value(stream, item);
	json_decref(item);
}
