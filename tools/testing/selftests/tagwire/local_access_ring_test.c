// SPDX-License-Identifier: MIT
/* Bad accesses and region calls. Each has one flaw, and is otherwise valid. */
#include "pair.h"
#include "support/raw.h"
#include "support/region.h"

#define KERNEL_ADDRESS 0xffff888000000000UL
#define CLASS(class) ((uint64_t)(class) << TGW_SCOPE_CLASS_SHIFT)
#define CODE(operation) TGW_ATOMIC_CODE(TGW_ATOMIC_##operation, TGW_UINT64)
#define SPAN (4 * PAGE)

/* Adding these zeros changes nothing. */
static uint8_t zeros[SPAN], results[SPAN];

FIXTURE(access)
{
	struct raw raw;
	struct side other;
	struct region region;
	/* Valid entries for the first word of the region. */
	struct tgw_sqe put, get, add, fetch, read;
};

static struct tgw_sqe raw_access(const struct raw *raw, uint64_t key,
				 uint8_t opcode, uint32_t code, void *buffer)
{
	struct tgw_sqe sqe = raw_send(raw, key, buffer, 8);

	sqe.opcode = opcode;
	sqe.key.scope |= CLASS(TGW_CLASS_ACCESS) | code;
	if (opcode == TGW_OP_FETCH)
		sqe.results = (uintptr_t)results;
	return sqe;
}

FIXTURE_SETUP(access)
{
	struct raw *raw = &self->raw;
	uint64_t key;

	raw_meet(raw, &self->other);
	self->region =
		open_region(&self->other, map_blank(SPAN), SPAN, BOTH_RIGHTS);
	key = self->region.key;
	self->put = raw_access(raw, key, TGW_OP_PUT, 0, map_blank(SPAN));
	self->get = raw_access(raw, key, TGW_OP_GET, 0, results);
	self->add = raw_access(raw, key, TGW_OP_ATOMIC, CODE(ADD), zeros);
	self->fetch = raw_access(raw, key, TGW_OP_FETCH, CODE(ADD), zeros);
	self->read = raw_access(raw, key, TGW_OP_FETCH, CODE(READ), NULL);
	require_equal(0, raw_run(raw, &self->put, NULL));
	require_equal(0, raw_run(raw, &self->get, NULL));
	require_equal(0, raw_run(raw, &self->add, NULL));
	require_equal(0, raw_run(raw, &self->fetch, NULL));
	require_equal(0, raw_run(raw, &self->read, NULL));
}

/* Nothing bad was done or reported, and the pair still works. */
FIXTURE_TEARDOWN(access)
{
	set_case("at the end");
	verify_unchanged(&self->region);
	raw_require_working(&self->raw, &self->other);
	finish_side(&self->other);
}

/* Gives @run a copy of @valid, which is called sqe, after the @change. */
#define try_changed(run, err, valid, change)                      \
	({                                                        \
		struct tgw_sqe sqe = (valid);                     \
		(change);                                         \
		require_equal(err, run(&self->raw, &sqe, zeros)); \
	})
#define refuse(err, valid, change) try_changed(raw_run, err, valid, change)

