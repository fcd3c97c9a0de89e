// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making and ending reliable connections with rdma_cm.
 *
 * Destroying an id waits for its handler, and on iWARP for all handlers, so
 * they only take notes. On iWARP, connecting may sleep for as long as TCP
 * tries, so that and the end of a connection which never came up run on a
 * workqueue, where they keep no link waiting.
 */
#include <linux/random.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "transport/rc.h"

#define RC_BACKLOG 128
#define RC_RESOLVE_MS 2000
#define RC_BIND_TRIES 16
#define RC_FIRST_NUDGE_MS 20

static struct workqueue_struct *rc_workqueue;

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
		queue_delayed_work(rc_workqueue, &rc->nudge,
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
		/* Credits promise a buffer, and retries would hide a bug. */
		.rnr_retry_count = 0,
	};
	int err;

	if (READ_ONCE(rc->error))
		return;
	err = tgw_rc_create_verbs(rc);
	if (!err)
		err = rc->passive ? rc_accept(rc, &param) :
				    rdma_connect(rc->id, &param);
	if (err)
		tgw_rc_fail(rc, err);
	else if (rc->passive)
		/* The other side speaks first, which proves it is ready. */
		rc_set_up(rc);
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
	kvfree(rc);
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
		queue_work(rc_workqueue, &rc->teardown);
}

static struct tgw_rc *rc_alloc(void)
{
	struct tgw_rc *rc = kvzalloc(sizeof(*rc), GFP_KERNEL);

	if (!rc)
		return NULL;
	tgw_conn_init(&rc->conn, &tgw_rc_transport);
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
		err = rdma_resolve_route(id, RC_RESOLVE_MS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		queue_work(rc_workqueue, &rc->setup);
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

static void rc_set_port(struct sockaddr *addr, u16 port)
{
	if (addr->sa_family == AF_INET)
		((struct sockaddr_in *)addr)->sin_port = htons(port);
	else
		((struct sockaddr_in6 *)addr)->sin6_port = htons(port);
}

/* Connections share ports, as there are fewer of those than of hosts. */
static int rc_bind_privileged(struct rdma_cm_id *id, struct sockaddr *from)
{
	int err = rdma_set_reuseaddr(id, 1);
	int tries = RC_BIND_TRIES;

	if (err)
		return err;
	do {
		rc_set_port(from,
			    PROT_SOCK / 2 + get_random_u32() % (PROT_SOCK / 2));
		err = rdma_bind_addr(id, from);
	} while ((err == -EADDRINUSE || err == -EADDRNOTAVAIL) && --tries);
	return err;
}

static struct tgw_conn *rc_connect(struct net *net, struct sockaddr *from,
				   const struct sockaddr *to)
{
	struct tgw_rc *rc = rc_alloc();
	int err;

	if (!rc)
		return ERR_PTR(-ENOMEM);
	rc->id = rdma_create_id(net, rc_conn_handler, rc, RDMA_PS_TCP,
				IB_QPT_RC);
	if (IS_ERR(rc->id)) {
		err = PTR_ERR(rc->id);
		kvfree(rc);
		return ERR_PTR(err);
	}
	err = rc_bind_privileged(rc->id, from);
	if (!err)
		err = rdma_resolve_addr(rc->id, NULL, to, RC_RESOLVE_MS);
	if (err) {
		rc_destroy(rc);
		return ERR_PTR(err);
	}
	return &rc->conn;
}

/* On an error, rdma_cm rejects the request and destroys @id. */
static int rc_incoming(struct tgw_listener *listener, struct rdma_cm_id *id)
{
	struct sockaddr *from = (struct sockaddr *)&id->route.addr.dst_addr;
	struct tgw_rc *rc = rc_alloc();
	int err;

	if (!rc)
		return -ENOMEM;
	rc->id = id;
	rc->passive = true;
	err = listener->incoming(listener, &rc->conn, from);
	if (err) {
		kvfree(rc);
		return err;
	}
	/* Even if the user has closed it by now, that waits for this handler. */
	id->context = rc;
	id->event_handler = rc_conn_handler;
	queue_work(rc_workqueue, &rc->setup);
	return 0;
}

static int rc_listen_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct tgw_listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return rc_incoming(listener, id);
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		listener->gone(listener);
	return 0;
}

static int rc_bind_and_listen(struct rdma_cm_id *id, struct sockaddr *at)
{
	int err = rdma_bind_addr(id, at);

	if (err)
		return err;
	/* A loopback address binds to no device, and would listen on all. */
	if (!id->device)
		return -ENODEV;
	if (!(id->device->attrs.device_cap_flags &
	      IB_DEVICE_MEM_MGT_EXTENSIONS))
		return -EOPNOTSUPP;
	return rdma_listen(id, RC_BACKLOG);
}

static int rc_listen(struct tgw_listener *listener, struct net *net,
		     struct sockaddr *at)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(net, rc_listen_handler, listener, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rc_bind_and_listen(id, at);
	if (err) {
		rdma_destroy_id(id);
		return err;
	}
	strscpy(listener->device, dev_name(&id->device->dev),
		sizeof(listener->device));
	listener->handle = id;
	return 0;
}

static void rc_unlisten(struct tgw_listener *listener)
{
	rdma_destroy_id(listener->handle);
}

const struct tgw_transport tgw_rc_transport = {
	.name = "rc",
	.listen = rc_listen,
	.unlisten = rc_unlisten,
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

int tgw_rc_init(void)
{
	rc_workqueue = alloc_workqueue("tagwire_rc", WQ_UNBOUND, 0);
	return rc_workqueue ? 0 : -ENOMEM;
}

void tgw_rc_exit(void)
{
	/* Until its teardown, an id's handler may queue work, which a drain refuses. */
	flush_workqueue(rc_workqueue);
	destroy_workqueue(rc_workqueue);
}
