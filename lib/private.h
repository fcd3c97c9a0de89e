/* SPDX-License-Identifier: MIT */
/*
 * The library's own state, which follows the part that programs compile in.
 */
#ifndef TAGWIRE_PRIVATE_H
#define TAGWIRE_PRIVATE_H

#include <stdbool.h>
#include <tagwire.h>

#include "idler.h"

/* More values of tgw_request.state; the kernel completes all of these. */
enum {
	REQUEST_TAKEN = TGW_REQUEST_LIVE + 1, /* from its slot */
	REQUEST_QUEUED, /* a receive in the ring, on the queued list */
	REQUEST_POSTED,
};

/* tgw_request.owns */
enum {
	OWNS_ITSELF = 1,
	OWNS_BUFFER,
	OWNED_BY_LAYER,
};

/* tgw_request.slot, in what is not a receive */
#define WAS_TRIGGERED 1

/* tgw_endpoint.attention */
enum {
	REVIEW_INLETS = TGW_ATTENTION_REVIEW,
	BLIND = 1 << 1, /* to a lane that could not be mapped */
	UNREAD_SLOTS = 1 << 2,
	ENDED = 1 << 3,
	UNSUBMITTED = 1 << 4,
};

/* The most that any kernel will be asked to take. */
#define SEGMENTS_MAX 64
/* Up to this many bytes are gathered or packed on the stack. */
#define STACK_MAX 256
#define COUNT_KINDS 6
/* A steady stream of work must not keep a poll from returning. */
#define CALLBACKS_PER_POLL 1024
/* Messages from lanes between two looks for lanes that have fallen silent. */
#define RECEIVES_PER_REVIEW 8192

struct arrival;

struct credit {
	uint32_t messages;
	uint32_t bytes;
};

/* Goes with the outlet of the same number. */
struct peer {
	bool known;
	bool lost;
	bool local;
	bool triggers; /* the kernel may send to it at any time */
	uint8_t bell;
	uint32_t sends_until_lane; /* 0 for never */
	uint32_t last_send; /* where its last ring entry ends */
	uint64_t stalled_at; /* its progress when we last gave up waiting */
	uint64_t reviewed_tail; /* of its outlet */
	uint16_t direct_skips; /* posts until the direct path is tried again */
	uint16_t direct_pause; /* grows while it fails */
	uint32_t held; /* operations to it that the layer has yet to post */

	/* Active messages. */
	struct credit spent;
	struct credit unflushed; /* of that, what no flush follows yet */
	struct arrival *first_arrival; /* it lacks bytes; the rest wait for it */
	struct arrival *last_arrival;
	struct tgw_pending *first_pending;
	struct tgw_pending *last_pending;
	bool listed; /* among the pending peers */
	uint32_t next_listed;
};

struct pending_peers {
	uint32_t count;
	uint32_t first;
	uint32_t last;
	uint32_t running_for;
	bool running;
	bool due; /* one may have got room since they were last tried */
};

struct handler {
	tgw_handler_fn *run;
	void *arg;
};

struct handlers {
	uint64_t mask;
	struct tgw_list unfetched; /* arrivals whose bytes the kernel holds */
	struct tgw_list runnable;
	size_t backlog; /* their bytes */
	bool paused;
	void *bounce; /* holds a lane's message while its handler runs */
	const struct tgw_active *message; /* of the one that is running */
	struct arrival *copy; /* of that, if there is one */
	bool kept;
	struct handler table[TGW_HANDLERS];
};

struct layer {
	struct tgw_layer *calls;
	uint32_t held;
	uint32_t taken;
	bool running; /* a post is its own, and waits for nothing */
};

struct ring {
	char *cells;
	uint32_t size;
};

struct endpoint {
	struct tgw_endpoint fast;
	int fd;
	struct tgw_setup setup;
	struct ring sq;
	struct ring cq;
	uint32_t sq_tail;
	uint64_t bells; /* that the unsubmitted entries need */
	struct peer *peers;
	struct tgw_list queued;
	struct tgw_list owned; /* from tgw_owned_alloc() */
	uint32_t lane_changes;
	uint64_t reviewed_positions[TGW_LANES]; /* by the kernel's index */
	uint64_t next_outlet_review;
	uint64_t spin_ns;
	uint32_t kernel_spin_us; /* for the next wait in the kernel */
	uint64_t lane_traffic_at_sleep;
	bool spin_adapts;
	struct idler idler;
	uint64_t lane_traffic; /* when @polls_until_link was last put off */
	uint32_t polls_until_link;
	uint32_t helped; /* counts calls that copied for a transfer */
	uint64_t direct_accesses;
	struct tgw_counter *counters;
	bool *open_counters;
	uint32_t counted; /* TGW_COUNT_* */
	uint32_t bound[COUNT_KINDS];
	bool in_callback;
	uint32_t callbacks_run;
	struct pending_peers pending;
	struct handlers handlers;
	struct layer layer;
	/* Other threads write these two, with atomics. */
	bool woken;
	uint64_t syscalls;
};

