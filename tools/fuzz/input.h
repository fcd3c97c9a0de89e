/* SPDX-License-Identifier: MIT */
/*
 * A fuzzer's input as a series of choices. Past its end every choice is zero, so
 * any bytes make sense and no corpus is needed.
 */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((noreturn)) void fail_at(const char *file, int line,
				       const char *text);
#define require(condition) \
	((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))

/* Each fuzzer defines this. It runs once for each input. */
void fuzz(void);

bool input_left(void);
/* Takes up to 8 bytes. */
uint64_t input_bytes(size_t count);
/* Takes as few bytes as @bound needs. */
uint32_t input_below(uint32_t bound);
/* A number that changes with any byte that is left, and takes none. */
uint32_t input_hash(void);
/* Never true past the end. */
bool input_one_in(uint8_t count);
/* Changes one field of 1, 2, 4 or 8 bytes, mostly by little. */
void input_spoil(void *bytes, size_t length);

#define input_pick(...)                                     \
	({                                                  \
		const uint64_t choices[] = { __VA_ARGS__ }; \
		choices[input_below(COUNT_OF(choices))];    \
	})

/* The module's allocations. The @nth from now fails, unless that is 0. */
void fail_allocation(unsigned int nth);
bool allocation_fails(void);
void *fuzz_alloc(size_t size, bool zeroed);

/* Bytes that depend on @seed and on their place, which is @offset for the first. */
void pattern_fill(void *bytes, size_t length, uint32_t seed, size_t offset);
bool pattern_holds(const void *bytes, size_t length, uint32_t seed,
		   size_t offset);

#endif /* FUZZ_INPUT_H */
