/* SPDX-License-Identifier: MIT */
/* Counters of finished operations, and operations that wait for one. */
#include <tagwire.h>

#ifndef TAGWIRE_COUNTER_H
#define TAGWIRE_COUNTER_H

/**
 * tgw_counter_open() - open or close a counter
 *
 * tgw_counter_open() leaves a new counter's number, which is never 0, in
 * *@counter. It belongs to this endpoint, and starts at zero. After
 * tgw_counter_close(), what it held completes with -ECANCELED.
 *
 * Return: 0, or a negative errno.
 * -ENOSPC: counters_max are open.
 * -ENXIO: No counter has this number.
 * -EBUSY: It still counts for a region.
 */
int tgw_counter_open(struct tgw_endpoint *ep, uint32_t *counter);
int tgw_counter_close(struct tgw_endpoint *ep, uint32_t counter);

/**
 * tgw_counter_bind() - choose what a counter counts
 *
 * After tgw_counter_bind(), @counter counts the @events that finish, signalled or
 * not, in place of any other; 0 ends that. Bind before posting what is to be
 * counted. Messages whose send or receive is counted cost a system call.
 *
 * tgw_counter_bind_region() does the same for the two remote events in one region,
 * besides the endpoint's count.
 *
 * Flags: TGW_COUNT_*
 *
 * Return: 0, or a negative errno.
 * -ENXIO: No counter has this number.
 * -EINVAL: @events has one that cannot be counted here.
 * -ENOKEY: No region has this key.
 */
int tgw_counter_bind(struct tgw_endpoint *ep, uint32_t counter,
		     unsigned int events);
int tgw_counter_bind_region(struct tgw_endpoint *ep, uint32_t counter,
			    unsigned int events, uint64_t key);

/**
 * tgw_counter_value() - read a counter
 *
 * tgw_counter_value() counts the operations that succeeded, and
 * tgw_counter_errors() the others. Both read mapped memory, submit nothing, and
 * run no handlers.
 *
 * Threads: Safe at any time.
 *
 * Return: The count, which means nothing unless the counter is open.
 */
uint64_t tgw_counter_value(const struct tgw_endpoint *ep, uint32_t counter);
uint64_t tgw_counter_errors(const struct tgw_endpoint *ep, uint32_t counter);

/**
 * tgw_counter_add() - change a counter
 *
 * tgw_counter_add() and tgw_counter_set() change the value, which starts the
 * triggered operations whose thresholds it reaches. tgw_counter_add_errors() and
 * tgw_counter_set_errors() change the error count, which starts none.
 *
 * Return: 0, or a negative errno.
 * -ENXIO: No counter has this number.
 */
int tgw_counter_add(struct tgw_endpoint *ep, uint32_t counter, uint64_t value);
int tgw_counter_set(struct tgw_endpoint *ep, uint32_t counter, uint64_t value);
int tgw_counter_add_errors(struct tgw_endpoint *ep, uint32_t counter,
			   uint64_t errors);
int tgw_counter_set_errors(struct tgw_endpoint *ep, uint32_t counter,
			   uint64_t errors);

/**
 * tgw_counter_wait() - wait for a count
 *
 * tgw_counter_wait() returns once the value is at least @threshold. Counts below
 * that do not wake the caller.
 *
 * tgw_counter_watch() is for poll and epoll: a count that leaves the value at
 * @threshold or more, and any error, make an armed descriptor readable. A
 * @threshold of 0 ends that, and so does tgw_counter_wait(). Read the counter
 * after tgw_arm() and before the sleep.
 *
 * Return: 0, or a negative errno.
 * -EIO: The value is below @threshold, and the error count is not zero.
 * -ETIMEDOUT: @deadline has passed.
 * -ENXIO: No counter has this number.
 */
int tgw_counter_wait(struct tgw_endpoint *ep, uint32_t counter,
		     uint64_t threshold, uint64_t deadline);
int tgw_counter_watch(struct tgw_endpoint *ep, uint32_t counter,
		      uint64_t threshold);

/**
 * tgw_set_trigger() - make an operation wait for a counter
 *
 * Prepares @request for one send, put, get or atomic with TGW_TRIGGERED. The
 * module starts that once the value is at least @threshold: lower thresholds
 * first, and equal ones in the order of posting. If @counter is not open, the
 * operation completes with -ENXIO.
 *
 * Buffers: The operation's are read only when it starts, however short they are.
 *
 * Threads: It touches only @request.
 */
void tgw_set_trigger(struct tgw_request *request, uint32_t counter,
		     uint64_t threshold);

#endif /* TAGWIRE_COUNTER_H */
