// SPDX-License-Identifier: MIT
#include <tagwire.h>

/* 128-bit FNV-1a, whose prime is 2^88 + 0x13b. Hosts must agree on it. */
#define BASIS_LOW 0x62b821756295c58dULL
#define BASIS_HIGH 0x6c62272e07bb0142ULL
#define PRIME_LOW 0x13b
#define PRIME_HIGH_SHIFT 24

void tgw_job_key(const void *bytes, size_t length, uint64_t key[2])
{
	uint64_t low = BASIS_LOW, high = BASIS_HIGH, carry;
	const uint8_t *byte = bytes;

	while (length--) {
		low ^= *byte++;
		carry = (low >> 32) * PRIME_LOW +
			((low & UINT32_MAX) * PRIME_LOW >> 32);
		high = high * PRIME_LOW + (low << PRIME_HIGH_SHIFT) +
		       (carry >> 32);
		low *= PRIME_LOW;
	}
	key[0] = low || high ? low : 1;
	key[1] = high;
}
