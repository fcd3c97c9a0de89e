// SPDX-License-Identifier: MIT
/* The calls on a counter that need no peer, and bad input to them. */
#include "pair.h"
#include "support/counter.h"
#include "support/descriptor.h"
#include "support/raw.h"
#include "support/region.h"

#define UNKNOWN_EVENT (1U << 31)
#define BIG (UINT64_C(1) << 40)

FIXTURE(alone)
{
	struct side side;
	uint32_t counter;
};

FIXTURE_SETUP(alone)
{
	self->side = (struct side){ .way = WAY_LANES };
	open_side(&self->side, NULL);
	self->counter = open_counter(&self->side, 0);
}

FIXTURE_TEARDOWN(alone)
{
	finish_side(&self->side);
}

TEST_F(alone, add_and_set_change_one_count_of_one_counter)
{
	uint32_t counter = self->counter, other = open_counter(&self->side, 0);
	struct side *side = &self->side;

	require_equal(0, tgw_counter_add(side->ep, counter, 3));
	require_equal(0, tgw_counter_add(side->ep, counter, BIG));
	require_counts(side, counter, BIG + 3, 0);
	require_equal(0, tgw_counter_add_errors(side->ep, counter, 2));
	require_equal(0, tgw_counter_add_errors(side->ep, counter, BIG));
	require_counts(side, counter, BIG + 3, BIG + 2);
	require_equal(0, tgw_counter_set(side->ep, counter, 7));
	require_counts(side, counter, 7, BIG + 2);
	require_equal(0, tgw_counter_set_errors(side->ep, counter, 1));
	require_counts(side, counter, 7, 1);
	require_counts(side, other, 0, 0);

	set_case("the threshold comes before the errors");
	await_threshold(side, counter, 7, 0);
	await_threshold(side, counter, 8, -EIO);
}

TEST_F(alone, watch_sees_errors_and_ends_with_a_wait)
{
	uint32_t counter = self->counter, other = open_counter(&self->side, 0);
	struct side *side = &self->side;

	require_equal(0, tgw_counter_watch(side->ep, counter, BIG));
	require_equal(0, tgw_arm(side->ep));
	require_equal(0, tgw_counter_add(side->ep, counter, BIG - 1));
	require_equal(0, tgw_counter_add_errors(side->ep, other, 1));
	require(!readable_within(side, 0));
	require_equal(0, tgw_counter_add_errors(side->ep, counter, 1));
	require(readable_within(side, 0));

	set_case("a count beyond the threshold");
	require_equal(0, tgw_counter_set_errors(side->ep, counter, 0));
	require_equal(0, tgw_arm(side->ep));
	require(!readable_within(side, 0));
	require_equal(0, tgw_counter_set(side->ep, counter, 2 * BIG));
	require(readable_within(side, 0));

	set_case("after a wait");
	require_equal(-ETIMEDOUT, tgw_counter_wait(side->ep, counter, 3 * BIG,
						   now() + MILLISECOND));
	require_equal(0, tgw_arm(side->ep));
	require_equal(0, tgw_counter_set(side->ep, counter, 3 * BIG));
	require(!readable_within(side, 0));
}

TEST_F(alone, counters_are_limited_and_come_back_at_zero)
{
	struct side *side = &self->side;
	uint32_t counter;

	for (int open = 1; open < side->limits.counters_max; open++) {
		counter = open_counter(side, 0);
		require_equal(0, tgw_counter_add(side->ep, counter, open));
		require_equal(0, tgw_counter_add_errors(side->ep, counter, 1));
	}
	require_equal(-ENOSPC, tgw_counter_open(side->ep, &counter));
	require_counts(side, self->counter, 0, 0);
	require_equal(0, tgw_counter_close(side->ep, self->counter + 1));
	open_counter(side, 0);
	require_equal(-ENOSPC, tgw_counter_open(side->ep, &counter));
}

