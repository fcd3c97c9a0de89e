// SPDX-License-Identifier: MIT
/* Two connections between the same hosts are made at once, over and over. */
#include "hosts.h"

#define CROSSINGS 200
#define TWIN_ROUNDS 20

HOSTS_TEST_TIMEOUT(crossing_connects_make_one_link, 10 * PAIR_TIMEOUT)
{
	for (int round = 0; round < CROSSINGS; round++) {
		set_case("round %d", round);
		drop_link(self);
		send_at_once(self, round);
	}
	require_one_connection();
}

/* The leader has two endpoints, which know the follower by different rails. */
static void call_on_both_rails(struct side *self, uint64_t tag)
{
	struct tgw_address address;
	struct side twin = *self;
	struct op *sends[2];

	meet_cold(self, NULL);
	open_side(&twin, NULL);
	address = swap_addresses(&twin);
	if (self->leader)
		redirect(&address, "10.77.0.2");
	require_equal(0, tgw_peer_add(twin.ep, &address, &twin.peer));
	if (self->leader) {
		sends[0] = start_send(self, tag, 8, TGW_SYNC);
		sends[1] = start_send(&twin, tag, 8, TGW_SYNC);
		finish_send(self, sends[0]);
		finish_send(&twin, sends[1]);
	} else {
		/* In odd rounds it calls too. */
		if (tag % 2 == 0)
			eventually(stats_of(self).module.arrived);
		take(self, tag, 8);
		take(&twin, tag, 8);
	}
	barrier(self);
	finish_side(&twin);
	finish_side(self);
}

HOSTS_TEST(addresses_that_name_different_rails_come_to_share_a_link)
{
	shell("tagwire rail add eth0 --transport tcp");
	for (int round = 0; round < TWIN_ROUNDS; round++) {
		set_case("round %d", round);
		drop_link(self);
		call_on_both_rails(self, round);
	}
}
