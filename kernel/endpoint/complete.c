// SPDX-License-Identifier: GPL-2.0-only
/*
 * The completion ring. What does not fit waits, in order, on a list.
 */
#include "endpoint.h"
#include "proto/message.h"
#include "proto/upcalls.h"

static bool cq_has_room(struct tgw_endpoint *ep, u32 cells)
{
	/* (A): the library is done with the cells before its head. */
	u32 used = ep->cq.position - smp_load_acquire(&ep->control->cq_head);

	if (used > ep->cq.size) {
		tgw_endpoint_corrupt(ep);
		return false;
	}
	return cells <= ep->cq.size - used;
}

bool tgw_cq_is_open(struct tgw_endpoint *ep, u16 extra)
{
	return !ep->overflow_count && cq_has_room(ep, 1 + TGW_CELLS(extra));
}

void tgw_cq_add(struct tgw_endpoint *ep, const struct tgw_cqe *cqe,
		const void *payload)
{
	struct tgw_cqe *entry = tgw_ring_entry(&ep->cq);

	*entry = *cqe;
	if (cqe->extra)
		memcpy(entry + 1, payload, cqe->extra);
	ep->cq.position += 1 + TGW_CELLS(cqe->extra);
	ep->news = true;
}

/* Frees @op if its completion fits. */
static bool cq_report(struct tgw_endpoint *ep, struct tgw_op *op)
{
	if (!cq_has_room(ep, 1 + TGW_CELLS(op->result.extra)))
		return false;
	tgw_cq_add(ep, &op->result, op->message ? op->message->bytes : NULL);
	list_del(&op->node);
	ep->slots.owed &= ~op->slot;
	tgw_op_free(op);
	return true;
}

void tgw_endpoint_complete(struct tgw_op *op)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(op->core);

	if (op->flags & TGW_SQE_QUIET) {
		if (!op->result.status) {
			tgw_op_free(op);
			return;
		}
		op->result.flags |= TGW_CQE_QUIET;
	}
	if (!ep->overflow_count && cq_report(ep, op))
		return;
	if (op->message)
		op->message = tgw_message_keep(op->message);
	list_add_tail(&op->node, &ep->overflow);
	ep->overflow_count++;
}

bool tgw_cq_reject(struct tgw_endpoint *ep, const struct tgw_sqe *sqe, int err)
{
	struct tgw_cqe cqe = {
		.opcode = sqe->opcode,
		.flags = sqe->flags & TGW_SQE_QUIET ? TGW_CQE_QUIET : 0,
		.status = err,
		.cookie = sqe->cookie,
		.key = sqe->key,
	};

	if (!tgw_cq_is_open(ep, 0))
		return false;
	tgw_cq_add(ep, &cqe, NULL);
	ep->core.stats[TGW_STAT_NO_RESOURCE]++;
	ep->core.stats[TGW_STAT_FAILED]++;
	tgw_counters_note(&ep->core.counters,
			  tgw_counters_event(&cqe, sqe->flags), err);
	return true;
}

void tgw_cq_refill(struct tgw_endpoint *ep)
{
	/* (I): for a moment neither the state nor the tail will show them. */
	if (ep->overflow_count && ep->core.handlers)
		tgw_endpoint_take_over(&ep->core);
	while (ep->overflow_count &&
	       cq_report(ep,
			 list_first_entry(&ep->overflow, struct tgw_op, node)))
		ep->overflow_count--;
}

void tgw_cq_publish(struct tgw_endpoint *ep)
{
	if (ep->cq_tail == ep->cq.position)
		return;
	/* (A): the entries come before the tail. */
	smp_store_release(&ep->control->cq_tail, ep->cq.position);
	WRITE_ONCE(ep->cq_tail, ep->cq.position);
}
