// SPDX-License-Identifier: MIT
/* What all operations on a peer share: their variants, and how they end. */
#include <inttypes.h>
#include <string.h>

#include "worker.h"

_Static_assert(FIRST_PEERLESS <= 64, "variants do not fit in a word");

struct op *prepare_op(struct bond *bond)
{
	struct op *op = &bond->ops[bond->posted % OP_PLACES];

	put_buffer(&op->buffer);
	*op = (struct op){ .role = AN_OP,
			   .bond = bond,
			   .awaits_completion = true };
	return op;
}

void add_variant(struct op *op, enum kind kind)
{
	op->variants |= UINT64_C(1) << kind;
}

static bool has_variant(const struct op *op, enum kind kind)
{
	return op->variants >> kind & 1;
}

enum kind kind_by_length(enum kind first, size_t length)
{
	return first + (length > self.limits.inject_max) +
	       (length > self.limits.buffered_max);
}

void choose_flags(struct op *op, bool may_trigger)
{
	if (one_in(64))
		op->flags |= TGW_FENCE;
	if (may_trigger && one_in(32)) {
		op->flags |= TGW_TRIGGERED;
		add_variant(op, TRIGGERED);
		tgw_set_trigger(&op->request, self.gate,
				tgw_counter_value(self.ep, self.gate) + 1);
	} else if (one_in(8)) {
		op->flags |= TGW_MORE;
	}
}

void open_gate(void)
{
	require_equal(0, tgw_counter_add(self.ep, self.gate, 1));
}

static void leave_unsignalled(struct op *op, enum kind variant)
{
	add_variant(op, variant);
	op->awaits_completion = false;
	op->awaits_flush = true;
}

bool choose_inject(struct op *op)
{
	if (op->buffer.length > self.limits.inject_max ||
	    op->flags & TGW_TRIGGERED || !one_in(8))
		return false;
	leave_unsignalled(op, INJECTED);
	return true;
}

bool choose_vector(struct op *op, struct vector *vector)
{
	if (!one_in(8))
		return false;
	split_buffer(&op->buffer, vector);
	add_variant(op, VECTORED);
	return true;
}

struct tgw_request *choose_request(struct op *op)
{
	if (op->flags & (TGW_TRIGGERED | TGW_EARLY) || op->may_fault ||
	    !one_in(16))
		return &op->request;
	leave_unsignalled(op, UNSIGNALLED);
	return NULL;
}

bool commit_op(struct op *op, int result)
{
	if (result == -EAGAIN)
		return false;
	require_equal(0, result);
	if (op->flags & TGW_FENCE)
		add_variant(op, FENCED);
	if (op->kind != FLUSH && self.counter) {
		add_variant(op, COUNTED);
		self.countable++;
	}
	op->posted_at = now();
	op->bond->posted++;
	return true;
}

static void post_flush_to(struct bond *bond, uint32_t peer)
{
	struct op *op = prepare_op(bond);

	op->kind = FLUSH;
	op->covers = bond->posted;
	op->to_all = peer == TGW_PEER_ANY;
	if (!op->to_all)
		bond->flushing = bond->posted;
	commit_op(op, tgw_post_flush(self.ep, peer, &op->request, op));
}

void post_flush(struct bond *bond)
{
	post_flush_to(bond, one_in(8) ? TGW_PEER_ANY : bond->peer);
}

static void verify_result(const struct op *op)
{
	const uint8_t *bytes = op->buffer.bytes;

	if (op->pattern && !op->buffer.torn)
		verify(bytes, op->buffer.length, op->pattern);
	for (size_t i = 0; i < op->expected_length; i++) {
		if (op->kind == CONTENDED_ATOMIC && i != self.seat)
			continue;
		if (bytes[i] != op->expected[i])
			die("byte %zu that an atomic fetched from life %" PRIu64
			    " is %#x, not %#x (operation %" PRIu64
			    ", %zu bytes, flags %#x, variants %#" PRIx64
			    ", first word %#x)",
			    i, op->bond->id, bytes[i], op->expected[i],
			    op->bond->retired, op->expected_length, op->flags,
			    op->variants, *(const uint32_t *)bytes);
	}
}

