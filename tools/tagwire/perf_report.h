/* SPDX-License-Identifier: MIT */
/* What "tagwire perf" prints: progress, and results in each format. */
#ifndef PERF_REPORT_H
#define PERF_REPORT_H

#include "perf_traffic.h"

/* The rows of the match test: each kind of receive, on both queues. */
#define PERF_MATCH_ROWS 8

struct perf_match_result {
	const char *queue;
	const char *receive;
	uint64_t steps;
	/* In the shallow queue, and in the deep one. */
	double microseconds[2];
};

/* @options must last until perf_report_end(). */
void perf_report_begin(const struct perf_options *options);
void perf_report_end(void);

/* A row is about to be measured. */
void perf_report_progress(const char *test, const char *row);

void perf_report_heading(unsigned int test);
void perf_report_run(const struct perf_run *run,
		     const struct perf_result *result);
void perf_report_match_heading(void);
void perf_report_match(const struct perf_match_result *result);

#endif /* PERF_REPORT_H */
