// SPDX-License-Identifier: MIT
/* Bad submissions fail alone, and a corrupt index ends only its endpoint. */
#include "pair.h"
#include "support/raw.h"

#define KERNEL_ADDRESS 0xffff888000000000UL

static uint8_t buffer[LONG_LENGTH];

FIXTURE(ring)
{
	struct raw raw;
	struct side other;
};

FIXTURE_SETUP(ring)
{
	raw_meet(&self->raw, &self->other);
	raw_require_working(&self->raw, &self->other);
}

/* Nothing bad was delivered, and the pair still works. */
FIXTURE_TEARDOWN(ring)
{
	set_case("at the end");
	require_equal(0, stats_of(&self->other).module.held_messages);
	raw_require_working(&self->raw, &self->other);
}

/* Submits @valid after the @change to its copy, which is called sqe. */
#define refuse(err, valid, change)                                   \
	({                                                           \
		struct tgw_sqe sqe = (valid);                        \
		(change);                                            \
		require_equal(err, raw_run(&self->raw, &sqe, NULL)); \
	})

TEST_F(ring, bad_send)
{
	const struct tgw_sqe send = raw_send(&self->raw, 1, buffer, 8);

	refuse(-EINVAL, send, sqe.opcode = 0);
	refuse(-EINVAL, send, sqe.opcode = TGW_OP_RECV_PART);
	refuse(-EINVAL, send, sqe.opcode = 0x7f);
	refuse(-EINVAL, send, sqe.reserved = 1);
	refuse(-EINVAL, send, sqe.flags = 1 << 15);
	refuse(-EINVAL, send, sqe.flags = 1 << 15 | TGW_SQE_QUIET);
	refuse(-EINVAL, send, sqe.flags = TGW_SQE_DISCARD);
	refuse(-EINVAL, send, sqe.mask.scope = 1);
	refuse(-EINVAL, send, sqe.extra = 8);
	refuse(-EINVAL, send, sqe.key.scope |= 9UL << TGW_SCOPE_CLASS_SHIFT);
	refuse(-EBADSLT, send, sqe.key.scope = 9UL << TGW_SCOPE_PEER_SHIFT);
	refuse(-EBADSLT, send, sqe.key.scope = TGW_SCOPE_PEER);
}

TEST_F(ring, bad_payload)
{
	struct tgw_sqe in_line = raw_send(&self->raw, 1, NULL, 16);
	struct tgw_sqe vector = raw_send(&self->raw, 1, NULL, 0);

	in_line.flags = TGW_SQE_INLINE;
	in_line.extra = 16;
	refuse(-EINVAL, in_line, sqe.length++);
	refuse(-EINVAL, in_line, sqe.addr = 1);
	refuse(-EINVAL, in_line, sqe.flags |= TGW_SQE_VECTOR);
	refuse(-EINVAL, in_line,
	       (sqe.extra = self->raw.setup.inline_max + 1,
		sqe.length = sqe.extra));

	vector.flags = TGW_SQE_VECTOR;
	vector.extra = sizeof(struct tgw_segment);
	refuse(-EINVAL, vector, sqe.extra--);
	refuse(-EINVAL, vector, sqe.length = 1);
	refuse(-EINVAL, vector, sqe.addr = 1);
}

TEST_F(ring, bad_receive_claim_or_flush)
{
	const struct tgw_sqe recv = raw_recv(&self->raw, 1, buffer, 8);
	const struct tgw_sqe claimed = { .opcode = TGW_OP_RECV_CLAIMED,
					 .claim = 7 };
	const struct tgw_sqe flush = { .opcode = TGW_OP_FLUSH };

	refuse(-EINVAL, recv, sqe.flags = TGW_SQE_SYNC);
	refuse(-EINVAL, recv, sqe.flags = TGW_SQE_INLINE);
	refuse(-EINVAL, recv, sqe.mask.scope ^= 1UL << TGW_SCOPE_CLASS_SHIFT);
	refuse(-EINVAL, recv, sqe.mask.scope ^= 1UL << TGW_SCOPE_PEER_SHIFT);
	refuse(-EINVAL, recv, sqe.key.scope |= 9UL << TGW_SCOPE_CLASS_SHIFT);
	refuse(-EBADSLT, recv, sqe.key.scope = 9UL << TGW_SCOPE_PEER_SHIFT);

	refuse(-ENOMSG, claimed, sqe.claim = UINT64_MAX);
	refuse(-EINVAL, claimed, sqe.mask.scope = 1);
	refuse(-EINVAL, flush, sqe.flags = TGW_SQE_SYNC);
	refuse(-EINVAL, flush, sqe.key.tag = 1);
	refuse(-EINVAL, flush, sqe.key.scope = 1);
	refuse(-EBADSLT, flush, sqe.key.scope = 9UL << TGW_SCOPE_PEER_SHIFT);
}

