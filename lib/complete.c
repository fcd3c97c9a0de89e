// SPDX-License-Identifier: MIT
/*
 * The completion ring, and everything else that a poll does out of line.
 */
#include <string.h>

#include "private.h"

/* Polls between two calls that look for packets ahead of the interrupt. */
#define REMOTE_POLL_PERIOD 16
/* After traffic on a lane, the next message will probably come that way too. */
#define REMOTE_POLL_PAUSE 4096

/* For an event, a part, or the failure of a post that had no request. */
static struct tgw_request *make_request(struct endpoint *ep,
					const struct tgw_cqe *cqe)
{
	struct tgw_request *request = tgw_owned_alloc(ep, sizeof(*request));
	const struct tgw_request *whole = pointer_of(cqe->cookie);

	if (!request)
		return NULL;
	memset(request, 0, sizeof(*request));
	request->owns = OWNS_ITSELF;
	request->completion.op = cqe->opcode;
	request->completion.context = pointer_of(cqe->cookie);
	request->completion.offset = cqe->offset;
	if (cqe->opcode == TGW_OP_RECV_PART) {
		request->buffer = (char *)whole->buffer + cqe->offset;
		request->completion.context = whole->completion.context;
	}
	return request;
}

static void release(struct endpoint *ep, struct tgw_request *request)
{
	if (request->state == TGW_REQUEST_LIVE ||
	    request->state == REQUEST_QUEUED)
		tgw_list_remove(&request->link);
	if (request->state == TGW_REQUEST_LIVE ||
	    request->state == REQUEST_TAKEN)
		ep->fast.free_slots |= (uint64_t)1 << request->slot;
	if (request->state == REQUEST_QUEUED)
		ep->fast.ring_receives--;
	if (request->owns == OWNS_BUFFER) {
		tgw_owned_free(request->buffer);
		request->owns = 0;
	}
}

static void note_failure(struct endpoint *ep,
			 const struct tgw_completion *completion)
{
	if (completion->op == TGW_EVENT_PEER_LOST) {
		tgw_peer_lost(ep, completion->peer);
		/* A slot that the kernel has not read may wait for that peer. */
		if (!tgw_list_empty(&ep->fast.live))
			ep->fast.attention |= UNREAD_SLOTS;
	} else if ((completion->status == -ENETUNREACH ||
		    completion->status == -EDQUOT ||
		    completion->status == -ENOMEM) &&
		   completion->peer < ep->fast.outlet_count) {
		/* Wire-up did not start, so the next receive has to try it. */
		ep->fast.outlets[completion->peer].watched = false;
		ep->fast.attention |= UNREAD_SLOTS;
	}
}

static bool take_for_program(struct endpoint *ep, const struct tgw_cqe *cqe)
{
	struct tgw_request *request = pointer_of(cqe->cookie);
	struct tgw_completion *completion;

	if (cqe->opcode >= TGW_EVENT_PEER_LOST ||
	    cqe->opcode == TGW_OP_RECV_PART || cqe->flags & TGW_CQE_QUIET)
		request = make_request(ep, cqe);
	if (!request)
		return false;

	if (cqe->extra)
		memcpy(request->buffer, cqe + 1, cqe->extra);
	completion = &request->completion;
	tgw_describe(completion, cqe->key, cqe->flags & TGW_CQE_DATA,
		     cqe->data);
	if (tgw_key_class(cqe->key) == TGW_CLASS_ACCESS)
		completion->tag.high = 0;
	completion->length = cqe->length;
	completion->received = cqe->received;
	completion->status = cqe->status;
	if (cqe->status)
		note_failure(ep, completion);
	release(ep, request);
	/* These two promise that what came before them is over. */
	if (cqe->opcode == TGW_OP_FLUSH || cqe->opcode == TGW_EVENT_PEER_LOST)
		tgw_layer_finish(ep);
	if (request->owns == OWNED_BY_LAYER)
		tgw_layer_give(ep, request);
	else
		tgw_make_ready(&ep->fast, request);
	return true;
}

