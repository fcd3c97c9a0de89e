// SPDX-License-Identifier: MIT
/* Regions: who may reach which memory, and what a refusal leaves behind. */
#include <sys/resource.h>

#include "pair.h"
#include "support/region.h"

#define SPAN (44 * PAGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)

/* Both sides: after refusals, @region is unchanged and the pair works. */
static void require_no_harm(struct side *self, const struct region *region)
{
	barrier(self);
	if (!self->leader)
		verify_unchanged(region);
	round_trip(self, 1, SHORT_LENGTH);
}

static void try_rights(struct side *self, const struct region *region,
		       unsigned int rights, bool allowed)
{
	set_case("rights %u", rights);
	for (int i = 0; i < ACCESS_KINDS; i++)
		if (allowed == !(access_kinds[i].needs & ~rights))
			require_access(self, &access_kinds[i],
				       place_in(region, 0),
				       allowed ? 0 : -EACCES);
}

/* All four regions are the same memory, so the rights go with the key. */
ACCESS_TEST(each_access_needs_its_rights)
{
	struct region regions[BOTH_RIGHTS + 1];
	uint8_t *memory = map_blank(SPAN);

	meet(self, NULL);
	for (unsigned int rights = 0; rights <= BOTH_RIGHTS; rights++)
		regions[rights] = share_memory(self, memory, SPAN, rights);
	if (!self->leader) {
		stay_stopped(self);
		verify_unchanged(&regions[0]);
		stay_stopped(self);
		verify(memory, LONG_LENGTH, 1);
		return;
	}
	barrier(self);
	try_rights(self, &regions[TGW_REGION_READ], TGW_REGION_READ, true);
	for (unsigned int rights = 0; rights <= BOTH_RIGHTS; rights++)
		try_rights(self, &regions[rights], rights, false);
	require_equal(-EACCES,
		      tgw_put(self->ep, place_in(&regions[TGW_REGION_READ], 0),
			      0, NULL, 0, 0));
	require_equal(-EACCES,
		      tgw_get(self->ep, place_in(&regions[TGW_REGION_WRITE], 0),
			      NULL, 0, 0));
	barrier(self);

	barrier(self);
	try_rights(self, &regions[BOTH_RIGHTS], BOTH_RIGHTS, true);
	try_rights(self, &regions[TGW_REGION_WRITE], TGW_REGION_WRITE, true);
	put_pattern(self, place_in(&regions[TGW_REGION_WRITE], 0), 1,
		    LONG_LENGTH);
	barrier(self);
}

static int register_as(struct side *self, void *memory, size_t length,
		       uint64_t key)
{
	uint64_t given = key;
	int err = tgw_register(self->ep, memory, length,
			       BOTH_RIGHTS | TGW_REGION_KEY, &given);

	require_equal(key, given);
	return err;
}

ACCESS_TEST(each_key_leads_to_its_own_memory)
{
	enum {
		CHOSEN = 5,
		REGIONS = 100
	};
	uint64_t keys[REGIONS] = { 0, 1, 1UL << 32 | 1, 1UL << 63, UINT64_MAX };
	static uint64_t words[REGIONS], spare;
	struct op *puts[REGIONS];

	meet(self, NULL);
	if (self->leader) {
		hear_bytes(self, keys, sizeof(keys));
		for (int i = 0; i < REGIONS; i++)
			puts[i] = start_put(self,
					    tgw_at(self->peer, keys[i], 0), i,
					    8, 0);
		for (int i = 0; i < REGIONS; i++)
			finish_put(self, puts[i]);
		barrier(self);
		return;
	}
	for (int i = 0; i < REGIONS; i++) {
		if (i < CHOSEN)
			require_equal(0,
				      register_as(self, &words[i], 8, keys[i]));
		else
			keys[i] =
				open_region(self, &words[i], 8, BOTH_RIGHTS).key;
		require_equal(-EEXIST, register_as(self, &spare, 8, keys[i]));
	}
	/* The module's keys are hard to guess. */
	require((keys[CHOSEN] ^ keys[CHOSEN + 1]) >> 24);
	tell_bytes(self, keys, sizeof(keys));
	barrier(self);
	for (int i = 0; i < REGIONS; i++) {
		verify(&words[i], 8, i);
		require_equal(0, tgw_deregister(self->ep, keys[i]));
		require_equal(-ENOKEY, tgw_deregister(self->ep, keys[i]));
	}
	require_equal(0, spare);
}

