/* SPDX-License-Identifier: MIT */
#ifndef SUPPORT_COUNTER_H
#define SUPPORT_COUNTER_H

#include "side.h"

/* A new counter of the endpoint's @events, which may be none. */
uint32_t open_counter(struct side *self, unsigned int events);
/* Waits for it to reach @value, and lets the library do nothing meanwhile. */
void await_count(struct side *self, uint32_t counter, uint64_t value);
/* tgw_counter_wait(), which must end with @status within PATIENCE. */
void await_threshold(struct side *self, uint32_t counter, uint64_t threshold,
		     int status);

#define require_counts(self, counter, value, errors)                   \
	(require_equal(value, tgw_counter_value((self)->ep, counter)), \
	 require_equal(errors, tgw_counter_errors((self)->ep, counter)))

#endif /* SUPPORT_COUNTER_H */
