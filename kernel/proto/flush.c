// SPDX-License-Identifier: GPL-2.0-only
#include "flush.h"
#include "frame.h"
#include "order.h"
#include "request.h"
#include "send.h"

bool tgw_flush_is_confirmed(const struct tgw_op *op)
{
	u32 sent = op->peer->credit.sent.messages;

	return sent - op->peer->confirmed <= sent - op->flush.messages;
}

static bool follows_a_reset(const struct tgw_op *op)
{
	return op->peer->reset &&
	       (s32)(op->serial - op->peer->reset_serial) > 0;
}

void tgw_flush_note_reset(const struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;

	if (!follows_a_reset(op))
		peer->reset_serial = op->serial;
	peer->reset = true;
	peer->lost_sends = true;
}

void tgw_flush_end(struct tgw_op *op)
{
	tgw_op_end(op, follows_a_reset(op) ? -ECONNRESET : 0);
}

void tgw_flush_advance(struct tgw_peer *peer)
{
	struct tgw_op *op, *next;

	list_for_each_entry_safe(op, next, &peer->unfinished, node) {
		if (op->result.opcode != TGW_OP_FLUSH ||
		    !(tgw_bulk_status(&op->bulk) || tgw_flush_is_confirmed(op)))
			break;
		tgw_flush_end(op);
		cond_resched();
	}
}

/* Flushes in a row share a FLUSH, so that the credits bound these too. */
static bool follows_its_like(struct tgw_op *op)
{
	const struct tgw_op *before = list_prev_entry(op, node);

	return !list_is_first(&op->node, &op->peer->unfinished) &&
	       before->result.opcode == TGW_OP_FLUSH &&
	       before->flush.messages == op->flush.messages;
}

void tgw_flush_depart(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;

	op->flush.messages = peer->credit.sent.messages;
	list_move_tail(&op->node, &peer->unfinished);
	if (!tgw_flush_is_confirmed(op) && !follows_its_like(op))
		tgw_frame_send_control(peer, TGW_FRAME_FLUSH, 0, 0, 0);
	tgw_flush_advance(peer);
}

static bool has_messages(const struct tgw_peer *peer)
{
	return !list_empty(&peer->backlog) || !list_empty(&peer->unfinished) ||
	       (!peer->send_error &&
		peer->confirmed != peer->credit.sent.messages);
}

static bool has_requests(const struct tgw_peer *peer)
{
	const struct tgw_stream *stream;

	tgw_for_each_stream(stream, peer)
		if (!list_empty(&stream->out.all))
			return true;
	return false;
}

bool tgw_flush_has_work(const struct tgw_peer *peer)
{
	return has_messages(peer) || has_requests(peer);
}

static void flush_messages(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;

	if (!has_messages(peer)) {
		tgw_op_end(op, 0);
	} else if (peer->send_error || peer->core->closed) {
		/* Failed sends are still letting go of their buffers. */
		op->flush.messages = peer->confirmed;
		list_add_tail(&op->node, &peer->unfinished);
	} else {
		list_add_tail(&op->node, &peer->backlog);
		tgw_send_pump(peer);
	}
}

static void retire_child(struct tgw_op *child)
{
	struct tgw_op *parent = child->flush.parent;
	int err = child->result.status;

	if (!parent->peer)
		child->peer->loss_reported |= !!err;
	tgw_op_free(child);
	tgw_op_end(parent, err);
}

/* Each child holds a use of its parent. */
static struct tgw_op *adopt(struct tgw_op *parent, struct tgw_op *child,
			    struct tgw_peer *peer)
{
	child->peer = peer;
	child->start = tgw_flush_start;
	child->retire = retire_child;
	child->flush.parent = parent;
	refcount_inc(&parent->bulk.users);
	return child;
}

static struct tgw_op *child_of(struct tgw_op *parent)
{
	return adopt(parent, tgw_op_alloc(parent->core, TGW_OP_FLUSH),
		     parent->peer);
}

void tgw_flush_start(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;
	struct tgw_stream *stream;

	if (tgw_flush_has_work(peer))
		tgw_op_wait(op, TGW_WAIT_EARLIER);
	if (peer->lost_sends)
		tgw_bulk_fail(&op->bulk, peer->send_error ?: -ECONNRESET);
	if (tgw_key_class(&op->result.key) == TGW_CLASS_ACTIVE) {
		tgw_requests_flush(tgw_stream_of(peer, TGW_CLASS_ACTIVE), op);
		return;
	}
	if (!has_requests(peer)) {
		flush_messages(op);
		return;
	}
	tgw_for_each_stream(stream, peer)
		if (!list_empty(&stream->out.all))
			tgw_requests_flush(stream, child_of(op));
	if (has_messages(peer))
		flush_messages(child_of(op));
	tgw_op_end(op, 0);
}

static bool must_wait(const struct tgw_peer *peer)
{
	return tgw_flush_has_work(peer) || !list_empty(&peer->fenced);
}

/* Returns 0 or -ENOMEM. */
static int flush_all(struct tgw_op *parent)
{
	struct tgw_core *core = parent->core;
	struct tgw_peer *peer;
	unsigned long number;
	struct tgw_op *child;

	xa_for_each(&core->peers, number, peer) {
		cond_resched();
		if (must_wait(peer))
			tgw_op_wait(parent, TGW_WAIT_EARLIER);
		else if (!peer->lost_sends || peer->loss_reported)
			continue;
		child = tgw_op_try_alloc(core, TGW_OP_FLUSH);
		if (!child)
			return -ENOMEM;
		tgw_order_post(adopt(parent, child, peer));
	}
	return 0;
}

void tgw_flush_post(struct tgw_op *op)
{
	u64 *stats = op->core->stats;
	int err;

	stats[TGW_STAT_FLUSH]++;
	op->start = tgw_flush_start;
	if (op->peer) {
		stats[TGW_STAT_FLUSH_WAITED] += must_wait(op->peer);
		tgw_order_post(op);
		return;
	}
	err = flush_all(op);
	stats[TGW_STAT_FLUSH_WAITED] += !!op->waiting.next;
	tgw_op_end(op, err);
}
