// SPDX-License-Identifier: MIT
/*
 * Allocations that fail. A story is a few operations, each of which is repeated
 * if it reports a lack of memory, and whose effects must all happen once and in
 * order. A sweep tells it once for each allocation that it makes. The rig looks
 * for leaks afterwards.
 */
#include <linux/genetlink.h>
#include <net/if.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pair.h"
#include "support/inspect.h"
#include "support/link.h"
#include "support/region.h"
#include "support/scarcity.h"

#define TIMEOUT 900
#define SWEEP_MAX 4000
#define ATTEMPTS_MAX 64
/* Above the longest that is not a rendezvous, on one host or two. */
#define RENDEZVOUS_LENGTH (33 * KIB)
#define HANDLER 3
/* Just under the number of sends after which the library opens a lane. */
#define SENDS_BEFORE_LANE 6

/* clang-format off */
/* No two runs of these are alike, so only the remote program has them. */
FIXTURE(chance) {};
FIXTURE_SETUP(chance) {}
FIXTURE_VARIANT(chance) {};
FIXTURE_VARIANT_ADD(chance, other_host) {};
/* clang-format on */

FIXTURE_TEARDOWN_PARENT(chance)
{
	end_scarcity();
	shell("on host2 'echo 0 >/sys/kernel/debug/failslab/probability' </dev/null");
}

#define SCARCE_TEST(name) SIDES_TEST(once, name, program_way(), TIMEOUT)

static const struct tgw_options small = {
	.size = sizeof(small), .sq_cells = 64, .cq_cells = 64, .spin_us = -1
};

static const size_t lengths[] = { SHORT_LENGTH, BUFFERED_LENGTH,
				  RENDEZVOUS_LENGTH };

/*
 * Stands in for the C library's. The kernel also fails the copy of an ioctl's
 * argument, which the library knows cannot happen to one on its stack.
 */
int ioctl(int fd, unsigned long command, ...)
{
	va_list args;
	void *argument;
	long result;

	va_start(args, command);
	argument = va_arg(args, void *);
	va_end(args);
	result = syscall(SYS_ioctl, fd, command, argument);
	if (result < 0 && errno == EFAULT &&
	    (command == TGW_IOC_ENTER || command == TGW_IOC_LANE_KICK))
		result = syscall(SYS_ioctl, fd, command, argument);
	return (int)result;
}

/* The kernel has three words for it: of a socket, of a thread, and of the rest. */
static bool is_shortage(int err)
{
	return err == -ENFILE || err == -EAGAIN || err == -ENOMEM;
}

