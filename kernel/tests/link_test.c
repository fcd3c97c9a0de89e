// SPDX-License-Identifier: GPL-2.0-only
/* Two links that talk to each other through a transport in memory. */
#include <linux/prandom.h>
#include <net/flow.h>

#include "tests/link_fake.h"

static void every_length_arrives(struct kunit *test)
{
	u32 length;

	for (length = 1; length <= 2 * TGW_PACKET_MIN + 64; length++)
		fake_send(test, &fake_a, length);
	fake_send(test, &fake_a, TGW_FRAME_MAX);
	fake_await_frames(test);
	fake_expect_no_loss(test);
}

static void one_way_traffic_gets_pure_grants(struct kunit *test)
{
	int i;

	for (i = 0; i < 20 * FAKE_DEPTH; i++)
		fake_send(test, &fake_a, TGW_PACKET_MIN / 2);
	fake_await_frames(test);
	KUNIT_EXPECT_GE(test,
			fake_link(test, &fake_b)->counters.empty_packets_sent,
			19);
	/* The grants acknowledge too, or the sender would keep every frame. */
	KUNIT_EXPECT_GE(test, READ_ONCE(fake_a.link->acked), 19 * FAKE_DEPTH);
}

static void dialogue_costs_a_packet_a_frame(struct kunit *test)
{
	const int rounds = 10 * FAKE_DEPTH;
	int i, packets;

	fake_round_trip(test);
	packets = atomic_read(&fake_network.packets);
	for (i = 0; i < rounds; i++)
		fake_round_trip(test);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_network.packets) - packets,
			2 * rounds);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_network.reports), 0);
}

/* The attendant here never polls, like one that gets no CPU. */
static void slow_attendant_holds_nothing_up(struct kunit *test)
{
	struct tgw_link *link;
	u32 arrivals;
	u64 packets;
	int i;

	fake_round_trip(test);
	link = fake_link(test, &fake_b);
	arrivals = tgw_link_arrivals(link);
	packets = link->counters.packets_received;
	KUNIT_ASSERT_TRUE(test, tgw_link_attend(link));
	KUNIT_EXPECT_FALSE(test, tgw_link_attend(link));
	for (i = 0; i < 40; i++)
		fake_round_trip(test);
	KUNIT_EXPECT_EQ(test, tgw_link_arrivals(link) - arrivals, 40);
	/* Had keepalives brought them in, there would be more. */
	KUNIT_EXPECT_LT(test, link->counters.packets_received - packets, 50);
	tgw_link_leave(link);
	fake_round_trip(test);
}

struct test_lookout {
	struct tgw_lookout lookout;
	atomic_t runs;
	bool added_again;
};

static void lookout_run(struct tgw_lookout *lookout, struct tgw_batch *batch)
{
	struct test_lookout *self =
		container_of(lookout, typeof(*self), lookout);

	self->added_again = tgw_link_add_lookout(fake_a.link, lookout);
	atomic_inc_return_release(&self->runs);
}

/* It has to outlive a test that fails. */
static struct test_lookout spy;

static void cork_with_lookout(struct kunit *test)
{
	spy = (struct test_lookout){ .lookout.run = lookout_run };
	fake_round_trip(test);
	WRITE_ONCE(fake_network.hold_reports, true);
	fake_send(test, &fake_a, 8);
	KUNIT_ASSERT_FALSE(test,
			   tgw_link_add_lookout(fake_a.link, &spy.lookout));
	fake_send(test, &fake_a, 8);
	KUNIT_ASSERT_TRUE(test,
			  tgw_link_add_lookout(fake_a.link, &spy.lookout));
	fake_await_frames(test);
}

static void expect_one_lookout_run(struct kunit *test)
{
	FAKE_AWAIT(test, atomic_read_acquire(&spy.runs));
	KUNIT_EXPECT_EQ(test, atomic_read(&spy.runs), 1);
	KUNIT_EXPECT_FALSE(test, spy.added_again);
}

static void stream_shares_packets(struct kunit *test)
{
	u64 packets;
	int i;

	cork_with_lookout(test);
	packets = fake_a.link->counters.packets_sent;
	for (i = 0; i < 50; i++)
		fake_send(test, &fake_a, 8);
	KUNIT_EXPECT_EQ(test, fake_a.link->counters.packets_sent, packets);
	KUNIT_EXPECT_EQ(test, atomic_read(&spy.runs), 0);

	fake_release_reports();
	fake_await_frames(test);
	KUNIT_EXPECT_EQ(test, fake_a.link->counters.packets_sent, packets + 1);
	expect_one_lookout_run(test);
}

static void lookout_runs_when_connection_ends(struct kunit *test)
{
	cork_with_lookout(test);
	atomic_set(&fake_network.break_in, 1);
	fake_send(test, &fake_b, 8);
	expect_one_lookout_run(test);
	fake_await_frames(test);
}

