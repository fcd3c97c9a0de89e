// SPDX-License-Identifier: MIT
/* "tagwire links" and "tagwire monitor": the links to other hosts. */
#include <errno.h>
#include <stdio.h>
#include <tagwire.h>

#include "commands.h"
#include "query.h"
#include "text.h"

static const char links_usage[] =
	"usage: tagwire links [OPTION...]\n"
	"\n"
	"Lists the links to other hosts. PAIRS counts the pairs of endpoints that use one,\n"
	"CREDITS the packets that it may send now, and RTT is its latest round trip.\n"
	"\n" JSON_HELP;

static const char monitor_usage[] =
	"usage: tagwire monitor [OPTION...]\n"
	"\n"
	"Prints a line whenever a link comes up, loses its connection, goes to rest or is\n"
	"lost.\n"
	"\n"
	"  -n, --count N          exit after so many events\n"
	"  -j, --json             write an object on a line for each\n";

static const struct column columns[] = {
	{ "HOST", "address", CELL_TEXT },
	{ "RAIL", "rail", CELL_TEXT },
	{ "TRANSPORT", "transport", CELL_TEXT },
	{ "STATE", "state", CELL_TEXT },
	{ "PAIRS", "pairs", CELL_NUMBER },
	{ "CREDITS", "credits", CELL_NUMBER },
	{ "UNACKED", "unacked", CELL_NUMBER },
	{ "RTT", "rtt_us", CELL_MICROSECONDS },
	{ "RESENDS", "resends", CELL_NUMBER },
	{ "RECONNECTS", "reconnects", CELL_NUMBER },
	{ "ERROR", "error", CELL_TEXT },
	{}
};

int links_main(int argc, char **argv)
{
	next_option(argc, argv, NULL, links_usage);
	expect_no_operands(argc, argv);
	print_rows(columns, query_links());
	return 0;
}

static void print_event(json_t *link)
{
	int error = errno_value(get_text(link, "error"));

	set_time_now(link, "time");
	if (want_json) {
		print_json_line(link);
		return;
	}
	printf("%s %s %s", get_text(link, "time"), get_text(link, "address"),
	       get_text(link, "state"));
	if (has_text(link, "state", "up"))
		printf(" on %s over %s", get_text(link, "rail"),
		       get_text(link, "transport"));
	if (error)
		printf(": %s", error == ETIME ? "nothing needed it" :
						tgw_strerror(error));
	putchar('\n');
	flush_output();
}

int monitor_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "count", required_argument, NULL, 'n' }, {}
	};
	uint64_t left = UINT64_MAX;

	while (next_option(argc, argv, options, monitor_usage))
		left = number_argument("--count", optarg, 1, UINT32_MAX);
	expect_no_operands(argc, argv);
	join_group(TGW_GENL_GROUP_LINKS);
	while (left) {
		struct answer events = next_events(&link_schema);

		if (events.error)
			remark("some events were lost; see tagwire links");
		for (size_t i = 0; left && i < json_array_size(events.rows);
		     i++, left--)
			print_event(json_array_get(events.rows, i));
		json_decref(events.rows);
		release_texts();
	}
	return 0;
}
