/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * CPU atomics on a process's memory. A code is a TGW_ATOMIC_CODE().
 */
#ifndef TGW_MEM_ATOMIC_H
#define TGW_MEM_ATOMIC_H

#include <linux/sizes.h>
#include <linux/tagwire_rings.h>
#include <linux/types.h>

#define TGW_ATOMIC_BYTES_MAX SZ_4K

static inline u8 tgw_atomic_operation(u32 code)
{
	return code;
}

static inline u32 tgw_atomic_type(u32 code)
{
	return code >> 8;
}

static inline size_t tgw_atomic_width(u32 code)
{
	return tgw_atomic_type(code) < TGW_UINT64 ? sizeof(u32) : sizeof(u64);
}

/* How many operands it takes for each integer. */
static inline unsigned int tgw_atomic_arity(u32 code)
{
	if (tgw_atomic_operation(code) == TGW_ATOMIC_READ)
		return 0;
	return tgw_atomic_operation(code) == TGW_ATOMIC_CSWAP ? 2 : 1;
}

/* Whether @code can act on @length bytes. */
bool tgw_atomic_is_valid(u32 code, u64 length, bool fetches);

/*
 * Acts on the aligned integer at @word, in full order. The other three need no
 * alignment, and @old may be NULL. Returns false, having done nothing, if others
 * keep changing the integer.
 */
bool tgw_atomic_apply(u32 code, void *word, const void *operand,
		      const void *compare, void *old);

#endif /* TGW_MEM_ATOMIC_H */
