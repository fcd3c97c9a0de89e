// SPDX-License-Identifier: MIT
#include <linux/tagwire_rings.h>
#include <stdbool.h>

#include "atomic.h"

size_t width_of(uint32_t type)
{
	return type == TGW_UINT32 || type == TGW_INT32 ? 4 : 8;
}

static bool is_less(uint32_t type, uint64_t a, uint64_t b)
{
	if (type == TGW_INT32)
		return (int32_t)a < (int32_t)b;
	return type == TGW_INT64 ? (int64_t)a < (int64_t)b : a < b;
}

uint64_t model_atomic(uint32_t operation, uint32_t type, uint64_t old,
		      uint64_t operand, uint64_t compare)
{
	switch (operation) {
	case TGW_ATOMIC_ADD:
		return old + operand;
	case TGW_ATOMIC_AND:
		return old & operand;
	case TGW_ATOMIC_OR:
		return old | operand;
	case TGW_ATOMIC_XOR:
		return old ^ operand;
	case TGW_ATOMIC_MIN:
		return is_less(type, operand, old) ? operand : old;
	case TGW_ATOMIC_MAX:
		return is_less(type, old, operand) ? operand : old;
	case TGW_ATOMIC_SWAP:
		return operand;
	case TGW_ATOMIC_CSWAP:
		return old == compare ? operand : old;
	default:
		return old;
	}
}
