// SPDX-License-Identifier: MIT
/* The RDMA device goes away under a link, and comes back. */
#include "hosts.h"

static void fall_back_and_return(void)
{
	await_round();
	require(link_is_up_on(rig_transport()));
	shell(DEL_DEVICE);
	await_round();
	require(link_is_up_on("tcp"));
	shell(ADD_DEVICE);
	eventually(link_is_up_on(rig_transport()));
}

/* Each host in its turn. */
static void lose_devices(struct side *self)
{
	uint64_t epoch;

	drop_link(self);
	meet(self, NULL);
	epoch = link_counter("epoch");
	for (int host = 1; host <= 2; host++) {
		set_case("host%d's device", host);
		keep_busy(self, host == host_number(self) ?
					fall_back_and_return :
					NULL);
		require(link_is_up_on(rig_transport()));
		barrier(self);
	}
	require_equal(epoch, link_counter("epoch"));
}

HOSTS_TEST(link_falls_back_to_tcp_on_its_rail_and_returns)
{
	drop_link(self);
	replace_rail(RIG_TRANSPORT ",tcp");
	lose_devices(self);
}

HOSTS_TEST(link_falls_back_to_a_tcp_rail_and_returns)
{
	shell("tagwire rail add eth0 --transport tcp");
	lose_devices(self);
}

static void stand_by(struct side *self, int unused)
{
	stop_in_standoff(self, 0);
	barrier(self);
}

/*
 * The process is stopped, and its transfers are stuck in a page fault. With no
 * other transport, they wait for the device.
 */
HOSTS_TEST(device_removal_waits_for_no_process)
{
	pid_t child;

	set_parameter("link_timeout_ms", "30000");
	child = spawn(self, stand_by, 0);
	if (self->leader) {
		await_stop(child);
		shell(DEL_DEVICE);
		shell("tagwire rail list | grep -w " NETDEV
		      " | grep -qvw " RIG_TRANSPORT);
		shell(ADD_DEVICE);
		require(!kill(child, SIGCONT));
	}
	require_equal(0, reap(child));
}
