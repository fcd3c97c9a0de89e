// SPDX-License-Identifier: MIT
/*
 * Running the handlers of active messages. One from a lane can run at once.
 * Others are copied, and become runnable once their bytes, and those of their
 * sender's earlier ones, are all here.
 */
#include <stdlib.h>
#include <string.h>

#include "private.h"

/* The kernel would need a thread to fault in what malloc() has just mapped. */
#define PREFAULT_MAX 65536
/* With this many bytes runnable, the kernel makes the senders wait. */
#define BACKLOG_MAX (1U << 20)

enum arrival_state {
	ARRIVAL_PARTIAL,
	ARRIVAL_WHOLE,
	ARRIVAL_LOST,
};

struct arrival {
	struct tgw_list link; /* unfetched, or runnable */
	struct arrival *next; /* from the same peer, until it is runnable */
	struct tgw_active message;
	uint64_t claim;
	enum arrival_state state;
	max_align_t bytes[];
};

static struct arrival *first_of(const struct tgw_list *list)
{
	return tgw_list_empty(list) ? NULL : (struct arrival *)list->next;
}

static struct arrival *arrival_alloc(struct endpoint *ep,
				     const struct tgw_active *message)
{
	struct arrival *arrival =
		tgw_owned_alloc(ep, sizeof(*arrival) + message->length);

	if (!arrival)
		return NULL;
	*arrival =
		(struct arrival){ .message = *message, .state = ARRIVAL_WHOLE };
	arrival->message.bytes = arrival->bytes;
	if (message->bytes)
		memcpy(arrival->bytes, message->bytes, message->length);
	return arrival;
}

static size_t cost_of(const struct arrival *arrival)
{
	return sizeof(*arrival) + arrival->message.length;
}

static void release_in_order(struct endpoint *ep, struct peer *peer)
{
	struct arrival *arrival;

	while ((arrival = peer->first_arrival) &&
	       arrival->state != ARRIVAL_PARTIAL) {
		peer->first_arrival = arrival->next;
		if (arrival->state == ARRIVAL_LOST) {
			tgw_owned_free(arrival);
			continue;
		}
		tgw_list_append(&ep->handlers.runnable, &arrival->link);
		ep->handlers.backlog += cost_of(arrival);
	}
	ep->fast.callbacks = true;
}

static void enqueue(struct endpoint *ep, struct arrival *arrival)
{
	struct peer *peer = &ep->peers[arrival->message.peer];

	if (peer->first_arrival)
		peer->last_arrival->next = arrival;
	else
		peer->first_arrival = arrival;
	peer->last_arrival = arrival;
	release_in_order(ep, peer);
}

bool tgw_handlers_take_event(struct endpoint *ep, const struct tgw_cqe *cqe)
{
	const struct tgw_active message = {
		.bytes = cqe->cookie ? NULL : (void *)(cqe + 1),
		.length = cqe->length,
		.header = cqe->data,
		.peer = tgw_key_peer(cqe->key),
		.id = cqe->key.tag % TGW_HANDLERS,
	};
	struct arrival *arrival;

	if (tgw_peer_make_room(ep, message.peer))
		return false;
	arrival = arrival_alloc(ep, &message);
	if (!arrival)
		return false;
	if (cqe->cookie) {
		arrival->claim = cqe->cookie;
		arrival->state = ARRIVAL_PARTIAL;
		tgw_list_append(&ep->handlers.unfetched, &arrival->link);
	}
	enqueue(ep, arrival);
	return true;
}

static void settle(struct endpoint *ep, struct arrival *arrival, int err)
{
	arrival->state = err ? ARRIVAL_LOST : ARRIVAL_WHOLE;
	release_in_order(ep, &ep->peers[arrival->message.peer]);
}

