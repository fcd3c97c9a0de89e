// SPDX-License-Identifier: MIT
/*
 * Probing, and receiving what a probe has claimed.
 */
#include "private.h"

#define UNDECIDED 1

static void describe(struct tgw_message *message, struct tgw_key key,
		     unsigned int has_data, uint64_t data, uint64_t length)
{
	struct tgw_completion as;

	tgw_describe(&as, key, has_data, data);
	*message = (struct tgw_message){
		.tag = as.tag,
		.data = as.data,
		.length = length,
		.peer = as.peer,
		.flags = as.flags,
	};
}

/* A hit, a miss, or UNDECIDED if a lane has more than its head can tell. */
static int probe_lane(struct tgw_endpoint *ep, const struct tgw_inlet *inlet,
		      const struct tgw_probe *probe,
		      struct tgw_message *message)
{
	const struct tgw_lane_entry *entry;
	struct tgw_lane_entry head;
	struct tgw_key key;

	entry = tgw_inlet_entry(inlet, inlet->position);
	if (!entry || (inlet->scope ^ probe->key.scope) & probe->mask.scope &
			      TGW_SCOPE_PEER)
		return -ENOMSG;
	head = *entry;
	key = tgw_inlet_key(inlet, &head);
	if (!tgw_keys_agree(key, probe->key, probe->mask))
		return tgw_inlet_entry(inlet,
				       inlet->position +
					       tgw_lane_cells(head.length)) ?
			       UNDECIDED :
			       -ENOMSG;
	if (probe->flags & TGW_PROBE_CLAIM || ep->ring_receives ||
	    head.length > ep->lane_max || tgw_live_match(ep, key))
		return UNDECIDED;
	describe(message, key, head.flags & TGW_DATA, head.data, head.length);
	return 0;
}

static int probe_in_library(struct tgw_endpoint *ep, uint32_t peer,
			    const struct tgw_probe *probe,
			    struct tgw_message *message)
{
	uint32_t next = ep->next_inlet, left;
	int result = -ENOMSG;

	if (ep->attention ||
	    (peer != TGW_PEER_ANY && !ep->outlets[peer].watched) ||
	    tgw_acquire(ep->control->commit) != ep->commit ||
	    tgw_summary_admits(ep->control, probe->key, probe->mask))
		return UNDECIDED;
	/* In the order of a poll, so that a receive gets the same message. */
	for (left = ep->inlet_count; left && result == -ENOMSG; left--) {
		if (next >= ep->inlet_count)
			next = 0;
		result = probe_lane(ep, &ep->inlets[next++], probe, message);
	}
	/* (D): all that holds only if the kernel has stayed away. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return tgw_read(ep->control->commit) == ep->commit ? result : UNDECIDED;
}

static int probe_once(struct endpoint *ep, uint32_t peer,
		      struct tgw_probe probe, struct tgw_message *message)
{
	int err;

	tgw_progress(&ep->fast);
	err = probe_in_library(&ep->fast, peer, &probe, message);
	if (err != UNDECIDED)
		return err;

	err = tgw_call_after_ring(ep, TGW_IOC_PROBE, &probe);
	if (err == -ENOMSG && peer != TGW_PEER_ANY)
		ep->fast.outlets[peer].watched = !ep->peers[peer].lost;
	if (err)
		return err;
	describe(message, probe.key, probe.message_flags & TGW_CQE_DATA,
		 probe.data, probe.length);
	message->claim = probe.claim;
	return 0;
}

/* Lets `tagwire why` see a program that spins on a probe. */
static void show_probe(struct tgw_control *control,
		       const struct tgw_probe *probe, bool missed)
{
	control->probe_key = probe->key;
	control->probe_mask.tag = probe->mask.tag;
	control->probe_mask.scope = missed ? probe->mask.scope : 0;
}

int tgw_probe(struct tgw_endpoint *fast, uint32_t peer, struct tgw_tag tag,
	      struct tgw_tag mask, unsigned int flags, uint64_t deadline,
	      struct tgw_message *message)
{
	struct waiter waiter = { .deadline = deadline };
	struct endpoint *ep = endpoint_of(fast);
	const struct tgw_probe probe = {
		.size = sizeof(probe),
		.flags = flags & TGW_CLAIM ? TGW_PROBE_CLAIM : 0,
		.key = tgw_make_key(peer, tag, flags),
		.mask = tgw_make_mask(peer, mask),
	};
	int err;

	if (flags & ~(TGW_CLAIM | TGW_UNTAGGED) || !message)
		return -EINVAL;
	err = tgw_peer_check(ep, peer);
	while (!err) {
		err = probe_once(ep, peer, probe, message);
		show_probe(fast->control, &probe, err == -ENOMSG);
		if (err != -ENOMSG || !deadline)
			return err;
		err = tgw_await_change(ep, &waiter, TGW_ENTER_ARM_HELD);
	}
	return err == -ETIMEDOUT ? -ENOMSG : err;
}

static int start_claimed(struct endpoint *ep, struct tgw_sqe *sqe,
			 uint64_t claim, struct tgw_request *request,
			 void *context)
{
	if (!request)
		return -EINVAL;
	*sqe = (struct tgw_sqe){
		.opcode = TGW_OP_RECV_CLAIMED,
		.cookie = tgw_request_start(request, TGW_OP_RECV_CLAIMED,
					    context),
		.claim = claim,
	};
	return ep->fast.error;
}

int tgw_post_claimed(struct tgw_endpoint *fast, uint64_t claim, void *buffer,
		     size_t capacity, struct tgw_request *request,
		     void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	struct tgw_sqe sqe;
	int err = start_claimed(ep, &sqe, claim, request, context);

	if (err)
		return err;
	request->buffer = buffer;
	sqe.addr = (uintptr_t)buffer;
	sqe.length = capacity;
	return tgw_submit(ep, &sqe, NULL, 0);
}

int tgw_post_claimedv(struct tgw_endpoint *fast, uint64_t claim,
		      const struct iovec *iov, size_t count,
		      struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	struct tgw_sqe sqe;
	int err = start_claimed(ep, &sqe, claim, request, context);

	return err ? err : tgw_submit_vector(ep, &sqe, iov, count, 0);
}

int tgw_discard(struct tgw_endpoint *fast, uint64_t claim)
{
	struct endpoint *ep = endpoint_of(fast);
	struct tgw_request request;
	struct tgw_sqe sqe;
	int err = start_claimed(ep, &sqe, claim, &request, NULL);

	if (err)
		return err;
	sqe.flags = TGW_SQE_DISCARD;
	err = tgw_submit(ep, &sqe, NULL, 0);
	return err ? err : tgw_wait(fast, &request, TGW_FOREVER);
}
