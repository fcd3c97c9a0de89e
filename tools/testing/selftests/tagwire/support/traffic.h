/* SPDX-License-Identifier: MIT */
/* Traffic for faults to hit. */
#ifndef SUPPORT_TRAFFIC_H
#define SUPPORT_TRAFFIC_H

#include "side.h"

/*
 * Both sides, once they have met: each sends the other rounds of messages of all
 * sizes, puts, gets and fetch-adds, and checks every byte, the order and the
 * count. One round starts before the last has ended, so the link is never idle.
 *
 * Meanwhile each side runs its own @fault, unless that is NULL, in a thread. The
 * traffic goes on until both have returned, and for a whole round after that.
 */
void keep_busy(struct side *self, void (*fault)(void));
/* For a fault: waits until a whole round has started and ended. */
void await_round(void);
/* A fault. */
void sever_in_traffic(void);

/* A rendezvous in each direction, of which only a part can move. */
struct standoff {
	struct tgw_request send;
	struct op *recv;
	void *source;
	int stall;
};

/* Both sides: returns when some of either has moved. */
void start_standoff(struct side *self, struct standoff *standoff);
/* Lets the rest move. Both transfers end with @status. */
void end_standoff(struct side *self, struct standoff *standoff, int status);
/* A whole standoff, in the middle of which the leader stops itself. */
void stop_in_standoff(struct side *self, int status);

#endif /* SUPPORT_TRAFFIC_H */
