/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the protocol asks of the layer above, which defines these. They are
 * called with the core's lock held unless they say otherwise.
 */
#ifndef TGW_PROTO_UPCALLS_H
#define TGW_PROTO_UPCALLS_H

#include <linux/types.h>

struct tgw_core;
struct tgw_counter_state;
struct tgw_message;
struct tgw_op;
struct tgw_peer;

/* Reports @op, now or when there is room, and then frees it. */
void tgw_endpoint_complete(struct tgw_op *op);
/* Gives the process a copy of @counter, and wakes it if it has asked. */
void tgw_endpoint_show_counter(const struct tgw_counter_state *counter);
/* It holds far more than its cgroup allows. Shuts it down, soon. */
void tgw_endpoint_evict(struct tgw_core *core);
/* The lock is about to be dropped: show the process what has changed. */
void tgw_endpoint_publish(struct tgw_core *core);

/*
 * Stops the library from matching until the lock is dropped, and reads the
 * receives in its slots. Must precede any use of the matching queues.
 */
void tgw_endpoint_take_over(struct tgw_core *core);
/* Delivers to the oldest slot that matches, if any. That beats any queued receive. */
bool tgw_endpoint_match_slot(struct tgw_message *message);
/* Whether some slot could match a message from @peer. */
bool tgw_endpoint_slots_await(const struct tgw_peer *peer);
/* Fails the slots that receive from @peer alone. */
void tgw_endpoint_fail_slots(const struct tgw_peer *peer, int err);
/* A message matched no receive. */
void tgw_endpoint_held(struct tgw_core *core);

/* Passes on what waits in the lane from @peer. Returns 0 or -EPROTO. */
int tgw_endpoint_drain_lane(struct tgw_peer *peer);
/* Copies @peer's counts into its lanes. */
void tgw_endpoint_update_lanes(struct tgw_peer *peer);
/* Drains the lane from @peer, and ends both of its lanes. */
void tgw_endpoint_close_lanes(struct tgw_peer *peer);

/* Whether there is copying to help with. Only the mover's lock is held. */
void tgw_endpoint_offer_help(struct tgw_core *core, bool wanted);

/* The last reference is gone, and no lock is held. */
void tgw_endpoint_empty(struct tgw_core *core);
/* Follows that. Frees the core's memory after an RCU grace period. */
void tgw_endpoint_free(struct tgw_core *core);

#endif /* TGW_PROTO_UPCALLS_H */
