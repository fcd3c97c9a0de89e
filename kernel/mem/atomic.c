// SPDX-License-Identifier: GPL-2.0-only
#include <linux/atomic.h>
#include <linux/string.h>

#include "atomic.h"

/* The process could starve a loop that had no end. */
#define TRIES 128

bool tgw_atomic_is_valid(u32 code, u64 length, bool fetches)
{
	return tgw_atomic_operation(code) <= TGW_ATOMIC_READ &&
	       tgw_atomic_type(code) <= TGW_INT64 &&
	       (fetches || tgw_atomic_arity(code)) && length &&
	       length <= TGW_ATOMIC_BYTES_MAX &&
	       IS_ALIGNED(length, tgw_atomic_width(code));
}

static u64 load(const void *from, bool wide)
{
	u32 narrow;
	u64 value;

	if (wide) {
		memcpy(&value, from, sizeof(value));
		return value;
	}
	memcpy(&narrow, from, sizeof(narrow));
	return narrow;
}

static void store(void *to, bool wide, u64 value)
{
	u32 narrow = value;

	if (wide)
		memcpy(to, &value, sizeof(value));
	else
		memcpy(to, &narrow, sizeof(narrow));
}

static u64 read_word(void *word, bool wide)
{
	return wide ? atomic64_read_acquire(word) :
		      (u32)atomic_read_acquire(word);
}

static u64 add_to_word(void *word, bool wide, u64 value)
{
	return wide ? atomic64_fetch_add(value, word) :
		      (u32)atomic_fetch_add(value, word);
}

static u64 swap_word(void *word, bool wide, u64 value)
{
	return wide ? atomic64_xchg(word, value) :
		      (u32)atomic_xchg(word, value);
}

static u64 replace_word(void *word, bool wide, u64 expected, u64 value)
{
	return wide ? atomic64_cmpxchg(word, expected, value) :
		      (u32)atomic_cmpxchg(word, expected, value);
}

static bool is_less(u32 code, u64 a, u64 b)
{
	switch (tgw_atomic_type(code)) {
	case TGW_INT32:
		return (s32)a < (s32)b;
	case TGW_INT64:
		return (s64)a < (s64)b;
	default:
		return a < b;
	}
}

static u64 combine(u32 code, u64 old, u64 operand)
{
	switch (tgw_atomic_operation(code)) {
	case TGW_ATOMIC_AND:
		return old & operand;
	case TGW_ATOMIC_OR:
		return old | operand;
	case TGW_ATOMIC_XOR:
		return old ^ operand;
	case TGW_ATOMIC_MIN:
		return is_less(code, operand, old) ? operand : old;
	default:
		return is_less(code, old, operand) ? operand : old;
	}
}

static bool combine_word(u32 code, void *word, bool wide, u64 operand, u64 *old)
{
	u64 seen = read_word(word, wide);
	unsigned int tries;

	for (tries = 0; tries < TRIES; tries++) {
		*old = seen;
		seen = replace_word(word, wide, seen,
				    combine(code, seen, operand));
		if (seen == *old)
			return true;
	}
	return false;
}

bool tgw_atomic_apply(u32 code, void *word, const void *operand,
		      const void *compare, void *old)
{
	bool wide = tgw_atomic_width(code) == sizeof(u64);
	u64 value;

	switch (tgw_atomic_operation(code)) {
	case TGW_ATOMIC_READ:
		value = read_word(word, wide);
		break;
	case TGW_ATOMIC_ADD:
		value = add_to_word(word, wide, load(operand, wide));
		break;
	case TGW_ATOMIC_SWAP:
		value = swap_word(word, wide, load(operand, wide));
		break;
	case TGW_ATOMIC_CSWAP:
		value = replace_word(word, wide, load(compare, wide),
				     load(operand, wide));
		break;
	default:
		if (!combine_word(code, word, wide, load(operand, wide),
				  &value))
			return false;
	}
	if (old)
		store(old, wide, value);
	return true;
}
