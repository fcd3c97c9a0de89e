/* SPDX-License-Identifier: MIT */
/* The command line of "tagwire perf". */
#ifndef PERF_OPTIONS_H
#define PERF_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* The server holds its client to the same bounds. */
#define PERF_SIZE_MAX (64ULL << 30)
#define PERF_COUNT_MAX (1ULL << 40)
#define PERF_WINDOW_MAX 4096
#define PERF_SPIN_MAX 10000000

#define PERF_SIZES 128
#define PERF_SHALLOW 16

enum perf_format {
	PERF_TABLE,
	PERF_CSV,
	PERF_JSON
};

struct perf_options {
	/* A bit for each of perf_kinds. */
	unsigned int tests;
	bool match;
	uint64_t sizes[PERF_SIZES];
	unsigned int nr_sizes;
	/* Zero for as many as fit in @nanoseconds. */
	uint64_t count;
	uint64_t nanoseconds;
	unsigned int window;
	unsigned int chain;
	unsigned int depth;
	/* As in struct tgw_options. */
	int32_t spin_us;
	bool no_lanes;
	bool check;
	bool dmabuf;
	enum perf_format format;
	/* Even if standard error is no terminal. */
	bool progress;
	/* This process's CPU, then its child's. */
	unsigned int cpus[2];
	unsigned int nr_cpus;
	const char *listen;
	const char *connect;
	unsigned int port;
};

/* Exits after --help, and with status 2 after a mistake. */
void perf_parse_options(int argc, char **argv, struct perf_options *options);

#endif /* PERF_OPTIONS_H */
