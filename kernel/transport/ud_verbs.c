// SPDX-License-Identifier: GPL-2.0-only
/* The verbs objects and buffers of a ud queue, and the routes of its connections. */
#include <linux/slab.h>

#include "transport/ud.h"

#define UD_RECEIVE_SIZE (sizeof(struct ib_grh) + TGW_UD_DATAGRAM_MAX)
/* Up to the largest MTU that a fabric can have. */
#define UD_OVERFLOW_SIZE (SZ_4K - TGW_UD_DATAGRAM_MAX)

static void ud_event(struct ib_event *event, void *context)
{
	if (event->event == IB_EVENT_CQ_ERR ||
	    event->event == IB_EVENT_QP_FATAL)
		tgw_ud_queue_fail(context);
}

static int queue_create_qp(void *context, u32 max_inline)
{
	struct tgw_ud_queue *queue = context;
	struct ib_qp_init_attr attr = {
		.event_handler = ud_event,
		.qp_context = queue,
		.send_cq = queue->cq,
		.recv_cq = queue->cq,
		.cap.max_send_wr = TGW_UD_SENDS,
		.cap.max_recv_wr = TGW_UD_RECEIVES,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 2,
		.cap.max_inline_data = max_inline,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_UD,
		.port_num = queue->port_number,
	};

	queue->max_inline = max_inline;
	queue->qp = ib_create_qp(queue->pd, &attr);
	return PTR_ERR_OR_ZERO(queue->qp);
}

/* The queue pair is not the id's own, which only knows its partition and key. */
static int queue_start_qp(struct tgw_ud_queue *queue, struct rdma_cm_id *id)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	int mask, err = rdma_init_qp_attr(id, &attr, &mask);

	queue->key = attr.qkey;
	if (!err)
		err = ib_modify_qp(queue->qp, &attr, mask);
	attr.qp_state = IB_QPS_RTR;
	if (!err)
		err = ib_modify_qp(queue->qp, &attr, IB_QP_STATE);
	attr.qp_state = IB_QPS_RTS;
	return err   ?:
		       ib_modify_qp(queue->qp, &attr,
				    IB_QP_STATE | IB_QP_SQ_PSN);
}

static int queue_create_verbs(struct tgw_ud_queue *queue, struct rdma_cm_id *id)
{
	/* After an error every request completes, signalled or not. */
	struct ib_cq_init_attr attr = { .cqe = TGW_UD_SENDS + TGW_UD_RECEIVES };

	queue->pd = ib_alloc_pd(queue->device, 0);
	if (IS_ERR(queue->pd))
		return PTR_ERR(queue->pd);
	queue->cq = ib_create_cq(queue->device, tgw_ud_interrupt, ud_event,
				 queue, &attr);
	if (IS_ERR(queue->cq))
		return PTR_ERR(queue->cq);
	if (tgw_dma_find_inline(queue->device, queue_create_qp, queue))
		return PTR_ERR(queue->qp);
	return queue_start_qp(queue, id) ?:
		       ib_req_notify_cq(queue->cq, IB_CQ_NEXT_COMP);
}

static int queue_create_buffers(struct tgw_ud_queue *queue)
{
	int err = tgw_dma_alloc(queue->device, &queue->overflow,
				UD_OVERFLOW_SIZE, DMA_FROM_DEVICE);
	u32 i;

	if (!err)
		tgw_dma_give(queue->device, &queue->overflow, UD_OVERFLOW_SIZE);
	for (i = 0; !err && i < TGW_UD_SENDS; i++)
		err = tgw_dma_alloc(queue->device, &queue->send_buffers[i],
				    TGW_UD_DATAGRAM_MAX, DMA_TO_DEVICE);
	for (i = 0; !err && i < TGW_UD_RECEIVES; i++) {
		err = tgw_dma_alloc(queue->device, &queue->receive_buffers[i],
				    UD_RECEIVE_SIZE, DMA_FROM_DEVICE);
		if (!err)
			err = tgw_ud_post_receives(queue, &i, 1);
	}
	return err;
}

