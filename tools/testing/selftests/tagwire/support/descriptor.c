// SPDX-License-Identifier: MIT
#include <poll.h>

#include "descriptor.h"

bool readable_within(struct side *self, uint64_t nanoseconds)
{
	struct pollfd fd = { .fd = tgw_fd(self->ep), .events = POLLIN };

	require(poll(&fd, 1, nanoseconds / MILLISECOND) >= 0);
	return fd.revents & POLLIN;
}

void sleep_on_descriptor(struct side *self)
{
	if (!tgw_arm(self->ep))
		require(readable_within(self, PATIENCE));
	require_equal(0, tgw_poll(self->ep, NULL, 0));
}
