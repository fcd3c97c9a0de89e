/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Frames on their way into an endpoint. Those from a local peer always pass through
 * its inbox, and those from a link if its lock is taken.
 */
#ifndef TGW_PROTO_INBOX_H
#define TGW_PROTO_INBOX_H

#include "core.h"

/* Takes @frame. @link is NULL for a local sender. Needs no lock. */
void tgw_inbox_add(struct tgw_core *to, struct tgw_link *link,
		   struct tgw_frame *frame, struct tgw_batch *batch);
/* Returns false if it has stopped early, to be @brief. */
bool tgw_inbox_read(struct tgw_core *core, bool brief);

#endif /* TGW_PROTO_INBOX_H */
