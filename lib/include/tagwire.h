/* SPDX-License-Identifier: MIT */
/*
 * libtagwire: tagged messages between processes, on one host or over RDMA.
 * This declares endpoints and peers, and includes the headers in tagwire/ that
 * have the rest. The manual pages in section 3 are made from their comments.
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

/**
 * struct tgw_tag - a tag or a mask, as tgw_tag96() makes them
 * @low: bits 0 to 63
 * @high: bits 64 to 95
 */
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
 * @library_reserved: ignore
 * @module: the module's counts for this endpoint; it grows, so it stays last
 */
struct tgw_stats {
	uint32_t size;
	uint32_t reserved;
	uint64_t syscalls;
	uint64_t lane_sends;
	uint64_t lane_receives;
	uint64_t direct_accesses;
	uint64_t library_reserved[4];
	struct tgw_counts module;
};

/**
 * struct tgw_completion - an outcome or an event, as tgw_poll() reports it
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

/**
 * struct tgw_message - what tgw_probe() found
 * @tag: the message's tag
 * @data: its immediate data if @flags has TGW_DATA, else 0
 * @length: its length
 * @claim: with TGW_CLAIM: for tgw_post_claimed() or tgw_discard()
 * @peer: its source
 * @flags: TGW_DATA, TGW_UNTAGGED
 * @reserved: ignore
 */
struct tgw_message {
	struct tgw_tag tag;
	uint64_t data;
	uint64_t length;
	uint64_t claim;
	uint32_t peer;
	uint32_t flags;
	uint64_t reserved[2];
};

/* Deliver @data with it. */
#define TGW_DATA (1U << 0)
/* A send completes only once a receive has matched the message. */
#define TGW_SYNC (1U << 1)
/* A send completes only once the message has reached the receiving endpoint. */
#define TGW_CONFIRM (1U << 2)
/* A put or an atomic may complete as soon as its buffer is free. */
#define TGW_EARLY (1U << 3)
/* This and all later posts to the peer wait until the earlier ones are flushed. */
#define TGW_FENCE (1U << 4)
/* Hold it until the counter that tgw_set_trigger() named reaches its threshold. */
#define TGW_TRIGGERED (1U << 5)
/* More posts follow at once; the next one without it, or a poll, submits. */
#define TGW_MORE (1U << 8)
/* The untagged class, which tagged receives and probes never see. */
#define TGW_UNTAGGED (1U << 9)
/* A probe takes the message out of matching. */
#define TGW_CLAIM (1U << 10)

/**
 * tgw_open() - open an endpoint
 *
 * Opens /dev/tagwire and leaves the new endpoint in *@ep. It belongs to the
 * calling process, and ends with exec. @options may be NULL.
 *
 * Flags: TGW_SETUP_*
 *
 * Threads: Safe at any time.
 *
 * Return: 0, or a negative errno.
 * -ENOENT, -ENODEV: The module is not loaded, or a container lacks the device.
 * -EPERM: No access to the device.
 * -EMFILE: Too many descriptors, or the module's endpoints_per_user is reached.
 * -EINVAL: An option has a bad value.
 * -E2BIG: @options sets a member that this library does not know.
 * -ENOMEM: The cgroup has no room for the rings.
 * -EAGAIN: The kernel cannot start another thread.
 */
int tgw_open(const struct tgw_options *options, struct tgw_endpoint **ep);

/**
 * tgw_close() - end an endpoint
 *
 * tgw_shutdown() ends all traffic. Short and buffered sends that were accepted
 * still go out. What else is unfinished completes with -ESHUTDOWN, and can still
 * be polled. Peers get a TGW_EVENT_PEER_LOST.
 *
 * tgw_close() shuts down and frees. @ep may be NULL. In a child of fork() it
 * frees the child's copy and leaves the parent's endpoint alone.
 *
 * Buffers: When either returns, nothing touches a buffer or region any more.
 * Requests are the caller's again after tgw_close().
 *
 * Return: tgw_shutdown() returns 0, also if repeated, or a negative errno.
 * -EPERM: The endpoint is another process's.
 */
int tgw_shutdown(struct tgw_endpoint *ep);
void tgw_close(struct tgw_endpoint *ep);

/**
 * tgw_limits() - read an endpoint's limits and counts
 *
 * tgw_limits() gives sizes that are fixed for the endpoint's life, and
 * tgw_stats() what it has done so far. Set the structure's size first. Members
 * that the library does not know become zero.
 *
 * Return: 0, or a negative errno.
 * -EINVAL: The size is too small.
 */
int tgw_limits(const struct tgw_endpoint *ep, struct tgw_limits *limits);
int tgw_stats(struct tgw_endpoint *ep, struct tgw_stats *stats);

/**
 * tgw_job_key() - derive a job key
 *
 * Turns any @length bytes into a @key for struct tgw_options, which is never
 * zero. Equal bytes give equal keys on every host.
 *
 * Threads: Safe at any time.
 */
void tgw_job_key(const void *bytes, size_t length, uint64_t key[2]);

/**
 * tgw_strerror() - explain an error
 *
 * Says what a negative errno from this library means, and how to fix it if there
 * is a way.
 *
 * Threads: Safe at any time.
 *
 * Return: One line without a newline, which the caller must not change or free.
 */
const char *tgw_strerror(int err);

/**
 * tgw_version() - name the library's release
 *
 * This is the library that is loaded, which may be newer than the headers.
 *
 * Threads: Safe at any time.
 *
 * Return: A constant string, such as "0.1.0".
 */
const char *tgw_version(void);

#define TGW_ADDRESS_TEXT_SIZE (2 * TGW_ADDRESS_SIZE + 1)

/**
 * tgw_address() - get an endpoint's address
 *
 * tgw_address() gives the bytes that others pass to tgw_peer_add(). An address
 * is never reused. It holds a secret, so give it only to those who should reach
 * the endpoint.
 *
 * tgw_address_format() writes it as hexadecimal digits and a NUL, which
 * tgw_address_parse() reads back.
 *
 * Threads: The last two are safe at any time.
 *
 * Return: 0, or a negative errno.
 * -EINVAL: @text is not exactly the digits of one address.
 */
int tgw_address(struct tgw_endpoint *ep, struct tgw_address *address);
void tgw_address_format(const struct tgw_address *address,
			char text[TGW_ADDRESS_TEXT_SIZE]);
int tgw_address_parse(const char *text, struct tgw_address *address);

/**
 * tgw_peer_add() - turn an address into a peer, and back
 *
 * tgw_peer_add() leaves a small number in *@peer, the same one each time for one
 * address. It sends nothing: a stale or unreachable address shows in the status
 * of the first operation.
 *
 * tgw_peer_address() gives the address of a peer, also of a sender that was
 * never added.
 *
 * Return: 0, or a negative errno.
 * -EINVAL: @address is not an address.
 * -EPROTONOSUPPORT: It has a form that this module does not know.
 * -EBADSLT: No peer has this number.
 * -ENOSPC, -ENOMEM: There is no room for another peer.
 */
int tgw_peer_add(struct tgw_endpoint *ep, const struct tgw_address *address,
		 uint32_t *peer);
int tgw_peer_address(struct tgw_endpoint *ep, uint32_t peer,
		     struct tgw_address *address);

#include <tagwire/access.h>
#include <tagwire/active.h>
#include <tagwire/completion.h>
#include <tagwire/counter.h>
#include <tagwire/dmabuf.h>
#include <tagwire/layer.h>
#include <tagwire/message.h>
#include <tagwire/state.h>

#include <tagwire/inline.h>

#ifdef __cplusplus
}
#endif

#endif /* TAGWIRE_H */
