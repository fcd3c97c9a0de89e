/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A waiting thread's watch over the link that its endpoint used last, in place of that
 * link's worker. All of this is called with no lock held.
 */
#ifndef TGW_PROTO_VIGIL_H
#define TGW_PROTO_VIGIL_H

#include "core.h"

/* Starts as zeros. */
struct tgw_vigil {
	struct tgw_link *link; /* NULL while it keeps none */
	unsigned int turns; /* taken since it began to sleep */
};

/* For a thread that spins: takes up the watch if it is free, and polls. */
void tgw_vigil_poll(struct tgw_vigil *vigil, struct tgw_core *core);
/* For one that is about to sleep: keeps the watch only if that is likely to pay. */
void tgw_vigil_settle(struct tgw_vigil *vigil, struct tgw_core *core);
/* Must follow, whenever tgw_vigil_is_called(). */
void tgw_vigil_answer(struct tgw_vigil *vigil, struct tgw_core *core);
void tgw_vigil_end(struct tgw_vigil *vigil);

static inline bool tgw_vigil_is_called(const struct tgw_vigil *vigil)
{
	return vigil->link && tgw_link_calls(vigil->link);
}

#endif /* TGW_PROTO_VIGIL_H */
