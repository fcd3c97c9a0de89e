// SPDX-License-Identifier: GPL-2.0-only
/* The test plays host A by hand, and says to B what no link would. */
#include <net/flow.h>

#include "tests/link_fake.h"

#define EPOCH 0x1234

/* With no rail, A's real links stay out of it when B calls back. */
static int wire_begin(struct kunit *test)
{
	return fake_begin(test) ?:
				  tgw_rail_delete(&fake_a.host, LOOPBACK_IFINDEX);
}

static void hang_up(struct kunit *test)
{
	if (test->priv)
		tgw_conn_close(test->priv);
	test->priv = NULL;
}

static void wire_end(struct kunit *test)
{
	hang_up(test);
	fake_end(test);
}

static int next_event(struct kunit *test, struct tgw_arrival *packet)
{
	struct tgw_conn *conn = test->priv;
	int event;

	FAKE_AWAIT(test, (event = conn->ops->poll(conn, packet)));
	return event;
}

static void say(struct kunit *test, const void *bytes, u32 length)
{
	struct tgw_conn *conn = test->priv;

	memcpy(conn->ops->buffer(conn), bytes, length);
	conn->ops->send(conn, length, false);
}

struct offer {
	struct tgw_hello hello;
	__le16 option_type;
	__le16 option_length;
	__le32 option_value;
};

static struct offer good_offer(void)
{
	return (struct offer){ {
		.magic = cpu_to_le32(TGW_HELLO_MAGIC),
		.version_min = cpu_to_le16(TGW_WIRE_VERSION_MIN),
		.version_max = cpu_to_le16(TGW_WIRE_VERSION_MAX),
		.port = htons(FAKE_PORT),
		.serial = cpu_to_le32(1),
		.incarnation = cpu_to_le64(fake_a.host.incarnation),
		.peer_incarnation = cpu_to_le64(fake_b.host.incarnation),
		.epoch = cpu_to_le64(EPOCH),
		.packet_size = cpu_to_le32(TGW_PACKET_MIN),
		.credits = cpu_to_le32(FAKE_DEPTH - 1),
	} };
}

/* Returns the verdict, or -EIO if B hung up. */
static int make_offer(struct kunit *test, const struct offer *offer, u32 length)
{
	struct tgw_arrival packet;
	int event;

	hang_up(test);
	test->priv = fake_call();
	KUNIT_ASSERT_EQ(test, next_event(test, &packet), TGW_CONN_UP);
	say(test, offer, length);
	event = next_event(test, &packet);
	if (event != TGW_CONN_PACKET)
		return event;
	return le16_to_cpu(((const struct tgw_hello *)packet.bytes)->verdict);
}

static void connect_well(struct kunit *test)
{
	struct offer offer = good_offer();

	KUNIT_ASSERT_EQ(test, make_offer(test, &offer, sizeof(offer.hello)),
			TGW_VERDICT_ACCEPT);
}

#define EXPECT_VERDICT(test, verdict, member, value)                           \
	do {                                                                   \
		struct offer offer = good_offer();                             \
		offer.member = value;                                          \
		KUNIT_EXPECT_EQ(test, make_offer(test, &offer, sizeof(offer)), \
				verdict);                                      \
	} while (0)

static void bad_offers_are_dropped(struct kunit *test)
{
	struct offer good = good_offer();

	KUNIT_EXPECT_EQ(test, make_offer(test, &good, 4), -EIO);
	KUNIT_EXPECT_EQ(test, make_offer(test, &good, sizeof(good.hello) - 8),
			-EIO);
	KUNIT_EXPECT_EQ(test, make_offer(test, &good, sizeof(good) - 4), -EIO);
	EXPECT_VERDICT(test, -EIO, hello.magic, 0);
	EXPECT_VERDICT(test, -EIO, hello.verdict,
		       cpu_to_le16(TGW_VERDICT_ACCEPT));
	EXPECT_VERDICT(test, -EIO, hello.port, htons(1024));
	EXPECT_VERDICT(test, -EIO, hello.incarnation, 0);
	EXPECT_VERDICT(test, -EIO, hello.epoch, 0);
	EXPECT_VERDICT(test, -EIO, hello.packet_size,
		       cpu_to_le32(TGW_PACKET_MIN - 1));
	EXPECT_VERDICT(test, -EIO, hello.credits, cpu_to_le32(2));
	EXPECT_VERDICT(test, -EIO, hello.credits,
		       cpu_to_le32(TGW_CREDITS_MAX + 1));
	EXPECT_VERDICT(test, -EIO, option_length, cpu_to_le16(1));
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_b.losses), 0);
	connect_well(test);
}

