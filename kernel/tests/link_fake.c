// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>
#include <net/flow.h>
#include <net/ipv6.h>

#include "tests/bytes_fake.h"
#include "tests/link_fake.h"

struct fake_packet {
	struct list_head node;
	u32 length;
	u8 bytes[] __aligned(8);
};

struct fake_conn {
	struct tgw_conn conn;
	struct list_head node;
	struct fake_conn *peer;
	bool unanswered;
	bool up;
	int error;
	u32 free_buffers;
	u32 reports;
	struct list_head packets;
	struct fake_packet *lent;
	u8 buffer[TGW_PACKET_MIN] __aligned(8);
};

struct fake_network fake_network;
struct fake_host fake_a, fake_b;

static const struct tgw_transport fake_transport;
/* Guards all of the transport. */
static DEFINE_MUTEX(fake_lock);
static LIST_HEAD(conns);
/* By the last byte of the address, and by transport. */
static struct tgw_listener *listeners[3][TGW_TRANSPORTS];

static struct fake_conn *fake_of(struct tgw_conn *conn)
{
	return container_of(conn, struct fake_conn, conn);
}

static enum tgw_transport_id transport_of(const struct tgw_listener *listener)
{
	return container_of(listener, struct tgw_outlet, listener)->id;
}

static u8 number_of(const union tgw_sockaddr *at)
{
	return at->v6.sin6_addr.s6_addr[15];
}

static int fake_listen(struct tgw_listener *listener)
{
	struct tgw_listener **place =
		&listeners[number_of(&listener->at)][transport_of(listener)];

	guard(mutex)(&fake_lock);
	listener->handle = place;
	*place = listener;
	return 0;
}

static void fake_unlisten(struct tgw_listener *listener)
{
	guard(mutex)(&fake_lock);
	*(struct tgw_listener **)listener->handle = NULL;
}

static struct fake_conn *fake_alloc(void)
{
	struct fake_conn *fake =
		kzalloc(sizeof(*fake), GFP_KERNEL | __GFP_NOFAIL);

	tgw_conn_init(&fake->conn, &fake_transport);
	fake->conn.packet_size = sizeof(fake->buffer);
	fake->conn.depth = FAKE_DEPTH;
	fake->conn.fresh = FAKE_DEPTH;
	fake->free_buffers = FAKE_DEPTH;
	INIT_LIST_HEAD(&fake->packets);
	list_add(&fake->node, &conns);
	atomic_inc(&fake_network.connections);
	return fake;
}

static void fake_free(struct fake_conn *fake)
{
	struct fake_packet *packet, *next;

	list_for_each_entry_safe(packet, next, &fake->packets, node)
		kfree(packet);
	kfree(fake->lent);
	list_del(&fake->node);
	kfree(fake);
	atomic_dec(&fake_network.connections);
}

static struct tgw_conn *fake_dial(const union tgw_sockaddr *at,
				  const union tgw_sockaddr *to,
				  enum tgw_transport_id transport)
{
	union tgw_sockaddr from = *at;
	struct tgw_listener *listener;
	struct fake_conn *near, *far;

	guard(mutex)(&fake_lock);
	listener = listeners[number_of(to)][transport];
	near = fake_alloc();
	atomic_inc(&fake_network.calls[transport]);
	if (atomic_dec_if_positive(&fake_network.calls_to_lose) >= 0 ||
	    READ_ONCE(fake_network.dead_transports) & BIT(transport)) {
		near->unanswered = true;
		return &near->conn;
	}
	far = fake_alloc();
	tgw_sockaddr_set_port(&from, fake_network.source_port);
	if (listener && listener->admits(listener, &from) &&
	    !listener->incoming(listener, &far->conn, &from)) {
		near->peer = far;
		far->peer = near;
	} else {
		fake_free(far);
		near->error = -ECONNREFUSED;
	}
	return &near->conn;
}

static struct tgw_conn *fake_connect(struct tgw_listener *from,
				     const union tgw_sockaddr *to)
{
	return fake_dial(&from->at, to, transport_of(from));
}

/* Packets that are on their way are lost too. */
static void fake_break(struct fake_conn *fake)
{
	struct fake_conn *peer = fake->peer;

	fake->error = -EIO;
	fake->peer = NULL;
	tgw_conn_wake(&fake->conn);
	if (peer) {
		peer->error = -EIO;
		peer->peer = NULL;
		tgw_conn_wake(&peer->conn);
	}
}

static void fake_close(struct tgw_conn *conn)
{
	guard(mutex)(&fake_lock);
	fake_break(fake_of(conn));
	fake_free(fake_of(conn));
}

