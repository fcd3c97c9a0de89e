// SPDX-License-Identifier: MIT
#include "counter.h"

uint32_t open_counter(struct side *self, unsigned int events)
{
	uint32_t counter;

	require_equal(0, tgw_counter_open(self->ep, &counter));
	require(counter);
	require_counts(self, counter, 0, 0);
	if (events)
		require_equal(0, tgw_counter_bind(self->ep, counter, events));
	return counter;
}

void await_count(struct side *self, uint32_t counter, uint64_t value)
{
	eventually(tgw_counter_value(self->ep, counter) >= value);
}

void await_threshold(struct side *self, uint32_t counter, uint64_t threshold,
		     int status)
{
	uint64_t deadline = soon();

	require_equal(status,
		      tgw_counter_wait(self->ep, counter, threshold, deadline));
	require(now() < deadline);
}
