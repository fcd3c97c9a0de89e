// SPDX-License-Identifier: MIT
/* The polling thread, which takes the system call out of a remote send. */
#include "pair.h"

#define POLL_CPUS "/sys/module/tagwire/parameters/poll_cpus"
#define POLL_IDLE "/sys/module/tagwire/parameters/poll_idle_ms"
#define MESSAGES 40

static void require_cpus(const char *expected)
{
	char text[64];

	require_equal(0, read_file(POLL_CPUS, text, sizeof(text)));
	if (strcmp(text, expected))
		die("poll_cpus is \"%s\", not \"%s\"", text, expected);
}

/*
 * Returns how many sends made a call. Each is answered on the control channel,
 * so nothing that the sender does afterwards can be what moved it.
 */
static int send_one_by_one(struct side *self)
{
	int calling = 0;

	for (int tag = 0; tag < MESSAGES; tag++) {
		uint64_t before = syscalls();

		if (self->leader)
			require_equal(0, tgw_inject(self->ep, self->peer,
						    tgw_tag64(tag), 0, NULL, 0,
						    0));
		else
			take(self, tag, 0);
		calling += syscalls() != before;
		barrier(self);
	}
	return calling;
}

PAIR_TEST(polling_thread_makes_sends_free_of_calls_until_it_is_off)
{
	int with_thread, without;
	char idle[32];

	meet(self, NULL);
	if (!self->leader) {
		send_one_by_one(self);
		send_one_by_one(self);
		return;
	}
	count_syscalls();
	/* A slow answer must not make the endpoint look idle. */
	require_equal(0, read_file(POLL_IDLE, idle, sizeof(idle)));
	require_equal(0, write_file(POLL_IDLE, "20000"));
	require_equal(0, write_file(POLL_CPUS, "0\n"));
	require_cpus("0\n");
	with_thread = send_one_by_one(self);
	require_equal(0, write_file(POLL_CPUS, "\n"));
	require_equal(0, write_file(POLL_IDLE, idle));
	without = send_one_by_one(self);
	/* The first send hands the endpoint to the thread. */
	require_below(2, with_thread);
	require(without > MESSAGES / 4);
}

TEST(bad_cpu_list_changes_nothing)
{
	const char *const lists[] = { "banana", "1-0", "0,-", "99999" };

	for (int i = 0; i < ARRAY_SIZE(lists); i++) {
		int err = write_file(POLL_CPUS, lists[i]);

		set_case("%s", lists[i]);
		require(err == -EINVAL || err == -ERANGE);
		require_cpus("\n");
	}
}
