// SPDX-License-Identifier: GPL-2.0-only
/*
 * The submission ring: checking entries and turning them into operations.
 */
#include <linux/nospec.h>
#include <linux/sched/signal.h>

#include "endpoint.h"
#include "proto/flush.h"
#include "proto/recv.h"
#include "proto/send.h"

/* Operations that an endpoint may have unfinished or unreported. */
#define OPS_MAX SZ_2M
/* One hold of the lock reads this many entries, or for this many jiffies. */
#define TURN_ENTRIES 256
#define TURN_JIFFIES 2

/* Each returns an error, or else has handed @op to the protocol. */
typedef int submit_fn(struct tgw_op *op, const struct tgw_sqe *sqe,
		      const void *payload);

static int set_buffer(struct tgw_op *op, const struct tgw_sqe *sqe,
		      const void *payload)
{
	const size_t segment = sizeof(struct tgw_segment);

	if (!(sqe->flags & TGW_SQE_VECTOR))
		return sqe->extra ? -EINVAL :
				    tgw_buffer_set(&op->bulk.buffer, sqe->addr,
						   sqe->length);
	if (sqe->addr || sqe->length || sqe->extra % segment ||
	    sqe->extra > TGW_SEGMENTS_MAX * segment)
		return -EINVAL;
	return tgw_buffer_set_vector(&op->bulk.buffer, payload,
				     sqe->extra / segment);
}

static int check_inline(const struct tgw_sqe *sqe)
{
	if (sqe->flags & TGW_SQE_VECTOR || sqe->addr ||
	    sqe->length != sqe->extra || sqe->extra > TGW_SHORT_MAX)
		return -EINVAL;
	return 0;
}

static int submit_send(struct tgw_op *op, const struct tgw_sqe *sqe,
		       const void *payload)
{
	bool is_inline = sqe->flags & TGW_SQE_INLINE;
	int err;

	if (sqe->mask.scope || !tgw_class_is_known(tgw_key_class(&sqe->key)))
		return -EINVAL;
	err = is_inline ? check_inline(sqe) : set_buffer(op, sqe, payload);
	if (err)
		return err;
	op->peer = tgw_peer_get(op->core, tgw_key_peer(&sqe->key));
	if (!op->peer)
		return -EBADSLT;

	op->result.length = is_inline ? sqe->length : op->bulk.buffer.length;
	if (sqe->flags & TGW_SQE_DATA) {
		op->result.flags = TGW_CQE_DATA;
		op->result.data = sqe->data;
	}
	tgw_doorbell_offer(op->peer);
	tgw_send_post(op, payload);
	return 0;
}

static int submit_recv(struct tgw_op *op, const struct tgw_sqe *sqe,
		       const void *payload)
{
	int err = set_buffer(op, sqe, payload);

	if (!err)
		tgw_recv_post(op, &sqe->mask);
	return err;
}

static int submit_multi(struct tgw_op *op, const struct tgw_sqe *sqe,
			const void *payload)
{
	const struct tgw_multi *multi = payload;
	int err;

	if (sqe->extra != sizeof(*multi))
		return -EINVAL;
	err = tgw_buffer_set(&op->bulk.buffer, sqe->addr, sqe->length);
	if (err)
		return err;
	op->recv.min_free = READ_ONCE(multi->min_free);
	tgw_recv_post(op, &sqe->mask);
	return 0;
}

static int submit_claimed(struct tgw_op *op, const struct tgw_sqe *sqe,
			  const void *payload)
{
	int err = sqe->mask.scope ? -EINVAL : set_buffer(op, sqe, payload);

	if (!err)
		tgw_recv_post_claimed(op, sqe->claim);
	return err;
}

static int submit_flush(struct tgw_op *op, const struct tgw_sqe *sqe,
			const void *payload)
{
	u32 number = tgw_key_peer(&sqe->key);

	if (sqe->extra || sqe->mask.tag || sqe->mask.scope || sqe->addr ||
	    sqe->length)
		return -EINVAL;
	op->peer = tgw_peer_get(op->core, number);
	if (!op->peer && number != TGW_PEER_ANY)
		return -EBADSLT;
	tgw_flush_post(op);
	return 0;
}

