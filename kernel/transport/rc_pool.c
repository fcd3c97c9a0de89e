// SPDX-License-Identifier: GPL-2.0-only
/*
 * The shared receive queue, which lasts while some connection uses it.
 *
 * Each connection still grants its full depth in credits, so together they
 * promise more than there is. A send that finds no buffer is repeated by the
 * other device, which iWARP cannot do.
 *
 * A pool that has failed, or may have lost many buffers, is left to those who have
 * it. Otherwise overlapping reconnects could keep it for ever.
 */
#include <linux/moduleparam.h>

#include "transport/quirk.h"
#include "transport/rc.h"

#define POOL_WORN_OUT (TGW_RC_SHARED_DEPTH / 4)

static bool srq = true;
module_param(srq, bool, 0644);
MODULE_PARM_DESC(srq, "The rc connections of a rail share a receive queue (Y)");

int tgw_rc_pool_post(struct tgw_rc_pool *pool, u32 number)
{
	struct tgw_dma_buffer *buffer = &pool->buffers[number];
	struct ib_sge piece = { buffer->addr, buffer->size,
				pool->pd->local_dma_lkey };
	struct ib_recv_wr request = {
		.wr_id = tgw_rc_request_id(TGW_RC_RECEIVE, number),
		.sg_list = &piece,
		.num_sge = 1,
	};

	tgw_dma_give(pool->device, buffer, buffer->size);
	return ib_post_srq_recv(pool->srq, &request, NULL);
}

static void pool_event(struct ib_event *event, void *context)
{
	struct tgw_rc_pool *pool = context;

	if (event->event == IB_EVENT_SRQ_ERR)
		atomic_set(&pool->wear, POOL_WORN_OUT);
}

static int pool_fill(struct tgw_rc_pool *pool)
{
	struct ib_srq_init_attr attr = {
		.event_handler = pool_event,
		.srq_context = pool,
		.attr.max_wr = TGW_RC_SHARED_DEPTH,
		.attr.max_sge = 1,
		.srq_type = IB_SRQT_BASIC,
	};
	int err = 0;
	u32 i;

	pool->pd = ib_alloc_pd(pool->device, 0);
	if (IS_ERR(pool->pd))
		return PTR_ERR(pool->pd);
	pool->srq = ib_create_srq(pool->pd, &attr);
	if (IS_ERR(pool->srq))
		return PTR_ERR(pool->srq);
	for (i = 0; !err && i < TGW_RC_SHARED_DEPTH; i++) {
		err = tgw_dma_alloc(pool->device, &pool->buffers[i],
				    TGW_RC_PACKET_SIZE, DMA_FROM_DEVICE);
		if (!err)
			err = tgw_rc_pool_post(pool, i);
	}
	return err;
}

static void pool_free(struct tgw_rc_pool *pool)
{
	u32 i;

	if (!IS_ERR_OR_NULL(pool->srq))
		ib_destroy_srq(pool->srq);
	for (i = 0; i < TGW_RC_SHARED_DEPTH; i++)
		tgw_dma_free(pool->device, &pool->buffers[i]);
	if (!IS_ERR(pool->pd))
		ib_dealloc_pd(pool->pd);
	kvfree(pool);
}

static struct tgw_rc_pool *pool_create(struct tgw_rc_port *port,
				       struct ib_device *device)
{
	struct tgw_rc_pool *pool = kvzalloc(sizeof(*pool), GFP_KERNEL);

	if (!pool)
		return NULL;
	kref_init(&pool->refs);
	pool->port = port;
	pool->device = device;
	if (tgw_quirks(device) & TGW_QUIRK_WORN_POOL)
		atomic_set(&pool->wear, POOL_WORN_OUT);
	if (pool_fill(pool)) {
		pool_free(pool);
		return NULL;
	}
	return pool;
}

static bool pool_is_usable(const struct rdma_cm_id *id)
{
	const struct ib_device *device = id->device;

	if (!READ_ONCE(srq) || rdma_protocol_iwarp(device, id->port_num) ||
	    device->attrs.max_srq_wr < TGW_RC_SHARED_DEPTH)
		return false;
	/* There a packet must fit the MTU; see rc_set_limits(). */
	return !tgw_rc_is_rxe(device) || id->route.path_rec->mtu >= IB_MTU_1024;
}

struct tgw_rc_pool *tgw_rc_pool_get(struct tgw_rc_port *port,
				    const struct rdma_cm_id *id)
{
	struct tgw_rc_pool *pool;

	if (!pool_is_usable(id))
		return NULL;
	mutex_lock(&port->lock);
	if (port->pool && atomic_read(&port->pool->wear) < POOL_WORN_OUT)
		kref_get(&port->pool->refs);
	else
		WRITE_ONCE(port->pool, pool_create(port, id->device));
	pool = port->pool;
	mutex_unlock(&port->lock);
	return pool;
}

static void pool_release(struct kref *refs)
{
	struct tgw_rc_pool *pool = container_of(refs, typeof(*pool), refs);

	if (pool->port->pool == pool)
		WRITE_ONCE(pool->port->pool, NULL);
	pool_free(pool);
}

void tgw_rc_pool_put(struct tgw_rc_pool *pool)
{
	struct tgw_rc_port *port = pool->port;

	mutex_lock(&port->lock);
	kref_put(&pool->refs, pool_release);
	mutex_unlock(&port->lock);
}
