// SPDX-License-Identifier: GPL-2.0-only
/* How links choose among transports, and rest when nobody uses them. */
#include "tests/link_fake.h"

#define RC BIT(TGW_TRANSPORT_RC)
#define UD BIT(TGW_TRANSPORT_UD)
#define TCP BIT(TGW_TRANSPORT_TCP)
#define ALL (RC | UD | TCP)
#define MANY_LINKS 100000

static void set_rails(struct kunit *test, u8 a, u8 b)
{
	KUNIT_ASSERT_EQ(test, fake_set_rail(&fake_a, a), 0);
	KUNIT_ASSERT_EQ(test, fake_set_rail(&fake_b, b), 0);
}

/* The set of the one transport that the link is up on, or else nothing. */
static u8 transport_of(struct tgw_link *link)
{
	guard(mutex)(&link->mutex);
	return link->state == TGW_LINK_UP ? BIT(link->channel->outlet->id) : 0;
}

static void expect_transport(struct kunit *test, u8 transport)
{
	fake_round_trip(test);
	KUNIT_EXPECT_EQ(test, transport_of(fake_a.link), transport);
	fake_expect_no_loss(test);
}

static void start_over(struct kunit *test)
{
	fake_end(test);
	KUNIT_ASSERT_EQ(test, fake_begin(test), 0);
}

static int calls(enum tgw_transport_id transport)
{
	return atomic_read(&fake_network.calls[transport]);
}

static void first_call_finds_the_best_in_common(struct kunit *test)
{
	u8 a, b;

	for (a = 1; a <= ALL; a++) {
		for (b = 1; b <= ALL; b++) {
			if (!(a & b))
				continue;
			start_over(test);
			set_rails(test, a, b);
			expect_transport(test, BIT(__ffs(a & b)));
			KUNIT_EXPECT_EQ(test, calls(0) + calls(1) + calls(2),
					1);
		}
	}
}

static void nothing_in_common_is_unreachable(struct kunit *test)
{
	set_rails(test, RC | UD, TCP);
	fake_send(test, &fake_a, 8);
	fake_await_loss(test, &fake_a, 1, -EHOSTUNREACH);
}

static void wrong_hint_only_delays(struct kunit *test)
{
	set_rails(test, ALL, UD);
	fake_b.locator.hint = TCP;
	expect_transport(test, UD);
}

static void either_crowded_host_means_ud(struct kunit *test)
{
	struct fake_host *hosts[] = { &fake_a, &fake_b };
	int i;

	for (i = 0; i < ARRAY_SIZE(hosts); i++) {
		start_over(test);
		set_rails(test, ALL, ALL);
		atomic_set(&hosts[i]->host.rc_links, MANY_LINKS);
		expect_transport(test, UD);
		/* Neither side tries for rc from there. */
		atomic_set(&fake_network.calls[TGW_TRANSPORT_RC], 0);
		flush_delayed_work(&fake_a.link->tick);
		flush_delayed_work(&fake_b.link->tick);
		KUNIT_EXPECT_EQ(test, calls(TGW_TRANSPORT_RC), 0);
	}
}

static void crowded_host_without_ud_keeps_rc(struct kunit *test)
{
	set_rails(test, ALL, RC | TCP);
	atomic_set(&fake_a.host.rc_links, MANY_LINKS);
	atomic_set(&fake_b.host.rc_links, MANY_LINKS);
	expect_transport(test, RC);
}

static bool tick_finds(struct tgw_link *link, u8 transport)
{
	if (transport_of(link) && !READ_ONCE(link->silence))
		flush_delayed_work(&link->tick);
	return transport_of(link) == transport;
}

static void falls_back_and_returns(struct kunit *test)
{
	set_rails(test, ALL, ALL);
	expect_transport(test, RC);
	WRITE_ONCE(fake_network.dead_transports, RC | UD);
	fake_silence();
	fake_send(test, &fake_a, 8);
	fake_send(test, &fake_b, 8);
	fake_tick_to(test, fake_a.link, 4);
	expect_transport(test, TCP);

	WRITE_ONCE(fake_network.dead_transports, 0);
	FAKE_AWAIT(test, tick_finds(fake_a.link, RC));
	expect_transport(test, RC);
}

static void unref(void *link)
{
	tgw_link_unref(link);
}

/* With a pointer that outlasts the host's watch. */
static struct tgw_link *abandon(struct kunit *test, struct fake_host *host)
{
	struct tgw_link *link = host->link;

	kref_get(&link->refs);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, unref, link), 0);
	fake_let_go(host);
	return link;
}