static void offers_are_refused_with_a_reason(struct kunit *test)
{
	EXPECT_VERDICT(test, TGW_VERDICT_VERSION, hello.version_min,
		       cpu_to_le16(TGW_WIRE_VERSION_MAX + 1));
	EXPECT_VERDICT(test, TGW_VERDICT_VERSION, hello.version_max,
		       cpu_to_le16(TGW_WIRE_VERSION_MIN - 1));
	EXPECT_VERDICT(test, TGW_VERDICT_VERSION, option_type,
		       cpu_to_le16(TGW_OPTION_CRITICAL));
	EXPECT_VERDICT(test, TGW_VERDICT_RESET, hello.peer_incarnation,
		       cpu_to_le64(1));
	EXPECT_VERDICT(test, TGW_VERDICT_RESET, hello.peer_epoch,
		       cpu_to_le64(1));
}

static void newer_hosts_are_welcome(struct kunit *test)
{
	struct offer offer = good_offer();

	offer.hello.version_max = cpu_to_le16(TGW_WIRE_VERSION_MAX + 1);
	offer.hello.features = cpu_to_le64(U64_MAX);
	offer.hello.packet_size = cpu_to_le32(U32_MAX);
	offer.option_type = cpu_to_le16(77);
	KUNIT_EXPECT_EQ(test, make_offer(test, &offer, sizeof(offer)),
			TGW_VERDICT_ACCEPT);
}

static void late_offers_do_no_harm(struct kunit *test)
{
	EXPECT_VERDICT(test, TGW_VERDICT_ACCEPT, hello.serial, cpu_to_le32(5));
	EXPECT_VERDICT(test, TGW_VERDICT_AGAIN, hello.serial, cpu_to_le32(4));
	EXPECT_VERDICT(test, TGW_VERDICT_RESET, hello.peer_epoch,
		       cpu_to_le64(1));
}

/* The second offer is a twin's. With few credits, B repeats only some frames. */
static void resuming_after_a_twins_offer(struct kunit *test)
{
	const u32 frames = 4;
	struct offer offer = good_offer();
	struct tgw_link *link;

	connect_well(test);
	link = fake_link(test, &fake_b);
	while (fake_b.sent < frames)
		fake_send(test, &fake_b, 3 * TGW_PACKET_MIN / 4);
	FAKE_AWAIT(test, READ_ONCE(link->sent) == frames);

	offer.hello.serial = cpu_to_le32(2);
	offer.hello.credits = cpu_to_le32(3);
	KUNIT_ASSERT_EQ(test, make_offer(test, &offer, sizeof(offer)),
			TGW_VERDICT_ACCEPT);
	KUNIT_EXPECT_LT(test, READ_ONCE(link->sent), frames);

	offer.hello.serial = cpu_to_le32(3);
	offer.hello.peer_epoch = cpu_to_le64(link->epoch);
	offer.hello.received = cpu_to_le32(frames);
	KUNIT_EXPECT_EQ(test, make_offer(test, &offer, sizeof(offer)),
			TGW_VERDICT_ACCEPT);
	KUNIT_EXPECT_EQ(test, READ_ONCE(link->acked), frames);
	EXPECT_VERDICT(test, TGW_VERDICT_AGAIN, hello.serial, cpu_to_le32(4));
}

static void resuming_beyond_the_end_is_an_error(struct kunit *test)
{
	EXPECT_VERDICT(test, -EIO, hello.received, cpu_to_le32(1));
	fake_await_loss(test, &fake_b, 1, -EPROTO);
}

/* Bodies are zeros. */
struct test_record {
	u16 type;
	u16 length;
	u32 value;
	unsigned int repeats;
};

struct test_packet {
	const char *name;
	struct test_record records[2];
	/* Bytes missing from the end. */
	u32 cut;
	u32 sent, received, credits, flags;
};

#define RECORD(type, ...)                      \
	{                                      \
		TGW_RECORD_##type, __VA_ARGS__ \
	}
#define PULL_SIZE sizeof(struct tgw_wire_pull)
#define READY_SIZE sizeof(struct tgw_wire_source)

