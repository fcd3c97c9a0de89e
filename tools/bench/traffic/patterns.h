/* SPDX-License-Identifier: MIT */
/*
 * The patterns. A back end includes this after it has defined struct operation,
 * start_send(), start_receive() and finish(), so that those are inlined.
 */
#ifndef PATTERNS_H
#define PATTERNS_H

#include "traffic.h"

/* Operations in flight on each side of a stream, as in ucx_perftest. */
#define WINDOW 32
#define NEIGHBOURS (MAX_RANKS - 1)

enum {
	TAG_DATA,
	TAG_SIGNAL,
	TAG_STANDING
};

static struct operation sends[WINDOW], receives[WINDOW], standing;

static __always_inline void send_data(unsigned int slot, size_t size,
				      bool streaming)
{
	start_send(&sends[slot], !job.rank, TAG_DATA, job.out, size, streaming);
}

static __always_inline void receive_data(unsigned int slot, size_t size)
{
	start_receive(&receives[slot], !job.rank, TAG_DATA, job.in, size);
}

static void send_signal(unsigned int tag)
{
	start_send(sends, !job.rank, tag, job.out, 0, false);
	finish(sends);
}

/* Each receive is posted while the other side is busy with the last send. */
static __always_inline void bounce(size_t size, uint64_t steps, bool timed)
{
	if (job.rank)
		receive_data(0, size);
	for (uint64_t step = 0; step < steps; step++) {
		if (job.rank)
			finish(receives);
		else if (timed)
			note_trip(step);
		send_data(0, size, false);
		if (!job.rank || step + 1 < steps)
			receive_data(0, size);
		finish(sends);
		if (!job.rank)
			finish(receives);
	}
}

static void pingpong(size_t size, uint64_t steps)
{
	bounce(size, steps, false);
}

static void timed_trips(size_t size, uint64_t steps)
{
	bounce(size, steps, true);
}

static void stream_out(size_t size, uint64_t steps)
{
	for (uint64_t step = 0; step < steps + WINDOW; step++) {
		if (step >= WINDOW)
			finish(&sends[step % WINDOW]);
		if (step < steps)
			send_data(step % WINDOW, size, true);
	}
	start_receive(receives, 1, TAG_SIGNAL, job.in, 0);
	finish(receives);
}

static void stream_in(size_t size, uint64_t steps)
{
	for (uint64_t step = 0; step < steps + WINDOW; step++) {
		if (step >= WINDOW)
			finish(&receives[step % WINDOW]);
		if (step < steps)
			receive_data(step % WINDOW, size);
	}
	send_signal(TAG_SIGNAL);
}

static void stream(size_t size, uint64_t steps)
{
	if (job.rank)
		stream_in(size, steps);
	else
		stream_out(size, steps);
}

/* All the other ranks are neighbours. */
static void halo(size_t size, uint64_t steps)
{
	if (job.ranks != MAX_RANKS || size > job.longest / NEIGHBOURS)
		errx(2, "this needs %d ranks, and room for each", MAX_RANKS);
	while (steps--) {
		for (int i = 0; i < NEIGHBOURS; i++)
			start_receive(&receives[i],
				      (job.rank + NEIGHBOURS - i) % MAX_RANKS,
				      TAG_DATA, job.in + i * size, size);
		for (int i = 0; i < NEIGHBOURS; i++)
			start_send(&sends[i], (job.rank + 1 + i) % MAX_RANKS,
				   TAG_DATA, job.out + i * size, size, false);
		for (int i = 0; i < NEIGHBOURS; i++)
			finish(&receives[i]);
		for (int i = 0; i < NEIGHBOURS; i++)
			finish(&sends[i]);
	}
}

static void post_wildcard(void)
{
	start_receive(&standing, ANY_RANK, TAG_STANDING, job.in, 0);
}

static void end_wildcard(void)
{
	send_signal(TAG_STANDING);
	finish(&standing);
}

/* The two sides take turns, so that the meter sees no waiting. */
static void turns(size_t size, uint64_t steps)
{
	struct operation *own = job.rank ? receives : sends;

	while (steps--) {
		meter_start();
		for (int i = 0; job.rank && i < WINDOW; i++)
			receive_data(i, size);
		meter_stop();
		team_sum(0);
		meter_start();
		for (int i = 0; !job.rank && i < WINDOW; i++)
			send_data(i, size, true);
		meter_stop();
		team_sum(0);
		meter_start();
		for (int i = 0; i < WINDOW; i++)
			finish(&own[i]);
		meter_stop();
	}
}

const struct pattern patterns[] = {
	{ .name = "pingpong", .legs = 2, .run = pingpong },
	{ .name = "trips", .legs = 2, .run = timed_trips },
	{ .name = "stream", .legs = 1, .run = stream },
	{ .name = "halo", .legs = 1, .run = halo },
	{ .name = "wildcard",
	  .legs = 2,
	  .run = pingpong,
	  .before = post_wildcard,
	  .after = end_wildcard },
	{ .name = "turns", .legs = WINDOW, .run = turns },
	{}
};

#endif /* PATTERNS_H */
