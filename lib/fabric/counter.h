/* SPDX-License-Identifier: MIT */
/*
 * Counters. One belongs to a domain, and the library's belong to an endpoint. So
 * it has a share, which is one of the library's, in each endpoint that counts on
 * it or waits for it.
 *
 * A share holds the counter's base plus what its own endpoint has counted. The
 * share of the only endpoint that counts thus holds the whole value, and lets
 * the module trigger that endpoint's operations.
 */
#ifndef FABRIC_COUNTER_H
#define FABRIC_COUNTER_H

#include "provider.h"

struct tally {
	uint64_t value;
	uint64_t errors;
};

struct share {
	struct counter *counter;
	struct endpoint *ep;
	uint32_t number;
	/* While the counter is armed: the value to wake at, and the errors so far. */
	struct tally alarm;

	LIST_ENTRY(share) in_counter;
	LIST_ENTRY(share) in_endpoint;
};

/* It waits for @goal.value, or for the errors to differ from @goal.errors. */
struct sleeper {
	struct tally goal;

	LIST_ENTRY(sleeper) link;
};

struct counter {
	struct fid_cntr fid;
	struct domain *domain;
	unsigned int users; /* atomic: events that it is bound to */
	unsigned int region_bindings;
	/* The value is in every share. The errors, which trigger nothing, in none. */
	struct tally base;
	struct tally last_read;
	struct idler idler;
	bool has_wait_object;
	struct waker waker; /* opened when it is first needed */
	struct sleeper poller; /* of the last fi_trywait() */

	LIST_HEAD(, share) shares;
	LIST_HEAD(, sleeper) sleepers;
};

/* counter.c */
int counter_open(struct fid_domain *domain, struct fi_cntr_attr *attr,
		 struct fid_cntr **result, void *context);
/* Lets its endpoints make progress, and reads it. Needs the domain's lock. */
struct tally counter_refresh(struct counter *counter);

/* share.c, which needs the lock. */
struct tally share_read(const struct share *share);
/* Adds to @total what @share, which reads as @seen, has counted. */
void share_sum(const struct share *share, struct tally seen,
	       struct tally *total);
/* Adds to the base, and to every share but @except. */
int shares_add(struct counter *counter, uint64_t value,
	       const struct share *except);
/* Finds the endpoint's share, or opens it. */
int share_get(struct counter *counter, struct endpoint *ep,
	      struct share **result);
/* Moves what @share has counted to the base, and so to the other shares. */
int share_spread(struct share *share);
void share_close(struct share *share);
/* For an endpoint that closes or cannot be enabled. The counters keep its counts. */
void counters_detach(struct endpoint *ep);

/* binding.c */
void binding_add(struct binding *binding, struct counter *counter,
		 uint64_t flags);
void binding_release(struct binding *binding);
/* Whether the endpoint's events, or its peers' accesses, reach @counter. */
bool counts_on(const struct endpoint *ep, const struct counter *counter);
/* Opens the shares that binding_apply() needs. Both need the lock. */
int binding_prepare(const struct binding *binding, struct endpoint *ep);
/* Counts the endpoint's events, or those in its region with *@key. */
int binding_apply(const struct binding *binding, struct endpoint *ep,
		  const uint64_t *key);

/* trigger.c */
/* Whether an endpoint other than @ep has an operation that waits for @counter. */
bool triggers_elsewhere(const struct counter *counter,
			const struct endpoint *ep);

/* counter_wait.c */
int counter_control(struct fid *fid, int command, void *argument);
int counter_wait(struct fid_cntr *fid, uint64_t threshold, int timeout);
int counter_trywait(struct counter *counter);
/* Wakes those whose alarm in this endpoint is due. Needs the lock. */
void counters_notify(struct endpoint *ep);

#endif /* FABRIC_COUNTER_H */
