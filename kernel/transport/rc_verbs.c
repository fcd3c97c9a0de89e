// SPDX-License-Identifier: GPL-2.0-only
/* The verbs objects and buffers of one reliable connection. */
#include <linux/seq_file.h>

#include "transport/quirk.h"
#include "transport/rc.h"

/* For a queue pair to let go of a shared queue; rxe in Linux 6.1 never says so. */
#define RC_LAST_RECEIVE_WAIT (HZ / 10)

#define RC_QUIRK_PIECES 3
#define RC_QUIRK_REGION_PAGES 4

/* Software devices hold their queue's lock here, so this may only wake. */
static void rc_completion(struct ib_cq *cq, void *context)
{
	struct tgw_rc *rc = context;

	tgw_conn_wake(&rc->conn);
}

static void rc_event(struct ib_event *event, void *context)
{
	struct tgw_rc *rc = context;

	switch (event->event) {
	case IB_EVENT_QP_LAST_WQE_REACHED:
		complete(&rc->last_receive);
		/* With a pool, no flushed receive tells of the error. */
		fallthrough;
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		tgw_rc_fail(rc, -EIO);
		break;
	default:
		break;
	}
}

/* Enough for every ring to be full, so that a post needs no other check. */
static u32 rc_send_queue_size(const struct tgw_rc *rc)
{
	u32 writes = DIV_ROUND_UP(TGW_WINDOW_PAGES, rc->max_sge);

	/* An exposed window takes a registration and up to two invalidations. */
	return TGW_RC_DEPTH + TGW_WINDOWS * (writes + 3) + TGW_RC_MAX_NUDGES;
}