ACCESS_TEST(wrong_and_stale_keys_are_refused)
{
	struct region region, foreign;
	struct side sibling = *self;
	struct tgw_place at;

	meet(self, NULL);
	open_side(&sibling, NULL);
	region = share_blank(self, SPAN, BOTH_RIGHTS);
	foreign = share_memory(&sibling, region.memory, SPAN, BOTH_RIGHTS);
	at = place_in(&region, 0);
	if (self->leader) {
		require_accesses(self, tgw_at(at.peer, at.key ^ 1, 0), -ENOKEY);
		require_accesses(self, tgw_at(at.peer, foreign.key, 0),
				 -ENOKEY);
		require_equal(-ENOKEY,
			      tgw_put(self->ep,
				      tgw_at(at.peer, at.key ^ 1UL << 63, 0), 0,
				      NULL, 0, 0));
	}
	require_no_harm(self, &region);

	set_case("a key that has worked");
	if (self->leader)
		require_accesses(self, at, 0);
	barrier(self);
	if (!self->leader) {
		require_equal(0, tgw_deregister(self->ep, region.key));
		memset(region.memory, BLANK, SPAN);
	}
	barrier(self);
	if (self->leader)
		require_accesses(self, at, -ENOKEY);
	require_no_harm(self, &region);

	set_case("the same key for other memory");
	if (!self->leader)
		require_equal(0, register_as(self, map_fresh(SPAN), SPAN,
					     region.key));
	barrier(self);
	if (self->leader)
		require_accesses(self, at, 0);
	require_no_harm(self, &region);
}

static void overstep(struct side *self, const struct region *region)
{
	const uint64_t beyond[] = { SPAN, 1UL << 32, 1UL << 63 };
	struct tgw_place at;

	for (int i = 0; i < ACCESS_KINDS; i++) {
		const struct access_kind *kind = &access_kinds[i];
		bool bytes = kind->opcode == TGW_OP_PUT ||
			     kind->opcode == TGW_OP_GET;

		at = place_in(region, SPAN - kind->length + (bytes ? 1 : 8));
		require_access(self, kind, at, -ERANGE);
		at = place_in(region, beyond[i % ARRAY_SIZE(beyond)]);
		require_access(self, kind, at, -ERANGE);
		at.offset = UINT64_MAX - 7;
		require_access(self, kind, at, -EOVERFLOW);
		if (!region->base)
			continue;
		require_access(self, kind, place_in(region, -8), -ERANGE);
		at.offset = 0;
		require_access(self, kind, at, -ERANGE);
	}
}

static void require_empty_accesses(struct side *self, struct tgw_place at,
				   int status)
{
	require_equal(status, tgw_put(self->ep, at, 0, NULL, 0, 0));
	require_equal(status, tgw_get(self->ep, at, NULL, 0, 0));
}

static void keep_within_bounds(struct side *self, unsigned int flags)
{
	struct region region = share_blank(self, SPAN, flags);
	struct region empty = share_memory(self, region.memory, 0, flags);

	if (self->leader) {
		overstep(self, &region);
		require_empty_accesses(self, place_in(&region, SPAN), 0);
		require_empty_accesses(self, place_in(&region, SPAN + 1),
				       -ERANGE);
		require_empty_accesses(self, place_in(&empty, 0), 0);
		require_accesses(self, place_in(&empty, 0), -ERANGE);
	}
	require_no_harm(self, &region);

	for (int i = 0; i < ACCESS_KINDS && self->leader; i++)
		require_access(self, &access_kinds[i],
			       place_in(&region, SPAN - access_kinds[i].length),
			       0);
	if (self->leader) {
		put_pattern(self, place_in(&region, 0), 1, 9);
		put_pattern(self, place_in(&region, SPAN - 9), 2, 9);
	}
	barrier(self);
	if (self->leader)
		return;
	verify_blank(region.memory - PAGE, PAGE);
	verify(region.memory, 9, 1);
	verify(region.memory + SPAN - 9, 9, 2);
	verify_blank(region.memory + SPAN, PAGE);
}

ACCESS_TEST(bounds_hold_for_offsets_and_addresses)
{
	meet(self, NULL);
	set_case("offsets");
	keep_within_bounds(self, BOTH_RIGHTS);
	set_case("addresses");
	keep_within_bounds(self, BOTH_RIGHTS | TGW_REGION_VIRTUAL);
}

