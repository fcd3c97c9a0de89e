// SPDX-License-Identifier: MIT
#include <endian.h>
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "perf_data.h"

/* Depends on every bit of @seed and @offset, even in its first byte. */
static uint64_t pattern(uint64_t seed, size_t offset)
{
	uint64_t word =
		(seed * 0x9e3779b97f4a7c15 + offset) * 0xd6e8feb86659fd93;

	return htole64(word ^ word >> 32);
}

void perf_fill(void *buffer, size_t size, uint64_t seed)
{
	uint64_t *word = buffer;

	for (size_t offset = 0; offset < size; offset += sizeof(*word))
		*word++ = pattern(seed, offset);
}

void perf_verify(const void *buffer, size_t size, uint64_t received,
		 uint64_t seed)
{
	const uint64_t *word = buffer;

	if (received != size)
		errx(1, "a message of %zu bytes arrived with %" PRIu64, size,
		     received);
	for (size_t offset = 0; offset < size;
	     offset += sizeof(*word), word++) {
		uint64_t expected = pattern(seed, offset);
		size_t left = size - offset;

		if (left < sizeof(*word) ? memcmp(word, &expected, left) :
					   *word != expected)
			errx(1, "a message of %zu bytes is wrong at offset %zu",
			     size, offset);
	}
}
