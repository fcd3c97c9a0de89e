// SPDX-License-Identifier: GPL-2.0-only
/* Two ud flows on a simulated wire, with a simulated clock and seeded faults. */
#include <linux/prandom.h>
#include <linux/time64.h>

#include "tests/bytes_fake.h"
#include "tests/flow_fake.h"

#define PAYLOAD 200
#define STEP_US 50
#define DELAY_US 500
/* Of simulated time, which starts just short of its wrap-around. */
#define PATIENCE_US (600 * USEC_PER_SEC)
#define FIRST_TIME (U32_MAX - 20 * DELAY_US)
#define FIRST_SEQUENCE (U32_MAX - 100)

/* Chances are in percent. */
struct weather {
	const char *name;
	u32 loss, repeats, late;
};

struct datagram {
	struct list_head node;
	u32 due;
	u32 length;
	struct tgw_ud_header header;
	u8 payload[PAYLOAD];
};

/* Every eighth packet follows a write, which must have landed when it comes. */
struct end {
	struct tgw_ud_flow flow;
	struct end *other;
	struct list_head incoming;
	u32 sent, received, reports, datagrams;
	bool writing;
	struct fake_window source, sink;
};

struct wire {
	struct kunit *test;
	struct weather weather;
	struct rnd_state random;
	u32 now;
	/* Of the first end's datagrams: one to lose, and how many were lost. */
	u32 victim, dropped;
	struct end ends[2];
};

static u32 draw(struct wire *wire, u32 bound)
{
	return prandom_u32_state(&wire->random) % bound;
}

static void end_begin(struct wire *wire, struct end *end, struct end *other)
{
	fake_flow_init(&end->flow, PAYLOAD, FIRST_SEQUENCE);
	end->other = other;
	INIT_LIST_HEAD(&end->incoming);
	fake_window_init(wire->test, &end->source);
	fake_window_init(wire->test, &end->sink);
}

static int wire_begin(struct kunit *test)
{
	struct wire *wire = kunit_kzalloc(test, sizeof(*wire), GFP_KERNEL);

	if (!wire)
		return -ENOMEM;
	wire->test = test;
	wire->now = FIRST_TIME;
	prandom_seed_state(&wire->random, 1);
	end_begin(wire, &wire->ends[0], &wire->ends[1]);
	end_begin(wire, &wire->ends[1], &wire->ends[0]);
	test->priv = wire;
	return 0;
}

static void wire_end(struct kunit *test)
{
	struct datagram *datagram, *next;
	struct wire *wire = test->priv;
	int i;

	for (i = 0; wire && i < ARRAY_SIZE(wire->ends); i++) {
		tgw_ud_flow_destroy(&wire->ends[i].flow);
		list_for_each_entry_safe(datagram, next,
					 &wire->ends[i].incoming, node)
			kfree(datagram);
	}
}

static void end_send(struct wire *wire, struct end *end, u32 length,
		     bool report)
{
	struct tgw_ud_item *packet = tgw_ud_item_alloc(length);

	KUNIT_ASSERT_NOT_NULL(wire->test, packet);
	fake_fill(packet->bytes, end->sent++, length);
	packet->report = report;
	end->reports += report;
	tgw_ud_sender_add(&end->flow.sender, packet);
}

static void end_write(struct wire *wire, struct end *end, u32 length)
{
	struct tgw_ud_item *write = tgw_ud_item_alloc(0);
	struct end *other = end->other;
	struct tgw_target target;

	KUNIT_ASSERT_NOT_NULL(wire->test, write);
	fake_fill(fake_window_place(&end->source, draw(wire, PAGE_SIZE),
				    length),
		  end->sent, length);
	fake_window_place(&other->sink, draw(wire, PAGE_SIZE), length);
	tgw_soft_expose(&other->flow.receiver.windows, &other->sink.window,
			&target);
	write->window = &end->source.window;
	write->length = length;
	write->key = target.key;
	tgw_ud_sender_add(&end->flow.sender, write);
	end->writing = true;
}