/* Breaks fall in the middle of frames, and on HELLOs too. */
static void send_through_breaks(struct kunit *test, u64 seed)
{
	struct rnd_state random;
	int i;

	prandom_seed_state(&random, seed);
	for (i = 0; i < 1000; i++) {
		u32 draw = prandom_u32_state(&random);
		u32 longest = draw & 6 ? 64 : 5 * TGW_PACKET_MIN;

		if (i % 25 == 0) {
			fake_await_frames(test);
			atomic_cmpxchg(&fake_network.break_in, 0,
				       1 + (draw >> 24) % 16);
		}
		fake_send(test, draw & 1 ? &fake_a : &fake_b,
			  1 + (draw >> 8) % longest);
	}
	fake_await_frames(test);
	fake_expect_no_loss(test);
	KUNIT_EXPECT_GT(test, fake_a.link->counters.reconnects, 10);
	KUNIT_EXPECT_GT(test, fake_a.link->counters.frames_replayed, 0);
}

static void reconnects_resume_exactly(struct kunit *test)
{
	send_through_breaks(test, 1);
}

static void lost_hellos_are_repeated(struct kunit *test)
{
	int packet;

	for (packet = 1; packet <= 3; packet++) {
		fake_end(test);
		KUNIT_ASSERT_EQ(test, fake_begin(test), 0);
		atomic_set(&fake_network.break_in, packet);
		fake_round_trip(test);
		fake_expect_no_loss(test);
	}
}

static void frame_counts_wrap(struct kunit *test)
{
	const u32 skip = -200;
	struct tgw_link *a, *b;

	fake_round_trip(test);
	a = fake_a.link;
	b = fake_b.link;
	scoped_guard(mutex, &a->mutex) {
		a->sent += skip;
		a->acked += skip;
	}
	scoped_guard(mutex, &b->mutex)
		b->received += skip;
	send_through_breaks(test, 2);
	KUNIT_EXPECT_LT(test, a->sent, 1000);
}

static void crossing_connects_leave_one(struct kunit *test)
{
	int i;

	for (i = 0; i < 100; i++) {
		fake_end(test);
		KUNIT_ASSERT_EQ(test, fake_begin(test), 0);
		fake_send(test, &fake_a, 100);
		fake_send(test, &fake_b, 100);
		fake_await_frames(test);
		FAKE_AWAIT(test, atomic_read(&fake_network.connections) == 2);
		fake_round_trip(test);
		fake_expect_no_loss(test);
	}
}

static void path_for_hellos_only_is_given_up(struct kunit *test)
{
	fake_network.longest = TGW_PACKET_MIN / 2;
	fake_round_trip(test);
	fake_send(test, &fake_a, 2 * TGW_PACKET_MIN);
	fake_await_loss(test, &fake_a, 1, -EHOSTDOWN);
}

static void send_into_silence(struct kunit *test)
{
	fake_round_trip(test);
	fake_silence();
	fake_send(test, &fake_a, 8);
	fake_send(test, &fake_b, 8);
}

static void silent_connection_is_replaced(struct kunit *test)
{
	send_into_silence(test);
	fake_tick_to(test, fake_a.link, 4);
	fake_await_frames(test);
	fake_expect_no_loss(test);
}

static void lost_call_is_repeated_in_time(struct kunit *test)
{
	send_into_silence(test);
	atomic_set(&fake_network.calls_to_lose, 1);
	fake_tick_to(test, fake_a.link, 4);
	FAKE_AWAIT(test, !atomic_read(&fake_network.calls_to_lose));
	fake_tick_to(test, fake_a.link, 6);
	fake_await_frames(test);
	fake_expect_no_loss(test);
}

static void refusal_purges(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, tgw_rail_delete(&fake_b.host, LOOPBACK_IFINDEX),
			0);
	fake_send(test, &fake_a, 8);
	fake_await_loss(test, &fake_a, 1, -EHOSTUNREACH);
	fake_send(test, &fake_a, 8);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_b.received), 0);
}

static void untrusted_locators_are_unreachable(struct kunit *test)
{
	struct tgw_locator locators[3] = { fake_b.locator, fake_b.locator,
					   fake_b.locator };
	int i;

	locators[0].port = 0;
	locators[1].port = htons(1024);
	locators[2].ip.s6_addr[15] = 4;
	for (i = 0; i < ARRAY_SIZE(locators); i++)
		KUNIT_EXPECT_PTR_EQ(test,
				    tgw_link_get(&fake_a.host, 1, &locators[i],
						 0),
				    ERR_PTR(-ENETUNREACH));
}

static void false_locator_is_superseded(struct kunit *test)
{
	struct tgw_locator nowhere = fake_b.locator;
	struct tgw_link *liar;

	nowhere.ip.s6_addr[15] = 0;
	liar = tgw_link_get(&fake_a.host, fake_b.host.incarnation, &nowhere, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, liar);
	fake_round_trip(test);
	tgw_link_put(liar);
	fake_await_loss(test, &fake_a, 1, -EREMCHG);
	fake_round_trip(test);
}

