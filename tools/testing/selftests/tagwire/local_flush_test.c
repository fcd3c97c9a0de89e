// SPDX-License-Identifier: MIT
/* What a flush promises when its peer dies at an awkward moment. */
#include <signal.h>

#include "pair.h"
#include "support/inspect.h"
#include "support/region.h"

/* A rendezvous that is copied in one piece, by whoever matches it. */
#define ONE_CHUNK (40 * KIB)

/* It is exiting, and waits for its endpoint's lock. */
static bool has_lost_its_memory(pid_t pid)
{
	char path[32], target[8];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, target, sizeof(target)) < 0 && is_blocked(pid);
}

static struct op *start_flush(struct side *self, uint32_t peer)
{
	struct op *op = new_blank(0, 0);

	require_equal(0, tgw_post_flush(self->ep, peer, &op->request, op));
	return op;
}

static void await_kill(void)
{
	for (;;)
		pause();
}

/* The follower's endpoint gets the operation after its memory has gone, but is open. */
static void flush_between_exit_and_close(struct side *self, bool sends)
{
	static uint8_t bytes[ONE_CHUNK];
	struct op *one, *all;
	struct region region;
	pid_t holder;

	meet(self, NULL);
	region = share_blank(self, PAGE, BOTH_RIGHTS);
	if (!self->leader) {
		start_recv(self, 1, ONE_CHUNK);
		tell(self, id_of(self));
		await_kill();
	}
	holder = hold_lock(hear(self));
	signal_follower(self, SIGKILL);
	eventually(has_lost_its_memory(self->other));

	if (sends)
		require_equal(0, tgw_post_send(self->ep, self->peer,
					       tgw_tag64(1), 0, bytes,
					       ONE_CHUNK, 0, NULL, NULL));
	else
		require_equal(0, tgw_inject_put(self->ep, place_in(&region, 0),
						0, bytes, 8, 0));
	one = start_flush(self, self->peer);
	all = start_flush(self, TGW_PEER_ANY);
	release_lock(holder);
	finish_with(self, one, -ECONNRESET);
	finish_with(self, all, -ECONNRESET);
	require_equal(128 + SIGKILL, reap_follower(self));
	finish_with(self, start_flush(self, self->peer), -ECONNRESET);
	close_side(self);
}

ONE_WAY_TEST(fails_if_a_dying_peer_has_refused_a_put, WAY_NO_LANES)
{
	flush_between_exit_and_close(self, false);
}

ONE_WAY_TEST(fails_if_a_dying_peer_has_refused_a_send, WAY_NO_LANES)
{
	flush_between_exit_and_close(self, true);
}

/* Only the leader returns, with the stall in which a get without a request waits. */
static int meet_and_stall_get(struct side *self, struct region *region,
			      uint8_t *buffer)
{
	int stalled;

	meet(self, NULL);
	*region = share_blank(self, 2 * PAGE, BOTH_RIGHTS);
	if (!self->leader)
		await_kill();
	stalled = stall(buffer, region->length);
	require_equal(0, tgw_post_get(self->ep, place_in(region, 0), buffer,
				      region->length, 0, NULL, NULL));
	await_stall(stalled);
	return stalled;
}

/* The get has its answer, so the flush has nothing to do with the lost send. */
ONE_WAY_TEST(does_not_fail_for_what_was_posted_after_it, WAY_NO_LANES)
{
	uint8_t *buffer = map_fresh(2 * PAGE);
	struct op *flush, *send;
	struct region region;
	int stalled;

	stalled = meet_and_stall_get(self, &region, buffer);
	flush = start_flush(self, self->peer);
	send = start_send(self, 1, LONG_LENGTH, 0);

	signal_follower(self, SIGKILL);
	finish_with(self, send, -ECONNRESET);
	end_stall(stalled);
	finish_with(self, flush, 0);
	require_equal(128 + SIGKILL, reap_follower(self));
	close_side(self);
}

ONE_WAY_TEST(behind_a_fence_fails_only_once_buffers_are_free, WAY_NO_LANES)
{
	uint8_t *buffer = map_fresh(2 * PAGE);
	struct op *fenced, *flush;
	struct region region;
	int stalled;

	stalled = meet_and_stall_get(self, &region, buffer);
	fenced = start_put(self, place_in(&region, 0), 1, 8, TGW_FENCE);
	flush = start_flush(self, self->peer);

	signal_follower(self, SIGKILL);
	finish_with(self, fenced, -ECONNRESET);
	require_pending(self, flush);
	end_stall(stalled);
	finish_with(self, flush, -ECONNRESET);
	verify_blank(buffer, 2 * PAGE);
	require_equal(128 + SIGKILL, reap_follower(self));
	close_side(self);
}
