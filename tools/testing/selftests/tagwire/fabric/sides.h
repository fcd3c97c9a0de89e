/* SPDX-License-Identifier: MIT */
/* Tests of the provider in two processes. This header supplies main(). */
#ifndef FABRIC_SIDES_H
#define FABRIC_SIDES_H

#include "../pair.h"

/* The provider always allows lanes, so there is one variant in each program. */
#define FABRIC_TEST(name) SIDES_TEST(once, name, way_here(), PAIR_TIMEOUT)

static inline enum way way_here(void)
{
	return strstr(program_invocation_short_name, "remote_") ?
		       WAY_OTHER_HOST :
		       WAY_LANES;
}

#endif /* FABRIC_SIDES_H */