void tgw_handlers_fetched(struct endpoint *ep, const struct tgw_cqe *cqe)
{
	struct arrival *arrival = pointer_of(cqe->cookie);

	/* The kernel had no memory to start it, so the claim still stands. */
	if (!cqe->length && (cqe->status == -ENOMEM || cqe->status == -ENOBUFS))
		tgw_list_append(&ep->handlers.unfetched, &arrival->link);
	else
		settle(ep, arrival, cqe->status);
	ep->fast.callbacks = true;
}

static int fetch(struct endpoint *ep, struct arrival *arrival)
{
	const struct tgw_sqe sqe = {
		.opcode = TGW_OP_RECV_CLAIMED,
		.cookie = (uintptr_t)arrival,
		.key = tgw_class_key(TGW_CLASS_ACTIVE, 0, 0),
		.claim = arrival->claim,
		.addr = (uintptr_t)arrival->bytes,
		.length = arrival->message.length,
	};

	if (ep->fast.error)
		return ep->fast.error;
	if (sqe.length <= PREFAULT_MAX)
		memset(arrival->bytes, 0, sqe.length);
	return tgw_submit(ep, &sqe, NULL, TGW_MORE);
}

static void fetch_all(struct endpoint *ep)
{
	struct tgw_list *unfetched = &ep->handlers.unfetched;
	struct arrival *arrival;
	int err = 0;

	if (tgw_list_empty(unfetched))
		return;
	while (err != -ENOMEM && (arrival = first_of(unfetched))) {
		tgw_list_remove(&arrival->link);
		err = fetch(ep, arrival);
		if (err == -ENOMEM)
			tgw_list_append(unfetched, &arrival->link);
		else if (err)
			settle(ep, arrival, err);
	}
	tgw_slow_sync(&ep->fast);
}

/* @arrival holds the bytes of @message, unless it is NULL. */
static __always_inline void run(struct endpoint *ep, struct tgw_active message,
				struct arrival *arrival)
{
	struct handlers *handlers = &ep->handlers;
	const struct handler *handler = &handlers->table[message.id];

	handlers->copy = arrival;
	handlers->kept = false;
	if (handler->run) {
		handlers->message = &message;
		ep->in_callback = true;
		handler->run(&ep->fast, &message, handler->arg);
		ep->in_callback = false;
		handlers->message = NULL;
		ep->callbacks_run++;
	}
	if (arrival && !handlers->kept)
		tgw_owned_free(arrival);
}

/* As tgw_commit(), but naming no slot. */
static __always_inline bool commit(struct endpoint *ep, struct tgw_inlet *inlet,
				   const struct tgw_lane_entry *head)
{
	uint64_t next = inlet->position + tgw_lane_cells(head->length);
	struct tgw_endpoint *fast = &ep->fast;

	/* (I): an earlier one may be among the completions. */
	if (tgw_acquire(fast->control->cq_tail) != fast->cq_head ||
	    tgw_acquire(fast->control->state) & TGW_STATE_OVERFLOW ||
	    !tgw_swap_commit(fast, (inlet->commit & ~TGW_COMMIT_SLOT_VALID) |
					   next << TGW_COMMIT_POSITION_SHIFT))
		return false;
	tgw_inlet_advance(fast, inlet, next);
	return true;
}

bool tgw_handlers_take_lane(struct endpoint *ep, struct tgw_inlet *inlet,
			    const struct tgw_lane_entry *head,
			    const void *bytes)
{
	struct handlers *handlers = &ep->handlers;
	struct tgw_active message = {
		.bytes = (void *)bytes,
		.length = head->length,
		.header = head->data,
		.peer = inlet->scope >> TGW_SCOPE_PEER_SHIFT,
		.id = head->key.tag,
	};
	struct arrival *arrival;

	if (message.peer >= ep->fast.outlet_count &&
	    tgw_peer_make_room(ep, message.peer))
		return false;
	if (!ep->in_callback && tgw_list_empty(&handlers->runnable) &&
	    !ep->peers[message.peer].first_arrival) {
		message.bytes = handlers->bounce;
		tgw_copy(message.bytes, bytes, message.length);
		if (!commit(ep, inlet, head))
			return false;
		run(ep, message, NULL);
		return true;
	}

	arrival = arrival_alloc(ep, &message);
	if (!arrival)
		return false;
	if (!commit(ep, inlet, head)) {
		tgw_owned_free(arrival);
		return false;
	}
	enqueue(ep, arrival);
	return true;
}

