/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The doorbell: promises to read the submission ring without being called. A
 * link makes one while new frames would wait anyway, a polling thread while it
 * is awake.
 */
#ifndef TGW_ENDPOINT_DOORBELL_H
#define TGW_ENDPOINT_DOORBELL_H

#include "link/link.h"

/* Bell 0 is for local peers, and is never set. */
#define TGW_BELL_FIRST 1
/* Hosts that find no bell free share this one, which no link sets. */
#define TGW_BELL_SHARED 63

struct tgw_endpoint;
struct tgw_peer;
struct tgw_wire_address;

/* A set bell holds a reference to the core. */
struct tgw_bell {
	struct tgw_endpoint *ep;
	__le64 incarnation;
	struct tgw_lookout lookout;
};

struct tgw_doorbell {
	u64 set; /* bells that a link has set */
	atomic64_t expired; /* those to clear; needs no lock */
	struct work_struct work; /* takes a look that nobody else had time for */
	bool polled;
	struct list_head poller_node; /* while @polled; the poller's */
	unsigned long last_polled; /* jiffies at its last work; likewise */
	struct tgw_bell bells[TGW_BELL_SHARED];
};

void tgw_doorbell_init(struct tgw_doorbell *doorbell);
/* The bell of another host, which is chosen the first time. */
u8 tgw_doorbell_bell(struct tgw_endpoint *ep,
		     const struct tgw_wire_address *address);
/* A send to @peer is being submitted: spares the next ones a call if it can. */
void tgw_doorbell_offer(struct tgw_peer *peer);
/* The polling thread has stopped looking. Needs no lock. */
void tgw_doorbell_unpoll(struct tgw_endpoint *ep, struct tgw_batch *batch);

/* poller.c. Returns whether a thread will poll @ep, which it references. */
bool tgw_poller_adopt(struct tgw_endpoint *ep);

#endif /* TGW_ENDPOINT_DOORBELL_H */
