// SPDX-License-Identifier: MIT
/*
 * What the libfabric provider keeps for a whole domain: regions and counters
 * across endpoints. Also aliases, and what one-sided calls refuse.
 */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "fabric/area.h"
#include "fabric/sides.h"

#define DOMAIN_TEST(name) TEST_F_TIMEOUT(once, name, PAIR_TIMEOUT)

static const struct setup counts_writes = { .counted = { FI_WRITE } };

/* A port whose peer is itself. */
static void open_loop(struct port *port, const struct setup *setup)
{
	open_port(port, setup);
	port->peer = insert(port, name_of(port->ep));
}

static void open_twin_loop(struct port *twin, struct port *port,
			   const struct setup *setup)
{
	open_twin(twin, port);
	require_equal(0, enable_port(twin, setup));
	twin->peer = insert(twin, name_of(twin->ep));
}

static void close_twin(struct port *twin)
{
	require_equal(0, fi_close(&twin->ep->fid));
}

DOMAIN_TEST(region_is_reached_through_earlier_and_later_endpoints)
{
	struct port first, second;
	struct area early, late;

	open_parts(&first, NULL);
	early = open_area(&first, PAGE, REMOTE_ACCESS, 1);
	require_equal(0, fi_mr_bind(early.mr, &first.counters[0]->fid,
				    FI_REMOTE_WRITE));
	require_equal(0, enable_port(&first, NULL));
	first.peer = insert(&first, name_of(first.ep));
	open_twin_loop(&second, &first, NULL);
	late = open_area(&first, PAGE, REMOTE_ACCESS, 2);
	require_equal(0, fi_mr_bind(late.mr, &first.counters[0]->fid,
				    FI_REMOTE_WRITE));
	for (int i = 0; i < 4; i++) {
		set_case("access %d", i);
		require_equal(0, port_poke(i & 2 ? &first : &second, i % 2 + 1,
					   0));
		verify_area(i % 2 ? &late : &early, 0, i % 2 + 1, SHORT_LENGTH);
	}
	require_tally(first.counters[0], 4, 0);

	close_area(&late);
	require_equal(FI_ENOKEY, port_poke(&first, 2, 0));
	require_equal(FI_ENOKEY, port_poke(&second, 2, 0));
	close_twin(&second);
	require_equal(0, port_poke(&first, 1, 0));
	require_tally(first.counters[0], 5, 0);
	require_equal(-FI_EBUSY, fi_close(&first.counters[0]->fid));
	close_area(&early);
	close_port(&first);
}

/* As Open MPI's endpoint for messages, in the domain of its windows. */
DOMAIN_TEST(endpoint_grants_only_what_its_capabilities_name)
{
	const uint64_t caps[] = { FI_TAGGED, FI_RMA | FI_REMOTE_READ,
				  FI_RMA | FI_REMOTE_WRITE };
	const int errors[] = { FI_ENOKEY, FI_EACCES, 0 };
	struct port port, target;
	struct area area;

	open_port(&port, NULL);
	area = open_area(&port, PAGE, REMOTE_ACCESS, 1);
	for (int i = 0; i < 3; i++) {
		port.info->caps = caps[i];
		open_twin(&target, &port);
		require_equal(0,
			      enable_port(&target,
					  &(struct setup){
						  .without_queues =
							  i ? FI_SEND | FI_RECV :
							      0 }));
		port.peer = insert(&port, name_of(target.ep));
		require_equal(errors[i], port_poke(&port, 1, 0));
		close_twin(&target);
	}
	close_area(&area);
	close_port(&port);
}

static int try_region(struct port *port, void *memory, size_t length,
		      uint64_t access, uint64_t key)
{
	struct fid_mr *mr;

	return fi_mr_reg(port->domain, memory, length, access, 0, key, 0, &mr, NULL) ?:
		       fi_close(&mr->fid);
}

