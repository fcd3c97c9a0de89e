// SPDX-License-Identifier: MIT
/* Links between two hosts: wire-up, faults, and the end of rails. */
#include <signal.h>

#include "pair.h"

#define DEBUGFS "/sys/kernel/debug/tagwire/"
#define TIMEOUT "/sys/module/tagwire/parameters/link_timeout_ms"
#define ADD_RAIL "tagwire rail add $TAGWIRE_VM_NETDEV"
#define DEL_RAIL "tagwire rail del $TAGWIRE_VM_NETDEV"
/* Taking the interface down instead can leave rxe unable to connect again. */
#define CUT_WIRE "tc qdisc add dev $TAGWIRE_VM_NETDEV root netem loss 100%"
#define MEND_WIRE "tc qdisc delete dev $TAGWIRE_VM_NETDEV root"
#define RDMA_LINK "${TAGWIRE_VM_RAIL}0"
#define ADD_DEVICE                                           \
	"rdma link add " RDMA_LINK " type $TAGWIRE_VM_RAIL " \
	"netdev $TAGWIRE_VM_NETDEV"
#define DEL_DEVICE "rdma link delete " RDMA_LINK
#define NO_RAIL "[ -z \"$(tagwire rail list)\" ]"
#define LOAD_MODULE "modprobe tagwire && chmod 666 /dev/tagwire"

/* Puts back whatever a test that failed may have changed. */
/* clang-format off */
#define RESTORE \
	"[ -d /sys/module/tagwire ] || { " LOAD_MODULE "; };" \
	"[ -e /sys/class/infiniband/" RDMA_LINK " ] || " ADD_DEVICE ";" \
	"echo 10000 >" TIMEOUT ";" \
	"echo 0 >" DEBUGFS "wire_version;" \
	"{ " MEND_WIRE ";" DEL_RAIL "; } 2>/dev/null;" \
	ADD_RAIL
/* clang-format on */

static void shell(const char *command)
{
	if (system(command))
		die("this failed: %s", command);
}

FIXTURE(hosts)
{
	bool passed;
};

FIXTURE_SETUP(hosts)
{
}

FIXTURE_TEARDOWN_PARENT(hosts)
{
	if (!self->passed)
		shell("on host2 '" RESTORE "' </dev/null & " RESTORE "; wait");
}

