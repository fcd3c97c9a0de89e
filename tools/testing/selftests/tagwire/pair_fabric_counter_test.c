// SPDX-License-Identifier: MIT
/* The libfabric provider's counters and triggers, between two processes. */
#include <poll.h>

#include "fabric/area.h"
#include "fabric/sides.h"

/* The uses of a port's counters. */
enum {
	MESSAGES,
	READS,
	WRITES,
	REGION
};

static void do_everything(struct port *port)
{
	static uint8_t bytes[LONG_LENGTH];
	static const uint64_t one = 1;
	struct fid_ep *ep = port->ep;
	static uint64_t old;

	require_equal(0, fi_inject(ep, &one, 8, port->peer));
	require_equal(0, fi_send(ep, bytes, sizeof(bytes), NULL, port->peer,
				 NULL));
	require_equal(0, fi_cntr_wait(port->counters[MESSAGES], 2, -1));

	require_equal(0, fi_write(ep, bytes, sizeof(bytes), NULL, port->peer, 0,
				  AREA_KEY, NULL));
	require_equal(0, fi_cntr_wait(port->counters[WRITES], 1, -1));
	require_equal(0, fi_inject_writedata(ep, &one, 8, 0, port->peer, 0,
					     AREA_KEY));
	require_equal(0, port_add(port, AREA_KEY, 0, &one, NULL,
				  FI_INJECT_COMPLETE, NULL));
	require_equal(0, fi_inject_atomic(ep, &one, 1, port->peer, 0, AREA_KEY,
					  FI_UINT64, FI_SUM));
	require_equal(0, port_write(port, 2, 0, &one, 8, 0, NULL));
	require_equal(0, port_write(port, 3, 0, &one, 8, 0, NULL));

	/* Reading the counter submits it, and tells that the bytes are there. */
	require_equal(0,
		      port_add(port, AREA_KEY, 0, &one, &old, FI_MORE, NULL));
	require_tally(port->counters[READS], 1, 0);
	require_equal(3, old);
	require_equal(0, port_read(port, AREA_KEY, 0, &old, 8, 0, NULL));
	require_tally(port->counters[READS], 2, 0);
	require_equal(4, old);
	require_tally(port->counters[WRITES], 5, 1);
	require_tally(port->counters[MESSAGES], 2, 0);
}

static void undergo_everything(struct side *self, struct port *port)
{
	struct op *ops[2] = { new_blank(0, 4), new_blank(0, LONG_LENGTH) };

	for (int i = 0; i < 2; i++)
		require_equal(0, fi_recv(port->ep, ops[i]->buffer, ops[i]->size,
					 NULL, port->peer, NULL));
	barrier(self);
	require_tally(port->counters[MESSAGES], 1, 1);
	require_tally(port->counters[READS], 1, 0);
	require_tally(port->counters[WRITES], 6, 0);
	require_tally(port->counters[REGION], 1, 0);
	free(ops[0]);
	free(ops[1]);
}

FABRIC_TEST(counters_do_without_queues)
{
	const struct setup initiator = {
		.without_queues = FI_SEND | FI_RECV,
		.counted = { FI_SEND, FI_READ, FI_WRITE },
	};
	const struct setup target = {
		.without_queues = FI_SEND | FI_RECV,
		.counted = { FI_RECV, FI_REMOTE_READ, FI_REMOTE_WRITE },
	};
	struct port port;
	struct area area = join_with_area(self, &port,
					  self->leader ? &initiator : &target,
					  LONG_LENGTH);
	struct area counted = open_area(&port, PAGE, REMOTE_ACCESS, 2);

	require_equal(0, fi_mr_bind(counted.mr, &port.counters[REGION]->fid,
				    FI_REMOTE_WRITE));
	barrier(self);
	if (self->leader) {
		do_everything(&port);
		barrier(self);
	} else {
		undergo_everything(self, &port);
	}
	close_area(&counted);
	leave_with_area(self, &port, &area);
}

static void sleep_on_writes(struct side *self, struct port *port)
{
	struct fid_cntr *counter = port->counters[0];
	struct pollfd watched = { .events = POLLIN };
	struct fid *fids[] = { &counter->fid, &port->rx->fid };

	require_equal(-FI_ETIMEDOUT, fi_cntr_wait(counter, 1, 0));
	require_equal(-FI_ETIMEDOUT, fi_cntr_wait(counter, 1, 1));
	require_equal(0, fi_control(fids[0], FI_GETWAIT, &watched.fd));
	require_equal(0, fi_trywait(port->fabric, fids, 1));
	require_equal(0, poll(&watched, 1, 0));
	barrier(self);
	require_equal(1, poll(&watched, 1, PATIENCE_MS));
	require_tally(counter, 1, 0);

	/* Arming the queue makes the endpoint's descriptor forget. */
	require_equal(0, fi_trywait(port->fabric, fids + 1, 1));
	require_equal(1, poll(&watched, 1, 0));
	require_equal(-FI_EAGAIN, fi_trywait(port->fabric, fids, 1));
	require_equal(0, fi_trywait(port->fabric, fids, 2));
	require_equal(0, poll(&watched, 1, 0));

	barrier(self);
	require_equal(0, fi_cntr_wait(counter, 3, -1));
	require_equal(3, fi_cntr_read(counter));
}

