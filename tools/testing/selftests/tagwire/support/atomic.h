/* SPDX-License-Identifier: MIT */
/* What atomics must do, in plain C. Values of 32 bits are widened with zeros. */
#ifndef SUPPORT_ATOMIC_H
#define SUPPORT_ATOMIC_H

#include <stddef.h>
#include <stdint.h>

size_t width_of(uint32_t type);
/* The caller drops a carry out of 32 bits. */
uint64_t model_atomic(uint32_t operation, uint32_t type, uint64_t old,
		      uint64_t operand, uint64_t compare);

#endif /* SUPPORT_ATOMIC_H */
