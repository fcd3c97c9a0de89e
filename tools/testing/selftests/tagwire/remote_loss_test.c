// SPDX-License-Identifier: MIT
/* A wire that loses, reorders and repeats packets all the time. */
#include "hosts.h"

/* A stalled guest may cause one, where each round has several losses. */
#define FEW_RECONNECTS 4

static void await_losses(void)
{
	for (int i = 0; i < 2; i++)
		await_round();
}

HOSTS_TEST_TIMEOUT(loss_reordering_and_duplication_go_unnoticed,
		   10 * PAIR_TIMEOUT)
{
	uint64_t resends;

	add_netem(self);
	meet(self, NULL);
	resends = link_counter("resends");
	shell(IMPAIR_WIRE "loss 5%% duplicate 5%% delay 2ms reorder 10%%");
	barrier(self);
	keep_busy(self, await_losses);
	shell("tc -s qdisc show dev " NETDEV " | grep -q 'dropped [1-9]'");
	require_below(FEW_RECONNECTS, link_counter("reconnects"));
	if (!strcmp(rig_transport(), "ud"))
		require(link_counter("resends") > resends);
}
