// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making and ending reliable connections with rdma_cm.
 *
 * Destroying an id waits for its handler, and on iWARP for all handlers, so
 * they only take notes. On iWARP, connecting may sleep for as long as TCP
 * tries, so that and the end of a connection which never came up run on a
 * workqueue, where they keep no link waiting.
 */
#include <linux/slab.h>

#include "transport/rc.h"

#define RC_FIRST_NUDGE_MS 20
#define RC_RETRY_FOR_EVER 7
/*
 * 134 ms, a quarter of the default or less. rxe runs on networks that lose
 * packets, and never gives up; a NIC would after 7 timeouts.
 */
#define RC_RXE_ACK_TIMEOUT 15

static void rc_set_up(struct tgw_rc *rc)
{
	/* Publishes the verbs objects to tgw_rc_poll(). */
	smp_store_release(&rc->up, true);
	tgw_conn_wake(&rc->conn);
}

/*
 * siw accepts a connection before it watches the socket, and leaves a packet
 * that came in between unread until more arrives. So the connector sends more,
 * ever less often, until it has an answer.
 */
static void rc_nudge_later(struct tgw_rc *rc)
{
	if (!rc->passive && rc->device->ops.driver_id == RDMA_DRIVER_SIW &&
	    rc->nudges < TGW_RC_MAX_NUDGES)
		queue_delayed_work(tgw_slow_workqueue, &rc->nudge,
				   msecs_to_jiffies(RC_FIRST_NUDGE_MS
						    << rc->nudges++));
}

static void rc_nudge(struct work_struct *work)
{
	struct tgw_rc *rc = container_of(work, struct tgw_rc, nudge.work);

	if (!READ_ONCE(rc->heard) && !READ_ONCE(rc->error) &&
	    !tgw_rc_write_nothing(rc))
		rc_nudge_later(rc);
}

static int rc_accept(struct tgw_rc *rc, struct rdma_conn_param *param)
{
	int err;

	rdma_lock_handler(rc->id);
	err = rdma_accept(rc->id, param);
	rdma_unlock_handler(rc->id);
	return err;
}

static void rc_setup(struct work_struct *work)
{
	struct tgw_rc *rc = container_of(work, struct tgw_rc, setup);
	struct rdma_conn_param param = {
		.retry_count = 7,
	};
	int err;

	if (READ_ONCE(rc->error))
		return;
	err = tgw_rc_create_verbs(rc);
	if (!err && tgw_rc_is_rxe(rc->device))
		err = rdma_set_ack_timeout(rc->id, RC_RXE_ACK_TIMEOUT);
	if (!err && rc->pool) {
		/* Without one, credits promise a buffer and retries would hide a bug. */
		param.rnr_retry_count = RC_RETRY_FOR_EVER;
		err = rdma_set_min_rnr_timer(rc->id, IB_RNR_TIMER_000_32);
	}
	if (!err)
		err = rc->passive ? rc_accept(rc, &param) :
				    rdma_connect(rc->id, &param);
	if (err)
		tgw_rc_fail(rc, err);
	else if (rc->passive)
		/* The other side speaks first, which proves it is ready. */
		rc_set_up(rc);
}

static void rc_port_release(struct kref *refs)
{
	struct tgw_rc_port *port = container_of(refs, typeof(*port), refs);

	mutex_destroy(&port->lock);
	kfree(port);
}

static void rc_free(struct tgw_rc *rc)
{
	kref_put(&rc->port->refs, rc_port_release);
	kvfree(rc);
}

static void rc_destroy(struct tgw_rc *rc)
{
	/* With the error set, a setup that starts from now on does nothing. */
	tgw_rc_fail(rc, -ESHUTDOWN);
	cancel_work_sync(&rc->setup);
	/* This also tells the other side. */
	rdma_destroy_id(rc->id);
	cancel_work_sync(&rc->setup);
	cancel_delayed_work_sync(&rc->nudge);
	tgw_rc_destroy_verbs(rc);
	rc_free(rc);
}

static void rc_teardown(struct work_struct *work)
{
	rc_destroy(container_of(work, struct tgw_rc, teardown));
}

static void rc_close(struct tgw_conn *conn)
{
	struct tgw_rc *rc = tgw_rc_of(conn);

	if (rc->up_reported)
		rc_destroy(rc);
	else
		queue_work(tgw_slow_workqueue, &rc->teardown);
}

static struct tgw_rc *rc_alloc(struct tgw_rc_port *port)
{
	struct tgw_rc *rc = kvzalloc(sizeof(*rc), GFP_KERNEL);

	if (!rc)
		return NULL;
	tgw_conn_init(&rc->conn, &tgw_rc_transport);
	kref_get(&port->refs);
	rc->port = port;
	rc->lent = -1;
	init_completion(&rc->last_receive);
	INIT_WORK(&rc->setup, rc_setup);
	INIT_WORK(&rc->teardown, rc_teardown);
	INIT_DELAYED_WORK(&rc->nudge, rc_nudge);
	return rc;
}

