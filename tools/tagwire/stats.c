// SPDX-License-Identifier: MIT
/* "tagwire stats": the module's counters. */
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "counters.h"
#include "prometheus.h"
#include "query.h"
#include "selection.h"
#include "text.h"

static const char usage[] =
	"usage: tagwire stats [OPTION...] [PID...]\n"
	"\n"
	"Shows counts by operation and path: of this host since the module was loaded, or\n"
	"the sum over the endpoints of some processes.\n"
	"\n" CGROUP_HELP
	"  -p, --prometheus       write Prometheus's text format: the host and its links, or\n"
	"                         each endpoint of those processes\n"
	"  -e, --endpoints        with --prometheus: the host, and each endpoint too\n" JSON_HELP;

static const struct option options[] = {
	CGROUP_OPTION,
	{ "prometheus", no_argument, NULL, 'p' },
	{ "endpoints", no_argument, NULL, 'e' },
	{}
};

static const struct column operation_columns[] = {
	{ "OPERATION", "operation", CELL_TEXT },
	{ "SHORT", "short", CELL_NUMBER },
	{ "BUFFERED", "buffered", CELL_NUMBER },
	{ "ZERO-COPY", "zero_copy", CELL_NUMBER },
	{ "DATA", "bytes", CELL_BYTES },
	{}
};

static const struct column other_columns[] = {
	{ "COUNTER", "name", CELL_TEXT }, { "VALUE", "value", CELL_NUMBER }, {}
};

static json_t *row_for(json_t *rows, const char *operation)
{
	json_t *row;

	for_each_item(row, rows)
		if (has_text(row, "operation", operation))
			return row;
	row = json_pack("{ss}", "operation", operation);
	json_array_append_new(rows, row);
	return row;
}

static void print_counters(json_t *counters)
{
	json_t *operations = json_array(), *others = json_array(), *value;
	const char *name, *operation, *path;

	json_object_foreach(counters, name, value) {
		if (split_counter(name, &operation, &path))
			json_object_set(row_for(operations, operation), path,
					value);
		else
			json_array_append_new(others,
					      json_pack("{ss sO}", "name", name,
							"value", value));
	}
	print_table(operation_columns, operations);
	putchar('\n');
	print_table(other_columns, others);
}

static void count_only(json_t *host, const json_t *endpoints)
{
	json_t *sums = json_object(), *endpoint, *value;
	const char *name;

	for_each_item(endpoint, endpoints)
		json_object_foreach(json_object_get(endpoint, "counters"), name,
				    value)
			set_number(sums, name,
				   get_number(sums, name) +
					   json_integer_value(value));
	json_object_set_new(host, "counters", sums);
	set_number(host, "endpoint_count", json_array_size(endpoints));
}

int stats_main(int argc, char **argv)
{
	bool prometheus = false, each_endpoint = false, whole_host;
	struct selection selection = {};
	json_t *host, *endpoints = NULL;
	int option;

	while ((option = next_option(argc, argv, options, usage))) {
		if (option == 'g')
			selection.cgroup = optarg;
		prometheus |= option == 'p';
		each_endpoint |= option == 'e';
	}
	select_pids(&selection, argc, argv);
	if (prometheus && want_json)
		misuse("choose --prometheus or --json");
	if (each_endpoint && !prometheus)
		misuse("--endpoints goes with --prometheus");

	whole_host = selects_all(&selection);
	host = query_host();
	if (each_endpoint || !whole_host)
		endpoints = keep_selected(&selection, query_endpoints());
	expect_selected(&selection);
	if (!whole_host)
		count_only(host, endpoints);

	if (prometheus && whole_host)
		print_host_metrics(host, query_links());
	if (prometheus)
		print_endpoint_metrics(endpoints);
	else if (want_json)
		print_json(host);
	else
		print_counters(json_object_get(host, "counters"));
	return 0;
}