static void wire_carry(struct wire *wire, struct end *to,
		       const struct datagram *original)
{
	struct datagram *copy = kmemdup(original, sizeof(*copy), GFP_KERNEL);
	struct datagram *earlier;

	KUNIT_ASSERT_NOT_NULL(wire->test, copy);
	copy->due = wire->now + DELAY_US;
	if (draw(wire, 100) < wire->weather.late)
		copy->due += draw(wire, 20 * DELAY_US);
	list_for_each_entry_reverse(earlier, &to->incoming, node)
		if (!tgw_ud_before(copy->due, earlier->due))
			break;
	list_add(&copy->node, &earlier->node);
}

static void end_transmit(struct wire *wire, struct end *end)
{
	bool first = end == wire->ends;
	struct datagram datagram;

	tgw_ud_sender_check_time(&end->flow.sender, wire->now);
	while (tgw_ud_flow_has_datagram(&end->flow)) {
		datagram.length = tgw_ud_flow_build(&end->flow,
						    &datagram.header,
						    wire->now);
		if ((++end->datagrams == wire->victim && first) ||
		    draw(wire, 100) < wire->weather.loss) {
			wire->dropped += first;
			continue;
		}
		do {
			wire_carry(wire, end->other, &datagram);
		} while (draw(wire, 100) < wire->weather.repeats);
	}
}

static void end_check_packet(struct wire *wire, struct end *end,
			     struct tgw_ud_item *packet)
{
	struct tgw_soft_windows *windows = &end->flow.receiver.windows;
	const struct tgw_window *sink = &end->sink.window;
	bool right = fake_matches(packet->bytes, end->received, packet->length);

	kfree(packet);
	KUNIT_ASSERT_TRUE_MSG(wire->test, right, "packet %u", end->received);
	if (windows->exposed != windows->revoked && end->received % 8 == 7) {
		KUNIT_ASSERT_TRUE(wire->test,
				  fake_matches(end->sink.bytes + sink->offset,
					       end->received, sink->length));
		tgw_soft_revoke(windows);
	}
	end->received++;
}

static void end_receive(struct wire *wire, struct end *end)
{
	struct datagram *datagram, *next;
	struct tgw_ud_item *packet;
	int err;

	list_for_each_entry_safe(datagram, next, &end->incoming, node) {
		if (tgw_ud_before(wire->now, datagram->due))
			break;
		err = tgw_ud_flow_take(&end->flow, &datagram->header,
				       datagram->length, wire->now);
		list_del(&datagram->node);
		kfree(datagram);
		KUNIT_ASSERT_EQ(wire->test, err, 0);
		while ((packet = tgw_ud_receiver_next(&end->flow.receiver)))
			end_check_packet(wire, end, packet);
	}
}

static void wire_step(struct wire *wire)
{
	int i;

	KUNIT_ASSERT_LT(wire->test, wire->now - FIRST_TIME, PATIENCE_US);
	wire->now += STEP_US;
	for (i = 0; i < ARRAY_SIZE(wire->ends); i++) {
		end_receive(wire, &wire->ends[i]);
		end_transmit(wire, &wire->ends[i]);
	}
	cond_resched();
}

static bool end_is_done(const struct end *end)
{
	return end->other->received == end->sent &&
	       !tgw_ud_sender_has_deadline(&end->flow.sender);
}

static void wire_settle(struct wire *wire)
{
	while (!end_is_done(&wire->ends[0]) || !end_is_done(&wire->ends[1]))
		wire_step(wire);
}

/* Keeps to the link's credits, and to one write at a time. */
static void end_produce(struct wire *wire, struct end *end, u32 packets)
{
	struct tgw_ud_sender *sender = &end->flow.sender;
	const struct tgw_soft_windows *far = &end->other->flow.receiver.windows;

	if (sender->written && far->exposed == far->revoked) {
		sender->written--;
		end->writing = false;
	}
	while (end->sent < packets &&
	       end->sent - end->other->received < TGW_UD_DEPTH) {
		if (end->sent % 8 == 7) {
			if (end->writing)
				return;
			end_write(wire, end, 1 + draw(wire, 2 * PAGE_SIZE));
		}
		end_send(wire, end, 1 + draw(wire, 4 * PAYLOAD),
			 !draw(wire, 4));
	}
}

