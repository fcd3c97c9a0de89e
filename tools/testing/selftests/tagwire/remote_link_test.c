// SPDX-License-Identifier: MIT
/* The life of a link between two hosts: wire-up, sharing, rest, and bad bytes. */
#include "hosts.h"

/* Connections do not retry when a buffer is missing: they would reconnect. */
PAIR_TEST(flood_keeps_to_its_credits_and_shares_packets)
{
	const int count = 2000;
	uint64_t reconnects, packets;

	meet(self, NULL);
	reconnects = link_counter("reconnects");
	for (int i = 0; i < 60; i++)
		(self->leader ? put : take)(self, i, 30 * KIB);

	packets = link_counter("packets_sent");
	for (int i = 0; i < count; i++) {
		if (self->leader)
			eventually(tgw_inject(self->ep, self->peer,
					      tgw_tag64(1), 0, NULL, 0,
					      0) != -EAGAIN);
		else
			take(self, 1, 0);
	}
	round_trip(self, 2, 8);
	require_below(count, link_counter("packets_sent") - packets);
	require_equal(reconnects, link_counter("reconnects"));
}

static void talk_and_stop(struct side *self, int number)
{
	meet(self, NULL);
	round_trip(self, number, LONG_LENGTH);
	barrier(self);
	raise(SIGSTOP);
}

HOSTS_TEST(promise_5_processes_share_a_link_that_outlives_them)
{
	enum {
		PROCESSES = 6
	};
	pid_t children[PROCESSES];
	uint64_t epoch;

	drop_link(self);
	for (int i = 0; i < PROCESSES; i++) {
		children[i] = spawn(self, talk_and_stop, i);
		await_stop(children[i]);
	}
	require_one_link();
	require_one_connection();
	require_equal(PROCESSES, link_counter("watchers"));
	epoch = link_counter("epoch");
	barrier(self);

	for (int i = 0; i < PROCESSES; i++) {
		kill(children[i], SIGKILL);
		reap(children[i]);
	}
	eventually(!link_counter("watchers"));
	require(link_is_up_on(rig_transport()));

	require_recovery(self);
	require_equal(epoch, link_counter("epoch"));
	require_equal(0, link_counter("reconnects"));
}

static void await_rest(struct side *self)
{
	barrier(self);
	close_side(self);
	eventually(link_has("state=resting"));
	eventually(!rail_counter(rig_transport(), "connections"));
	barrier(self);
}

/* Only the side for which @first holds has a reason to connect. */
static void call(struct side *self, bool first)
{
	meet_cold(self, NULL);
	if (first) {
		put(self, 1, SHORT_LENGTH);
	} else {
		eventually(link_has("state=up"));
		take(self, 1, SHORT_LENGTH);
	}
	round_trip(self, 2, LONG_LENGTH);
	require_one_link();
}

HOSTS_TEST(idle_link_rests_and_comes_back)
{
	uint64_t epoch, reconnects;
	struct op *recv;

	set_parameter("link_idle_ms", "300");
	set_parameter("link_timeout_ms", "6000");
	drop_link(self);
	meet(self, NULL);
	epoch = link_counter("epoch");
	reconnects = link_counter("reconnects");

	set_case("in use");
	recv = start_recv(self, 1, 8);
	nap(2 * SECOND);
	require(link_has("state=up"));
	require_equal(reconnects, link_counter("reconnects"));
	barrier(self);
	put(self, 1, 8);
	finish_recv(self, recv, 1, 8);

	for (int host = 1; host <= 2; host++) {
		set_case("host%d calls", host);
		await_rest(self);
		call(self, host == host_number(self));
	}
	set_case("both call");
	await_rest(self);
	send_at_once(self, 3);
	require_equal(epoch, link_counter("epoch"));
}

HOSTS_TEST(link_comes_back_when_one_side_has_forgotten_it)
{
	set_parameter("link_idle_ms", "300");
	set_parameter("link_timeout_ms", self->leader ? "2000" : "20000");
	drop_link(self);
	meet(self, NULL);
	for (int host = 1; host <= 2; host++) {
		set_case("host%d calls", host);
		await_rest(self);
		if (self->leader)
			eventually(!*read_links());
		barrier(self);
		require_equal(!self->leader, link_has("state=resting"));
		call(self, host == host_number(self));
	}
}

/* The follower has made wire-up impossible. */
static void fail_wire_up(struct side *self, int status)
{
	barrier(self);
	if (self->leader)
		require_purge(self, status);
	barrier(self);
	eventually(!*read_links());
	close_side(self);
}

HOSTS_TEST(wire_up_fails_with_the_reason)
{
	set_parameter("link_timeout_ms", "3000");
	drop_link(self);

	set_case("another version");
	meet_cold(self, NULL);
	if (!self->leader)
		set_switch("wire_version", "999");
	fail_wire_up(self, -EPROTONOSUPPORT);
	set_switch("wire_version", "0");

	set_case("outside the allowed prefixes");
	meet_cold(self, NULL);
	if (!self->leader)
		replace_rail(RIG_TRANSPORT " --allow 10.77.1.2/31");
	fail_wire_up(self, -EHOSTUNREACH);

	set_case("nobody listens");
	meet_cold(self, NULL);
	if (!self->leader)
		shell(DEL_RAIL);
	fail_wire_up(self, -EHOSTUNREACH);

	set_case("no rail");
	meet_cold(self, NULL);
	finish_with(self, start_send(self, 1, 8, 0), -ENETUNREACH);
	finish_with(self, start_recv(self, 1, 8), -ENETUNREACH);
	require_local_traffic();

	set_parameter("link_timeout_ms", "10000");
	if (!self->leader)
		shell(ADD_RAIL);
	require_recovery(self);
}

PAIR_TEST(malformed_frame_ends_only_its_pair)
{
	struct side victim = *self;
	struct op *recv;
	uint64_t epoch;

	meet(self, NULL);
	meet(&victim, NULL);
	epoch = link_counter("epoch");
	recv = start_recv(&victim, 2, 8);
	barrier(self);
	if (self->leader) {
		/* The second byte of a frame holds its flags. */
		set_switch("corrupt_frame", "2");
		put(&victim, 2, 8);
	}
	finish_with(&victim, recv, -EPROTO);
	take_loss(&victim, -EPROTO);
	finish_side(&victim);

	round_trip(self, 3, LONG_LENGTH);
	require_equal(epoch, link_counter("epoch"));
}

PAIR_TEST(malformed_packet_ends_only_its_link)
{
	int status = self->leader ? -ECONNRESET : -EPROTO;
	struct op *recv;

	meet(self, NULL);
	recv = start_recv(self, 2, 8);
	barrier(self);
	if (self->leader) {
		/* The type of the first record. */
		set_switch("corrupt_packet", "17");
		put(self, 2, 8);
	}
	finish_with(self, recv, status);
	take_loss(self, status);
	require_local_traffic();
	require_recovery(self);
}
