// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posting and polling on a reliable connection. Requests of one kind complete
 * in order, so each kind is a ring and a completion needs no look-up.
 */
#include "transport/quirk.h"
#include "transport/rc.h"

/* Unsignalled sends in a row; the next completion frees their buffers. */
#define RC_SIGNAL_EVERY (TGW_RC_DEPTH / 2)

static u32 rc_in_flight(const struct tgw_rc_ring *ring)
{
	return ring->started - ring->finished;
}

static int rc_post_receive_batch(struct tgw_rc *rc)
{
	struct ib_recv_wr requests[TGW_RC_REPOST_BATCH];
	struct ib_sge pieces[TGW_RC_REPOST_BATCH];
	unsigned int i;

	for (i = 0; i < TGW_RC_REPOST_BATCH; i++) {
		u32 slot = rc->receives.started++ % TGW_RC_DEPTH;
		struct tgw_dma_buffer *buffer = &rc->receive_buffers[slot];

		tgw_dma_give(rc->device, buffer, buffer->size);
		pieces[i] = (struct ib_sge){ buffer->addr, buffer->size,
					     rc->pd->local_dma_lkey };
		requests[i] = (struct ib_recv_wr){
			.next = &requests[i + 1],
			.wr_id = tgw_rc_request_id(TGW_RC_RECEIVE, 0),
			.sg_list = &pieces[i],
			.num_sge = 1,
		};
	}
	requests[TGW_RC_REPOST_BATCH - 1].next = NULL;
	rc->conn.fresh += TGW_RC_REPOST_BATCH;
	return ib_post_recv(rc->qp, requests, NULL);
}

static int rc_return_lent(struct tgw_rc *rc)
{
	int number = rc->lent;

	if (number < 0)
		return 0;
	rc->lent = -1;
	rc->conn.fresh++;
	return tgw_rc_pool_post(rc->pool, number);
}

int tgw_rc_post_receives(struct tgw_rc *rc)
{
	const u32 low = TGW_RC_DEPTH - TGW_RC_REPOST_BATCH;
	int err = 0;

	if (rc->pool)
		return rc_return_lent(rc);
	while (!err && rc_in_flight(&rc->receives) <= low)
		err = rc_post_receive_batch(rc);
	return err;
}

/* The buffer of a receive that has completed, well or not. */
static struct tgw_dma_buffer *rc_take_buffer(struct tgw_rc *rc,
					     const struct ib_wc *wc)
{
	if (!rc->pool)
		return &rc->receive_buffers[rc->receives.finished++ %
					    TGW_RC_DEPTH];
	rc->lent = lower_32_bits(wc->wr_id);
	return &rc->pool->buffers[rc->lent];
}

/*
 * If rxe's resend timer fires twice around the acknowledgment of a long write, it
 * gives the later requests new sequence numbers, and a packet arrives twice. So its
 * packets carry a number of ours.
 */
static bool rc_is_in_sequence(struct tgw_rc *rc, const struct ib_wc *wc)
{
	if (!(wc->wc_flags & IB_WC_WITH_IMM) ||
	    be32_to_cpu(wc->ex.imm_data) == ++rc->numbered)
		return true;
	ibdev_warn_ratelimited(rc->device,
			       "tagwire: %pISc: packet %u in place of %u\n",
			       &rc->id->route.addr.dst_addr,
			       be32_to_cpu(wc->ex.imm_data), rc->numbered);
	return false;
}

static int rc_received(struct tgw_rc *rc, const struct ib_wc *wc,
		       struct tgw_arrival *arrival)
{
	struct tgw_dma_buffer *buffer = rc_take_buffer(rc, wc);

	/* A write with immediate data has a length and fills no buffer. */
	if (wc->opcode != IB_WC_RECV || wc->byte_len > buffer->size ||
	    !rc_is_in_sequence(rc, wc))
		return -EIO;
	WRITE_ONCE(rc->heard, true);
	tgw_dma_take(rc->device, buffer, wc->byte_len);
	arrival->bytes = buffer->bytes;
	arrival->length = wc->byte_len;
	return TGW_CONN_PACKET;
}

static void rc_retire(struct tgw_rc *rc, struct tgw_rc_ring *ring,
		      struct tgw_dma_window *windows)
{
	tgw_dma_unmap(rc->device, &windows[ring->finished++ % TGW_WINDOWS]);
}

