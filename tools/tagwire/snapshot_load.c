// SPDX-License-Identifier: MIT
/*
 * Reads dumps, which anybody may have written. Keys that we do not know are
 * passed over, and so are words, for the sake of later releases.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "snapshot.h"
#include "text.h"

/* Its nanoseconds still fit in 64 bits. */
#define AGE_MS_MAX (1ULL << 43)

/* A value, and the way to it for a complaint. */
struct node {
	const json_t *json;
	const struct node *parent;
	/* In the parent's array of this name; at the top, the file. */
	const char *name;
	size_t index;
};

static const char *path_of(const struct node *node)
{
	if (!node->parent)
		return text("%s: ", node->name);
	return text("%s.%s[%zu]", path_of(node->parent), node->name,
		    node->index);
}

static _Noreturn void reject(const struct node *node, const char *key,
			     const char *problem)
{
	fail("%s.%s %s", path_of(node), key, problem);
}

static bool has(const struct node *node, const char *key)
{
	return json_object_get(node->json, key);
}

static const struct node *need(const struct node *node, const char *key)
{
	if (!has(node, key))
		reject(node, key, "is missing");
	return node;
}

/* What is absent reads as 0, "" or empty. */
static uint64_t number_in(const struct node *node, const char *key,
			  uint64_t max)
{
	const json_t *value = json_object_get(node->json, key);

	if (value &&
	    (!json_is_integer(value) || json_integer_value(value) < 0 ||
	     get_number(node->json, key) > max))
		reject(node, key,
		       text("must be a whole number from 0 to %" PRIu64, max));
	return json_integer_value(value);
}

static const char *string_in(const struct node *node, const char *key)
{
	if (has(node, key) && !json_is_string(json_object_get(node->json, key)))
		reject(node, key, "must be a string");
	return get_text(node->json, key);
}

static bool boolean(const struct node *node, const char *key)
{
	if (has(node, key) &&
	    !json_is_boolean(json_object_get(node->json, key)))
		reject(node, key, "must be true or false");
	return get_flag(node->json, key);
}

static const json_t *array_in(const struct node *node, const char *key)
{
	if (has(node, key) && !json_is_array(json_object_get(node->json, key)))
		reject(node, key, "must be an array");
	return json_object_get(node->json, key);
}

static struct node item(const struct node *node, const char *key, size_t index)
{
	struct node child = { json_array_get(array_in(node, key), index), node,
			      key, index };

	if (!json_is_object(child.json))
		fail("%s must be an object", path_of(&child));
	return child;
}

static __uint128_t hex(const struct node *node, const char *key,
		       __uint128_t max)
{
	__uint128_t value;

	if (!parse_tag(string_in(need(node, key), key), &value) || value > max)
		reject(node, key,
		       text("must be from \"0x0\" to \"%s\"", tag_hex(max)));
	return value;
}

static int word(const struct node *node, const char *key,
		const struct words *words)
{
	return value_of(words, string_in(need(node, key), key));
}

static uint32_t flags(const struct node *node, const struct words *words)
{
	uint32_t set = 0;
	json_t *flag;

	for_each_item(flag, array_in(node, "flags")) {
		int bit;

		if (!json_is_string(flag))
			reject(node, "flags", "must hold strings");
		bit = value_of(words, json_string_value(flag));
		if (bit >= 0)
			set |= 1U << bit;
	}
	return set;
}

/* As set_time_now() writes it. */
static int64_t time_ms(const struct node *node)
{
	struct tm parts = {};
	const char *rest = strptime(string_in(need(node, "time"), "time"),
				    "%Y-%m-%dT%H:%M:%S.", &parts);

	if (!rest || strspn(rest, "0123456789") != 3 || strcmp(rest + 3, "Z"))
		reject(node, "time",
		       "must be like \"2026-01-31T12:00:00.000Z\"");
	return timegm(&parts) * 1000 + strtol(rest, NULL, 10);
}

static struct link load_link(struct node node)
{
	return (struct link){
		.incarnation = hex(&node, "incarnation", UINT64_MAX),
		.address = harmless(string_in(&node, "address")),
		.state = word(&node, "state", &link_status_words),
		.silence_ms = number_in(&node, "silence_ms", AGE_MS_MAX),
	};
}