/* A test that changes the hosts, and if it passes has changed them back. */
#define HOSTS_TEST(name)                              \
	static struct role name##_role;               \
	TEST_F_TIMEOUT(hosts, name, 2 * PAIR_TIMEOUT) \
	{                                             \
		lead(WAY_OTHER_HOST, &name##_role);   \
		self->passed = true;                  \
	}                                             \
	ROLE(name)

static const char *links(void)
{
	static char text[4096];

	require_equal(0, read_file(DEBUGFS "links", text, sizeof(text)));
	return text;
}

/* Of this host's one link. */
static uint64_t counter(const char *label)
{
	const char *found = strstr(links(), label);

	require(found);
	return strtoull(found + strlen(label), NULL, 0);
}

static void require_one_link(void)
{
	const char *text = links();

	require(strstr(text, "state=up"));
	require_equal(strlen(text) - 1, strcspn(text, "\n"));
}

static void set(const char *path, const char *value)
{
	require_equal(0, write_file(path, value));
}

/* Both sides: leaves neither with a link, by making a reconnect fail. */
static void drop_link(struct side *self)
{
	barrier(self);
	if (self->leader) {
		set(DEBUGFS "wire_version", "999");
		set(DEBUGFS "sever", "1");
	}
	eventually(!*links());
	barrier(self);
	set(DEBUGFS "wire_version", "0");
	barrier(self);
}

/* Both sides: new endpoints can talk, in every way. */
static void require_recovery(struct side *self)
{
	barrier(self);
	close_side(self);
	meet(self, NULL);
	for_each_path(path)
		round_trip(self, path, path_lengths[path]);
}

static void require_local_traffic(void)
{
	struct side a, b;

	meet_both(&a, &b, WAY_NO_LANES, NULL);
	transfer(&a, &b, 1, LONG_LENGTH);
	part_both(&a, &b);
}

#define STREAM 192

static size_t stream_length(uint64_t tag)
{
	return tag % 16 ? tag % 100 : (tag % 32 ? 3 : 20) * KIB + tag;
}

/* Both sides send at once. Any tag matches, so the order shows. */
static void stream(struct side *self, bool sever)
{
	struct op *sends[STREAM], *recvs[STREAM];

	for (int i = 0; i < STREAM; i++)
		recvs[i] =
			start_masked(self, self->peer, i, 0, stream_length(i));
	barrier(self);
	for (int i = 0; i < STREAM; i++) {
		sends[i] = start_send(self, i, stream_length(i), 0);
		if (sever && i == STREAM / 2)
			set(DEBUGFS "sever", "1");
	}
	for (int i = 0; i < STREAM; i++) {
		finish_send(self, sends[i]);
		finish_recv(self, recvs[i], i, stream_length(i));
	}
}

PAIR_TEST(queue_pair_errors_disturb_no_stream)
{
	meet(self, NULL);
	for (int round = 0; round < 6; round++) {
		uint64_t reconnects = counter("reconnects=");

		stream(self, round % 2 == self->leader);
		eventually(counter("reconnects=") > reconnects);
	}
	round_trip(self, STREAM, 8);
	require_equal(-ENOMSG,
		      tgw_probe(self->ep, self->peer, tgw_tag64(0),
				TGW_MASK_ANY, 0, 0, &(struct tgw_message){}));
}

/* Each side is sink and source at once, and the leader's errors hit both. */
PAIR_TEST(queue_pair_errors_disturb_no_rendezvous)
{
	const size_t length = 4 * MIB + 5;
	uint64_t start, reconnects;
	struct op *send, *recv;

	meet(self, NULL);
	start = counter("bytes_pulled=");
	reconnects = counter("reconnects=");
	recv = start_recv(self, 1, length);
	send = start_send(self, 1, length, TGW_MORE);
	barrier(self);
	require_equal(-EINPROGRESS, tgw_test(self->ep, &send->request));

	for (int i = 0; self->leader && i < 3; i++) {
		eventually(counter("bytes_pulled=") - start > i * MIB);
		set(DEBUGFS "sever", "1");
		eventually(counter("reconnects=") > reconnects + i);
	}
	finish_recv(self, recv, 1, length);
	finish_send(self, send);
	require_equal(length, counter("bytes_pulled=") - start);
}

/* Connections do not retry when a buffer is missing: they would reconnect. */
PAIR_TEST(flood_keeps_to_its_credits_and_shares_packets)
{
	const int count = 2000;
	uint64_t reconnects, packets;

	meet(self, NULL);
	reconnects = counter("reconnects=");
	for (int i = 0; i < 60; i++)
		(self->leader ? put : take)(self, i, 30 * KIB);

	packets = counter(" packets_sent=");
	for (int i = 0; i < count; i++) {
		if (self->leader)
			eventually(tgw_inject(self->ep, self->peer,
					      tgw_tag64(1), 0, NULL, 0,
					      0) != -EAGAIN);
		else
			take(self, 1, 0);
	}
	round_trip(self, 2, 8);
	require_below(count, counter(" packets_sent=") - packets);
	require_equal(reconnects, counter("reconnects="));
}

static void talk_and_stop(struct side *self, int number)
{
	meet(self, NULL);
	round_trip(self, number, LONG_LENGTH);
	barrier(self);
	raise(SIGSTOP);
}

static void require_one_queue_pair(void)
{
	shell("[ $(rdma resource show qp | grep -c 'type RC') = 1 ]");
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
	require_one_queue_pair();
	require_equal(PROCESSES, counter("watchers="));
	epoch = counter("epoch=");
	barrier(self);

	for (int i = 0; i < PROCESSES; i++) {
		kill(children[i], SIGKILL);
		reap(children[i]);
	}
	eventually(!counter("watchers="));
	require_one_link();

	require_recovery(self);
	require_equal(epoch, counter("epoch="));
	require_equal(0, counter("reconnects="));
}

HOSTS_TEST(crossing_connects_make_one_link)
{
	for (int round = 0; round < 8; round++) {
		struct op *send;

		drop_link(self);
		meet_cold(self, NULL);
		barrier(self);
		send = start_send(self, round, SHORT_LENGTH, 0);
		take(self, round, SHORT_LENGTH);
		finish_send(self, send);
		require_one_link();
		barrier(self);
		finish_side(self);
	}
	require_one_queue_pair();
}

HOSTS_TEST(ipv6_carries_everything)
{
	drop_link(self);
	shell(self->leader ? DEL_RAIL "&&" ADD_RAIL " --address fd77::1" :
			     DEL_RAIL "&&" ADD_RAIL
				      " --address fd77::2 --port 700");
	require_recovery(self);
	require(strstr(links(), self->leader ? "address=fd77::2 port=700 " :
					       "address=fd77::1 port=921 "));
	stream(self, !self->leader);
	barrier(self);
	close_side(self);
	shell(DEL_RAIL "&&" ADD_RAIL);
}

/* What waited for the wire-up fails, and so does what comes later. */
static void require_purge(struct side *self, int status)
{
	struct op *recv = start_recv(self, PATHS, 8), *sends[PATHS];

	for (int path = 0; path < PATHS; path++)
		sends[path] = start_send(self, path, path_lengths[path], 0);
	for_each_path(path)
		finish_with(self, sends[path], status);
	finish_with(self, recv, status);
	take_loss(self, status);
	finish_with(self, start_send(self, 0, 8, 0), status);
}

static void fail_wire_up(struct side *self, const char *change,
			 const char *undo, int status)
{
	drop_link(self);
	meet_cold(self, NULL);
	if (!self->leader)
		shell(change);
	barrier(self);
	if (self->leader)
		require_purge(self, status);
	barrier(self);
	eventually(!*links());
	if (!self->leader)
		shell(undo);
}

HOSTS_TEST(wire_up_fails_if_nobody_listens)
{
	fail_wire_up(self, DEL_RAIL, ADD_RAIL, -EHOSTUNREACH);
}

HOSTS_TEST(wire_up_fails_from_outside_the_allowed_prefixes)
{
	fail_wire_up(self, DEL_RAIL "&&" ADD_RAIL " --allow 10.77.1.2/31",
		     DEL_RAIL "&&" ADD_RAIL, -EHOSTUNREACH);
}

HOSTS_TEST(wire_up_fails_with_another_version)
{
	fail_wire_up(self, "echo 999 >" DEBUGFS "wire_version",
		     "echo 0 >" DEBUGFS "wire_version", -EPROTONOSUPPORT);
	require_recovery(self);
}

HOSTS_TEST(without_a_rail_only_local_traffic_works)
{
	drop_link(self);
	if (self->leader)
		shell(DEL_RAIL);
	meet_cold(self, NULL);
	finish_with(self, start_send(self, 1, 8, 0), -ENETUNREACH);
	finish_with(self, start_recv(self, 1, 8), -ENETUNREACH);
	require_local_traffic();
	if (self->leader)
		shell(ADD_RAIL);
}

PAIR_TEST(malformed_frame_ends_only_its_pair)
{
	struct side victim = *self;
	struct op *recv;
	uint64_t epoch;

	meet(self, NULL);
	meet(&victim, NULL);
	epoch = counter("epoch=");
	recv = start_recv(&victim, 2, 8);
	barrier(self);
	if (self->leader) {
		/* The second byte of a frame holds its flags. */
		set(DEBUGFS "corrupt_frame", "2");
		put(&victim, 2, 8);
	}
	finish_with(&victim, recv, -EPROTO);
	take_loss(&victim, -EPROTO);
	finish_side(&victim);

	round_trip(self, 3, LONG_LENGTH);
	require_equal(epoch, counter("epoch="));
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
		set(DEBUGFS "corrupt_packet", "17");
		put(self, 2, 8);
	}
	finish_with(self, recv, status);
	take_loss(self, status);
	require_local_traffic();
	require_recovery(self);
}