static const struct opcode {
	submit_fn *submit;
	u16 flags;
} opcodes[] = {
	[TGW_OP_SEND] = { submit_send, TGW_SQE_DATA | TGW_SQE_SYNC |
					       TGW_SQE_CONFIRM | TGW_SQE_QUIET |
					       TGW_SQE_INLINE |
					       TGW_SQE_VECTOR },
	[TGW_OP_RECV] = { submit_recv, TGW_SQE_VECTOR },
	[TGW_OP_RECV_CLAIMED] = { submit_claimed,
				  TGW_SQE_VECTOR | TGW_SQE_DISCARD },
	[TGW_OP_FLUSH] = { submit_flush, 0 },
	[TGW_OP_RECV_MULTI] = { submit_multi, 0 },
};

static int dispatch(struct tgw_op *op, const struct tgw_sqe *sqe,
		    const void *payload)
{
	const struct opcode *opcode;

	if (sqe->opcode >= ARRAY_SIZE(opcodes) || sqe->reserved)
		return -EINVAL;
	opcode = &opcodes[array_index_nospec(sqe->opcode, ARRAY_SIZE(opcodes))];
	if (!opcode->submit || sqe->flags & ~opcode->flags)
		return -EINVAL;
	return opcode->submit(op, sqe, payload);
}

/* Returns false if the entry has to stay in the ring. */
static bool submit(struct tgw_endpoint *ep, const struct tgw_sqe *sqe,
		   const void *payload)
{
	struct tgw_op *op;
	int err;

	if (ep->core.busy_ops + ep->overflow_count >= OPS_MAX)
		return tgw_cq_reject(ep, sqe, -ENOBUFS);
	op = tgw_op_try_alloc(&ep->core, sqe->opcode);
	if (!op)
		return tgw_cq_reject(ep, sqe, -ENOMEM);

	op->flags = sqe->flags;
	op->result.cookie = sqe->cookie;
	op->result.key = sqe->key;
	err = dispatch(op, sqe, payload);
	if (err)
		tgw_op_end(op, err);
	return true;
}

int tgw_sq_read(struct tgw_endpoint *ep)
{
	/* (A): the entries come before the tail. */
	u32 left = smp_load_acquire(&ep->control->sq_tail) - ep->sq.position;
	unsigned long end_of_turn = jiffies + TURN_JIFFIES;
	const struct tgw_sqe *entry;
	unsigned int entries = 0;
	struct tgw_sqe sqe;
	u64 cells;

	lockdep_assert_held(&ep->core.lock);
	if (!left || ep->error)
		return 0;
	for (; left && left <= ep->sq.size; left -= cells) {
		if (entries++ == TURN_ENTRIES ||
		    (entries > 1 && time_after(jiffies, end_of_turn)))
			return -EAGAIN;
		entry = tgw_ring_entry(&ep->sq);
		tgw_shared_read(&sqe, entry);
		cells = 1 + TGW_CELLS((u64)sqe.extra);
		if (cells > left)
			break;
		if (!submit(ep, &sqe, entry + 1))
			return -EBUSY;
		WRITE_ONCE(ep->sq.position, ep->sq.position + cells);
		/* (A), and (H): the lane's count of sends comes first. */
		smp_store_release(&ep->control->sq_head, ep->sq.position);
		cond_resched();
	}
	if (left)
		tgw_endpoint_corrupt(ep);
	return 0;
}

int tgw_sq_lock(struct tgw_endpoint *ep, struct tgw_batch *batch)
{
	u32 start;
	int err;

	tgw_core_lock(&ep->core, batch);
	start = ep->sq.position;
	for (;;) {
		tgw_cq_refill(ep);
		err = tgw_sq_read(ep);
		if (err != -EAGAIN)
			return err;
		/* One lap covers all that was there when we came. */
		if (ep->sq.position - start >= ep->sq.size)
			return 0;
		if (fatal_signal_pending(current) && !ep->core.closing)
			return -EINTR;
		tgw_core_unlock(&ep->core);
		tgw_batch_run(batch);
		tgw_core_lock(&ep->core, batch);
	}
}