static inline struct endpoint *endpoint_of(struct tgw_endpoint *ep)
{
	return (struct endpoint *)ep;
}

static inline void count_syscall(struct endpoint *ep)
{
	__atomic_fetch_add(&ep->syscalls, 1, __ATOMIC_RELAXED);
}

static inline uint64_t tgw_lane_traffic(const struct endpoint *ep)
{
	return ep->fast.control->lane_sends + ep->fast.control->lane_receives;
}

static inline void *pointer_of(uint64_t cookie)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it was a pointer */
	return (void *)(uintptr_t)cookie;
}

static inline struct tgw_key tgw_class_key(uint64_t class, uint64_t peer,
					   uint64_t tag)
{
	return (struct tgw_key){ tag, class << TGW_SCOPE_CLASS_SHIFT |
					      peer << TGW_SCOPE_PEER_SHIFT };
}

static inline uint8_t tgw_key_class(struct tgw_key key)
{
	return key.scope >> TGW_SCOPE_CLASS_SHIFT;
}

static inline uint32_t tgw_key_peer(struct tgw_key key)
{
	return (key.scope >> TGW_SCOPE_PEER_SHIFT) & TGW_PEER_ANY;
}

static inline void *ring_entry(const struct ring *ring, uint32_t position)
{
	return ring->cells +
	       (size_t)(position & (ring->size - 1)) * TGW_CELL_SIZE;
}

static inline uint32_t entry_cells(uint32_t extra)
{
	return 1 + (extra + TGW_CELL_SIZE - 1) / TGW_CELL_SIZE;
}

/* endpoint.c */
int tgw_call(struct endpoint *ep, unsigned long command, void *argument);
void *tgw_map(struct endpoint *ep, unsigned int kind, uint32_t peer);
void tgw_unmap_lane(struct endpoint *ep, struct tgw_lane *lane);
/* Memory that tgw_close() frees if nothing else has. */
void *tgw_owned_alloc(struct endpoint *ep, size_t size);
void tgw_owned_free(void *memory);
/* Waits for the kernel to let go of everything, and refuses further posts. */
int tgw_end(struct endpoint *ep, int error);

/* peer.c. Returns 0 if operations on @peer can be posted. */
int tgw_peer_check(struct endpoint *ep, uint32_t peer);
/* Makes the tables reach @peer, which may move them. */
int tgw_peer_make_room(struct endpoint *ep, uint32_t peer);
void tgw_peer_lost(struct endpoint *ep, uint32_t peer);

/* submit.c */
/* For a call that reads the submission ring first, and may need room for that. */
int tgw_call_after_ring(struct endpoint *ep, unsigned long command,
			void *argument);
int tgw_enter(struct endpoint *ep, uint32_t flags, uint64_t deadline);
/*
 * Writes @sqe, its request's trigger if it has that flag, and @sqe->extra bytes of
 * @payload. @flags may have TGW_MORE.
 */
int tgw_submit(struct endpoint *ep, const struct tgw_sqe *sqe,
	       const void *payload, unsigned int flags);
int tgw_submit_vector(struct endpoint *ep, struct tgw_sqe *sqe,
		      const struct iovec *iov, size_t count,
		      unsigned int flags);
void tgw_submit_pending(struct endpoint *ep);
/* Sets up @request, which may be NULL, for the ring. Returns its cookie. */
uint64_t tgw_request_start(struct tgw_request *request, uint32_t op,
			   void *context);

/* post.c */
int tgw_check_post(struct endpoint *ep, uint32_t peer, unsigned int flags,
		   unsigned int allowed, bool has_request);
int tgw_check_inject(const struct tgw_endpoint *ep, const void *buffer,
		     size_t length, unsigned int flags);
/* Starts @request, and returns an entry for it that has no buffer yet. */
struct tgw_sqe tgw_outgoing(uint8_t opcode, struct tgw_key key,
			    unsigned int flags, struct tgw_request *request,
			    void *context);
