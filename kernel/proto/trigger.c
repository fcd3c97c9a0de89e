// SPDX-License-Identifier: GPL-2.0-only
/*
 * A triggered operation is on its peer's list of them, and in its counter's tree.
 */
#include "limits.h"
#include "order.h"
#include "pair.h"
#include "trigger.h"

/* Triggers can set each other off. After this many, a worker carries on. */
#define STREAK_MAX 256

static struct tgw_op *op_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct tgw_op, send.trigger.node);
}

static struct tgw_op *first_held(const struct tgw_counter_state *counter)
{
	return op_of(rb_first_cached(&counter->triggers));
}

static bool comes_before(struct rb_node *a, const struct rb_node *b)
{
	return op_of(a)->send.trigger.threshold <
	       op_of(b)->send.trigger.threshold;
}

static struct tgw_op *take(struct tgw_op *op)
{
	rb_erase_cached(&op->send.trigger.node,
			&op->send.trigger.counter->triggers);
	list_del_init(&op->node);
	op->core->counters.triggers--;
	return op;
}

void tgw_triggers_release(struct tgw_counter_state *counter)
{
	u64 *triggered = &counter->core->stats[TGW_STAT_TRIGGERED];
	struct tgw_op *op;

	while ((op = first_held(counter)) &&
	       op->send.trigger.threshold <= counter->value) {
		tgw_order_post_soon(take(op), !(++*triggered % STREAK_MAX));
		cond_resched();
	}
}

int tgw_trigger_post(struct tgw_op *op, const struct tgw_trigger *trigger)
{
	struct tgw_counter_state *counter;
	struct tgw_peer *peer = op->peer;
	int err;

	counter = tgw_counter_find(&op->core->counters, trigger->counter);
	if (!counter)
		return -ENXIO;
	err = peer->send_error ?: tgw_pair_watch(peer);
	if (err)
		return err;
	if (trigger->threshold <= counter->value) {
		op->core->stats[TGW_STAT_TRIGGERED]++;
		tgw_order_post(op);
		return 0;
	}
	if (op->core->counters.triggers >= tgw_limit(triggers_per_endpoint))
		return -ENOSR;

	op->core->counters.triggers++;
	op->send.trigger.counter = counter;
	op->send.trigger.threshold = trigger->threshold;
	rb_add_cached(&op->send.trigger.node, &counter->triggers, comes_before);
	list_add_tail(&op->node, &peer->triggered);
	tgw_op_wait(op, TGW_WAIT_COUNTER);
	return 0;
}

bool tgw_trigger_cancel(struct tgw_core *core, u64 cookie)
{
	struct tgw_counter_state *counter;
	unsigned long number;
	struct tgw_op *op;

	xa_for_each(&core->counters.table, number, counter) {
		for (op = first_held(counter); op;
		     op = op_of(rb_next(&op->send.trigger.node))) {
			if (op->result.cookie == cookie) {
				tgw_op_end(take(op), -ECANCELED);
				return true;
			}
			cond_resched();
		}
	}
	return false;
}

void tgw_triggers_cancel_all(struct tgw_counter_state *counter)
{
	struct tgw_op *op;

	while ((op = first_held(counter))) {
		tgw_op_end(take(op), -ECANCELED);
		cond_resched();
	}
}

void tgw_triggers_purge(struct tgw_peer *peer, int err)
{
	struct tgw_op *op, *next;

	list_for_each_entry_safe(op, next, &peer->triggered, node) {
		tgw_op_end(take(op), err);
		cond_resched();
	}
}