static const struct test_packet bad_packets[] = {
	{ "short header", .cut = 4 },
	{ "gap in the frames", .sent = 1 },
	{ "acknowledges too much", .received = 1 },
	{ "too many credits", .credits = TGW_CREDITS_MAX },
	{ "unknown flag", .flags = BIT(31) },
	{ "half a record", { RECORD(FRAME, 0, 0) }, .cut = 4 },
	{ "unknown record", { { 99 } } },
	{ "record past the end", { RECORD(FRAME, 9, 9) }, .cut = 8 },
	{ "frame too long", { RECORD(FRAME, 8, TGW_FRAME_MAX + 1) } },
	{ "part longer than its frame", { RECORD(FRAME, 8, 4) } },
	{ "part of no frame", { RECORD(MORE, 8, 0) } },
	{ "misplaced part", { RECORD(FRAME, 8, 64), RECORD(MORE, 8, 16) } },
	{ "part past the end", { RECORD(FRAME, 8, 12), RECORD(MORE, 8, 8) } },
	{ "frame in a frame", { RECORD(FRAME, 8, 64), RECORD(FRAME, 8, 8) } },
	{ "short pull", { RECORD(PULL, 8, 1) } },
	{ "pull of nothing", { RECORD(PULL, PULL_SIZE, 0) } },
	{ "pull too long", { RECORD(PULL, PULL_SIZE, TGW_WINDOW_BYTES + 1) } },
	{ "too many pulls", { RECORD(PULL, PULL_SIZE, 1, TGW_WINDOWS) } },
	{ "answer to no pull", { RECORD(DONE, 8, TGW_OUTCOME_OK) } },
	{ "half a rail", { RECORD(RAILS, 12, 0) } },
	{ "short ready", { RECORD(READY, 8, TGW_OUTCOME_OK) } },
	{ "ready for later", { RECORD(READY, READY_SIZE, TGW_OUTCOME_LATER) } },
};

static void describe_packet(const struct test_packet *packet, char *text)
{
	strscpy(text, packet->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(bad_packet, bad_packets, describe_packet);

static void add_records(struct tgw_packet *packet,
			const struct test_record *record)
{
	unsigned int i;

	for (i = 0; record->type && i <= record->repeats; i++)
		tgw_packet_add(packet, record->type, record->length,
			       record->value);
}

static void say_packet(struct kunit *test, const struct test_packet *plan)
{
	struct tgw_conn *conn = test->priv;
	struct tgw_packet_header *header = conn->ops->buffer(conn);
	struct tgw_packet packet = { header, sizeof(*header), TGW_PACKET_MIN };

	memset(packet.bytes, 0, packet.size);
	header->sent = cpu_to_le32(plan->sent);
	header->received = cpu_to_le32(plan->received);
	header->credits = cpu_to_le32(plan->credits);
	header->flags = cpu_to_le32(plan->flags);
	add_records(&packet, &plan->records[0]);
	add_records(&packet, &plan->records[1]);
	conn->ops->send(conn, packet.length - plan->cut, false);
}

static void bad_packet_loses_the_link(struct kunit *test)
{
	connect_well(test);
	say_packet(test, test->param_value);
	fake_await_loss(test, &fake_b, 1, -EPROTO);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_b.received), 0);
}

/* Returns what follows the header. */
static struct tgw_arrival hear_packet(struct kunit *test)
{
	struct tgw_arrival packet;

	KUNIT_ASSERT_EQ(test, next_event(test, &packet), TGW_CONN_PACKET);
	KUNIT_ASSERT_NOT_NULL(test,
			      tgw_packet_take(&packet,
					      sizeof(struct tgw_packet_header)));
	return packet;
}

static void ping_is_answered(struct kunit *test)
{
	static const struct test_packet ping = { .flags = TGW_PACKET_PING };

	connect_well(test);
	say_packet(test, &ping);
	KUNIT_EXPECT_EQ(test, hear_packet(test).length, 0);
}

static void unknown_source_is_gone(struct kunit *test)
{
	static const struct test_packet pull = {
		.records[0] = RECORD(READY, READY_SIZE, TGW_OUTCOME_OK),
		.records[1] = RECORD(PULL, PULL_SIZE, TGW_WINDOW_BYTES),
	};
	const struct tgw_record *record;
	struct tgw_arrival answer;

	connect_well(test);
	say_packet(test, &pull);
	answer = hear_packet(test);
	record = tgw_record_take(&answer);
	KUNIT_ASSERT_NOT_NULL(test, record);
	KUNIT_EXPECT_EQ(test, le16_to_cpu(record->type), TGW_RECORD_DONE);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(record->value), TGW_OUTCOME_GONE);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_b.losses), 0);
}

static struct kunit_case wire_cases[] = {
	KUNIT_CASE(bad_offers_are_dropped),
	KUNIT_CASE(offers_are_refused_with_a_reason),
	KUNIT_CASE(newer_hosts_are_welcome),
	KUNIT_CASE(late_offers_do_no_harm),
	KUNIT_CASE(resuming_after_a_twins_offer),
	KUNIT_CASE(resuming_beyond_the_end_is_an_error),
	KUNIT_CASE_PARAM(bad_packet_loses_the_link, bad_packet_gen_params),
	KUNIT_CASE(ping_is_answered),
	KUNIT_CASE(unknown_source_is_gone),
	{}
};

static struct kunit_suite wire_suite = {
	.name = "tagwire_link_wire",
	.init = wire_begin,
	.exit = wire_end,
	.test_cases = wire_cases,
};

kunit_test_suite(wire_suite);
