// SPDX-License-Identifier: MIT
/*
 * Rank 0 reads orders, one a line, and answers each with lines of "WHAT VALUE"
 * and then "ready". Between orders the job sleeps, so several can take turns.
 *
 *   time PATTERN BYTES SECONDS    us, rate, bandwidth; for trips also median
 *   count PATTERN BYTES SECONDS   calls and packets for each message
 *   meter turns BYTES SECONDS     instructions for each message
 *   add idle-peers COUNT 0
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "traffic.h"

#define HUGE_PAGE (2UL << 20)
/* Huge pages that line up fight over QEMU's TLB, and copy several times slower. */
#define SKEW (37 * 4096UL)
#define LEAST_STEPS 2
#define MAX_PACES 128

struct order {
	char verb[16];
	char pattern[16];
	size_t size;
	double seconds;
};

/* How fast a pattern went when it last ran. */
struct pace {
	const struct pattern *pattern;
	size_t size;
	double step_seconds;
};

struct job job;

static void make_buffers(void)
{
	size_t each = (job.longest / HUGE_PAGE + 2) * HUGE_PAGE;

	job.memory_size = 2 * each;
	job.memory = aligned_alloc(HUGE_PAGE, job.memory_size);
	if (!job.memory)
		err(1, "cannot make the buffers");
	job.out = job.memory + 2 * job.rank * SKEW % HUGE_PAGE;
	job.in = job.memory + each + (2 * job.rank + 1) * SKEW % HUGE_PAGE;
	/* Untouched pages would all be the zero page, and always in cache. */
	memset(job.out, 0, job.longest);
	memset(job.in, 0, job.longest);
}

static void meet_peers(void)
{
	static char addresses[MAX_RANKS][ADDRESS_BYTES];

	library_open(addresses[job.rank]);
	for (int rank = 0; rank < job.ranks; rank++)
		team_broadcast(rank, addresses[rank], ADDRESS_BYTES);
	for (int rank = 0; rank < job.ranks; rank++)
		library_add_peer(rank, addresses[rank]);
	team_sum(0);
}

static struct pace *find_pace(const struct order *order)
{
	static struct pace paces[MAX_PACES];
	const struct pattern *pattern = patterns;

	while (pattern->name && strcmp(pattern->name, order->pattern))
		pattern++;
	if (!pattern->name || order->size > job.longest)
		errx(2, "cannot run %s with %zu bytes", order->pattern,
		     order->size);
	for (struct pace *pace = paces; pace < paces + MAX_PACES; pace++) {
		if (!pace->pattern)
			*pace = (struct pace){ pattern, order->size, 0 };
		if (pace->pattern == pattern && pace->size == order->size)
			return pace;
	}
	errx(2, "too many patterns and sizes");
}

/* Both ends of the last message to rank 1 must be this run's. */
static void check_arrival(const struct pace *pace, char mark)
{
	if (job.rank == 1 && pace->size &&
	    (job.in[0] != mark || job.in[pace->size - 1] != mark))
		errx(1, "%s delivered the wrong bytes", pace->pattern->name);
}

/* Rank 0's @steps count. The warm-up also wakes the others. */
static uint64_t run(struct pace *pace, uint64_t steps)
{
	const struct pattern *pattern = pace->pattern;
	static char mark;
	uint64_t start;

	mark++;
	for (size_t i = 0; pace->size && i < 2; i++)
		job.out[i * (pace->size - 1)] = mark;
	team_broadcast(0, &steps, sizeof(steps));
	if (pattern->before)
		pattern->before();
	pattern->run(pace->size, steps / 8 + 1);
	start = nanoseconds();
	pattern->run(pace->size, steps);
	pace->step_seconds = (nanoseconds() - start) / 1e9 / steps;
	if (pattern->after)
		pattern->after();
	check_arrival(pace, mark);
	return steps;
}

static uint64_t steps_for(const struct pace *pace, double seconds)
{
	return pace->step_seconds ? seconds / pace->step_seconds + LEAST_STEPS :
				    LEAST_STEPS;
}