static bool fake_has_report(const struct fake_conn *fake)
{
	return fake->reports && !READ_ONCE(fake_network.hold_reports);
}

static int fake_poll(struct tgw_conn *conn, struct tgw_arrival *arrival)
{
	struct fake_conn *fake = fake_of(conn);

	guard(mutex)(&fake_lock);
	if (fake->error)
		return fake->error;
	if (fake->unanswered)
		return TGW_CONN_IDLE;
	if (!fake->up) {
		fake->up = true;
		return TGW_CONN_UP;
	}
	if (fake->lent) {
		fake->free_buffers++;
		conn->fresh++;
		kfree(fake->lent);
		fake->lent = NULL;
	}
	if (fake_has_report(fake)) {
		fake->reports--;
		return TGW_CONN_SENT;
	}
	if (list_empty(&fake->packets))
		return TGW_CONN_IDLE;
	fake->lent = list_first_entry(&fake->packets, struct fake_packet, node);
	list_del(&fake->lent->node);
	*arrival =
		(struct tgw_arrival){ fake->lent->bytes, fake->lent->length };
	return TGW_CONN_PACKET;
}

static bool fake_arm(struct tgw_conn *conn)
{
	guard(mutex)(&fake_lock);
	return !list_empty(&fake_of(conn)->packets) ||
	       fake_has_report(fake_of(conn));
}

static void *fake_buffer(struct tgw_conn *conn)
{
	return fake_of(conn)->buffer;
}

/* The copy has the exact length, so that KASAN sees a read past its end. */
static void fake_deliver(struct fake_conn *to, const void *bytes, u32 length)
{
	struct fake_packet *packet;

	if (!to->free_buffers) {
		atomic_inc(&fake_network.overruns);
		return;
	}
	to->free_buffers--;
	packet = kmalloc(struct_size(packet, bytes, length),
			 GFP_KERNEL | __GFP_NOFAIL);
	packet->length = length;
	memcpy(packet->bytes, bytes, length);
	list_add_tail(&packet->node, &to->packets);
	tgw_conn_wake(&to->conn);
}

static void fake_copy_to_record(const void *bytes, u32 length)
{
	struct fake_record *record = fake_network.record;

	if (!record || record->count == ARRAY_SIZE(record->packets))
		return;
	record->packets[record->count].length = length;
	memcpy(record->packets[record->count++].bytes, bytes, length);
}

static int fake_send_packet(struct tgw_conn *conn, u32 length, bool report)
{
	struct fake_conn *fake = fake_of(conn);

	guard(mutex)(&fake_lock);
	atomic_inc(&fake_network.packets);
	fake_copy_to_record(fake->buffer, length);
	if (!atomic_dec_if_positive(&fake_network.break_in) ||
	    (fake_network.longest && length > fake_network.longest))
		fake_break(fake);
	if (fake->peer)
		fake_deliver(fake->peer, fake->buffer, length);
	if (report) {
		atomic_inc(&fake_network.reports);
		fake->reports++;
		tgw_conn_wake(conn);
	}
	return 0;
}

void fake_release_reports(void)
{
	struct fake_conn *fake;

	guard(mutex)(&fake_lock);
	WRITE_ONCE(fake_network.hold_reports, false);
	list_for_each_entry(fake, &conns, node)
		tgw_conn_wake(&fake->conn);
}

void fake_silence(void)
{
	struct fake_conn *fake;

	guard(mutex)(&fake_lock);
	list_for_each_entry(fake, &conns, node)
		fake->peer = NULL;
}

/* These hosts offer no source and pull nothing, so no window is ever used. */
static const struct tgw_transport fake_transport = {
	.name = "fake",
	.listen = fake_listen,
	.unlisten = fake_unlisten,
	.connect = fake_connect,
	.close = fake_close,
	.poll = fake_poll,
	.arm = fake_arm,
	.buffer = fake_buffer,
	.send = fake_send_packet,
};

static struct fake_host *host_of(struct tgw_link *link)
{
	return container_of(tgw_link_host(link), struct fake_host, host);
}

static void host_frame(struct tgw_link *link, const void *bytes, size_t length,
		       struct tgw_batch *batch)
{
	struct fake_host *host = host_of(link);

	if (!IS_ALIGNED((uintptr_t)bytes, 8) ||
	    !fake_matches(bytes, atomic_read(&host->received), length))
		atomic_inc(&host->wrong);
	atomic_inc(&host->received);
}

static void host_lost(struct tgw_link *link, int err, struct tgw_batch *batch)
{
	host_of(link)->error = err;
	atomic_inc_return_release(&host_of(link)->losses);
}