DOMAIN_TEST(regions_refuse_bad_keys_and_ranges)
{
	const struct iovec iov[2] = {};
	struct fid *counter;
	struct fid_mr *mr;
	struct area area;
	struct port port;

	open_loop(&port, NULL);
	area = open_area(&port, PAGE, REMOTE_ACCESS, 1);
	require_equal(-FI_ENOKEY, try_region(&port, &mr, 8, FI_REMOTE_READ, 1));
	require_equal(0, try_region(&port, &mr, 8, FI_SEND | FI_READ, 1));
	require_equal(0, port_poke(&port, 1, 0));
	require_equal(-FI_EKEYREJECTED, try_region(&port, &mr, 8, REMOTE_ACCESS,
						   FI_KEY_NOTAVAIL));
	/* MPICH tries this for a dynamic window. */
	require_equal(-FI_EFAULT,
		      try_region(&port, NULL, UINTPTR_MAX, REMOTE_ACCESS, 2));
	require_equal(0, try_region(&port, &mr, 8, REMOTE_ACCESS, 2));
	require_equal(0, try_region(&port, &mr, 0, REMOTE_ACCESS, 2));
	require_equal(-FI_EINVAL, fi_mr_regv(port.domain, iov, 2, REMOTE_ACCESS,
					     0, 2, 0, &mr, NULL));

	counter = &port.counters[0]->fid;
	require_equal(-FI_EBADFLAGS, fi_mr_bind(area.mr, counter, FI_WRITE));
	require_equal(0, fi_mr_bind(area.mr, counter, FI_REMOTE_WRITE));
	require_equal(-FI_EINVAL, fi_mr_bind(area.mr, counter, REMOTE_ACCESS));
	require_equal(0, fi_mr_enable(area.mr));
	close_area(&area);
	close_port(&port);
}

DOMAIN_TEST(counter_sums_its_endpoints_and_outlives_them)
{
	struct port first, second;
	struct fid_cntr *counter;
	struct area area;

	open_parts(&first, NULL);
	counter = first.counters[0];
	require_equal(0, fi_cntr_set(counter, 90));
	require_equal(0, fi_cntr_add(counter, 10));
	require_equal(0, fi_cntr_adderr(counter, 7));
	require_equal(0, enable_port(&first, &counts_writes));
	first.peer = insert(&first, name_of(first.ep));
	open_twin_loop(&second, &first,
		       &(struct setup){ .counted = { FI_WRITE | FI_RECV } });
	area = open_area(&first, PAGE, REMOTE_ACCESS, 1);
	require_equal(0, port_poke(&first, 1, 0));
	require_equal(0, port_poke(&second, 1, 0));
	require_equal(FI_ENOKEY, port_poke(&second, 2, 0));
	require_equal(0, fi_cntr_add(counter, 1000));
	require_tally(counter, 1102, 8);

	require_equal(0, fi_cntr_set(counter, 5));
	require_equal(0, fi_cntr_seterr(counter, 0));
	require_tally(counter, 5, 0);
	require_equal(0, port_poke(&second, 1, 0));
	require_equal(FI_ENOKEY, port_poke(&second, 2, 0));
	/* What closing drops is no error. */
	require_equal(0, fi_recv(second.ep, NULL, 0, NULL, second.peer, NULL));
	close_twin(&second);
	require_tally(counter, 6, 1);
	require_equal(0, port_poke(&first, 1, 0));
	require_tally(counter, 7, 1);
	require_equal(-FI_EBUSY, fi_close(&counter->fid));
	close_area(&area);
	close_port(&first);
}

struct waiter {
	struct fid_cntr *counter;
	uint64_t threshold;
	pthread_t thread;
	atomic_int task;
	int result;
};

static void *wait_for_counter(void *argument)
{
	struct waiter *waiter = argument;

	waiter->task = gettid();
	waiter->result = fi_cntr_wait(waiter->counter, waiter->threshold, -1);
	return NULL;
}

static void start_waiter(struct waiter *waiter, struct fid_cntr *counter,
			 uint64_t threshold)
{
	*waiter = (struct waiter){ .counter = counter, .threshold = threshold };
	require(!pthread_create(&waiter->thread, NULL, wait_for_counter,
				waiter));
	eventually(waiter->task);
	await_sleep(waiter->task);
}

static void finish_waiter(struct waiter *waiter, int result)
{
	require(!pthread_join(waiter->thread, NULL));
	require_equal(result, waiter->result);
}

/* An inject has no completion that could wake them instead. */
static void inject_nothing(struct port *port, int times)
{
	while (times--)
		require_equal(0, fi_inject_write(port->ep, NULL, 0, port->peer,
						 0, 1));
}

