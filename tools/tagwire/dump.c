// SPDX-License-Identifier: MIT
/* "tagwire dump": a snapshot of this host. */
#include <string.h>

#include "commands.h"
#include "dump.h"
#include "process.h"
#include "query.h"
#include "stream.h"
#include "text.h"

/* A process whose counters stand still for so long is not "moving". */
#define WATCH_NS (200 * NS_PER_MS)

static const char usage[] =
	"usage: tagwire dump [OPTION...] [PID...] >FILE\n"
	"\n"
	"Writes this host's endpoints, queues and links as one line of JSON, for\n"
	"\"tagwire why --from\" and \"tagwire queues --from\". It holds no payload or key.\n"
	"\n" CGROUP_HELP LIMIT_HELP "  -j, --json             indent it\n";

static const struct option options[] = { CGROUP_OPTION, LIMIT_OPTION, {} };

/* One that keeps trying a post that is refused does not get anywhere. */
static bool has_moved(const json_t *endpoint, const json_t *earlier)
{
	const json_t *before =
		find_endpoint(earlier, get_number(endpoint, "id"));
	const char *name;
	json_t *count;

	json_object_foreach(json_object_get(endpoint, "counters"), name, count)
		if (strcmp(name, "no_resource") &&
		    !json_equal(count,
				json_object_get(json_object_get(before,
								"counters"),
						name)))
			return true;
	return false;
}

struct dump take_dump(struct selection *detailed, bool with_others,
		      uint32_t limit)
{
	json_t *dump = json_pack("{ss si}", "format", DUMP_FORMAT, "version",
				 DUMP_VERSION);
	json_t *earlier = query_endpoints(), *endpoints, *endpoint;
	struct entry_list *entries;

	sleep_for(json_array_size(earlier) ? WATCH_NS : 0);
	set_time_now(dump, "time");
	json_object_update_new(dump, query_host());
	json_object_set_new(dump, "links", query_links());
	endpoints = query_endpoints();
	if (!with_others)
		endpoints = keep_selected(detailed, endpoints);
	entries = allocate(json_array_size(endpoints), sizeof(*entries));
	for_each_item(endpoint, endpoints) {
		set_flag(endpoint, "moving", has_moved(endpoint, earlier));
		add_process_mpi(endpoint);
		if (selects(detailed, get_number(endpoint, "pid"),
			    get_text(endpoint, "cgroup")))
			entries[endpoint_at] = query_queues(endpoint, limit);
	}
	json_object_set_new(dump, "endpoints", endpoints);
	json_decref(earlier);
	return (struct dump){ dump, entries };
}

static void print_dump(struct dump dump)
{
	json_t *endpoints =
		json_incref(json_object_get(dump.json, "endpoints"));
	struct stream stream = { .indented = want_json };
	const void *mark = text_mark();
	json_t *endpoint;

	json_object_del(dump.json, "endpoints");
	stream_begin_object(&stream, dump.json, "endpoints");
	for_each_item(endpoint, endpoints) {
		const struct entry_list *entries = &dump.entries[endpoint_at];

		stream_begin_object(&stream, endpoint, "entries");
		for (size_t i = 0; i < entries->count; i++) {
			stream_item(&stream, entry_json(&entries->at[i]));
			release_texts_since(mark);
		}
		stream_end_object(&stream);
	}
	stream_end_object(&stream);
}

/* A host that has nothing of the job is no failure: it still has a dump. */
int dump_main(int argc, char **argv)
{
	struct selection selection = {};
	uint32_t limit = DEFAULT_LIMIT;
	struct dump dump;
	int option;

	while ((option = next_option(argc, argv, options, usage))) {
		if (option == 'g')
			selection.cgroup = optarg;
		else
			limit = number_argument("--limit", optarg, 0,
						UINT32_MAX);
	}
	select_pids(&selection, argc, argv);
	dump = take_dump(&selection, false, limit);
	if (selection.pid_count)
		expect_selected(&selection);
	print_dump(dump);
	return 0;
}