static int rc_conn_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct tgw_rc *rc = id->context;
	int err = 0;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		err = rdma_resolve_route(id, TGW_CM_RESOLVE_MS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		/* The request carries it to the other end. iWARP has no path. */
		if (id->route.path_rec && rc->port->service_level >= 0)
			id->route.path_rec->sl = rc->port->service_level;
		queue_work(tgw_slow_workqueue, &rc->setup);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		rc_set_up(rc);
		rc_nudge_later(rc);
		break;
	case RDMA_CM_EVENT_REJECTED:
		pr_debug("%pISpc: %s\n", &id->route.addr.dst_addr,
			 rdma_reject_msg(id, event->status));
		err = -ECONNREFUSED;
		break;
	default:
		pr_debug("%pISpc: %s\n", &id->route.addr.dst_addr,
			 rdma_event_msg(event->event));
		err = -ECONNABORTED;
		break;
	}
	if (err)
		tgw_rc_fail(rc, err);
	return 0;
}

/* iWARP runs over TCP, where the rail's own port is taken. */
static u16 rc_wire_port(const struct tgw_listener *listener,
			const union tgw_sockaddr *rail)
{
	return tgw_sockaddr_port(rail) - listener->iwarp;
}

static struct tgw_conn *rc_connect(struct tgw_listener *from,
				   const union tgw_sockaddr *rail)
{
	struct tgw_rc_port *port = from->handle;
	struct tgw_rc *rc = rc_alloc(port);
	union tgw_sockaddr to = *rail;
	int err;

	if (!rc)
		return ERR_PTR(-ENOMEM);
	rc->id = tgw_cm_create(port->id, rc_conn_handler, rc);
	if (IS_ERR(rc->id)) {
		err = PTR_ERR(rc->id);
		rc_free(rc);
		return ERR_PTR(err);
	}
	tgw_sockaddr_set_port(&to, rc_wire_port(from, rail));
	err = rdma_resolve_addr(rc->id, NULL, &to.any, TGW_CM_RESOLVE_MS);
	if (err) {
		rc_destroy(rc);
		return ERR_PTR(err);
	}
	return &rc->conn;
}

/* On an error, rdma_cm rejects the request and destroys @id. */
static int rc_incoming(struct tgw_listener *listener, struct rdma_cm_id *id)
{
	struct tgw_rc *rc = rc_alloc(listener->handle);
	int err;

	if (!rc)
		return -ENOMEM;
	rc->id = id;
	rc->passive = true;
	err = listener->incoming(listener, &rc->conn, tgw_cm_peer(id));
	if (err) {
		rc_free(rc);
		return err;
	}
	/* Even if the user has closed it by now, that waits for this handler. */
	id->context = rc;
	id->event_handler = rc_conn_handler;
	queue_work(tgw_slow_workqueue, &rc->setup);
	return 0;
}

static int rc_listen_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct tgw_listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return listener->admits(listener, tgw_cm_peer(id)) ?
			       rc_incoming(listener, id) :
			       -EACCES;
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		listener->gone(listener);
	return 0;
}

static struct rdma_cm_id *rc_bind(struct tgw_listener *listener)
{
	const union tgw_sockaddr *at = &listener->at;
	struct rdma_cm_id *id;

	id = tgw_cm_bind(listener, tgw_sockaddr_port(at), IB_QPT_RC,
			 rc_listen_handler);
	if (IS_ERR(id) || !listener->iwarp)
		return id;
	rdma_destroy_id(id);
	return tgw_cm_bind(listener, rc_wire_port(listener, at), IB_QPT_RC,
			   rc_listen_handler);
}

static void rc_unlisten(struct tgw_listener *listener)
{
	struct tgw_rc_port *port = listener->handle;

	tgw_nic_put(port->nic);
	if (!IS_ERR(port->id))
		rdma_destroy_id(port->id);
	kref_put(&port->refs, rc_port_release);
}

static int rc_listen(struct tgw_listener *listener)
{
	struct tgw_rc_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	int err;

	if (!port)
		return -ENOMEM;
	kref_init(&port->refs);
	mutex_init(&port->lock);
	port->service_level = listener->service_level;
	listener->handle = port;

	port->id = rc_bind(listener);
	if (IS_ERR(port->id))
		err = PTR_ERR(port->id);
	else if (!(port->id->device->attrs.device_cap_flags &
		   IB_DEVICE_MEM_MGT_EXTENSIONS))
		err = -EOPNOTSUPP;
	else
		err = tgw_cm_listen(port->id);
	if (err)
		rc_unlisten(listener);
	else
		port->nic = tgw_dma_get_nic(port->id->device);
	return err;
}

const struct tgw_transport tgw_rc_transport = {
	.name = "rc",
	.listen = rc_listen,
	.unlisten = rc_unlisten,
	.show = tgw_rc_show,
	.connect = rc_connect,
	.close = rc_close,
	.sever = tgw_rc_sever,
	.poll = tgw_rc_poll,
	.arm = tgw_rc_arm,
	.buffer = tgw_rc_buffer,
	.send = tgw_rc_send,
	.expose = tgw_rc_expose,
	.revoke = tgw_rc_revoke,
	.write = tgw_rc_write,
};
