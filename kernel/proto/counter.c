// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "peer.h"
#include "trigger.h"
#include "upcalls.h"

static_assert(BIT(TGW_COUNT_KINDS - 1) == TGW_COUNT_REMOTE_WRITE);

void tgw_counters_init(struct tgw_counters *counters)
{
	xa_init_flags(&counters->table, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
}

void tgw_counters_destroy(struct tgw_counters *counters)
{
	struct tgw_counter_state *counter;
	unsigned long number;

	xa_for_each(&counters->table, number, counter)
		kfree(counter);
	xa_destroy(&counters->table);
}

u32 tgw_counters_event(const struct tgw_cqe *result, u16 flags)
{
	switch (result->opcode) {
	case TGW_OP_SEND:
	case TGW_OP_ACTIVE:
		return TGW_COUNT_SEND;
	case TGW_OP_RECV_CLAIMED:
		if (flags & TGW_SQE_DISCARD ||
		    tgw_key_class(&result->key) == TGW_CLASS_ACTIVE)
			return 0;
		fallthrough;
	case TGW_OP_RECV:
	case TGW_OP_RECV_PART:
		return TGW_COUNT_RECV;
	case TGW_OP_GET:
	case TGW_OP_FETCH:
		return TGW_COUNT_READ;
	case TGW_OP_PUT:
	case TGW_OP_ATOMIC:
		return TGW_COUNT_WRITE;
	default:
		return 0;
	}
}

void tgw_counter_set(struct tgw_counter_state *counter, u64 value, u64 errors)
{
	counter->value = value;
	counter->errors = errors;
	/* First, so that a post by whoever has seen the value comes after them. */
	tgw_triggers_release(counter);
	tgw_endpoint_show_counter(counter);
}

void tgw_counters_note(struct tgw_counters *counters, u32 event, int err)
{
	struct tgw_counter_state *counter;

	if (!(counters->events & event))
		return;
	counter = counters->bound[__ffs(event)];
	tgw_counter_set(counter, counter->value + !err,
			counter->errors + !!err);
}

void tgw_counters_bind(struct tgw_counters *counters,
		       struct tgw_counter_state *counter, u32 events)
{
	unsigned int kind;

	for (kind = 0; kind < TGW_COUNT_KINDS; kind++)
		if (events & BIT(kind))
			counters->bound[kind] = counter;
	WRITE_ONCE(counters->events, counter ? counters->events | events :
					       counters->events & ~events);
}

struct tgw_counter_state *tgw_counter_open(struct tgw_core *core)
{
	struct tgw_counter_state *counter = kzalloc(sizeof(*counter), TGW_GFP);
	int err;

	if (!counter)
		return ERR_PTR(-ENOMEM);
	err = xa_alloc(&core->counters.table, &counter->number, counter,
		       XA_LIMIT(1, TGW_COUNTERS - 1), TGW_GFP);
	if (err) {
		kfree(counter);
		return ERR_PTR(err == -EBUSY ? -ENOSPC : err);
	}
	counter->core = core;
	counter->triggers = RB_ROOT_CACHED;
	tgw_endpoint_show_counter(counter);
	return counter;
}

int tgw_counter_close(struct tgw_counter_state *counter)
{
	struct tgw_counters *counters = &counter->core->counters;
	unsigned int kind;

	if (counter->regions)
		return -EBUSY;
	for (kind = 0; kind < TGW_COUNT_KINDS; kind++)
		if (counters->bound[kind] == counter)
			tgw_counters_bind(counters, NULL, BIT(kind));
	tgw_triggers_cancel_all(counter);
	xa_erase(&counters->table, counter->number);
	kfree(counter);
	return 0;
}
