// SPDX-License-Identifier: GPL-2.0-only
/* Hosts with a cluster key, and those that try to do without it. */
#include "tests/link_fake.h"

static const char key[] = "the key of the cluster";
static const char other_key[] = "the key of the cluster!";

/* In the order of a handshake. */
enum {
	CALLER_CHALLENGE,
	CALLEE_CHALLENGE,
	OFFER,
	ANSWER
};

static void set_key(struct kunit *test, struct fake_host *host,
		    const char *text)
{
	KUNIT_ASSERT_EQ(test,
			tgw_host_set_key(&host->host, text,
					 text ? strlen(text) : 0),
			0);
}

static int ping_b(u32 size)
{
	struct tgw_ping ping = { fake_b.locator, .transport = -1,
				 .size = size };

	return tgw_host_ping(&fake_a.host, &ping) ?: ping.size;
}

static void same_key_works_through_reconnects(struct kunit *test)
{
	int i;

	set_key(test, &fake_a, key);
	set_key(test, &fake_b, key);
	KUNIT_EXPECT_EQ(test, ping_b(U16_MAX), TGW_PACKET_MIN);
	KUNIT_EXPECT_GT(test, ping_b(0), TGW_PING_MIN_SIZE);
	for (i = 1; i < 8; i++) {
		atomic_set(&fake_network.break_in, i);
		while (fake_a.sent < 4 * FAKE_DEPTH * i)
			fake_send(test, &fake_a, TGW_PACKET_MIN / 2);
		fake_round_trip(test);
	}
	fake_expect_no_loss(test);
}

static void unequal_keys_never_meet(struct kunit *test)
{
	const char *const keys[][2] = { { key, other_key },
					{ key, NULL },
					{ NULL, key } };
	int i;

	for (i = 0; i < ARRAY_SIZE(keys); i++) {
		set_key(test, &fake_a, keys[i][0]);
		set_key(test, &fake_b, keys[i][1]);
		KUNIT_EXPECT_EQ(test, ping_b(0), -EKEYREJECTED);
		fake_send(test, &fake_a, 8);
		fake_await_loss(test, &fake_a, i + 1, -EHOSTUNREACH);
		fake_let_go(&fake_a);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_b.received), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_b.host.links), 0);
}

static void hang_up(void *conn)
{
	tgw_conn_close(conn);
}

/* Returns B's answer to the recorded packet @number. */
static const struct tgw_hello *replay(struct kunit *test, struct tgw_conn *conn,
				      const struct fake_record *record,
				      int number)
{
	struct tgw_arrival packet;
	u32 length = record->packets[number].length;
	int event;

	memcpy(conn->ops->buffer(conn), record->packets[number].bytes, length);
	conn->ops->send(conn, length, false);
	FAKE_AWAIT(test, (event = conn->ops->poll(conn, &packet)) &&
				 event != TGW_CONN_UP);
	KUNIT_ASSERT_EQ(test, event, TGW_CONN_PACKET);
	return packet.bytes;
}

static void recorded_handshake_is_of_no_use(struct kunit *test)
{
	struct fake_record *record =
		kunit_kzalloc(test, sizeof(*record), GFP_KERNEL);
	const struct tgw_hello *answer;
	struct tgw_conn *conn;

	KUNIT_ASSERT_NOT_NULL(test, record);
	set_key(test, &fake_a, key);
	set_key(test, &fake_b, key);
	fake_network.record = record;
	fake_round_trip(test);

	conn = fake_call();
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, hang_up, conn),
			0);
	answer = replay(test, conn, record, CALLER_CHALLENGE);
	KUNIT_EXPECT_EQ(test, le16_to_cpu(answer->verdict),
			TGW_VERDICT_CHALLENGE);
	answer = replay(test, conn, record, OFFER);
	KUNIT_EXPECT_EQ(test, le16_to_cpu(answer->verdict),
			TGW_VERDICT_STRANGER);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(answer->incarnation), 0);
	kunit_release_action(test, hang_up, conn);

	/* Nor does an offer of another version draw a name or a proof. */
	conn = fake_call();
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, hang_up, conn),
			0);
	replay(test, conn, record, CALLER_CHALLENGE);
	((struct tgw_hello *)record->packets[OFFER].bytes)->version_max = 0;
	answer = replay(test, conn, record, OFFER);
	KUNIT_EXPECT_EQ(test, le16_to_cpu(answer->verdict),
			TGW_VERDICT_VERSION);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(answer->incarnation), 0);
	kunit_release_action(test, hang_up, conn);
	fake_round_trip(test);
	fake_expect_no_loss(test);
}

/* The greeters of both ends, with A's challenge answered. */
static void challenge(struct kunit *test, struct tgw_greeter *a,
		      struct tgw_greeter *b, struct fake_record *record)
{
	struct tgw_arrival packet;

	record->count = 0;
	KUNIT_ASSERT_EQ(test, tgw_greeter_challenge(a), 0);
	packet = (struct tgw_arrival){
		record->packets[CALLER_CHALLENGE].bytes,
		record->packets[CALLER_CHALLENGE].length
	};
	KUNIT_ASSERT_NULL(test, tgw_greeter_take(b, &packet));
	packet.bytes = record->packets[CALLEE_CHALLENGE].bytes;
	KUNIT_ASSERT_NULL(test, tgw_greeter_take(a, &packet));
}

static bool is_believed(struct tgw_greeter greeter,
			const struct tgw_arrival *packet)
{
	return !IS_ERR_OR_NULL(tgw_greeter_take(&greeter, packet));
}

static void proof_covers_bytes_addresses_and_direction(struct kunit *test)
{
	struct fake_record *record =
		kunit_kzalloc(test, sizeof(*record), GFP_KERNEL);
	struct tgw_greeter a = { .host = &fake_a.host, .keyed = true }, b = a;
	struct tgw_arrival packet;
	u32 length = 0, i;
	u8 *bytes;

	KUNIT_ASSERT_NOT_NULL(test, record);
	set_key(test, &fake_a, key);
	/* What is sent on it goes to the record alone. */
	atomic_set(&fake_network.calls_to_lose, 1);
	a.conn = fake_call();
	b.conn = a.conn;
	a.calling = true;
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, hang_up, a.conn),
			0);
	fake_network.record = record;
	challenge(test, &a, &b, record);
	KUNIT_ASSERT_EQ(test, tgw_greeter_echo(&a, &length), 0);
	bytes = record->packets[OFFER].bytes;
	packet = (struct tgw_arrival){ bytes, length };

	KUNIT_EXPECT_TRUE(test, is_believed(b, &packet));
	KUNIT_EXPECT_FALSE(test, is_believed(a, &packet));
	for (i = 0; i < length; i++) {
		bytes[i] ^= 0x40;
		KUNIT_EXPECT_FALSE_MSG(test, is_believed(b, &packet), "%u", i);
		bytes[i] ^= 0x40;
	}
	b.context.ips[0].s6_addr[0]++;
	KUNIT_EXPECT_FALSE(test, is_believed(b, &packet));
	kunit_release_action(test, hang_up, a.conn);
}

static struct kunit_case key_cases[] = {
	KUNIT_CASE(same_key_works_through_reconnects),
	KUNIT_CASE(unequal_keys_never_meet),
	KUNIT_CASE(recorded_handshake_is_of_no_use),
	KUNIT_CASE(proof_covers_bytes_addresses_and_direction),
	{}
};

static struct kunit_suite key_suite = {
	.name = "tagwire_link_key",
	.init = fake_begin,
	.exit = fake_end,
	.test_cases = key_cases,
};

kunit_test_suite(key_suite);
