// SPDX-License-Identifier: MIT
/*
 * The submission ring and its doorbell.
 */
#include <string.h>

#include "private.h"

int tgw_call_after_ring(struct endpoint *ep, unsigned long command,
			void *argument)
{
	int err;

	do
		err = tgw_call(ep, command, argument);
	while (err == -EBUSY && tgw_reap(ep));
	return err;
}

int tgw_enter(struct endpoint *ep, uint32_t flags, uint64_t deadline)
{
	struct tgw_enter enter = { sizeof(enter), flags, deadline,
				   ep->kernel_spin_us, 0 };
	int err = tgw_call_after_ring(ep, TGW_IOC_ENTER, flags ? &enter : NULL);

	if (err == -EBUSY) {
		ep->fast.attention |= UNSUBMITTED;
		ep->bells = UINT64_MAX;
		return -ENOMEM;
	}
	ep->fast.attention &= ~UNSUBMITTED;
	ep->bells = 0;
	if (err == -ESHUTDOWN || err == -EUCLEAN)
		tgw_end(ep, err);
	return err;
}

void tgw_submit_pending(struct endpoint *ep)
{
	/* (B): either the kernel sees our tail or we see its cleared bit. */
	tgw_fence();
	if (ep->bells & ~tgw_read(ep->fast.control->doorbell)) {
		tgw_enter(ep, 0, 0);
		return;
	}
	ep->fast.attention &= ~UNSUBMITTED;
	ep->bells = 0;
}

static bool has_room(const struct endpoint *ep, uint32_t cells)
{
	/* (A): the kernel is done with the cells before its head. */
	return ep->sq_tail - tgw_acquire(ep->fast.control->sq_head) + cells <=
	       ep->sq.size;
}

/* Returns the bell that an entry at the tail needs. */
static uint8_t note_entry(struct endpoint *ep, const struct tgw_sqe *sqe)
{
	uint32_t number = tgw_key_peer(sqe->key);
	bool is_message = sqe->opcode == TGW_OP_SEND ||
			  sqe->opcode == TGW_OP_ACTIVE;
	struct peer *peer;

	if (!is_message && (tgw_key_class(sqe->key) < TGW_CLASS_ACTIVE ||
			    sqe->opcode == TGW_OP_RECV_CLAIMED))
		return 0;
	peer = &ep->peers[number];
	/* (H): the peer's lane stays closed until this has settled. */
	if (is_message || sqe->flags & TGW_SQE_FENCE) {
		ep->fast.outlets[number].limit = 0;
		peer->last_send = ep->sq_tail;
		peer->triggers |= sqe->flags & TGW_SQE_TRIGGERED;
	}
	return peer->bell;
}

static void write_trigger(struct tgw_trigger *trigger, uint64_t cookie)
{
	const struct tgw_request *request = pointer_of(cookie);

	*trigger = (struct tgw_trigger){ .threshold = request->key.tag,
					 .counter = request->key.scope };
}

int tgw_submit(struct endpoint *ep, const struct tgw_sqe *sqe,
	       const void *payload, unsigned int flags)
{
	uint32_t front =
		sqe->flags & TGW_SQE_TRIGGERED ? sizeof(struct tgw_trigger) : 0;
	uint32_t cells = entry_cells(front + sqe->extra);
	struct tgw_sqe *entry;
	int err;

	if (!has_room(ep, cells)) {
		err = tgw_enter(ep, 0, 0);
		if (err)
			return err;
	}
	entry = ring_entry(&ep->sq, ep->sq_tail);
	*entry = *sqe;
	entry->extra += front;
	if (front)
		write_trigger((struct tgw_trigger *)(entry + 1), sqe->cookie);
	if (sqe->extra)
		memcpy((char *)(entry + 1) + front, payload, sqe->extra);
	ep->sq_tail += cells;
	/* (A): the entry comes before the tail. */
	tgw_release(ep->fast.control->sq_tail, ep->sq_tail);

	ep->bells |= (uint64_t)1 << note_entry(ep, sqe);
	ep->fast.attention |= UNSUBMITTED;
	if (!(flags & TGW_MORE))
		tgw_submit_pending(ep);
	return 0;
}

int tgw_submit_vector(struct endpoint *ep, struct tgw_sqe *sqe,
		      const struct iovec *iov, size_t count, unsigned int flags)
{
	struct tgw_segment segments[SEGMENTS_MAX];
	size_t i;

	if (count > ep->setup.iov_max || count > SEGMENTS_MAX)
		return -EINVAL;
	if (count && !iov)
		return -EFAULT;
	for (i = 0; i < count; i++) {
		segments[i].addr = (uintptr_t)iov[i].iov_base;
		segments[i].length = iov[i].iov_len;
	}
	sqe->flags |= TGW_SQE_VECTOR;
	sqe->extra = count * sizeof(segments[0]);
	return tgw_submit(ep, sqe, segments, flags);
}

uint64_t tgw_request_start(struct tgw_request *request, uint32_t op,
			   void *context)
{
	if (!request)
		return (uintptr_t)context;
	request->buffer = NULL;
	request->capacity = 0;
	request->state = REQUEST_POSTED;
	request->owns = 0;
	request->completion.context = context;
	request->completion.op = op;
	return (uintptr_t)request;
}
