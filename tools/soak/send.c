// SPDX-License-Identifier: MIT
#include "worker.h"

/* A plant hits each stream at intervals, as its receiver may drop any one. */
#define PLANT_INTERVAL 50

static bool is_planted(enum plant plant, uint64_t number)
{
	return board->settings.plant == plant &&
	       number % PLANT_INTERVAL == PLANT_INTERVAL - 1;
}

/* The message to send as a stream's @nth. */
static uint64_t number_to_send(uint64_t nth)
{
	if (board->settings.plant == LOSE)
		return nth + nth / PLANT_INTERVAL;
	if (board->settings.plant == REPEAT)
		return nth - nth / PLANT_INTERVAL;
	return is_planted(REORDER, nth | 1) ? nth ^ 1 : nth;
}

static void write_message(struct op *op, const struct plan *plan)
{
	fill(op->buffer.bytes, plan->length, plan->pattern);
	if (plan->length && is_planted(CORRUPT, number_in(plan->tag)))
		((uint8_t *)op->buffer.bytes)[roll(plan->length)] ^= 1;
}

static int post_matched(struct op *op, const struct plan *plan)
{
	uint32_t peer = op->bond->peer;
	struct tgw_request *request;
	struct vector vector;

	if (plan->has_data)
		op->flags |= TGW_DATA;
	if (plan->in_burst)
		return tgw_post_send(self.ep, peer, plan->tag, plan->pattern,
				     op->buffer.bytes, plan->length, op->flags,
				     &op->request, op);
	if (choose_inject(op))
		return tgw_inject(self.ep, peer, plan->tag, plan->pattern,
				  op->buffer.bytes, plan->length, op->flags);
	if (one_in(16)) {
		op->flags |= TGW_SYNC;
		add_variant(op, SYNCHRONOUS);
	} else if (one_in(16)) {
		op->flags |= TGW_CONFIRM;
		add_variant(op, CONFIRMED);
	}
	if (choose_vector(op, &vector))
		return tgw_post_sendv(self.ep, peer, plan->tag, plan->pattern,
				      vector.segments, vector.count, op->flags,
				      &op->request, op);
	request = choose_request(op);
	return tgw_post_send(self.ep, peer, plan->tag, plan->pattern,
			     op->buffer.bytes, plan->length, op->flags, request,
			     request ? op : NULL);
}

/* The handler's id is the sender's seat, and the header the rest of the tag. */
static int post_active(struct op *op, const struct plan *plan)
{
	uint64_t header = self.id << 32 | number_in(plan->tag);
	uint32_t peer = op->bond->peer;
	struct tgw_request *request;
	struct vector vector;

	if (choose_vector(op, &vector))
		return tgw_post_activev(self.ep, peer, self.seat, header, NULL,
					0, vector.segments, vector.count,
					op->flags, &op->request, op);
	request = choose_request(op);
	return tgw_post_active(self.ep, peer, self.seat, header,
			       op->buffer.bytes, plan->length, op->flags,
			       request, request ? op : NULL);
}

/* Returns whether the next message is to follow at once. */
static bool post_next(struct bond *bond, enum stream stream)
{
	static const enum kind kinds[] = { TAGGED_SHORT, UNTAGGED_SHORT,
					   ACTIVE_SHORT };
	struct plan plan = plan_message(self.id, bond->id, stream,
					number_to_send(bond->sent[stream]));
	struct op *op = prepare_op(bond);

	op->kind = kind_by_length(kinds[stream], plan.length);
	op->promises = 1U << stream;
	op->may_fault = plan.fragile;
	op->buffer = plan.fragile ? map_buffer(plan.length) :
				    get_buffer(plan.length);
	op->flags = stream == UNTAGGED ? TGW_UNTAGGED : 0;
	if (!plan.in_burst)
		choose_flags(op, stream != ACTIVE);
	if (!(op->flags & TGW_TRIGGERED))
		write_message(op, &plan);
	if (!commit_op(op, stream == ACTIVE ? post_active(op, &plan) :
					      post_matched(op, &plan)))
		return false;
	bond->sent[stream]++;
	if (op->flags & TGW_TRIGGERED) {
		write_message(op, &plan);
		open_gate();
	}
	if (plan.fragile && one_in(2))
		tear_buffer(&op->buffer);
	return plan.in_burst;
}

void post_message(struct bond *bond)
{
	enum stream stream = one_in(2) ? TAGGED : roll(MESSAGE_STREAMS);

	while (post_next(bond, stream) && bond->posted - bond->retired < WINDOW)
		;
}

/* Its tag names no life, so a receiver that got it would say so. */
void post_cancelled_send(struct bond *bond)
{
	struct op *op = prepare_op(bond);

	op->kind = TAGGED_SHORT;
	tgw_set_trigger(&op->request, self.gate,
			tgw_counter_value(self.ep, self.gate) + 1);
	commit_op(op, tgw_post_send(self.ep, bond->peer, tgw_tag64(0), 0, NULL,
				    0, TGW_TRIGGERED, &op->request, op));
	cancel_op(op);
}
