// SPDX-License-Identifier: MIT
/* Broken connections, and wires that lose packets for a while or for good. */
#include "hosts.h"

#define OUTAGE (3 * SECOND)
#define SEVERINGS 4

#define CUT_WIRE IMPAIR_WIRE "loss 100"
#define MEND_WIRE IMPAIR_WIRE "loss 0"

static void sever_repeatedly(void)
{
	for (int i = 0; i < SEVERINGS; i++)
		sever_in_traffic();
}

/* Of established connections. /proc/net/snmp has a line of names, then of values. */
static uint64_t tcp_resets(void)
{
	const int column = 8;
	char text[4 * KIB], *at;
	uint64_t value = 0;

	require_equal(0, read_file("/proc/net/snmp", text, sizeof(text)));
	at = strstr(text, "AttemptFails EstabResets");
	require(at);
	at = strchr(strchr(at, '\n'), ' ');
	for (int i = 0; i < column; i++)
		value = strtoull(at, &at, 10);
	return value;
}

/* On rc that is a queue pair in error, and on tcp a reset. */
PAIR_TEST_TIMEOUT(broken_connections_go_unnoticed, 4 * PAIR_TIMEOUT)
{
	uint64_t resets = tcp_resets();

	meet(self, NULL);
	keep_busy(self, self->leader ? sever_repeatedly : NULL);
	keep_busy(self, self->leader ? NULL : sever_repeatedly);
	if (!strcmp(rig_transport(), "tcp"))
		require(tcp_resets() - resets >= SEVERINGS);
}

/* Each side is sink and source at once, and the leader's errors hit both. */
PAIR_TEST(broken_connections_disturb_no_rendezvous)
{
	const size_t length = 4 * MIB + 5;
	uint64_t start;
	struct op *send, *recv;

	meet(self, NULL);
	start = link_counter("bytes_pulled");
	recv = start_recv(self, 1, length);
	send = start_send(self, 1, length, TGW_MORE);
	barrier(self);
	require_equal(-EINPROGRESS, tgw_test(self->ep, &send->request));

	for (int i = 0; self->leader && i < 3; i++) {
		eventually(link_counter("bytes_pulled") - start > i * MIB);
		sever_link();
	}
	finish_recv(self, recv, 1, length);
	finish_send(self, send);
	require_equal(length, link_counter("bytes_pulled") - start);
}

static void cut_for_a_while(void)
{
	await_round();
	shell(CUT_WIRE);
	nap(OUTAGE);
	shell(MEND_WIRE);
}

HOSTS_TEST(short_outage_goes_unnoticed)
{
	add_netem(self);
	meet(self, NULL);
	keep_busy(self, self->leader ? cut_for_a_while : NULL);
}

static void go_down_for_a_while(void)
{
	await_round();
	shell("ip link set " NETDEV " down");
	nap(OUTAGE);
	shell("ip link set " NETDEV " up");
}

/*
 * When its interface goes down, rxe ruins even the queue pair of the connection
 * manager. So the rail has tcp too, as it does by default.
 */
HOSTS_TEST(interface_down_for_a_while_goes_unnoticed)
{
	drop_link(self);
	if (rig_has("rxe"))
		replace_rail(RIG_TRANSPORT ",tcp");
	barrier(self);
	meet(self, NULL);
	keep_busy(self, self->leader ? go_down_for_a_while : NULL);
}

/* The follower runs @command in the middle of a transfer each way. */
static void cut_off(struct side *self, const char *command)
{
	struct standoff standoff;
	struct op *recv = start_recv(self, 1, 8);
	uint64_t start;

	start_standoff(self, &standoff);
	set_parameter("link_timeout_ms", "2000");
	if (!self->leader)
		shell("%s", command);
	barrier(self);
	start = now();
	finish_with(self, recv, -EHOSTDOWN);
	/* The default would have taken longer than this. */
	require_below(7 * SECOND, now() - start);
	end_standoff(self, &standoff, -EHOSTDOWN);
	set_parameter("link_timeout_ms", "10000");
	require_local_traffic();
	barrier(self);
}

HOSTS_TEST(silent_host_is_given_up_and_an_idle_one_is_not)
{
	struct op *recv;

	add_netem(self);
	meet(self, NULL);
	recv = start_recv(self, 2, 8);
	set_parameter("link_timeout_ms", "2000");
	require_equal(-ETIMEDOUT,
		      tgw_wait(self->ep, &recv->request, now() + OUTAGE));
	set_parameter("link_timeout_ms", "10000");
	barrier(self);
	put(self, 2, 8);
	finish_recv(self, recv, 2, 8);

	set_case("all packets lost");
	cut_off(self, CUT_WIRE);
	if (!self->leader)
		shell(MEND_WIRE);
	require_recovery(self);
	set_case("interface down");
	cut_off(self, "ip link set " NETDEV " down");
}

static void send_until_failure(struct side *self)
{
	static char buffer[20 * KIB];
	int status;

	do
		status = send_from(self, 1, buffer, sizeof(buffer));
	while (!status);
	require_equal(-ECONNRESET, status);
}

/* A reload is no reconnect: what used the old module fails. */
HOSTS_TEST(module_unloads_under_traffic)
{
	uint64_t incarnation;

	meet(self, NULL);
	incarnation = link_counter("incarnation");
	if (self->leader) {
		send_until_failure(self);
	} else {
		/* Both ways, so that the module is left with frames to send. */
		for (int i = 0; i < 20; i++)
			put(self, i, 20 * KIB);
		await_arrival(self, 1);
		close_side(self);
		shell("reset-host");
	}
	barrier(self);
	eventually(!*read_links());
	require_recovery(self);
	require_equal(self->leader, link_counter("incarnation") != incarnation);
}
