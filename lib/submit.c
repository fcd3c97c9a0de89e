// SPDX-License-Identifier: MIT
/*
 * The submission ring and its doorbell.
 */
#include <string.h>

#include "private.h"

/* The most that any kernel will be asked to take. */
#define SEGMENTS_MAX 64

int tgw_enter(struct endpoint *ep, uint32_t flags, uint64_t deadline)
{
	struct tgw_enter enter = { sizeof(enter), flags, deadline };
	int err;

	do
		err = tgw_call(ep, TGW_IOC_ENTER, flags ? &enter : NULL);
	while (err == -EBUSY && tgw_reap(ep));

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

/* (H): the peer's lane stays closed until this send has settled. */
static uint8_t note_send(struct endpoint *ep, const struct tgw_sqe *sqe)
{
	uint32_t peer = (sqe->key.scope >> TGW_SCOPE_PEER_SHIFT) & TGW_PEER_ANY;

	ep->fast.outlets[peer].limit = 0;
	ep->peers[peer].last_send = ep->sq_tail;
	return ep->peers[peer].bell;
}

int tgw_submit(struct endpoint *ep, const struct tgw_sqe *sqe,
	       const void *payload, unsigned int flags)
{
	uint32_t cells = entry_cells(sqe->extra);
	struct tgw_sqe *entry;
	uint8_t bell = 0;
	int err;

	if (!has_room(ep, cells)) {
		err = tgw_enter(ep, 0, 0);
		if (err)
			return err;
	}
	entry = ring_entry(&ep->sq, ep->sq_tail);
	*entry = *sqe;
	if (sqe->extra)
		memcpy(entry + 1, payload, sqe->extra);
	ep->sq_tail += cells;
	/* (A): the entry comes before the tail. */
	tgw_release(ep->fast.control->sq_tail, ep->sq_tail);

	if (sqe->opcode == TGW_OP_SEND)
		bell = note_send(ep, sqe);
	ep->bells |= (uint64_t)1 << bell;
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
