// SPDX-License-Identifier: MIT
/*
 * The general way from the library's completions to a queue: through its
 * backlog. An endpoint has one stream of them, but may have two queues. All of
 * this needs the domain's lock.
 */
#include "op.h"
#include "staging.h"

void cq_append(struct cq *cq, struct op *op)
{
	TAILQ_INSERT_TAIL(&cq->backlog, op, link);
	wake_if_armed(&cq->waker);
}

/* The flags of an entry for an event, or for a failure that had no request. */
static uint64_t flags_of(const struct tgw_completion *done)
{
	switch (done->op) {
	case TGW_EVENT_PUT:
		return FI_RMA | FI_REMOTE_WRITE;
	case TGW_OP_PUT:
		return FI_RMA | FI_WRITE;
	case TGW_OP_ATOMIC:
		return FI_ATOMIC | FI_WRITE;
	default:
		return FI_SEND |
		       (done->flags & TGW_UNTAGGED ? FI_MSG : FI_TAGGED);
	}
}

/* An entry for what has no operation to itself. Returns NULL without memory. */
static struct op *stand_in(struct endpoint *ep,
			   const struct tgw_completion *done)
{
	const struct op *whole = done->context;
	struct op *op;

	if (!ep->domain->free_ops && !domain_grow(ep->domain))
		return NULL;
	op = op_take(ep->domain);
	if (whole && done->op == TGW_OP_RECV_PART) {
		op->cq = whole->cq;
		op->entry.op_context = whole->entry.op_context;
		op->entry.flags = whole->entry.flags & ~FI_MULTI_RECV;
		op->entry.buf = (char *)whole->entry.buf + done->offset;
	} else {
		op->cq = done->op == TGW_EVENT_PUT ? ep->rx.cq : NULL;
		op->entry.op_context = NULL;
		op->entry.flags = flags_of(done);
	}
	return op;
}

static void describe(struct endpoint *ep, struct op *op,
		     const struct tgw_completion *done)
{
	struct fi_cq_err_entry *entry = &op->entry;

	if (done->op != TGW_OP_RECV_PART)
		entry->buf = NULL;
	entry->len = done->op == TGW_EVENT_PUT ? done->length : done->received;
	entry->data = done->data;
	entry->tag = entry->flags & (FI_RMA | FI_ATOMIC) ? 0 : done->tag.low;
	entry->olen =
		done->status == -EMSGSIZE ? done->length - done->received : 0;
	entry->err = -fabric_error(done->status);
	entry->prov_errno = -done->status;
	op->source = FI_ADDR_NOTAVAIL;
	if (entry->flags & (FI_RECV | FI_REMOTE_WRITE)) {
		entry->flags |= data_flag(done->flags);
		op->source = source_of(ep, done->peer);
	}
}

/* The queue that gets the entry, if any does. */
static struct cq *destination(struct endpoint *ep, const struct op *op)
{
	/* Closing an endpoint drops what is unfinished. */
	if (op->entry.prov_errno == ESHUTDOWN && !ep->enabled)
		return NULL;
	if (op->entry.flags & FI_MULTI_RECV)
		return ep->rx.cq;
	if (op->entry.err)
		return op->entry.flags & FI_RECV ? ep->rx.cq : ep->tx.cq;
	return op->cq;
}

static void report(struct endpoint *ep, struct op *op,
		   const struct tgw_completion *done)
{
	struct cq *cq;

	describe(ep, op, done);
	/* With no other flag, this one says that the buffer has been released. */
	if (done->op == TGW_OP_RECV_MULTI && !done->status)
		op->entry = (struct fi_cq_err_entry){
			.op_context = op->entry.op_context,
			.flags = FI_MULTI_RECV,
		};
	cq = destination(ep, op);
	if (cq)
		cq_append(cq, op);
	else
		op_free(ep->domain, op);
}

/* A peer that has closed its endpoint is no news at the end of a job. */
static void log_loss(const struct tgw_completion *event)
{
	FI_LOG(&provider,
	       event->status == -ECONNRESET ? FI_LOG_INFO : FI_LOG_WARN,
	       FI_LOG_EP_DATA, "lost a peer: %s\n",
	       tgw_strerror(event->status));
}

/* Lets go of what @op has needed only while it was unfinished. */
static void retire(struct endpoint *ep, struct op *op)
{
	struct tgw_completion *done = &op->request.completion;

	if (op->entry.flags & FI_RECV)
		TAILQ_REMOVE(&ep->receives, op, link);
	if (op->entry.flags & FI_TRIGGER)
		trigger_finish(ep, op);
	if (op->entry.flags & FI_ATOMIC && op->staging)
		done->status = staging_finish(ep, op->staging, done->status);
}

bool endpoint_file(struct endpoint *ep, const struct tgw_completion *done)
{
	struct op *op = done->context;

	if (done->op == TGW_EVENT_PEER_LOST) {
		log_loss(done);
	} else if (!op || done != &op->request.completion) {
		/* The late failure of an early write names an op that has gone. */
		op = stand_in(ep, done);
		if (!op)
			return false;
		report(ep, op, done);
	} else {
		retire(ep, op);
		report(ep, op, done);
	}
	tgw_consume(ep->native);
	return true;
}

bool endpoint_drain(struct endpoint *ep)
{
	const struct tgw_completion *done;

	tgw_poll(ep->native, NULL, 0);
	while ((done = tgw_oldest(ep->native)))
		if (!endpoint_file(ep, done))
			return false;
	return true;
}

bool cq_collect(struct cq *cq)
{
	struct endpoint *ep;

	for_each_enabled(ep, cq->domain)
		if (reports_to(ep, cq) && !endpoint_drain(ep))
			return false;
	return true;
}

/* A program that asks for no completions may never read its queue. */
bool endpoint_refill(struct endpoint *ep)
{
	if (!success_cq(&ep->tx, 0) || !success_cq(&ep->rx, 0))
		endpoint_drain(ep);
	return ep->domain->free_ops || domain_grow(ep->domain);
}