static int rc_create_cq(struct tgw_rc *rc)
{
	static atomic_t vector;
	struct ib_cq_init_attr attr = {
		/* After an error every request completes, signalled or not. */
		.cqe = rc_send_queue_size(rc) +
		       (rc->pool ? TGW_RC_SHARED_DEPTH : TGW_RC_DEPTH),
		.comp_vector = (u32)atomic_inc_return(&vector) %
			       rc->device->num_comp_vectors,
	};
	struct ib_cq *cq;

	cq = ib_create_cq(rc->device, rc_completion, rc_event, rc, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	rc->cq = cq;
	return 0;
}

static int rc_create_qp(void *context, u32 max_inline)
{
	struct tgw_rc *rc = context;
	struct ib_qp_init_attr attr = {
		.event_handler = rc_event,
		.qp_context = rc,
		.send_cq = rc->cq,
		.recv_cq = rc->cq,
		.cap.max_send_wr = rc_send_queue_size(rc),
		.srq = rc->pool ? rc->pool->srq : NULL,
		.cap.max_recv_wr = rc->pool ? 0 : TGW_RC_DEPTH,
		.cap.max_send_sge = rc->max_sge,
		.cap.max_recv_sge = rc->pool ? 0 : 1,
		.cap.max_inline_data = max_inline,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int err;

	if (tgw_quirks(rc->device) & TGW_QUIRK_FEW_PIECES &&
	    rc->max_sge > RC_QUIRK_PIECES)
		return -EINVAL;
	err = rdma_create_qp(rc->id, rc->pd, &attr);
	if (err)
		return err;
	rc->qp = rc->id->qp;
	rc->max_inline = max_inline;
	return 0;
}

/* mlx5 counts room for a registration against the pieces that it advertises. */
static int rc_create_queues(struct tgw_rc *rc)
{
	int err;

	for (;; rc->max_sge /= 2) {
		err = rc_create_cq(rc);
		if (err)
			return err;
		err = tgw_dma_find_inline(rc->device, rc_create_qp, rc);
		if (!err || rc->max_sge == 1)
			return err;
		ib_destroy_cq(rc->cq);
		rc->cq = NULL;
	}
}

static int rc_create_windows(struct tgw_rc *rc)
{
	u32 entries = rc->conn.window_pages * (PAGE_SIZE / rc->region_page);
	unsigned int i;

	rc->exposed =
		kvcalloc(2 * TGW_WINDOWS, sizeof(*rc->exposed), GFP_KERNEL);
	if (!rc->exposed)
		return -ENOMEM;
	rc->written = rc->exposed + TGW_WINDOWS;

	for (i = 0; i < TGW_WINDOWS; i++) {
		struct ib_mr *region =
			ib_alloc_mr(rc->pd, IB_MR_TYPE_MEM_REG, entries);

		if (IS_ERR(region))
			return PTR_ERR(region);
		rc->regions[i] = region;
	}
	return 0;
}

static void rc_destroy_windows(struct tgw_rc *rc)
{
	unsigned int i;

	for (i = 0; i < TGW_WINDOWS; i++)
		if (rc->regions[i])
			ib_dereg_mr(rc->regions[i]);
	/* Oldest first, or a window that was passed over could bounce back last. */
	for (i = 0; i < TGW_WINDOWS; i++) {
		u32 slot = (rc->exposures.finished + i) % TGW_WINDOWS;

		tgw_dma_unmap(rc->device, &rc->exposed[slot]);
		tgw_dma_unmap(rc->device, &rc->written[slot]);
	}
	kvfree(rc->exposed);
}

static int rc_create_buffers(struct tgw_rc *rc)
{
	unsigned int i;
	int err = 0;

	for (i = 0; !err && i < TGW_RC_DEPTH; i++) {
		err = tgw_dma_alloc(rc->device, &rc->send_buffers[i],
				    rc->conn.packet_size, DMA_TO_DEVICE);
		if (!err && !rc->pool)
			err = tgw_dma_alloc(rc->device, &rc->receive_buffers[i],
					    rc->conn.packet_size,
					    DMA_FROM_DEVICE);
	}
	return err;
}

static void rc_set_window_limits(struct tgw_rc *rc)
{
	const struct ib_device_attr *attrs = &rc->device->attrs;
	u64 entries = attrs->max_fast_reg_page_list_len;

	if (tgw_quirks(rc->device) & TGW_QUIRK_SHORT_REGIONS)
		entries = RC_QUIRK_REGION_PAGES;
	/* irdma takes a size that it lacks, such as 64 KiB, for 4 KiB. */
	rc->region_page = attrs->page_size_cap & PAGE_SIZE ? PAGE_SIZE : SZ_4K;
	rc->conn.window_pages =
		min_t(u64, entries * rc->region_page, TGW_WINDOW_BYTES) /
		PAGE_SIZE;
	rc->max_sge = min(attrs->max_send_sge, TGW_RC_MAX_SGE);
}

static void rc_set_limits(struct tgw_rc *rc)
{
	rc->conn.packet_size = TGW_RC_PACKET_SIZE;
	/* rxe loses a shared buffer that is half filled when its connection ends. */
	if (rc->pool && tgw_rc_is_rxe(rc->device))
		rc->conn.packet_size =
			ib_mtu_enum_to_int(rc->id->route.path_rec->mtu);
	rc->conn.depth = TGW_RC_DEPTH;
	rc->conn.fresh = rc->pool ? TGW_RC_DEPTH : 0;
	rc_set_window_limits(rc);
	/*
	 * siw lends the pages of a long unsignalled request to TCP, which may
	 * still read them after a later request has completed.
	 */
	rc->signal_from = rdma_protocol_iwarp(rc->device, rc->id->port_num) ?
				  PAGE_SIZE :
				  U32_MAX;
}

/* rxe checks a shared buffer against the domain of the queue pair. */
static bool rc_borrows_pd(const struct tgw_rc *rc)
{
	return rc->pool && tgw_rc_is_rxe(rc->device);
}

int tgw_rc_create_verbs(struct tgw_rc *rc)
{
	struct ib_pd *pd;
	int err;

	/* The device's removal waits for this reference, as it does for ids. */
	if (!ib_device_try_get(rc->id->device))
		return -ENODEV;
	rc->device = rc->id->device;
	rc->conn.nic = tgw_dma_get_nic(rc->device);
	rc->pool = tgw_rc_pool_get(rc->port, rc->id);
	rc_set_limits(rc);

	pd = rc_borrows_pd(rc) ? rc->pool->pd : ib_alloc_pd(rc->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	rc->pd = pd;

	err = rc_create_queues(rc);
	if (err)
		return err;
	WRITE_ONCE(rc->port->max_inline, rc->max_inline);
	WRITE_ONCE(rc->port->max_sge, rc->max_sge);
	WRITE_ONCE(rc->port->window_pages, rc->conn.window_pages);
	err = rc_create_windows(rc);
	if (err)
		return err;
	err = rc_create_buffers(rc);
	if (err)
		return err;
	return tgw_rc_post_receives(rc);
}

static int rc_stop_qp(struct tgw_rc *rc)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(rc->qp, &attr, IB_QP_STATE);
}

/* Some devices drop a queue pair's completions with it, and rxe adds to them. */
static void rc_destroy_sharing_qp(struct tgw_rc *rc)
{
	/* Without the event, the buffer that it was filling may never come back. */
	if (rc_stop_qp(rc) ||
	    !wait_for_completion_timeout(&rc->last_receive,
					 RC_LAST_RECEIVE_WAIT))
		atomic_inc(&rc->pool->wear);
	tgw_rc_return_buffers(rc);
	ib_destroy_qp(rc->qp);
	tgw_rc_return_buffers(rc);
}

/*
 * Only a shared buffer needs its completion, so there is no other drain: with the
 * queue pair gone, the device is done with all memory.
 */
void tgw_rc_destroy_verbs(struct tgw_rc *rc)
{
	unsigned int i;

	if (!rc->device)
		return;
	if (rc->qp && rc->pool)
		rc_destroy_sharing_qp(rc);
	else if (rc->qp)
		ib_destroy_qp(rc->qp);
	if (rc->exposed)
		rc_destroy_windows(rc);
	for (i = 0; i < TGW_RC_DEPTH; i++) {
		tgw_dma_free(rc->device, &rc->receive_buffers[i]);
		tgw_dma_free(rc->device, &rc->send_buffers[i]);
	}
	if (rc->cq)
		ib_destroy_cq(rc->cq);
	if (rc->pd && !rc_borrows_pd(rc))
		ib_dealloc_pd(rc->pd);
	if (rc->pool)
		tgw_rc_pool_put(rc->pool);
	tgw_nic_put(rc->conn.nic);
	ib_device_put(rc->device);
}

void tgw_rc_sever(struct tgw_conn *conn)
{
	struct tgw_rc *rc = tgw_rc_of(conn);

	/* An idle queue pair on a pool may give no sign of it. */
	if (rc_stop_qp(rc) || rc->pool)
		tgw_rc_fail(rc, -EIO);
}

void tgw_rc_show(const struct tgw_listener *listener, struct seq_file *file)
{
	const struct tgw_rc_port *port = listener->handle;

	seq_printf(file, " srq=%d inline=%u gather=%u window_pages=%u",
		   !!READ_ONCE(port->pool), READ_ONCE(port->max_inline),
		   READ_ONCE(port->max_sge), READ_ONCE(port->window_pages));
	if (IS_ENABLED(CONFIG_TAGWIRE_TEST_HOOKS))
		seq_printf(file, " quirk_windows=%lu", tgw_quirk_windows());
}