DOMAIN_TEST(threads_wait_for_their_own_thresholds)
{
	const struct setup setup = { .threading = FI_THREAD_SAFE,
				     .wait = FI_WAIT_UNSPEC,
				     .counted = { FI_WRITE } };
	struct waiter near, far, by_add, by_set, never;
	struct port first, second;
	struct fid_cntr *counter;
	struct area area;

	open_loop(&first, &setup);
	counter = first.counters[0];
	area = open_area(&first, PAGE, REMOTE_ACCESS, 1);
	start_waiter(&near, counter, 4);
	start_waiter(&far, counter, 11);
	start_waiter(&by_add, counter, 100);
	start_waiter(&by_set, counter, 200);
	start_waiter(&never, counter, UINT64_MAX);
	open_twin_loop(&second, &first, &setup);
	inject_nothing(&second, 4);
	finish_waiter(&near, 0);
	await_sleep(far.task);
	inject_nothing(&first, 3);
	inject_nothing(&second, 4);
	finish_waiter(&far, 0);
	close_twin(&second);
	await_sleep(by_add.task);
	require_equal(0, fi_cntr_add(counter, 89));
	finish_waiter(&by_add, 0);
	await_sleep(by_set.task);
	require_equal(0, fi_cntr_set(counter, 200));
	finish_waiter(&by_set, 0);
	await_sleep(never.task);
	require_equal(0, fi_cntr_adderr(counter, 1));
	finish_waiter(&never, -FI_EAVAIL);
	close_area(&area);
	close_port(&first);
}

DOMAIN_TEST(operation_needs_a_queue_or_its_counter)
{
	const uint64_t events[] = { FI_SEND, FI_RECV, FI_READ, FI_WRITE };
	static uint64_t word, old;
	struct port port;

	for (int i = 0; i < 4; i++) {
		int err[4] = { -FI_ENOCQ, -FI_ENOCQ, -FI_ENOCQ, -FI_ENOCQ };

		set_case("event %#lx", events[i]);
		err[i] = 0;
		open_loop(&port,
			  &(struct setup){ .without_queues = FI_SEND | FI_RECV,
					   .counted = { events[i] } });
		require_equal(err[0], fi_tsend(port.ep, NULL, 0, NULL,
					       port.peer, 1, NULL));
		require_equal(err[0], fi_inject(port.ep, NULL, 0, port.peer));
		require_equal(err[1],
			      fi_recv(port.ep, NULL, 0, NULL, port.peer, NULL));
		require_equal(-FI_ENOCQ, post_peek(&port, 1, 0, NULL));
		require_equal(err[2], port_read(&port, 1, 0, &old, 8, 0, NULL));
		require_equal(err[2],
			      port_add(&port, 1, 0, &word, &old, 0, NULL));
		require_equal(err[3],
			      port_write(&port, 1, 0, &word, 8, 0, NULL));
		require_equal(err[3],
			      port_add(&port, 1, 0, &word, NULL, 0, NULL));
		require_equal(err[3], fi_inject_write(port.ep, &word, 8,
						      port.peer, 0, 1));
		require_equal(err[3],
			      fi_inject_atomic(port.ep, &word, 1, port.peer, 0,
					       1, FI_UINT64, FI_SUM));
		close_port(&port);
	}
}