static const struct weather weathers[] = {
	{ "calm" },
	{ "loss", .loss = 5 },
	{ "repeats", .repeats = 30 },
	{ "reordering", .late = 30 },
	{ "all three", .loss = 5, .repeats = 5, .late = 10 },
	{ "storm", .loss = 40, .repeats = 20, .late = 40 },
};

KUNIT_ARRAY_PARAM_DESC(weather, weathers, name);

static void all_arrives_once_and_in_order(struct kunit *test)
{
	struct wire *wire = test->priv;
	struct end *a = &wire->ends[0], *b = &wire->ends[1];
	u32 seed, packets = 0;

	wire->weather = *(const struct weather *)test->param_value;
	for (seed = 1; seed <= 4; seed++) {
		prandom_seed_state(&wire->random, seed);
		for (packets += 64; a->sent < packets || b->sent < packets;) {
			end_produce(wire, a, packets);
			end_produce(wire, b, packets);
			wire_step(wire);
		}
		wire_settle(wire);
	}
	KUNIT_EXPECT_EQ(test, a->flow.sender.reports, a->reports);
	KUNIT_EXPECT_EQ(test, a->flow.sender.in_flight + a->flow.sender.lost,
			0);
	/* The counts and the clock have wrapped. */
	KUNIT_EXPECT_LT(test, a->flow.sender.next, FIRST_SEQUENCE);
	KUNIT_EXPECT_LT(test, wire->now, FIRST_TIME);
	/* A window's worth for each loss would be many times this. */
	if (!wire->weather.late)
		KUNIT_EXPECT_LE(test, a->flow.sender.resends,
				2 * wire->dropped + seed);
}

static void send_segments(struct wire *wire, u32 count)
{
	end_write(wire, wire->ends, count * PAYLOAD);
	wire_step(wire);
	wire_settle(wire);
}

static void one_loss_costs_one_resend_and_half_the_window(struct kunit *test)
{
	struct wire *wire = test->priv;
	struct tgw_ud_sender *sender = &wire->ends[0].flow.sender;
	u32 start;

	send_segments(wire, 2 * TGW_UD_WINDOW);
	KUNIT_EXPECT_EQ(test, sender->pace.window, TGW_UD_WINDOW);
	wire->victim = wire->ends[0].datagrams + 10;
	start = wire->now;
	send_segments(wire, 40);
	KUNIT_EXPECT_EQ(test, sender->resends, 1);
	KUNIT_EXPECT_EQ(test, sender->pace.window, TGW_UD_WINDOW / 2);
	/* It did not wait for the timer. */
	KUNIT_EXPECT_LT(test, wire->now - start,
			tgw_ud_pace_timeout(&sender->pace));
}

static void timer_follows_the_round_trip_and_backs_off(struct kunit *test)
{
	struct wire *wire = test->priv;
	struct tgw_ud_sender *sender = &wire->ends[0].flow.sender;
	u32 start;

	send_segments(wire, 100);
	KUNIT_EXPECT_GE(test, sender->pace.rtt, 2 * DELAY_US);
	KUNIT_EXPECT_LE(test, sender->pace.rtt, 2 * DELAY_US + 2 * STEP_US);

	wire->weather.loss = 100;
	end_send(wire, wire->ends, 8, true);
	for (start = wire->now; !sender->resends;)
		wire_step(wire);
	KUNIT_EXPECT_LT(test, wire->now - start, 20 * DELAY_US);
	while (wire->now - start < 3 * USEC_PER_SEC)
		wire_step(wire);
	KUNIT_EXPECT_LT(test, sender->resends, 20);
	KUNIT_EXPECT_LT(test, sender->pace.window, 16);
	wire->weather.loss = 0;
	wire_settle(wire);
	KUNIT_EXPECT_LT(test, wire->now - start, 4 * USEC_PER_SEC);
}