static void require_unknown(struct side *side, uint32_t counter, uint64_t key)
{
	struct tgw_endpoint *ep = side->ep;

	set_case("counter %u", counter);
	require_equal(-ENXIO, tgw_counter_close(ep, counter));
	require_equal(-ENXIO, tgw_counter_add(ep, counter, 1));
	require_equal(-ENXIO, tgw_counter_set(ep, counter, 1));
	require_equal(-ENXIO, tgw_counter_add_errors(ep, counter, 1));
	require_equal(-ENXIO, tgw_counter_set_errors(ep, counter, 1));
	require_equal(-ENXIO, tgw_counter_wait(ep, counter, 1, 0));
	require_equal(-ENXIO, tgw_counter_watch(ep, counter, 1));
	require_counts(side, counter, 0, 0);
	if (!counter)
		return;
	require_equal(-ENXIO, tgw_counter_bind(ep, counter, TGW_COUNT_SEND));
	require_equal(-ENXIO,
		      tgw_counter_bind_region(ep, counter,
					      TGW_COUNT_REMOTE_READ, key));
}

TEST_F(alone, unknown_counter_is_refused_by_every_call)
{
	struct side *side = &self->side;
	uint64_t key = open_region(side, NULL, 0, BOTH_RIGHTS).key;

	require_equal(0, tgw_counter_close(side->ep, self->counter));
	require_unknown(side, self->counter, key);
	require_unknown(side, self->counter + 1, key);
	require_unknown(side, 0, key);
	require_unknown(side, side->limits.counters_max + 1, key);
	require_unknown(side, UINT32_MAX, key);
}

TEST_F(alone, binding_needs_events_that_exist_there)
{
	struct tgw_endpoint *ep = self->side.ep;
	uint64_t key = open_region(&self->side, NULL, 0, BOTH_RIGHTS).key;
	uint32_t counter = self->counter;

	require_equal(-EINVAL, tgw_counter_bind(ep, counter, UNKNOWN_EVENT));
	require_equal(-EINVAL,
		      tgw_counter_bind_region(ep, counter, UNKNOWN_EVENT, key));
	require_equal(-EINVAL,
		      tgw_counter_bind_region(ep, counter,
					      TGW_COUNT_WRITE |
						      TGW_COUNT_REMOTE_WRITE,
					      key));
	require_equal(-ENOKEY,
		      tgw_counter_bind_region(ep, counter,
					      TGW_COUNT_REMOTE_WRITE, key + 1));
	require_equal(0, tgw_counter_close(ep, counter));
}

TEST_F(alone, shutdown_ends_a_wait_and_leaves_the_counts)
{
	struct side *side = &self->side;

	require_equal(0, tgw_counter_add(side->ep, self->counter, 1));
	require_equal(0, tgw_shutdown(side->ep));
	await_threshold(side, self->counter, 2, -ESHUTDOWN);
	require_counts(side, self->counter, 1, 0);
}

static int call_counter(struct raw *raw, struct tgw_counter_call argument)
{
	argument.size = sizeof(argument);
	set_case("action %u", argument.action);
	return call(raw->fd, TGW_IOC_COUNTER, &argument);
}

static uint32_t open_raw_counter(struct raw *raw)
{
	struct tgw_counter_call open = { .size = sizeof(open),
					 .action = TGW_COUNTER_OPEN };

	require_equal(0, call(raw->fd, TGW_IOC_COUNTER, &open));
	return open.counter;
}

static struct tgw_counter *mapped_counter(struct raw *raw, uint32_t counter)
{
	struct tgw_counter *counters =
		(void *)raw->control + raw->setup.counters_offset;

	return &counters[counter];
}

