/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Active messages at their target. Each becomes an event, which carries a short
 * message's bytes, or a claim with which to receive a longer one's.
 */
#ifndef TGW_PROTO_ACTIVE_H
#define TGW_PROTO_ACTIVE_H

#include "service.h"

#define TGW_ACTIVE_BYTES_MAX SZ_16M

void tgw_active_set_handlers(struct tgw_core *core, u64 handlers, bool paused);
/* Returns 0, -EBADRQC, or -EAGAIN until the process has taken earlier ones. */
int tgw_active_serve(struct tgw_request *request);
/* For one from a lane, on the caller's stack. Returns 0 or -EPROTO. */
int tgw_active_arrive(struct tgw_message *message);
/* The handlers that @peer may send to through its lane just now. */
u64 tgw_active_lane_handlers(struct tgw_peer *peer);

#endif /* TGW_PROTO_ACTIVE_H */
