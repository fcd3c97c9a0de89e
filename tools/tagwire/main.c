// SPDX-License-Identifier: MIT
/* The tagwire command. */
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "config.h"
#include "output.h"
#include "perf.h"
#include "rail.h"
#include "run.h"
#include "text.h"

static const struct command {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "ps", ps_main,
	  "list endpoints, with their processes and queue depths" },
	{ "queues", queues_main,
	  "list what endpoints have posted, hold and not finished" },
	{ "why", why_main,
	  "say what a process waits for, and the likely cause" },
	{ "dump", dump_main, "write this host's state, for why --from" },
	{ "stats", stats_main, "show counters, also for Prometheus" },
	{ "top", top_main, "show each endpoint's rates, live" },
	{ "links", links_main, "list the links to other hosts" },
	{ "monitor", monitor_main, "print links' changes as they happen" },
	{ "ping", ping_main, "test the way to another host over a rail" },
	{ "doctor", doctor_main,
	  "check this host's set-up, and say how to fix it" },
	{ "rail", rail_main, "add, delete and list the network interfaces" },
	{ "config", config_main, "check or apply /etc/tagwire.conf" },
	{ "run", run_main, "run an MPI job on tagwire" },
	{ "perf", perf_main, "measure latency, message rate and bandwidth" },
	{}
};

static void print_help(FILE *to)
{
	fputs("usage: tagwire COMMAND [ARGUMENT...]\n"
	      "       tagwire --help | --version\n\n",
	      to);
	for (const struct command *c = commands; c->name; c++)
		fprintf(to, "  %-8s %s\n", c->name, c->summary);
	fputs("\nEach command takes --help. The exit status is 1 after a failure, 2 after misuse,\n"
	      "and 3 if why, ping or doctor found trouble.\n",
	      to);
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return EXIT_MISUSE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		print_help(stdout);
		return 0;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("tagwire " TAGWIRE_VERSION_STRING);
		return 0;
	}
	for (const struct command *c = commands; c->name; c++)
		if (!strcmp(argv[1], c->name)) {
			command_name = c->name;
			return c->main(argc - 1, argv + 1);
		}

	fprintf(stderr, "tagwire: unknown command \"%s\"; try tagwire --help\n",
		harmless(argv[1]));
	return EXIT_MISUSE;
}

int main(int argc, char **argv)
{
	int status;

	output_init();
	status = run(argc, argv);
	if (fflush(stdout) || ferror(stdout)) {
		perror("tagwire: cannot write the output");
		return 1;
	}
	return status;
}
