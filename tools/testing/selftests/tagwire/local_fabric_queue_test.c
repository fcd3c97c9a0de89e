// SPDX-License-Identifier: MIT
/* The libfabric provider's completion queues: entries, threads and spinning. */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "fabric/port.h"
#include "fabric/sides.h"

#define QUEUE_TEST(name) TEST_F_TIMEOUT(once, name, PAIR_TIMEOUT)

static void check_format(enum fi_cq_format format, size_t size, bool two_queues)
{
	const struct setup setup = { .format = format,
				     .two_queues = two_queues };
	char entries[3 * sizeof(struct fi_cq_tagged_entry)];
	struct port a, b;
	struct op *ops[3];

	set_case("format %d, two queues %d", format, two_queues);
	open_ports(&a, &b, &setup);
	for (int i = 0; i < 3; i++) {
		ops[i] = port_recv(&b, i, 10);
		port_sent(&a, port_send(&a, i, 5, FI_REMOTE_CQ_DATA),
			  format == FI_CQ_FORMAT_CONTEXT ? 0 : TAGGED_SEND);
	}
	/* This moves the entries to the other queue's backlog. */
	if (two_queues)
		require_empty(b.tx);
	memset(entries, BLANK, sizeof(entries));
	require_equal(2, fi_cq_read(b.rx, entries, 2));
	verify_blank(entries + 2 * size, size);
	require_equal(1, fi_cq_read(b.rx, entries + 2 * size, 100));
	for (uint64_t i = 0; i < 3; i++) {
		const struct fi_cq_tagged_entry expected = {
			ops[i], TAGGED_RECV | FI_REMOTE_CQ_DATA, 5, NULL, ~i, i
		};

		require(!memcmp(entries + i * size, &expected, size));
		free(ops[i]);
	}
	close_port(&a);
	close_port(&b);
}

QUEUE_TEST(every_format)
{
	for (int two = 0; two < 2; two++) {
		check_format(FI_CQ_FORMAT_CONTEXT, sizeof(struct fi_cq_entry),
			     two);
		check_format(FI_CQ_FORMAT_MSG, sizeof(struct fi_cq_msg_entry),
			     two);
		check_format(FI_CQ_FORMAT_DATA, sizeof(struct fi_cq_data_entry),
			     two);
		check_format(FI_CQ_FORMAT_TAGGED,
			     sizeof(struct fi_cq_tagged_entry), two);
	}
}

QUEUE_TEST(error_keeps_its_place_in_a_batch)
{
	struct fi_cq_tagged_entry entries[3];
	struct fi_cq_err_entry error = {};
	struct port a, b;
	struct op *ops[3];

	open_ports(&a, &b, NULL);
	for (int i = 0; i < 3; i++) {
		ops[i] = port_recv(&b, i, 10);
		port_put(&a, i, i == 1 ? 11 : 10);
	}
	require_equal(-FI_EAGAIN, fi_cq_readerr(b.rx, &error, 0));
	require_equal(1, fi_cq_read(b.rx, entries, 3));
	free(ops[0]);
	port_failed(b.rx, ops[1], FI_ETRUNC);
	require_equal(0, fi_cancel(&b.ep->fid, ops[2]));
	port_received(&b, ops[2], TAGGED_RECV, 2, 10);
	close_port(&a);
	close_port(&b);
}

QUEUE_TEST(selective_completion_reports_what_asks_and_what_fails)
{
	uint64_t flags = FI_RECV | FI_COMPLETION;
	struct op *quiet[2], *op;
	struct port a, b;

	open_ports(&a, &b,
		   &(struct setup){ .bind_flags = FI_SELECTIVE_COMPLETION });
	quiet[0] = port_recv(&b, 1, 10);
	quiet[1] = port_send(&a, 1, 10, 0);
	op = port_recv(&b, 2, 1);
	port_put(&a, 2, 10);
	port_failed(b.rx, op, FI_ETRUNC);
	verify_op(quiet[0], 1, 10);
	free(quiet[0]);
	free(quiet[1]);

	require_equal(0, fi_control(&b.ep->fid, FI_SETOPSFLAG, &flags));
	flags = FI_RECV;
	require_equal(0, fi_control(&b.ep->fid, FI_GETOPSFLAG, &flags));
	require_equal(FI_COMPLETION, flags);
	port_put(&a, 3, 10);
	port_take(&b, 3, 10);
	close_port(&a);
	close_port(&b);
}

