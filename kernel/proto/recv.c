// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/signal.h>

#include "deliver.h"
#include "limits.h"
#include "pair.h"
#include "recv.h"
#include "trace.h"
#include "upcalls.h"

static bool is_urgent(const struct tgw_message *message)
{
	return message->flags & (TGW_MESSAGE_RENDEZVOUS | TGW_MESSAGE_SYNC);
}

static void hold(struct tgw_core *core, struct tgw_message *message)
{
	trace_tagwire_hold(message->peer, false, message->sequence, 0);
	core->stats[TGW_STAT_UNEXPECTED]++;
	tgw_held_add(&core->held, &message->held);
	if (message->flags & TGW_MESSAGE_RENDEZVOUS)
		message->peer->announcements++;
	core->held_urgent += is_urgent(message);
	tgw_endpoint_held(core);
}

void tgw_recv_unhold(struct tgw_message *message)
{
	tgw_bookmarks_pass(&message->peer->core->bookmarks, &message->held.all);
	tgw_held_remove(&message->peer->core->held, &message->held);
	if (message->flags & TGW_MESSAGE_RENDEZVOUS)
		message->peer->announcements--;
	message->peer->core->held_urgent -= is_urgent(message);
}

static struct tgw_op *op_of(struct tgw_posted *entry)
{
	return container_of(entry, struct tgw_op, recv.posted);
}

static struct tgw_op *unqueue(struct tgw_op *op)
{
	tgw_bookmarks_pass(&op->core->bookmarks, &op->recv.posted.all);
	tgw_posted_remove(&op->core->posted, &op->recv.posted);
	if (op->peer)
		list_del_init(&op->node);
	else
		op->core->any_source_receives--;
	return op;
}

static bool takes_many(const struct tgw_op *op)
{
	return op->result.opcode == TGW_OP_RECV_MULTI;
}

/* Returns whether a queued receive has taken @message. */
static bool match_queued(struct tgw_core *core, struct tgw_message *message)
{
	struct tgw_posted *entry;
	struct tgw_op *op;
	bool fits;

	do {
		entry = tgw_posted_find(&core->posted, &message->held.key);
		if (!entry)
			return false;
		op = op_of(entry);
		if (!takes_many(op)) {
			tgw_deliver(unqueue(op), message);
			return true;
		}
		fits = tgw_deliver_fits(op, message);
		if (!fits || !tgw_deliver_part(op, message))
			tgw_op_end(unqueue(op), 0);
	} while (!fits);
	return true;
}

void tgw_recv_arrive(struct tgw_message *message)
{
	struct tgw_core *core = message->peer->core;

	lockdep_assert_held(&core->lock);
	core->stats[TGW_STAT_ARRIVED]++;
	tgw_endpoint_take_over(core);
	if (!tgw_endpoint_match_slot(message) && !match_queued(core, message))
		hold(core, tgw_message_keep(message));
}

/* Returns the one peer that @key names, NULL for any, or an ERR_PTR(). */
static struct tgw_peer *source_of(struct tgw_core *core,
				  const struct tgw_key *key,
				  const struct tgw_key *mask)
{
	u32 peer_bits = tgw_key_peer(mask);

	if (~mask->scope & TGW_SCOPE_CLASS ||
	    !tgw_class_is_matched(tgw_key_class(key)) ||
	    (peer_bits && peer_bits != TGW_PEER_ANY))
		return ERR_PTR(-EINVAL);
	if (!peer_bits)
		return NULL;
	return tgw_peer_use(core, tgw_key_peer(key));
}

/* Nothing that is held matches. Returns 0 if @peer, or anybody, may yet send it. */
static int await_source(struct tgw_core *core, struct tgw_peer *peer)
{
	int err = peer ? tgw_pair_watch(peer) : 0;

	if (!err)
		tgw_credit_want(core, peer);
	return err;
}

struct tgw_message *tgw_recv_look(struct tgw_core *core,
				  const struct tgw_key *key,
				  const struct tgw_key *mask)
{
	struct tgw_peer *peer = source_of(core, key, mask);
	struct tgw_held *entry;

	if (IS_ERR(peer))
		return ERR_CAST(peer);
	tgw_endpoint_take_over(core);
	entry = tgw_held_find(&core->held, key, mask);
	if (entry)
		return container_of(entry, struct tgw_message, held);
	return ERR_PTR(await_source(core, peer));
}

/* Takes @message and those after it that match. Returns whether @whole wants more. */
static bool accept_parts(struct tgw_op *whole, struct tgw_message *message,
			 const struct tgw_key *mask)
{
	struct tgw_core *core = whole->core;
	struct list_head *rest;
	struct tgw_held *entry;

	for (;;) {
		if (!tgw_deliver_fits(whole, message))
			return false;
		rest = message->held.all.next;
		tgw_recv_unhold(message);
		if (!tgw_deliver_part(whole, message) ||
		    (!core->visiting && fatal_signal_pending(current)))
			return false;
		cond_resched();
		entry = tgw_held_find_from(&core->held, rest,
					   &whole->result.key, mask);
		if (!entry)
			return true;
		message = container_of(entry, struct tgw_message, held);
	}
}

