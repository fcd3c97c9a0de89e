/* SPDX-License-Identifier: MIT */
/*
 * tools/shim stands in for the kernel's headers where the module's own sources
 * are compiled for user space.
 */
#ifndef TGW_SHIM_TYPES_H
#define TGW_SHIM_TYPES_H

#include_next <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define u8 __u8
#define u16 __u16
#define u32 __u32
#define u64 __u64
#define s8 __s8
#define s32 __s32
#define s64 __s64

#endif /* TGW_SHIM_TYPES_H */
