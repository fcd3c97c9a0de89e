/* SPDX-License-Identifier: MIT */
/*
 * Counters of finished operations, and operations that wait for one. A counter
 * belongs to one endpoint, and its number is never 0. An unknown one is -ENXIO.
 */
#include <tagwire.h>

#ifndef TAGWIRE_COUNTER_H
#define TAGWIRE_COUNTER_H

/* It starts at zero. -ENOSPC beyond counters_max. */
int tgw_counter_open(struct tgw_endpoint *ep, uint32_t *counter);
/* What it holds completes with -ECANCELED. -EBUSY while it counts for a region. */
int tgw_counter_close(struct tgw_endpoint *ep, uint32_t counter);

/*
 * From now on @counter counts the @events (TGW_COUNT_*) that finish, signalled
 * or not, in place of any other; 0 ends that. Bind before posting what is to be
 * counted. Messages whose send or receive is counted cost a system call.
 */
int tgw_counter_bind(struct tgw_endpoint *ep, uint32_t counter,
		     unsigned int events);
/* The same for TGW_COUNT_REMOTE_* in one region, besides the endpoint's count. */
int tgw_counter_bind_region(struct tgw_endpoint *ep, uint32_t counter,
			    unsigned int events, uint64_t key);

/* These two read mapped memory, are safe from any thread, and submit nothing. */
uint64_t tgw_counter_value(const struct tgw_endpoint *ep, uint32_t counter);
uint64_t tgw_counter_errors(const struct tgw_endpoint *ep, uint32_t counter);

int tgw_counter_add(struct tgw_endpoint *ep, uint32_t counter, uint64_t value);
int tgw_counter_set(struct tgw_endpoint *ep, uint32_t counter, uint64_t value);
int tgw_counter_add_errors(struct tgw_endpoint *ep, uint32_t counter,
			   uint64_t errors);
int tgw_counter_set_errors(struct tgw_endpoint *ep, uint32_t counter,
			   uint64_t errors);

/*
 * 0 once the value is at least @threshold; else -EIO while the error count is
 * not zero, or -ETIMEDOUT. Counts below the threshold do not wake the caller.
 */
int tgw_counter_wait(struct tgw_endpoint *ep, uint32_t counter,
		     uint64_t threshold, uint64_t deadline);
/*
 * For poll and epoll: a count that leaves the value at @threshold or more, and
 * any error, make an armed descriptor readable; 0 ends that, and so does
 * tgw_counter_wait(). Read the counter after tgw_arm() and before the sleep.
 */
int tgw_counter_watch(struct tgw_endpoint *ep, uint32_t counter,
		      uint64_t threshold);

/*
 * Prepares @request for one send, put, get or atomic with TGW_TRIGGERED. The
 * module starts that, and only then reads its buffer, once the value is at least
 * @threshold: lower thresholds first, and equal ones in the order of posting.
 */
void tgw_set_trigger(struct tgw_request *request, uint32_t counter,
		     uint64_t threshold);

#endif /* TAGWIRE_COUNTER_H */
