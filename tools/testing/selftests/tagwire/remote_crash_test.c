// SPDX-License-Identifier: MIT
/* The rig kills host2's QEMU, so that nothing there gets to say goodbye. */
#include "hosts.h"

ROLE(victim)
{
	struct standoff standoff;

	meet(self, NULL);
	if (hear(self))
		start_standoff(self, &standoff);
	pause();
}

ROLE(newcomer)
{
	require_recovery(self);
}

static void meet_victim(struct side *self, bool with_standoff)
{
	start_follower(self, WAY_OTHER_HOST, &victim_role);
	meet(self, NULL);
	tell(self, with_standoff);
}

static void kill_host2(struct side *self)
{
	shell("host2-power off");
	/* That is "on", which would never hear of it. */
	require(!kill(self->child, SIGKILL));
	reap_follower(self);
}

TEST_F_TIMEOUT(hosts, killed_host_fails_its_transfers, 10 * PAIR_TIMEOUT)
{
	struct standoff standoff;
	struct side side;
	struct op *recv;
	uint64_t start;

	meet_victim(&side, true);
	recv = start_recv(&side, 1, 8);
	start_standoff(&side, &standoff);
	set_parameter("link_timeout_ms", "2000");
	kill_host2(&side);
	start = now();
	finish_with(&side, recv, -EHOSTDOWN);
	/* The default would have taken longer than this. */
	require_below(7 * SECOND, now() - start);
	end_standoff(&side, &standoff, -EHOSTDOWN);
	finish_side(&side);
	eventually(!*read_links());
	require_local_traffic();
}

/* The new host has the old one's address, and is there before the timeout. */
TEST_F_TIMEOUT(hosts, rebooted_host_is_another_host, 10 * PAIR_TIMEOUT)
{
	uint64_t incarnation;
	struct side side;
	struct op *recv;

	set_parameter("link_timeout_ms", "3600000");
	meet_victim(&side, false);
	incarnation = link_counter("incarnation");
	recv = start_recv(&side, 1, 8);
	kill_host2(&side);
	shell("host2-power on");

	/* With the usual timeout, a keepalive would have ended the connection. */
	set_switch("sever", "1");
	finish_with(&side, start_send(&side, 2, 8, TGW_CONFIRM), -ECONNRESET);
	finish_with(&side, recv, -ECONNRESET);
	take_loss(&side, -ECONNRESET);
	finish_side(&side);
	eventually(!*read_links());

	start_follower(&side, WAY_OTHER_HOST, &newcomer_role);
	require_recovery(&side);
	require(link_counter("incarnation") != incarnation);
	part(&side);
}
