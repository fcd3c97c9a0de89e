// SPDX-License-Identifier: MIT
/* A 64-bit process and a 32-bit one. */
#include "compat/converse.h"
#include "pair.h"

PAIR_TEST(process_of_32_bits_talks_to_one_of_64)
{
	const char way[] = { '0' + self->way, 0 };

	if (self->leader) {
		converse(self);
		return;
	}
	execlp("follower32", "follower32", way, NULL);
	die("cannot run follower32 (%m)");
}