static struct peer load_peer(struct node node)
{
	return (struct peer){
		.number =
			number_in(need(&node, "number"), "number", UINT32_MAX),
		.incarnation = hex(&node, "incarnation", UINT64_MAX),
		.id = number_in(need(&node, "id"), "id", INT64_MAX),
		.address = harmless(string_in(&node, "address")),
		.pid = number_in(&node, "pid", INT32_MAX),
		.state = word(&node, "state", &peer_state_words),
		.error = has(&node, "error") ?
				 errno_value(string_in(&node, "error")) :
				 0,
		.flags = flags(&node, &pair_flag_words),
		.held_messages = number_in(&node, "held_messages", INT64_MAX),
	};
}

static int by_number(const void *a, const void *b)
{
	const struct peer *x = a, *y = b;

	return (x->number > y->number) - (x->number < y->number);
}

static void load_peers(const struct node *node, struct endpoint *endpoint)
{
	size_t count = json_array_size(array_in(node, "peers"));
	struct peer *peers = allocate(count, sizeof(*peers));

	for (size_t i = 0; i < count; i++)
		peers[i] = load_peer(item(node, "peers", i));
	qsort(peers, count, sizeof(*peers), by_number);
	for (size_t i = 1; i < count; i++)
		if (peers[i].number == peers[i - 1].number)
			reject(node, "peers",
			       text("has number %u twice", peers[i].number));
	endpoint->peers = peers;
	endpoint->peer_count = count;
}

static struct queue_entry load_entry(struct node node)
{
	return (struct queue_entry){
		.tag = hex(&node, "tag", FULL_MASK),
		.mask = has(&node, "mask") ? hex(&node, "mask", FULL_MASK) :
					     FULL_MASK,
		.length = number_in(&node, "length", INT64_MAX),
		.age_ms =
			number_in(need(&node, "age_ms"), "age_ms", AGE_MS_MAX),
		.peer_number = has(&node, "peer") ?
				       number_in(&node, "peer", UINT32_MAX) :
				       TGW_PEER_ANY,
		.flags = flags(&node, &entry_flag_words),
		.queue = word(&node, "queue", &queue_words),
		.place = word(&node, "place", &place_words),
		.wait = word(&node, "waits_for", &wait_words),
		.opcode = word(&node, "operation", &operation_words),
		.kind = word(&node, "class", &class_words),
	};
}

/*
 * An entry that the kernel has yet to read may name a peer that was never used,
 * or any number at all. All of those get one peer, of which nothing is known.
 */
static const struct peer *unknown_peer(void)
{
	static struct process process = { .unseen = true,
					  .index = SIZE_MAX,
					  .rank = NO_RANK,
					  .state = PROCESS_UNKNOWN,
					  .name = "a new peer",
					  .full_name = "a new peer" };
	static const struct endpoint endpoint = { .process = &process };
	static const struct peer peer = { .number = TGW_PEER_ANY,
					  .endpoint = &endpoint };

	return &peer;
}

static const struct peer *peer_numbered(const struct endpoint *endpoint,
					uint32_t number)
{
	const struct peer wanted = { .number = number };

	if (number == TGW_PEER_ANY)
		return NULL;
	return bsearch(&wanted, endpoint->peers, endpoint->peer_count, sizeof(wanted), by_number) ?:
		       unknown_peer();
}

static struct entry_list load_entries(const struct node *node)
{
	size_t count = json_array_size(array_in(node, "entries"));
	struct queue_entry *entries = allocate(count, sizeof(*entries));

	for (size_t i = 0; i < count; i++)
		entries[i] = load_entry(item(node, "entries", i));
	return (struct entry_list){ entries, count, count };
}

static void give_entries(struct endpoint *endpoint, struct entry_list entries)
{
	endpoint->entries = entries.at;
	endpoint->entry_count = entries.count;
	for_each_of(entry, entries.at, entries.count)
		entry->peer = peer_numbered(endpoint, entry->peer_number);
}

static struct process load_process(const struct node *node,
				   const struct host *host)
{
	int state = word(node, "state", &process_state_words);
	int layout = value_of(&layout_words, string_in(node, "mpi"));

	return (struct process){
		.host = host,
		.pid = number_in(node, "pid", INT32_MAX),
		.command = harmless(string_in(node, "command")),
		.cgroup = harmless(string_in(node, "cgroup")),
		.state = state < 0 ? PROCESS_UNKNOWN : state,
		.layout = layout < 0 ? TAGS_RAW : layout,
		.rank = has(node, "rank") ?
				(int32_t)number_in(node, "rank", INT32_MAX) :
				NO_RANK,
		.moving = boolean(node, "moving"),
	};
}

