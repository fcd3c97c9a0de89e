// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "perf_kinds.h"
#include "perf_options.h"

#define DEPTH_MAX 1000000

static const char usage[] =
	"usage: tagwire perf [OPTION...] [TEST...]                  on this host\n"
	"       tagwire perf --listen ADDRESS [--port N] [--cpus N] serve one client\n"
	"       tagwire perf --connect HOST [OPTION...] [TEST...]   be that client\n"
	"\n"
	"Tests (pingpong and stream by default):\n"
	"  pingpong   one-way latency and bandwidth, with one message in flight\n"
	"  stream     message rate and bandwidth, with a window of them in flight\n"
	"  put, get, fetch-add, active\n"
	"             the latency of that operation, or of an active message\n"
	"  put-stream, get-stream, fetch-add-stream, active-stream\n"
	"             their rate and bandwidth\n"
	"  match      what a match in the module costs, in a short and a deep queue\n"
	"\n"
	"  -s, --size LIST      sizes such as 8,4K,1M; A:B doubles from A up to B\n"
	"                       (8,256,4K,64K,1M)\n"
	"  -t, --time SECONDS   about how long each row takes to measure (0.5)\n"
	"  -n, --count N        round trips, messages or matches, instead of a time\n"
	"  -w, --window N       streams: operations in flight on each side (32)\n"
	"      --chain N        *-stream: posts to submit at once, with TGW_MORE (1)\n"
	"  -d, --depth N        match: entries in the deep queue (100000)\n"
	"  -c, --check          write and verify every byte, which takes time\n"
	"      --dmabuf         pingpong, stream: use dma-bufs, from /dev/udmabuf\n"
	"      --no-lanes       leave all local matching to the module\n"
	"      --spin US        how long a wait spins before it sleeps\n"
	"      --cpus A[,B]     the CPU for each process on this host (the first two\n"
	"                       allowed; a client or server is not pinned)\n"
	"  -p, --port N         TCP port for the set-up; 0 lets a server choose (7470)\n"
	"      --csv            write the results as CSV\n"
	"  -j, --json           write them as JSON, at the end\n"
	"      --progress       report progress on standard error, even if that is not\n"
	"                       a terminal\n"
	"\n"
	"MB is 10^6 bytes. \"calls\" are one side's system calls per message.\n";

enum {
	OPT_CHAIN = LONG_ONLY,
	OPT_DMABUF,
	OPT_NO_LANES,
	OPT_SPIN,
	OPT_CPUS,
	OPT_CSV,
	OPT_PROGRESS,
	OPT_LISTEN,
	OPT_CONNECT
};

static const struct option long_options[] = {
	{ "size", required_argument, NULL, 's' },
	{ "time", required_argument, NULL, 't' },
	{ "count", required_argument, NULL, 'n' },
	{ "window", required_argument, NULL, 'w' },
	{ "chain", required_argument, NULL, OPT_CHAIN },
	{ "depth", required_argument, NULL, 'd' },
	{ "check", no_argument, NULL, 'c' },
	{ "dmabuf", no_argument, NULL, OPT_DMABUF },
	{ "no-lanes", no_argument, NULL, OPT_NO_LANES },
	{ "spin", required_argument, NULL, OPT_SPIN },
	{ "cpus", required_argument, NULL, OPT_CPUS },
	{ "listen", required_argument, NULL, OPT_LISTEN },
	{ "connect", required_argument, NULL, OPT_CONNECT },
	{ "port", required_argument, NULL, 'p' },
	{ "csv", no_argument, NULL, OPT_CSV },
	{ "progress", no_argument, NULL, OPT_PROGRESS },
	{}
};

/* Decimal, with an optional K, M or G. */
static uint64_t parse_number(const char *option, const char *text, uint64_t min,
			     uint64_t max)
{
	static const char units[] = "KMG";
	unsigned int shift = 0;
	const char *unit;
	uint64_t value;
	char *end;

	/* An overflow gives a value above any @max. */
	value = strtoull(text, &end, 10);
	unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	if (unit) {
		shift = 10 * (unit - units + 1);
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || value > max >> shift ||
	    value << shift < min)
		misuse("--%s takes a number from %" PRIu64 " to %" PRIu64
		       ", not '%s'",
		       option, min, max, text);
	return value << shift;
}

