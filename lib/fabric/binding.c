// SPDX-License-Identifier: MIT
/*
 * Which counter counts which event of an endpoint or a region.
 */
#include "counter.h"

static const struct {
	uint64_t flag;
	unsigned int native;
} events[EVENT_COUNT] = {
	{ FI_SEND, TGW_COUNT_SEND },
	{ FI_RECV, TGW_COUNT_RECV },
	{ FI_READ, TGW_COUNT_READ },
	{ FI_WRITE, TGW_COUNT_WRITE },
	{ FI_REMOTE_READ, TGW_COUNT_REMOTE_READ },
	{ FI_REMOTE_WRITE, TGW_COUNT_REMOTE_WRITE },
};

void binding_add(struct binding *binding, struct counter *counter,
		 uint64_t flags)
{
	size_t i;

	binding->events |= flags;
	for (i = 0; i < EVENT_COUNT; i++) {
		if (flags & events[i].flag) {
			binding->counters[i] = counter;
			hold(&counter->users);
		}
	}
}

void binding_release(struct binding *binding)
{
	size_t i;

	for (i = 0; i < EVENT_COUNT; i++)
		if (binding->counters[i])
			release(&binding->counters[i]->users);
}

bool counts_on(const struct endpoint *ep, const struct counter *counter)
{
	size_t i;

	for (i = 0; i < EVENT_COUNT; i++)
		if (ep->binding.counters[i] == counter)
			return true;
	return counter->region_bindings && ep->caps & REMOTE_EVENTS;
}

int binding_prepare(const struct binding *binding, struct endpoint *ep)
{
	struct counter *counter;
	struct share *share;
	int err = 0;
	size_t i;

	for (i = 0; i < EVENT_COUNT && !err; i++) {
		counter = binding->counters[i];
		if (!counter)
			continue;
		/* That operation would never learn of what is counted here. */
		if (triggers_elsewhere(counter, ep))
			return -FI_EBUSY;
		err = share_get(counter, ep, &share);
	}
	return err;
}

static int bind_event(struct counter *counter, unsigned int event,
		      struct endpoint *ep, const uint64_t *key)
{
	struct share *share;
	int err = share_get(counter, ep, &share);

	if (err)
		return err;
	if (key)
		return tgw_counter_bind_region(ep->native, share->number, event,
					       *key);
	return tgw_counter_bind(ep->native, share->number, event);
}

int binding_apply(const struct binding *binding, struct endpoint *ep,
		  const uint64_t *key)
{
	int err = 0;
	size_t i;

	for (i = 0; i < EVENT_COUNT && !err; i++)
		if (binding->counters[i])
			err = bind_event(binding->counters[i], events[i].native,
					 ep, key);
	return err;
}
