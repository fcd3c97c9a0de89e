/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An operation, from its submission until its completion is in the ring.
 */
#ifndef TGW_PROTO_OP_H
#define TGW_PROTO_OP_H

#include <linux/tagwire_netlink.h>

#include "core.h"

struct tgw_message;
struct tgw_region;

enum tgw_request_phase {
	TGW_REQUEST_WAITING,
	TGW_REQUEST_SENT,
	TGW_REQUEST_OVER, /* answered, or failed */
};

/**
 * struct tgw_op - one send, receive, request, flush or event, or a use of a region
 * @core: its endpoint
 * @peer: the other side, once that is known
 * @node: on one of @peer's lists; once complete, perhaps on the overflow list
 * @member: of its stream, or of @region
 * @result: the completion so far
 * @flags: TGW_SQE_*
 * @wait: enum tgw_wait_reason, while it is on the core's list of the waiting
 * @serial: names it in traces
 * @since: the low bits of jiffies when it joined that list, or the posted queue
 * @waiting: on that list; next is NULL before
 * @slot: the bit of the slot that it came from, if any
 * @bulk: the buffer and the status. The protocol is one of its users; a fault,
 *	a link or a local move may be others. The last one retires it.
 * @released: on the core's list of that name
 * @start: sends it on its way, once no counter or fence holds it
 * @retire: if set, runs instead of tgw_op_complete() and disposes of it
 * @fault: brings in the buffer of an eager message, or ends the use of a dma-buf
 * @resume: continues after @fault, whether it failed or not
 * @copied: bytes of an eager message that are done
 * @message: receive: what it matched, while its bytes are needed
 * @region: whose memory it uses for a peer
 * @pull: the bulk move that fills the buffer
 * @send: for a send or a request, and for what a long get pulls from
 * @recv: for a receive
 * @flush: for a flush
 */
struct tgw_op {
	struct tgw_core *core;
	struct tgw_peer *peer;
	struct list_head node;
	struct list_head member;
	struct tgw_cqe result;
	u16 flags;
	u8 wait;
	u32 serial;
	u32 since;
	struct list_head waiting;
	u64 slot;
	struct tgw_bulk bulk;
	struct llist_node released;
	void (*start)(struct tgw_op *op);
	void (*retire)(struct tgw_op *op);
	struct tgw_fault fault;
	void (*resume)(struct tgw_op *op);
	size_t copied;
	struct tgw_message *message;
	struct tgw_region *region;
	struct {
		struct tgw_move *move; /* from a local peer */
		u32 id; /* the peer's; not 0 once it is owed a FINISH */
	} pull;
	union {
		struct {
			struct tgw_frame *frame;
			u32 id; /* not 0 while in tgw_core.sends */
			bool faulting;
			bool rendezvous;
			bool ask; /* a flush waits for its answer */
			enum tgw_request_phase phase;
			u64 results; /* the address for a fetch's */
			struct {
				struct tgw_counter_state *counter;
				struct rb_node node; /* in that */
				u64 threshold;
			} trigger;
		} send;
		struct {
			struct tgw_posted posted;
			struct tgw_op *whole; /* of which this is a part */
			union {
				struct list_head in_parts; /* of a part's peer */
				struct {
					u64 min_free; /* for a receive of many */
					u64 taken; /* by its parts */
				};
			};
			bool finished; /* a part that waits for older ones */
		} recv;
		struct {
			struct tgw_op *parent;
			u32 messages; /* that the peer must have seen */
		} flush;
	};
};

/* The first may return NULL. */
struct tgw_op *tgw_op_try_alloc(struct tgw_core *core, u8 opcode);
struct tgw_op *tgw_op_alloc(struct tgw_core *core, u8 opcode);
/* Ends the protocol's use of @op, failing it if @err is not 0. */
void tgw_op_end(struct tgw_op *op, int err);
/* Counts and reports it, and so disposes of it. */
void tgw_op_complete(struct tgw_op *op);
/* It cannot finish at once: lets those who inspect the endpoint see why. */
void tgw_op_wait(struct tgw_op *op, enum tgw_wait_reason reason);
void tgw_op_free(struct tgw_op *op);
void tgw_ops_retire_released(struct tgw_core *core);

static inline bool tgw_op_is_inject(const struct tgw_op *op)
{
	return op->flags & TGW_SQE_INLINE && op->flags & TGW_SQE_QUIET;
}

/* Brings in the buffer from @op->copied on, then calls @resume. */
int tgw_op_fault(struct tgw_op *op, bool write,
		 void (*resume)(struct tgw_op *op));

/* Copies on from the buffer. Returns whether @bytes now has all @length. */
bool tgw_op_read(struct tgw_op *op, void *bytes, size_t length);
/*
 * Copies on into the buffer, and ends @op. If that needs a fault, calls @keep to
 * make @bytes last, and later @resume, which is to come back here.
 */
void tgw_op_store(struct tgw_op *op, const void *bytes,
		  void (*keep)(struct tgw_op *op, const void *bytes),
		  void (*resume)(struct tgw_op *op));

#endif /* TGW_PROTO_OP_H */
