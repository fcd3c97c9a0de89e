// SPDX-License-Identifier: GPL-2.0-only
/* Both ends of a tcp connection over the loopback interface, which must be up. */
#include <linux/prandom.h>
#include <net/tcp.h>

#include "tests/bytes_fake.h"
#include "tests/link_fake.h"
#include "transport/tcp.h"

#define TEST_PORT 899

struct ends {
	struct tgw_listener listener;
	struct tgw_conn *near, *far;
	struct fake_window source, sink;
};

static bool admit_all(struct tgw_listener *listener,
		      const union tgw_sockaddr *from)
{
	return true;
}

static int take_conn(struct tgw_listener *listener, struct tgw_conn *conn,
		     const union tgw_sockaddr *from)
{
	struct ends *ends = container_of(listener, struct ends, listener);

	return cmpxchg(&ends->far, NULL, conn) ? -EBUSY : 0;
}

static int next_event(struct kunit *test, struct tgw_conn *conn,
		      struct tgw_arrival *packet)
{
	int event;

	FAKE_AWAIT(test, (event = conn->ops->poll(conn, packet)));
	return event;
}

static int ends_begin(struct kunit *test)
{
	struct ends *ends = kunit_kzalloc(test, sizeof(*ends), GFP_KERNEL);
	struct tgw_arrival nothing;
	struct tgw_conn *conn;

	KUNIT_ASSERT_NOT_NULL(test, ends);
	ends->listener = (struct tgw_listener){
		.admits = admit_all,
		.incoming = take_conn,
		.net = &init_net,
		.at.v4 = { AF_INET,
			   htons(TEST_PORT),
			   { htonl(INADDR_LOOPBACK) } },
	};
	fake_window_init(test, &ends->source);
	fake_window_init(test, &ends->sink);
	KUNIT_ASSERT_EQ(test, tgw_tcp_transport.listen(&ends->listener), 0);
	test->priv = ends;
	conn = tgw_tcp_transport.connect(&ends->listener, &ends->listener.at);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, conn);
	ends->near = conn;
	FAKE_AWAIT(test, READ_ONCE(ends->far));
	KUNIT_ASSERT_EQ(test, next_event(test, ends->near, &nothing),
			TGW_CONN_UP);
	KUNIT_ASSERT_EQ(test, next_event(test, ends->far, &nothing),
			TGW_CONN_UP);
	return 0;
}

static void ends_end(struct kunit *test)
{
	struct ends *ends = test->priv;

	if (!ends)
		return;
	if (ends->near)
		tgw_conn_close(ends->near);
	tgw_tcp_transport.unlisten(&ends->listener);
	if (ends->far)
		tgw_conn_close(ends->far);
}

static struct tgw_target expose_sink(struct ends *ends, u32 offset, u32 length)
{
	struct tgw_target target;

	fake_window_place(&ends->sink, offset, length);
	ends->far->ops->expose(ends->far, &ends->sink.window, &target);
	return target;
}

static void expect_packet(struct kunit *test, const struct tgw_arrival *packet,
			  u32 number)
{
	KUNIT_ASSERT_TRUE(test, IS_ALIGNED((uintptr_t)packet->bytes, 8));
	KUNIT_ASSERT_TRUE(test,
			  fake_matches(packet->bytes, number, packet->length));
}

static void expect_sink(struct kunit *test, const struct ends *ends, u32 number)
{
	const struct tgw_window *sink = &ends->sink.window;

	KUNIT_ASSERT_TRUE(test, fake_matches(ends->sink.bytes + sink->offset,
					     number, sink->length));
}

/* Bypasses the near end's queue. */
static void say(struct kunit *test, void *bytes, u32 length)
{
	struct ends *ends = test->priv;

	KUNIT_ASSERT_EQ(test,
			tgw_tcp_move(tgw_tcp_of(ends->near), bytes, length,
				     ITER_SOURCE, false),
			length);
}

static void stream_may_be_cut_at_any_byte(struct kunit *test)
{
	/* The write's odd length puts the packet out of line. */
	struct {
		struct tgw_tcp_header write;
		u8 written[13];
		struct tgw_tcp_header packet;
		u8 bytes[24];
	} __packed stream = {
		.write = { cpu_to_le16(TGW_TCP_WRITE), 0, cpu_to_le32(13) },
		.packet = { cpu_to_le16(TGW_TCP_PACKET), 0, cpu_to_le32(24) },
	};
	struct ends *ends = test->priv;
	struct tgw_conn *far = ends->far;
	struct tgw_arrival packet;
	u32 cut;

	for (cut = 1; cut < sizeof(stream); cut++) {
		stream.write.key =
			cpu_to_le16(expose_sink(ends, PAGE_SIZE - 5, 13).key);
		fake_fill(stream.written, cut, sizeof(stream.written));
		fake_fill(stream.bytes, cut, sizeof(stream.bytes));
		say(test, &stream, cut);
		FAKE_AWAIT(test, far->ops->arm(far));
		KUNIT_ASSERT_EQ(test, far->ops->poll(far, &packet),
				TGW_CONN_IDLE);
		say(test, (u8 *)&stream + cut, sizeof(stream) - cut);
		KUNIT_ASSERT_EQ(test, next_event(test, far, &packet),
				TGW_CONN_PACKET);
		KUNIT_ASSERT_EQ(test, packet.length, sizeof(stream.bytes));
		expect_packet(test, &packet, cut);
		expect_sink(test, ends, cut);
		far->ops->revoke(far);
		KUNIT_ASSERT_EQ(test, next_event(test, far, &packet),
				TGW_CONN_REVOKED);
	}
}