static bool finds_no_region(int status)
{
	return status == -EREMOTEIO || status == -ENOKEY ||
	       status == -EKEYREVOKED;
}

/* Returns the kind to tally it under. */
static enum kind explain_failure(struct op *op, int status)
{
	if (op->cancelled) {
		require_equal(-ECANCELED, status);
		return TRIGGER_CANCELLED;
	}
	if (op->may_find_no_region && finds_no_region(status))
		return REGION_WITHDRAWN;
	if (op->may_fault &&
	    (status == -EREMOTEIO || (status == -EFAULT && op->buffer.torn)))
		return BUFFER_UNMAPPED;
	op->promises = 0;
	/* Which peer failed a flush of all shows in that peer's own operations. */
	if (!op->to_all)
		require_death(op->bond->id, status);
	return FAILED_BY_DEATH;
}

static void note_flush(const struct op *flush)
{
	struct bond *bond = flush->bond;
	struct op *op;

	/* Of the flushes of all, only one fails for a death. */
	if (flush->to_all && (flush->status || is_doomed(bond->id)))
		return;
	for (uint64_t i = bond->retired; i < flush->covers; i++) {
		op = &bond->ops[i % OP_PLACES];
		if (op->awaits_flush && !op->status)
			op->status = flush->status;
		op->awaits_flush = false;
	}
}

void complete_op(struct op *op, const struct tgw_completion *completion)
{
	/* A failure can follow an early completion, even after the place is reused. */
	if (completion->status &&
	    (!op->awaits_completion ||
	     (!op->to_all && completion->peer != op->bond->peer))) {
		note_event(completion);
		return;
	}
	if (!op->awaits_completion)
		die("an operation on life %" PRIu64 " completed twice",
		    op->bond->id);
	op->awaits_completion = false;
	if (completion->status)
		op->status = completion->status;
	if (op->kind == FLUSH)
		note_flush(op);
}

static void note_success(const struct op *op)
{
	require(!op->cancelled);
	verify_result(op);
	count(op->kind, op->bond->seat);
	for (uint64_t left = op->variants; left; left &= left - 1)
		count(__builtin_ctzll(left), op->bond->seat);
	if (has_variant(op, COUNTED))
		require(++self.succeeded <=
			tgw_counter_value(self.ep, self.counter));
}

static void retire(struct op *op)
{
	struct bond *bond = op->bond;

	if (op->status)
		count(explain_failure(op, op->status), bond->seat);
	else
		note_success(op);
	for (enum stream stream = 0; stream < STREAMS; stream++)
		if (op->promises & 1U << stream)
			self.own->promised[bond->seat][stream]++;
	put_buffer(&op->buffer);
	bond->retired++;
}

void cancel_op(struct op *op)
{
	int result = tgw_cancel(self.ep, &op->request);

	require(!result || result == -EALREADY);
	op->cancelled = !result;
	op->may_never_start = false;
}

void retire_ops(struct bond *bond)
{
	struct op *op;

	while (bond->retired < bond->posted) {
		op = &bond->ops[bond->retired % OP_PLACES];
		if (!op->awaits_completion && !op->awaits_flush) {
			retire(op);
			continue;
		}
		if (op->may_never_start)
			cancel_op(op);
		if (op->awaits_flush && bond->flushing <= bond->retired &&
		    bond->posted - bond->retired < OP_PLACES)
			post_flush_to(bond, bond->peer);
		watch(op->posted_at,
		      "operation %" PRIu64 " on life %" PRIu64
		      " does not finish (%s, %zu bytes, flags %#x)",
		      bond->retired, bond->id, kind_name(op->kind),
		      op->buffer.length, op->flags);
		return;
	}
}