static void run_arrivals(struct endpoint *ep)
{
	unsigned int turn = CALLBACKS_PER_POLL;
	struct arrival *arrival;

	while (turn-- && (arrival = first_of(&ep->handlers.runnable))) {
		tgw_list_remove(&arrival->link);
		ep->handlers.backlog -= cost_of(arrival);
		run(ep, arrival->message, arrival);
	}
}

static int tell_kernel(struct endpoint *ep, uint64_t mask, bool paused)
{
	struct tgw_handlers call = { sizeof(call),
				     paused ? TGW_HANDLERS_PAUSED : 0, mask };
	int err = tgw_call(ep, TGW_IOC_HANDLERS, &call);

	if (!err) {
		ep->handlers.mask = mask;
		ep->handlers.paused = paused;
	}
	return err;
}

void tgw_handlers_pace(struct endpoint *ep)
{
	const struct handlers *handlers = &ep->handlers;
	bool behind = handlers->backlog >
		      (handlers->paused ? BACKLOG_MAX / 2 : BACKLOG_MAX);

	if (behind != handlers->paused && !ep->fast.error)
		tell_kernel(ep, handlers->mask, behind);
}

bool tgw_callbacks_due(const struct endpoint *ep)
{
	if (!tgw_list_empty(&ep->handlers.unfetched) || tgw_layer_busy(ep))
		return true;
	return !ep->in_callback &&
	       (!tgw_list_empty(&ep->handlers.runnable) || ep->pending.due);
}

void tgw_slow_poll(struct tgw_endpoint *fast)
{
	struct endpoint *ep = endpoint_of(fast);

	if (tgw_layer_busy(ep))
		tgw_layer_poll(ep);
	fetch_all(ep);
	if (!ep->in_callback) {
		run_arrivals(ep);
		tgw_pending_run(ep);
	}
	tgw_handlers_pace(ep);
	fast->callbacks = ep->pending.count || ep->handlers.backlog ||
			  ep->handlers.paused || tgw_callbacks_due(ep);
}

int tgw_set_handler(struct tgw_endpoint *fast, uint32_t id,
		    tgw_handler_fn *handler, void *arg)
{
	struct endpoint *ep = endpoint_of(fast);
	struct handlers *handlers = &ep->handlers;
	uint64_t mask;
	int err;

	if (id >= TGW_HANDLERS)
		return -EINVAL;
	if (!handlers->bounce)
		handlers->bounce = tgw_owned_alloc(ep, ep->setup.lane_max);
	if (!handlers->bounce)
		return -ENOMEM;
	mask = (uint64_t)1 << id;
	mask = handler ? handlers->mask | mask : handlers->mask & ~mask;
	err = tell_kernel(ep, mask, handlers->paused);
	if (err)
		return err;
	handlers->table[id] = (struct handler){ handler, arg };
	fast->handlers = mask != 0;
	return 0;
}

void *tgw_active_keep(struct tgw_endpoint *fast)
{
	struct endpoint *ep = endpoint_of(fast);
	struct handlers *handlers = &ep->handlers;

	if (!handlers->message)
		return NULL;
	if (!handlers->copy)
		handlers->copy = arrival_alloc(ep, handlers->message);
	handlers->kept = handlers->copy;
	return handlers->kept ? handlers->copy->bytes : NULL;
}

void tgw_active_release(void *bytes)
{
	if (bytes)
		tgw_owned_free((char *)bytes - offsetof(struct arrival, bytes));
}
