// SPDX-License-Identifier: MIT
/* Atomics: their results, against a model in plain C, and their limits. */
#include "pair.h"
#include "support/atomic.h"
#include "support/region.h"

#define OPERATIONS (TGW_ATOMIC_READ + 1)
#define TYPES (TGW_INT64 + 1)
#define ATOMIC_MAX (4 * KIB)
#define EDGES 6

static uint64_t sign_bit(uint32_t type)
{
	return UINT64_C(1) << (8 * width_of(type) - 1);
}

static void store(void *array, uint32_t type, size_t index, uint64_t value)
{
	uint32_t half = value;

	memcpy(array + index * width_of(type),
	       width_of(type) == 4 ? (void *)&half : &value, width_of(type));
}

static uint64_t edge(uint32_t type, size_t number)
{
	const uint64_t sign = sign_bit(type), ones = sign | (sign - 1);
	const uint64_t edges[EDGES] = {
		0, 1, ones, sign, sign - 1, UINT64_C(0x12345678fedcba98) & ones,
	};

	return edges[number % EDGES];
}

/* Element by element, these run through every pair of edge values. */
static uint64_t old_at(uint32_t type, size_t index)
{
	return edge(type, index);
}

static uint64_t operand_at(uint32_t type, size_t index)
{
	return edge(type, index / EDGES);
}

/* Equal to the old value, or different in only the first or the last bit. */
static uint64_t compare_at(uint32_t type, size_t index)
{
	const uint64_t flips[] = { 0, 1, 0, sign_bit(type), 0 };

	return old_at(type, index) ^ flips[index % ARRAY_SIZE(flips)];
}

static uint64_t new_at(uint32_t operation, uint32_t type, size_t index)
{
	return model_atomic(operation, type, old_at(type, index),
			    operand_at(type, index), compare_at(type, index));
}

/* One operation on @count elements at @offset, @step of them in each post. */
struct trial {
	uint32_t operation;
	uint32_t type;
	bool fetches;
	size_t count;
	size_t step;
	size_t offset;
};

static size_t bytes_of(const struct trial *trial)
{
	return trial->count * width_of(trial->type);
}

static void name_trial(const struct trial *trial)
{
	set_case("operation %u, type %u, %s, %zu by %zu", trial->operation,
		 trial->type, trial->fetches ? "fetching" : "not fetching",
		 trial->count, trial->step);
}

/* Misaligned, as an initiator's arrays may be. */
static struct op *new_array(const struct trial *trial,
			    uint64_t (*value_at)(uint32_t, size_t))
{
	struct op *array = new_blank(trial->operation, bytes_of(trial));

	for (size_t i = 0; i < trial->count; i++)
		store(array->buffer, trial->type, i, value_at(trial->type, i));
	return array;
}

static void run_trial(struct side *self, const struct region *region,
		      const struct trial *trial)
{
	const size_t step = trial->step * width_of(trial->type);
	struct op *operands = new_array(trial, operand_at);
	struct op *compares = new_array(trial, compare_at);
	struct op *olds = new_array(trial, old_at);
	struct op *results = new_blank(trial->type, bytes_of(trial) + 8);
	struct op *posts[EDGES * EDGES];
	int count = 0;

	name_trial(trial);
	for (size_t at = 0; at < bytes_of(trial); at += step) {
		struct tgw_atomic atomic = { trial->operation, trial->type,
					     .count = trial->step };
		struct op *post = posts[count++] = new_blank(region->key, step);
		bool more = self->way == WAY_OTHER_HOST;

		if (trial->operation != TGW_ATOMIC_READ)
			atomic.operands = operands->buffer + at;
		if (trial->operation == TGW_ATOMIC_CSWAP)
			atomic.compares = compares->buffer + at;
		if (trial->fetches)
			atomic.results = results->buffer + at;
		require_equal(0, tgw_post_atomic(self->ep,
						 place_in(region,
							  trial->offset + at),
						 &atomic, more ? TGW_MORE : 0,
						 &post->request, post));
	}
	while (count--) {
		require_equal(0, await_access(self, posts[count],
					      trial->fetches ? TGW_OP_FETCH :
							       TGW_OP_ATOMIC));
		free(posts[count]);
	}
	if (trial->fetches)
		require(!memcmp(results->buffer, olds->buffer, olds->size));
	verify_blank(results->buffer + olds->size, 8);
	free(operands);
	free(compares);
	free(olds);
	free(results);
}