HOSTS_TEST(short_outage_goes_unnoticed)
{
	struct op *send, *recv;

	meet(self, NULL);
	recv = start_recv(self, 1, LONG_LENGTH);
	shell(CUT_WIRE);
	barrier(self);
	send = start_send(self, 1, LONG_LENGTH, 0);
	require_pending(self, recv);
	barrier(self);
	shell(MEND_WIRE);
	finish_recv(self, recv, 1, LONG_LENGTH);
	finish_send(self, send);
}

HOSTS_TEST(silent_host_is_given_up_and_an_idle_one_is_not)
{
	struct op *recv;
	uint64_t start;

	require_equal(10000, read_number(TIMEOUT, ""));
	meet(self, NULL);
	recv = start_recv(self, 1, 8);
	set(TIMEOUT, "2000");
	require_equal(-ETIMEDOUT,
		      tgw_wait(self->ep, &recv->request, now() + 3 * SECOND));
	barrier(self);

	if (!self->leader)
		shell(CUT_WIRE);
	barrier(self);
	start = now();
	finish_with(self, recv, -EHOSTDOWN);
	/* The default would have taken longer than this. */
	require_below(7 * SECOND, now() - start);
	take_loss(self, -EHOSTDOWN);

	set(TIMEOUT, "10000");
	if (!self->leader)
		shell(MEND_WIRE);
	require_recovery(self);
}

