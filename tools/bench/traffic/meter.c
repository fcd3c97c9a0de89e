// SPDX-License-Identifier: MIT
/* Clocks and counters. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "traffic.h"

#define TRIPS 2048
#define SYSCALL_EVENT "/sys/kernel/tracing/events/raw_syscalls/sys_enter/id"

static uint64_t trip_starts[TRIPS];
static uint64_t metered, meter_started;

uint64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void note_trip(uint64_t step)
{
	trip_starts[step % TRIPS] = nanoseconds();
}

static int compare(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

/* Of the last trips. There were at least two. */
double median_trip(uint64_t steps)
{
	uint64_t trips[TRIPS] = {};
	size_t count = 0;

	while (--steps && count < TRIPS - 1)
		trips[count++] = trip_starts[steps % TRIPS] -
				 trip_starts[(steps - 1) % TRIPS];
	qsort(trips, count, sizeof(*trips), compare);
	count /= 2;
	return trips[count];
}

static bool read_number(const char *path, uint64_t *number)
{
	FILE *file = path ? fopen(path, "r") : NULL;
	bool found = file && fscanf(file, "%" SCNu64, number) == 1;

	if (file)
		fclose(file);
	return found;
}

/* Of this thread, in user space and in the kernel. */
static bool read_event(int *fd, uint32_t type, uint64_t event, uint64_t *count)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = type,
					.config = event };

	if (*fd < 0)
		*fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	return *fd >= 0 && read(*fd, count, sizeof(*count)) == sizeof(*count);
}

bool count_system_calls(uint64_t *count)
{
	static uint64_t event;
	static int fd = -1;

	return (event || read_number(SYSCALL_EVENT, &event)) &&
	       read_event(&fd, PERF_TYPE_TRACEPOINT, event, count);
}

/* Those that this host has sent. */
bool count_packets(uint64_t *count)
{
	return read_number(getenv("TRAFFIC_PACKET_COUNTER"), count);
}

bool count_instructions(uint64_t *count)
{
	static int fd = -1;

	if (!getenv("TRAFFIC_CLOCK_COUNTS_INSTRUCTIONS"))
		return read_event(&fd, PERF_TYPE_HARDWARE,
				  PERF_COUNT_HW_INSTRUCTIONS, count);
	*count = nanoseconds();
	return true;
}

void meter_start(void)
{
	count_instructions(&meter_started);
}

/* A second reading tells what the first one cost. */
void meter_stop(void)
{
	uint64_t stopped = 0, again = 0;

	count_instructions(&stopped);
	count_instructions(&again);
	metered += (stopped - meter_started) - (again - stopped);
}

uint64_t meter_total(void)
{
	return metered;
}
