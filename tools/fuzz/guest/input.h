/* SPDX-License-Identifier: MIT */
/*
 * An input is a list of steps. A step is an action and the bytes from which that
 * makes its choices, so any mutation of an input is a valid input. Zero is always
 * the most ordinary choice.
 */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <stdio.h>

#include "support/base.h"

#define STEP_BYTES 48
#define STEPS_MAX 512

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum target {
	TARGET_RINGS,
	TARGET_NETLINK,
	TARGETS
};

struct action {
	const char *name;
	void (*run)(void);
	/* How often each target chooses it. */
	uint8_t weight[TARGETS];
};

/* Ends with one that has no name. */
extern const struct action actions[];

struct step {
	uint8_t action;
	uint8_t bytes[STEP_BYTES];
};

struct input {
	unsigned int count;
	struct step steps[STEPS_MAX];
};

void run_step(const struct step *step);

/* The choices of the step that is running. @bound is at most 256. */
unsigned int pick(unsigned int bound);
bool one_in(unsigned int count);
#define pick_from(array) ((array)[pick(COUNT(array))])
/* A number at or near a limit. */
uint64_t pick_edge(void);
/* Now and then, makes one field of @object wrong. */
void spoil(void *object, size_t size);

void generate(struct input *input, enum target target, uint64_t *random);
void mutate(struct input *input, const struct input *donor, enum target target,
	    uint64_t *random);

/* As text, a step to a line. Reading stops at the first empty one. */
void write_input(FILE *file, const struct input *input);
void read_input(FILE *file, struct input *input);

#endif /* FUZZ_INPUT_H */
