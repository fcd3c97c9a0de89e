// SPDX-License-Identifier: MIT
/*
 * Counters and triggers.
 */
#include "private.h"

static bool is_open(const struct endpoint *ep, uint32_t counter)
{
	return counter < ep->setup.counters && ep->open_counters[counter];
}

static int call(struct tgw_endpoint *ep, uint32_t action, uint32_t counter,
		uint32_t events, uint64_t value)
{
	struct tgw_counter_call call = { sizeof(call), action, counter, events,
					 value };

	return tgw_call(endpoint_of(ep), TGW_IOC_COUNTER, &call);
}

int tgw_counter_open(struct tgw_endpoint *fast, uint32_t *counter)
{
	struct tgw_counter_call call = { .size = sizeof(call),
					 .action = TGW_COUNTER_OPEN };
	struct endpoint *ep = endpoint_of(fast);
	int err = counter ? tgw_call(ep, TGW_IOC_COUNTER, &call) : -EINVAL;

	if (err)
		return err;
	ep->open_counters[call.counter] = true;
	*counter = call.counter;
	return 0;
}

/* The kernel cannot count what bypasses it. */
static void note_binding(struct endpoint *ep, uint32_t counter,
			 unsigned int events)
{
	uint32_t i;

	for (i = 0; i < COUNT_KINDS; i++)
		if (events >> i & 1)
			ep->bound[i] = counter;
	ep->counted = counter ? ep->counted | events : ep->counted & ~events;
	if (counter && events & TGW_COUNT_SEND)
		for (i = 0; i < ep->fast.outlet_count; i++)
			ep->fast.outlets[i].limit = 0;
}

int tgw_counter_close(struct tgw_endpoint *fast, uint32_t counter)
{
	int err = call(fast, TGW_COUNTER_CLOSE, counter, 0, 0);
	struct endpoint *ep = endpoint_of(fast);
	uint32_t i;

	if (err)
		return err;
	ep->open_counters[counter] = false;
	for (i = 0; i < COUNT_KINDS; i++)
		if (ep->bound[i] == counter)
			note_binding(ep, 0, 1U << i);
	return 0;
}

int tgw_counter_bind(struct tgw_endpoint *ep, uint32_t counter,
		     unsigned int events)
{
	int err = call(ep, TGW_COUNTER_BIND, counter, events, 0);

	if (!err)
		note_binding(endpoint_of(ep), counter, events);
	return err;
}

int tgw_counter_bind_region(struct tgw_endpoint *ep, uint32_t counter,
			    unsigned int events, uint64_t key)
{
	return call(ep, TGW_COUNTER_BIND_REGION, counter, events, key);
}

/* A number that cannot be stands for 0, which stays at zero. */
static struct tgw_counter *shared(const struct tgw_endpoint *fast,
				  uint32_t counter)
{
	const struct endpoint *ep = (const struct endpoint *)fast;

	return &ep->counters[counter < ep->setup.counters ? counter : 0];
}

uint64_t tgw_counter_value(const struct tgw_endpoint *ep, uint32_t counter)
{
	/* (J): the work comes before its count. */
	return tgw_acquire(shared(ep, counter)->value);
}

uint64_t tgw_counter_errors(const struct tgw_endpoint *ep, uint32_t counter)
{
	return tgw_acquire(shared(ep, counter)->errors);
}

int tgw_counter_add(struct tgw_endpoint *ep, uint32_t counter, uint64_t value)
{
	return call(ep, TGW_COUNTER_ADD, counter, 0, value);
}

int tgw_counter_set(struct tgw_endpoint *ep, uint32_t counter, uint64_t value)
{
	return call(ep, TGW_COUNTER_SET, counter, 0, value);
}

int tgw_counter_add_errors(struct tgw_endpoint *ep, uint32_t counter,
			   uint64_t errors)
{
	return call(ep, TGW_COUNTER_ADD_ERRORS, counter, 0, errors);
}

int tgw_counter_set_errors(struct tgw_endpoint *ep, uint32_t counter,
			   uint64_t errors)
{
	return call(ep, TGW_COUNTER_SET_ERRORS, counter, 0, errors);
}

int tgw_counter_watch(struct tgw_endpoint *ep, uint32_t counter,
		      uint64_t threshold)
{
	if (!is_open(endpoint_of(ep), counter))
		return -ENXIO;
	/* (J): the kernel reads it under the lock that arming takes. */
	tgw_release(shared(ep, counter)->wake_at, threshold);
	return 0;
}

int tgw_counter_wait(struct tgw_endpoint *ep, uint32_t counter,
		     uint64_t threshold, uint64_t deadline)
{
	struct waiter waiter = { .deadline = deadline };
	int err;

	do {
		tgw_progress(ep);
		/* Each time, as a handler may have closed it or waited for it. */
		err = tgw_counter_watch(ep, counter, threshold);
		if (err || tgw_counter_value(ep, counter) >= threshold)
			break;
		err = tgw_counter_errors(ep, counter) ?
			      -EIO :
			      tgw_await_change(endpoint_of(ep), &waiter, 0);
	} while (!err);
	tgw_counter_watch(ep, counter, 0);
	return err;
}

void tgw_set_trigger(struct tgw_request *request, uint32_t counter,
		     uint64_t threshold)
{
	/* Only receives have another use for it. See write_trigger(). */
	request->key = (struct tgw_key){ threshold, counter };
}