static void load_endpoint(struct snapshot *snapshot, struct node node,
			  const struct host *host,
			  const struct entry_list *entries)
{
	struct endpoint *endpoint = allocate(1, sizeof(*endpoint));
	struct process process = load_process(&node, host);
	const struct endpoint *twin;

	*endpoint = (struct endpoint){
		.incarnation = hex(&node, "incarnation", UINT64_MAX),
		.id = number_in(need(&node, "id"), "id", INT64_MAX),
		.flags = flags(&node, &endpoint_flag_words),
		.unreaped = number_in(&node, "unreaped", UINT32_MAX),
		.held_messages = number_in(&node, "held_messages", INT64_MAX),
		.held_bytes = number_in(&node, "held_bytes", INT64_MAX),
		.budget_messages =
			number_in(&node, "budget_messages", INT64_MAX),
		.budget_bytes = number_in(&node, "budget_bytes", INT64_MAX),
	};
	for (size_t queue = 0; queue < COUNT_OF(endpoint->depths); queue++)
		endpoint->depths[queue] =
			number_in(&node, word_for(&queue_words, queue),
				  UINT32_MAX);
	load_peers(&node, endpoint);
	give_entries(endpoint, entries ? *entries : load_entries(&node));
	twin = add_endpoint(snapshot, endpoint, &process);
	if (twin)
		fail("%s is also in %s; give one dump of %s", path_of(&node),
		     twin->process->host->file, host->name);
}

void load_dump(struct snapshot *snapshot, struct dump dump, const char *file)
{
	const struct node top = { .json = dump.json, .name = file };
	struct host *host = allocate(1, sizeof(*host));
	uint64_t version;

	if (!has_text(dump.json, "format", DUMP_FORMAT))
		fail("%s was not written by \"tagwire dump\"", file);
	version = number_in(need(&top, "version"), "version", INT64_MAX);
	if (version != DUMP_VERSION)
		fail("%s is a dump of version %" PRIu64
		     ", and this tagwire reads version %d",
		     file, version, DUMP_VERSION);
	*host = (struct host){
		.name = harmless(string_in(need(&top, "host"), "host")),
		.file = file,
		.incarnation = hex(&top, "incarnation", UINT64_MAX),
		.time_ms = time_ms(&top),
		.link_count = json_array_size(array_in(&top, "links")),
		.next = snapshot->hosts,
	};
	snapshot->hosts = host;
	host->links = allocate(host->link_count, sizeof(*host->links));
	for (size_t i = 0; i < host->link_count; i++)
		host->links[i] = load_link(item(&top, "links", i));
	need(&top, "endpoints");
	for (size_t i = 0; i < json_array_size(array_in(&top, "endpoints"));
	     i++)
		load_endpoint(snapshot, item(&top, "endpoints", i), host,
			      dump.entries ? &dump.entries[i] : NULL);
}

static bool has_more(FILE *stream, const char *file)
{
	int next;

	do
		next = getc(stream);
	while (isspace(next));
	if (ferror(stream))
		fail("cannot read %s: %m", file);
	return ungetc(next, stream) != EOF;
}

void load_file(struct snapshot *snapshot, const char *file)
{
	FILE *stream = strcmp(file, "-") ? fopen(file, "re") : stdin;
	unsigned int count = 0;

	if (!stream)
		fail("cannot open %s: %m", file);
	while (has_more(stream, file)) {
		const char *name = count++ ? text("%s, dump %u", file, count) :
					     file;
		json_error_t error;
		json_t *dump = json_loadf(stream,
					  JSON_DISABLE_EOF_CHECK |
						  JSON_REJECT_DUPLICATES,
					  &error);

		if (!dump)
			fail("%s is not a dump's JSON: line %d, column %d: %s",
			     name, error.line, error.column, error.text);
		load_dump(snapshot, (struct dump){ .json = dump }, name);
		json_decref(dump);
	}
	if (!count)
		fail("%s is empty", file);
	fclose(stream);
}
