// SPDX-License-Identifier: MIT
/* "tagwire queues": what each endpoint has posted, holds and has not finished. */
#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "stream.h"
#include "subject.h"
#include "text.h"

/* A longer table is printed in parts, each with its titles. */
#define TABLE_ROWS 10000

static const char usage[] =
	"usage: tagwire queues [OPTION...] [PID...]\n"
	"       tagwire queues [OPTION...] --from FILE...\n"
	"\n"
	"Lists posted receives, unexpected messages, unfinished operations and the last\n"
	"probe that missed, also those that are still in a ring, a slot or a lane. An MPI\n"
	"program's are shown by communicator, rank and tag.\n"
	"\n" SUBJECT_HELP;

static const struct option options[] = { SUBJECT_OPTIONS, {} };

#define FIRST_COLUMNS                                    \
	{ "QUEUE", "queue", CELL_TEXT },                 \
		{ "OPERATION", "operation", CELL_TEXT }, \
	{                                                \
		"PEER", "peer_name", CELL_TEXT           \
	}
#define LAST_COLUMNS                                    \
	{ "SIZE", "length", CELL_BYTES },               \
		{ "AGE", "age_ms", CELL_MILLISECONDS }, \
		{ "IN", "place", CELL_TEXT },           \
	{                                               \
		"WAITS FOR", "waits_for", CELL_TEXT     \
	}

static const struct column raw_columns[] = { FIRST_COLUMNS,
					     { "TAG", "tag_text", CELL_TEXT },
					     { "MASK", "mask", CELL_TEXT },
					     LAST_COLUMNS,
					     {} };

static const struct column mpi_columns[] = { FIRST_COLUMNS,
					     { "COMMUNICATOR",
					       "communicator_text", CELL_TEXT },
					     { "TAG", "tag_text", CELL_TEXT },
					     LAST_COLUMNS,
					     {} };

static const char *raw_tag_text(const struct queue_entry *entry)
{
	if (entry->opcode == TGW_OP_FLUSH || entry->kind == TGW_CLASS_ACCESS)
		return NULL;
	if (entry->kind == TGW_CLASS_UNTAGGED)
		return "untagged";
	return (uint64_t)entry->mask ? tag_number(entry->tag & entry->mask) :
				       "any";
}

static const char *mpi_tag_text(const struct mpi_tag *mpi)
{
	if (mpi->any_tag)
		return "any";
	return mpi->collective ?:
				 text("%d%s", mpi->tag,
			      mpi->acknowledgment ? " (ack)" : "");
}

static void add_mpi_tag(json_t *row, const struct mpi_tag *mpi)
{
	json_t *object = json_object();

	set_number(object, "communicator", mpi->communicator);
	if (!mpi->any_tag)
		json_object_set_new(object, "tag", json_integer(mpi->tag));
	set_text(object, "collective", mpi->collective);
	set_flag(object, "acknowledgment", mpi->acknowledgment);
	json_object_set_new(row, "mpi", object);
}

static json_t *entry_row(const struct endpoint *endpoint,
			 const struct queue_entry *entry)
{
	const struct process *peer =
		entry->peer ? entry->peer->endpoint->process : NULL;
	json_t *row = entry_json(entry);
	struct mpi_tag mpi;
	bool is_mpi = decode_entry(endpoint, entry, &mpi);

	if (is_mpi)
		add_mpi_tag(row, &mpi);
	if (want_json) {
		if (peer)
			json_object_set_new(row, "peer", process_json(peer));
		return row;
	}

	set_text(row, "peer_name", peer ? peer->name : "any");
	set_text(row, "tag_text",
		 is_mpi ? mpi_tag_text(&mpi) : raw_tag_text(entry));
	if (is_mpi)
		set_text(row, "communicator_text",
			 mpi.communicator ? text("%u", mpi.communicator) :
					    "world");
	return row;
}

/* Hands each row to @take, queue by queue. What is too new to have one comes first. */
static void visit_rows(const struct endpoint *endpoint,
		       void (*take)(void *taker, json_t *row), void *taker)
{
	const void *mark = text_mark();

	for (int queue = -1; queue <= TGW_QUEUE_PROBE; queue++) {
		for_each_of(entry, endpoint->entries, endpoint->entry_count) {
			if (entry->queue == queue)
				take(taker, entry_row(endpoint, entry));
			release_texts_since(mark);
		}
	}
}

static void stream_row(void *stream, json_t *row)
{
	stream_item(stream, row);
}

static void stream_endpoint(struct stream *stream,
			    const struct endpoint *endpoint)
{
	json_t *head = process_json(endpoint->process);

	set_number(head, "id", endpoint->id);
	set_number(head, "left_out", entries_left_out(endpoint));
	stream_begin_object(stream, head, "entries");
	visit_rows(endpoint, stream_row, stream);
	stream_end_object(stream);
	json_decref(head);
}

struct table {
	const struct column *columns;
	json_t *rows;
};

static void add_to_table(void *taker, json_t *row)
{
	struct table *table = taker;

	if (json_array_size(table->rows) == TABLE_ROWS) {
		print_table(table->columns, table->rows);
		json_array_clear(table->rows);
	}
	json_array_append_new(table->rows, row);
}

static void print_endpoint(const struct endpoint *endpoint, bool first)
{
	const struct process *process = endpoint->process;
	struct table table = { process->layout == TAGS_RAW ? raw_columns :
							     mpi_columns,
			       json_array() };
	uint64_t left_out = entries_left_out(endpoint);

	printf("%s%s, endpoint %" PRIu64 "%s\n", first ? "" : "\n",
	       process->full_name, endpoint->id,
	       endpoint->entry_count || left_out ? "" : ": nothing is queued");
	visit_rows(endpoint, add_to_table, &table);
	print_table(table.columns, table.rows);
	json_decref(table.rows);
	if (left_out)
		printf("and %" PRIu64 " more; see --limit\n", left_out);
}

/* An MPI rank has endpoints that it hardly uses. */
static bool is_worth_showing(const struct endpoint *endpoint)
{
	const struct endpoint *first = endpoint->process->endpoints;

	for_each_in(other, first)
		if (other->entry_count)
			return endpoint->entry_count;
	return endpoint == first;
}

int queues_main(int argc, char **argv)
{
	struct subject subject = { .limit = DEFAULT_LIMIT };
	struct stream stream = { .indented = true };
	struct snapshot snapshot;
	size_t shown = 0;
	int option;

	while ((option = next_option(argc, argv, options, usage)))
		parse_subject_option(&subject, option);
	snapshot = load_subject(&subject, argc, argv, false);
	if (want_json)
		stream_begin_array(&stream);
	for_each_in(process, snapshot.processes) {
		if (!process->selected)
			continue;
		for_each_in(endpoint, process->endpoints)
			if (want_json)
				stream_endpoint(&stream, endpoint);
			else if (is_worth_showing(endpoint))
				print_endpoint(endpoint, !shown++);
	}
	if (want_json)
		stream_end_array(&stream);
	return 0;
}
