/* SPDX-License-Identifier: MIT */
/*
 * What the inline functions use. Programs must not touch it, but it is compiled
 * into them, so its layout and meaning never change.
 */
#include <tagwire.h>

#ifndef TAGWIRE_STATE_H
#define TAGWIRE_STATE_H

/* tgw_request.state */
#define TGW_REQUEST_REPORTED 0
#define TGW_REQUEST_READY 1 /* on the ready list */
#define TGW_REQUEST_LIVE 2 /* in a slot, and on the live list */

/* The one bit of tgw_endpoint.attention that the inline functions set. */
#define TGW_ATTENTION_REVIEW 1U

/* The way to one peer. A @limit of 0 and no @watched force the slow paths. */
struct tgw_outlet {
	struct tgw_lane *lane;
	uint64_t tail;
	uint64_t limit; /* how far @tail may go without another look */
	uint32_t watched; /* the kernel will report this peer's death */
	uint32_t mask; /* the cells of the lane, less one */
};

/* A lane from a peer. */
struct tgw_inlet {
	struct tgw_lane *lane;
	uint64_t position;
	uint64_t scope; /* the sender, as in a key */
	uint32_t commit; /* the bits of the commit word that name this lane */
	uint32_t mask; /* as in an outlet */
};

struct tgw_endpoint {
	struct tgw_control *control;
	struct tgw_slot *slots;
	struct tgw_outlet *outlets; /* by peer */
	uint32_t outlet_count;
	uint32_t lane_max; /* longer messages are left to tgw_slow_send() */
	uint32_t until_review; /* messages from lanes; the last sets @attention */
	uint32_t inject_max;
	uint32_t cq_head;
	uint32_t attention; /* not 0: posts and polls need tgw_slow_sync() */
	int32_t error; /* why the endpoint has ended */
	uint32_t ring_receives; /* unfinished, and not in slots */
	uint64_t commit; /* the commit word, unless the kernel has changed it */
	uint64_t free_slots;
	uint64_t slots_posted;
	uint64_t slot_order;
	struct tgw_list live; /* receives that we may match, oldest first */
	struct tgw_list ready; /* completed and not yet reported, likewise */
	uint32_t inlet_count;
	uint32_t next_inlet; /* where a poll starts, so that lanes take turns */
	uint32_t handlers; /* not 0: lanes may hold active messages for us */
	uint32_t callbacks; /* not 0: polls need tgw_slow_poll() */
	uint64_t reserved[8];
	struct tgw_inlet inlets[TGW_LANES];
};

/* The general cases of the inline functions. */
int tgw_slow_send(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		  uint64_t data, const void *buffer, size_t length,
		  unsigned int flags, struct tgw_request *request,
		  void *context);
int tgw_slow_inject(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		    uint64_t data, const void *buffer, size_t length,
		    unsigned int flags);
int tgw_slow_recv(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		  struct tgw_tag mask, void *buffer, size_t capacity,
		  unsigned int flags, struct tgw_request *request,
		  void *context);
int tgw_slow_wait(struct tgw_endpoint *ep, struct tgw_request *request,
		  uint64_t deadline);
/* A lane had flags after a send. Returns whether the message was delivered. */
int tgw_slow_lane_flags(struct tgw_endpoint *ep, uint32_t peer);
/* Shows the kernel a new slot. */
void tgw_slow_slot(struct tgw_endpoint *ep);
/* Submits, takes completions, and catches up with the kernel. */
void tgw_slow_sync(struct tgw_endpoint *ep);
/* Runs the handlers, and the pending callbacks, that have had to wait. */
void tgw_slow_poll(struct tgw_endpoint *ep);
/* A lane's head is long, active or unmatched. Returns whether to stop polling. */
int tgw_slow_inlet(struct tgw_endpoint *ep, struct tgw_inlet *inlet);
/* Frees a reported request that the library allocated. */
void tgw_slow_free(struct tgw_request *request);

#endif /* TAGWIRE_STATE_H */
