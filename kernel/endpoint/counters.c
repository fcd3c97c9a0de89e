// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counters as the process sees them: their mapped copies, and TGW_IOC_COUNTER.
 */
#include "endpoint.h"
#include "proto/region.h"
#include "proto/upcalls.h"

void tgw_endpoint_show_counter(const struct tgw_counter_state *counter)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(counter->core);
	struct tgw_counter *shared = &ep->counters[counter->number];
	u64 wake_at = READ_ONCE(shared->wake_at);

	/* (J): the work comes before its count. */
	smp_store_release(&shared->errors, counter->errors);
	/* Likewise. */
	smp_store_release(&shared->value, counter->value);
	if (wake_at && (counter->errors || counter->value >= wake_at))
		ep->news = true;
}

static int open_counter(struct tgw_endpoint *ep, struct tgw_counter_call *call)
{
	struct tgw_counter_state *counter;

	if (call->events || call->value)
		return -EINVAL;
	counter = tgw_counter_open(&ep->core);
	if (IS_ERR(counter))
		return PTR_ERR(counter);
	call->counter = counter->number;
	WRITE_ONCE(ep->counters[counter->number].wake_at, 0);
	return 0;
}

static int bind_counter(struct tgw_core *core,
			struct tgw_counter_state *counter,
			const struct tgw_counter_call *call)
{
	struct tgw_region *region;

	if (call->action == TGW_COUNTER_BIND) {
		if (call->value || call->events >> TGW_COUNT_KINDS)
			return -EINVAL;
		tgw_counters_bind(&core->counters, counter, call->events);
		return 0;
	}
	if (call->events & ~TGW_COUNT_REMOTE)
		return -EINVAL;
	region = tgw_region_find(core, call->value);
	if (!region)
		return -ENOKEY;
	tgw_region_bind(core, region, counter, call->events);
	return 0;
}

static int change_counter(struct tgw_counter_state *counter,
			  const struct tgw_counter_call *call)
{
	u64 value = counter->value, errors = counter->errors;

	if (call->events)
		return -EINVAL;
	switch (call->action) {
	case TGW_COUNTER_CLOSE:
		return call->value ? -EINVAL : tgw_counter_close(counter);
	case TGW_COUNTER_ADD:
		value += call->value;
		break;
	case TGW_COUNTER_SET:
		value = call->value;
		break;
	case TGW_COUNTER_ADD_ERRORS:
		errors += call->value;
		break;
	default:
		errors = call->value;
	}
	tgw_counter_set(counter, value, errors);
	return 0;
}

int tgw_counters_call(struct tgw_endpoint *ep, struct tgw_counter_call *call)
{
	bool binds = call->action >= TGW_COUNTER_BIND;
	struct tgw_counter_state *counter;
	int err;

	if (!call->action || call->action > TGW_COUNTER_BIND_REGION)
		return -EINVAL;
	if (call->action == TGW_COUNTER_OPEN)
		return open_counter(ep, call);
	counter = tgw_counter_find(&ep->core.counters, call->counter);
	if (!counter && (call->counter || !binds))
		return -ENXIO;
	err = binds ? bind_counter(&ep->core, counter, call) :
		      change_counter(counter, call);
	tgw_wait_follow_counters(ep);
	return err;
}