/* A run that proves too short only corrects the pace. Returns the steps. */
static uint64_t run_for(struct pace *pace, double seconds)
{
	bool long_enough = false, first = !pace->step_seconds;
	uint64_t steps = 0;

	for (; !long_enough; first = false) {
		steps = run(pace, steps_for(pace, seconds));
		long_enough = !first &&
			      steps * pace->step_seconds > seconds / 3;
		team_broadcast(0, &long_enough, sizeof(long_enough));
	}
	return steps;
}

static void answer(const char *what, double value)
{
	if (!job.rank)
		printf("%s %g\n", what, value);
}

static void report_times(const struct pace *pace, uint64_t steps)
{
	double each = pace->step_seconds / pace->pattern->legs;

	answer("us", each * 1e6);
	answer("rate", 1 / each);
	answer("bandwidth", pace->size / each / 1e6);
	if (!strcmp(pace->pattern->name, "trips"))
		answer("median", median_trip(steps) / 2e3);
}

static bool all_can(bool (*count)(uint64_t *), uint64_t *value)
{
	return team_sum(count(value)) == job.ranks;
}

/* Counts over all ranks, for each message of a run and its warm-up. */
static void count_in(struct pace *pace, uint64_t steps, const char *what,
		     bool (*count)(uint64_t *))
{
	uint64_t before = 0, after = 0;

	if (!all_can(count, &before))
		return;
	steps = run(pace, steps);
	steps += steps / 8 + 1;
	count(&after);
	answer(what, team_sum(after - before) / steps / pace->pattern->legs);
}

static bool read_meter(uint64_t *count)
{
	if (!count_instructions(count))
		return false;
	*count = meter_total();
	return true;
}

static void obey(const struct order *order)
{
	struct pace *pace;
	uint64_t steps;

	if (!strcmp(order->verb, "add") && library_add_idle_peers) {
		library_add_idle_peers(order->size);
		team_sum(0);
		return;
	}
	pace = find_pace(order);
	steps = run_for(pace, order->seconds);
	if (!strcmp(order->verb, "time")) {
		report_times(pace, steps);
	} else if (!strcmp(order->verb, "count")) {
		count_in(pace, steps, "calls", count_system_calls);
		count_in(pace, steps, "packets", count_packets);
	} else if (!strcmp(order->verb, "meter")) {
		count_in(pace, steps, "instructions", read_meter);
	} else {
		errx(2, "unknown order '%s'", order->verb);
	}
}

static bool next_order(struct order *order)
{
	if (!job.rank) {
		puts("ready");
		if (scanf("%15s %15s %zu %lf", order->verb, order->pattern,
			  &order->size, &order->seconds) != 4)
			*order->verb = 0;
	}
	team_broadcast(0, order, sizeof(*order));
	return *order->verb;
}

static long parse(const char *text, long least, long most)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < least || value > most)
		errx(2, "'%s' is not a number from %ld to %ld", text, least,
		     most);
	return value;
}

int main(int argc, char **argv)
{
	const char *launched = getenv("OMPI_COMM_WORLD_RANK");
	struct order order = {};
	int first, count;

	if (argc != 7)
		errx(2, "takes HOST PORT LONGEST RANKS FIRST-RANK RANKS-HERE");
	setlinebuf(stdout);
	job.yield = getenv("TRAFFIC_YIELD");
	job.longest = parse(argv[3], 1, 1L << 30);
	job.ranks = parse(argv[4], 2, MAX_RANKS);
	first = parse(launched ?: argv[5], 0, job.ranks - 1);
	count = launched ? 1 : parse(argv[6], 1, job.ranks - first);
	team_join(argv[1], parse(argv[2], 1, UINT16_MAX - MAX_RANKS), first,
		  count);
	make_buffers();
	meet_peers();
	while (next_order(&order))
		obey(&order);
	team_leave();
	library_close();
	/* Not every library's destructors bear objects that are still open. */
	_exit(0);
}
