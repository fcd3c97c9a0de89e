/* SPDX-License-Identifier: MIT */
/*
 * Completions. Each is reported once: by tgw_poll(), or by tgw_test() or
 * tgw_wait() on its request.
 */
#include <tagwire.h>

#ifndef TAGWIRE_COMPLETION_H
#define TAGWIRE_COMPLETION_H

/**
 * tgw_deadline() - compute a deadline
 *
 * Deadlines are CLOCK_MONOTONIC in nanoseconds, so one can serve several waits.
 * TGW_FOREVER never passes, and 0 always has.
 *
 * Threads: Safe at any time.
 *
 * Return: The deadline, or TGW_FOREVER if it does not fit.
 */
uint64_t tgw_deadline(uint64_t nanoseconds_from_now);

/**
 * tgw_poll() - take completions
 *
 * tgw_poll() submits what TGW_MORE has left, runs the handlers that are due, and
 * copies up to @count completions, oldest first. It never sleeps. tgw_peek() does
 * the same, but leaves them to be reported.
 *
 * Buffers: An operation's request and buffers are the caller's again once
 * tgw_poll() has returned its completion.
 *
 * Return: How many completions it has copied.
 */
TGW_INLINE int tgw_poll(struct tgw_endpoint *ep,
			struct tgw_completion *completions, unsigned int count);
int tgw_peek(struct tgw_endpoint *ep, struct tgw_completion *completions,
	     unsigned int count);

/**
 * tgw_oldest() - take completions without a copy
 *
 * tgw_oldest() shows the oldest completion that has been found, and looks for no
 * more: a tgw_poll() of 0 does that. tgw_consume() reports that completion, which
 * must exist.
 *
 * Buffers: tgw_consume() may free the completion.
 *
 * Return: The completion, or NULL.
 */
TGW_INLINE const struct tgw_completion *tgw_oldest(struct tgw_endpoint *ep);
TGW_INLINE void tgw_consume(struct tgw_endpoint *ep);

/**
 * tgw_wait() - wait for one request
 *
 * tgw_wait() spins and then sleeps until @request has completed or @deadline has
 * passed. Signals do not end it, and other completions are kept. tgw_test() only
 * looks. For both, a NULL request is done.
 *
 * Buffers: A struct tgw_request needs no set-up, and stays in place until one of
 * these has returned its status, or tgw_poll() its completion. Then its member
 * completion is valid, and it and the operation's buffers are the caller's again.
 *
 * Return: The request's status, or one of these, which no operation ends with.
 * -EINPROGRESS: From tgw_test(): it has not completed.
 * -ETIMEDOUT: From tgw_wait(): likewise.
 */
TGW_INLINE int tgw_test(struct tgw_endpoint *ep, struct tgw_request *request);
TGW_INLINE int tgw_wait(struct tgw_endpoint *ep, struct tgw_request *request,
			uint64_t deadline);

/**
 * tgw_wait_any() - wait for any completion
 *
 * tgw_wait_any() spins and then sleeps until tgw_poll() has something or a
 * callback has run. Signals do not end it. tgw_wake() ends the current or next
 * such wait, or sleep on the descriptor.
 *
 * Threads: tgw_wake() is safe at any time. Otherwise one thread at a time may use
 * an endpoint.
 *
 * Return: 0, or a negative errno.
 * -ETIMEDOUT: @deadline has passed.
 * -EINTR: tgw_wake() was called.
 * -ESHUTDOWN: The endpoint has been shut down.
 */
int tgw_wait_any(struct tgw_endpoint *ep, uint64_t deadline);
int tgw_wake(struct tgw_endpoint *ep);

/**
 * tgw_arm() - sleep in poll or epoll
 *
 * tgw_fd() gives a descriptor for an event loop to watch for input; do not read
 * or close it. Call tgw_arm() before each sleep. The descriptor can be readable
 * with nothing to poll.
 *
 * Threads: tgw_fd() and sleeping on the descriptor are safe at any time.
 * Otherwise one thread at a time may use an endpoint.
 *
 * Return: tgw_arm() returns 0 if the descriptor will become readable with the
 * next completion, or a negative errno.
 * -EAGAIN: There is one to poll already, or a callback has run or is due.
 * -ESHUTDOWN: The endpoint has been shut down.
 */
int tgw_fd(const struct tgw_endpoint *ep);
int tgw_arm(struct tgw_endpoint *ep);

/**
 * tgw_flush() - wait for earlier operations
 *
 * tgw_post_flush() completes, and tgw_flush() returns, when every earlier
 * operation to @peer, or to all for TGW_PEER_ANY, has finished: messages have
 * reached the receiving endpoint, puts and atomics are visible there, and gets
 * here. They leave out what a counter still holds. A flush fails if a peer died
 * with an operation that is not known to have arrived. A flush of all reports
 * each such peer only once.
 *
 * Buffers: Those of the earlier operations without a request are free afterwards.
 *
 * Return: 0, from tgw_flush() the flush's status, or one of these.
 * -EINVAL: @request is NULL.
 * -EBADSLT: No peer has this number.
 * -ESHUTDOWN: The endpoint has been shut down.
 */
int tgw_post_flush(struct tgw_endpoint *ep, uint32_t peer,
		   struct tgw_request *request, void *context);
int tgw_flush(struct tgw_endpoint *ep, uint32_t peer);

#endif /* TAGWIRE_COMPLETION_H */
