// SPDX-License-Identifier: MIT
/*
 * Receives that miss the inline path, and cancelling.
 */
#include "private.h"

/* With more receives than this in the ring, assume that one overlaps. */
#define OVERLAP_CHECK_MAX 16

static int check_recv(struct endpoint *ep, uint32_t peer, unsigned int flags,
		      const struct tgw_request *request)
{
	if (flags & ~(TGW_MORE | TGW_UNTAGGED) || !request)
		return -EINVAL;
	return tgw_peer_check(ep, peer);
}

bool tgw_queued_may_match(struct endpoint *ep, struct tgw_key key,
			  struct tgw_key mask)
{
	const struct tgw_request *queued;
	struct tgw_list *link;
	struct tgw_key both;

	if (ep->fast.ring_receives > OVERLAP_CHECK_MAX)
		return true;
	for (link = ep->queued.next; link != &ep->queued; link = link->next) {
		queued = tgw_request_of(link);
		both.tag = queued->mask.tag & mask.tag;
		both.scope = queued->mask.scope & mask.scope;
		if (tgw_keys_agree(queued->key, key, both))
			return true;
	}
	return false;
}

/* (C): a slot beats any receive in the ring, so none older may overlap it. */
static bool may_use_slot(struct endpoint *ep, struct tgw_key key,
			 struct tgw_key mask)
{
	return ep->fast.free_slots && !tgw_queued_may_match(ep, key, mask);
}

void tgw_slow_slot(struct tgw_endpoint *ep)
{
	/* (C): if nobody is waiting, one call can serve many receives. */
	if (tgw_acquire(ep->control->commit) &
		    (TGW_COMMIT_BUSY | TGW_COMMIT_ARMED) ||
	    tgw_read(ep->control->held_urgent))
		tgw_enter(endpoint_of(ep), TGW_ENTER_SLOTS, 0);
	else
		ep->attention |= UNREAD_SLOTS;
}

/* Returns whether the kernel has yet to be made to watch @peer. */
static bool start_watching(struct endpoint *ep, uint32_t peer)
{
	if (peer == TGW_PEER_ANY || ep->fast.outlets[peer].watched)
		return false;
	ep->fast.outlets[peer].watched = !ep->peers[peer].lost;
	return true;
}

static struct tgw_sqe recv_entry(uint32_t peer, struct tgw_tag tag,
				 struct tgw_tag mask, unsigned int flags,
				 struct tgw_request *request, void *context)
{
	request->key = tgw_make_key(peer, tag, flags);
	request->mask = tgw_make_mask(peer, mask);
	return (struct tgw_sqe){
		.opcode = TGW_OP_RECV,
		.cookie = tgw_request_start(request, TGW_OP_RECV, context),
		.key = request->key,
		.mask = request->mask,
	};
}

/* The entry is written with TGW_MORE, so that it cannot complete before this. */
static int queue(struct endpoint *ep, struct tgw_request *request,
		 unsigned int flags)
{
	request->state = REQUEST_QUEUED;
	tgw_list_append(&ep->queued, &request->link);
	ep->fast.ring_receives++;
	if (!(flags & TGW_MORE))
		tgw_submit_pending(ep);
	return 0;
}

int tgw_slow_recv(struct tgw_endpoint *fast, uint32_t peer, struct tgw_tag tag,
		  struct tgw_tag mask, void *buffer, size_t capacity,
		  unsigned int flags, struct tgw_request *request,
		  void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = check_recv(ep, peer, flags, request);
	struct tgw_sqe sqe;
	bool look;

	if (err)
		return err;
	sqe = recv_entry(peer, tag, mask, flags, request, context);
	if ((tgw_may_touch(buffer) || !capacity) &&
	    may_use_slot(ep, sqe.key, sqe.mask)) {
		look = tgw_slot_post(fast, sqe.key, sqe.mask, buffer, capacity,
				     request, context);
		if (start_watching(ep, peer))
			tgw_enter(ep, TGW_ENTER_SLOTS, 0);
		else if (look)
			tgw_slow_slot(fast);
		if (fast->attention & UNSUBMITTED && !(flags & TGW_MORE))
			tgw_submit_pending(ep);
		return 0;
	}

	request->buffer = buffer;
	sqe.addr = (uintptr_t)buffer;
	sqe.length = capacity;
	err = tgw_submit(ep, &sqe, NULL, TGW_MORE);
	return err ? err : queue(ep, request, flags);
}

int tgw_post_recvv(struct tgw_endpoint *fast, uint32_t peer, struct tgw_tag tag,
		   struct tgw_tag mask, const struct iovec *iov, size_t count,
		   unsigned int flags, struct tgw_request *request,
		   void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = check_recv(ep, peer, flags, request);
	struct tgw_sqe sqe;

	if (err)
		return err;
	sqe = recv_entry(peer, tag, mask, flags, request, context);
	err = tgw_submit_vector(ep, &sqe, iov, count, TGW_MORE);
	return err ? err : queue(ep, request, flags);
}

int tgw_post_recv_multi(struct tgw_endpoint *fast, uint32_t peer,
			struct tgw_tag tag, struct tgw_tag mask, void *buffer,
			size_t capacity, size_t min_free, unsigned int flags,
			struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = check_recv(ep, peer, flags, request);
	const struct tgw_multi multi = { min_free };
	struct tgw_sqe sqe;

	if (err)
		return err;
	sqe = recv_entry(peer, tag, mask, flags, request, context);
	request->completion.op = TGW_OP_RECV_MULTI;
	request->buffer = buffer;
	sqe.opcode = TGW_OP_RECV_MULTI;
	sqe.extra = sizeof(multi);
	sqe.addr = (uintptr_t)buffer;
	sqe.length = capacity;
	err = tgw_submit(ep, &sqe, &multi, TGW_MORE);
	return err ? err : queue(ep, request, flags);
}

int tgw_recv(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	     struct tgw_tag mask, void *buffer, size_t capacity,
	     unsigned int flags, struct tgw_completion *completion)
{
	struct tgw_request request;
	int err;

	err = tgw_post_recv(ep, peer, tag, mask, buffer, capacity, flags,
			    &request, NULL);
	if (err)
		return err;
	err = tgw_wait(ep, &request, TGW_FOREVER);
	if (completion)
		*completion = request.completion;
	return err;
}

static bool is_receive(const struct tgw_request *request)
{
	uint32_t op = request->completion.op;

	return op == TGW_OP_RECV || op == TGW_OP_RECV_CLAIMED ||
	       op == TGW_OP_RECV_MULTI;
}

int tgw_cancel(struct tgw_endpoint *ep, struct tgw_request *request)
{
	struct tgw_cancel cancel = { sizeof(cancel), 0, (uintptr_t)request };

	if (!request)
		return -EINVAL;
	if (!is_receive(request) && request->slot != WAS_TRIGGERED)
		return -EOPNOTSUPP;
	if (request->state <= TGW_REQUEST_READY ||
	    request->state == REQUEST_TAKEN ||
	    request->completion.op == TGW_OP_RECV_CLAIMED)
		return -EALREADY;
	return tgw_call_after_ring(endpoint_of(ep), TGW_IOC_CANCEL, &cancel);
}
