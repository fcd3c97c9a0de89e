/* SPDX-License-Identifier: GPL-2.0-only */
/* What rc and ud both ask of rdma_cm. */
#ifndef TGW_TRANSPORT_CM_H
#define TGW_TRANSPORT_CM_H

#include <rdma/rdma_cm.h>

#include "transport/transport.h"

#define TGW_CM_RESOLVE_MS 2000

/*
 * Binds an id to the listener's address and @port, and notes the device there.
 * The listener is the id's context.
 */
struct rdma_cm_id *tgw_cm_bind(struct tgw_listener *listener, u16 port,
			       enum ib_qp_type type,
			       rdma_cm_event_handler handler);
int tgw_cm_listen(struct rdma_cm_id *id);

/* Returns an id with a privileged port, on the device of @listening. */
struct rdma_cm_id *tgw_cm_create(const struct rdma_cm_id *listening,
				 rdma_cm_event_handler handler, void *context);

static inline const union tgw_sockaddr *tgw_cm_peer(const struct rdma_cm_id *id)
{
	return (const union tgw_sockaddr *)&id->route.addr.dst_addr;
}

#endif /* TGW_TRANSPORT_CM_H */
