/* SPDX-License-Identifier: MIT */
/*
 * A message follows from the seed, its two lives, its stream and its number, so
 * its receiver can work out all about it, and about those that should have come.
 */
#ifndef SOAK_STREAM_H
#define SOAK_STREAM_H

#include "board.h"

#define MATCHED_STREAMS (UNTAGGED + 1)
#define MESSAGE_STREAMS (ACTIVE + 1)
#define LONGEST_MESSAGE (1280 * KIB)

/* A tag has the sender's id, the number, and a colour for receives to select. */
#define COLOUR_BITS 2
#define COLOURS (1 << COLOUR_BITS)

struct plan {
	struct tgw_tag tag;
	size_t length;
	/* For fill(). It is the immediate data too. */
	uint64_t pattern;
	bool has_data;
	/* Either side may unmap its buffer under the transfer. */
	bool fragile;
	/* It is short, and posted plainly, right after the one before. */
	bool in_burst;
};

/* The receiver's account of one stream. */
struct inflow {
	uint64_t from, to;
	enum stream stream;
	/* The first message of each colour that has not come. */
	uint64_t next[COLOURS];
	/* The first that a death has taken, or UINT64_MAX. */
	uint64_t first_missed;
};

/* Mostly short, and often at the edge between two paths. */
size_t draw_length(uint64_t *random, size_t longest);
struct plan plan_message(uint64_t from, uint64_t to, enum stream stream,
			 uint64_t number);
struct plan plan_arrival(const struct inflow *inflow, uint64_t number);
uint64_t number_in(struct tgw_tag tag);
bool tag_matches(struct tgw_tag tag, struct tgw_tag wanted,
		 struct tgw_tag mask);

void start_inflow(struct inflow *inflow, uint64_t from, uint64_t to,
		  enum stream stream);
/*
 * Receives have to come here in the order of their posts. Then every earlier
 * message that this one's @tag and @mask match has been here already.
 */
void note_arrival(struct inflow *inflow, uint64_t number, struct tgw_tag tag,
		  struct tgw_tag mask);
/* All messages before this one have come. */
uint64_t first_absent(const struct inflow *inflow);
/* Whether this one, or a later one, has. */
bool has_come_from(const struct inflow *inflow, uint64_t number);
const char *stream_name(enum stream stream);

#endif /* SOAK_STREAM_H */
