// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "message.h"
#include "process.h"

#define FOLLOW_OPTION "--follow"
#define BARRIER_WORD UINT64_C(0xba221e2ba221e2)
#define WARM_UP_TAG UINT64_C(0x77a2)
/* Well over the number of sends after which the library opens a lane. */
#define WARM_UP_ROUNDS 24

static struct role *roles;

void register_role(struct role *role)
{
	role->next = roles;
	roles = role;
}

void tell_bytes(struct side *self, const void *bytes, size_t length)
{
	if (write(self->out, bytes, length) != length)
		die("the other side is gone");
}

void hear_bytes(struct side *self, void *bytes, size_t length)
{
	while (length) {
		ssize_t got = read(self->in, bytes, length);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			die("the other side is gone");
		bytes += got;
		length -= got;
	}
}

void tell(struct side *self, uint64_t value)
{
	tell_bytes(self, &value, sizeof(value));
}

uint64_t hear(struct side *self)
{
	uint64_t value;

	hear_bytes(self, &value, sizeof(value));
	return value;
}

void barrier(struct side *self)
{
	tell(self, BARRIER_WORD);
	if (hear(self) != BARRIER_WORD)
		die("the sides are out of step");
}

static void greet(struct side *self)
{
	set_process_name(self->leader ? "leader" : "follower");
	signal(SIGPIPE, SIG_IGN);
	tell(self, getpid());
	self->other = hear(self);
}

static void follow(enum way way, const struct role *role)
{
	struct side self = { .way = way, .out = STDOUT_FILENO };

	greet(&self);
	role->play(&self);
	part(&self);
	_exit(0);
}

void follow_if_asked(int argc, char **argv)
{
	if (argc != 3 || strcmp(argv[1], FOLLOW_OPTION))
		return;
	for (const struct role *role = roles; role; role = role->next)
		if (!strcmp(role->name, argv[2]))
			follow(WAY_OTHER_HOST, role);
	die("no role is called %s", argv[2]);
}

static void follow_on_host2(const struct role *role)
{
	char program[PATH_MAX];

	require(realpath("/proc/self/exe", program));
	execlp("on", "on", "host2", program, FOLLOW_OPTION, role->name, NULL);
	die("cannot run \"on\" (%m): use tools/vm/run --hosts 2");
}

void start_follower(struct side *self, enum way way, const struct role *role)
{
	int down[2], up[2];

	*self = (struct side){ .way = way, .leader = true };
	require(!pipe2(down, O_CLOEXEC) && !pipe2(up, O_CLOEXEC));
	self->child = fork();
	require(self->child >= 0);
	if (!self->child) {
		require(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		require(dup2(down[0], STDIN_FILENO) >= 0);
		require(dup2(up[1], STDOUT_FILENO) >= 0);
		closefrom(STDERR_FILENO + 1);
		if (way == WAY_OTHER_HOST)
			follow_on_host2(role);
		follow(way, role);
	}
	close(down[0]);
	close(up[1]);
	self->in = up[0];
	self->out = down[1];
	greet(self);
}

void signal_follower(struct side *self, int signal)
{
	char command[64];

	if (self->way != WAY_OTHER_HOST) {
		require(!kill(self->other, signal));
		return;
	}
	snprintf(command, sizeof(command), "on host2 'kill -%d %d' </dev/null",
		 signal, self->other);
	require_equal(0, system(command));
}

int reap_follower(struct side *self)
{
	int status;

	close(self->out);
	status = reap(self->child);
	close(self->in);
	self->child = 0;
	return status;
}

void finish_side(struct side *self)
{
	struct tgw_completion left;

	if (!self->ep)
		return;
	while (tgw_poll(self->ep, &left, 1) > 0)
		if (left.op != TGW_EVENT_PEER_LOST)
			die("left over: operation %u, tag %#lx, status %d",
			    left.op, left.tag.low, left.status);
	if (self->way != WAY_LANES)
		require_equal(0, stats_of(self).lane_sends);
	close_side(self);
}

void part(struct side *self)
{
	bool together = !self->leader || self->child;

	set_case("at the end");
	if (together)
		barrier(self);
	finish_side(self);
	if (self->child)
		require_equal(0, reap_follower(self));
}

void open_side(struct side *self, const struct tgw_options *options)
{
	struct tgw_options chosen = {};

	if (options)
		chosen = *options;
	chosen.size = sizeof(chosen);
	if (self->way == WAY_NO_LANES)
		chosen.flags |= TGW_SETUP_NO_LANES;
	require_equal(0, tgw_open(&chosen, &self->ep));
	self->limits.size = sizeof(self->limits);
	require_equal(0, tgw_limits(self->ep, &self->limits));
}

void close_side(struct side *self)
{
	if (self->ep)
		tgw_close(self->ep);
	self->ep = NULL;
}

struct tgw_address swap_addresses(struct side *self)
{
	struct tgw_address address;

	require_equal(0, tgw_address(self->ep, &address));
	tell_bytes(self, &address, sizeof(address));
	hear_bytes(self, &address, sizeof(address));
	return address;
}

void meet_cold(struct side *self, const struct tgw_options *options)
{
	struct tgw_address address;

	open_side(self, options);
	address = swap_addresses(self);
	require_equal(0, tgw_peer_add(self->ep, &address, &self->peer));
}

static int warm_up_rounds(const struct side *self)
{
	return self->way == WAY_LANES ? WARM_UP_ROUNDS : 1;
}

void warm_up(struct side *self)
{
	for (int round = warm_up_rounds(self); round; round--)
		round_trip(self, WARM_UP_TAG, 8);
	if (self->way == WAY_LANES)
		require(stats_of(self).lane_sends);
	barrier(self);
}

void meet(struct side *self, const struct tgw_options *options)
{
	meet_cold(self, options);
	warm_up(self);
}

void meet_also(struct side *extra, struct side *self)
{
	struct tgw_address address;

	extra->ep = self->ep;
	address = swap_addresses(extra);
	require_equal(0, tgw_peer_add(extra->ep, &address, &extra->peer));
	warm_up(extra);
}

uint32_t add_side(struct side *self, struct side *other)
{
	struct tgw_address address;
	uint32_t peer;

	require_equal(0, tgw_address(other->ep, &address));
	require_equal(0, tgw_peer_add(self->ep, &address, &peer));
	return peer;
}

void open_both(struct side *a, struct side *b, enum way way,
	       const struct tgw_options *options)
{
	*a = (struct side){ .way = way };
	*b = *a;
	open_side(a, options);
	open_side(b, options);
	a->peer = add_side(a, b);
	b->peer = add_side(b, a);
}

void warm_both(struct side *a, struct side *b)
{
	for (int round = warm_up_rounds(a); round; round--) {
		transfer(a, b, WARM_UP_TAG, 8);
		transfer(b, a, WARM_UP_TAG, 8);
	}
	if (a->way == WAY_LANES)
		require(stats_of(a).lane_sends && stats_of(b).lane_sends);
}

void meet_both(struct side *a, struct side *b, enum way way,
	       const struct tgw_options *options)
{
	open_both(a, b, way, options);
	warm_both(a, b);
}

void part_both(struct side *a, struct side *b)
{
	set_case("at the end");
	finish_side(a);
	finish_side(b);
}

struct tgw_stats stats_of(struct side *self)
{
	struct tgw_stats stats = { .size = sizeof(stats) };

	require_equal(0, tgw_stats(self->ep, &stats));
	return stats;
}
