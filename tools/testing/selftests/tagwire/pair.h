/* SPDX-License-Identifier: MIT */
/*
 * Tests in two processes. Both run the body, as in an MPI program:
 *
 *	PAIR_TEST(hello)
 *	{
 *		meet(self, NULL);
 *		if (self->leader)
 *			put(self, 1, 100);
 *		else
 *			take(self, 1, 100);
 *	}
 *
 * This header supplies main(). A program named local_* runs each test in the
 * variants lanes and no_lanes, and one named remote_* in other_host.
 */
#ifndef PAIR_H
#define PAIR_H

#include <kselftest_harness.h>

#include "support/message.h"
#include "support/process.h"

/* Above PATIENCE, whose failures say more than the harness's timeout. */
#define PAIR_TIMEOUT 60

/* A function that start_follower() can run, as &name##_role. */
#define ROLE(name)                                                     \
	static void name##_body(struct side *self);                    \
	static struct role name##_role = { #name, name##_body, NULL }; \
	__attribute__((constructor)) static void name##_register(void) \
	{                                                              \
		register_role(&name##_role);                           \
	}                                                              \
	static void name##_body(struct side *self)

static inline void lead(enum way way, const struct role *role)
{
	struct side self;

	start_follower(&self, way, role);
	role->play(&self);
	part(&self);
}

#define SIDES_TEST(fixture, name, way, seconds) \
	static struct role name##_role;         \
	TEST_F_TIMEOUT(fixture, name, seconds)  \
	{                                       \
		lead(way, &name##_role);        \
	}                                       \
	ROLE(name)

#define PAIR_TEST_TIMEOUT(name, seconds) \
	SIDES_TEST(pair, name, variant->way, seconds)
#define PAIR_TEST(name) PAIR_TEST_TIMEOUT(name, PAIR_TIMEOUT)
/* For a local program: a test that means something in one variant only. */
#define ONE_WAY_TEST(name, way) SIDES_TEST(once, name, way, PAIR_TIMEOUT)

/* For a local program: one thread with two endpoints, @a and @b, that met. */
#define BOTH_TEST(name)                                          \
	static void name##_body(struct side *a, struct side *b); \
	TEST_F_TIMEOUT(pair, name, PAIR_TIMEOUT)                 \
	{                                                        \
		struct side a, b;                                \
		meet_both(&a, &b, variant->way, NULL);           \
		name##_body(&a, &b);                             \
		part_both(&a, &b);                               \
	}                                                        \
	static void name##_body(struct side *a, struct side *b)

/* The harness wants both steps, but a process's end cleans up everything. */
/* clang-format off */
FIXTURE(once) {};
FIXTURE_SETUP(once) {}
FIXTURE_TEARDOWN(once) {}

FIXTURE(pair) {};
FIXTURE_SETUP(pair) {}
FIXTURE_TEARDOWN(pair) {}

FIXTURE_VARIANT(pair) { enum way way; };
FIXTURE_VARIANT_ADD(pair, lanes) { WAY_LANES };
FIXTURE_VARIANT_ADD(pair, no_lanes) { WAY_NO_LANES };
FIXTURE_VARIANT_ADD(pair, other_host) { WAY_OTHER_HOST };
/* clang-format on */

int main(int argc, char **argv)
{
	char *args[argc + 3];
	int count = 0;

	follow_if_asked(argc, argv);

	/* The first filter that matches wins, so these go before the user's. */
	args[count++] = argv[0];
	if (strstr(program_invocation_short_name, "remote_")) {
		args[count++] = "-Vlanes";
		args[count++] = "-Vno_lanes";
	} else {
		args[count++] = "-Vother_host";
	}
	memcpy(args + count, argv + 1, argc * sizeof(*argv));
	return test_harness_run(count + argc - 1, args);
}

#endif /* PAIR_H */
