// SPDX-License-Identifier: GPL-2.0-only
/* What guards a region's memory: the checks, the atomics and the page cache. */
#include <kunit/test.h>

#include "proto/region.h"
#include "proto/stream.h"

#define BASE 0x10004UL
#define SIZE 100
#define READ_WRITE (TGW_REGION_READ | TGW_REGION_WRITE)
#define VIRTUAL (READ_WRITE | TGW_REGION_VIRTUAL)
#define CODE(operation, type) \
	TGW_ATOMIC_CODE(TGW_ATOMIC_##operation, TGW_##type)

static const struct check {
	u32 flags;
	u8 opcode;
	u32 code;
	u64 offset;
	u64 length;
	int status;
} checks[] = {
	{ READ_WRITE, TGW_OP_PUT, 0, 0, SIZE, 0 },
	{ READ_WRITE, TGW_OP_PUT, 0, SIZE, 0, 0 },
	{ READ_WRITE, TGW_OP_PUT, 0, 1, SIZE, -ERANGE },
	{ READ_WRITE, TGW_OP_GET, 0, SIZE + 1, 0, -ERANGE },
	{ READ_WRITE, TGW_OP_GET, 0, U64_MAX, 2, -EOVERFLOW },
	{ READ_WRITE, TGW_OP_GET, 0, 2, U64_MAX, -EOVERFLOW },
	{ VIRTUAL, TGW_OP_GET, 0, BASE, SIZE, 0 },
	{ VIRTUAL, TGW_OP_GET, 0, BASE - 1, 2, -ERANGE },
	{ VIRTUAL, TGW_OP_GET, 0, BASE + SIZE, 1, -ERANGE },
	{ VIRTUAL, TGW_OP_GET, 0, 0, 1, -ERANGE },
	{ TGW_REGION_READ, TGW_OP_PUT, 0, 0, 1, -EACCES },
	{ TGW_REGION_WRITE, TGW_OP_GET, 0, 0, 1, -EACCES },
	{ TGW_REGION_WRITE, TGW_OP_ATOMIC, CODE(ADD, INT32), 0, 4, 0 },
	{ TGW_REGION_WRITE, TGW_OP_FETCH, CODE(ADD, INT32), 0, 4, -EACCES },
	{ TGW_REGION_READ, TGW_OP_FETCH, CODE(ADD, INT32), 0, 4, -EACCES },
	{ TGW_REGION_READ, TGW_OP_FETCH, CODE(READ, INT32), 0, 4, 0 },
	/* The address decides, not the offset. */
	{ READ_WRITE, TGW_OP_FETCH, CODE(ADD, UINT64), 0, 8, -EDOM },
	{ READ_WRITE, TGW_OP_FETCH, CODE(ADD, UINT64), 4, 8, 0 },
	{ READ_WRITE, TGW_OP_ATOMIC, CODE(OR, UINT32), 2, 4, -EDOM },
};

static void rights_and_bounds(struct kunit *test)
{
	struct tgw_region region = { .addr = BASE, .length = SIZE };
	const struct check *check;
	struct tgw_touch touch;
	int err;

	for (check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		region.flags = check->flags;
		region.base = check->flags & TGW_REGION_VIRTUAL ? BASE : 0;
		err = tgw_region_check(&region, check->opcode, check->code,
				       check->offset, check->length, &touch);
		KUNIT_EXPECT_EQ_MSG(test, err, check->status, "row %td",
				    check - checks);
		if (!err)
			KUNIT_EXPECT_EQ(test, touch.addr,
					check->flags == VIRTUAL ?
						check->offset :
						BASE + check->offset);
	}
}

static const struct sum {
	u32 code;
	s64 old;
	s64 operand;
	s64 compare;
	s64 new;
} sums[] = {
	{ CODE(ADD, UINT32), -1, 2, 0, 1 },
	{ CODE(ADD, INT64), U32_MAX, 1, 0, 1LL << 32 },
	{ CODE(AND, UINT64), 12, 10, 0, 8 },
	{ CODE(OR, INT32), 12, 10, 0, 14 },
	{ CODE(XOR, UINT32), 12, 10, 0, 6 },
	{ CODE(MIN, INT32), 1, -1, 0, -1 },
	{ CODE(MIN, UINT32), 1, -1, 0, 1 },
	{ CODE(MAX, INT64), -5, 3, 0, 3 },
	{ CODE(MAX, UINT64), -5, 3, 0, -5 },
	{ CODE(SWAP, INT32), -7, 9, 0, 9 },
	{ CODE(CSWAP, INT32), -7, 9, -7, 9 },
	{ CODE(CSWAP, UINT64), 7, 9, 7 + (1LL << 32), 7 },
	{ CODE(READ, UINT64), 7, 9, 0, 7 },
};

/* An integer of the width of @code, with a guard in the rest. */
static u64 cell(u32 code, s64 value)
{
	u32 halves[2] = { value, 0x5a5a5a5a };
	u64 both = value;

	if (tgw_atomic_width(code) == sizeof(u32))
		memcpy(&both, halves, sizeof(both));
	return both;
}

static void atomics_keep_to_their_width_and_sign(struct kunit *test)
{
	u64 word, operand, compare, old;
	const struct sum *sum;

	for (sum = sums; sum < sums + ARRAY_SIZE(sums); sum++) {
		word = cell(sum->code, sum->old);
		operand = cell(sum->code, sum->operand);
		compare = cell(sum->code, sum->compare);
		old = cell(sum->code, 0);
		KUNIT_EXPECT_TRUE(test,
				  tgw_atomic_apply(sum->code, &word, &operand,
						   &compare, &old));
		KUNIT_EXPECT_EQ_MSG(test, word, cell(sum->code, sum->new),
				    "row %td", sum - sums);
		KUNIT_EXPECT_EQ(test, old, cell(sum->code, sum->old));
	}
}

static void only_whole_known_atomics_are_valid(struct kunit *test)
{
	const u32 add = CODE(ADD, UINT64);

	KUNIT_EXPECT_TRUE(test, tgw_atomic_is_valid(add, SZ_4K, false));
	KUNIT_EXPECT_FALSE(test, tgw_atomic_is_valid(add, SZ_4K + 8, false));
	KUNIT_EXPECT_FALSE(test, tgw_atomic_is_valid(add, 12, false));
	KUNIT_EXPECT_FALSE(test, tgw_atomic_is_valid(add, 0, false));
	KUNIT_EXPECT_FALSE(test, tgw_atomic_is_valid(add + 0x200, 8, true));
	KUNIT_EXPECT_FALSE(test, tgw_atomic_is_valid(add + 9, 8, true));
	KUNIT_EXPECT_FALSE(test,
			   tgw_atomic_is_valid(CODE(READ, INT32), 4, false));
}

static bool has(struct tgw_cache *cache, unsigned long addr, bool write)
{
	bool found;

	read_lock(&cache->lock);
	found = tgw_cache_find(cache, addr, write);
	read_unlock(&cache->lock);
	return found;
}

static void add_with(struct tgw_cache *cache, unsigned long ticket,
		     unsigned long addr, bool write)
{
	struct page *page = ZERO_PAGE(0);
	struct tgw_window window = { .pages = &page,
				     .count = 1,
				     .write = write };

	tgw_cache_add(cache, ticket, addr, &window);
}

static void add(struct tgw_cache *cache, unsigned long addr, bool write)
{
	add_with(cache, tgw_cache_ticket(cache), addr, write);
}

static void the_cache_keeps_nothing_that_may_be_stale(struct kunit *test)
{
	const unsigned long low = SZ_1G, high = low + PAGE_SIZE;
	struct tgw_cache cache = {};
	unsigned long ticket;

	tgw_cache_init(&cache);
	KUNIT_ASSERT_EQ(test, tgw_cache_enable(&cache), 0);
	add(&cache, low, false);
	add(&cache, high, true);
	KUNIT_EXPECT_TRUE(test, has(&cache, low + 9, false));
	KUNIT_EXPECT_FALSE(test, has(&cache, low, true));
	KUNIT_EXPECT_FALSE(test, has(&cache, 2 * low, false));

	add(&cache, low | BIT(57), true);
	KUNIT_EXPECT_FALSE(test, has(&cache, low | BIT(57), false));

	ticket = tgw_cache_ticket(&cache);
	tgw_cache_begin_change(&cache, low, high);
	add(&cache, low, false);
	tgw_cache_end_change(&cache);
	add_with(&cache, ticket, low, false);
	KUNIT_EXPECT_FALSE(test, has(&cache, low, false));
	KUNIT_EXPECT_TRUE(test, has(&cache, high, true));

	tgw_cache_begin_change(&cache, 0, ULONG_MAX);
	KUNIT_EXPECT_FALSE(test, has(&cache, high, false));
	tgw_cache_destroy(&cache);
}

static struct kunit_case region_cases[] = {
	KUNIT_CASE(rights_and_bounds),
	KUNIT_CASE(atomics_keep_to_their_width_and_sign),
	KUNIT_CASE(only_whole_known_atomics_are_valid),
	KUNIT_CASE(the_cache_keeps_nothing_that_may_be_stale),
	{}
};

static struct kunit_suite region_suite = {
	.name = "tagwire_region",
	.test_cases = region_cases,
};

kunit_test_suite(region_suite);
