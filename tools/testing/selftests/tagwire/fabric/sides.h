/* SPDX-License-Identifier: MIT */
/* Tests of the provider in one process or two. This header supplies main(). */
#ifndef FABRIC_SIDES_H
#define FABRIC_SIDES_H

#include "../pair.h"
#include "port.h"

/* The provider always allows lanes, so there is one variant in each program. */
#define FABRIC_TEST(name) SIDES_TEST(once, name, way_here(), PAIR_TIMEOUT)

static inline enum way way_here(void)
{
	return strstr(program_invocation_short_name, "remote_") ?
		       WAY_OTHER_HOST :
		       WAY_LANES;
}

/* That is most of a test's time, so do it once, before the harness forks. */
__attribute__((constructor)) static void start_libfabric(void)
{
	struct fi_param *parameters;
	int count;

	require_equal(0, fi_getparams(&parameters, &count));
	fi_freeparams(parameters);
}

#endif /* FABRIC_SIDES_H */
