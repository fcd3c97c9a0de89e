/* SPDX-License-Identifier: GPL-2.0-only */
/* For the link's tests: a transport in memory, and two hosts that it joins. */
#ifndef TGW_TESTS_LINK_FAKE_H
#define TGW_TESTS_LINK_FAKE_H

#include <kunit/test.h>
#include <linux/delay.h>

#include "link/internal.h"

#define FAKE_DEPTH 8
#define FAKE_PORT 900

struct fake_record {
	unsigned int count;
	struct {
		u32 length;
		u8 bytes[TGW_PACKET_MIN] __aligned(8);
	} packets[4];
};

/**
 * struct fake_network - how the transport behaves, and what it saw
 * @break_in: the packet, counting down, that is lost with its connection
 * @longest: unless it is zero, a longer packet has the same fate
 * @calls_to_lose: so many requests to connect get neither answer nor error
 * @dead_transports: nor does any on this set
 * @calls: requests to connect, by transport
 * @hold_reports: no TGW_CONN_SENT until fake_release_reports()
 * @record: unless it is NULL, gets a copy of the first packets, either way
 * @source_port: what callers appear to come from
 * @packets: sent
 * @reports: asked for
 * @overruns: packets that found no buffer
 * @connections: ends that are open
 */
struct fake_network {
	atomic_t break_in;
	u32 longest;
	atomic_t calls_to_lose;
	u8 dead_transports;
	atomic_t calls[TGW_TRANSPORTS];
	bool hold_reports;
	struct fake_record *record;
	u16 source_port;
	atomic_t packets;
	atomic_t reports;
	atomic_t overruns;
	atomic_t connections;
};

/**
 * struct fake_host - a host whose upcalls check and count
 * @host: the host
 * @locator: of its rail
 * @link: to the other host, once fake_link() has been called
 * @sent: frames that fake_send() has made
 * @received: frames that arrived
 * @wrong: those that were not the next of fake_send()'s
 * @losses: links lost
 * @error: of the last of those
 */
struct fake_host {
	struct tgw_host host;
	struct tgw_locator locator;
	struct tgw_link *link;
	u32 sent;
	atomic_t received;
	atomic_t wrong;
	atomic_t losses;
	int error;
};

extern struct fake_network fake_network;
extern struct fake_host fake_a, fake_b;

/* Both hosts get new incarnations and a rail; the end checks for leftovers. */
int fake_begin(struct kunit *test);
void fake_end(struct kunit *test);

/* Replaces the host's rail, which starts with rc alone, by one with this @set. */
int fake_set_rail(struct fake_host *host, u8 set);
/* Stops watching the link. */
void fake_let_go(struct fake_host *host);
struct tgw_link *fake_link(struct kunit *test, struct fake_host *from);
void fake_send(struct kunit *test, struct fake_host *from, u32 length);
void fake_await_frames(struct kunit *test);
void fake_round_trip(struct kunit *test);
void fake_expect_no_loss(struct kunit *test);
/* Hurries the timer, until @link has reconnected or counted so much silence. */
void fake_tick_to(struct kunit *test, struct tgw_link *link, u32 silence);
void fake_release_reports(void);
/* The connections that exist deliver nothing more, and report no error. */
void fake_silence(void);
/* A bare connection from A's address to B's rail. */
struct tgw_conn *fake_call(void);

static inline void fake_nap(struct kunit *test, unsigned long since,
			    const char *awaited)
{
	/* Only a hang takes this long. */
	KUNIT_ASSERT_TRUE_MSG(test, time_before(jiffies, since + 20 * HZ),
			      "never true: %s", awaited);
	usleep_range(100, 200);
}

#define FAKE_AWAIT(test, condition)                                \
	({                                                         \
		for (unsigned long since = jiffies; !(condition);) \
			fake_nap(test, since, #condition);         \
	})

static inline void fake_await_loss(struct kunit *test, struct fake_host *host,
				   int losses, int err)
{
	FAKE_AWAIT(test, atomic_read_acquire(&host->losses) == losses);
	KUNIT_EXPECT_EQ(test, host->error, err);
}

#endif /* TGW_TESTS_LINK_FAKE_H */
