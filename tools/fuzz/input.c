// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "input.h"

/* A prime, so that no shift by a power of two goes unseen. */
#define PATTERN_PERIOD 4093

static const uint8_t *next, *end;
static unsigned int until_failure;
static uint8_t pattern[2 * PATTERN_PERIOD];

void fail_at(const char *file, int line, const char *text)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, text);
	abort();
}

bool input_left(void)
{
	return next < end;
}

uint64_t input_bytes(size_t count)
{
	uint64_t value = 0;

	for (size_t i = 0; i < count && next < end; i++)
		value |= (uint64_t)*next++ << 8 * i;
	return value;
}

uint32_t input_below(uint32_t bound)
{
	return input_bytes(bound <= 0x100   ? 1 :
			   bound <= 0x10000 ? 2 :
					      4) %
	       bound;
}

uint32_t input_hash(void)
{
	uint32_t hash = 0;

	for (const uint8_t *byte = next; byte < end; byte++)
		hash = (hash + *byte) * 2654435761U;
	return hash >> 8;
}

bool input_one_in(uint8_t count)
{
	return input_below(count) == 1;
}

void input_spoil(void *bytes, size_t length)
{
	size_t width = input_pick(4, 1, 2, 8);
	uint64_t value = 0;

	if (length < width)
		return;
	bytes += input_below(length / width) * width;
	memcpy(&value, bytes, width);
	if (input_one_in(3))
		value = input_bytes(width);
	else
		value = input_pick(value + 1, value - 1, value + 8, value - 8,
				   value + 128, 0, UINT64_MAX,
				   value ^ 1ULL << (8 * width - 1));
	memcpy(bytes, &value, width);
}

void fail_allocation(unsigned int nth)
{
	until_failure = nth;
}

bool allocation_fails(void)
{
	return until_failure && !--until_failure;
}

void *fuzz_alloc(size_t size, bool zeroed)
{
	if (allocation_fails())
		return NULL;
	return zeroed ? calloc(1, size) : malloc(size);
}

__attribute__((constructor)) static void make_pattern(void)
{
	for (uint32_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (i % PATTERN_PERIOD) * (i % PATTERN_PERIOD) *
				     2654435761U >>
			     24;
}

/* Cuts *@length to what lies in one piece. */
static const uint8_t *pattern_at(uint32_t seed, size_t offset, size_t *length)
{
	if (*length > PATTERN_PERIOD)
		*length = PATTERN_PERIOD;
	return pattern + (seed * 61ULL + offset) % PATTERN_PERIOD;
}

void pattern_fill(void *bytes, size_t length, uint32_t seed, size_t offset)
{
	for (size_t done = 0, step; done < length; done += step) {
		const uint8_t *piece;

		step = length - done;
		piece = pattern_at(seed, offset + done, &step);
		memcpy(bytes + done, piece, step);
	}
}

bool pattern_holds(const void *bytes, size_t length, uint32_t seed,
		   size_t offset)
{
	for (size_t done = 0, step; done < length; done += step) {
		const uint8_t *piece;

		step = length - done;
		piece = pattern_at(seed, offset + done, &step);
		if (memcmp(bytes + done, piece, step))
			return false;
	}
	return true;
}

/* Enough for what one input frees. With more, fresh pages take most of the time. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16:malloc_context_size=8";
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);

/*
 * libFuzzer grows an input by copies and by runs of one byte, which repeat a few
 * choices. So half of the time a session gets a new, random ending instead.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room,
			       unsigned int seed)
{
	size_t at = rand_r(&seed) % (length + 1);

	if (rand_r(&seed) % 2)
		return LLVMFuzzerMutate(bytes, length, room);
	length = at + rand_r(&seed) % (room - at + 1);
	while (at < length)
		bytes[at++] = rand_r(&seed);
	return length;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	next = bytes;
	end = bytes + length;
	fail_allocation(0);
	fuzz();
	return 0;
}
