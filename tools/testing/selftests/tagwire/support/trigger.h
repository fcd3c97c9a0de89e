/* SPDX-License-Identifier: MIT */
/* Triggered operations, all held by one counter. */
#ifndef SUPPORT_TRIGGER_H
#define SUPPORT_TRIGGER_H

#include "message.h"

extern uint32_t gate;

/* Both sides: meet(), and open the gate's counter for @events. */
void meet_at_gate(struct side *self, unsigned int events);
void advance(struct side *self, uint64_t steps);

/* Posts @op to @self->peer, and returns it. */
struct op *hold_send(struct side *self, uint64_t threshold, struct op *op);
/* The buffers of these start blank, and the tag is the key. */
struct op *hold_put(struct side *self, uint64_t threshold, struct tgw_place to,
		    size_t length);
struct op *hold_get(struct side *self, uint64_t threshold,
		    struct tgw_place from, size_t length);
/* On one unsigned 64-bit word. The buffer gets the old value if @fetches. */
struct op *hold_atomic(struct side *self, uint64_t threshold,
		       struct tgw_place at, struct tgw_atomic atomic,
		       bool fetches);
/* Fetches the word and adds 1. */
struct op *hold_increment(struct side *self, uint64_t threshold,
			  struct tgw_place at);

/* @op is unfinished after a flush, which finishes all that has started. */
void require_held(struct side *self, struct op *op);

#endif /* SUPPORT_TRIGGER_H */