static void map_anew(void *memory, size_t length)
{
	require(mmap(memory, length, READ_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
		     -1, 0) == memory);
}

ACCESS_TEST(huge_region_needs_no_memlock_allowance_and_no_mapping_yet)
{
	const struct rlimit limit = { 64 * KIB, 64 * KIB };
	const size_t length = 64 * KIB * MIB, far = length - MIB - 1;
	uint8_t *memory = map_fresh(length);
	struct region region;

	require(!setrlimit(RLIMIT_MEMLOCK, &limit));
	become(ALICE);
	meet(self, NULL);
	require(!munmap(memory, length));
	region = share_memory(self, memory, length, BOTH_RIGHTS);
	map_anew(memory, length);
	barrier(self);
	if (self->leader) {
		require_accesses(self, place_in(&region, length / 2), 0);
		put_pattern(self, place_in(&region, far), 1, MIB + 1);
		get_pattern(self, place_in(&region, far), 1, MIB + 1);
	}
	barrier(self);
	if (!self->leader)
		verify(memory + far, MIB + 1, 1);
}

enum flaw {
	READ_ONLY,
	NO_ACCESS,
	PAST_END_OF_FILE,
	UNMAPPED,
	FLAWS
};

static void spoil(void *memory, size_t length, enum flaw flaw)
{
	if (flaw == READ_ONLY || flaw == NO_ACCESS)
		require(!mprotect(memory, length,
				  flaw == READ_ONLY ? PROT_READ : PROT_NONE));
	else if (flaw == PAST_END_OF_FILE)
		require(mmap(memory, length, READ_WRITE, MAP_SHARED | MAP_FIXED,
			     memfd_create("empty", MFD_CLOEXEC), 0) == memory);
	else
		require(!munmap(memory, length));
}

/* All but the first page is bad. Whatever is long enough starts in that one. */
static void run_into_flaw(struct side *self, const struct region *region,
			  enum flaw flaw)
{
	for (int i = 0; i < ACCESS_KINDS; i++) {
		const struct access_kind *kind = &access_kinds[i];
		bool works = flaw == READ_ONLY &&
			     kind->needs == TGW_REGION_READ;

		require_access(self, kind, place_in(region, PAGE),
			       works ? 0 : -EREMOTEIO);
		if (kind->length > 8)
			require_access(self, kind, place_in(region, PAGE - 8),
				       works ? 0 : -EREMOTEIO);
	}
}

/* Each time, the module has just used the pages that then go bad. */
ACCESS_TEST(bad_memory_at_the_target_fails_only_its_accesses)
{
	struct region region;

	meet(self, NULL);
	region = share_blank(self, SPAN, BOTH_RIGHTS);
	for (int flaw = 0; flaw < FLAWS; flaw++) {
		set_case("flaw %d", flaw);
		if (self->leader) {
			require_accesses(self, place_in(&region, PAGE), 0);
			barrier(self);
			barrier(self);
			run_into_flaw(self, &region, flaw);
			barrier(self);
		} else {
			barrier(self);
			memset(region.memory, BLANK, SPAN);
			spoil(region.memory + PAGE, SPAN - PAGE, flaw);
			barrier(self);
			barrier(self);
			if (flaw == READ_ONLY)
				verify_blank(region.memory + PAGE, SPAN - PAGE);
			map_anew(region.memory, SPAN);
		}
		round_trip(self, 1, SHORT_LENGTH);
	}
}

static void use_bad_buffer(struct side *self, struct tgw_place at, void *bad)
{
	const struct tgw_atomic add = { TGW_ATOMIC_ADD, TGW_UINT64, 128,
					.operands = bad };
	const struct tgw_atomic read = { TGW_ATOMIC_READ, TGW_UINT64, 128,
					 .results = bad };

	/* The library copies short ones, and catches only NULL. */
	for (int path = bad ? 1 : 0; path < PATHS; path++) {
		size_t length = path_lengths[path];

		set_case("%zu bytes at %p", length, bad);
		require_equal(-EFAULT,
			      tgw_put(self->ep, at, 0, bad, length, 0));
		require_equal(-EFAULT, tgw_get(self->ep, at, bad, length, 0));
	}
	require_equal(-EFAULT, tgw_apply(self->ep, at, &add, 0));
	if (bad)
		require_equal(-EFAULT, tgw_apply(self->ep, at, &read, 0));
}