FABRIC_TEST(sleepers_wake_for_a_remote_write)
{
	const struct setup setup = { .wait = FI_WAIT_FD,
				     .counted = { FI_REMOTE_WRITE } };
	struct port port;
	struct area area = join_with_area(self, &port, &setup, PAGE);

	for (int i = 0; self->leader && i < 3; i++) {
		if (i < 2)
			barrier(self);
		if (i)
			nap(MOMENT);
		require_equal(0, port_poke(&port, AREA_KEY, 0));
	}
	if (!self->leader)
		sleep_on_writes(self, &port);
	leave_with_area(self, &port, &area);
}

FABRIC_TEST(error_ends_a_wait_until_it_is_read)
{
	const struct setup setup = { .wait = FI_WAIT_UNSPEC,
				     .counted = { FI_WRITE } };
	struct port port;

	join(self, &port, &setup);
	if (self->leader) {
		require_equal(0, port_write(&port, 1, 0, NULL, 0, 0, &port));
		for (int i = 0; i < 2; i++)
			require_equal(-FI_EAVAIL,
				      fi_cntr_wait(port.counters[0], 1, -1));
		require_equal(0, fi_cntr_wait(port.counters[0], 0, -1));
		require_equal(1, fi_cntr_readerr(port.counters[0]));
		require_equal(-FI_ETIMEDOUT,
			      fi_cntr_wait(port.counters[0], 1, 1));
		port_refused(&port, &port, RMA_WRITE, FI_ENOKEY);
	}
	leave(self, &port);
}

enum {
	BY_WRITE,
	BY_ATOMIC,
	BY_READ,
	BY_SEND,
	ANSWERS
};

#define SUM_OFFSET (PAGE - 8)

/* Each of the leader's writes sets off one answer, made of what it wrote. */
static void hold_answers(struct side *self, struct port *port,
			 struct area *area)
{
	static const uint64_t kinds[ANSWERS] = { RMA_WRITE,
						 FI_ATOMIC | FI_WRITE, RMA_READ,
						 TAGGED_SEND };
	struct fi_triggered_context when[ANSWERS], *finished;
	struct fi_cq_tagged_entry entry;
	const struct fi_msg_tagged msg = {
		.msg_iov = &(struct iovec){ area->bytes, SHORT_LENGTH },
		.iov_count = 1,
		.addr = port->peer,
		.tag = AREA_KEY,
		.context = &when[BY_SEND],
	};
	uint8_t got[SHORT_LENGTH];

	require_equal(0, fi_mr_bind(area->mr, &port->counters[0]->fid,
				    FI_REMOTE_WRITE));
	for (int i = 0; i < ANSWERS; i++)
		when[i] = when_at(port->counters[0], i + 1);
	require_equal(0, fi_tsendmsg(port->ep, &msg, FI_TRIGGER));
	require_equal(0, port_read(port, AREA_KEY, 0, got, sizeof(got),
				   FI_TRIGGER, &when[BY_READ]));
	require_equal(0, port_add(port, AREA_KEY, SUM_OFFSET,
				  (uint64_t *)area->bytes, NULL, FI_TRIGGER,
				  &when[BY_ATOMIC]));
	require_equal(0, port_write(port, AREA_KEY, 0, area->bytes,
				    SHORT_LENGTH, FI_TRIGGER, &when[BY_WRITE]));
	barrier(self);
	barrier(self);
	for (int i = 0; i < ANSWERS; i++) {
		entry = next_entry(port->tx, NULL);
		finished = entry.op_context;
		require(finished >= when && finished < when + ANSWERS);
		require_equal(kinds[finished - when], entry.flags);
	}
	verify(got, sizeof(got), AREA_KEY);
}

static void draw_answers(struct side *self, struct port *port,
			 struct area *area)
{
	uint64_t *words = (uint64_t *)area->bytes;

	words[SUM_OFFSET / 8] = 1;
	barrier(self);
	nap(MOMENT);
	for (int i = 0; i < BY_SEND; i++) {
		require_tally(port->counters[0], i, 0);
		require_equal(0, port_poke(port, AREA_KEY, 0));
		require_tally(port->counters[0], i + 1, 0);
	}
	verify(words, SHORT_LENGTH, AREA_KEY);
	require_equal(words[0] + 1, words[SUM_OFFSET / 8]);
	require_equal(0, post_peek(port, AREA_KEY, 0, NULL));
	port_failed(port->rx, NULL, FI_ENOMSG);
	require_equal(0, port_poke(port, AREA_KEY, 0));
	port_take(port, AREA_KEY, SHORT_LENGTH);
	barrier(self);
}

FABRIC_TEST(module_starts_triggered_operations_while_the_poster_sleeps)
{
	const struct setup setup = { .counted = { self->leader ? REMOTE_ACCESS :
								 0 } };
	uint64_t before = module_count("triggered");
	struct port port;
	struct area area = join_with_area(self, &port, &setup, PAGE);

	if (self->leader)
		draw_answers(self, &port, &area);
	else
		hold_answers(self, &port, &area);
	leave_with_area(self, &port, &area);
	if (!self->leader)
		eventually(module_count("triggered") >= before + ANSWERS);
}
