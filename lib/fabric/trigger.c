// SPDX-License-Identifier: MIT
/*
 * Triggered operations. The module holds each one on its endpoint's share of the
 * counter, so no other endpoint may count on that. All of this needs the
 * domain's lock.
 */
#include <rdma/fi_trigger.h>

#include "counter.h"

/* Makes sure that the share of @ep has the counter's whole value, and keeps it. */
static int concentrate(struct counter *counter, const struct endpoint *ep)
{
	struct share *share;
	int err;

	LIST_FOREACH(share, &counter->shares, in_counter) {
		if (share->ep == ep)
			continue;
		if (counts_on(share->ep, counter)) {
			FI_WARN(&provider, FI_LOG_CNTR,
				"a counter cannot trigger while it counts for another endpoint\n");
			return -FI_EOPNOTSUPP;
		}
		/* It may have counted for a region that has been closed. */
		err = share_spread(share);
		if (err)
			return err;
	}
	return 0;
}

int trigger_prepare(struct endpoint *ep, struct op *op)
{
	const struct fi_triggered_context *context = op->entry.op_context;
	const struct fi_trigger_threshold *when;
	struct counter *counter;
	struct share *share;
	int err;

	if (!context)
		return -FI_EINVAL;
	if (context->event_type != FI_TRIGGER_THRESHOLD)
		return -FI_ENOSYS;
	when = &context->trigger.threshold;
	if (!when->cntr || when->cntr->fid.fclass != FI_CLASS_CNTR)
		return -FI_EINVAL;
	counter = object_of(when->cntr, counter);
	if (counter->domain != ep->domain)
		return -FI_EDOMAIN;
	err = concentrate(counter, ep) ?: share_get(counter, ep, &share);
	if (err)
		return err;
	tgw_set_trigger(&op->request, share->number, when->threshold);

	/* With no queue, a reader does not take it for a plain send. */
	op->entry.flags |= FI_TRIGGER;
	op->trigger = counter;
	op->trigger_cq = op->cq;
	op->cq = NULL;
	return 0;
}

void trigger_finish(struct endpoint *ep, struct op *op)
{
	TAILQ_REMOVE(&ep->triggered, op, link);
	op->entry.flags &= ~FI_TRIGGER;
	op->cq = op->trigger_cq;
}

bool triggers_elsewhere(const struct counter *counter,
			const struct endpoint *ep)
{
	const struct share *share;
	const struct op *op;

	LIST_FOREACH(share, &counter->shares, in_counter) {
		if (share->ep == ep)
			continue;
		/* What has finished stays on the list until it is filed. */
		endpoint_drain(share->ep);
		TAILQ_FOREACH(op, &share->ep->triggered, link)
			if (op->trigger == counter)
				return true;
	}
	return false;
}
