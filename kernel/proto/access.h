/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Puts, gets and atomics at their target. A short one is done in its turn. A
 * long one only starts in its turn, as a bulk move.
 */
#ifndef TGW_PROTO_ACCESS_H
#define TGW_PROTO_ACCESS_H

#include "op.h"
#include "service.h"

/* Returns its status, or -EAGAIN if it has to wait. */
int tgw_access_serve(struct tgw_request *request);
/* Makes @op let go of its region, after the lock is dropped. */
void tgw_access_revoke(struct tgw_op *op);

#endif /* TGW_PROTO_ACCESS_H */
