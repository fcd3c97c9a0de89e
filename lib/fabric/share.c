// SPDX-License-Identifier: MIT
/*
 * The shares of a counter, as counter.h describes them.
 */
#include <stdlib.h>

#include "counter.h"

struct tally share_read(const struct share *share)
{
	const struct tgw_endpoint *native = share->ep->native;

	return (struct tally){ tgw_counter_value(native, share->number),
			       tgw_counter_errors(native, share->number) };
}

void share_sum(const struct share *share, struct tally seen,
	       struct tally *total)
{
	total->value += seen.value - share->counter->base.value;
	total->errors += seen.errors;
}

int shares_add(struct counter *counter, uint64_t value,
	       const struct share *except)
{
	struct share *share;
	int err, result = 0;

	if (!value)
		return 0;
	counter->base.value += value;
	LIST_FOREACH(share, &counter->shares, in_counter) {
		if (share == except)
			continue;
		err = tgw_counter_add(share->ep->native, share->number, value);
		result = result ?: err;
	}
	wake_if_armed(&counter->waker);
	return result;
}

int share_spread(struct share *share)
{
	struct counter *counter = share->counter;

	return shares_add(counter,
			  share_read(share).value - counter->base.value, share);
}

static int share_open(struct share *share)
{
	struct tgw_endpoint *native = share->ep->native;
	struct counter *counter = share->counter;
	int err = tgw_counter_open(native, &share->number);

	if (err)
		return err;
	err = tgw_counter_set(native, share->number, counter->base.value);
	if (!err)
		err = waker_watch(&counter->waker, share->ep);
	if (err) {
		tgw_counter_close(native, share->number);
		return err;
	}
	LIST_INSERT_HEAD(&counter->shares, share, in_counter);
	LIST_INSERT_HEAD(&share->ep->shares, share, in_endpoint);
	/* Whoever sleeps on the counter has not armed this endpoint. */
	wake_if_armed(&counter->waker);
	return 0;
}

int share_get(struct counter *counter, struct endpoint *ep,
	      struct share **result)
{
	struct share *share;
	int err;

	LIST_FOREACH(share, &counter->shares, in_counter) {
		if (share->ep == ep) {
			*result = share;
			return 0;
		}
	}
	share = malloc(sizeof(*share));
	if (!share)
		return -FI_ENOMEM;
	*share = (struct share){ .counter = counter, .ep = ep };
	err = share_open(share);
	if (err) {
		free(share);
		return err;
	}
	*result = share;
	return 0;
}

static void share_free(struct share *share)
{
	LIST_REMOVE(share, in_counter);
	LIST_REMOVE(share, in_endpoint);
	free(share);
}

void share_close(struct share *share)
{
	if (!is_inherited(share->ep))
		tgw_counter_close(share->ep->native, share->number);
	share_free(share);
}

static void hand_over(struct share *share)
{
	struct counter *counter = share->counter;

	share_spread(share);
	counter->base.errors += share_read(share).errors;
	waker_unwatch(&counter->waker, share->ep);
	wake_if_armed(&counter->waker);
}

void counters_detach(struct endpoint *ep)
{
	struct share *share, *next;

	for (share = LIST_FIRST(&ep->shares); share; share = next) {
		next = LIST_NEXT(share, in_endpoint);
		if (!is_inherited(ep))
			hand_over(share);
		/* What it holds is left to the shutdown, which reports nothing. */
		if (ep->enabled)
			share_free(share);
		else
			share_close(share);
	}
}
