// SPDX-License-Identifier: MIT
/* What one user can take of the links, and a stranger of the host. */
#include "hosts.h"

#define TRANSFER (4 * MIB)
#define SMALL_WINDOW (17 * PAGE)
#define LINKS_TO_ONE_ADDRESS 8
/* On the rail's prefix, and nobody's. */
#define NOWHERE "10.77.1.77"
#define INCARNATION_OFFSET 8
#define TRACING "/sys/kernel/tracing"

/* The follower's count, for a message from the leader. */
static uint64_t windows_of_transfer(struct side *self)
{
	uint64_t before = link_counter("windows_pulled");

	barrier(self);
	if (self->leader)
		put(self, 1, TRANSFER);
	else
		take(self, 1, TRANSFER);
	return link_counter("windows_pulled") - before;
}

static void require_large_windows(struct side *self)
{
	uint64_t windows = windows_of_transfer(self);

	require_below(TRANSFER / SMALL_WINDOW / 2, windows);
}

static void require_small_windows(struct side *self)
{
	uint64_t windows = windows_of_transfer(self);

	require(self->leader || windows >= TRANSFER / SMALL_WINDOW);
}

HOSTS_TEST(past_the_budget_of_pins_transfers_go_on_in_small_windows)
{
	meet(self, NULL);
	set_parameter("pinned_mib_per_user", "0");
	require_small_windows(self);

	/* Had the first kept any of its pins on the books, the second would suffer. */
	set_parameter("pinned_mib_per_user", "5");
	for (int round = 0; round < 3; round++)
		require_large_windows(self);
}

/* Its host is made up, so the send waits. */
static struct op *send_nowhere(struct side *self, struct tgw_address address,
			       uint8_t number)
{
	address.bytes[INCARNATION_OFFSET] ^= number;
	redirect(&address, NOWHERE);
	require_equal(0, tgw_peer_add(self->ep, &address, &self->peer));
	return start_send(self, number, 8, 0);
}

static void use_up_links(struct side *self, int user)
{
	struct tgw_address address;
	struct op *last;

	become(user);
	open_side(self, NULL);
	address = swap_addresses(self);
	for (int i = 1; i <= LINKS_TO_ONE_ADDRESS; i++)
		last = send_nowhere(self, address, user + 16 * i);
	require_pending(self, last);
	finish_with(self, send_nowhere(self, address, user), -EDQUOT);

	require_equal(0, tgw_peer_add(self->ep, &address, &self->peer));
	round_trip(self, 1, 8);
}

HOSTS_TEST(each_user_has_a_quota_of_links_that_wait)
{
	set_parameter("link_timeout_ms", "60000");
	for (int user = ALICE; user <= BOB; user++) {
		if (self->leader) {
			require_equal(0, reap(spawn(self, use_up_links, user)));
			continue;
		}
		require(!seteuid(user));
		meet_cold(self, NULL);
		round_trip(self, 1, 8);
		close_side(self);
		require(!seteuid(0));
	}
}

/* Calls of kmalloc() by the follower's module, while the leader tries to send. */
static bool knocking_allocates(struct side *self, int status)
{
	meet_cold(self, NULL);
	if (!self->leader)
		shell("cd " TRACING
		      " && echo >trace && echo 1 >events/kmem/kmalloc/enable");
	barrier(self);
	if (self->leader)
		finish_with(self, start_send(self, 1, 8, 0), status);
	barrier(self);
	if (self->leader)
		return !status;
	shell("echo 0 >" TRACING "/events/kmem/kmalloc/enable");
	return !system("grep -q 'call_site=[^ ]* .tagwire.' " TRACING "/trace");
}

HOSTS_TEST(nothing_is_allocated_for_a_host_outside_the_prefixes)
{
	set_parameter("link_timeout_ms", "3000");
	drop_link(self);
	if (!self->leader)
		replace_rail(RIG_TRANSPORT " --allow 10.77.1.2/31");
	require(!knocking_allocates(self, -EHOSTUNREACH));
	close_side(self);

	set_parameter("link_timeout_ms", "10000");
	if (!self->leader)
		replace_rail(RIG_TRANSPORT);
	require(knocking_allocates(self, 0));
}

#define THROTTLED_CGROUP "/sys/fs/cgroup/tagwire-throttled"

static void stop_in_cgroup(struct side *self, int unused)
{
	join_cgroup(THROTTLED_CGROUP, 1024 * MIB);
	meet(self, NULL);
	raise(SIGSTOP);
}

/* Whoever charges such a cgroup sleeps for seconds, which no link may. */
PAIR_TEST(receiver_far_above_memory_high_holds_up_no_link)
{
	static char bytes[16 * KIB];
	struct side flooder = *self;
	uint64_t reconnects;
	pid_t receiver = 0;

	meet(self, NULL);
	if (self->leader) {
		meet(&flooder, NULL);
	} else {
		receiver = spawn(self, stop_in_cgroup, 0);
		await_stop(receiver);
		require_equal(0, write_file(THROTTLED_CGROUP "/memory.high",
					    "4096"));
	}
	reconnects = link_counter("reconnects");
	barrier(self);
	for (int round = 0; round < 16; round++) {
		for (int i = 0; self->leader && i < 32; i++)
			require_equal(0, tgw_post_send(flooder.ep, flooder.peer,
						       tgw_tag64(i), 0, bytes,
						       sizeof(bytes), 0, NULL,
						       NULL));
		round_trip(self, round, 8);
	}
	require_equal(reconnects, link_counter("reconnects"));
	barrier(self);
	if (self->leader)
		return;
	require_equal(0, write_file(THROTTLED_CGROUP "/memory.high", "max"));
	kill(receiver, SIGKILL);
	reap(receiver);
}
