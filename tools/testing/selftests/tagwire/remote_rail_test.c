// SPDX-License-Identifier: MIT
/* Rails on other addresses and interfaces, and what happens when one is deleted. */
#include <sched.h>

#include "hosts.h"

#define ADD_VLAN "ip link add link " NETDEV " name " VLAN " "

/* The other host's address is @prefix and its number. */
static void require_link_to(struct side *self, const char *prefix, int port)
{
	char words[64];

	snprintf(words, sizeof(words), "address=%s%d port=%d", prefix,
		 3 - host_number(self), port);
	require(link_has(words));
}

HOSTS_TEST(ipv6_and_another_port_carry_everything)
{
	drop_link(self);
	replace_rail(self->leader ? RIG_TRANSPORT " --address fd77::1" :
				    RIG_TRANSPORT
			     " --address fd77::2 --port 700");
	require_recovery(self);
	keep_busy(self, self->leader ? NULL : sever_in_traffic);
	require_link_to(self, "fd77::", self->leader ? 700 : 921);
	require(link_is_up_on(rig_transport()));
}

HOSTS_TEST(vlan_carries_everything)
{
	uint64_t start;

	drop_link(self);
	shell(DEL_RAIL " && " ADD_VLAN VLAN_TYPE);
	raise_vlan(self);
	/* rxe serves the VLANs of its interface, and siw does not. */
	if (rig_has("siw"))
		shell(DEL_DEVICE " && " ADD_DEVICE ".7");
	shell("tagwire rail add " VLAN " --transport " RIG_TRANSPORT);
	barrier(self);
	meet(self, NULL);
	start = link_counter("bytes_pulled");
	keep_busy(self, NULL);
	require_link_to(self, "10.77.7.", 921);
	require(link_is_up_on(rig_transport()));
	shell("[ $(cat /sys/class/net/" VLAN "/statistics/rx_bytes) -gt %lu ]",
	      link_counter("bytes_pulled") - start);
}

/* The process is stopped, and its transfers are stuck in a page fault. */
HOSTS_TEST(deleting_the_last_rail_waits_for_no_process)
{
	if (self->leader) {
		pid_t child = spawn(self, stop_in_standoff, -ENETUNREACH);

		await_stop(child);
		shell(DEL_RAIL " && " ADD_RAIL);
		require(!kill(child, SIGCONT));
		require_equal(0, reap(child));
	} else {
		stop_in_standoff(self, -ECONNRESET);
	}
	require_recovery(self);
}

static void delete_first_rail(void)
{
	await_round();
	shell(DEL_RAIL);
}

HOSTS_TEST(deleting_a_rail_moves_its_link_to_another)
{
	uint64_t epoch;

	drop_link(self);
	shell("tagwire rail add eth0 --transport tcp");
	barrier(self);
	meet(self, NULL);
	epoch = link_counter("epoch");
	require(link_is_up_on(rig_transport()));
	keep_busy(self, self->leader ? delete_first_rail : NULL);
	require(link_is_up_on("tcp"));
	require_equal(epoch, link_counter("epoch"));
	shell("ss -Ht state established src 10.77.0.0/24 | grep -q ':921 *\\( \\|$\\)'");
}

static void talk_on_vlan(struct side *self)
{
	raise_vlan(self);
	shell("tagwire rail add " VLAN);
	barrier(self);
	meet(self, NULL);
	keep_busy(self, self->leader ? sever_in_traffic : NULL);
	require_link_to(self, "10.77.7.", 921);
	require(link_is_up_on("tcp"));
	barrier(self);
}

static void live_in_namespace(struct side *self, int unused)
{
	require(!unshare(CLONE_NEWNET));
	shell("nsenter -t 1 -n " ADD_VLAN "netns %d " VLAN_TYPE, getpid());
	talk_on_vlan(self);
	barrier(self);
}

/* The other host offers all that it has, and the namespace has only tcp. */
HOSTS_TEST(namespace_has_its_own_rail_and_takes_it_along)
{
	struct op *recv;

	drop_link(self);
	shell(DEL_RAIL);
	if (self->leader) {
		require_equal(0, reap(spawn(self, live_in_namespace, 0)));
		eventually(!*read_links());
		return;
	}
	shell(ADD_VLAN VLAN_TYPE);
	talk_on_vlan(self);
	set_parameter("link_timeout_ms", "2000");
	recv = start_recv(self, 1, 8);
	barrier(self);
	/* The process ends before its namespace does, and that news comes first. */
	finish_with(self, recv, -ECONNRESET);
}
