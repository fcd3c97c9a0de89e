// SPDX-License-Identifier: MIT
/* The inline functions as symbols, for other languages and dlsym(). */
#define TGW_INLINE
#include <tagwire.h>
