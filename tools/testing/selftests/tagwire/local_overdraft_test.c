// SPDX-License-Identifier: MIT
/* Credit cannot be taken back, but what it lets senders force on a cgroup has an end. */
#include <signal.h>

#include "pair.h"

#define CGROUP "/sys/fs/cgroup/tagwire-overdrawn"
#define SENDERS 16
/* Each sender has credit for 1 MiB of these. */
#define LENGTH (16 * KIB)
#define MESSAGES 64

static uint64_t charged(void)
{
	return read_number(CGROUP "/memory.current", "");
}

static void receive_nothing(struct side *self)
{
	struct side each = *self;

	join_cgroup(CGROUP, 1024 * MIB);
	open_side(self, NULL);
	for (int i = 0; i < SENDERS; i++)
		meet_also(&each, self);
	raise(SIGSTOP);
}

/* The limit falls to what the receiver has, so that each message overdraws it. */
ONE_WAY_TEST(endpoint_that_doubles_its_cgroup_is_ended, WAY_NO_LANES)
{
	static char bytes[LENGTH];
	struct side senders[SENDERS];
	char limit[32];

	if (!self->leader)
		receive_nothing(self);
	for (int i = 0; i < SENDERS; i++) {
		senders[i] = *self;
		meet(&senders[i], NULL);
	}
	await_stop(self->child);
	require_below(8 * MIB, charged());
	snprintf(limit, sizeof(limit), "%lu", charged() + MIB);
	require_equal(0, write_file(CGROUP "/memory.max", limit));

	for (int i = 0; i < SENDERS; i++)
		for (int tag = 0; tag < MESSAGES; tag++)
			require_equal(0, tgw_post_send(senders[i].ep,
						       senders[i].peer,
						       tgw_tag64(tag), 0, bytes,
						       LENGTH, 0, NULL, NULL));
	finish_with(senders, start_recv(senders, 0, 0), -ECONNRESET);
	require_equal(0, read_number(CGROUP "/memory.events", "oom "));
	signal_follower(self, SIGKILL);
	require_equal(128 + SIGKILL, reap_follower(self));
}
