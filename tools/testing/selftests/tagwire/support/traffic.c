// SPDX-License-Identifier: MIT
#include <signal.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "link.h"
#include "process.h"
#include "region.h"
#include "traffic.h"

#define MESSAGES 16
#define ADDS 8
/* A round ends after the next has started. */
#define ROUNDS_AT_ONCE 2
/* The region is a page for the sum, and slots that the rounds put to in turn. */
#define SLOTS 4
#define SLOT_SIZE (40 * KIB + 1)

#define STANDOFF_TAG 0x57a
#define STANDOFF_HALF (2 * MIB)

struct round {
	struct op *sends[MESSAGES], *recvs[MESSAGES], *adds[ADDS], *put, *get;
};

struct faulter {
	void (*fault)(void);
	atomic_bool done;
};

static atomic_uint rounds_ended;

static size_t message_length(uint64_t tag)
{
	static const size_t longer[] = { BUFFERED_LENGTH, 70 * KIB, 20 * KIB,
					 KIB };
	uint64_t index = tag % MESSAGES;

	return tag % 100 + (index % 4 ? 0 : longer[index / 4]);
}

static struct tgw_place slot_of(const struct region *region, uint64_t number)
{
	return place_in(region, PAGE + number % SLOTS * SLOT_SIZE);
}

/* Any tag matches, so the order shows. */
static void start_round(struct side *self, const struct region *theirs,
			struct round *round, uint64_t number)
{
	for (int i = 0; i < MESSAGES; i++) {
		uint64_t tag = number * MESSAGES + i;

		round->recvs[i] = start_masked(self, self->peer, tag, 0,
					       message_length(tag));
		round->sends[i] = start_send(self, tag, message_length(tag), 0);
		if (i < ADDS)
			round->adds[i] = start_fetch(self, place_in(theirs, 0),
						     TGW_ATOMIC_ADD, 1, 0);
	}
	round->put =
		start_put(self, slot_of(theirs, number), number, SLOT_SIZE, 0);
	if (number >= ROUNDS_AT_ONCE)
		round->get = start_get(self,
				       slot_of(theirs, number - ROUNDS_AT_ONCE),
				       SLOT_SIZE, 0);
}

static void finish_round(struct side *self, struct round *round,
			 uint64_t number)
{
	for (int i = 0; i < MESSAGES; i++) {
		uint64_t tag = number * MESSAGES + i;

		finish_recv(self, round->recvs[i], tag, message_length(tag));
		finish_send(self, round->sends[i]);
	}
	for (int i = 0; i < ADDS; i++)
		require_equal(number * ADDS + i,
			      finish_fetch(self, round->adds[i]));
	finish_put(self, round->put);
	if (number >= ROUNDS_AT_ONCE)
		finish_get(self, round->get, number - ROUNDS_AT_ONCE);
	rounds_ended++;
}

void await_round(void)
{
	for (int i = 0; i <= ROUNDS_AT_ONCE; i++) {
		unsigned int ended = rounds_ended;

		/* Every wait of a round has a deadline of its own. */
		while (rounds_ended == ended)
			nap(5 * MILLISECOND);
	}
}

void sever_in_traffic(void)
{
	await_round();
	sever_link();
}

static void *run_fault(void *arg)
{
	struct faulter *faulter = arg;

	if (faulter->fault)
		faulter->fault();
	await_round();
	faulter->done = true;
	return NULL;
}

static bool both_say(struct side *self, bool yes)
{
	tell(self, yes);
	return hear(self) && yes;
}

/* Returns how many there were. */
static uint64_t run_rounds(struct side *self, const struct region *theirs,
			   void (*fault)(void))
{
	struct faulter faulter = { .fault = fault };
	struct round rounds[ROUNDS_AT_ONCE];
	uint64_t last = 0;
	pthread_t thread;

	start_round(self, theirs, &rounds[0], 0);
	require(!pthread_create(&thread, NULL, run_fault, &faulter));
	for (; !both_say(self, faulter.done); last++) {
		start_round(self, theirs, &rounds[(last + 1) % ROUNDS_AT_ONCE],
			    last + 1);
		finish_round(self, &rounds[last % ROUNDS_AT_ONCE], last);
	}
	finish_round(self, &rounds[last % ROUNDS_AT_ONCE], last);
	require(!pthread_join(thread, NULL));
	return last + 1;
}

void keep_busy(struct side *self, void (*fault)(void))
{
	const size_t length = PAGE + SLOTS * SLOT_SIZE;
	uint64_t *sum = map_fresh(length), rounds;
	struct region ours = open_region(self, sum, length, BOTH_RIGHTS),
		      theirs;
	struct tgw_message extra;

	tell_bytes(self, &ours, sizeof(ours));
	hear_bytes(self, &theirs, sizeof(theirs));
	theirs.peer = self->peer;
	rounds = run_rounds(self, &theirs, fault);

	/* Whatever was repeated is ahead of this. */
	round_trip(self, UINT32_MAX, 8);
	require_equal(rounds * ADDS, *sum);
	require_equal(-ENOMSG, tgw_probe(self->ep, self->peer, tgw_tag64(0),
					 TGW_MASK_ANY, 0, 0, &extra));
	barrier(self);
	require_equal(0, tgw_deregister(self->ep, ours.key));
	require(!munmap(sum, length));
}

void start_standoff(struct side *self, struct standoff *standoff)
{
	uint64_t pulled = link_counter("bytes_pulled");

	standoff->source = map_fresh(2 * STANDOFF_HALF);
	fill(standoff->source, STANDOFF_HALF, STANDOFF_TAG);
	standoff->stall =
		stall(standoff->source + STANDOFF_HALF, STANDOFF_HALF);
	standoff->recv = start_recv(self, STANDOFF_TAG, 2 * STANDOFF_HALF);
	barrier(self);
	post_send(self, STANDOFF_TAG, standoff->source, 2 * STANDOFF_HALF,
		  &standoff->send);
	require_pending(self, standoff->recv);
	eventually(link_counter("bytes_pulled") > pulled);
	barrier(self);
}

void end_standoff(struct side *self, struct standoff *standoff, int status)
{
	const uint8_t *bytes = standoff->recv->buffer;

	end_stall(standoff->stall);
	require_equal(status, await_request(self, &standoff->send));
	require_equal(status, await_request(self, &standoff->recv->request));
	if (status) {
		take_loss(self, status);
	} else {
		verify(bytes, STANDOFF_HALF, STANDOFF_TAG);
		require(!memcmp(bytes, standoff->source, 2 * STANDOFF_HALF));
	}
	free(standoff->recv);
	require(!munmap(standoff->source, 2 * STANDOFF_HALF));
}

void stop_in_standoff(struct side *self, int status)
{
	struct standoff standoff;

	meet(self, NULL);
	start_standoff(self, &standoff);
	if (self->leader)
		raise(SIGSTOP);
	barrier(self);
	end_standoff(self, &standoff, status);
}
