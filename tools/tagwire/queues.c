// SPDX-License-Identifier: MIT
/* "tagwire queues": what each endpoint has posted, holds and has not finished. */
#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "subject.h"
#include "text.h"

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
	json_t *row = json_object();
	struct mpi_tag mpi;
	bool is_mpi = decode_entry(endpoint, entry, &mpi);

	set_text(row, "queue", word_for(&queue_words, entry->queue));
	set_text(row, "operation", word_for(&operation_words, entry->opcode));
	set_text(row, "class", word_for(&class_words, entry->kind));
	set_text(row, "tag", tag_hex(entry->tag));
	if (entry->mask != FULL_MASK)
		set_text(row, "mask", tag_hex(entry->mask));
	if (is_mpi)
		add_mpi_tag(row, &mpi);
	if (peer)
		json_object_set_new(row, "peer", process_json(peer));
	set_number(row, "length", entry->length);
	set_number(row, "age_ms", entry->age_ms);
	set_text(row, "place", word_for(&place_words, entry->place));
	set_text(row, "waits_for", word_for(&wait_words, entry->wait));
	json_object_set_new(row, "flags",
			    flag_array(&entry_flag_words, entry->flags));
	if (want_json)
		return row;

	set_text(row, "peer_name", peer ? peer->name : "any");
	set_text(row, "tag_text",
		 is_mpi ? mpi_tag_text(&mpi) : raw_tag_text(entry));
	if (is_mpi)
		set_text(row, "communicator_text",
			 mpi.communicator ? text("%u", mpi.communicator) :
					    "world");
	return row;
}

static json_t *endpoint_json(const struct endpoint *endpoint)
{
	json_t *object = process_json(endpoint->process);
	json_t *rows = json_array();

	set_number(object, "id", endpoint->id);
	/* What is too new to have a queue comes first. */
	for (int queue = -1; queue <= TGW_QUEUE_PROBE; queue++)
		for_each_of(entry, endpoint->entries, endpoint->entry_count)
			if (entry->queue == queue)
				json_array_append_new(rows, entry_row(endpoint,
								      entry));
	set_number(object, "left_out", entries_left_out(endpoint));
	json_object_set_new(object, "entries", rows);
	return object;
}

static void print_endpoint(const struct endpoint *endpoint,
			   const json_t *object, bool first)
{
	const struct process *process = endpoint->process;

	printf("%s%s, endpoint %" PRIu64 "%s\n", first ? "" : "\n",
	       process->full_name, endpoint->id,
	       endpoint->entry_count ? "" : ": nothing is queued");
	print_table(process->layout == TAGS_RAW ? raw_columns : mpi_columns,
		    json_object_get(object, "entries"));
	if (entries_left_out(endpoint))
		printf("and %" PRIu64 " more; see --limit\n",
		       entries_left_out(endpoint));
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
	json_t *objects = json_array();
	struct snapshot snapshot;
	int option;

	while ((option = next_option(argc, argv, options, usage)))
		parse_subject_option(&subject, option);
	snapshot = load_subject(&subject, argc, argv, false);
	for_each_in(process, snapshot.processes) {
		if (!process->selected)
			continue;
		for_each_in(endpoint, process->endpoints) {
			json_t *object;

			if (!want_json && !is_worth_showing(endpoint))
				continue;
			object = endpoint_json(endpoint);
			if (!want_json)
				print_endpoint(endpoint, object,
					       !json_array_size(objects));
			json_array_append_new(objects, object);
		}
	}
	if (want_json)
		print_json(objects);
	return 0;
}
