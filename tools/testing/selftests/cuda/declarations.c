// SPDX-License-Identifier: MIT
/*
 * Compiles only if every call and constant that tagwire declares for itself agrees
 * with NVIDIA's <cuda.h>: in type, in value, and in the name of the symbol.
 */
#include "double/double.h"

#include <cuda.h>

#define TEXT(name) #name

#define SAME_VALUE(ours, theirs, value) \
	_Static_assert((int)(ours) == (int)(theirs), "the value of " #theirs);

/* As an argument of TEXT, @theirs has become the symbol that <cuda.h> calls. */
#define SAME_CALL(ours, theirs, suffix, ...)                                    \
	_Static_assert(!__builtin_strcmp(TEXT(theirs), #theirs #suffix),        \
		       "the symbol of " #theirs);                               \
	_Static_assert(__builtin_types_compatible_p(typeof(theirs),             \
						    unsigned int(__VA_ARGS__)), \
		       "the type of " #theirs);

CUDA_CONSTANTS(SAME_VALUE)
PROGRAM_CONSTANTS(SAME_VALUE)
DOUBLE_CONSTANTS(SAME_VALUE)
CUDA_CALLS(SAME_CALL)
CUDA_OPTIONAL_CALLS(SAME_CALL)
PROGRAM_CALLS(SAME_CALL)