/* Both sides. The target is stopped while the trials run. */
static void check_against_model(struct side *self, const struct trial *trials,
				int count, size_t length)
{
	struct region region = share_blank(self, length, BOTH_RIGHTS);
	uint8_t *model;

	if (self->leader) {
		barrier(self);
		for (int i = 0; i < count; i++)
			run_trial(self, &region, &trials[i]);
		barrier(self);
		return;
	}
	model = map_blank(length);
	for (const struct trial *t = trials; t < trials + count; t++) {
		for (size_t i = 0; i < t->count; i++) {
			store(region.memory + t->offset, t->type, i,
			      old_at(t->type, i));
			store(model + t->offset, t->type, i,
			      new_at(t->operation, t->type, i));
		}
	}
	stay_stopped(self);
	for (const struct trial *t = trials; t < trials + count; t++) {
		name_trial(t);
		require(!memcmp(region.memory + t->offset, model + t->offset,
				bytes_of(t)));
	}
	set_case("between the trials");
	require(!memcmp(region.memory, model, length));
}

static void check_every_operation(struct side *self, size_t step)
{
	struct trial trials[OPERATIONS * TYPES * 2];
	size_t offset = 0;
	int count = 0;

	for (int i = 0; i < ARRAY_SIZE(trials); i++) {
		struct trial trial = { i / (2 * TYPES), i / 2 % TYPES, i % 2,
				       .count = EDGES * EDGES, .step = step };

		if (trial.operation == TGW_ATOMIC_READ && !trial.fetches)
			continue;
		/* 32-bit elements start in the middle of a 64-bit word. */
		trial.offset = offset + width_of(trial.type);
		offset += bytes_of(&trial) + 16;
		trials[count++] = trial;
	}
	check_against_model(self, trials, count, offset);
}

ACCESS_TEST(every_operation_and_type_matches_the_model)
{
	meet(self, NULL);
	check_every_operation(self, 1);
	check_every_operation(self, EDGES * EDGES);
}

/* The sizes lie around inject_max, which CSWAP reaches with half as many. */
ACCESS_TEST(vectors_of_any_size_cross_pages)
{
	const size_t sizes[] = { 16, 128, 136, 256, 264, ATOMIC_MAX };
	const uint32_t operations[] = { TGW_ATOMIC_ADD, TGW_ATOMIC_CSWAP,
					TGW_ATOMIC_READ };
	struct trial trials[ARRAY_SIZE(sizes) * ARRAY_SIZE(operations) * 2];

	meet(self, NULL);
	require_equal(ATOMIC_MAX, self->limits.atomic_max);
	for (int i = 0; i < ARRAY_SIZE(trials); i++) {
		struct trial *trial = &trials[i];
		size_t size = sizes[i / 2 % ARRAY_SIZE(sizes)];

		trial->operation = operations[i / 2 / ARRAY_SIZE(sizes)];
		trial->type = i % 2 ? TGW_INT32 : TGW_UINT64;
		trial->fetches = trial->operation == TGW_ATOMIC_READ || i % 3;
		trial->count = size / width_of(trial->type);
		trial->step = trial->count;
		trial->offset = (2 * i + 1) * PAGE - width_of(trial->type);
	}
	check_against_model(self, trials, ARRAY_SIZE(trials),
			    (2 * ARRAY_SIZE(trials) + 1) * PAGE);
}

/* The fault on the second page must not make the module start again. */
ACCESS_TEST(vector_that_meets_an_untouched_page_acts_once)
{
	enum {
		COUNT = 64
	};
	uint64_t *words = map_fresh(4 * PAGE), ones[COUNT];
	struct tgw_atomic add = { TGW_ATOMIC_ADD, TGW_UINT64, COUNT,
				  .operands = ones };
	const size_t first = (PAGE - sizeof(ones) / 2) / 8;
	struct region region;

	meet(self, NULL);
	for (int i = 0; i < COUNT; i++)
		ones[i] = 1;
	for (int i = 0; i < COUNT / 2 && !self->leader; i++)
		words[first + i] = 5;
	region = share_memory(self, words, 4 * PAGE, BOTH_RIGHTS);
	if (self->leader) {
		add.results = words + first;
		require_equal(0,
			      tgw_apply(self->ep, place_in(&region, first * 8),
					&add, 0));
	}
	barrier(self);
	for (int i = 0; i < COUNT; i++)
		require_equal((i < COUNT / 2 ? 5 : 0) + !self->leader,
			      words[first + i]);
}

