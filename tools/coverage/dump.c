// SPDX-License-Identifier: MIT
/*
 * Most processes of the tests end with _exit(), which would lose their counts. So
 * the coverage build makes that a quick_exit(), and links this into every program
 * and library, each of which has its own copy of libgcov.
 */
#include <gcov.h>
#include <stdlib.h>

__attribute__((constructor)) static void dump_at_quick_exit(void)
{
	at_quick_exit(__gcov_dump);
}