/* Repeats @attempt while it fails for lack of memory, or with @excused. */
#define persist(excused, attempt)                                    \
	({                                                           \
		int status, attempts = 0;                            \
		while ((status = (attempt)) &&                       \
		       (is_shortage(status) || status == (excused))) \
			require_below(ATTEMPTS_MAX, ++attempts);     \
		if (status)                                          \
			die("%s: %s", #attempt, strerror(-status));  \
	})

/* A call whose result is copied out. */
#define persist_call(attempt) persist(-EFAULT, attempt)

/* A long transfer also fails if the other side is short of memory. */
#define persist_op(self, op, length, post)                      \
	persist((length) >= RENDEZVOUS_LENGTH ? -EREMOTEIO : 0, \
		(post) ?: await_request(self, &(op)->request))

static void pause_for_other(struct side *self)
{
	disarm();
	barrier(self);
	arm();
}

static void give(struct side *self, uint64_t tag, size_t length,
		 unsigned int flags)
{
	struct op *op = new_message(tag, length);

	persist_op(self, op, length,
		   tgw_post_send(self->ep, self->peer, tgw_tag64(tag), 0,
				 op->buffer, length, flags, &op->request, op));
	free(op);
}

static void check_received(struct op *op)
{
	require_equal(op->tag, op->request.completion.tag.low);
	require_equal(op->size, op->request.completion.length);
	verify_op(op, op->tag, op->size);
	free(op);
}

/* Any message matches, so one that was lost or repeated shows. */
static void expect(struct side *self, uint64_t tag, size_t length)
{
	struct op *op = new_blank(tag, length);

	persist_op(self, op, length,
		   tgw_post_recv(self->ep, TGW_PEER_ANY, tgw_tag64(0),
				 TGW_MASK_ANY, op->buffer, length, 0,
				 &op->request, op));
	check_received(op);
}

static void pass(struct side *self, uint64_t tag, size_t length,
		 unsigned int flags)
{
	if (self->leader)
		give(self, tag, length, flags);
	else
		expect(self, tag, length);
}

static void open_endpoint(struct tgw_endpoint **ep)
{
	persist_call(tgw_open(&small, ep));
}

static void wire_up(struct side *self)
{
	struct tgw_address address;

	disarm();
	open_endpoint(&self->ep);
	address = swap_addresses(self);
	arm();
	persist_call(tgw_peer_add(self->ep, &address, &self->peer));
	pause_for_other(self);
	pass(self, 1, SHORT_LENGTH, 0);
}

static void messages(struct side *self)
{
	for (int i = 0; i < PATHS; i++)
		pass(self, i, lengths[i], 0);
	pass(self, PATHS, SHORT_LENGTH, TGW_SYNC);
}

/* The messages arrive first, and the receives go through the ring. */
static void unexpected_messages(struct side *self)
{
	if (self->leader)
		for (int i = 0; i < 2; i++)
			give(self, i, lengths[i], TGW_CONFIRM);
	pause_for_other(self);
	for (int i = 0; i < 2 && !self->leader; i++) {
		struct op *op = new_blank(i, lengths[i]);
		struct iovec halves[] = { { op->buffer, 7 },
					  { op->buffer + 7, op->size - 7 } };

		persist_op(self, op, op->size,
			   tgw_post_recvv(self->ep, self->peer, tgw_tag64(0),
					  TGW_MASK_ANY, halves, 2, 0,
					  &op->request, op));
		check_received(op);
	}
}

static void lanes(struct side *self)
{
	disarm();
	for (int i = 0; i < SENDS_BEFORE_LANE; i++)
		pass(self, i, SHORT_LENGTH, 0);
	for (int i = 0; i < 4; i++) {
		pause_for_other(self);
		pass(self, i, SHORT_LENGTH, 0);
	}
	disarm();
	require(!self->leader || has_failed() || stats_of(self).lane_sends);
}

static void access_region(struct side *self, const struct region *region)
{
	const uint64_t one = 1;
	struct op *sum = new_blank(0, sizeof(one));
	const struct tgw_atomic add = {
		TGW_ATOMIC_ADD, TGW_UINT64, 1, &one, NULL, sum->buffer
	};

	for (int i = 0; i < PATHS; i++) {
		struct op *out = new_message(i, lengths[i]);
		struct op *in = new_blank(i, lengths[i]);

		persist_op(self, out, out->size,
			   tgw_post_put(self->ep, place_in(region, 8), 0,
					out->buffer, out->size, 0,
					&out->request, out));
		persist_op(self, in, in->size,
			   tgw_post_get(self->ep, place_in(region, 8),
					in->buffer, in->size, 0, &in->request,
					in));
		verify_op(in, i, in->size);
		free(in);
		free(out);
	}
	persist_op(self, sum, 0,
		   tgw_post_atomic(self->ep, place_in(region, 0), &add,
				   TGW_FENCE, &sum->request, sum));
	persist(0, tgw_flush(self->ep, TGW_PEER_ANY));
	free(sum);
}

static void accesses(struct side *self)
{
	static uint64_t memory[RENDEZVOUS_LENGTH / 8 + 1];
	struct region region = { .peer = self->peer };

	memset(memory, 0, sizeof(memory));
	if (!self->leader)
		persist_call(tgw_register(self->ep, memory, sizeof(memory),
					  BOTH_RIGHTS, &region.key));
	disarm();
	tell(self, region.key);
	region.key |= hear(self);
	arm();
	if (self->leader)
		access_region(self, &region);
	pause_for_other(self);
	if (self->leader)
		return;
	require_equal(1, memory[0]);
	persist_call(tgw_deregister(self->ep, region.key));
}

/* A counter of receives sets off the answer. */
static void answer_by_trigger(struct side *self, uint32_t counter)
{
	struct op *op = new_message(2, BUFFERED_LENGTH);
	int err;

	tgw_set_trigger(&op->request, counter, 1);
	require_equal(0, tgw_post_send(self->ep, self->peer, tgw_tag64(2), 0,
				       op->buffer, op->size, TGW_TRIGGERED,
				       &op->request, op));
	expect(self, 1, SHORT_LENGTH);
	require_equal(1, tgw_counter_value(self->ep, counter));
	err = await_request(self, &op->request);
	if (err == -ENOMEM)
		give(self, 2, op->size, 0);
	else
		require_equal(0, err);
	free(op);
}

static void triggers(struct side *self)
{
	uint32_t counter;

	if (self->leader) {
		pause_for_other(self);
		give(self, 1, SHORT_LENGTH, 0);
		expect(self, 2, BUFFERED_LENGTH);
		return;
	}
	persist_call(tgw_counter_open(self->ep, &counter));
	persist_call(tgw_counter_bind(self->ep, counter, TGW_COUNT_RECV));
	pause_for_other(self);
	answer_by_trigger(self, counter);
	disarm();
	require_equal(0, tgw_counter_close(self->ep, counter));
	arm();
}

static void handle(struct tgw_endpoint *ep, const struct tgw_active *message,
		   void *handled)
{
	require_equal((*(int *)handled)++, message->header);
	require_equal(lengths[message->header], message->length);
	verify(message->bytes, message->length, message->header);
}

static void active_messages(struct side *self)
{
	static int handled;

	handled = 0;
	persist_call(tgw_set_handler(self->ep, HANDLER, handle, &handled));
	pause_for_other(self);
	for (int i = 0; i < PATHS && self->leader; i++) {
		struct op *op = new_message(i, lengths[i]);

		persist_op(self, op, op->size,
			   tgw_post_active(self->ep, self->peer, HANDLER, i,
					   op->buffer, op->size, 0,
					   &op->request, op));
		free(op);
	}
	while (!self->leader && handled < PATHS)
		require_equal(0, await_any(self));
}

/* Sends that report success arrive, however soon the shutdown follows. */
static void last_words(struct side *self)
{
	const bool leader = self->leader;
	struct op *ops[2];
	int status;

	for (int i = 0; i < 2 && leader; i++)
		ops[i] = start_send(self, i, lengths[i], TGW_MORE);
	if (leader)
		require_equal(0, tgw_shutdown(self->ep));
	disarm();
	for (int i = 0; i < 2; i++) {
		if (leader) {
			status = await_request(self, &ops[i]->request);
			require(!status ||
				(has_failed() &&
				 (status == -ENOMEM || status == -ESHUTDOWN)));
			tell(self, !status);
			free(ops[i]);
		} else if (hear(self)) {
			expect(self, i, lengths[i]);
		}
	}
}

static bool either_says(struct side *self, bool yes)
{
	tell(self, yes);
	return hear(self) || yes;
}

static void require_nothing_left(struct side *self)
{
	struct tgw_message extra;
	int err = tgw_probe(self->ep, TGW_PEER_ANY, tgw_tag64(0), TGW_MASK_ANY,
			    0, 0, &extra);

	require(err == -ENOMSG || err == -ESHUTDOWN);
}

enum endpoints {
	STORY_OPENS, /* its own */
	NEW_EACH_TIME, /* so that what is allocated on first use fails too */
	KEPT,
};

static void renew(struct side *self, enum endpoints endpoints)
{
	if (endpoints == KEPT && self->ep)
		return;
	finish_side(self);
	if (endpoints == STORY_OPENS)
		return;
	meet_cold(self, &small);
	round_trip(self, 0, 0);
}

/* Both sides fail their nth, until neither gets that far. */
static void sweep_story(struct side *self, const char *name,
			void (*story)(struct side *self),
			enum endpoints endpoints)
{
	uint64_t start = now();
	unsigned int nth = 0;

	do {
		set_case("%s, failure %u", name, ++nth);
		require_below(SWEEP_MAX, nth);
		choose_failure(0);
		renew(self, endpoints);
		choose_failure(nth);
		arm();
		story(self);
		disarm();
		barrier(self);
		if (self->ep)
			require_nothing_left(self);
	} while (either_says(self, has_failed()));
	require(nth > 1);
	finish_side(self);
	if (self->leader)
		fprintf(stderr, "# %s: %u failures in %lu ms\n", name, nth - 1,
			(now() - start) / MILLISECOND);
}

#define sweep(self, story, endpoints) \
	sweep_story(self, #story, story, endpoints)

static void open_and_close(struct side *self)
{
	struct tgw_endpoint *ep;

	if (!self->leader)
		return;
	open_endpoint(&ep);
	tgw_close(ep);
}

SCARCE_TEST(each_allocation_in_turn)
{
	bool local = self->way != WAY_OTHER_HOST;
	enum endpoints endpoints = local ? NEW_EACH_TIME : KEPT;

	begin_scarcity();
	if (local) {
		sweep(self, open_and_close, STORY_OPENS);
		sweep(self, lanes, NEW_EACH_TIME);
	}
	sweep(self, wire_up, STORY_OPENS);
	sweep(self, messages, endpoints);
	sweep(self, unexpected_messages, endpoints);
	sweep(self, accesses, endpoints);
	sweep(self, triggers, endpoints);
	sweep(self, active_messages, endpoints);
	sweep(self, last_words, NEW_EACH_TIME);
}

static int rail_socket;
static uint16_t family;

/* Only the request runs with failures. Returns the module's answer. */
static int change_rail(uint8_t command, uint32_t ifindex)
{
	struct {
		struct nlmsghdr header;
		struct genlmsghdr generic;
		struct nlattr attribute;
		uint32_t value;
	} request = { { sizeof(request), family, NLM_F_REQUEST, 0, 0 },
		      { command, TGW_GENL_VERSION, 0 },
		      { NLA_HDRLEN + sizeof(ifindex), TGW_A_RAIL_IFINDEX },
		      ifindex };
	struct {
		struct nlmsghdr header;
		struct nlmsgerr refusal;
	} answer;
	int err;

	arm();
	err = send(rail_socket, &request, sizeof(request), 0) < 0 ? -errno : 0;
	disarm();
	if (err)
		return err == -ENOBUFS ? -ENOMEM : err;
	if (recv(rail_socket, &answer, sizeof(answer), MSG_DONTWAIT) < 0)
		return errno == EAGAIN ? 0 : -errno;
	/* That is what bind() says when it has no memory to note the port. */
	err = answer.refusal.error;
	return err == -EADDRINUSE && has_failed() ? -ENOMEM : err;
}

static void rail(struct side *self)
{
	const char *interface;
	char directory[64];
	uint32_t ifindex;

	disarm();
	if (!self->leader)
		return;
	interface = getenv("TAGWIRE_VM_NETDEV");
	ifindex = if_nametoindex(interface);
	snprintf(directory, sizeof(directory), "/sys/class/net/%s/tagwire",
		 interface);
	persist_call(change_rail(TGW_CMD_RAIL_ADD, ifindex));
	require(!access(directory, F_OK));
	persist_call(change_rail(TGW_CMD_RAIL_DEL, ifindex));
	require(access(directory, F_OK));
}

SCARCE_TEST(rails_come_and_go)
{
	bool has_rail = self->leader && self->way == WAY_OTHER_HOST;
	static struct dump dump;

	begin_scarcity();
	family = find_family(&dump);
	rail_socket = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	require(rail_socket >= 0);
	if (has_rail)
		shell(DEL_RAIL);
	sweep(self, rail, STORY_OPENS);
	if (has_rail)
		shell(ADD_RAIL);
}

/* No thread can choose a worker's nth allocation, so chance does. */
static void fail_by_chance(struct side *self)
{
	bool remote = self->way == WAY_OTHER_HOST;
	bool injects = self->leader || remote;
	unsigned int failures = 0;
	uint64_t start = now();

	begin_scarcity();
	for (int round = 0; round < 8 || !either_says(self, failures);
	     round++) {
		set_case("round %d", round);
		if (injects)
			fail_at_random(20, 4);
		wire_up(self);
		messages(self);
		if (remote && self->leader)
			set_switch("sever", "1");
		unexpected_messages(self);
		accesses(self);
		triggers(self);
		active_messages(self);
		if (injects)
			failures += stop_failing();
		barrier(self);
		require_nothing_left(self);
		barrier(self);
		finish_side(self);
	}
	if (injects)
		fprintf(stderr, "# %u failures in %lu ms\n", failures,
			(now() - start) / MILLISECOND);
}

SIDES_TEST(chance, workers_of_one_host, WAY_LANES, TIMEOUT)
{
	fail_by_chance(self);
}

/*
 * Always on tcp: lockdep objects to how rdma_cm cleans up after a failure of its
 * own. Each lost packet costs a wire-up seconds, so the link gets longer.
 */
SIDES_TEST(chance, workers_of_two_hosts, WAY_OTHER_HOST, TIMEOUT)
{
	bool other_rail = strcmp(rig_transport(), "tcp") != 0;

	set_parameter("link_timeout_ms", "60000");
	if (other_rail)
		replace_rail("tcp");
	barrier(self);
	fail_by_chance(self);
	if (other_rail)
		replace_rail(rig_transport());
	set_parameter("link_timeout_ms", "10000");
}
