// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading the submission ring.
 */
#include <linux/sched/signal.h>

#include "endpoint.h"
#include "limits.h"
#include "proto/direct.h"
#include "proto/trace.h"

/* One hold of the lock reads this many entries, or for this many jiffies. */
#define TURN_ENTRIES 256
#define TURN_JIFFIES 2

static bool has_room_for(const struct tgw_endpoint *ep,
			 const struct tgw_sqe *sqe)
{
	const u16 inject = TGW_SQE_INLINE | TGW_SQE_QUIET;

	if (tgw_endpoint_ops(ep) >= tgw_limit(operations_per_endpoint))
		return false;
	if (!tgw_stake_is_full(&ep->core.space.stake, TGW_HOLDING_OPERATIONS))
		return true;
	/* The library holds injects back, but for those that are in the ring. */
	return (sqe->flags & (inject | TGW_SQE_SYNC | TGW_SQE_CONFIRM)) ==
		       inject &&
	       ep->core.waiting_injects + ep->overflow_count <
		       TGW_INJECTS_MAX + ep->sq.size;
}

/* Nobody may be left to make room, and the sends behind @sqe must still go out. */
static bool refuse(struct tgw_endpoint *ep, const struct tgw_sqe *sqe, int err)
{
	return tgw_cq_reject(ep, sqe, err) || ep->core.closing;
}

/* Returns false if the entry has to stay in the ring. */
static bool submit(struct tgw_endpoint *ep, const struct tgw_sqe *sqe,
		   const void *payload, struct tgw_bundle *bundle)
{
	bool has_room = has_room_for(ep, sqe);
	struct tgw_op *op;
	int err;

	if (has_room && tgw_sqe_send_at_once(ep, sqe, payload, bundle))
		return true;
	tgw_bundle_send(bundle);
	if (!has_room)
		return refuse(ep, sqe, -ENOBUFS);
	op = tgw_op_try_alloc(&ep->core, sqe->opcode);
	if (!op)
		return refuse(ep, sqe, -ENOMEM);

	op->flags = sqe->flags;
	op->result.cookie = sqe->cookie;
	op->result.key = sqe->key;
	trace_tagwire_post(op->core, op->serial, &op->result, sqe->length);
	err = tgw_sqe_submit(op, sqe, payload);
	if (err)
		tgw_op_end(op, err);
	return true;
}

static int read_turn(struct tgw_endpoint *ep, struct tgw_bundle *bundle)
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
		if (!submit(ep, &sqe, entry + 1, bundle))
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

int tgw_sq_read(struct tgw_endpoint *ep)
{
	struct tgw_bundle bundle = {};
	int err = read_turn(ep, &bundle);

	tgw_bundle_send(&bundle);
	return err;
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

int tgw_sq_direct(struct tgw_endpoint *ep)
{
	struct tgw_ring ring = tgw_sq_snapshot(ep);
	struct tgw_sqe *entry = tgw_ring_entry(&ring), sqe;
	struct tgw_peer *peer;
	u64 length;

	if (READ_ONCE(ep->control->sq_tail) != ring.position)
		return -EAGAIN;
	tgw_shared_read(&sqe, entry);
	peer = tgw_peer_get(&ep->core, tgw_key_peer(&sqe.key));
	if (!peer || !tgw_sqe_is_direct(&sqe, &length) ||
	    !tgw_direct_access(peer, &sqe, length, entry + 1))
		return -EAGAIN;
	/* Two threads that race lose a count, which is all. */
	data_race(ep->core.stats[TGW_STAT_DIRECT]++);
	return 0;
}
