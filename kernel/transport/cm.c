// SPDX-License-Identifier: GPL-2.0-only
#include "transport/cm.h"

#define CM_BACKLOG 1024

static struct rdma_cm_id *cm_create(const struct tgw_listener *listener,
				    enum ib_qp_type type,
				    rdma_cm_event_handler handler,
				    void *context)
{
	struct rdma_cm_id *id;

	id = rdma_create_id(listener->net, handler, context,
			    type == IB_QPT_UD ? RDMA_PS_UDP : RDMA_PS_TCP,
			    type);
	if (!IS_ERR(id) && listener->tos)
		rdma_set_service_type(id, listener->tos);
	return id;
}

struct rdma_cm_id *tgw_cm_bind(struct tgw_listener *listener, u16 port,
			       enum ib_qp_type type,
			       rdma_cm_event_handler handler)
{
	union tgw_sockaddr at = listener->at;
	struct rdma_cm_id *id;
	int err;

	/* An id would keep any other namespace from ever ending. */
	if (!net_eq(listener->net, &init_net))
		return ERR_PTR(-EOPNOTSUPP);
	id = cm_create(listener, type, handler, listener);
	if (IS_ERR(id))
		return id;
	tgw_sockaddr_set_port(&at, port);
	err = rdma_bind_addr(id, &at.any);
	/* A loopback address binds to no device, and would listen on all. */
	if (!err && !id->device)
		err = -ENODEV;
	if (err) {
		rdma_destroy_id(id);
		return ERR_PTR(err);
	}
	strscpy(listener->device, dev_name(&id->device->dev),
		sizeof(listener->device));
	listener->iwarp = rdma_protocol_iwarp(id->device, id->port_num);
	return id;
}

int tgw_cm_listen(struct rdma_cm_id *id)
{
	return rdma_listen(id, CM_BACKLOG);
}

/* Connections share ports, as there are fewer of those than of hosts. */
static int cm_bind_privileged(struct rdma_cm_id *id,
			      const struct tgw_listener *listener)
{
	union tgw_sockaddr from = listener->at;
	int err = rdma_set_reuseaddr(id, 1);
	int tries = TGW_BIND_TRIES;

	if (err)
		return err;
	do {
		tgw_sockaddr_set_port(&from, tgw_random_privileged_port());
		err = rdma_bind_addr(id, &from.any);
	} while ((err == -EADDRINUSE || err == -EADDRNOTAVAIL) && --tries);
	return err;
}

struct rdma_cm_id *tgw_cm_create(const struct rdma_cm_id *listening,
				 rdma_cm_event_handler handler, void *context)
{
	const struct tgw_listener *listener = listening->context;
	struct rdma_cm_id *id;
	int err;

	id = cm_create(listener, listening->qp_type, handler, context);
	if (IS_ERR(id))
		return id;
	err = cm_bind_privileged(id, listener);
	if (!err && (id->device != listening->device ||
		     id->port_num != listening->port_num))
		err = -ENODEV;
	if (err) {
		rdma_destroy_id(id);
		return ERR_PTR(err);
	}
	return id;
}