static void queue_release(struct kref *refs)
{
	struct tgw_ud_queue *queue = container_of(refs, typeof(*queue), refs);
	struct tgw_ud *ud, *next;
	u32 i;

	/* With an error set, the work leaves the verbs objects alone. */
	mutex_lock(&queue->lock);
	WRITE_ONCE(queue->error, -ESHUTDOWN);
	list_splice_init(&queue->pending, &queue->closed);
	mutex_unlock(&queue->lock);
	if (!IS_ERR_OR_NULL(queue->qp))
		ib_destroy_qp(queue->qp);
	if (!IS_ERR_OR_NULL(queue->cq))
		ib_destroy_cq(queue->cq);
	timer_delete_sync(&queue->backstop);
	cancel_work_sync(&queue->work);

	list_for_each_entry_safe(ud, next, &queue->closed, node)
		tgw_ud_free(ud);
	for (i = 0; i < TGW_UD_SENDS; i++)
		tgw_dma_free(queue->device, &queue->send_buffers[i]);
	for (i = 0; i < TGW_UD_RECEIVES; i++)
		tgw_dma_free(queue->device, &queue->receive_buffers[i]);
	tgw_dma_free(queue->device, &queue->overflow);
	if (!IS_ERR(queue->pd))
		ib_dealloc_pd(queue->pd);
	xa_destroy(&queue->connections);
	mutex_destroy(&queue->lock);
	kvfree(queue);
}

void tgw_ud_queue_put(struct tgw_ud_queue *queue)
{
	kref_put(&queue->refs, queue_release);
}

struct tgw_ud_queue *tgw_ud_queue_create(struct rdma_cm_id *id)
{
	struct tgw_ud_queue *queue = kvzalloc(sizeof(*queue), GFP_KERNEL);
	int err;

	if (!queue)
		return ERR_PTR(-ENOMEM);
	kref_init(&queue->refs);
	queue->device = id->device;
	queue->port_number = id->port_num;
	INIT_WORK(&queue->work, tgw_ud_queue_work);
	spin_lock_init(&queue->deputy_lock);
	timer_setup(&queue->backstop, tgw_ud_backstop, 0);
	mutex_init(&queue->lock);
	xa_init_flags(&queue->connections, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&queue->pending);
	INIT_LIST_HEAD(&queue->closed);

	/* Datagrams for an earlier queue pair of this number may come at once. */
	mutex_lock(&queue->lock);
	err = queue_create_verbs(queue, id) ?: queue_create_buffers(queue);
	if (err)
		WRITE_ONCE(queue->error, err);
	mutex_unlock(&queue->lock);
	if (err) {
		tgw_ud_queue_put(queue);
		return ERR_PTR(err);
	}
	return queue;
}

int tgw_ud_set_route(struct tgw_ud *ud, struct rdma_ah_attr *attr)
{
	const struct tgw_listener *listener = ud->listener;
	struct ib_ah *ah;

	rdma_ah_retrieve_grh(attr)->traffic_class = listener->tos;
	if (listener->service_level >= 0)
		rdma_ah_set_sl(attr, listener->service_level);
	ah = rdma_create_ah(ud->queue->pd, attr, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah))
		return PTR_ERR(ah);

	mutex_lock(&ud->queue->lock);
	ud->ah = ah;
	tgw_ud_transmit(ud);
	mutex_unlock(&ud->queue->lock);
	return 0;
}

/* May wait for a neighbour's hardware address. */
int tgw_ud_find_way_back(struct tgw_ud *ud)
{
	const struct tgw_ud_queue *queue = ud->queue;
	struct ib_wc *wc = &ud->first_completion;
	struct rdma_ah_attr attr;
	int err;

	/* bnxt_re tells of both only for the management queue pair. */
	if (rdma_protocol_roce(queue->device, queue->port_number)) {
		wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_VLAN;
		wc->vlan_id = ud->vlan;
	}
	err = ib_init_ah_attr_from_wc(queue->device, queue->port_number, wc,
				      &ud->first_route, &attr);
	if (err)
		return err;
	err = tgw_ud_set_route(ud, &attr);
	rdma_destroy_ah_attr(&attr);
	return err;
}

/* Some devices read an address handle until the send has finished. */
void tgw_ud_free(struct tgw_ud *ud)
{
	if (ud->ah)
		rdma_destroy_ah(ud->ah, RDMA_DESTROY_AH_SLEEPABLE);
	kfree(ud);
}
