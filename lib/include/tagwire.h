/* SPDX-License-Identifier: MIT */
/*
 * libtagwire: tagged messages between processes, on one host or over RDMA.
 * <tagwire/access.h>, <tagwire/counter.h> and <tagwire/active.h>, which this
 * includes, add remote memory, counters and active messages.
 *
 * Functions return 0 or a count, or a negative errno; tgw_strerror() explains
 * it. A post that returns 0 completes exactly once; one that fails never does.
 *
 * Threads: one thread at a time may use an endpoint. Different endpoints are
 * independent. tgw_fd(), tgw_wake() and poll(2) on the descriptor are safe at
 * any time. After fork() the child may only tgw_close() an inherited endpoint.
 *
 * The library itself copies short messages, puts and gets (see struct tgw_limits),
 * so a wild pointer to one, other than NULL, faults as in memcpy(). Else -EFAULT.
 */
#ifndef TAGWIRE_H
#define TAGWIRE_H

#include <errno.h>
#include <linux/tagwire.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each function marked so also has an exported twin of the same name. */
#ifndef TGW_INLINE
#define TGW_INLINE static inline __attribute__((__always_inline__))
#endif

struct tgw_endpoint;

/* A 96-bit tag, or a mask whose set bits must be equal for a match. */
struct tgw_tag {
	uint64_t low;
	uint32_t high;
};

/**
 * struct tgw_options - for tgw_open(); zero means the default everywhere
 * @size: sizeof(struct tgw_options)
 * @flags: TGW_SETUP_ANY_USER, TGW_SETUP_NO_LANES
 * @job_key: only endpoints with equal keys talk. The default comes from the
 *	text in $TAGWIRE_JOB_KEY, by tgw_job_key(), or else is zero.
 * @sq_cells: submission ring size in 64-byte cells, a power of two from 64
 * @cq_cells: completion ring size, likewise
 * @held_messages: unexpected messages to hold before senders are held back
 * @held_bytes: unexpected data to hold before senders only announce theirs
 * @spin_us: how long a wait spins before it sleeps; negative for not at all
 * @reserved: zero
 */
struct tgw_options {
	uint32_t size;
	uint32_t flags;
	uint64_t job_key[2];
	uint32_t sq_cells;
	uint32_t cq_cells;
	uint32_t held_messages;
	uint32_t held_bytes;
	int32_t spin_us;
	uint32_t reserved;
};

/**
 * struct tgw_limits - filled by tgw_limits()
 * @size: sizeof(struct tgw_limits), set by the caller
 * @inject_max: most bytes for tgw_inject() and the other injects
 * @short_max: longest message that the library may copy itself
 * @buffered_max: longest send that completes without a matching receive, as
 *	long as the receiver is within its budgets; longest put or get that keeps
 *	its place in the order
 * @iov_max: most segments in a vector
 * @atomic_max: most bytes that one atomic acts on
 * @active_max: longest active message
 * @counters_max: most counters that are open at once
 */
struct tgw_limits {
	uint32_t size;
	uint32_t inject_max;
	uint32_t short_max;
	uint32_t buffered_max;
	uint32_t iov_max;
	uint32_t atomic_max;
	uint32_t active_max;
	uint32_t counters_max;
};

/**
 * struct tgw_stats - filled by tgw_stats()
 * @size: sizeof(struct tgw_stats), set by the caller
 * @reserved: zero
 * @syscalls: system calls made since tgw_open(), other than by tgw_stats()
 * @lane_sends: messages written to a lane
 * @lane_receives: messages that the library took from a lane itself
 * @direct_accesses: puts, gets and atomics that were done within their post
 * @module: the module's counts for this endpoint
 */
struct tgw_stats {
	uint32_t size;
	uint32_t reserved;
	uint64_t syscalls;
	uint64_t lane_sends;
	uint64_t lane_receives;
	uint64_t direct_accesses;
	struct tgw_counts module;
};