/*
 * The leader runs @command in the middle of a transfer, which cannot end: it
 * leads to a page fault that lasts until the command has returned.
 */
static void remove_in_mid_transfer(struct side *self, const char *command)
{
	const size_t half = 4 * MIB;
	struct tgw_request request;
	uint64_t start;
	void *buffer;
	int stalled;

	meet(self, NULL);
	if (!self->leader) {
		finish_with(self, start_recv(self, 1, 2 * half), -ECONNRESET);
		take_loss(self, -ECONNRESET);
		return;
	}
	buffer = map_fresh(2 * half);
	fill(buffer, half, 1);
	stalled = stall(buffer + half, half);
	start = counter("bytes_written=");
	post_send(self, 1, buffer, 2 * half, &request);
	eventually(counter("bytes_written=") > start);

	shell(command);
	end_stall(stalled);
	require_equal(-ENETUNREACH, tgw_wait(self->ep, &request, soon()));
	take_loss(self, -ENETUNREACH);
}

HOSTS_TEST(rail_removal_waits_for_no_process)
{
	remove_in_mid_transfer(self, DEL_RAIL "&&" ADD_RAIL);
	require_recovery(self);
}

HOSTS_TEST(device_removal_waits_for_no_process)
{
	remove_in_mid_transfer(self, DEL_DEVICE " && " NO_RAIL " && " ADD_DEVICE
						" && " ADD_RAIL);
	require_recovery(self);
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

HOSTS_TEST(module_unloads_under_traffic)
{
	uint64_t incarnation;

	meet(self, NULL);
	incarnation = counter("incarnation=");
	if (self->leader) {
		send_until_failure(self);
	} else {
		/* Both ways, so that the module is left with frames to send. */
		for (int i = 0; i < 20; i++)
			put(self, i, 20 * KIB);
		await_arrival(self, 1);
		close_side(self);
		eventually(!system("rmmod tagwire 2>/dev/null"));
		shell(LOAD_MODULE "&&" ADD_RAIL);
	}
	barrier(self);
	eventually(!*links());
	require_recovery(self);
	require_equal(self->leader, counter("incarnation=") != incarnation);
}