QUEUE_TEST(endpoints_share_a_queue_and_a_vector)
{
	struct port first, second;
	struct op *op;

	open_port(&first, NULL);
	open_twin(&second, &first);
	second.peer = insert(&first, name_of(first.ep));
	require_equal(0, fi_ep_bind(second.ep, &first.av->fid, 0));
	require_equal(0,
		      fi_ep_bind(second.ep, &first.tx->fid, FI_SEND | FI_RECV));
	require_equal(0, fi_enable(second.ep));
	first.peer = insert(&first, name_of(second.ep));
	port_put(&first, 1, 10);
	port_take(&second, 1, 10);
	port_put(&second, 2, 10);

	/* A finished operation's entry outlives its endpoint. */
	port_put(&first, 3, 10);
	await_peek(&second, 3, 0, NULL);
	op = port_recv(&second, 3, 10);
	require_equal(0, fi_close(&second.ep->fid));
	port_received(&second, op, TAGGED_RECV, 3, 10);
	port_take(&first, 2, 10);
	close_port(&first);
}

QUEUE_TEST(descriptor_tells_of_a_send_through_a_lane)
{
	struct pollfd watched = { .events = POLLIN };
	struct port a, b;
	struct fid *fid;
	struct op *op;

	open_ports(&a, &b, &(struct setup){ .wait = FI_WAIT_FD });
	fid = &a.tx->fid;
	require_equal(0, fi_control(fid, FI_GETWAIT, &watched.fd));
	require_equal(0, fi_trywait(a.fabric, &fid, 1));
	require_equal(0, poll(&watched, 1, 0));
	op = port_send(&a, 1, 10, 0);
	require_equal(1, poll(&watched, 1, 0));
	port_sent(&a, op, TAGGED_SEND);
	require_equal(0, fi_trywait(a.fabric, &fid, 1));
	require_equal(0, poll(&watched, 1, 0));
	close_port(&a);
	close_port(&b);
}

static atomic_int sleeper;

static void *sleep_until_signalled(void *cq)
{
	struct fi_cq_tagged_entry entry;

	sleeper = gettid();
	require_equal(-FI_EAGAIN, fi_cq_sread(cq, &entry, 1, NULL, -1));
	return NULL;
}

QUEUE_TEST(signal_ends_a_blocking_read)
{
	struct port port;
	pthread_t thread;

	open_port(&port, &(struct setup){ .wait = FI_WAIT_UNSPEC });
	require(!pthread_create(&thread, NULL, sleep_until_signalled, port.rx));
	eventually(sleeper);
	await_sleep(sleeper);
	require_equal(0, fi_cq_signal(port.rx));
	require(!pthread_join(thread, NULL));
	require_equal(0, fi_cq_signal(port.rx));
	sleep_until_signalled(port.rx);
	close_port(&port);
}

QUEUE_TEST(trywait_does_not_swallow_a_signal)
{
	struct port port;
	struct fid *fid;

	open_port(&port, &(struct setup){ .wait = FI_WAIT_FD });
	fid = &port.rx->fid;
	require_equal(0, fi_cq_signal(port.rx));
	require_equal(-FI_EAGAIN, fi_trywait(port.fabric, &fid, 1));
	require_equal(0, fi_trywait(port.fabric, &fid, 1));
	close_port(&port);
}

enum {
	SENDERS = 3,
	SENDS = 300
};

