/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Active messages, puts, gets and atomics at their initiator.
 */
#ifndef TGW_PROTO_REQUEST_H
#define TGW_PROTO_REQUEST_H

#include "op.h"
#include "stream.h"

/* As tgw_send_prepare(). An access also has its offset, and a fetch @results. */
int tgw_request_prepare(struct tgw_op *op, const void *bytes);
/* Ends the flush @op when all that is in @stream now has retired. */
void tgw_requests_flush(struct tgw_stream *stream, struct tgw_op *op);
/* Sends as much of what waits as the windows allow. */
void tgw_requests_pump(struct tgw_peer *peer);
/* For an ANSWER frame. Returns 0 or -EPROTO. */
int tgw_requests_answered(struct tgw_peer *peer,
			  const struct tgw_wire_answer *answer, size_t length);
void tgw_requests_purge(struct tgw_peer *peer, int err);

#endif /* TGW_PROTO_REQUEST_H */
