/* SPDX-License-Identifier: MIT */
#ifndef TGW_SHIM_BUILD_BUG_H
#define TGW_SHIM_BUILD_BUG_H

#include <assert.h>

#undef static_assert
#define static_assert(condition) _Static_assert(condition, #condition)

#endif /* TGW_SHIM_BUILD_BUG_H */
