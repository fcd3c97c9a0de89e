// SPDX-License-Identifier: MIT
/* Which transport two hosts agree on, and what it puts on the wire. Needs rxe. */
#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "hosts.h"

#define ALL "rc,ud,tcp"
#define DSCP 26
#define ROCE_PORT 4791
/* The top three bits of a RoCE packet's first byte name its service. */
#define ROCE_SERVICE_SHIFT 5
#define ROCE_SERVICE_UD 3
/* Longer than any packet of the RDMA connection manager. */
#define DATA_PACKET 1000

static void require_choice(struct side *self, const char *transport)
{
	require_recovery(self);
	require(link_is_up_on(transport));
	close_side(self);
	drop_link(self);
}

HOSTS_TEST(hosts_take_the_best_transport_that_both_have)
{
	static const struct {
		const char *transports[2], *best;
	} cases[] = {
		{ { ALL, ALL }, "rc" },
		{ { ALL, "ud,tcp" }, "ud" },
		{ { ALL, "tcp" }, "tcp" },
		{ { "ud", ALL }, "ud" },
		{ { "rc,tcp", "ud,tcp" }, "tcp" },
	};

	drop_link(self);
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		set_case("%s and %s", cases[i].transports[0],
			 cases[i].transports[1]);
		replace_rail(cases[i].transports[!self->leader]);
		require_choice(self, cases[i].best);
	}

	set_case("nothing in common");
	set_parameter("link_timeout_ms", "3000");
	replace_rail(self->leader ? "rc,ud" : "tcp");
	meet_cold(self, NULL);
	if (self->leader)
		require_purge(self, -EHOSTUNREACH);
}

/* Has the leader call, since two calls that cross could each be the one to stay. */
static void require_choice_of_caller(struct side *self, const char *transport)
{
	barrier(self);
	meet_cold(self, NULL);
	if (self->leader)
		put(self, 1, 8);
	eventually(link_has("state=up"));
	if (!self->leader)
		take(self, 1, 8);
	require_choice(self, transport);
}

HOSTS_TEST(host_with_enough_rc_links_prefers_ud)
{
	drop_link(self);
	shell(DEL_RAIL " && tagwire rail add " NETDEV);
	set_parameter("rc_links", "1");
	require_choice_of_caller(self, "rc");
	for (int host = 1; host <= 2; host++) {
		set_case("host%d has enough", host);
		set_parameter("rc_links",
			      host == host_number(self) ? "0" : "1");
		require_choice_of_caller(self, "ud");
	}

	set_case("without ud");
	set_parameter("rc_links", "0");
	replace_rail("rc,tcp");
	require_choice_of_caller(self, "rc");
}

static uint64_t shared_queues(void)
{
	FILE *list = popen("rdma resource show srq", "r");
	uint64_t count = 0;

	require(list);
	for (int c; (c = getc(list)) != EOF;)
		count += c == '\n';
	require_equal(0, pclose(list));
	return count;
}

HOSTS_TEST(rc_works_with_and_without_a_shared_receive_queue)
{
	/* A bit for each host. */
	static const unsigned int cases[] = { 0, 1, 3 };

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		bool shared = cases[i] & host_number(self);

		set_case("hosts %#x have one", cases[i]);
		close_side(self);
		drop_link(self);
		set_parameter("srq", shared ? "Y" : "N");
		replace_rail("rc");
		barrier(self);
		meet(self, NULL);
		keep_busy(self, self->leader ? sever_in_traffic : NULL);
		require_equal(shared, rail_counter("rc", "srq"));
		require_equal(shared, shared_queues());
	}
}

static const char *transport_of(int protocol, const uint8_t *payload)
{
	const struct udphdr *udp = (const void *)payload;

	if (protocol == IPPROTO_TCP)
		return "tcp";
	require_equal(IPPROTO_UDP, protocol);
	require_equal(ROCE_PORT, ntohs(udp->dest));
	return payload[sizeof(*udp)] >> ROCE_SERVICE_SHIFT == ROCE_SERVICE_UD ?
		       "ud" :
		       "rc";
}

static void check_packet(const void *packet, int family, const char *transport,
			 const char *source)
{
	const struct ip6_hdr *v6 = packet;
	const struct ip *v4 = packet;
	char text[INET6_ADDRSTRLEN];
	const char *seen;

	if (family == AF_INET) {
		require_equal(DSCP, v4->ip_tos >> 2);
		inet_ntop(family, &v4->ip_src, text, sizeof(text));
		seen = transport_of(v4->ip_p, (const void *)(v4 + 1));
	} else {
		require_equal(DSCP, ntohl(v6->ip6_flow) >> 22 & 0x3f);
		inet_ntop(family, &v6->ip6_src, text, sizeof(text));
		seen = transport_of(v6->ip6_nxt, (const void *)(v6 + 1));
	}
	if (strcmp(seen, transport) || strcmp(text, source))
		die("a packet of %s came from %s", seen, text);
}

/* Each host has two addresses with @prefix, and the rail takes the second. */
static void watch_wire(struct side *self, const char *transport, int family,
		       const char *prefix)
{
	uint32_t packet[32];
	char text[128];
	int capture, count = 0;
	ssize_t length;

	set_case("%s from %s", transport, prefix);
	close_side(self);
	drop_link(self);
	snprintf(text, sizeof(text), "%s --dscp %d --sl 3 --address %s1%d",
		 transport, DSCP, prefix, host_number(self));
	replace_rail(text);
	barrier(self);
	capture = open_capture(family == AF_INET ? ETH_P_IP : ETH_P_IPV6);
	meet(self, NULL);
	round_trip(self, 1, BUFFERED_LENGTH);
	round_trip(self, 2, LONG_LENGTH);

	snprintf(text, sizeof(text), "%s1%d", prefix, 3 - host_number(self));
	while ((length = recv(capture, packet, sizeof(packet), MSG_TRUNC)) >
	       0) {
		if (length < DATA_PACKET)
			continue;
		check_packet(packet, family, transport, text);
		count++;
	}
	require(count > 2);
	close(capture);
}

HOSTS_TEST(wire_shows_the_forced_transport_source_and_class)
{
	static const char *const transports[] = { "rc", "ud", "tcp" };

	shell("ip address add 10.77.1.1%1$d/24 dev " NETDEV
	      " && ip address add fd77::1%1$d/64 dev " NETDEV " nodad",
	      host_number(self));
	for (int i = 0; i < ARRAY_SIZE(transports); i++) {
		watch_wire(self, transports[i], AF_INET, "10.77.1.");
		watch_wire(self, transports[i], AF_INET6, "fd77::");
	}
}
