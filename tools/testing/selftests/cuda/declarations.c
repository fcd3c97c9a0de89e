// SPDX-License-Identifier: MIT
/*
 * Compiles only if every call and constant that tagwire declares for itself agrees
 * with NVIDIA's <cuda.h>: in type, in value, and in the name of the symbol.
 */
#include <cuda.h>

#include "double/double.h"

#define TEXT(name) #name
#define ASSERT(condition, text)                  \
	sizeof(struct {                          \
		_Static_assert(condition, text); \
		int unused;                      \
	})

#define SAME_VALUE(name, value) ASSERT((name) == (value), "the value of " #name)

/* As an argument of TEXT, an outdated @symbol becomes the current one. */
#define SAME_CALL(member, symbol)                                       \
	ASSERT(!__builtin_strcmp(TEXT(symbol), #symbol) &&              \
		       __builtin_types_compatible_p(typeof(symbol),     \
						    typeof(*(member))), \
	       "the declaration of " #symbol)

void check_library(const struct driver *calls)
{
	(void)(size_t[]){ CUDA_CONSTANTS(SAME_VALUE), CUDA_CALLS(SAME_CALL),
			  CUDA_OPTIONAL_CALLS(SAME_CALL) };
}

void check_tests(const struct program_calls *calls)
{
	(void)(size_t[]){ PROGRAM_CONSTANTS(SAME_VALUE),
			  DOUBLE_CONSTANTS(SAME_VALUE),
			  PROGRAM_CALLS(SAME_CALL) };
}