TEST_F(access, bad_header)
{
	const struct tgw_sqe all[] = { self->put, self->get, self->add,
				       self->fetch, self->read };

	for (int i = 0; i < ARRAY_SIZE(all); i++) {
		set_case("access %d", i);
		refuse(-EINVAL, all[i], sqe.reserved = 1);
		refuse(-EINVAL, all[i], sqe.extra = 8);
		refuse(-EINVAL, all[i], sqe.flags = 1 << 15);
		refuse(-EINVAL, all[i], sqe.flags = TGW_SQE_SYNC);
		refuse(-EINVAL, all[i], sqe.flags = TGW_SQE_CONFIRM);
		refuse(-EINVAL, all[i], sqe.flags = TGW_SQE_DISCARD);
		refuse(-EINVAL, all[i], sqe.flags = TGW_SQE_INLINE);
		refuse(-EINVAL, all[i], sqe.flags = TGW_SQE_VECTOR);
		refuse(-EINVAL, all[i], sqe.flags = TGW_SQE_TRIGGERED);
		refuse(-EINVAL, all[i], sqe.key.scope &= ~TGW_SCOPE_CLASS);
		refuse(-EINVAL, all[i], sqe.key.scope ^= CLASS(1));
		refuse(-EINVAL, all[i], sqe.key.scope |= CLASS(8));
		refuse(-EINVAL, all[i], sqe.key.scope |= 1U << 31);
		refuse(-EBADSLT, all[i], sqe.key.scope |= TGW_SCOPE_PEER);
		refuse(-EBADSLT, all[i],
		       sqe.key.scope |= 8UL << TGW_SCOPE_PEER_SHIFT);
		if (all[i].opcode != TGW_OP_PUT)
			refuse(-EINVAL, all[i], sqe.flags = TGW_SQE_DATA);
	}
	refuse(-EINVAL, self->put, sqe.opcode = TGW_OP_FETCH + 1);
	refuse(-EINVAL, self->put, sqe.opcode = TGW_EVENT_PUT);
	refuse(-EINVAL, self->put, sqe.opcode = TGW_OP_SEND);
	refuse(-EINVAL, self->put, sqe.key.scope |= CODE(ADD));
	refuse(-EINVAL, self->get, sqe.data = 1);
	refuse(-EINVAL, self->add, sqe.results = (uintptr_t)results);
}

TEST_F(access, bad_atomic)
{
	const uint32_t most = self->raw.setup.atomic_max;
	struct tgw_sqe cswap = self->fetch;

	cswap.key.scope |= CODE(CSWAP);
	refuse(-EINVAL, self->add, sqe.key.scope |= TGW_ATOMIC_READ + 1);
	refuse(-EINVAL, self->add, sqe.key.scope |= TGW_ATOMIC_CODE(0, 4));
	refuse(-EINVAL, self->add, sqe.length = 0);
	refuse(-EINVAL, self->add, sqe.length = 12);
	try_changed(raw_run, 0, self->add, sqe.length = most);
	refuse(-EINVAL, self->add, sqe.length = most + 8);

	refuse(-EINVAL, cswap, sqe.length = 8);
	refuse(-EINVAL, cswap, sqe.length = 17);
	try_changed(raw_run, 0, cswap, sqe.length = 2 * most);
	refuse(-EINVAL, cswap, sqe.length = 2 * most + 16);

	refuse(-EINVAL, self->read, sqe.addr = (uintptr_t)zeros);
	refuse(-EINVAL, self->read, sqe.length = 0);
	refuse(-EINVAL, self->read, sqe.length = most + 8);
	refuse(-EINVAL, self->read, sqe.length = 1UL << 32 | 8);
	refuse(-EINVAL, self->read,
	       (sqe.opcode = TGW_OP_ATOMIC, sqe.results = 0));
}

TEST_F(access, wild_pointers_and_lengths)
{
	const uint64_t wild[] = { 0, KERNEL_ADDRESS, UINT64_MAX - 3 };

	for (int i = 0; i < ARRAY_SIZE(wild); i++) {
		set_case("address %#lx", wild[i]);
		refuse(-EFAULT, self->put, sqe.addr = wild[i]);
		refuse(-EFAULT, self->get, sqe.addr = wild[i]);
		refuse(-EFAULT, self->add, sqe.addr = wild[i]);
		refuse(-EFAULT, self->fetch, sqe.addr = wild[i]);
		refuse(-EFAULT, self->fetch, sqe.results = wild[i]);
		refuse(-EFAULT, self->read, sqe.results = wild[i]);
	}
	refuse(-EFAULT, self->put, sqe.length = UINT64_MAX);
	refuse(-EFAULT, self->get, sqe.length = UINT64_MAX);
	refuse(-ERANGE, self->put, sqe.length = 1UL << 32 | 8);
	refuse(-ERANGE, self->get, sqe.length = 1UL << 32 | 8);
}

static struct tgw_sqe *tail_of(struct raw *raw)
{
	return &raw->sq[raw->control->sq_tail % raw->setup.sq_cells];
}

