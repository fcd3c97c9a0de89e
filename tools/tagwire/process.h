/* SPDX-License-Identifier: MIT */
/* What /proc adds to the module's account of an endpoint. */
#ifndef PROCESS_H
#define PROCESS_H

#include "output.h"
#include "words.h"

enum process_state {
	PROCESS_RUNNING,
	PROCESS_WAITING, /* asleep, and tagwire will wake it */
	PROCESS_SLEEPING,
	PROCESS_BLOCKED, /* no signal can wake it */
	PROCESS_STOPPED,
	PROCESS_TRACED,
	PROCESS_FROZEN,
	PROCESS_GONE,
	PROCESS_UNKNOWN,
};

extern const struct words process_state_words;

/* Adds "user" and "state". */
void add_process_state(json_t *endpoint);
/* Adds "mpi" and "rank", if its process has an MPI library that we know. */
void add_process_mpi(json_t *endpoint);

#endif /* PROCESS_H */
