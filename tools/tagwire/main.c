// SPDX-License-Identifier: MIT
/* The tagwire command. It exits with 1 after a failure, and 2 after misuse. */
#include <stdio.h>
#include <string.h>

#include "output.h"
#include "perf.h"
#include "rail.h"
#include "run.h"

static const struct command {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "rail", rail_main, "add, delete and list the network interfaces" },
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
	fputs("\nEach command takes --help.\n", to);
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return 2;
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
		argv[1]);
	return 2;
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