/* Makes @buffer the payload if it can be, and else points at it. */
void tgw_set_bytes(const struct endpoint *ep, struct tgw_sqe *sqe,
		   const void *buffer, size_t length);
/* For a post that needs no completion from the kernel. */
void tgw_complete_now(struct endpoint *ep, struct tgw_request *request,
		      uint8_t opcode, struct tgw_key key, size_t length,
		      void *context);

/* Bytes that the library has put together, in @stack or in owned memory. */
struct staged {
	void *bytes;
	size_t length;
	max_align_t stack[STACK_MAX / sizeof(max_align_t)];
};

/* Returns whether all of @iov went into the stack. */
bool tgw_gather(const struct endpoint *ep, struct staged *staged,
		const struct iovec *iov, size_t count, unsigned int flags);
int tgw_pack(struct endpoint *ep, struct staged *staged,
	     size_t (*pack)(void *to, size_t capacity, void *arg), void *arg,
	     size_t capacity, unsigned int flags);
/* After a post that gave @err, which it returns: frees the bytes, now or later. */
int tgw_hand_over(const struct staged *staged, int err,
		  struct tgw_request *request);

/* layer.c */
void tgw_layer_give(struct endpoint *ep, struct tgw_request *request);
void tgw_layer_release(struct endpoint *ep, uint32_t peer);
void tgw_layer_poll(struct endpoint *ep);

static inline bool tgw_layer_busy(const struct endpoint *ep)
{
	return ep->layer.held || ep->layer.taken;
}

/* Lets what the layer holds for a known @peer, or for any, go first. */
static inline void tgw_layer_yield(struct endpoint *ep, uint32_t peer)
{
	if (tgw_unlikely(ep->layer.held))
		tgw_layer_release(ep, peer);
}

static inline void tgw_layer_finish(struct endpoint *ep)
{
	if (tgw_unlikely(ep->layer.taken))
		ep->layer.calls->finish(ep->layer.calls);
}

/* active.c */
bool tgw_active_has_room(const struct peer *peer);
void tgw_active_flushed(struct endpoint *ep, const struct tgw_cqe *cqe);

/* pending.c. Whether a post to @peer would overtake a pending one. */
bool tgw_pending_bars(const struct endpoint *ep, uint32_t peer);
void tgw_pending_run(struct endpoint *ep);

/* handler.c. The first two return whether they have taken the message. */
bool tgw_handlers_take_event(struct endpoint *ep, const struct tgw_cqe *cqe);
/* @head is a checked copy. A handler may run, and change anything. */
bool tgw_handlers_take_lane(struct endpoint *ep, struct tgw_inlet *inlet,
			    const struct tgw_lane_entry *head,
			    const void *bytes);
void tgw_handlers_fetched(struct endpoint *ep, const struct tgw_cqe *cqe);
/* Pauses the senders while the handlers are far behind. */
void tgw_handlers_pace(struct endpoint *ep);
/* Whether a poll has work that no completion will announce. */
bool tgw_callbacks_due(const struct endpoint *ep);

/* recv.c. Whether a receive in the ring may want what @key and @mask allow. */
bool tgw_queued_may_match(struct endpoint *ep, struct tgw_key key,
			  struct tgw_key mask);

/* complete.c. Returns whether it took any completion. */
bool tgw_reap(struct endpoint *ep);

/* outlet.c. Returns whether the lane to @peer now has room for a message. */
bool tgw_outlet_prepare(struct endpoint *ep, uint32_t peer, size_t length);
void tgw_outlet_close(struct endpoint *ep, uint32_t peer);

/* inlet.c. Returns whether the library may match. */
bool tgw_inlets_sync(struct endpoint *ep);
/* Returns whether some lane has brought nothing since the last call. */
bool tgw_inlets_review(struct endpoint *ep);

/* wait.c */
struct waiter {
	uint64_t deadline;
	uint64_t started;
	uint64_t yielded;
	uint32_t helped;
	uint32_t callbacks_run; /* when it armed */
	bool armed;
	bool expired;
};

/* What a spinner waits for may need its CPU. */
#define YIELD_PERIOD_NS 50000

void tgw_yield(struct endpoint *ep);
void tgw_spin_init(struct endpoint *ep, int32_t spin_us);
/*
 * Spins or sleeps until something may have happened that leaves no completion.
 * @flags may have TGW_ENTER_ARM_HELD. Returns 0 to look again.
 */
int tgw_await_change(struct endpoint *ep, struct waiter *waiter,
		     uint32_t flags);

#endif /* TAGWIRE_PRIVATE_H */