/* Whatever the result, neither ring moves. */
static int run_direct(struct raw *raw, const struct tgw_sqe *sqe,
		      const void *payload)
{
	const struct tgw_control before = *raw->control;
	int err;

	*tail_of(raw) = *sqe;
	memcpy(tail_of(raw) + 1, payload, raw->setup.inline_max);
	err = call(raw->fd, TGW_IOC_DIRECT, NULL);
	require_equal(before.sq_head, raw->control->sq_head);
	require_equal(before.cq_tail, raw->control->cq_tail);
	return err;
}

#define decline(valid, change) try_changed(run_direct, -EAGAIN, valid, change)

static struct tgw_sqe made_inline(struct tgw_sqe sqe)
{
	sqe.flags = TGW_SQE_INLINE;
	sqe.extra = sqe.length;
	sqe.addr = 0;
	return sqe;
}

TEST_F(access, direct_call_answers_in_the_ring)
{
	const struct tgw_sqe put = made_inline(self->put);
	const struct tgw_sqe fetch = made_inline(self->fetch);
	const uint64_t operands[32] = { 21 };
	struct raw *raw = &self->raw;
	const uint64_t *answer = (void *)(tail_of(raw) + 1);

	require_equal(0, run_direct(raw, &put, operands));
	require_equal(0, run_direct(raw, &fetch, operands));
	require_equal(21, *answer);
	require_equal(0, run_direct(raw, &self->get, zeros));
	require_equal(42, *answer);
	require_equal(0, run_direct(raw, &self->read, zeros));
	require_equal(42, *answer);
	require_equal(42, *(uint64_t *)self->region.memory);
	memset(self->region.memory, BLANK, 8);
}

/* Any of these puts would write zeros. */
TEST_F(access, direct_call_declines_all_else)
{
	const struct tgw_sqe put = made_inline(self->put);
	const struct tgw_sqe add = made_inline(self->add);
	const uint32_t most = self->raw.setup.inline_max;

	decline(put, sqe.opcode = 0);
	decline(put, sqe.opcode = TGW_OP_SEND);
	decline(put, sqe.opcode = TGW_OP_ACTIVE);
	decline(put, sqe.opcode = TGW_OP_FETCH + 1);
	decline(put, sqe.reserved = 1);
	decline(put, sqe.flags = 0);
	decline(put, sqe.flags |= TGW_SQE_DATA);
	decline(put, sqe.flags |= TGW_SQE_FENCE);
	decline(put, sqe.flags |= TGW_SQE_TRIGGERED);
	decline(put, sqe.flags |= TGW_SQE_VECTOR);
	decline(put, sqe.extra = UINT32_MAX);
	decline(put, sqe.length = 1UL << 32 | 8);
	decline(put, (sqe.extra = most + 1, sqe.length = most + 1));
	decline(put, sqe.key.scope &= ~TGW_SCOPE_CLASS);
	decline(put, sqe.key.scope |= TGW_SCOPE_PEER);
	decline(put, sqe.key.scope |= 8UL << TGW_SCOPE_PEER_SHIFT);
	decline(put, sqe.key.tag++);
	decline(put, sqe.offset = SPAN - 7);
	decline(put, sqe.offset = UINT64_MAX - 3);
	decline(add, sqe.offset = 4);
	decline(add, sqe.key.scope |= TGW_ATOMIC_READ + 1);
	decline(add, sqe.key.scope |= CODE(CSWAP));
	decline(self->get, sqe.length = most + 1);
	decline(self->get, sqe.length = 1UL << 32 | 8);
	decline(self->read, sqe.length = most + 8);
}

TEST_F(access, direct_call_waits_for_an_empty_ring)
{
	struct tgw_sqe first = made_inline(self->add);
	const struct tgw_sqe put = made_inline(self->put);

	raw_push(&self->raw, &first, zeros);
	require_equal(-EAGAIN, run_direct(&self->raw, &put, zeros));
	require_equal(0, raw_complete(&self->raw).status);
}

