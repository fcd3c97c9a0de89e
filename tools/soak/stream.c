// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "worker.h"

/* Longer than any message that is buffered. */
#define FRAGILE_LENGTH (64 * KIB)
/* Only a run of short messages keeps a lane open, or fills a packet. */
#define BURST_PERIOD 256
#define BURST_START 24

size_t draw_length(uint64_t *random, size_t longest)
{
	static const size_t edges[] = { 1,   8,	      32,	64,
					256, 4 * KIB, 16 * KIB, 32 * KIB };
	uint64_t chance = draw(random, 1000);
	size_t length;

	if (chance < 600)
		length = draw(random, 256);
	else if (chance < 820)
		length = draw(random, 4 * KIB);
	else if (chance < 900)
		length = edges[draw(random, COUNT_OF(edges))] +
			 draw(random, 3) - 1;
	else if (chance < 950)
		length = draw(random, 32 * KIB);
	else if (chance < 998)
		length = draw(random, 128 * KIB);
	else
		length = draw(random, LONGEST_MESSAGE);
	return length < longest ? length : longest;
}

struct plan plan_message(uint64_t from, uint64_t to, enum stream stream,
			 uint64_t number)
{
	uint64_t pattern = from << 48 ^ to << 32 ^ (uint64_t)stream << 30 ^
			   number;
	uint64_t random = pattern, colour;
	struct plan plan = { .pattern = pattern };

	random = draw(&random, UINT64_MAX) + board->settings.seed;
	colour = draw(&random, COLOURS);
	plan.tag = tgw_tag96(from, number << COLOUR_BITS | colour);
	plan.in_burst = stream == TAGGED &&
			number % BURST_PERIOD >= BURST_START;
	plan.length = plan.in_burst ? draw(&random, 128) :
				      draw_length(&random, LONGEST_MESSAGE);
	plan.has_data = draw(&random, 2);
	plan.fragile = stream != ACTIVE && plan.length > FRAGILE_LENGTH &&
		       !draw(&random, 3);
	return plan;
}

struct plan plan_arrival(const struct inflow *inflow, uint64_t number)
{
	return plan_message(inflow->from, inflow->to, inflow->stream, number);
}

uint64_t number_in(struct tgw_tag tag)
{
	return tag.low >> COLOUR_BITS;
}

bool tag_matches(struct tgw_tag tag, struct tgw_tag wanted, struct tgw_tag mask)
{
	return !((tag.low ^ wanted.low) & mask.low) &&
	       !((tag.high ^ wanted.high) & mask.high);
}

const char *stream_name(enum stream stream)
{
	static const char *const names[STREAMS] = {
		[TAGGED] = "tagged message", [UNTAGGED] = "untagged message",
		[ACTIVE] = "active message", [NOTICES] = "put event",
		[WRITES] = "counted write",
	};

	return names[stream];
}

static unsigned int colour_of(const struct inflow *inflow, uint64_t number)
{
	return plan_arrival(inflow, number).tag.low % COLOURS;
}

static uint64_t next_of_colour(const struct inflow *inflow, unsigned int colour,
			       uint64_t number)
{
	while (colour_of(inflow, number) != colour)
		number++;
	return number;
}

static void advance(struct inflow *inflow, unsigned int colour)
{
	inflow->next[colour] =
		next_of_colour(inflow, colour, inflow->next[colour] + 1);
}

void start_inflow(struct inflow *inflow, uint64_t from, uint64_t to,
		  enum stream stream)
{
	*inflow = (struct inflow){ .from = from,
				   .to = to,
				   .stream = stream,
				   .first_missed = UINT64_MAX };
	for (unsigned int colour = 0; colour < COLOURS; colour++)
		inflow->next[colour] = next_of_colour(inflow, colour, 0);
}

/* Only a death excuses it, and the burial checks that it had not completed. */
static void miss(struct inflow *inflow, unsigned int colour, uint64_t instead)
{
	uint64_t number = inflow->next[colour];
	char symptom[128];

	snprintf(symptom, sizeof(symptom),
		 "%s %" PRIu64 " is lost, or overtaken by %" PRIu64,
		 stream_name(inflow->stream), number, instead);
	require_doomed(inflow->from, symptom);
	if (number < inflow->first_missed)
		inflow->first_missed = number;
	advance(inflow, colour);
}

void note_arrival(struct inflow *inflow, uint64_t number, struct tgw_tag tag,
		  struct tgw_tag mask)
{
	unsigned int own = colour_of(inflow, number);
	uint64_t *next = inflow->next;

	if (number < next[own])
		die("%s %" PRIu64 " of life %" PRIu64 " is repeated, or late",
		    stream_name(inflow->stream), number, inflow->from);
	for (unsigned int colour = 0; colour < COLOURS; colour++)
		while (next[colour] < number &&
		       (colour == own ||
			tag_matches(plan_arrival(inflow, next[colour]).tag, tag,
				    mask)))
			miss(inflow, colour, number);
	advance(inflow, own);
}

uint64_t first_absent(const struct inflow *inflow)
{
	uint64_t first = inflow->first_missed;

	for (unsigned int colour = 0; colour < COLOURS; colour++)
		if (inflow->next[colour] < first)
			first = inflow->next[colour];
	return first;
}

bool has_come_from(const struct inflow *inflow, uint64_t number)
{
	for (unsigned int colour = 0; colour < COLOURS; colour++)
		if (inflow->next[colour] >
		    next_of_colour(inflow, colour, number))
			return true;
	return false;
}
