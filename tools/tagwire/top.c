// SPDX-License-Identifier: MIT
/* "tagwire top": each endpoint's rates. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "commands.h"
#include "counters.h"
#include "query.h"
#include "selection.h"
#include "text.h"

#define CLEAR_SCREEN "\033[H\033[2J"
/* The summary, an empty line, the titles and the cursor. */
#define OTHER_LINES 4

static const char usage[] =
	"usage: tagwire top [OPTION...] [PID...]\n"
	"\n"
	"Shows each endpoint's messages, accesses and data per second, the busiest first.\n"
	"DATA leaves out short messages in lanes and short local accesses.\n"
	"\n"
	"  -i, --interval SECONDS between updates (1)\n"
	"  -n, --count N          exit after so many\n" CGROUP_HELP
	"  -j, --json             write an object on a line for each update\n";

static const struct option options[] = {
	{ "interval", required_argument, NULL, 'i' },
	{ "count", required_argument, NULL, 'n' },
	CGROUP_OPTION,
	{}
};

static const struct column columns[] = {
	{ "PID", "pid", CELL_NUMBER },
	{ "USER", "user", CELL_TEXT },
	{ "STATE", "state", CELL_TEXT },
	{ "SENT/s", "sent_per_second", CELL_NUMBER },
	{ "RECEIVED/s", "received_per_second", CELL_NUMBER },
	{ "ACCESSES/s", "accesses_per_second", CELL_NUMBER },
	{ "DATA/s", "bytes_per_second", CELL_BYTES },
	{ "POSTED", "posted", CELL_NUMBER },
	{ "UNEXPECTED", "unexpected", CELL_NUMBER },
	{ "COMMAND", "command", CELL_TEXT },
	{}
};

enum rate {
	SENT,
	RECEIVED,
	ACCESSES,
	BYTES,
	NO_RATE
};

static const char *const rate_keys[NO_RATE] = {
	[SENT] = "sent_per_second",
	[RECEIVED] = "received_per_second",
	[ACCESSES] = "accesses_per_second",
	[BYTES] = "bytes_per_second",
};

struct line {
	json_t *row;
	double operations;
};

static enum rate rate_of(const char *counter)
{
	const char *operation, *path;

	if (!strcmp(counter, "lane_sent"))
		return SENT;
	if (!strcmp(counter, "arrived") || !strcmp(counter, "lane_received"))
		return RECEIVED;
	if (!strcmp(counter, "direct"))
		return ACCESSES;
	if (!split_counter(counter, &operation, &path))
		return NO_RATE;
	if (!strcmp(path, "bytes"))
		return BYTES;
	return !strcmp(operation, "send") || !strcmp(operation, "active") ?
		       SENT :
		       ACCESSES;
}

/* @earlier is NULL for a new endpoint. */
static struct line add_rates(json_t *endpoint, const json_t *earlier,
			     double seconds)
{
	const json_t *before = json_object_get(earlier, "counters");
	double rates[NO_RATE + 1] = {};
	const char *name;
	json_t *count;

	json_object_foreach(json_object_get(endpoint, "counters"), name,
			    count) {
		uint64_t now = json_integer_value(count),
			 then = get_number(before, name);

		/* A process keeps its counts of lanes itself, and can lower them. */
		if (now > then)
			rates[rate_of(name)] += (now - then) / seconds;
	}
	for (int rate = 0; rate < NO_RATE; rate++)
		json_object_set_new(endpoint, rate_keys[rate],
				    json_real(rates[rate]));
	return (struct line){ endpoint,
			      rates[SENT] + rates[RECEIVED] + rates[ACCESSES] };
}

static int busiest_first(const void *a, const void *b)
{
	const struct line *x = a, *y = b;

	if (x->operations != y->operations)
		return x->operations < y->operations ? 1 : -1;
	return get_number(x->row, "id") > get_number(y->row, "id") ? 1 : -1;
}

static json_t *rank_endpoints(const json_t *now, const json_t *before,
			      double seconds)
{
	size_t count = json_array_size(now);
	struct line *lines = allocate(count, sizeof(*lines));
	json_t *rows = json_array();

	for (size_t i = 0; i < count; i++) {
		json_t *endpoint = json_array_get(now, i);

		lines[i] = add_rates(endpoint,
				     find_endpoint(before,
						   get_number(endpoint, "id")),
				     seconds);
	}
	qsort(lines, count, sizeof(*lines), busiest_first);
	for (size_t i = 0; i < count; i++)
		json_array_append(rows, lines[i].row);
	free(lines);
	return rows;
}

static void print_screen(const char *time, json_t *rows)
{
	struct winsize size;
	bool terminal = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);

	printf("%s%s  %s\n\n", terminal ? CLEAR_SCREEN : "", time,
	       counted(json_array_size(rows), "endpoint"));
	while (terminal && size.ws_row > OTHER_LINES &&
	       json_array_size(rows) + OTHER_LINES > size.ws_row)
		json_array_remove(rows, json_array_size(rows) - 1);
	print_table(columns, rows);
	if (!terminal)
		putchar('\n');
	flush_output();
}

static void show(json_t *rows)
{
	json_t *update = json_object();

	set_time_now(update, "time");
	json_object_set_new(update, "endpoints", rows);
	if (want_json)
		print_json_line(update);
	else
		print_screen(get_text(update, "time"), rows);
	json_decref(update);
}

int top_main(int argc, char **argv)
{
	uint64_t interval = NS_PER_SECOND, left = UINT64_MAX, then;
	struct selection selection = {};
	json_t *before;
	int option;

	while ((option = next_option(argc, argv, options, usage))) {
		if (option == 'i')
			interval = seconds_argument("--interval", optarg, 0.01);
		else if (option == 'n')
			left = number_argument("--count", optarg, 1,
					       UINT32_MAX);
		else
			selection.cgroup = optarg;
	}
	select_pids(&selection, argc, argv);
	then = monotonic_ns();
	before = keep_selected(&selection, query_endpoints());
	expect_selected(&selection);

	for (; left; left--) {
		json_t *endpoints;
		uint64_t now;

		sleep_for(interval);
		now = monotonic_ns();
		endpoints = keep_selected(&selection, query_endpoints());
		show(rank_endpoints(endpoints, before,
				    (double)(now - then) / NS_PER_SECOND));
		json_decref(before);
		before = endpoints;
		then = now;
		release_texts();
	}
	return 0;
}
