// SPDX-License-Identifier: MIT
/* One word, used at once by peers and by the target's own CPU. */
#include <sched.h>

#include "pair.h"
#include "support/region.h"

#define MOST_ADDS 20000
#define BATCH 16

/* The old values that one party has fetched. */
struct tally {
	uint64_t count;
	uint64_t values[2 * MOST_ADDS];
};

/* The target's region, which it shares with its neighbour on the same host. */
struct anvil {
	uint64_t word;
	uint64_t done;
	struct tgw_address address;
	struct region region;
	struct tally neighbour;
};

static struct anvil *anvil;

static bool leader_is_done(void)
{
	return __atomic_load_n(&anvil->done, __ATOMIC_ACQUIRE);
}

static void tell_done(struct side *self, const struct region *region)
{
	put_pattern(self, place_in(region, offsetof(struct anvil, done)), 1, 8);
}

static struct region share_anvil(struct side *self)
{
	anvil = mmap(NULL, sizeof(*anvil), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(anvil != MAP_FAILED);
	return share_memory(self, anvil, sizeof(*anvil), BOTH_RIGHTS);
}

/* Between two hosts each costs a hundred times as much. */
static int strikes(const struct side *self)
{
	return self->way == WAY_OTHER_HOST ? MOST_ADDS / 25 : MOST_ADDS;
}

/* The others change nothing, unless they write back a value that is stale. */
static void strike(struct side *self, struct tgw_place at, struct tally *tally)
{
	static const struct {
		uint32_t operation;
		uint64_t operand;
	} idle[] = {
		{ TGW_ATOMIC_AND, UINT64_MAX },
		{ TGW_ATOMIC_OR, 0 },
		{ TGW_ATOMIC_XOR, 0 },
		{ TGW_ATOMIC_MIN, UINT64_MAX },
		{ TGW_ATOMIC_MAX, 0 },
		{ TGW_ATOMIC_CSWAP, UINT64_MAX },
	};
	struct op *adds[BATCH], *others[ARRAY_SIZE(idle)];

	for (int i = 0; i < BATCH; i++)
		adds[i] = start_fetch(self, at, TGW_ATOMIC_ADD, 1, 0);
	for (int i = 0; i < ARRAY_SIZE(idle); i++)
		others[i] = start_fetch(self, at, idle[i].operation,
					idle[i].operand, 0);
	for (int i = 0; i < BATCH; i++)
		tally->values[tally->count++] = finish_fetch(self, adds[i]);
	for (int i = 0; i < ARRAY_SIZE(idle); i++)
		require(finish_fetch(self, others[i]) >
			tally->values[tally->count - 1]);
}

static void strike_as_neighbour(struct side *self, int unused)
{
	struct side own = { .way = WAY_LANES };
	struct tally *tally = &anvil->neighbour;

	open_side(&own, NULL);
	require_equal(0, tgw_peer_add(own.ep, &anvil->address, &own.peer));
	do {
		strike(&own, tgw_at(own.peer, anvil->region.key, 0), tally);
		if (tally->count == BATCH)
			barrier(self);
		/* Spreads its share over the time that a far leader takes. */
		if (self->way == WAY_OTHER_HOST)
			nap(MILLISECOND);
	} while (tally->count < MOST_ADDS && !leader_is_done());
}

/* Adds 1, and notes the values that others have taken since the last time. */
static void strike_with_cpu(uint64_t *next, struct tally *skipped)
{
	uint64_t old = __atomic_fetch_add(&anvil->word, 1, __ATOMIC_RELAXED);

	require(old >= *next && old - *next <= 2 * MOST_ADDS - skipped->count);
	while (*next < old)
		skipped->values[skipped->count++] = (*next)++;
	++*next;
}

/* Each value that the CPU did not fetch went to exactly one of the two. */
static void require_shares(const struct tally *all, const struct tally *a,
			   const struct tally *b)
{
	require_equal(a->count + b->count, all->count);
	for (size_t i = 0, j = 0; i + j < all->count;) {
		if (i < a->count && a->values[i] == all->values[i + j])
			i++;
		else if (j < b->count && b->values[j] == all->values[i + j])
			j++;
		else
			die("nobody fetched %lu", all->values[i + j]);
	}
}

ACCESS_TEST(two_peers_and_the_cpu_share_one_counter)
{
	static struct tally leader, skipped;
	struct region region;
	uint64_t next = 0;
	pid_t neighbour;

	meet(self, NULL);
	region = share_anvil(self);
	if (self->leader) {
		barrier(self);
		while (leader.count < strikes(self))
			strike(self, place_in(&region, 0), &leader);
		tell_done(self, &region);
		tell(self, leader.count);
		tell_bytes(self, leader.values, leader.count * 8);
		return;
	}
	anvil->region = region;
	require_equal(0, tgw_address(self->ep, &anvil->address));
	neighbour = spawn(self, strike_as_neighbour, 0);
	while (!leader_is_done()) {
		for (int i = 0; i < 1000; i++)
			strike_with_cpu(&next, &skipped);
		sched_yield();
	}
	require_equal(0, reap(neighbour));
	strike_with_cpu(&next, &skipped);
	leader.count = hear(self);
	hear_bytes(self, leader.values, leader.count * 8);
	require_shares(&skipped, &leader, &anvil->neighbour);
}

static void require_whole(uint64_t word)
{
	uint32_t low = word, high = word >> 32;

	if ((low && low != UINT32_MAX) || high != low)
		die("a word was torn: %#lx", word);
}

/* Returns whether something else has changed the word meanwhile. */
static bool put_and_get(struct side *self, struct tgw_place at, uint64_t word)
{
	uint64_t seen;
	uint32_t half;

	require_equal(0, tgw_inject_put(self->ep, at, 0, &word, 8, 0));
	require_equal(0, tgw_post_get(self->ep, at, &half, 4, 0, NULL, NULL));
	require_equal(0, tgw_post_get(self->ep, at, &seen, 8, 0, NULL, NULL));
	require_equal(0, tgw_flush(self->ep, self->peer));
	require_whole(seen);
	require_whole((uint64_t)half << 32 | half);
	return seen != word;
}

ACCESS_TEST(aligned_word_is_put_and_got_in_one_piece)
{
	struct region region;
	uint64_t deadline;

	meet(self, NULL);
	region = share_anvil(self);
	if (!self->leader) {
		for (uint64_t i = 0; !leader_is_done(); i++) {
			require_whole(__atomic_exchange_n(&anvil->word,
							  -(i % 2),
							  __ATOMIC_RELAXED));
			if (i % 1000 == 0)
				sched_yield();
		}
		return;
	}
	/* Only the rounds count in which the target's CPU was running too. */
	deadline = now() + SECOND;
	for (int i = 0, met = 0; met < strikes(self) / 10 && now() < deadline;
	     i++)
		met += put_and_get(self, place_in(&region, 0),
				   -(uint64_t)(i % 2));
	tell_done(self, &region);
}