static void loss_concerns_only_those_who_can_have_pairs(struct kunit *test)
{
	struct tgw_locator nowhere = fake_b.locator;
	struct tgw_link *link;
	u32 uid;

	nowhere.ip.s6_addr[15] = 0;
	atomic_set(&fake_network.calls_to_lose, 1);
	link = tgw_link_get(&fake_a.host, 1, &nowhere, 7);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, link);
	for (uid = 7; uid <= 8; uid++) {
		KUNIT_ASSERT_PTR_EQ(test, link,
				    tgw_link_get(&fake_a.host, 1, &nowhere,
						 uid));
		tgw_link_put(link);
		KUNIT_EXPECT_EQ(test, tgw_link_sole_user(link),
				uid == 7 ? uid : TGW_ANY_UID);
	}
	FAKE_AWAIT(test, !atomic_read(&fake_network.calls_to_lose));
	tgw_link_put(link);
	fake_round_trip(test);
	KUNIT_EXPECT_EQ(test, tgw_link_sole_user(fake_a.link), TGW_ANY_UID);
}

static void unprivileged_callers_are_refused(struct kunit *test)
{
	fake_network.source_port = 1024;
	fake_send(test, &fake_a, 8);
	fake_await_loss(test, &fake_a, 1, -EHOSTUNREACH);
}

static void old_incarnation_is_reset(struct kunit *test)
{
	fake_a.link = tgw_link_get(&fake_a.host, ~fake_b.host.incarnation,
				   &fake_b.locator, 0);
	fake_send(test, &fake_a, 8);
	fake_await_loss(test, &fake_a, 1, -ECONNRESET);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_b.received), 0);
}

static void new_epoch_ends_both_sides(struct kunit *test)
{
	struct tgw_link *old;

	fake_round_trip(test);
	old = fake_a.link;
	/* The mutex keeps the loss from being reported. */
	mutex_lock(&old->mutex);
	tgw_link_lose(old, -EHOSTDOWN);
	fake_a.link = tgw_link_get(&fake_a.host, old->incarnation,
				   &fake_b.locator, 0);
	KUNIT_EXPECT_PTR_NE(test, fake_a.link, old);
	KUNIT_EXPECT_TRUE(test, tgw_link_held_back(fake_a.link));
	mutex_unlock(&old->mutex);
	tgw_link_put(old);

	fake_await_loss(test, &fake_a, 1, -EHOSTDOWN);
	fake_await_loss(test, &fake_b, 1, -ECONNRESET);
	fake_let_go(&fake_b);
	fake_round_trip(test);
}

static void rail_removal_loses_links(struct kunit *test)
{
	fake_round_trip(test);
	KUNIT_ASSERT_EQ(test, tgw_rail_delete(&fake_a.host, LOOPBACK_IFINDEX),
			0);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_a.losses), 1);
	KUNIT_EXPECT_EQ(test, fake_a.error, -ENETUNREACH);
	/* B waits, in case the rail comes back. */
	FAKE_AWAIT(test, READ_ONCE(fake_b.link->refusals) > 6);
	KUNIT_EXPECT_EQ(test, tgw_link_error(fake_b.link), 0);
	fake_tick_to(test, fake_b.link, 9);
	fake_await_loss(test, &fake_b, 1, -ECONNRESET);
}

static struct kunit_case link_cases[] = {
	KUNIT_CASE(every_length_arrives),
	KUNIT_CASE(one_way_traffic_gets_pure_grants),
	KUNIT_CASE(dialogue_costs_a_packet_a_frame),
	KUNIT_CASE(slow_attendant_holds_nothing_up),
	KUNIT_CASE(stream_shares_packets),
	KUNIT_CASE(lookout_runs_when_connection_ends),
	KUNIT_CASE(reconnects_resume_exactly),
	KUNIT_CASE(lost_hellos_are_repeated),
	KUNIT_CASE(frame_counts_wrap),
	KUNIT_CASE(crossing_connects_leave_one),
	KUNIT_CASE(path_for_hellos_only_is_given_up),
	KUNIT_CASE(silent_connection_is_replaced),
	KUNIT_CASE(lost_call_is_repeated_in_time),
	KUNIT_CASE(refusal_purges),
	KUNIT_CASE(untrusted_locators_are_unreachable),
	KUNIT_CASE(false_locator_is_superseded),
	KUNIT_CASE(loss_concerns_only_those_who_can_have_pairs),
	KUNIT_CASE(unprivileged_callers_are_refused),
	KUNIT_CASE(old_incarnation_is_reset),
	KUNIT_CASE(new_epoch_ends_both_sides),
	KUNIT_CASE(rail_removal_loses_links),
	{}
};

static struct kunit_suite link_suite = {
	.name = "tagwire_link",
	.init = fake_begin,
	.exit = fake_end,
	.test_cases = link_cases,
};

kunit_test_suite(link_suite);