static bool hurry_to_rest(struct tgw_link *link)
{
	if (READ_ONCE(link->state) == TGW_LINK_RESTING)
		return true;
	/* An answer that is on its way must not count as more silence. */
	if (READ_ONCE(link->silence) < 2)
		flush_delayed_work(&link->tick);
	if (!delayed_work_pending(&link->tick) &&
	    READ_ONCE(link->state) != TGW_LINK_RESTING)
		flush_delayed_work(&link->idle);
	return false;
}

static bool hurry_to_forget(struct tgw_link *link)
{
	flush_delayed_work(&link->tick);
	flush_delayed_work(&link->idle);
	return tgw_link_error(link);
}

static void rest_both(struct kunit *test, struct tgw_link *links[2])
{
	fake_round_trip(test);
	links[0] = abandon(test, &fake_a);
	links[1] = abandon(test, &fake_b);
	FAKE_AWAIT(test,
		   hurry_to_rest(links[0]) + hurry_to_rest(links[1]) == 2);
	FAKE_AWAIT(test, !atomic_read(&fake_network.connections));
}

static void resting_link_resumes(struct kunit *test)
{
	struct tgw_link *links[2];
	u64 epoch;

	rest_both(test, links);
	epoch = links[0]->epoch;
	expect_transport(test, RC);
	KUNIT_EXPECT_PTR_EQ(test, fake_a.link, links[0]);
	KUNIT_EXPECT_EQ(test, links[0]->epoch, epoch);
}

/* A starts the round trip, so it calls a host that forgot, or is that host. */
static void forgetting_harms_no_user(struct kunit *test)
{
	struct fake_host *hosts[] = { &fake_a, &fake_b };
	struct tgw_link *links[2];
	int i;

	for (i = 0; i < ARRAY_SIZE(hosts); i++) {
		start_over(test);
		rest_both(test, links);
		FAKE_AWAIT(test, hurry_to_forget(links[i]));
		fake_await_loss(test, hosts[i], 1, -ETIME);
		atomic_set(&hosts[i]->losses, 0);
		expect_transport(test, RC);
		KUNIT_EXPECT_PTR_EQ(test, hosts[!i]->link, links[!i]);
	}
}

static bool hurry_to_blank(struct tgw_link *link)
{
	if (READ_ONCE(link->silence) < 2)
		flush_delayed_work(&link->tick);
	return READ_ONCE(link->blank);
}

static void unseen_loss_of_an_idle_link_harms_no_user(struct kunit *test)
{
	struct tgw_link *a, *b;

	fake_round_trip(test);
	a = abandon(test, &fake_a);
	b = abandon(test, &fake_b);
	FAKE_AWAIT(test, hurry_to_blank(a) + hurry_to_blank(b) == 2);
	fake_silence();
	scoped_guard(mutex, &b->mutex)
		tgw_link_lose(b, -EHOSTDOWN);
	fake_await_loss(test, &fake_b, 1, -EHOSTDOWN);
	atomic_set(&fake_b.losses, 0);

	scoped_guard(mutex, &a->mutex)
		a->doubted_from = jiffies;
	fake_send(test, &fake_a, 8);
	fake_tick_to(test, a, 4);
	expect_transport(test, RC);
}

static void link_watched_from_afar_stays_up(struct kunit *test)
{
	struct tgw_link *link;

	fake_round_trip(test);
	link = abandon(test, &fake_a);
	FAKE_AWAIT(test,
		   hurry_to_rest(link) ||
			   READ_ONCE(link->counters.empty_packets_sent) > 3);
	KUNIT_EXPECT_EQ(test, transport_of(link), RC);
}

static struct kunit_case path_cases[] = {
	KUNIT_CASE(first_call_finds_the_best_in_common),
	KUNIT_CASE(nothing_in_common_is_unreachable),
	KUNIT_CASE(wrong_hint_only_delays),
	KUNIT_CASE(either_crowded_host_means_ud),
	KUNIT_CASE(crowded_host_without_ud_keeps_rc),
	KUNIT_CASE(falls_back_and_returns),
	KUNIT_CASE(resting_link_resumes),
	KUNIT_CASE(forgetting_harms_no_user),
	KUNIT_CASE(unseen_loss_of_an_idle_link_harms_no_user),
	KUNIT_CASE(link_watched_from_afar_stays_up),
	{}
};

static struct kunit_suite path_suite = {
	.name = "tagwire_link_path",
	.init = fake_begin,
	.exit = fake_end,
	.test_cases = path_cases,
};

kunit_test_suite(path_suite);