ACCESS_TEST(bad_buffer_at_the_initiator_fails_only_its_access)
{
	uint8_t *buffer = map_blank(SPAN);
	struct region region;

	meet(self, NULL);
	region = share_blank(self, SPAN, BOTH_RIGHTS);
	if (self->leader) {
		struct tgw_place at = place_in(&region, 0);

		spoil(buffer, SPAN, READ_ONLY);
		require_equal(-EFAULT,
			      tgw_get(self->ep, at, buffer, LONG_LENGTH, 0));
		require_equal(0,
			      tgw_put(self->ep, at, 0, buffer, LONG_LENGTH, 0));
		for (int flaw = NO_ACCESS; flaw < UNMAPPED; flaw++) {
			spoil(buffer, SPAN, flaw);
			use_bad_buffer(self, at, buffer);
		}
		use_bad_buffer(self, at, NULL);
		require_equal(0, tgw_flush(self->ep, self->peer));
	}
	require_no_harm(self, &region);
	if (self->leader)
		require_accesses(self, place_in(&region, 0), 0);
}

enum remap {
	REPLACE,
	DISCARD,
	MOVE_AWAY,
	FORK,
	REMAPS
};

#define OLD_SEED 1
#define NEW_SEED 2

static const uint8_t *forked_memory;

static void keep_the_old_bytes(struct side *self, int length)
{
	raise(SIGSTOP);
	verify(forked_memory, length, OLD_SEED);
}

/* Whoever has the old pages afterwards. */
struct heir {
	uint8_t *moved;
	pid_t child;
};

static struct heir change_pages(struct side *self, uint8_t *memory,
				size_t length, enum remap remap)
{
	struct heir heir = {};

	if (remap == DISCARD) {
		require(!madvise(memory, SPAN, MADV_DONTNEED));
	} else if (remap == FORK) {
		forked_memory = memory;
		heir.child = spawn(self, keep_the_old_bytes, length);
		await_stop(heir.child);
	} else if (remap == MOVE_AWAY) {
		heir.moved = map_fresh(SPAN);
		require(mremap(memory, SPAN, SPAN,
			       MREMAP_MAYMOVE | MREMAP_FIXED,
			       heir.moved) == heir.moved);
		map_anew(memory, SPAN);
	} else {
		require(!munmap(memory, SPAN));
		map_anew(memory, SPAN);
	}
	return heir;
}

static void verify_heir(struct heir heir, size_t length)
{
	if (heir.moved)
		verify(heir.moved, length, OLD_SEED);
	if (heir.child) {
		require(!kill(heir.child, SIGCONT));
		require_equal(0, reap(heir.child));
	}
}

/* Both sides: the pattern goes from the @memory of one to that of the other. */
static void move_pattern(struct side *self, uint8_t *memory,
			 struct tgw_place at, size_t length, bool gets,
			 uint64_t seed)
{
	if (self->leader != gets)
		fill(memory, length, seed);
	barrier(self);
	if (self->leader)
		require_equal(0,
			      gets ? tgw_get(self->ep, at, memory, length, 0) :
				     tgw_put(self->ep, at, 0, memory, length,
					     0));
	barrier(self);
	verify(memory, length, seed);
}

/*
 * Both sides change the pages that an access has just used. The old ones must see
 * no later access, nor lend it their bytes.
 */
ACCESS_TEST(no_access_uses_a_stale_page)
{
	uint8_t *memory = map_fresh(SPAN);
	struct region region;

	meet(self, NULL);
	region = share_memory(self, memory, SPAN, BOTH_RIGHTS);
	for (int i = 0; i < REMAPS * PATHS * 2; i++) {
		size_t length = path_lengths[i / 2 % PATHS];
		struct tgw_place at = place_in(&region, 0);
		enum remap remap = i / 2 / PATHS;
		bool gets = i % 2;
		struct heir heir;

		set_case("remap %d, %s of %zu", remap, gets ? "get" : "put",
			 length);
		move_pattern(self, memory, at, length, gets, OLD_SEED);
		heir = change_pages(self, memory, length, remap);
		move_pattern(self, memory, at, length, gets, NEW_SEED);
		verify_heir(heir, length);
	}
}