static struct tgw_bulk *host_source(struct tgw_link *link,
				    const struct tgw_source_name *name)
{
	return NULL;
}

static const struct tgw_upcalls upcalls = { host_frame, host_lost,
					    host_source };

static const struct tgw_transport *const transports[TGW_TRANSPORTS] = {
	&fake_transport, &fake_transport, &fake_transport
};

/* An address's last byte is @number, and all of them are on one subnet. */
static struct tgw_rail_config rail_config(u8 number, u8 set)
{
	return (struct tgw_rail_config){
		.ifindex = LOOPBACK_IFINDEX,
		.locator.ip.s6_addr = { 0xfd, [15] = number },
		.locator.port = htons(FAKE_PORT),
		.transports = set,
		.allowed_count = 1,
		.allowed[0] = { .ip.s6_addr = { 0xfd }, .length = 126 },
	};
}

int fake_set_rail(struct fake_host *host, u8 set)
{
	struct tgw_rail_config config =
		rail_config(host == &fake_a ? 1 : 2, set);
	int err;

	tgw_rail_delete(&host->host, LOOPBACK_IFINDEX);
	err = tgw_rail_create(&host->host, &config, NULL);
	tgw_host_locator(&host->host, &host->locator);
	return err;
}

static int host_begin(struct fake_host *host)
{
	*host = (struct fake_host){
		.host = { &init_net, tgw_random_id(), &upcalls, transports },
	};
	return fake_set_rail(host, BIT(TGW_TRANSPORT_RC));
}

void fake_let_go(struct fake_host *host)
{
	if (host->link)
		tgw_link_put(host->link);
	host->link = NULL;
}

static void host_end(struct kunit *test, struct fake_host *host)
{
	tgw_host_end(&host->host);
	fake_let_go(host);
	KUNIT_EXPECT_EQ(test, atomic_read(&host->wrong), 0);
}

int fake_begin(struct kunit *test)
{
	fake_network = (struct fake_network){ .source_port = FAKE_PORT };
	return host_begin(&fake_a) ?: host_begin(&fake_b);
}

void fake_end(struct kunit *test)
{
	host_end(test, &fake_a);
	host_end(test, &fake_b);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_network.overruns), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_network.connections), 0);
}

struct tgw_link *fake_link(struct kunit *test, struct fake_host *from)
{
	struct fake_host *to = from == &fake_a ? &fake_b : &fake_a;
	struct tgw_link *link = from->link;

	if (!link)
		link = tgw_link_get(&from->host, to->host.incarnation,
				    &to->locator, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, link);
	from->link = link;
	return link;
}

void fake_send(struct kunit *test, struct fake_host *from, u32 length)
{
	TGW_DEFINE_BATCH(batch);
	struct tgw_link *link = fake_link(test, from);
	struct tgw_frame *frame;

	frame = kvmalloc(struct_size(frame, bytes, length), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, frame);
	frame->length = length;
	fake_fill(frame->bytes, from->sent++, length);
	tgw_link_send(link, frame, &batch);
	tgw_batch_run(&batch);
}

struct tgw_conn *fake_call(void)
{
	union tgw_sockaddr from = { .v6 = { AF_INET6,
					    .sin6_addr = fake_a.locator.ip } };
	union tgw_sockaddr to = { .v6 = { AF_INET6,
					  .sin6_addr = fake_b.locator.ip } };

	return fake_dial(&from, &to, TGW_TRANSPORT_RC);
}

void fake_await_frames(struct kunit *test)
{
	FAKE_AWAIT(test, atomic_read(&fake_b.received) >= fake_a.sent);
	FAKE_AWAIT(test, atomic_read(&fake_a.received) >= fake_b.sent);
	KUNIT_ASSERT_EQ(test, atomic_read(&fake_b.received), fake_a.sent);
	KUNIT_ASSERT_EQ(test, atomic_read(&fake_a.received), fake_b.sent);
}

void fake_expect_no_loss(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_a.losses), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake_b.losses), 0);
}

void fake_round_trip(struct kunit *test)
{
	fake_send(test, &fake_a, 8);
	fake_await_frames(test);
	fake_send(test, &fake_b, 8);
	fake_await_frames(test);
}

void fake_tick_to(struct kunit *test, struct tgw_link *link, u32 silence)
{
	u64 reconnects = READ_ONCE(link->counters.reconnects);

	for (;;) {
		scoped_guard(mutex, &link->mutex)
			if (link->counters.reconnects != reconnects ||
			    link->silence >= silence)
				return;
		KUNIT_ASSERT_EQ(test, tgw_link_error(link), 0);
		flush_delayed_work(&link->tick);
	}
}