/**
 * struct tgw_completion - the outcome of an operation, or an event
 * @context: as given to the post; NULL in an event
 * @tag: the message's tag; in @tag.low, a region's key or a handler's id
 * @data: its immediate data if @flags has TGW_DATA, else 0
 * @length: its full length
 * @received: receives: the bytes written; less than @length with -EMSGSIZE
 * @peer: the source or destination
 * @status: 0 or a negative errno
 * @op: TGW_OP_*, TGW_EVENT_PEER_LOST or TGW_EVENT_PUT
 * @flags: TGW_DATA, TGW_UNTAGGED
 * @offset: only with TGW_OP_RECV_PART: where in the buffer the message is; and
 *	with TGW_EVENT_PUT: the offset that the put gave
 * @reserved: ignore
 */
struct tgw_completion {
	void *context;
	struct tgw_tag tag;
	uint64_t data;
	uint64_t length;
	uint64_t received;
	uint32_t peer;
	int32_t status;
	uint32_t op;
	uint32_t flags;
	uint64_t offset;
	uint64_t reserved;
};

struct tgw_list {
	struct tgw_list *next;
	struct tgw_list *prev;
};

/*
 * An operation in flight. The caller provides the memory, which needs no
 * set-up, and leaves it in place until tgw_test(), tgw_wait() or tgw_poll() has
 * reported it. Then @completion is valid. The other members are private.
 */
struct tgw_request {
	struct tgw_list link;
	struct tgw_key key;
	struct tgw_key mask;
	void *buffer;
	size_t capacity;
	uint8_t state;
	uint8_t slot;
	uint8_t owns;
	uint8_t reserved[13];
	struct tgw_completion completion;
};

/* What tgw_probe() found. @claim is for tgw_post_claimed() or tgw_discard(). */
struct tgw_message {
	struct tgw_tag tag;
	uint64_t data;
	uint64_t length;
	uint64_t claim;
	uint32_t peer;
	uint32_t flags;
	uint64_t reserved[2];
};

/* Send, put: deliver @data with it. */
#define TGW_DATA (1U << 0)
/* Send: complete only once a receive has matched the message. */
#define TGW_SYNC (1U << 1)
/* Send: complete only once the message has reached the receiving endpoint. */
#define TGW_CONFIRM (1U << 2)
/* Put, atomic: the request may complete as soon as the buffer is free. */
#define TGW_EARLY (1U << 3)
/* This and all later posts to the peer wait until the earlier ones are flushed. */
#define TGW_FENCE (1U << 4)
/* Hold it until the counter that tgw_set_trigger() named reaches its threshold. */
#define TGW_TRIGGERED (1U << 5)
/* More posts follow at once; the next one without it, or a poll, submits. */
#define TGW_MORE (1U << 8)
/* The untagged class, which tagged receives and probes never see. */
#define TGW_UNTAGGED (1U << 9)
/* Probe: take the message out of matching. */
#define TGW_CLAIM (1U << 10)

/* Endpoints. @options may be NULL. */
int tgw_open(const struct tgw_options *options, struct tgw_endpoint **ep);
/* Ends all traffic. What is unfinished completes, with -ESHUTDOWN. */
int tgw_shutdown(struct tgw_endpoint *ep);
/* Shuts down and frees. Buffers and requests are the caller's again. */
void tgw_close(struct tgw_endpoint *ep);
int tgw_limits(const struct tgw_endpoint *ep, struct tgw_limits *limits);
int tgw_stats(struct tgw_endpoint *ep, struct tgw_stats *stats);
/* Derives a job key, never zero, from any bytes. */
void tgw_job_key(const void *bytes, size_t length, uint64_t key[2]);
/* What a negative errno from this library means, and the fix if it has one. */
const char *tgw_strerror(int err);

/* Addresses and peers. Adding an address again returns the same peer. */
#define TGW_ADDRESS_TEXT_SIZE (2 * TGW_ADDRESS_SIZE + 1)
int tgw_address(struct tgw_endpoint *ep, struct tgw_address *address);
void tgw_address_format(const struct tgw_address *address,
			char text[TGW_ADDRESS_TEXT_SIZE]);
int tgw_address_parse(const char *text, struct tgw_address *address);
int tgw_peer_add(struct tgw_endpoint *ep, const struct tgw_address *address,
		 uint32_t *peer);