static void add_sizes(struct perf_options *options, char *range)
{
	const char *first = strsep(&range, ":");
	uint64_t size = parse_number("size", first, 0, PERF_SIZE_MAX);
	uint64_t last = size;

	if (range)
		last = parse_number("size", range, size, PERF_SIZE_MAX);
	for (; size <= last; size = size ? 2 * size : 1) {
		if (options->nr_sizes == PERF_SIZES)
			misuse("--size takes at most %d sizes", PERF_SIZES);
		options->sizes[options->nr_sizes++] = size;
	}
}

static void parse_sizes(struct perf_options *options, char *list)
{
	options->nr_sizes = 0;
	while (list)
		add_sizes(options, strsep(&list, ","));
}

static void parse_cpus(struct perf_options *options, char *list)
{
	for (options->nr_cpus = 0; list; options->nr_cpus++) {
		if (options->nr_cpus == 2)
			misuse("--cpus takes at most two CPUs");
		options->cpus[options->nr_cpus] =
			parse_number("cpus", strsep(&list, ","), 0,
				     CPU_SETSIZE - 1);
	}
}

static void parse_option(struct perf_options *options, int option, char *value)
{
	switch (option) {
	case 's':
		parse_sizes(options, value);
		break;
	case 't':
		options->nanoseconds = seconds_argument("--time", value, 0.001);
		break;
	case 'n':
		options->count =
			parse_number("count", value, 1, PERF_COUNT_MAX);
		break;
	case 'w':
		options->window =
			parse_number("window", value, 1, PERF_WINDOW_MAX);
		break;
	case OPT_CHAIN:
		options->chain =
			parse_number("chain", value, 1, PERF_WINDOW_MAX);
		break;
	case 'd':
		options->depth =
			parse_number("depth", value, PERF_SHALLOW, DEPTH_MAX);
		break;
	case 'c':
		options->check = true;
		break;
	case OPT_DMABUF:
		options->dmabuf = true;
		break;
	case OPT_NO_LANES:
		options->no_lanes = true;
		break;
	case OPT_SPIN:
		/* To the library, zero is the default and negative is none. */
		options->spin_us =
			(int)parse_number("spin", value, 0, PERF_SPIN_MAX) ?:
									     -1;
		break;
	case OPT_CPUS:
		parse_cpus(options, value);
		break;
	case OPT_LISTEN:
		options->listen = value;
		break;
	case OPT_CONNECT:
		options->connect = value;
		break;
	case 'p':
		options->port = parse_number("port", value, 0, UINT16_MAX);
		break;
	case OPT_CSV:
		options->format = PERF_CSV;
		break;
	case OPT_PROGRESS:
		options->progress = true;
		break;
	}
}

static void add_test(struct perf_options *options, const char *name)
{
	for (unsigned int test = 0; test < PERF_KINDS; test++) {
		if (strcmp(name, perf_kinds[test]->name) != 0)
			continue;
		if (options->dmabuf && !perf_kinds[test]->dmabuf)
			misuse("--dmabuf is for pingpong and stream, not %s",
			       name);
		options->tests |= 1U << test;
		return;
	}
	if (strcmp(name, "match"))
		misuse("no test is called '%s'", name);
	options->match = true;
}

static void check_roles(const struct perf_options *options, bool for_client)
{
	bool networked = options->listen || options->connect;

	if (options->listen && for_client)
		misuse("--listen takes only --port and --cpus; the client chooses the rest");
	if (options->connect && options->match)
		misuse("match runs in one process; leave out --connect");
	if (networked && options->nr_cpus == 2)
		misuse("--cpus takes one CPU for a client or server");
	if (!networked && options->nr_cpus == 1)
		misuse("--cpus takes two CPUs on one host, as in 0,1");
}

void perf_parse_options(int argc, char **argv, struct perf_options *options)
{
	bool for_client = false;
	int option;

	*options = (struct perf_options){
		.sizes = { 8, 256, 4 << 10, 64 << 10, 1 << 20 },
		.nr_sizes = 5,
		.nanoseconds = 500000000,
		.window = 32,
		.chain = 1,
		.depth = 100000,
		.port = 7470,
	};

	while ((option = next_option(argc, argv, long_options, usage))) {
		parse_option(options, option, optarg);
		if (option != OPT_LISTEN && option != OPT_CPUS && option != 'p')
			for_client = true;
	}

	if (want_json && options->format == PERF_CSV)
		misuse("choose --csv or --json");
	if (want_json)
		options->format = PERF_JSON;
	if (optind == argc) {
		add_test(options, perf_pingpong.name);
		add_test(options, perf_tagged_stream.name);
	}
	for (int i = optind; i < argc; i++)
		add_test(options, argv[i]);
	check_roles(options, for_client || want_json || optind < argc);
}