/* Each has one flaw, and is otherwise valid. */
TEST(ioctl_refuses_unknown_actions_and_unused_fields)
{
	struct tgw_counter_call valid = { .size = sizeof(valid),
					  .action = TGW_COUNTER_OPEN };
	struct side other;
	struct raw raw;
	uint32_t n;

	require_equal(-EBADFD, call(open_device(), TGW_IOC_COUNTER, &valid));
	raw_meet(&raw, &other);
	n = open_raw_counter(&raw);
	require_equal(-EFAULT, call(raw.fd, TGW_IOC_COUNTER, (void *)8));
	valid.size--;
	require_equal(-EINVAL, call(raw.fd, TGW_IOC_COUNTER, &valid));

	const struct tgw_counter_call bad[] = {
		{ .action = 0, .counter = n },
		{ .action = TGW_COUNTER_BIND_REGION + 1, .counter = n },
		{ .action = TGW_COUNTER_OPEN, .events = TGW_COUNT_SEND },
		{ .action = TGW_COUNTER_OPEN, .value = 1 },
		{ .action = TGW_COUNTER_CLOSE, .counter = n, .value = 1 },
		{ .action = TGW_COUNTER_CLOSE, .counter = n, .events = 1 },
		{ .action = TGW_COUNTER_ADD, n, TGW_COUNT_SEND, 1 },
		{ .action = TGW_COUNTER_SET, n, TGW_COUNT_SEND, 1 },
		{ .action = TGW_COUNTER_ADD_ERRORS, n, TGW_COUNT_SEND, 1 },
		{ .action = TGW_COUNTER_SET_ERRORS, n, TGW_COUNT_SEND, 1 },
		{ .action = TGW_COUNTER_BIND, n, TGW_COUNT_SEND, 1 },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		require_equal(-EINVAL, call_counter(&raw, bad[i]));
	raw_require_working(&raw, &other);
	require_equal(0, mapped_counter(&raw, n)->value);
	require_equal(0, mapped_counter(&raw, n)->errors);
}

/* The module keeps the count itself, and only publishes it. */
TEST(scribbled_count_starts_nothing_and_is_put_right)
{
	struct tgw_counter_call add = { .action = TGW_COUNTER_ADD, .value = 1 };
	struct tgw_trigger trigger = { .threshold = 2 };
	struct tgw_counter *mapped;
	struct side other;
	struct tgw_sqe sqe;
	struct raw raw;

	raw_meet(&raw, &other);
	add.counter = open_raw_counter(&raw);
	trigger.counter = add.counter;
	mapped = mapped_counter(&raw, add.counter);
	memset(mapped, 0xff, sizeof(*mapped));
	sqe = raw_send(&raw, 1, NULL, 0);
	sqe.flags = TGW_SQE_TRIGGERED;
	sqe.extra = sizeof(trigger);
	raw_push(&raw, &sqe, &trigger);
	require_equal(0, raw_enter(&raw, 0));
	require_equal(0, call_counter(&raw, add));
	require_equal(1, mapped->value);
	require_equal(-ENOMSG, probe_now(&other, 1));
	require_equal(0, call_counter(&raw, add));
	require_equal(0, raw_complete(&raw).status);
	take(&other, 1, 0);
}

TEST(malformed_trigger_fails_its_entry)
{
	struct tgw_trigger trigger = {};
	struct tgw_sqe valid, sqe;
	struct side other;
	struct raw raw;

	raw_meet(&raw, &other);
	trigger.counter = open_raw_counter(&raw);
	valid = raw_send(&raw, 1, NULL, 0);
	valid.flags = TGW_SQE_TRIGGERED;
	valid.extra = sizeof(trigger);

	sqe = valid;
	sqe.extra--;
	require_equal(-EINVAL, raw_run(&raw, &sqe, &trigger));
	sqe = valid;
	sqe.flags |= TGW_SQE_INLINE;
	require_equal(-EINVAL, raw_run(&raw, &sqe, &trigger));
	sqe.length = sqe.extra;
	require_equal(-EINVAL, raw_run(&raw, &sqe, &trigger));
	sqe = raw_recv(&raw, 1, NULL, 0);
	sqe.flags = valid.flags;
	sqe.extra = valid.extra;
	require_equal(-EINVAL, raw_run(&raw, &sqe, &trigger));
	trigger.reserved = 1;
	require_equal(-EINVAL, raw_run(&raw, &valid, &trigger));
	trigger.reserved = 0;
	require_equal(0, raw_run(&raw, &valid, &trigger));
	take(&other, 1, 0);
}
