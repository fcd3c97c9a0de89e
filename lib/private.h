/* SPDX-License-Identifier: MIT */
/*
 * The library's own state, which follows the part that programs compile in.
 */
#ifndef TAGWIRE_PRIVATE_H
#define TAGWIRE_PRIVATE_H

#include <stdbool.h>
#include <tagwire.h>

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
};

/* tgw_endpoint.attention */
enum {
	UNSUBMITTED = 1 << 0,
	BLIND = 1 << 1, /* to a lane that could not be mapped */
	UNREAD_SLOTS = 1 << 2,
	ENDED = 1 << 3,
};

/* Goes with the outlet of the same number. */
struct peer {
	bool known;
	bool lost;
	uint8_t bell;
	uint32_t sends_until_lane; /* 0 for never */
	uint32_t last_send; /* where its last ring entry ends */
	uint64_t stalled_at; /* its progress when we last gave up waiting */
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
	void *bounce; /* holds a lane's message during a commit */
	uint64_t spin_ns;
	uint64_t lane_traffic_at_sleep;
	bool spin_adapts;
	uint64_t lane_traffic; /* when @polls_until_link was last put off */
	uint32_t polls_until_link;
	uint32_t helped; /* counts calls that copied for a transfer */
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
	return ep->fast.lane_sends + ep->fast.lane_receives;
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
void tgw_peer_lost(struct endpoint *ep, uint32_t peer);

/* submit.c */
int tgw_enter(struct endpoint *ep, uint32_t flags, uint64_t deadline);
/* Writes @sqe and @sqe->extra bytes of @payload. @flags may have TGW_MORE. */
int tgw_submit(struct endpoint *ep, const struct tgw_sqe *sqe,
	       const void *payload, unsigned int flags);
int tgw_submit_vector(struct endpoint *ep, struct tgw_sqe *sqe,
		      const struct iovec *iov, size_t count,
		      unsigned int flags);
void tgw_submit_pending(struct endpoint *ep);
/* Sets up @request, which may be NULL, for the ring. Returns its cookie. */
uint64_t tgw_request_start(struct tgw_request *request, uint32_t op,
			   void *context);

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

/* wait.c */
struct waiter {
	uint64_t deadline;
	uint64_t started;
	uint64_t yielded;
	uint32_t helped;
	bool armed;
	bool expired;
};

/* What a spinner waits for may need its CPU. */
#define YIELD_PERIOD_NS 50000

void tgw_yield(struct endpoint *ep);
void tgw_spin_init(struct endpoint *ep, int32_t spin_us);
/* Spins or sleeps until a message may have arrived. Returns 0 to look again. */
int tgw_await_message(struct endpoint *ep, struct waiter *waiter);

#endif /* TAGWIRE_PRIVATE_H */