int tgw_peer_address(struct tgw_endpoint *ep, uint32_t peer,
		     struct tgw_address *address);

/*
 * Sends. With a NULL @request a send is unsignalled: only a failure is
 * reported, by tgw_poll(), and the buffer is free after a flush. Posts return
 * -EINVAL for a bad flag or size and -EBADSLT for an unknown peer. Any send of
 * up to inject_max bytes has copied them when it returns.
 */
TGW_INLINE int tgw_post_send(struct tgw_endpoint *ep, uint32_t peer,
			     struct tgw_tag tag, uint64_t data,
			     const void *buffer, size_t length,
			     unsigned int flags, struct tgw_request *request,
			     void *context);
int tgw_post_sendv(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		   uint64_t data, const struct iovec *iov, size_t count,
		   unsigned int flags, struct tgw_request *request,
		   void *context);
/*
 * Calls @pack once, before it returns, to write up to @capacity bytes and
 * return how many. @request must not be NULL.
 */
int tgw_post_send_packed(struct tgw_endpoint *ep, uint32_t peer,
			 struct tgw_tag tag, uint64_t data,
			 size_t (*pack)(void *to, size_t capacity, void *arg),
			 void *arg, size_t capacity, unsigned int flags,
			 struct tgw_request *request, void *context);
/*
 * An unsignalled send whose buffer is free on return. -EINVAL above inject_max
 * or with TGW_SYNC, TGW_CONFIRM or TGW_TRIGGERED; -EAGAIN while too many earlier
 * injects are waiting.
 */
TGW_INLINE int tgw_inject(struct tgw_endpoint *ep, uint32_t peer,
			  struct tgw_tag tag, uint64_t data, const void *buffer,
			  size_t length, unsigned int flags);

/* Receives, from one @peer or from TGW_PEER_ANY. @request must not be NULL. */
TGW_INLINE int tgw_post_recv(struct tgw_endpoint *ep, uint32_t peer,
			     struct tgw_tag tag, struct tgw_tag mask,
			     void *buffer, size_t capacity, unsigned int flags,
			     struct tgw_request *request, void *context);
int tgw_post_recvv(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		   struct tgw_tag mask, const struct iovec *iov, size_t count,
		   unsigned int flags, struct tgw_request *request,
		   void *context);
/*
 * Receives many messages into one buffer, end to end. tgw_poll() reports each
 * as a TGW_OP_RECV_PART with @context. After them @request completes, and the
 * buffer is the caller's again: once less than @min_free bytes, or none, are
 * left, or the next message does not fit. Only a first message is truncated.
 * One sender's messages are reported in order, also from buffer to buffer.
 */
int tgw_post_recv_multi(struct tgw_endpoint *ep, uint32_t peer,
			struct tgw_tag tag, struct tgw_tag mask, void *buffer,
			size_t capacity, size_t min_free, unsigned int flags,
			struct tgw_request *request, void *context);
/*
 * 0: the receive, or the triggered operation, completes with -ECANCELED.
 * -EALREADY: too late, it completes as usual. -EOPNOTSUPP: @request is neither.
 */
int tgw_cancel(struct tgw_endpoint *ep, struct tgw_request *request);

/*
 * Finds the message that such a receive would get, waiting until @deadline (0
 * for not at all). A miss is -ENOMSG, or the error of a dead @peer.
 */
int tgw_probe(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	      struct tgw_tag mask, unsigned int flags, uint64_t deadline,
	      struct tgw_message *message);
/* A claim that is unknown or used up completes with, or returns, -ENOMSG. */
int tgw_post_claimed(struct tgw_endpoint *ep, uint64_t claim, void *buffer,
		     size_t capacity, struct tgw_request *request,
		     void *context);
int tgw_post_claimedv(struct tgw_endpoint *ep, uint64_t claim,
		      const struct iovec *iov, size_t count,
		      struct tgw_request *request, void *context);
int tgw_discard(struct tgw_endpoint *ep, uint64_t claim);

