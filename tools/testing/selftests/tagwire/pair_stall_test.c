// SPDX-License-Identifier: MIT
/*
 * Promise 4, for memory whose faults take for ever: it holds up its own
 * transfer and no one else's. The follower spawns the process that owns it.
 */
#include <sys/syscall.h>

#include "pair.h"

#define STALL_AT (64 * KIB)
/* Where the follower finds the owner's userfaultfd. */
#define STALL_FD 100

enum stalled {
	STALLED_SINK,
	STALLED_SHORT_SINK,
	STALLED_SOURCE,
	STALLS
};

static size_t length_of(enum stalled stalled)
{
	return stalled == STALLED_SHORT_SINK ? BUFFERED_LENGTH : LONG_LENGTH;
}

/* Stops once the module has run into the stall. */
static void own_stalled_memory(struct side *self, int stalled)
{
	size_t length = length_of(stalled);
	uint8_t *memory = map_fresh(4 * STALL_AT), *buffer = memory;
	struct tgw_request request;
	int fd = stall(memory + STALL_AT, PAGE);

	require(dup2(fd, STALL_FD) >= 0 && !close(fd));
	if (stalled == STALLED_SHORT_SINK)
		buffer += STALL_AT - PAGE;
	meet(self, NULL);
	if (stalled == STALLED_SOURCE)
		post_send(self, 1, buffer, length, &request);
	else
		post_recv(self, 1, buffer, length, &request);
	barrier(self);
	await_stall(STALL_FD);
	require_equal(-EINPROGRESS, tgw_test(self->ep, &request));
	raise(SIGSTOP);
	end_stall(STALL_FD);
	require_equal(0, await_request(self, &request));
	if (stalled != STALLED_SOURCE)
		verify(buffer, length, 1);
	barrier(self);
}

/* The leader's endpoint, which is party to the stall, talks to a third. */
static void talk_past_the_stall(struct side *self)
{
	struct side other = *self;

	if (self->leader)
		meet_also(&other, self);
	else
		meet(&other, NULL);
	for (int path = 0; path < PATHS; path++)
		round_trip(&other, path, path_lengths[path]);
	barrier(self);
}

/* The stall outlasts its owner, and the leader must not have to wait for it. */
static void kill_owner(struct side *self, pid_t owner)
{
	int pidfd = syscall(SYS_pidfd_open, owner, 0);
	int fd = syscall(SYS_pidfd_getfd, pidfd, STALL_FD, 0);

	require(fd >= 0 && !kill(owner, SIGKILL));
	require_equal(128 + SIGKILL, reap(owner));
	barrier(self);
	eventually(!has_worker(owner));
	end_stall(fd);
	close(pidfd);
}

static void supervise(struct side *self, enum stalled stalled, bool killed)
{
	pid_t owner = spawn(self, own_stalled_memory, stalled);

	await_stop(owner);
	barrier(self);
	talk_past_the_stall(self);
	if (killed) {
		kill_owner(self, owner);
		return;
	}
	require(!kill(owner, SIGCONT));
	require_equal(0, reap(owner));
}

static void stall_a_transfer(struct side *self, enum stalled stalled,
			     bool killed)
{
	size_t length = length_of(stalled);
	struct op *op;

	set_case("stall %d", stalled);
	if (!self->leader) {
		supervise(self, stalled, killed);
		return;
	}
	meet(self, NULL);
	barrier(self);
	op = stalled == STALLED_SOURCE ?
		     start_recv(self, 1, length) :
		     start_send(self, 1, length, past_lane(self));
	barrier(self);
	talk_past_the_stall(self);
	finish_with(self, op, killed ? -ECONNRESET : 0);
	barrier(self);
	finish_side(self);
}

PAIR_TEST(promise_4_endless_fault_blocks_no_one_else)
{
	for (int stalled = 0; stalled < STALLS; stalled++)
		stall_a_transfer(self, stalled, false);
}

PAIR_TEST(promise_3_process_in_an_endless_fault_can_be_killed)
{
	stall_a_transfer(self, STALLED_SINK, true);
	stall_a_transfer(self, STALLED_SOURCE, true);
}
