// SPDX-License-Identifier: MIT
/*
 * Callbacks that wait for room to post. Each peer has a queue, and the peers
 * whose queues may have any take turns.
 */
#include "private.h"

static void list_peer(struct endpoint *ep, uint32_t number)
{
	struct pending_peers *peers = &ep->pending;

	if (ep->peers[number].listed)
		return;
	ep->peers[number].listed = true;
	if (peers->count++)
		ep->peers[peers->last].next_listed = number;
	else
		peers->first = number;
	peers->last = number;
}

static uint32_t unlist_first(struct endpoint *ep)
{
	uint32_t number = ep->pending.first;

	ep->peers[number].listed = false;
	ep->pending.first = ep->peers[number].next_listed;
	ep->pending.count--;
	return number;
}

int tgw_pending_add(struct tgw_endpoint *fast, uint32_t number,
		    struct tgw_pending *pending)
{
	struct endpoint *ep = endpoint_of(fast);
	struct peer *peer;
	int err;

	err = pending && pending->run ?
		      tgw_check_post(ep, number, 0, 0, false) :
		      -EINVAL;
	if (err)
		return err;
	peer = &ep->peers[number];
	pending->next = NULL;
	if (peer->first_pending)
		peer->last_pending->next = pending;
	else
		peer->first_pending = pending;
	peer->last_pending = pending;
	list_peer(ep, number);
	ep->pending.due = true;
	fast->callbacks = true;
	return 0;
}

bool tgw_pending_bars(const struct endpoint *ep, uint32_t number)
{
	return ep->peers[number].first_pending &&
	       !(ep->pending.running && ep->pending.running_for == number);
}

/* Returns whether it is done. A callback can move the table of peers. */
static bool run_first(struct endpoint *ep, uint32_t number)
{
	struct tgw_pending *pending = ep->peers[number].first_pending;
	struct peer *peer;
	int err;

	ep->peers[number].first_pending = pending->next;
	ep->pending.running = true;
	ep->pending.running_for = number;
	ep->in_callback = true;
	err = pending->run(&ep->fast, pending);
	ep->in_callback = false;
	ep->pending.running = false;
	if (err != -EAGAIN) {
		ep->callbacks_run++;
		return true;
	}
	peer = &ep->peers[number];
	pending->next = peer->first_pending;
	if (!pending->next)
		peer->last_pending = pending;
	peer->first_pending = pending;
	return false;
}

static void run_queue(struct endpoint *ep, uint32_t number)
{
	unsigned int turn = CALLBACKS_PER_POLL;

	while (ep->peers[number].first_pending &&
	       tgw_active_has_room(&ep->peers[number])) {
		if (!turn--) {
			ep->pending.due = true;
			return;
		}
		if (!run_first(ep, number))
			return;
	}
}

void tgw_pending_run(struct endpoint *ep)
{
	uint32_t left, number;

	ep->pending.due = false;
	for (left = ep->pending.count; left; left--) {
		number = unlist_first(ep);
		run_queue(ep, number);
		if (ep->peers[number].first_pending)
			list_peer(ep, number);
	}
}

int tgw_pending_purge(struct tgw_endpoint *fast, uint32_t number,
		      void (*purged)(struct tgw_pending *pending, void *arg),
		      void *arg)
{
	struct endpoint *ep = endpoint_of(fast);
	struct tgw_pending *pending, *next;
	uint32_t end = number + 1;
	int count;

	/* An endpoint that has ended still gives them back. */
	count = fast->error ? 0 : tgw_peer_check(ep, number);
	if (count)
		return count;
	if (number == TGW_PEER_ANY)
		number = 0;
	for (; number < end && number < fast->outlet_count; number++) {
		next = ep->peers[number].first_pending;
		ep->peers[number].first_pending = NULL;
		for (; (pending = next); count++) {
			next = pending->next;
			if (purged)
				purged(pending, arg);
		}
	}
	return count;
}
