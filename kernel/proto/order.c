// SPDX-License-Identifier: GPL-2.0-only
#include "direct.h"
#include "flush.h"
#include "order.h"

/* One run of the chore starts this many operations. */
#define TURN_OPS 256

/* (H): the ways round the gate close with it. */
static void set_closed(struct tgw_peer *peer, bool closed)
{
	tgw_peer_issue(peer, closed ? 1 : -1);
	tgw_direct_update(peer);
}

static struct tgw_op *first_waiting(struct tgw_peer *peer)
{
	return list_first_entry_or_null(&peer->fenced, struct tgw_op, node);
}

static struct tgw_op *take(struct tgw_op *op)
{
	list_del_init(&op->node);
	op->core->waiting_injects -= tgw_op_is_inject(op);
	return op;
}

static void retire_fence(struct tgw_op *fence)
{
	struct tgw_peer *peer = fence->peer;

	tgw_op_free(fence);
	peer->fencing = false;
	tgw_chore_add(peer->core, &peer->gate);
}

static void raise_fence(struct tgw_peer *peer)
{
	struct tgw_op *fence = tgw_op_alloc(peer->core, TGW_OP_FLUSH);

	fence->peer = peer;
	fence->retire = retire_fence;
	peer->fencing = true;
	tgw_flush_start(fence);
}

static void advance(struct tgw_chore *chore)
{
	struct tgw_peer *peer = container_of(chore, struct tgw_peer, gate);
	unsigned int turn = TURN_OPS;
	struct tgw_op *op;
	bool last;

	while (!peer->fencing && (op = first_waiting(peer))) {
		if (!turn--) {
			tgw_chore_put_off(peer->core, chore);
			return;
		}
		if (op->flags & TGW_SQE_FENCE && tgw_flush_has_work(peer)) {
			op->flags &= ~TGW_SQE_FENCE;
			raise_fence(peer);
			continue;
		}
		last = list_is_singular(&peer->fenced);
		op->start(take(op));
		if (last)
			set_closed(peer, false);
	}
}

void tgw_order_init(struct tgw_peer *peer)
{
	INIT_LIST_HEAD(&peer->fenced);
	tgw_chore_init(&peer->gate, advance);
}

static void join_queue(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;

	list_add_tail(&op->node, &peer->fenced);
	tgw_op_wait(op, TGW_WAIT_FENCE);
	op->core->waiting_injects += tgw_op_is_inject(op);
	if (list_is_singular(&peer->fenced))
		set_closed(peer, true);
}

void tgw_order_post(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;

	if (!list_empty(&peer->fenced)) {
		join_queue(op);
	} else if (op->flags & TGW_SQE_FENCE && tgw_flush_has_work(peer)) {
		join_queue(op);
		advance(&peer->gate);
	} else {
		op->start(op);
	}
}

void tgw_order_post_soon(struct tgw_op *op, bool by_worker)
{
	join_queue(op);
	if (by_worker)
		tgw_chore_put_off(op->core, &op->peer->gate);
	else
		tgw_chore_add(op->core, &op->peer->gate);
}

void tgw_order_hurry(struct tgw_core *core)
{
	struct tgw_peer *peer;
	unsigned long number;
	bool again;

	/* What starts can trigger more, for any peer. */
	do {
		again = false;
		xa_for_each(&core->peers, number, peer) {
			if (!peer->fencing && first_waiting(peer)) {
				advance(&peer->gate);
				again = true;
			}
			cond_resched();
		}
	} while (again);
}

void tgw_order_purge(struct tgw_peer *peer, int err)
{
	struct tgw_op *op;

	if (list_empty(&peer->fenced))
		return;
	peer->lost_sends = true;
	while ((op = first_waiting(peer))) {
		tgw_bulk_fail(&op->bulk, err);
		/* Even a flush that fails frees the buffers of what came before. */
		if (op->result.opcode == TGW_OP_FLUSH)
			op->start(take(op));
		else
			tgw_op_end(take(op), 0);
		cond_resched();
	}
	set_closed(peer, false);
}
