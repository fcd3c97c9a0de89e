/* SPDX-License-Identifier: MIT */
/*
 * The traffic-* programs: the same patterns of messages on each library. One
 * is a common main() with one back end. Every failure ends the whole job.
 */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include <err.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_RANKS 7
#define ANY_RANK (-1)
/* The longest address that a library may have. */
#define ADDRESS_BYTES 4096

struct job {
	int rank;
	int ranks;
	/* Give up the CPU after a poll that found nothing. */
	bool yield;
	/* Each holds the longest message. Both are within @memory. */
	char *out, *in;
	size_t longest;
	char *memory;
	size_t memory_size;
};

extern struct job job;

struct pattern {
	const char *name;
	/* A step is this many messages, one after another. */
	unsigned int legs;
	/* Every rank calls this alike. It ends on rank 0 when all is done. */
	void (*run)(size_t size, uint64_t steps);
	/* Optional: around a run, and not timed. */
	void (*before)(void);
	void (*after)(void);
};

/* The back end. The last pattern has no name. */
extern const struct pattern patterns[];
void library_open(void *address);
void library_close(void);
void library_add_peer(int rank, const void *address);
/* Optional: makes @count more peers, which talk to this rank and fall silent. */
void library_add_idle_peers(unsigned int count) __attribute__((weak));

/* team.c: the sockets over which rank 0 directs the others. */
void team_join(const char *host, unsigned int port, int first, int count);
void team_leave(void);
void team_broadcast(int root, void *bytes, size_t length);
/* Also a barrier. */
double team_sum(double value);

/* meter.c */
uint64_t nanoseconds(void);
/* Marks the start of a round trip. */
void note_trip(uint64_t step);
double median_trip(uint64_t steps);
/* These count from their first call, and fail if this host cannot count. */
bool count_system_calls(uint64_t *count);
bool count_packets(uint64_t *count);
bool count_instructions(uint64_t *count);
/* The instructions between each start and stop are added up. */
void meter_start(void);
void meter_stop(void);
uint64_t meter_total(void);

static inline void found_nothing(void)
{
	if (job.yield)
		sched_yield();
}

/* For libraries that know no source: the top half of the tag has it. */
static inline uint64_t tag_from(int rank, unsigned int tag)
{
	return (uint64_t)rank << 32 | tag;
}

static inline uint64_t bits_ignored_from(int rank)
{
	return rank == ANY_RANK ? ~(uint64_t)UINT32_MAX : 0;
}

#endif /* TRAFFIC_H */