DOMAIN_TEST(bad_accesses_fail_and_leave_no_entry)
{
	struct fi_triggered_context when = { .event_type = FI_TRIGGER_XPU };
	static uint64_t words[PAGE];
	const struct fi_rma_iov places[2] = { { 0, 7, 1 } };
	struct fi_msg_rma msg = { .msg_iov = &(struct iovec){ words, 8 },
				  .iov_count = 1,
				  .rma_iov = places,
				  .rma_iov_count = 1 };
	struct fi_ioc halves[2] = { { words, 1 }, { words + 1, 1 } };
	struct port port, other;

	open_loop(&port, &(struct setup){ .counted = { FI_READ } });
	open_port(&other, NULL);
	require_equal(-FI_EINVAL, fi_writemsg(port.ep, &msg, 0));
	msg.iov_count = 0;
	msg.rma_iov_count = 2;
	require_equal(-FI_EINVAL, fi_readmsg(port.ep, &msg, 0));
	require_equal(-FI_EINVAL,
		      fi_read(port.ep, words, 8, NULL, 9, 0, 1, NULL));
	require_equal(-FI_EMSGSIZE,
		      fi_inject_write(port.ep, words, 257, port.peer, 0, 1));
	require_equal(-FI_EMSGSIZE,
		      port_write(&port, 1, 0, words, 257, FI_INJECT, NULL));
	require_equal(-FI_EBADFLAGS, port_read(&port, 1, 0, words, 8,
					       FI_REMOTE_CQ_DATA, NULL));
	require_equal(-FI_EBADFLAGS, port_add(&port, 1, 0, words, NULL,
					      FI_REMOTE_CQ_DATA, NULL));
	/* The counter would say that they are there before they are. */
	require_equal(-FI_EOPNOTSUPP,
		      fi_fetch_atomicv(port.ep, halves, NULL, 2, halves, NULL,
				       2, port.peer, 0, 1, FI_UINT64, FI_SUM,
				       NULL));

	require_equal(-FI_EINVAL,
		      port_write(&port, 1, 0, words, 8, FI_TRIGGER, NULL));
	require_equal(-FI_ENOSYS,
		      port_write(&port, 1, 0, words, 8, FI_TRIGGER, &when));
	when = when_at(other.counters[0], 0);
	require_equal(-FI_EDOMAIN,
		      port_write(&port, 1, 0, words, 8, FI_TRIGGER, &when));
	when = when_at(port.counters[0], 0);
	require_equal(-FI_EINVAL, port_write(&port, 1, 0, words, 8,
					     FI_TRIGGER | FI_INJECT, &when));
	require_tally(port.counters[0], 0, 0);
	close_port(&other);
	close_port(&port);
}

DOMAIN_TEST(descriptor_tells_of_an_access_that_finishes_in_its_post)
{
	struct pollfd watched = { .events = POLLIN };
	struct area area;
	struct port a, b;
	struct fid *fid;

	open_ports(&a, &b, &(struct setup){ .wait = FI_WAIT_FD });
	area = open_area(&b, PAGE, REMOTE_ACCESS, 1);
	fid = &a.tx->fid;
	require_equal(0, fi_control(fid, FI_GETWAIT, &watched.fd));
	for (uint64_t word = 0; word < 4; word++) {
		require_equal(0, fi_trywait(a.fabric, &fid, 1));
		require_equal(0, poll(&watched, 1, 0));
		require_equal(0, port_write(&a, 1, 0, &word, 8, 0, &word));
		require_equal(1, poll(&watched, 1, PATIENCE_MS));
		port_finished(&a, &word, RMA_WRITE);
	}
	close_area(&area);
	close_port(&a);
	close_port(&b);
}

DOMAIN_TEST(alias_has_defaults_of_its_own)
{
	struct fi_triggered_context when[2];
	struct port port, alias;
	struct area area;
	struct op *op;

	open_loop(&port,
		  &(struct setup){ .two_queues = true,
				   .bind_flags = FI_SELECTIVE_COMPLETION });
	area = open_area(&port, PAGE, REMOTE_ACCESS, 1);
	alias = port;
	require_equal(-FI_EINVAL, fi_ep_alias(port.ep, &alias.ep, FI_TRIGGER));
	require_equal(0, fi_ep_alias(port.ep, &alias.ep,
				     FI_TRANSMIT | FI_TRIGGER | FI_COMPLETION));
	require_equal(0, fi_control(&alias.ep->fid, FI_SETOPSFLAG,
				    &(uint64_t){ FI_RECV | FI_COMPLETION }));
	require_equal(-FI_EBUSY, fi_close(&port.ep->fid));
	require_equal(-FI_EINVAL, fi_inject(alias.ep, NULL, 0, port.peer));

	op = new_message(7, 10);
	when[0] = when_at(port.counters[0], 1);
	when[1] = when_at(port.counters[0], 2);
	require_equal(0, fi_write(alias.ep, op->buffer, 10, NULL, port.peer, 0,
				  1, &when[0]));
	require_equal(0, fi_tsenddata(alias.ep, op->buffer, 10, NULL,
				      ~UINT64_C(7), port.peer, 7, &when[1]));
	require_equal(0, fi_tsend(port.ep, NULL, 0, NULL, port.peer, 8, NULL));
	port_take(&alias, 8, 0);
	require_empty(port.tx);
	require_equal(0, fi_cntr_add(port.counters[0], 1));
	port_finished(&port, &when[0], RMA_WRITE);
	verify_area(&area, 0, 7, 10);
	require_equal(0, fi_cntr_add(port.counters[0], 1));
	port_finished(&port, &when[1], TAGGED_SEND);
	port_received(&port, port_recv(&alias, 7, 10),
		      TAGGED_RECV | FI_REMOTE_CQ_DATA, 7, 10);
	free(op);
	require_equal(0, fi_close(&alias.ep->fid));
	close_area(&area);
	close_port(&port);
}