static int rc_complete(struct tgw_rc *rc, const struct ib_wc *wc,
		       struct tgw_arrival *arrival)
{
	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		if (wc->status != IB_WC_WR_FLUSH_ERR)
			ibdev_warn_ratelimited(rc->device,
					       "tagwire: %pISc: %s\n",
					       &rc->id->route.addr.dst_addr,
					       ib_wc_status_msg(wc->status));
		if (upper_32_bits(wc->wr_id) == TGW_RC_RECEIVE)
			rc_take_buffer(rc, wc);
		return -EIO;
	}

	switch (upper_32_bits(wc->wr_id)) {
	case TGW_RC_RECEIVE:
		return rc_received(rc, wc, arrival);
	case TGW_RC_SEND:
		rc->sends.finished = lower_32_bits(wc->wr_id);
		return TGW_CONN_IDLE;
	case TGW_RC_SEND_REPORTED:
		rc->sends.finished = lower_32_bits(wc->wr_id);
		return TGW_CONN_SENT;
	case TGW_RC_WRITE_LAST:
		rc_retire(rc, &rc->writes, rc->written);
		return TGW_CONN_WRITTEN;
	case TGW_RC_INVALIDATE:
		rc_retire(rc, &rc->exposures, rc->exposed);
		return TGW_CONN_REVOKED;
	default:
		return TGW_CONN_IDLE;
	}
}

/* Returns NULL if there is none. */
static const struct ib_wc *rc_next_completion(struct tgw_rc *rc)
{
	if (rc->completion_next == rc->completion_count) {
		int count =
			ib_poll_cq(rc->cq, TGW_RC_POLL_BATCH, rc->completions);

		if (unlikely(count < 0))
			tgw_rc_fail(rc, -EIO);
		if (count <= 0)
			return NULL;
		rc->completion_count = count;
		rc->completion_next = 0;
	}
	return &rc->completions[rc->completion_next++];
}

static int rc_next_event(struct tgw_rc *rc, struct tgw_arrival *arrival)
{
	int event = TGW_CONN_IDLE;
	const struct ib_wc *wc;

	while (event == TGW_CONN_IDLE && (wc = rc_next_completion(rc)))
		event = rc_complete(rc, wc, arrival);
	return event;
}

/* For a connection that is ending: gives the pool what it has taken from there. */
void tgw_rc_return_buffers(struct tgw_rc *rc)
{
	const struct ib_wc *wc;

	rc_return_lent(rc);
	while ((wc = rc_next_completion(rc)))
		if (upper_32_bits(wc->wr_id) == TGW_RC_RECEIVE)
			tgw_rc_pool_post(rc->pool, lower_32_bits(wc->wr_id));
}

int tgw_rc_poll(struct tgw_conn *conn, struct tgw_arrival *arrival)
{
	struct tgw_rc *rc = tgw_rc_of(conn);
	int err = READ_ONCE(rc->error);

	if (unlikely(err))
		return err;
	if (unlikely(!rc->up_reported)) {
		/* Pairs with the release in rc_set_up(). */
		rc->up_reported = smp_load_acquire(&rc->up);
		return rc->up_reported ? TGW_CONN_UP : TGW_CONN_IDLE;
	}
	return tgw_rc_post_receives(rc) ?: rc_next_event(rc, arrival);
}

bool tgw_rc_arm(struct tgw_conn *conn)
{
	const int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;
	struct tgw_rc *rc = tgw_rc_of(conn);

	if (!rc->up_reported)
		return false;
	if (rc->completion_next != rc->completion_count)
		return true;
	/*
	 * Some devices report a missed completion, and others interrupt for it.
	 * Either way the user polls again.
	 */
	return ib_req_notify_cq(rc->cq, flags) > 0;
}

static struct tgw_dma_buffer *rc_next_send_buffer(struct tgw_rc *rc)
{
	return &rc->send_buffers[rc->sends.started % TGW_RC_DEPTH];
}

void *tgw_rc_buffer(struct tgw_conn *conn)
{
	struct tgw_rc *rc = tgw_rc_of(conn);
	struct tgw_dma_buffer *buffer = rc_next_send_buffer(rc);

	if (rc_in_flight(&rc->sends) == TGW_RC_DEPTH)
		return NULL;
	tgw_dma_take(rc->device, buffer, buffer->size);
	return buffer->bytes;
}

int tgw_rc_send(struct tgw_conn *conn, u32 length, bool report)
{
	struct tgw_rc *rc = tgw_rc_of(conn);
	struct tgw_dma_buffer *buffer = rc_next_send_buffer(rc);
	struct ib_sge piece;
	u32 number = ++rc->sends.started;
	struct ib_send_wr request = {
		.wr_id = tgw_rc_request_id(report ? TGW_RC_SEND_REPORTED :
						    TGW_RC_SEND,
					   number),
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = tgw_rc_is_rxe(rc->device) ? IB_WR_SEND_WITH_IMM :
						      IB_WR_SEND,
		.ex.imm_data = cpu_to_be32(number),
	};

	request.send_flags = tgw_dma_ready_send(rc->pd, buffer, length,
						rc->max_inline, &piece);
	if (report || length >= rc->signal_from ||
	    number - rc->last_signalled >= RC_SIGNAL_EVERY) {
		request.send_flags |= IB_SEND_SIGNALED;
		rc->last_signalled = number;
	}
	if (unlikely(number == TGW_QUIRK_REPEATED_PACKET) &&
	    tgw_quirks(rc->device) & TGW_QUIRK_REPEAT)
		ib_post_send(rc->qp, &request, NULL);
	return ib_post_send(rc->qp, &request, NULL);
}

