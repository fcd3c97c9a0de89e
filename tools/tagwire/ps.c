// SPDX-License-Identifier: MIT
/* "tagwire ps": the endpoints. */
#include "commands.h"
#include "process.h"
#include "query.h"
#include "selection.h"

static const char usage[] =
	"usage: tagwire ps [OPTION...] [PID...]\n"
	"\n"
	"Lists endpoints: your own, or everybody's with CAP_NET_ADMIN. POSTED counts the\n"
	"receives that lack a message, UNEXPECTED the messages that lack a receive, and\n"
	"UNFINISHED the other operations. MEMORY is the kernel's.\n"
	"\n" CGROUP_HELP JSON_HELP;

static const struct option options[] = { CGROUP_OPTION, {} };

static const struct column columns[] = {
	{ "PID", "pid", CELL_NUMBER },
	{ "RANK", "rank", CELL_NUMBER },
	{ "ENDPOINT", "id", CELL_NUMBER },
	{ "USER", "user", CELL_TEXT },
	{ "STATE", "state", CELL_TEXT },
	{ "PEERS", "peer_count", CELL_NUMBER },
	{ "POSTED", "posted", CELL_NUMBER },
	{ "UNEXPECTED", "unexpected", CELL_NUMBER },
	{ "UNFINISHED", "unfinished", CELL_NUMBER },
	{ "MEMORY", "memory_bytes", CELL_BYTES },
	{ "COMMAND", "command", CELL_TEXT },
	{}
};

int ps_main(int argc, char **argv)
{
	struct selection selection = {};
	json_t *endpoints, *endpoint;

	while (next_option(argc, argv, options, usage))
		selection.cgroup = optarg;
	select_pids(&selection, argc, argv);
	endpoints = keep_selected(&selection, query_endpoints());
	expect_selected(&selection);
	for_each_item(endpoint, endpoints)
		add_process_mpi(endpoint);
	print_rows(columns, endpoints);
	return 0;
}