static void dialogue_costs_a_datagram_a_packet(struct kunit *test)
{
	struct wire *wire = test->priv;
	u32 turn, before = 0;

	for (turn = 0; turn < 104; turn++) {
		struct end *end = &wire->ends[turn % 2];

		/* The first ones ask for an answer, to learn the round trip. */
		if (turn == 4)
			before = end->datagrams + end->other->datagrams;
		end_send(wire, end, 8, false);
		while (end->other->received != end->sent)
			wire_step(wire);
	}
	KUNIT_EXPECT_EQ(test,
			wire->ends[0].datagrams + wire->ends[1].datagrams -
				before,
			100);
}

/* Each differs in one way from a good first segment of 8 bytes. */
struct bad_datagram {
	const char *name;
	u8 type;
	u32 length, distance, ack, echo, early, position, key;
};

static const struct bad_datagram bad_datagrams[] = {
	{ "unknown type", 99, 8, .position = 8 },
	{ "empty segment", TGW_UD_PACKET, 0, .position = 8 },
	{ "beyond the window", TGW_UD_PACKET, 8, TGW_UD_WINDOW, .position = 8 },
	{ "part longer than its packet", TGW_UD_PACKET, 8, .position = 7 },
	{ "packet too long", TGW_UD_PACKET, 8,
	  .position = TGW_UD_PACKET_SIZE + 1 },
	{ "acknowledges too much", TGW_UD_ACK, .ack = 1 },
	{ "has what was never sent", TGW_UD_ACK, .early = BIT(1) },
	{ "echoes what was never sent", TGW_UD_ACK, .echo = 1 },
	{ "write to no window", TGW_UD_WRITE, 8, .key = 1 },
	{ "write with an old key", TGW_UD_WRITE, 8, .key = U16_MAX - 7 },
	{ "write past the end", TGW_UD_WRITE, 8, .position = 1 },
	{ "write that wraps", TGW_UD_WRITE, 8, .position = U32_MAX - 3 },
};

KUNIT_ARRAY_PARAM_DESC(bad_datagram, bad_datagrams, name);

static void bad_datagram_is_an_error(struct kunit *test)
{
	const struct bad_datagram *bad = test->param_value;
	struct wire *wire = test->priv;
	struct datagram
		datagram = { .header = {
				     .sequence = cpu_to_le32(FIRST_SEQUENCE +
							     bad->distance),
				     .ack = cpu_to_le32(FIRST_SEQUENCE +
							bad->ack),
				     .echo = cpu_to_le32(FIRST_SEQUENCE +
							 bad->echo),
				     .early[0] = cpu_to_le32(bad->early),
				     .position = cpu_to_le32(bad->position),
				     .key = cpu_to_le16(bad->key),
				     .type = bad->type,
			     } };

	end_write(wire, &wire->ends[0], 8);
	KUNIT_EXPECT_EQ(test,
			tgw_ud_flow_take(&wire->ends[1].flow, &datagram.header,
					 sizeof(datagram.header) + bad->length,
					 wire->now),
			-EPROTO);
}

static struct kunit_case ud_cases[] = {
	KUNIT_CASE_PARAM(all_arrives_once_and_in_order, weather_gen_params),
	KUNIT_CASE(one_loss_costs_one_resend_and_half_the_window),
	KUNIT_CASE(timer_follows_the_round_trip_and_backs_off),
	KUNIT_CASE(dialogue_costs_a_datagram_a_packet),
	KUNIT_CASE_PARAM(bad_datagram_is_an_error, bad_datagram_gen_params),
	{}
};

static struct kunit_suite ud_suite = {
	.name = "tagwire_ud",
	.init = wire_begin,
	.exit = wire_end,
	.test_cases = ud_cases,
};

kunit_test_suite(ud_suite);
