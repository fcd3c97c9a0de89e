// SPDX-License-Identifier: MIT
/*
 * Puts, gets and atomics. Only one life uses a bond's region, and it relies on no
 * more than the documented order, so it knows what each get and fetch must find.
 */
#include <string.h>

#include "../testing/selftests/tagwire/support/atomic.h"
#include "worker.h"

static int post_put(struct op *op, struct tgw_place to)
{
	const struct buffer *buffer = &op->buffer;
	struct tgw_request *request;
	struct vector vector;

	op->kind = kind_by_length(PUT_SHORT, buffer->length);
	if (!op->may_fault && choose_inject(op))
		return tgw_inject_put(self.ep, to, self.id, buffer->bytes,
				      buffer->length, op->flags);
	if (!op->may_fault && one_in(8)) {
		op->flags |= TGW_EARLY;
		op->awaits_flush = true;
		add_variant(op, EARLY);
	}
	if (choose_vector(op, &vector))
		return tgw_post_putv(self.ep, to, self.id, vector.segments,
				     vector.count, op->flags, &op->request, op);
	request = choose_request(op);
	return tgw_post_put(self.ep, to, self.id, buffer->bytes, buffer->length,
			    op->flags, request, request ? op : NULL);
}

static int post_get(struct op *op, struct tgw_place from)
{
	const struct buffer *buffer = &op->buffer;
	struct tgw_request *request;
	struct vector vector;

	op->kind = kind_by_length(GET_SHORT, buffer->length);
	/* The memory may have held this very pattern. */
	memset(buffer->bytes, 0, buffer->length);
	if (choose_vector(op, &vector))
		return tgw_post_getv(self.ep, from, vector.segments,
				     vector.count, op->flags, &op->request, op);
	request = choose_request(op);
	return tgw_post_get(self.ep, from, buffer->bytes, buffer->length,
			    op->flags, request, request ? op : NULL);
}

/* Short accesses keep their order among themselves. Any other needs a fence. */
static bool needs_fence(const struct bond *bond, const struct cell *cell,
			bool is_long)
{
	return (is_long ? cell->last : cell->last_long) > bond->retired;
}

void post_transfer(struct bond *bond)
{
	unsigned int index = roll(CELLS);
	struct tgw_place place = tgw_at(bond->peer, AREA_KEY(self.id),
					INTEGER_BYTES + index * CELL_SIZE);
	struct cell *cell = &bond->cells[index];
	bool puts = !cell->length || one_in(2);
	size_t length = puts ? draw_length(&self.random, CELL_SIZE) :
			       cell->length;
	bool is_long = length > self.limits.buffered_max;
	uint64_t pattern = puts ? 1 + roll(UINT32_MAX) : cell->pattern;
	struct op *op = prepare_op(bond);

	op->buffer = get_buffer(length);
	op->flags = needs_fence(bond, cell, is_long) ? TGW_FENCE : 0;
	choose_flags(op, true);
	if (puts) {
		fill(op->buffer.bytes, length, pattern);
		op->promises = 1U << WRITES;
		if (one_in(4)) {
			op->flags |= TGW_DATA;
			op->promises |= 1U << NOTICES;
		}
	} else {
		op->pattern = pattern;
	}
	if (!commit_op(op, puts ? post_put(op, place) : post_get(op, place)))
		return;
	if (op->flags & TGW_TRIGGERED)
		open_gate();
	cell->pattern = pattern;
	cell->length = length;
	cell->last = bond->posted;
	if (is_long)
		cell->last_long = bond->posted;
}

/* Has it wait for the success of some other operation. */
static void chain(struct op *op)
{
	op->flags = TGW_TRIGGERED;
	op->may_never_start = true;
	add_variant(op, CHAINED);
	tgw_set_trigger(&op->request, self.counter,
			tgw_counter_value(self.ep, self.counter) + 1);
}

