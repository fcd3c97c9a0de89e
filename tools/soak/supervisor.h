/* SPDX-License-Identifier: MIT */
/* Each host's supervisor starts, disturbs and watches its workers. */
#ifndef SOAK_SUPERVISOR_H
#define SOAK_SUPERVISOR_H

#include <sys/types.h>

#include "board.h"

struct supervisor {
	/* To and from the other host's. */
	int input, output;
	/* Exchanges with it so far. */
	uint64_t round;
	uint64_t random;
	pid_t pids[SEATS_PER_HOST];
	struct tally tally;
};

/* The seat of this host's worker number @worker. */
static inline unsigned int seat_of(unsigned int worker)
{
	return board->settings.host * SEATS_PER_HOST + worker;
}

/* Returns the exit status. The first host's also reports. */
int supervise(int input, int output);
__attribute__((noreturn)) void work(unsigned int seat);

/* Once a round: ends and starts the disturbances that are due. */
void disturb(struct supervisor *self);
/* Ends them all. */
void restore_calm(struct supervisor *self);

#endif /* SOAK_SUPERVISOR_H */