static void hold_write(struct port *port, struct fi_triggered_context *when,
		       struct fid_cntr *counter, size_t threshold, int err)
{
	*when = when_at(counter, threshold);
	require_equal(err, port_write(port, 1, 0, NULL, 0, FI_TRIGGER, when));
}

DOMAIN_TEST(held_operations_end_by_cancel_or_close)
{
	struct fi_triggered_context when[3];
	struct fid_cntr *counter;
	struct port port;

	open_loop(&port, NULL);
	require_equal(0, fi_cntr_open(port.domain, &(struct fi_cntr_attr){},
				      &counter, NULL));
	hold_write(&port, &when[0], counter, 1, 0);
	hold_write(&port, &when[1], counter, 1, 0);
	hold_write(&port, &when[2], port.counters[0], 1, 0);
	require_equal(0, fi_cancel(&port.ep->fid, &when[1]));
	port_refused(&port, &when[1], RMA_WRITE, FI_ECANCELED);
	require_equal(0, fi_close(&counter->fid));
	port_refused(&port, &when[0], RMA_WRITE, FI_ECANCELED);
	/* The endpoint drops the last one. */
	close_port(&port);
}

DOMAIN_TEST(counter_triggers_unless_another_endpoint_counts_on_it)
{
	struct fi_triggered_context when[2];
	struct port first, second, third;
	struct fid_cntr *counter;
	struct area area, counted;

	open_loop(&first, NULL);
	open_twin_loop(&second, &first, NULL);
	counter = first.counters[0];
	area = open_area(&first, PAGE, REMOTE_ACCESS, 1);
	counted = open_area(&first, PAGE, REMOTE_ACCESS, 2);
	require_equal(0,
		      fi_mr_bind(counted.mr, &counter->fid, FI_REMOTE_WRITE));
	require_equal(0, port_poke(&second, 2, 0));
	hold_write(&first, &when[0], counter, 2, -FI_EOPNOTSUPP);
	close_area(&counted);

	/* With nothing to count, it serves both, from the value that it has. */
	hold_write(&first, &when[0], counter, 2, 0);
	hold_write(&second, &when[1], counter, 3, 0);
	require_equal(-FI_EBUSY,
		      fi_mr_bind(area.mr, &counter->fid, REMOTE_ACCESS));
	open_twin(&third, &first);
	require_equal(-FI_EBUSY, enable_port(&third, &counts_writes));
	for (int i = 0; i < 2; i++) {
		require_empty(first.tx);
		require_equal(0, fi_cntr_add(counter, 1));
		port_finished(&first, &when[i], RMA_WRITE);
	}
	require_equal(0, fi_enable(third.ep));
	hold_write(&first, &when[0], counter, 0, -FI_EOPNOTSUPP);
	require_tally(counter, 3, 0);
	close_twin(&third);
	close_twin(&second);
	close_area(&area);
	close_port(&first);
}

DOMAIN_TEST(forked_child_closes_everything_and_harms_nothing)
{
	const struct setup setup = { .wait = FI_WAIT_FD,
				     .counted = { FI_WRITE } };
	struct pollfd watched = { .events = POLLIN };
	struct area area;
	struct port port;
	struct fid *fid;
	pid_t child;

	open_loop(&port, &setup);
	area = open_area(&port, PAGE, REMOTE_ACCESS, 1);
	fid = &port.counters[0]->fid;
	require_equal(0, fi_control(fid, FI_GETWAIT, &watched.fd));
	child = fork();
	if (!child) {
		close_area(&area);
		close_port(&port);
		_exit(0);
	}
	require_equal(0, reap(child));
	require_equal(0, fi_trywait(port.fabric, &fid, 1));
	inject_nothing(&port, 1);
	require_equal(1, poll(&watched, 1, PATIENCE_MS));
	require_tally(port.counters[0], 1, 0);
	close_area(&area);
	close_port(&port);
}
