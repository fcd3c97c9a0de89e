// SPDX-License-Identifier: MIT
#include <string.h>

#include "input.h"

/* Opening and closing endpoints costs as much as a hundred steps. */
#define FRESH_STEPS 384
#define STRETCH 48
#define MUTATIONS_MAX 64
#define RUN_MAX 16

static const struct step *current;
static unsigned int bytes_used;

void run_step(const struct step *step)
{
	current = step;
	bytes_used = 0;
	actions[step->action].run();
}

unsigned int pick(unsigned int bound)
{
	return current->bytes[bytes_used++ % STEP_BYTES] % bound;
}

bool one_in(unsigned int count)
{
	return pick(count) == count - 1;
}

uint64_t pick_edge(void)
{
	static const uint8_t powers[] = { 0,  1,  3,  4,  6,  7,  8,  9,  10,
					  12, 14, 15, 16, 24, 31, 32, 47, 63 };
	static const int8_t nudges[] = { 0, -1, 1, -2 };
	uint64_t edge = UINT64_C(1) << pick_from(powers);

	edge += pick_from(nudges);
	return one_in(4) ? -edge : edge;
}

void spoil(void *object, size_t size)
{
	uint64_t value;
	size_t width;

	if (!one_in(8))
		return;
	width = (size_t)1 << pick(4);
	value = pick_edge();
	if (width <= size)
		memcpy(object + pick(size / width) * width, &value, width);
}

static uint8_t draw_action(enum target target, uint64_t *random)
{
	unsigned int total = 0, ticket;
	uint8_t i;

	for (i = 0; actions[i].name; i++)
		total += actions[i].weight[target];
	ticket = draw(random, total);
	for (i = 0; ticket >= actions[i].weight[target]; i++)
		ticket -= actions[i].weight[target];
	return i;
}

static void draw_step(struct step *step, enum target target, uint64_t *random)
{
	step->action = draw_action(target, random);
	for (int i = 0; i < STEP_BYTES; i++)
		step->bytes[i] = draw(random, 4) ? draw(random, 256) : 0;
}

/* Many bugs take several steps of one kind, so each stretch favours one action. */
void generate(struct input *input, enum target target, uint64_t *random)
{
	uint8_t favourite = 0;

	input->count = FRESH_STEPS;
	for (unsigned int i = 0; i < input->count; i++) {
		if (i % STRETCH == 0)
			favourite = draw_action(target, random);
		draw_step(&input->steps[i], target, random);
		if (!draw(random, 4))
			input->steps[i].action = favourite;
	}
}

/* Pushes steps off the end if need be. */
static void insert(struct input *input, unsigned int at, struct step step)
{
	if (at >= STEPS_MAX)
		return;
	if (input->count < STEPS_MAX)
		input->count++;
	memmove(&input->steps[at + 1], &input->steps[at],
		(input->count - 1 - at) * sizeof(step));
	input->steps[at] = step;
}

static void erase(struct input *input, unsigned int at)
{
	if (at >= input->count || input->count == 1)
		return;
	memmove(&input->steps[at], &input->steps[at + 1],
		(--input->count - at) * sizeof(input->steps[0]));
}

static void mutate_once(struct input *input, const struct input *donor,
			enum target target, uint64_t *random)
{
	unsigned int at = draw(random, input->count);
	unsigned int from = draw(random, donor->count);
	unsigned int run = 1 + draw(random, RUN_MAX);
	struct step step = input->steps[at];

	switch (draw(random, 8)) {
	case 0:
		draw_step(&step, target, random);
		insert(input, at, step);
		break;
	case 1:
		while (run--)
			insert(input, at, step);
		break;
	case 2:
		while (run-- && from < donor->count)
			insert(input, at++, donor->steps[from++]);
		break;
	case 3:
	case 4:
		while (run--)
			erase(input, at);
		break;
	default:
		/* Most actions use only their first bytes. */
		while (run--) {
			from = draw(random, 1 + draw(random, STEP_BYTES));
			input->steps[at].bytes[from] = draw(random, 256);
			at = draw(random, input->count);
		}
	}
}

void mutate(struct input *input, const struct input *donor, enum target target,
	    uint64_t *random)
{
	for (uint64_t left = 1 + draw(random, MUTATIONS_MAX); left; left--)
		mutate_once(input, donor, target, random);
}

static const char digits[] = "0123456789abcdef";

void write_input(FILE *file, const struct input *input)
{
	char text[2 * STEP_BYTES + 1] = "";

	for (unsigned int i = 0; i < input->count; i++) {
		const struct step *step = &input->steps[i];

		for (size_t at = 0; at < STEP_BYTES; at++) {
			text[2 * at] = digits[step->bytes[at] / 16];
			text[2 * at + 1] = digits[step->bytes[at] % 16];
		}
		fprintf(file, "%s %s\n", actions[step->action].name, text);
	}
	fputc('\n', file);
	require(!fflush(file));
}

static bool parse_step(char *line, struct step *step)
{
	const char *name = strtok(line, " "), *text = strtok(NULL, "\n");

	if (!text || strspn(text, digits) != 2 * sizeof(step->bytes))
		return false;
	for (size_t at = 0; at < STEP_BYTES; at++)
		step->bytes[at] = (strchr(digits, text[2 * at]) - digits) * 16 +
				  (strchr(digits, text[2 * at + 1]) - digits);
	for (step->action = 0; actions[step->action].name; step->action++)
		if (!strcmp(actions[step->action].name, name))
			return true;
	return false;
}

void read_input(FILE *file, struct input *input)
{
	char line[4 * STEP_BYTES];

	input->count = 0;
	while (fgets(line, sizeof(line), file) && line[0] != '\n') {
		if (input->count == STEPS_MAX)
			die("an input has at most %d steps", STEPS_MAX);
		if (!parse_step(line, &input->steps[input->count++]))
			die("line %u is not a step", input->count);
	}
	if (!input->count)
		die("the input is empty");
}