static void refuse_bad_posts(struct side *self, struct tgw_place at)
{
	static uint64_t words[ATOMIC_MAX / 8 + 1] = { 1 };
	const size_t most = self->limits.inject_max / 8;
	const struct tgw_atomic add = { TGW_ATOMIC_ADD, TGW_UINT64, 1,
					.operands = words };
	const struct tgw_atomic bad[] = {
		{ OPERATIONS, TGW_UINT64, 1, .operands = words },
		{ 1U << 8, TGW_UINT64, 1, .operands = words },
		{ TGW_ATOMIC_ADD, TYPES, 1, .operands = words },
		{ TGW_ATOMIC_ADD, 1U << 24, 1, .operands = words },
		{ TGW_ATOMIC_ADD, TGW_UINT64, 0, .operands = words },
		{ TGW_ATOMIC_ADD, TGW_UINT64, ATOMIC_MAX / 8 + 1,
		  .operands = words },
		{ TGW_ATOMIC_ADD, TGW_INT32, ATOMIC_MAX / 4 + 1,
		  .operands = words },
		{ TGW_ATOMIC_ADD, TGW_UINT64, (1UL << 61) + 1,
		  .operands = words },
		{ TGW_ATOMIC_READ, TGW_UINT64, .count = 1 },
	};
	const struct tgw_atomic bad_injects[] = {
		{ TGW_ATOMIC_ADD, TGW_UINT64, most + 1, .operands = words },
		{ TGW_ATOMIC_CSWAP, TGW_UINT64, most / 2 + 1, words,
		  .compares = words },
		{ TGW_ATOMIC_ADD, TGW_UINT64, 1, words, .results = words },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		set_case("bad atomic %d", i);
		require_equal(-EINVAL, tgw_post_atomic(self->ep, at, &bad[i], 0,
						       NULL, NULL));
		require_equal(-EINVAL,
			      tgw_inject_atomic(self->ep, at, &bad[i], 0));
	}
	for (int i = 0; i < ARRAY_SIZE(bad_injects); i++) {
		set_case("bad inject %d", i);
		require_equal(-EINVAL, tgw_inject_atomic(self->ep, at,
							 &bad_injects[i], 0));
	}
	require_equal(-EINVAL,
		      tgw_inject_atomic(self->ep, at, &add, TGW_TRIGGERED));
	require_equal(-EINVAL, tgw_apply(self->ep, at, &add, TGW_DATA));
	require_equal(-EINVAL, tgw_apply(self->ep, at, &add, 1U << 31));
}

/* The region starts at an odd address, and it is the address that counts. */
static void try_alignments(struct side *self, const struct region *region,
			   size_t skew)
{
	for (int i = 0; i < 2 * TYPES * 8; i++) {
		size_t offset = i % 8;
		uint32_t type = i / 8 % TYPES;
		bool aligned = (skew + offset) % width_of(type) == 0;
		uint64_t operand = !aligned, old;
		const struct tgw_atomic add = {
			TGW_ATOMIC_ADD,
			type,
			1,
			&operand,
			.results = i < TYPES * 8 ? &old : NULL,
		};

		set_case("type %u at %zu", type, offset);
		require_equal(aligned ? 0 : -EDOM,
			      tgw_apply(self->ep, place_in(region, offset),
					&add, 0));
	}
}

ACCESS_TEST(misaligned_and_malformed_atomics_change_nothing)
{
	const size_t skew = 3, length = 2 * ATOMIC_MAX;
	uint8_t *memory = map_blank(length);
	struct region region;

	meet(self, NULL);
	region = share_memory(self, memory + skew, length - skew, BOTH_RIGHTS);
	if (self->leader) {
		try_alignments(self, &region, skew);
		refuse_bad_posts(self, place_in(&region, 8 - skew));
		require_equal(0, tgw_flush(self->ep, self->peer));
	}
	barrier(self);
	verify_blank(memory, length);
}

/* The peer is not wired up, and TGW_MORE keeps the posts from being submitted. */
ACCESS_TEST(short_atomic_frees_its_operands_on_return)
{
	enum {
		COUNT = 16,
		ROUNDS = 12
	};
	static uint64_t words[COUNT];
	uint64_t operands[COUNT], compares[COUNT];
	const struct tgw_atomic swap = { TGW_ATOMIC_CSWAP, TGW_UINT64, COUNT,
					 operands, .compares = compares };
	struct region region;
	struct tgw_place at;

	meet_cold(self, NULL);
	region = share_memory(self, words, sizeof(words), TGW_REGION_WRITE);
	at = place_in(&region, 0);
	for (int round = 0; round < ROUNDS && self->leader; round++) {
		for (int i = 0; i < COUNT; i++) {
			compares[i] = round * i;
			operands[i] = (round + 1) * i;
		}
		require_equal(0, round % 2 ?
					 tgw_inject_atomic(self->ep, at, &swap,
							   TGW_MORE) :
					 tgw_post_atomic(self->ep, at, &swap,
							 TGW_MORE, NULL, NULL));
	}
	if (self->leader)
		require_equal(0, tgw_flush(self->ep, self->peer));
	barrier(self);
	for (int i = 0; i < COUNT && !self->leader; i++)
		require_equal(ROUNDS * i, words[i]);
}
