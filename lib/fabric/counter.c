// SPDX-License-Identifier: MIT
/*
 * Counters: opening, reading and changing.
 */
#include <sched.h>
#include <stdlib.h>

#include "counter.h"

struct tally counter_refresh(struct counter *counter)
{
	struct tally total = counter->base;
	struct share *share;

	LIST_FOREACH(share, &counter->shares, in_counter) {
		/* A program that counts may never read a queue. */
		endpoint_drain(share->ep);
		share_sum(share, share_read(share), &total);
	}
	return total;
}

static uint64_t counter_read(struct fid_cntr *fid)
{
	struct counter *counter = object_of(fid, counter);
	uint64_t value;
	bool yield;

	domain_lock(counter->domain);
	value = counter_refresh(counter).value;
	yield = tgw_idler_note(&counter->idler,
			       value != counter->last_read.value);
	counter->last_read.value = value;
	domain_unlock(counter->domain);
	if (yield)
		sched_yield();
	return value;
}

static uint64_t counter_readerr(struct fid_cntr *fid)
{
	struct counter *counter = object_of(fid, counter);
	uint64_t errors;

	domain_lock(counter->domain);
	errors = counter_refresh(counter).errors;
	counter->last_read.errors = errors;
	domain_unlock(counter->domain);
	return errors;
}

static int counter_add(struct fid_cntr *fid, uint64_t value)
{
	struct counter *counter = object_of(fid, counter);
	int err;

	domain_lock(counter->domain);
	err = shares_add(counter, value, NULL);
	domain_unlock(counter->domain);
	return err;
}

static int counter_set(struct fid_cntr *fid, uint64_t value)
{
	struct counter *counter = object_of(fid, counter);
	struct share *share;
	int err, result = 0;

	domain_lock(counter->domain);
	counter->base.value = value;
	LIST_FOREACH(share, &counter->shares, in_counter) {
		err = tgw_counter_set(share->ep->native, share->number, value);
		result = result ?: err;
	}
	wake_if_armed(&counter->waker);
	domain_unlock(counter->domain);
	return result;
}

static int counter_adderr(struct fid_cntr *fid, uint64_t errors)
{
	struct counter *counter = object_of(fid, counter);

	domain_lock(counter->domain);
	counter->base.errors += errors;
	wake_if_armed(&counter->waker);
	domain_unlock(counter->domain);
	return 0;
}

static int counter_seterr(struct fid_cntr *fid, uint64_t errors)
{
	struct counter *counter = object_of(fid, counter);

	domain_lock(counter->domain);
	counter->base.errors += errors - counter_refresh(counter).errors;
	counter->last_read.errors = errors;
	wake_if_armed(&counter->waker);
	domain_unlock(counter->domain);
	return 0;
}

/* What still waits for it is cancelled. */
static int counter_close(struct fid *fid)
{
	struct counter *counter = object_of(fid, counter);
	struct share *share, *next;

	if (in_use(&counter->users))
		return -FI_EBUSY;
	domain_lock(counter->domain);
	for (share = LIST_FIRST(&counter->shares); share; share = next) {
		next = LIST_NEXT(share, in_counter);
		share_close(share);
	}
	domain_unlock(counter->domain);
	waker_close(&counter->waker);
	release(&counter->domain->users);
	free(counter);
	return 0;
}

static struct fi_ops counter_fid_ops =
	FID_OPS(counter_close, UNSUPPORTED, counter_control);

static struct fi_ops_cntr counter_ops = {
	.size = sizeof(counter_ops),
	.read = counter_read,
	.readerr = counter_readerr,
	.add = counter_add,
	.set = counter_set,
	.wait = counter_wait,
	.adderr = counter_adderr,
	.seterr = counter_seterr,
};

int counter_open(struct fid_domain *domain, struct fi_cntr_attr *attr,
		 struct fid_cntr **result, void *context)
{
	struct counter *counter;

	if (attr->events != FI_CNTR_EVENTS_COMP ||
	    !wait_object_fits(attr->wait_obj))
		return -FI_ENOSYS;
	if (attr->flags)
		return -FI_EBADFLAGS;
	counter = calloc(1, sizeof(*counter));
	if (!counter)
		return -FI_ENOMEM;
	counter->fid.fid =
		(struct fid){ FI_CLASS_CNTR, context, &counter_fid_ops };
	counter->fid.ops = &counter_ops;
	counter->has_wait_object = attr->wait_obj != FI_WAIT_NONE;
	counter->waker = CLOSED_WAKER;
	counter->poller.goal.value = 1;
	tgw_idler_init(&counter->idler);
	counter->domain = object_of(domain, domain);
	hold(&counter->domain->users);
	*result = &counter->fid;
	return 0;
}
