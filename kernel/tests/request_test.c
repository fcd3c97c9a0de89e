// SPDX-License-Identifier: GPL-2.0-only
/* What a target accepts as a request from the wire. */
#include <kunit/test.h>

#include "proto/active.h"

#define LONG TGW_REQUEST_LONG
#define ADD TGW_ATOMIC_CODE(TGW_ATOMIC_ADD, TGW_UINT64)
#define CSWAP TGW_ATOMIC_CODE(TGW_ATOMIC_CSWAP, TGW_UINT64)
#define PEEK TGW_ATOMIC_CODE(TGW_ATOMIC_READ, TGW_UINT64)

struct shape {
	u8 opcode;
	u8 flags;
	u64 length;
	u32 size;
	u32 code;
	u32 send_id;
	u64 key;
};

static const struct shape good[] = {
	{ TGW_OP_PUT, TGW_REQUEST_DATA | TGW_REQUEST_ASK, 8, 8 },
	{ TGW_OP_PUT, 0, TGW_EAGER_MAX, TGW_EAGER_MAX },
	{ TGW_OP_PUT, LONG, SZ_1T, 0, .send_id = 1 },
	{ TGW_OP_GET, 0, 0, 0 },
	{ TGW_OP_GET, LONG, SZ_1M, 0 },
	{ TGW_OP_ATOMIC, 0, 16, 16, ADD },
	{ TGW_OP_FETCH, 0, 16, 32, CSWAP },
	{ TGW_OP_FETCH, 0, 16, 0, PEEK },
	{ TGW_OP_ACTIVE, 0, 5, 5, .key = TGW_HANDLERS - 1 },
	{ TGW_OP_ACTIVE, LONG, TGW_ACTIVE_BYTES_MAX, 0, .send_id = 1 },
};

static const struct shape bad[] = {
	{ TGW_OP_SEND, 0, 8, 8 },
	{ TGW_OP_PUT, BIT(7), 8, 8 },
	/* Fewer bytes, or more, than will be read. */
	{ TGW_OP_PUT, 0, 9, 8 },
	{ TGW_OP_PUT, 0, 7, 8 },
	{ TGW_OP_PUT, 0, SZ_4G + 8, 8 },
	{ TGW_OP_PUT, LONG, SZ_1M, 8, .send_id = 1 },
	{ TGW_OP_FETCH, 0, 16, 16, CSWAP },
	{ TGW_OP_ACTIVE, LONG, 8, 0, .send_id = 1 },
	{ TGW_OP_PUT, LONG, SZ_1M, 0 },
	/* An answer that no frame holds. */
	{ TGW_OP_GET, 0, TGW_EAGER_MAX + 1, 0 },
	{ TGW_OP_GET, TGW_REQUEST_DATA, 8, 0 },
	{ TGW_OP_ATOMIC, 0, 12, 12, ADD },
	{ TGW_OP_ATOMIC, 0, 8, 0, PEEK },
	{ TGW_OP_ATOMIC, LONG, SZ_4K, 0, ADD, 1 },
	{ TGW_OP_ACTIVE, 0, 5, 5, .key = TGW_HANDLERS },
	{ TGW_OP_ACTIVE, LONG, TGW_ACTIVE_BYTES_MAX + 1, 0, .send_id = 1 },
};

static bool passes(const struct shape *shape, u8 class)
{
	const struct tgw_request request = {
		.opcode = shape->opcode,
		.flags = shape->flags,
		.length = shape->length,
		.size = shape->size,
		.code = shape->code,
		.send_id = shape->send_id,
		.key = shape->key,
	};

	return tgw_request_is_well_formed(&request, class);
}

static void a_request_passes_in_its_own_class_only(struct kunit *test)
{
	unsigned int i, kind, own;

	for (i = 0; i < ARRAY_SIZE(good); i++) {
		own = good[i].opcode == TGW_OP_ACTIVE ? TGW_CLASS_ACTIVE :
							TGW_CLASS_ACCESS;
		for (kind = 0; kind <= TGW_CLASS_ACCESS + 1; kind++)
			KUNIT_EXPECT_EQ_MSG(test, passes(&good[i], kind),
					    kind == own, "row %u", i);
	}
}

static void a_malformed_one_passes_in_none(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_FALSE_MSG(test,
				       passes(&bad[i], TGW_CLASS_ACTIVE) ||
					       passes(&bad[i],
						      TGW_CLASS_ACCESS),
				       "row %u", i);
}

static struct kunit_case request_cases[] = {
	KUNIT_CASE(a_request_passes_in_its_own_class_only),
	KUNIT_CASE(a_malformed_one_passes_in_none),
	{}
};

static struct kunit_suite request_suite = {
	.name = "tagwire_request",
	.test_cases = request_cases,
};

kunit_test_suite(request_suite);