void tgw_recv_post(struct tgw_op *op, const struct tgw_key *mask)
{
	const struct tgw_key *key = &op->result.key;
	struct tgw_core *core = op->core;
	struct tgw_message *found;

	found = core->closing ? ERR_PTR(-ESHUTDOWN) :
				tgw_recv_look(core, key, mask);
	if (takes_many(op) && !IS_ERR_OR_NULL(found)) {
		if (!accept_parts(op, found, mask)) {
			tgw_op_end(op, 0);
			return;
		}
		found = ERR_PTR(await_source(core, source_of(core, key, mask)));
	}
	if (!found && core->posted.count >= tgw_limit(receives_per_endpoint))
		found = ERR_PTR(-EXFULL);
	if (IS_ERR(found)) {
		tgw_op_end(op, PTR_ERR(found));
		return;
	}
	if (found) {
		tgw_recv_unhold(found);
		tgw_deliver(op, found);
		return;
	}
	op->since = jiffies;
	op->recv.posted.key = *key;
	op->recv.posted.mask = *mask;
	tgw_posted_add(&core->posted, &op->recv.posted);
	op->peer = source_of(core, key, mask);
	if (op->peer)
		list_add_tail(&op->node, &op->peer->receives);
	else
		core->any_source_receives++;
}

/* Programs cancel their oldest or their newest, so search from both ends. */
static struct tgw_op *find_queued(struct tgw_core *core, u64 cookie)
{
	struct list_head *ends[] = { core->posted.all.next,
				     core->posted.all.prev };
	struct tgw_op *op;
	size_t i;

	for (i = 0; i < core->posted.count; i++) {
		op = op_of(list_entry(ends[i % 2], struct tgw_posted, all));
		if (op->result.cookie == cookie)
			return op;
		ends[i % 2] = i % 2 ? ends[1]->prev : ends[0]->next;
		if (i % 4096 == 4095)
			cond_resched();
	}
	return NULL;
}

int tgw_recv_cancel(struct tgw_core *core, u64 cookie)
{
	struct tgw_op *op = find_queued(core, cookie);

	if (!op)
		return -EALREADY;
	tgw_op_end(unqueue(op), -ECANCELED);
	return 0;
}

int tgw_recv_claim(struct tgw_message *message, u64 *claim)
{
	struct tgw_core *core = message->peer->core;

	if (xa_insert(&core->claims, core->last_claim + 1, message, TGW_GFP))
		return -ENOMEM;
	*claim = ++core->last_claim;
	tgw_recv_unhold(message);
	return 0;
}

u64 tgw_recv_set_aside(struct tgw_message *message)
{
	struct tgw_core *core = message->peer->core;

	message = tgw_message_keep(message);
	/* A full cgroup is overdrawn. The last resort could call its OOM killer. */
	if (xa_insert(&core->claims, ++core->last_claim, message,
		      TGW_GFP_OVERDRAW))
		xa_store(&core->claims, core->last_claim, message,
			 GFP_KERNEL | __GFP_NOFAIL);
	return core->last_claim;
}

void tgw_recv_post_claimed(struct tgw_op *op, u64 claim)
{
	struct tgw_message *message = xa_erase(&op->core->claims, claim);

	if (message)
		tgw_deliver(op, message);
	else
		tgw_op_end(op, -ENOMSG);
}

static void drop(struct tgw_message *message)
{
	tgw_recv_unhold(message);
	tgw_message_release(message);
}

void tgw_recv_drop_announcements(struct tgw_peer *peer)
{
	struct tgw_message *message, *next;

	tgw_endpoint_take_over(peer->core);
	list_for_each_entry_safe(message, next, &peer->core->held.all,
				 held.all) {
		if (!peer->announcements)
			break;
		if (message->peer == peer &&
		    message->flags & TGW_MESSAGE_RENDEZVOUS)
			drop(message);
		cond_resched();
	}
}

void tgw_recv_fail_directed(struct tgw_peer *peer)
{
	struct tgw_op *op, *next;

	tgw_endpoint_fail_slots(peer, peer->error);
	list_for_each_entry_safe(op, next, &peer->receives, node) {
		tgw_op_end(unqueue(op), peer->error);
		cond_resched();
	}
}

void tgw_recv_close(struct tgw_core *core)
{
	struct tgw_message *message, *next_message;
	struct tgw_posted *entry, *next_entry;
	unsigned long claim;

	list_for_each_entry_safe(entry, next_entry, &core->posted.all, all) {
		tgw_op_end(unqueue(op_of(entry)), -ESHUTDOWN);
		cond_resched();
	}
	list_for_each_entry_safe(message, next_message, &core->held.all,
				 held.all) {
		drop(message);
		cond_resched();
	}
	xa_for_each(&core->claims, claim, message) {
		xa_erase(&core->claims, claim);
		tgw_message_release(message);
		cond_resched();
	}
}