TEST_F(ring, wild_pointers)
{
	const struct tgw_segment segments[] = { { (uintptr_t)buffer, 8 },
						{ KERNEL_ADDRESS, 8 } };
	const struct tgw_sqe send = raw_send(&self->raw, 1, buffer, 8);
	const struct tgw_sqe recv = raw_recv(&self->raw, 1, buffer, 8);
	struct tgw_sqe vector = raw_send(&self->raw, 1, NULL, 0);

	refuse(-EFAULT, send, sqe.addr = 0);
	refuse(-EFAULT, send, sqe.addr = KERNEL_ADDRESS);
	refuse(-EFAULT, send, sqe.addr = UINT64_MAX - 3);
	refuse(-EFAULT, send, sqe.length = UINT64_MAX);
	refuse(-EFAULT, recv, sqe.addr = KERNEL_ADDRESS);
	refuse(-EFAULT, recv, sqe.length = UINT64_MAX);

	vector.flags = TGW_SQE_VECTOR;
	vector.extra = sizeof(segments);
	require_equal(-EFAULT, raw_run(&self->raw, &vector, segments));
}

TEST_F(ring, bad_entry_spares_its_neighbours)
{
	for (int tag = 0; tag < 3; tag++) {
		struct tgw_sqe sqe = raw_send(&self->raw, tag, NULL, 0);

		sqe.flags = TGW_SQE_INLINE;
		sqe.reserved = tag == 1;
		raw_push(&self->raw, &sqe, NULL);
	}
	for (int i = 0; i < 3; i++) {
		struct tgw_cqe cqe = raw_complete(&self->raw);

		require_equal(cqe.cookie == 1 ? -EINVAL : 0, cqe.status);
	}
	take(&self->other, 0, 0);
	take(&self->other, 2, 0);
}

TEST_F(ring, overflow_is_flagged_and_keeps_order)
{
	struct tgw_sqe flush = { .opcode = TGW_OP_FLUSH };
	struct raw *raw = &self->raw;

	flush.key.scope = TGW_SCOPE_PEER;
	while (flush.cookie < raw->setup.cq_cells + 64) {
		for (int i = 0; i < 32; i++, flush.cookie++)
			raw_push(raw, &flush, NULL);
		require_equal(0, raw_enter(raw, 0));
	}
	require(raw->control->state & TGW_STATE_OVERFLOW);
	for (uint64_t cookie = 0; cookie < flush.cookie; cookie++)
		require_equal(cookie, raw_complete(raw).cookie);
	require(!(raw->control->state & TGW_STATE_OVERFLOW));
}

static void tail_too_far_ahead(struct raw *raw)
{
	raw->control->sq_tail += raw->setup.sq_cells + 1;
}

static void tail_behind_head(struct raw *raw)
{
	raw->control->sq_tail--;
}

static void entry_longer_than_the_ring(struct raw *raw)
{
	struct tgw_sqe *cell = &raw->sq[raw->control->sq_tail++];

	*cell = raw_send(raw, 1, NULL, 0);
	cell->extra = UINT32_MAX;
}

static void head_past_the_completions(struct raw *raw)
{
	const struct tgw_sqe flush = { .opcode = TGW_OP_FLUSH };

	raw->control->cq_head += 1U << 30;
	/* The module need not look at the head before it runs out of room. */
	for (int i = 0; i <= raw->setup.cq_cells && !raw_enter(raw, 0); i++)
		raw_push(raw, &flush, NULL);
}

TEST(corrupt_index_ends_only_that_endpoint)
{
	void (*const corruptions[])(struct raw *) = {
		tail_too_far_ahead,
		tail_behind_head,
		entry_longer_than_the_ring,
		head_past_the_completions,
	};

	for (int i = 0; i < ARRAY_SIZE(corruptions); i++) {
		struct side other;
		struct op *recv;
		struct raw raw;

		set_case("corruption %d", i);
		raw_meet(&raw, &other);
		raw_require_working(&raw, &other);
		recv = start_recv(&other, 1, 8);
		corruptions[i](&raw);
		require_equal(-EUCLEAN, raw_enter(&raw, 0));
		require_equal(-EUCLEAN, raw_enter(&raw, 0));
		require(raw.control->state & TGW_STATE_DOWN);
		finish_with(&other, recv, -ECONNRESET);
		other.peer = add_side(&other, &other);
		transfer(&other, &other, 1, LONG_LENGTH);
	}
}