/* Returns false if the entry has to stay in the ring, for lack of memory. */
static bool take(struct endpoint *ep, const struct tgw_cqe *cqe)
{
	if (cqe->opcode > TGW_EVENT_ACTIVE)
		return true;
	if (tgw_key_class(cqe->key) != TGW_CLASS_ACTIVE ||
	    cqe->opcode == TGW_OP_ACTIVE)
		return take_for_program(ep, cqe);
	if (cqe->opcode == TGW_EVENT_ACTIVE)
		return tgw_handlers_take_event(ep, cqe);
	if (cqe->opcode == TGW_OP_FLUSH)
		tgw_active_flushed(ep, cqe);
	else
		tgw_handlers_fetched(ep, cqe);
	return true;
}

bool tgw_reap(struct endpoint *ep)
{
	struct tgw_endpoint *fast = &ep->fast;
	/* (A): the entries come before the tail. */
	uint32_t tail = tgw_acquire(fast->control->cq_tail);
	uint32_t head = fast->cq_head;
	const struct tgw_cqe *cqe;

	while (head != tail) {
		cqe = ring_entry(&ep->cq, head);
		if (!take(ep, cqe))
			break;
		head += entry_cells(cqe->extra);
	}
	if (head == fast->cq_head)
		return false;
	fast->cq_head = head;
	tgw_release(fast->control->cq_head, head);
	return true;
}

static bool time_to_poll_link(struct endpoint *ep)
{
	uint64_t lane_traffic = tgw_lane_traffic(ep);

	if (lane_traffic != ep->lane_traffic) {
		ep->lane_traffic = lane_traffic;
		ep->polls_until_link = REMOTE_POLL_PAUSE;
	}
	if (!tgw_list_empty(&ep->fast.ready) || ep->polls_until_link--)
		return false;
	ep->polls_until_link = REMOTE_POLL_PERIOD;
	return true;
}

/* Returns whether to enter the kernel, and in *@flags for what. */
static bool needs_kernel(struct endpoint *ep, uint32_t state, uint32_t *flags)
{
	struct tgw_endpoint *fast = &ep->fast;

	*flags = 0;
	if (fast->attention & UNREAD_SLOTS)
		*flags |= TGW_ENTER_SLOTS;
	fast->attention &= ~UNREAD_SLOTS;
	if (fast->attention & BLIND)
		*flags |= TGW_ENTER_LANES;
	if (fast->attention & REVIEW_INLETS && tgw_inlets_review(ep))
		*flags |= TGW_ENTER_PRUNE;
	if (state & TGW_STATE_HELP) {
		ep->helped++;
		*flags |= TGW_ENTER_HELP;
	}
	if (state & TGW_STATE_REMOTE && time_to_poll_link(ep))
		*flags |= TGW_ENTER_HELP;
	return *flags || state & TGW_STATE_OVERFLOW ||
	       (state & TGW_STATE_DOWN && !fast->error);
}

void tgw_slow_sync(struct tgw_endpoint *fast)
{
	struct endpoint *ep = endpoint_of(fast);
	const struct tgw_control *control = fast->control;
	uint32_t flags;

	if (fast->attention & UNSUBMITTED)
		tgw_submit_pending(ep);
	tgw_reap(ep);
	if (needs_kernel(ep, tgw_read(control->state), &flags)) {
		do
			tgw_enter(ep, flags, 0);
		while (tgw_reap(ep) &&
		       tgw_read(control->state) & TGW_STATE_OVERFLOW);
	}
	/* (D): what the kernel completed meanwhile comes before our matches. */
	if (tgw_read(control->commit) != fast->commit && tgw_inlets_sync(ep))
		tgw_reap(ep);
	if (fast->callbacks)
		tgw_handlers_pace(ep);
}

int tgw_peek(struct tgw_endpoint *ep, struct tgw_completion *completions,
	     unsigned int count)
{
	struct tgw_list *link;
	unsigned int seen = 0;

	tgw_progress(ep);
	for (link = ep->ready.next; link != &ep->ready && seen < count;
	     link = link->next)
		completions[seen++] = tgw_request_of(link)->completion;
	return (int)seen;
}