static void *send_all(void *argument)
{
	struct port *port = argument;
	static const uint64_t word;

	for (int i = 0; i < SENDS; i++) {
		require_equal(0, fi_send(port->ep, &word, 8, NULL, port->peer,
					 port));
		if (i % 16 == 0)
			nap(MILLISECOND);
	}
	return NULL;
}

static void await_own_entry(struct port *port, struct fid_cq *cq,
			    uint64_t flags)
{
	struct fi_cq_tagged_entry entry;

	require_equal(1,
		      fi_cq_sread(cq, &entry, 1, NULL, PATIENCE / MILLISECOND));
	require(entry.op_context == port);
	require_equal(FI_MSG | flags, entry.flags);
}

static void *await_all_sends(void *argument)
{
	struct port *port = argument;

	for (int i = 0; i < SENDERS * SENDS; i++)
		await_own_entry(port, port->tx, FI_SEND);
	return NULL;
}

/* Each reader keeps coming across the other's entries, and has to wake it. */
QUEUE_TEST(threads_share_an_endpoint_and_sleep_on_its_queues)
{
	const struct setup setup = { .threading = FI_THREAD_SAFE,
				     .wait = FI_WAIT_UNSPEC,
				     .two_queues = true };
	pthread_t threads[SENDERS + 1];
	struct port port;
	uint64_t word;

	open_port(&port, &setup);
	port.peer = insert(&port, name_of(port.ep));
	for (int i = 0; i <= SENDERS; i++)
		require(!pthread_create(&threads[i], NULL,
					i ? send_all : await_all_sends, &port));
	for (int i = 0; i < SENDERS * SENDS; i++) {
		require_equal(0, fi_recv(port.ep, &word, 8, NULL, port.peer,
					 &port));
		await_own_entry(&port, port.rx, FI_RECV);
	}
	for (int i = 0; i <= SENDERS; i++)
		require(!pthread_join(threads[i], NULL));
	close_port(&port);
}

static void exchange_word(struct port *from, struct port *to)
{
	struct fi_cq_tagged_entry entry;
	uint64_t sent = 7, got = 0;

	require_equal(0, post_peek(to, 1, 0, NULL));
	require_equal(FI_ENOMSG, next_error(to->rx).err);
	require_equal(0, fi_trecv(to->ep, &got, 8, NULL, to->peer, 1, 2, NULL));
	require_equal(0, fi_tinjectdata(from->ep, &sent, 8, 0, from->peer, 1));
	require_equal(1, fi_cq_read(to->rx, &entry, 1));
	require_equal(sent, got);
}

QUEUE_TEST(short_messages_and_missed_peeks_need_no_system_call)
{
	struct port a, b;
	uint64_t before;

	open_ports(&a, &b, NULL);
	exchange_word(&a, &b);
	count_syscalls();
	before = syscalls();
	for (int i = 0; i < 1000; i++)
		exchange_word(&a, &b);
	require_equal(before, syscalls());
}

enum {
	TURNS = 200
};

static atomic_int turn;

/* Returns how many empty reads it took. */
static uint64_t take_turns(int first)
{
	struct fi_cq_tagged_entry entry;
	uint64_t reads = 0;
	struct port port;

	open_port(&port, NULL);
	for (int mine = first; mine < 2 * TURNS; mine += 2) {
		for (; turn != mine; reads += mine >= TURNS)
			require_equal(-FI_EAGAIN,
				      fi_cq_read(port.rx, &entry, 1));
		turn++;
	}
	close_port(&port);
	return reads;
}

static void *take_odd_turns(void *unused)
{
	take_turns(1);
	return NULL;
}

/* Counts the reads of the second half, when the queues have adapted. */
QUEUE_TEST(spinners_on_one_cpu_take_turns_quickly)
{
	pthread_t thread;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus));
	require(!pthread_create(&thread, NULL, take_odd_turns, NULL));
	require_below(TURNS / 2 * 512, take_turns(0));
	require(!pthread_join(thread, NULL));
}
