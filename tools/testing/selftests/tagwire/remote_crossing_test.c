// SPDX-License-Identifier: MIT
/* Both hosts connect at once, over and over. */
#include "hosts.h"

#define CROSSINGS 200

HOSTS_TEST_TIMEOUT(crossing_connects_make_one_link, 10 * PAIR_TIMEOUT)
{
	for (int round = 0; round < CROSSINGS; round++) {
		set_case("round %d", round);
		drop_link(self);
		send_at_once(self, round);
	}
	require_one_connection();
}
