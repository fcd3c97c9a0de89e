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

/* Follows add_netem(). */
#define IMPAIR_WIRE "tc qdisc change dev " NETDEV " root netem limit 100000 "

static inline void add_netem(struct side *self)
{
	shell("reset-host --netem");
	barrier(self);
}

#endif /* HOSTS_H */
