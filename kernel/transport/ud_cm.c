// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making and ending ud connections. rdma_cm carries one request and its answer,
 * which exchange queue pair numbers and tokens, and has no part after that.
 */
#include <linux/delay.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "transport/ud.h"

/* For the last resets to go out before the queue pair does. */
#define UD_PARTING_MS 100

/* A listener's handle. */
struct ud_port {
	struct rdma_cm_id *id;
	struct mutex lock; /* guards @queue */
	/* Made for the first connection, as most rails never use it. */
	struct tgw_ud_queue *queue;
};

static struct tgw_ud_queue *port_get_queue(struct ud_port *port)
{
	struct tgw_ud_queue *queue;

	mutex_lock(&port->lock);
	if (port->queue && READ_ONCE(port->queue->error)) {
		tgw_ud_queue_put(port->queue);
		port->queue = NULL;
	}
	queue = port->queue ?: tgw_ud_queue_create(port->id);
	if (!IS_ERR(queue)) {
		port->queue = queue;
		kref_get(&queue->refs);
	}
	mutex_unlock(&port->lock);
	return queue;
}

static int ud_enlist(struct tgw_ud *ud)
{
	struct tgw_ud_queue *queue = ud->queue;
	u32 index;
	int err;

	mutex_lock(&queue->lock);
	err = READ_ONCE(queue->error) ?:
					xa_alloc(&queue->connections, &index, ud,
						 XA_LIMIT(1, TGW_UD_INDEX_MASK), GFP_KERNEL);
	if (!err)
		ud->token = (get_random_u64() & ~TGW_UD_INDEX_MASK) | index;
	mutex_unlock(&queue->lock);
	return err;
}

static struct tgw_ud *ud_create(const struct tgw_listener *listener)
{
	struct tgw_ud_queue *queue = port_get_queue(listener->handle);
	struct tgw_ud *ud;
	int err = -ENOMEM;

	if (IS_ERR(queue))
		return ERR_CAST(queue);
	ud = kzalloc(sizeof(*ud), GFP_KERNEL);
	if (!ud)
		goto put_queue;
	tgw_conn_init(&ud->conn, &tgw_ud_transport);
	ud->conn.packet_size = TGW_UD_PACKET_SIZE;
	ud->conn.depth = TGW_UD_DEPTH;
	ud->conn.fresh = TGW_UD_DEPTH;
	ud->conn.window_pages = TGW_WINDOW_BYTES / PAGE_SIZE;
	ud->listener = listener;
	ud->queue = queue;
	INIT_DELAYED_WORK(&ud->timer, tgw_ud_timer_work);
	INIT_LIST_HEAD(&ud->node);
	tgw_ud_flow_init(&ud->flow);
	err = ud_enlist(ud);
	if (!err)
		return ud;

	kfree(ud);
put_queue:
	tgw_ud_queue_put(queue);
	return ERR_PTR(err);
}

static void ud_close(struct tgw_conn *conn)
{
	struct tgw_ud *ud = tgw_ud_of(conn);
	struct tgw_ud_queue *queue = ud->queue;

	if (ud->id)
		rdma_destroy_id(ud->id);
	/* With an error, it neither uses its flow nor sets its timer any more. */
	mutex_lock(&queue->lock);
	ud->error = -ESHUTDOWN;
	xa_erase(&queue->connections, ud->token & TGW_UD_INDEX_MASK);
	mutex_unlock(&queue->lock);
	cancel_delayed_work_sync(&ud->timer);
	tgw_ud_flow_destroy(&ud->flow);
	kfree(ud->outgoing);
	kfree(ud->lent);

	mutex_lock(&queue->lock);
	tgw_ud_retire(ud);
	mutex_unlock(&queue->lock);
	tgw_ud_queue_put(queue);
}

/* Only the side that connects has a path; the other knows its port. */
static u32 ud_datagram_size(const struct rdma_cm_id *id)
{
	struct ib_port_attr port = { .active_mtu = IB_MTU_256 };
	enum ib_mtu mtu;

	ib_query_port(id->device, id->port_num, &port);
	mtu = port.active_mtu;
	if (id->route.path_rec)
		mtu = min_t(u32, mtu, id->route.path_rec->mtu);
	return clamp(ib_mtu_enum_to_int(mtu), TGW_UD_DATAGRAM_MIN,
		     TGW_UD_DATAGRAM_MAX);
}

