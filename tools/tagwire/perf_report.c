// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "output.h"
#include "perf_kinds.h"
#include "perf_report.h"
#include "text.h"

#define ERASE_LINE "\r\033[K"

/* The columns of CSV. A JSON row has those that apply to its test. */
static const char *const keys[] = {
	"test",		"bytes",      "count",	       "median_us",
	"mean_us",	"per_second", "mb_per_second", "client_calls",
	"server_calls", "queue",      "receive",       "depth",
};

static struct {
	const struct perf_options *options;
	json_t *rows;
	unsigned int started, total;
	uint64_t start;
	bool terminal;
} report;

static unsigned int count_rows(const struct perf_options *options)
{
	unsigned int rows = options->match ? PERF_MATCH_ROWS : 0;

	for (unsigned int test = 0; test < PERF_KINDS; test++)
		if (options->tests & 1U << test)
			rows += perf_kinds[test]->size ? 1 : options->nr_sizes;
	return rows;
}

void perf_report_begin(const struct perf_options *options)
{
	report.options = options;
	report.rows = json_array();
	report.total = count_rows(options);
	report.terminal = isatty(STDERR_FILENO);
	if (options->format == PERF_CSV)
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			printf("%s%c", keys[i],
			       i + 1 < COUNT_OF(keys) ? ',' : '\n');
}

void perf_report_end(void)
{
	if (report.options->format == PERF_JSON)
		print_json(report.rows);
	json_decref(report.rows);
}

/* With a fixed count, rows take too different times for a forecast. */
static const char *time_left(void)
{
	uint64_t each;

	if (!report.started || report.options->count)
		return "";
	each = (monotonic_ns() - report.start) / report.started;
	return text(", about %s left",
		    duration_text(each * (report.total - report.started)));
}

void perf_report_progress(const char *test, const char *row)
{
	if (!report.started)
		report.start = monotonic_ns();
	if (report.terminal || report.options->progress)
		fprintf(stderr, "[%u/%u] %s, %s%s%c", report.started + 1,
			report.total, test, row, time_left(),
			report.terminal ? '\r' : '\n');
	report.started++;
}

static void end_progress(void)
{
	if (report.terminal)
		fputs(ERASE_LINE, stderr);
}

/* No value of ours needs quotes. */
static void print_csv(const json_t *row)
{
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const json_t *value = json_object_get(row, keys[i]);

		if (json_is_real(value))
			printf("%.4f", json_real_value(value));
		else if (json_is_integer(value))
			printf("%" PRIu64, get_number(row, keys[i]));
		else
			fputs(get_text(row, keys[i]), stdout);
		putchar(i + 1 < COUNT_OF(keys) ? ',' : '\n');
	}
}

static void add_row(json_t *row)
{
	if (report.options->format == PERF_CSV)
		print_csv(row);
	json_array_append_new(report.rows, row);
}

void perf_report_heading(unsigned int test)
{
	const struct perf_options *options = report.options;
	const struct perf_kind *kind = perf_kinds[test];

	if (options->format != PERF_TABLE)
		return;
	printf("%s: %s", kind->name, kind->heading);
	if (!kind->legs)
		printf(", with a window of %u", options->window);
	if (kind->chains && options->chain > 1)
		printf(", in chains of %u", options->chain);
	printf("\n%10s %10s %11s %11s %10s %13s %13s\n", "bytes",
	       kind->legs ? "trips" : "messages",
	       kind->legs ? "median us" : "per second",
	       kind->legs ? "mean us" : "us each", "MB/s", "client calls",
	       "server calls");
}

void perf_report_run(const struct perf_run *run,
		     const struct perf_result *result)
{
	const struct perf_kind *kind = perf_kinds[run->test];
	double messages = (double)run->count * (kind->legs ?: 1);
	double mean_us = result->nanoseconds / 1e3 / messages;
	double figure = kind->legs ? result->median / 1e3 / kind->legs :
				     1e6 / mean_us;
	double calls[2] = { result->syscalls / messages,
			    result->server_syscalls / messages };

	end_progress();
	add_row(json_pack("{sssIsIsfsfsfsfsf}", "test", kind->name, "bytes",
			  (json_int_t)run->size, "count",
			  (json_int_t)run->count,
			  kind->legs ? "median_us" : "per_second", figure,
			  "mean_us", mean_us, "mb_per_second",
			  run->size / mean_us, "client_calls", calls[0],
			  "server_calls", calls[1]));
	if (report.options->format == PERF_TABLE)
		printf("%10" PRIu64 " %10" PRIu64
		       " %11.*f %11.3f %10.2f %13.4f %13.4f\n",
		       run->size, run->count, kind->legs ? 3 : 0, figure,
		       mean_us, run->size / mean_us, calls[0], calls[1]);
}

void perf_report_match_heading(void)
{
	if (report.options->format != PERF_TABLE)
		return;
	printf("match: microseconds to post, send and match, by queue depth\n");
	printf("%-11s %-11s %12u %12u %7s\n", "queue", "receive", PERF_SHALLOW,
	       report.options->depth, "ratio");
}

void perf_report_match(const struct perf_match_result *result)
{
	const double *us = result->microseconds;

	end_progress();
	for (int deep = 0; deep < 2; deep++)
		add_row(json_pack("{sssIsfsssssi}", "test", "match", "count",
				  (json_int_t)result->steps, "median_us",
				  us[deep], "queue", result->queue, "receive",
				  result->receive, "depth",
				  deep ? report.options->depth : PERF_SHALLOW));
	if (report.options->format == PERF_TABLE)
		printf("%-11s %-11s %12.3f %12.3f %7.2f\n", result->queue,
		       result->receive, us[0], us[1], us[1] / us[0]);
}
