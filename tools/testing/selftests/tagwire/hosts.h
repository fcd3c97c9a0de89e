/* SPDX-License-Identifier: MIT */
/* Tests that change the two guests' rails, devices, wires or modules. */
#ifndef HOSTS_H
#define HOSTS_H

#include <signal.h>

#include "pair.h"
#include "support/link.h"
#include "support/traffic.h"

/* clang-format off */
FIXTURE(hosts) {};
FIXTURE_SETUP(hosts) {}
/* clang-format on */

FIXTURE_TEARDOWN_PARENT(hosts)
{
	shell("host2-power on; on host2 reset-host </dev/null & reset-host && wait $!");
}

/* A PAIR_TEST after which both hosts are as new, whether it passed or not. */
#define HOSTS_TEST_TIMEOUT(name, seconds) \
	SIDES_TEST(hosts, name, WAY_OTHER_HOST, seconds)
#define HOSTS_TEST(name) HOSTS_TEST_TIMEOUT(name, 4 * PAIR_TIMEOUT)

#endif /* HOSTS_H */