static int call_region(struct raw *raw, unsigned long command,
		       struct tgw_region_call region)
{
	return call(raw->fd, command, &region);
}

TEST_F(access, bad_region_calls)
{
	const uint32_t size = sizeof(struct tgw_region_call);
	const uint64_t addr = (uintptr_t)zeros;
	const struct {
		unsigned long command;
		struct tgw_region_call region;
		int result;
	} calls[] = {
		/* clang-format off */
		{ TGW_IOC_REGISTER, { size - 1, TGW_REGION_KEY, 1, addr, 8, 0 }, -EINVAL },
		{ TGW_IOC_REGISTER, { UINT32_MAX, TGW_REGION_KEY, 1, addr, 8, 0 }, -E2BIG },
		{ TGW_IOC_REGISTER, { size, TGW_REGION_BASE << 1, 1, addr, 8, 0 }, -EINVAL },
		{ TGW_IOC_REGISTER, { size, TGW_REGION_KEY, 1, addr, 8, 1 }, -EINVAL },
		{ TGW_IOC_REGISTER, { size, TGW_REGION_BASE | TGW_REGION_VIRTUAL, 1, addr, 8, 0 },
		  -EINVAL },
		{ TGW_IOC_REGISTER, { size, TGW_REGION_KEY, 1, KERNEL_ADDRESS, 8, 0 }, -EFAULT },
		{ TGW_IOC_REGISTER, { size, TGW_REGION_KEY, 1, addr, 1UL << 63, 0 }, -EFAULT },
		{ TGW_IOC_REGISTER, { size, TGW_REGION_KEY, 1, addr, -addr, 0 }, -EFAULT },
		{ TGW_IOC_DEREGISTER, { size, 0, 1, 0, 0, 0 }, -ENOKEY },
		{ TGW_IOC_REGISTER, { size, TGW_REGION_KEY, 1, addr, 8, 0 }, 0 },
		{ TGW_IOC_REGISTER, { size, TGW_REGION_KEY, 1, addr, 8, 0 }, -EEXIST },
		{ TGW_IOC_DEREGISTER, { size - 1, 0, 1, 0, 0, 0 }, -EINVAL },
		{ TGW_IOC_DEREGISTER, { size, TGW_REGION_KEY, 1, 0, 0, 0 }, -EINVAL },
		{ TGW_IOC_DEREGISTER, { size, 0, 1, addr, 0, 0 }, -EINVAL },
		{ TGW_IOC_DEREGISTER, { size, 0, 1, 0, 8, 0 }, -EINVAL },
		{ TGW_IOC_DEREGISTER, { size, 0, 1, 0, 0, 1 }, -EINVAL },
		{ TGW_IOC_DEREGISTER, { size, 0, self->region.key, 0, 0, 0 }, -ENOKEY },
		{ TGW_IOC_DEREGISTER, { size, 0, 1, 0, 0, 0 }, 0 },
		/* clang-format on */
	};

	for (int i = 0; i < ARRAY_SIZE(calls); i++) {
		set_case("call %d", i);
		require_equal(calls[i].result,
			      call_region(&self->raw, calls[i].command,
					  calls[i].region));
	}
	require_equal(-EFAULT, call(self->raw.fd, TGW_IOC_REGISTER, NULL));
	require_equal(-EFAULT, call(self->raw.fd, TGW_IOC_DEREGISTER, NULL));
}

static void require_all_calls(int fd, int result)
{
	struct tgw_region_call region = { .size = sizeof(region) };

	require_equal(result, call(fd, TGW_IOC_REGISTER, &region));
	require_equal(result, call(fd, TGW_IOC_DEREGISTER, &region));
	require_equal(result, call(fd, TGW_IOC_DIRECT, NULL));
}

static void call_from_a_child(struct side *unused, int fd)
{
	require_all_calls(fd, -EPERM);
}

TEST_F(access, calls_need_an_endpoint_of_ones_own)
{
	require_all_calls(open_device(), -EBADFD);
	*tail_of(&self->raw) = made_inline(self->put);
	require_equal(0, reap(spawn(NULL, call_from_a_child, self->raw.fd)));
}
