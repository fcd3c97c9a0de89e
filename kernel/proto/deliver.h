/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Getting a message into the buffer of the receive that it has matched.
 */
#ifndef TGW_PROTO_DELIVER_H
#define TGW_PROTO_DELIVER_H

#include "message.h"
#include "op.h"

/* Takes both, and ends @op now or when the bytes are there. */
void tgw_deliver(struct tgw_op *op, struct tgw_message *message);

/* For a receive of many messages. The second says whether it takes more. */
bool tgw_deliver_fits(const struct tgw_op *whole,
		      const struct tgw_message *message);
bool tgw_deliver_part(struct tgw_op *whole, struct tgw_message *message);
/*
 * For a receive with no operation, of which @result has the opcode, cookie and key.
 * Returns whether it has finished @result, which with @message's bytes behind it is all
 * that the match needs. The caller then releases @message.
 */
bool tgw_deliver_at_once(const struct tgw_message *message, u64 capacity,
			 struct tgw_cqe *result);

#endif /* TGW_PROTO_DELIVER_H */