/*
 * Completes when every earlier operation to @peer, or to all for TGW_PEER_ANY,
 * has finished: messages have reached the receiving endpoint, puts and atomics
 * are visible there, and gets here. It leaves out what a counter still holds.
 */
int tgw_post_flush(struct tgw_endpoint *ep, uint32_t peer,
		   struct tgw_request *request, void *context);

/*
 * Completions. Each is reported once: by tgw_poll(), or by tgw_test() or
 * tgw_wait() on its request. A @deadline is CLOCK_MONOTONIC in nanoseconds, or
 * TGW_FOREVER. Signals do not end a wait.
 */
uint64_t tgw_deadline(uint64_t nanoseconds_from_now);
/* Takes up to @count completions, oldest first, and returns how many. */
TGW_INLINE int tgw_poll(struct tgw_endpoint *ep,
			struct tgw_completion *completions, unsigned int count);
/* The same, but leaves them to be reported. */
int tgw_peek(struct tgw_endpoint *ep, struct tgw_completion *completions,
	     unsigned int count);
/*
 * The same without a copy. tgw_oldest() returns the oldest completion that has
 * been found, or NULL, and looks for no more: a tgw_poll() of 0 does that.
 * tgw_consume() reports that completion, which must exist, and may free it.
 */
TGW_INLINE const struct tgw_completion *tgw_oldest(struct tgw_endpoint *ep);
TGW_INLINE void tgw_consume(struct tgw_endpoint *ep);
/* The request's status, or -EINPROGRESS. A NULL request is done. */
TGW_INLINE int tgw_test(struct tgw_endpoint *ep, struct tgw_request *request);
/* The request's status, or -ETIMEDOUT, which no operation ends with. */
TGW_INLINE int tgw_wait(struct tgw_endpoint *ep, struct tgw_request *request,
			uint64_t deadline);
/*
 * 0 once tgw_poll() has something or a callback has run, -ETIMEDOUT, or -EINTR
 * after tgw_wake().
 */
int tgw_wait_any(struct tgw_endpoint *ep, uint64_t deadline);

/*
 * For poll and epoll: call tgw_arm() before each sleep. It returns 0 if the
 * descriptor will become readable with the next completion, and -EAGAIN if
 * there is one to poll already, or a callback has run or is due.
 */
int tgw_fd(const struct tgw_endpoint *ep);
int tgw_arm(struct tgw_endpoint *ep);
/* Ends the current or next tgw_wait_any(), or sleep on the descriptor. */
int tgw_wake(struct tgw_endpoint *ep);

/* Blocking forms, which return the status. @completion may be NULL. */
int tgw_send(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	     uint64_t data, const void *buffer, size_t length,
	     unsigned int flags);
int tgw_recv(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	     struct tgw_tag mask, void *buffer, size_t capacity,
	     unsigned int flags, struct tgw_completion *completion);
int tgw_flush(struct tgw_endpoint *ep, uint32_t peer);

/* Tags and masks. The 64-bit forms keep the high 32 bits of the tag zero. */
TGW_INLINE struct tgw_tag tgw_tag96(uint32_t high, uint64_t low);
TGW_INLINE struct tgw_tag tgw_tag64(uint64_t tag);
TGW_INLINE struct tgw_tag tgw_mask64(uint64_t mask);
#define TGW_MASK_EXACT tgw_tag96(UINT32_MAX, UINT64_MAX)
#define TGW_MASK_ANY tgw_tag96(0, 0)

/* Blocking, with an exact 64-bit tag. */
TGW_INLINE int tgw_send64(struct tgw_endpoint *ep, uint32_t peer, uint64_t tag,
			  const void *buffer, size_t length);
TGW_INLINE int tgw_recv64(struct tgw_endpoint *ep, uint32_t peer, uint64_t tag,
			  void *buffer, size_t capacity,
			  struct tgw_completion *completion);

#include <tagwire/access.h>
#include <tagwire/active.h>
#include <tagwire/counter.h>
#include <tagwire/state.h>

#include <tagwire/inline.h>

#ifdef __cplusplus
}
#endif

#endif /* TAGWIRE_H */
