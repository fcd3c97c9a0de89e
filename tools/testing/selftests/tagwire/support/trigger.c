// SPDX-License-Identifier: MIT
#include "counter.h"
#include "trigger.h"

uint32_t gate;

void meet_at_gate(struct side *self, unsigned int events)
{
	meet(self, NULL);
	gate = open_counter(self, events);
}

void advance(struct side *self, uint64_t steps)
{
	require_equal(0, tgw_counter_add(self->ep, gate, steps));
}

struct op *hold_send(struct side *self, uint64_t threshold, struct op *op)
{
	tgw_set_trigger(&op->request, gate, threshold);
	require_equal(0, tgw_post_send(self->ep, self->peer, tgw_tag64(op->tag),
				       0, op->buffer, op->size, TGW_TRIGGERED,
				       &op->request, op));
	return op;
}

struct op *hold_put(struct side *self, uint64_t threshold, struct tgw_place to,
		    size_t length)
{
	struct op *op = new_blank(to.key, length);

	tgw_set_trigger(&op->request, gate, threshold);
	require_equal(0, tgw_post_put(self->ep, to, 0, op->buffer, length,
				      TGW_TRIGGERED, &op->request, op));
	return op;
}

struct op *hold_get(struct side *self, uint64_t threshold,
		    struct tgw_place from, size_t length)
{
	struct op *op = new_blank(from.key, length);

	tgw_set_trigger(&op->request, gate, threshold);
	require_equal(0, tgw_post_get(self->ep, from, op->buffer, length,
				      TGW_TRIGGERED, &op->request, op));
	return op;
}

struct op *hold_atomic(struct side *self, uint64_t threshold,
		       struct tgw_place at, struct tgw_atomic atomic,
		       bool fetches)
{
	struct op *op = new_blank(at.key, sizeof(uint64_t));

	atomic.type = TGW_UINT64;
	atomic.count = 1;
	atomic.results = fetches ? op->buffer : NULL;
	tgw_set_trigger(&op->request, gate, threshold);
	require_equal(0, tgw_post_atomic(self->ep, at, &atomic, TGW_TRIGGERED,
					 &op->request, op));
	return op;
}

struct op *hold_increment(struct side *self, uint64_t threshold,
			  struct tgw_place at)
{
	static const uint64_t one = 1;
	const struct tgw_atomic add = { .operation = TGW_ATOMIC_ADD,
					.operands = &one };

	return hold_atomic(self, threshold, at, add, true);
}

void require_held(struct side *self, struct op *op)
{
	require_equal(0, tgw_flush(self->ep, self->peer));
	require_equal(-EINPROGRESS, tgw_test(self->ep, &op->request));
}
