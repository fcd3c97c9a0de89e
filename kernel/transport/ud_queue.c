// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sharing a ud queue pair among connections.
 *
 * Whoever polls handles the datagrams of all, and posts their buffers again at
 * once. A connection with anything to send, be it an acknowledgment, a resend or
 * new data, waits in the pending list, and sends one datagram each time round.
 */
#include <linux/timekeeping.h>

#include "transport/ud.h"

/* Unsignalled sends in a row; the next completion frees their buffers. */
#define UD_SIGNAL_EVERY (TGW_UD_SENDS / 4)

static u32 ud_now(void)
{
	return ktime_to_us(ktime_get());
}

void tgw_ud_fail(struct tgw_ud *ud, int err)
{
	lockdep_assert_held(&ud->queue->lock);
	ud->error = ud->error ?: err;
	tgw_conn_wake(&ud->conn);
}

/* Deadlines mostly move away, so the timer is left to fire early. */
static void ud_set_timer(struct tgw_ud *ud, u32 now)
{
	const struct tgw_ud_sender *sender = &ud->flow.sender;
	s32 delay = sender->deadline - now;

	if (ud->error || !tgw_ud_sender_has_deadline(sender) ||
	    (ud->timer_set && !tgw_ud_before(sender->deadline, ud->timer_due)))
		return;
	ud->timer_set = true;
	ud->timer_due = sender->deadline;
	mod_delayed_work(tgw_prompt_workqueue, &ud->timer,
			 usecs_to_jiffies(max(delay, 0)) + 1);
}

static bool ud_has_datagram(const struct tgw_ud *ud)
{
	return ud->ah && !ud->error && tgw_ud_flow_has_datagram(&ud->flow);
}

static void ud_make_pending(struct tgw_ud *ud)
{
	if (list_empty(&ud->node) && ud_has_datagram(ud))
		list_add_tail(&ud->node, &ud->queue->pending);
}

static int queue_post(struct tgw_ud_queue *queue, const struct tgw_ud *ud,
		      struct tgw_dma_buffer *buffer, u32 length)
{
	struct ib_sge piece;
	u32 number = ++queue->started;
	struct ib_ud_wr request = {
		.wr.wr_id = TGW_UD_SEND | number,
		.wr.sg_list = &piece,
		.wr.num_sge = 1,
		.wr.opcode = IB_WR_SEND,
		.ah = ud->ah,
		.remote_qpn = ud->peer_queue_pair,
		.remote_qkey = queue->key,
	};

	request.wr.send_flags = tgw_dma_ready_send(queue->pd, buffer, length,
						   queue->max_inline, &piece);
	if (ud->closed || !(number % UD_SIGNAL_EVERY))
		request.wr.send_flags |= IB_SEND_SIGNALED;
	return ib_post_send(queue->qp, &request.wr, NULL);
}

/* Gives @ud its turn. */
static int queue_serve(struct tgw_ud_queue *queue, struct tgw_ud *ud, u32 now)
{
	struct tgw_dma_buffer *buffer =
		&queue->send_buffers[queue->started % TGW_UD_SENDS];
	struct tgw_ud_header *header = buffer->bytes;
	u32 length = sizeof(*header);

	list_del_init(&ud->node);
	if (!ud->closed && !ud_has_datagram(ud))
		return 0;
	tgw_dma_take(queue->device, buffer, buffer->size);
	if (ud->closed) {
		*header = (struct tgw_ud_header){ .type = TGW_UD_RESET };
		ud->last_send = queue->started + 1;
		list_add_tail(&ud->node, &queue->closed);
	} else {
		length = tgw_ud_flow_build(&ud->flow, header, now);
		ud_set_timer(ud, now);
		ud_make_pending(ud);
	}
	header->token = cpu_to_le64(ud->peer_token);
	return queue_post(queue, ud, buffer, length);
}

static void queue_transmit(struct tgw_ud_queue *queue)
{
	u32 now = list_empty(&queue->pending) ? 0 : ud_now();

	while (!list_empty(&queue->pending) && !READ_ONCE(queue->error) &&
	       queue->started - queue->finished < TGW_UD_SENDS) {
		struct tgw_ud *ud =
			list_first_entry(&queue->pending, typeof(*ud), node);

		if (queue_serve(queue, ud, now))
			tgw_ud_queue_fail(queue);
	}
}

/* Sends what @ud has, now or when its turn comes. */
void tgw_ud_transmit(struct tgw_ud *ud)
{
	lockdep_assert_held(&ud->queue->lock);
	ud_make_pending(ud);
	queue_transmit(ud->queue);
}

/* Takes over a connection that is closed, and frees it after its reset. */
void tgw_ud_retire(struct tgw_ud *ud)
{
	struct tgw_ud_queue *queue = ud->queue;

	lockdep_assert_held(&queue->lock);
	ud->closed = true;
	tgw_ud_set_deputy(queue, NULL);
	if (!ud->ah) {
		tgw_ud_free(ud);
		return;
	}
	list_move_tail(&ud->node, &queue->pending);
	queue_transmit(queue);
}

static void queue_finish_sends(struct tgw_ud_queue *queue, u32 number)
{
	struct tgw_ud *ud, *next;

	queue->finished = number;
	list_for_each_entry_safe(ud, next, &queue->closed, node) {
		if (tgw_ud_before(number, ud->last_send))
			break;
		list_del(&ud->node);
		tgw_ud_free(ud);
	}
}

