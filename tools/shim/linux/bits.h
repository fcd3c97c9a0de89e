/* SPDX-License-Identifier: MIT */
#ifndef TGW_SHIM_BITS_H
#define TGW_SHIM_BITS_H

#define BIT(number) (1UL << (number))
#define BIT_ULL(number) (1ULL << (number))

#endif /* TGW_SHIM_BITS_H */