/* Returns how many packets there were until the queue was full. */
static u32 fill_queue(struct kunit *test, struct tgw_conn *conn, u32 number,
		      struct rnd_state *random)
{
	u32 count, length;
	void *buffer;

	for (count = 0; (buffer = conn->ops->buffer(conn)); count++) {
		length = 8 * (1 + prandom_u32_state(random) % 1000);
		fake_fill(buffer, number + count, length);
		KUNIT_ASSERT_EQ(test, conn->ops->send(conn, length, false), 0);
	}
	return count;
}

static int flush_and_poll(struct ends *ends, struct tgw_arrival *packet)
{
	return tgw_conn_flush(ends->near) ?:
		       ends->far->ops->poll(ends->far, packet);
}

static void full_socket_keeps_order(struct kunit *test)
{
	const u32 length = (FAKE_WINDOW_PAGES - 1) * PAGE_SIZE - 3;
	struct ends *ends = test->priv;
	struct tgw_conn *near = ends->near, *far = ends->far;
	struct sock *sk = tgw_tcp_of(near)->socket->sk;
	u32 round, sent = 0, received = 0;
	struct tgw_arrival packet;
	struct rnd_state random;
	struct tgw_target target;
	int event;

	prandom_seed_state(&random, 1);
	lock_sock(sk);
	sk->sk_userlocks |= SOCK_SNDBUF_LOCK;
	WRITE_ONCE(sk->sk_sndbuf, SZ_16K);
	release_sock(sk);
	sock_set_rcvbuf(tgw_tcp_of(far)->socket->sk, SZ_64K);

	for (round = 0; round < 3; round++) {
		sent += fill_queue(test, near, sent, &random);
		target = expose_sink(ends, round, length);
		fake_fill(fake_window_place(&ends->source, 100, length), round,
			  length);
		KUNIT_ASSERT_EQ(test,
				near->ops->write(near, &ends->source.window,
						 &target),
				0);
		/* Each round ends with one packet behind the write. */
		for (bool last = false; !last || received != sent;) {
			void *buffer = last ? NULL : near->ops->buffer(near);

			if (buffer) {
				fake_fill(buffer, sent++, 8);
				near->ops->send(near, 8, true);
				last = true;
			}
			FAKE_AWAIT(test,
				   (event = flush_and_poll(ends, &packet)) ||
					   (!last && near->ops->buffer(near)));
			KUNIT_ASSERT_GE(test, event, 0);
			if (event == TGW_CONN_PACKET)
				expect_packet(test, &packet, received++);
		}
		expect_sink(test, ends, round);
		far->ops->revoke(far);
		KUNIT_ASSERT_EQ(test, tgw_conn_flush(far), 0);
		KUNIT_EXPECT_EQ(test, next_event(test, near, &packet),
				TGW_CONN_WRITTEN);
		KUNIT_EXPECT_EQ(test, next_event(test, near, &packet),
				TGW_CONN_SENT);
	}
}

struct bad_header {
	const char *name;
	u32 type, key, length, offset;
};

static const struct bad_header bad_headers[] = {
	{ "unknown type", 99 },
	{ "packet too long", TGW_TCP_PACKET, 0, TGW_TCP_PACKET_SIZE + 1 },
	{ "receipt for nothing", TGW_TCP_RECEIPT },
	{ "write to no window", TGW_TCP_WRITE, 1, 8 },
	{ "write past the end", TGW_TCP_WRITE, 0, 8, 1 },
	{ "write that wraps", TGW_TCP_WRITE, 0, 8, U32_MAX - 3 },
};

KUNIT_ARRAY_PARAM_DESC(bad_header, bad_headers, name);

static void bad_header_is_an_error(struct kunit *test)
{
	const struct bad_header *bad = test->param_value;
	struct tgw_tcp_header header = { cpu_to_le16(bad->type),
					 cpu_to_le16(bad->key),
					 cpu_to_le32(bad->length),
					 cpu_to_le32(bad->offset) };
	struct ends *ends = test->priv;
	struct tgw_arrival packet;

	expose_sink(ends, 0, 8);
	say(test, &header, sizeof(header));
	KUNIT_EXPECT_EQ(test, next_event(test, ends->far, &packet), -EPROTO);
}

static struct kunit_case tcp_cases[] = {
	KUNIT_CASE(stream_may_be_cut_at_any_byte),
	KUNIT_CASE(full_socket_keeps_order),
	KUNIT_CASE_PARAM(bad_header_is_an_error, bad_header_gen_params),
	{}
};

static struct kunit_suite tcp_suite = {
	.name = "tagwire_tcp",
	.init = ends_begin,
	.exit = ends_end,
	.test_cases = tcp_cases,
};

kunit_test_suite(tcp_suite);
