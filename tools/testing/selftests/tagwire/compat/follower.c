// SPDX-License-Identifier: MIT
/* Built for 32 bits. It takes over from a follower, whose way is its argument. */
#include <stdlib.h>
#include <unistd.h>

#include "converse.h"

int main(int argc, char **argv)
{
	struct side self = { .out = STDOUT_FILENO };

	require_equal(2, argc);
	set_process_name("32-bit follower");
	self.way = strtol(argv[1], NULL, 10);
	converse(&self);
	part(&self);
	return 0;
}