static struct rdma_conn_param ud_offer(const struct tgw_ud *ud,
				       const struct rdma_cm_id *id,
				       struct tgw_ud_terms *terms)
{
	u32 queue_pair = ud->queue->qp->qp_num;

	terms->token = cpu_to_le64(ud->token);
	terms->queue_pair = cpu_to_le32(queue_pair);
	terms->datagram_size = cpu_to_le32(ud_datagram_size(id));
	return (struct rdma_conn_param){ .private_data = terms,
					 .private_data_len = sizeof(*terms),
					 .qp_num = queue_pair };
}

static int ud_take_terms(struct tgw_ud *ud, const struct rdma_cm_id *id,
			 const struct rdma_ud_param *param)
{
	struct tgw_ud_terms terms;
	u32 size;

	if (param->private_data_len < sizeof(terms))
		return -ECONNABORTED;
	memcpy(&terms, param->private_data, sizeof(terms));
	size = min(le32_to_cpu(terms.datagram_size), ud_datagram_size(id));
	/* The first two queue pairs are for management, and the last is multicast. */
	if (!terms.token || size < TGW_UD_DATAGRAM_MIN ||
	    le32_to_cpu(terms.queue_pair) < 2 ||
	    le32_to_cpu(terms.queue_pair) >= IB_MULTICAST_QPN)
		return -ECONNABORTED;

	mutex_lock(&ud->queue->lock);
	ud->peer_token = le64_to_cpu(terms.token);
	ud->peer_queue_pair = le32_to_cpu(terms.queue_pair);
	ud->flow.sender.payload = size - sizeof(struct tgw_ud_header);
	mutex_unlock(&ud->queue->lock);
	return 0;
}

static int ud_request(struct tgw_ud *ud, struct rdma_cm_id *id)
{
	struct tgw_ud_terms terms;
	struct rdma_conn_param param = ud_offer(ud, id, &terms);

	return rdma_connect_locked(id, &param);
}

static int ud_conn_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct tgw_ud *ud = id->context;
	int err;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		err = rdma_resolve_route(id, TGW_CM_RESOLVE_MS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		err = ud_request(ud, id);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		err = ud_take_terms(ud, id, &event->param.ud) ?:
			      tgw_ud_set_route(ud, &event->param.ud.ah_attr);
		tgw_conn_wake(&ud->conn);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		/* A positive status comes from the other host. */
		err = event->status > 0 ? -ECONNREFUSED : -ECONNABORTED;
		break;
	default:
		err = -ECONNABORTED;
		break;
	}
	if (err) {
		mutex_lock(&ud->queue->lock);
		tgw_ud_fail(ud, err);
		mutex_unlock(&ud->queue->lock);
	}
	return 0;
}

static struct tgw_conn *ud_connect(struct tgw_listener *from,
				   const union tgw_sockaddr *to)
{
	const struct ud_port *port = from->handle;
	struct tgw_ud *ud = ud_create(from);
	struct rdma_cm_id *id;
	int err;

	if (IS_ERR(ud))
		return ERR_CAST(ud);
	id = tgw_cm_create(port->id, ud_conn_handler, ud);
	err = PTR_ERR_OR_ZERO(id);
	if (!err) {
		ud->id = id;
		err = rdma_resolve_addr(id, NULL, &to->any, TGW_CM_RESOLVE_MS);
	}
	if (err) {
		ud_close(&ud->conn);
		return ERR_PTR(err);
	}
	return &ud->conn;
}

/* Returns 0xffff for none, as the RDMA core has it. */
static u16 ud_vlan(const struct rdma_cm_id *id)
{
	const struct ib_gid_attr *gid = id->route.addr.dev_addr.sgid_attr;
	u16 vlan = U16_MAX;

	if (gid && rdma_protocol_roce(id->device, id->port_num))
		rdma_read_gid_l2_fields(gid, &vlan, NULL);
	return vlan;
}

static void ud_incoming(struct tgw_listener *listener, struct rdma_cm_id *id,
			const struct rdma_ud_param *request)
{
	struct tgw_ud *ud = ud_create(listener);
	struct rdma_conn_param param;
	struct tgw_ud_terms terms;

	if (IS_ERR(ud))
		return;
	ud->vlan = ud_vlan(id);
	/* Once the user has the connection, it may close it at any time. */
	param = ud_offer(ud, id, &terms);
	if (ud_take_terms(ud, id, request) ||
	    listener->incoming(listener, &ud->conn, tgw_cm_peer(id)))
		ud_close(&ud->conn);
	else
		rdma_accept(id, &param);
}