int tgw_ud_post_receives(struct tgw_ud_queue *queue, const u32 *numbers,
			 u32 count)
{
	struct ib_recv_wr *requests = queue->receive_requests;
	u32 key = queue->pd->local_dma_lkey, i;

	for (i = 0; i < count; i++) {
		struct tgw_dma_buffer *buffer =
			&queue->receive_buffers[numbers[i]];
		struct ib_sge *pieces = queue->receive_pieces[i];

		tgw_dma_give(queue->device, buffer, buffer->size);
		pieces[0] = (struct ib_sge){ buffer->addr, buffer->size, key };
		pieces[1] = (struct ib_sge){ queue->overflow.addr,
					     queue->overflow.size, key };
		requests[i] = (struct ib_recv_wr){
			.next = i + 1 < count ? &requests[i + 1] : NULL,
			.wr_id = numbers[i],
			.sg_list = pieces,
			.num_sge = 2,
		};
	}
	return count ? ib_post_recv(queue->qp, requests, NULL) : 0;
}

/* Anybody on the fabric can send here. Returns whom the datagram was for, if any. */
static struct tgw_ud *queue_receive(struct tgw_ud_queue *queue,
				    const struct ib_wc *wc, u32 now)
{
	struct tgw_dma_buffer *buffer = &queue->receive_buffers[wc->wr_id];
	const struct ib_grh *route = buffer->bytes;
	const struct tgw_ud_header *header = (const void *)(route + 1);
	struct tgw_ud *ud;
	u64 token;

	if (wc->byte_len < sizeof(*route) + sizeof(*header) ||
	    wc->byte_len > buffer->size)
		return NULL;
	tgw_dma_take(queue->device, buffer, wc->byte_len);
	token = le64_to_cpu(header->token);
	ud = xa_load(&queue->connections, token & TGW_UD_INDEX_MASK);
	if (!ud || ud->token != token || ud->error)
		return NULL;

	if (!ud->heard) {
		ud->heard = true;
		ud->first_completion = *wc;
		ud->first_route = *route;
	}
	ud->error = tgw_ud_flow_take(&ud->flow, header,
				     wc->byte_len - sizeof(*route), now);
	ud_set_timer(ud, now);
	ud_make_pending(ud);
	return ud;
}

static int queue_complete(struct tgw_ud_queue *queue, int count,
			  const struct tgw_ud *caller)
{
	u32 numbers[TGW_UD_POLL_BATCH], receives = 0, now = ud_now();
	const struct ib_wc *wc;
	struct tgw_ud *ud;

	for (wc = queue->completions; count--; wc++) {
		if (unlikely(wc->status != IB_WC_SUCCESS)) {
			if (wc->status != IB_WC_WR_FLUSH_ERR)
				ibdev_warn_ratelimited(
					queue->device, "tagwire: ud: %s\n",
					ib_wc_status_msg(wc->status));
			return -EIO;
		}
		if (wc->wr_id & TGW_UD_SEND) {
			queue_finish_sends(queue, lower_32_bits(wc->wr_id));
			continue;
		}
		numbers[receives++] = wc->wr_id;
		ud = queue_receive(queue, wc, now);
		if (ud && ud != caller && tgw_ud_has_event(ud))
			tgw_conn_wake(&ud->conn);
	}
	return tgw_ud_post_receives(queue, numbers, receives);
}

/* Returns whether there may be more. @caller, if any, will look for its events. */
bool tgw_ud_queue_poll(struct tgw_ud_queue *queue, const struct tgw_ud *caller)
{
	int count;

	lockdep_assert_held(&queue->lock);
	if (READ_ONCE(queue->error))
		return false;
	count = ib_poll_cq(queue->cq, TGW_UD_POLL_BATCH, queue->completions);
	if (count < 0 || (count && queue_complete(queue, count, caller)))
		tgw_ud_queue_fail(queue);
	queue_transmit(queue);
	return count == TGW_UD_POLL_BATCH;
}

void tgw_ud_queue_work(struct work_struct *work)
{
	struct tgw_ud_queue *queue = container_of(work, typeof(*queue), work);
	unsigned long index;
	struct tgw_ud *ud;
	bool more;

	mutex_lock(&queue->lock);
	more = tgw_ud_queue_poll(queue, NULL);
	if (READ_ONCE(queue->error)) {
		xa_for_each(&queue->connections, index, ud)
			tgw_ud_fail(ud, -EIO);
	} else if (more) {
		queue_work(tgw_prompt_workqueue, work);
	} else {
		tgw_ud_queue_arm(queue);
	}
	mutex_unlock(&queue->lock);
}

void tgw_ud_timer_work(struct work_struct *work)
{
	struct tgw_ud *ud = container_of(work, struct tgw_ud, timer.work);
	u32 now;

	mutex_lock(&ud->queue->lock);
	/* The answer may be there already. */
	tgw_ud_queue_poll(ud->queue, NULL);
	ud->timer_set = false;
	if (!ud->error) {
		now = ud_now();
		tgw_ud_sender_check_time(&ud->flow.sender, now);
		ud_set_timer(ud, now);
		tgw_ud_transmit(ud);
	}
	mutex_unlock(&ud->queue->lock);
}
