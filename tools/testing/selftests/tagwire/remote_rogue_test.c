// SPDX-License-Identifier: MIT
/*
 * A peer that misbehaves on the tcp transport. It runs on host2 and talks to a victim
 * on host1, while an honest pair of the same two hosts keeps busy.
 */
#include "pair.h"
#include "rogue/rogue.h"
#include "support/link.h"
#include "support/traffic.h"

/* Every wait has a deadline of its own, and tools/fuzz/run chooses the length. */
#define NO_TIMEOUT (7 * 24 * 3600)
#define SESSIONS 3

static void (*mischief)(void);
static uint64_t first_seed, seconds;

static void misbehave(void)
{
	mischief();
	dismiss_victim();
}

static void run_beside_honest_pair(struct side *self, void (*what)(void))
{
	require(!strcmp(rig_transport(), "tcp"));
	meet(self, NULL);
	if (self->leader) {
		victim_open(&victim);
		tell_bytes(self, &victim, sizeof(victim));
	} else {
		hear_bytes(self, &victim, sizeof(victim));
	}
	mischief = what;
	keep_busy(self, self->leader ? victim_serve : misbehave);
}

/* So that a hang-up is always the answer to a mistake, and never to a pause. */
static void run_without_timeout(struct side *self, void (*what)(void))
{
	set_parameter("link_timeout_ms", "120000");
	run_beside_honest_pair(self, what);
	set_parameter("link_timeout_ms", "10000");
}

PAIR_TEST_TIMEOUT(silence_is_given_up, NO_TIMEOUT)
{
	run_beside_honest_pair(self, fall_silent);
}

PAIR_TEST_TIMEOUT(known_mistakes_get_their_answers, NO_TIMEOUT)
{
	run_without_timeout(self, make_known_mistakes);
}

static void run_sessions(void)
{
	uint64_t end = now() + seconds * SECOND, count = 0, steps = 0;

	while (seconds ? now() < end : count < SESSIONS)
		steps += make_random_mistakes(first_seed + count++);
	fprintf(stderr, "# %lu sessions, %lu frames and records\n", count,
		steps);
}

/* The follower does not get the leader's environment. */
static uint64_t setting(struct side *self, const char *variable)
{
	const char *text = getenv(variable);
	uint64_t value = text ? strtoull(text, NULL, 0) : 0;

	if (!self->leader)
		return hear(self);
	tell(self, value);
	return value;
}

PAIR_TEST_TIMEOUT(random_mistakes_harm_nobody_else, NO_TIMEOUT)
{
	first_seed = setting(self, "TAGWIRE_FUZZ_SEED");
	seconds = setting(self, "TAGWIRE_FUZZ_SECONDS");
	run_without_timeout(self, run_sessions);
}