static int ud_listen_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct tgw_listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		listener->gone(listener);
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	if (listener->admits(listener, tgw_cm_peer(id)))
		ud_incoming(listener, id, &event->param.ud);
	/* Has rdma_cm destroy the new id, and refuse unless it was answered. */
	return 1;
}

static bool queue_is_parting(struct tgw_ud_queue *queue)
{
	bool parting;

	mutex_lock(&queue->lock);
	parting = !READ_ONCE(queue->error) &&
		  !(list_empty(&queue->pending) && list_empty(&queue->closed));
	mutex_unlock(&queue->lock);
	return parting;
}

static void ud_unlisten(struct tgw_listener *listener)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(UD_PARTING_MS);
	struct ud_port *port = listener->handle;
	struct ib_device *device = port->id->device;

	/* First, as its handler may make a queue. */
	rdma_destroy_id(port->id);
	if (port->queue) {
		while (queue_is_parting(port->queue) &&
		       time_before(jiffies, deadline))
			usleep_range(500, 1000);
		tgw_ud_queue_put(port->queue);
	}
	ib_device_put(device);
	mutex_destroy(&port->lock);
	kfree(port);
}

static int ud_listen(struct tgw_listener *listener)
{
	struct ud_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	int err;

	if (!port)
		return -ENOMEM;
	mutex_init(&port->lock);
	listener->handle = port;
	port->id = tgw_cm_bind(listener, tgw_sockaddr_port(&listener->at),
			       IB_QPT_UD, ud_listen_handler);
	if (IS_ERR(port->id)) {
		err = PTR_ERR(port->id);
		goto free_port;
	}
	err = -EOPNOTSUPP;
	if (listener->iwarp)
		goto destroy_id;
	/* The device's removal waits for this reference, as it does for ids. */
	err = -ENODEV;
	if (!ib_device_try_get(port->id->device))
		goto destroy_id;
	err = tgw_cm_listen(port->id);
	if (err)
		ud_unlisten(listener);
	return err;

destroy_id:
	rdma_destroy_id(port->id);
free_port:
	kfree(port);
	return err;
}

static void ud_show(const struct tgw_listener *listener, struct seq_file *file)
{
	struct ud_port *port = listener->handle;
	const struct tgw_ud_queue *queue;

	/* The holder may be slow, and our caller keeps others waiting. */
	if (!mutex_trylock(&port->lock))
		return;
	queue = port->queue;
	if (queue)
		seq_printf(file,
			   " queue_pair=%u error=%d sent=%u unfinished=%u pending=%d",
			   queue->qp->qp_num, READ_ONCE(queue->error),
			   READ_ONCE(queue->started),
			   READ_ONCE(queue->started) -
				   READ_ONCE(queue->finished),
			   !list_empty(&queue->pending));
	mutex_unlock(&port->lock);
}

static void ud_sever(struct tgw_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct tgw_ud_queue *queue = tgw_ud_of(conn)->queue;

	if (ib_modify_qp(queue->qp, &attr, IB_QP_STATE))
		tgw_ud_queue_fail(queue);
}

static void ud_measure(struct tgw_conn *conn, struct tgw_conn_gauges *gauges)
{
	const struct tgw_ud_sender *sender = &tgw_ud_of(conn)->flow.sender;

	gauges->rtt_us = READ_ONCE(sender->pace.rtt);
	gauges->resends = READ_ONCE(sender->resends);
}

const struct tgw_transport tgw_ud_transport = {
	.name = "ud",
	.listen = ud_listen,
	.unlisten = ud_unlisten,
	.show = ud_show,
	.connect = ud_connect,
	.close = ud_close,
	.sever = ud_sever,
	.measure = ud_measure,
	.poll = tgw_ud_poll,
	.arm = tgw_ud_arm,
	.buffer = tgw_ud_buffer,
	.send = tgw_ud_send,
	.expose = tgw_ud_expose,
	.revoke = tgw_ud_revoke,
	.write = tgw_ud_write,
};