/*
 * When rxe retransmits, it repeats a registration behind the lost packet, which
 * fails and ends the connection. An invalidation waits for all earlier requests
 * to complete, so nothing is repeated that directly follows one.
 */
static int rc_fence_registration(struct tgw_rc *rc, const struct ib_mr *region)
{
	struct ib_send_wr request = {
		.wr_id = tgw_rc_request_id(TGW_RC_OTHER, 0),
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = region->rkey,
	};

	if (!tgw_rc_is_rxe(rc->device))
		return 0;
	return ib_post_send(rc->qp, &request, NULL);
}

int tgw_rc_expose(struct tgw_conn *conn, const struct tgw_window *window,
		  struct tgw_target *target)
{
	struct tgw_rc *rc = tgw_rc_of(conn);
	u32 slot = rc->exposures.started++ % TGW_WINDOWS;
	struct tgw_dma_window *dma = &rc->exposed[slot];
	struct ib_mr *region = rc->regions[slot];
	struct ib_reg_wr request = {
		.wr.wr_id = tgw_rc_request_id(TGW_RC_OTHER, 0),
		.wr.opcode = IB_WR_REG_MR,
		.mr = region,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	int err = tgw_dma_map(rc->device, dma, window) ?:
			  rc_fence_registration(rc, region);

	if (err)
		return err;
	if (ib_map_mr_sg(region, dma->list, dma->mapped, NULL,
			 rc->region_page) != dma->mapped)
		return -EIO;
	/* The default is a DMA address, on software devices a kernel pointer. */
	region->iova = offset_in_page(region->iova);
	ib_update_fast_reg_key(region, ib_inc_rkey(region->rkey));

	request.key = region->rkey;
	target->key = region->rkey;
	target->addr = region->iova + dma->skip;
	return ib_post_send(rc->qp, &request.wr, NULL);
}

int tgw_rc_revoke(struct tgw_conn *conn)
{
	struct tgw_rc *rc = tgw_rc_of(conn);
	struct ib_mr *region = rc->regions[rc->revocations++ % TGW_WINDOWS];
	struct ib_send_wr request = {
		.wr_id = tgw_rc_request_id(TGW_RC_INVALIDATE, 0),
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = region->rkey,
	};

	return ib_post_send(rc->qp, &request, NULL);
}

/* Writes @count entries from @list, and moves @target past them. */
static int rc_write_entries(struct tgw_rc *rc, struct scatterlist *list,
			    int count, struct tgw_target *target, bool last)
{
	struct ib_sge pieces[TGW_RC_MAX_SGE];
	struct ib_rdma_wr request = {
		.wr.wr_id = tgw_rc_request_id(last ? TGW_RC_WRITE_LAST :
						     TGW_RC_OTHER,
					      0),
		.wr.sg_list = pieces,
		.wr.num_sge = count,
		.wr.opcode = IB_WR_RDMA_WRITE,
		.remote_addr = target->addr,
		.rkey = target->key,
	};
	struct scatterlist *entry;
	u32 length = 0;
	int i;

	for_each_sg(list, entry, count, i) {
		pieces[i].addr = sg_dma_address(entry);
		pieces[i].length = sg_dma_len(entry);
		pieces[i].lkey = rc->pd->local_dma_lkey;
		length += pieces[i].length;
	}
	target->addr += length;
	if (last || length >= rc->signal_from)
		request.wr.send_flags = IB_SEND_SIGNALED;
	return ib_post_send(rc->qp, &request.wr, NULL);
}

/* A write gathers its pages itself, so the source registers nothing. */
int tgw_rc_write(struct tgw_conn *conn, const struct tgw_window *window,
		 const struct tgw_target *target)
{
	struct tgw_rc *rc = tgw_rc_of(conn);
	u32 slot = rc->writes.started++ % TGW_WINDOWS;
	struct tgw_dma_window *dma = &rc->written[slot];
	int err = tgw_dma_map(rc->device, dma, window);
	struct tgw_target next = *target;
	int done, count;

	for (done = 0; !err && done < dma->mapped; done += count) {
		count = min_t(int, dma->mapped - done, rc->max_sge);
		err = rc_write_entries(rc, &dma->list[done], count, &next,
				       done + count == dma->mapped);
	}
	return err;
}

/* Needs neither a buffer nor a key at the other end. */
int tgw_rc_write_nothing(struct tgw_rc *rc)
{
	struct ib_sge nothing = {};
	struct ib_rdma_wr request = {
		.wr.wr_id = tgw_rc_request_id(TGW_RC_OTHER, 0),
		.wr.sg_list = &nothing,
		.wr.num_sge = 1,
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.send_flags = IB_SEND_SIGNALED,
	};

	return ib_post_send(rc->qp, &request.wr, NULL);
}