void post_shaky_transfer(struct bond *bond)
{
	struct tgw_place place = tgw_at(bond->peer, SHAKY_KEY, 0);
	size_t length = one_in(2) ? roll(SHAKY_SIZE) :
				    draw_length(&self.random, SHAKY_SIZE);
	bool tears = length > self.limits.buffered_max && one_in(3);
	struct op *op = prepare_op(bond);

	op->buffer = tears ? map_buffer(length) : get_buffer(length);
	op->may_fault = true;
	op->may_find_no_region = true;
	if (self.counter && one_in(2))
		chain(op);
	if (one_in(2)) {
		fill(op->buffer.bytes, length, SHAKY_PATTERN);
		commit_op(op, post_put(op, place));
	} else {
		op->pattern = SHAKY_PATTERN;
		commit_op(op, post_get(op, place));
	}
	if (tears)
		tear_buffer(&op->buffer);
}

static void apply_to_model(const struct tgw_atomic *atomic, uint8_t *integers)
{
	size_t width = width_of(atomic->type);
	uint64_t old = 0, operand = 0, compare = 0, new;

	for (size_t at = 0; at < atomic->count * width; at += width) {
		memcpy(&old, integers + at, width);
		memcpy(&operand, atomic->operands + at, width);
		memcpy(&compare, atomic->compares + at, width);
		new = model_atomic(atomic->operation, atomic->type, old,
				   operand, compare);
		memcpy(integers + at, &new, width);
	}
}

/* The buffer has the results, the operands and the compares. */
static void lay_out_atomic(struct op *op, struct tgw_atomic *atomic,
			   const uint8_t *integers)
{
	size_t length = atomic->count * width_of(atomic->type);
	uint8_t *bytes;

	op->buffer = get_buffer(3 * length);
	bytes = op->buffer.bytes;
	/* So that a result that never came looks like no other mistake. */
	memset(bytes, 0xee, length);
	fill(bytes + length, length, roll(UINT64_MAX));
	memcpy(bytes + 2 * length, integers, length);
	bytes[2 * length + roll(length)] ^= roll(2);
	atomic->operands = bytes + length;
	atomic->compares = bytes + 2 * length;
	if (atomic->operation == TGW_ATOMIC_READ || one_in(2)) {
		atomic->results = bytes;
		memcpy(op->expected, integers, length);
		op->expected_length = length;
	}
}

static int submit_atomic(struct op *op, struct tgw_place at,
			 const struct tgw_atomic *atomic)
{
	struct tgw_request *request;

	if (!atomic->results && choose_inject(op))
		return tgw_inject_atomic(self.ep, at, atomic, op->flags);
	request = choose_request(op);
	return tgw_post_atomic(self.ep, at, atomic, op->flags, request,
			       request ? op : NULL);
}

void post_atomic(struct bond *bond)
{
	struct tgw_atomic atomic = { .operation = roll(TGW_ATOMIC_READ + 1),
				     .type = roll(TGW_INT64 + 1) };
	size_t width = width_of(atomic.type), integers = INTEGER_BYTES / width,
	       offset;
	struct op *op = prepare_op(bond);

	atomic.count = one_in(4) ? 1 + roll(integers) : 1;
	offset = width * roll(integers - atomic.count + 1);
	op->kind = ATOMIC;
	op->promises = atomic.operation == TGW_ATOMIC_READ ? 0 : 1U << WRITES;
	lay_out_atomic(op, &atomic, bond->integers + offset);
	choose_flags(op, true);
	if (!commit_op(op, submit_atomic(op,
					 tgw_at(bond->peer, AREA_KEY(self.id),
						offset),
					 &atomic)))
		return;
	apply_to_model(&atomic, bond->integers + offset);
	if (op->flags & TGW_TRIGGERED)
		open_gate();
}

/* If another's update is not atomic, it can undo this seat's. */
void post_contended_atomic(struct bond *bond)
{
	uint8_t flips = roll(256);
	uint64_t operand = (uint64_t)flips << 8 * self.seat;
	struct op *op = prepare_op(bond);
	struct tgw_atomic atomic = { .operation = TGW_ATOMIC_XOR,
				     .type = TGW_UINT64,
				     .count = 1,
				     .operands = &operand };

	op->kind = CONTENDED_ATOMIC;
	op->buffer = get_buffer(sizeof(operand));
	op->expected[self.seat] = bond->shared_byte;
	op->expected_length = sizeof(operand);
	atomic.results = op->buffer.bytes;
	if (commit_op(op, submit_atomic(op,
					tgw_at(bond->peer,
					       SHARED_WORD_KEY(self.id), 0),
					&atomic)))
		bond->shared_byte ^= flips;
}
