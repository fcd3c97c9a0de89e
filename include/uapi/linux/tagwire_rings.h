/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The memory that a tagwire endpoint shares with the kernel and with its local
 * peers. "Library" means one thread of the owning process at a time.
 *
 * Rings and lanes are made of 64-byte cells, and positions count cells. An
 * entry is a header followed by its payload, in whole cells. It never wraps:
 * one that starts near the end runs on into spare room after the ring, and the
 * next entry starts at its position modulo the ring size as usual.
 *
 * Ordering points. Code on both sides cites them by letter.
 *
 * (A) Ring entries. The producer writes an entry, then the tail with release;
 *     the consumer reads the tail with acquire. Heads go back the same way.
 *
 * (B) Doorbell. The library writes sq_tail, fences, reads doorbell, and calls
 *     the kernel unless the peer's bit is set. The kernel clears bits, fences
 *     and reads sq_tail again.
 *
 * (C) Posting to a slot. The library fills a free slot, flips its bit in
 *     slots_posted with release, clears TGW_COMMIT_SLOT_VALID with a fully
 *     ordered atomic, and calls the kernel if that showed TGW_COMMIT_BUSY or
 *     if the summary, read next, admits a match. (If BUSY and ARMED are clear
 *     and then held_urgent is 0, that call can wait until just before the next
 *     commit, probe or arming, and serve many slots.) The kernel sets BUSY and
 *     CHANGED, fences, and reads commit and then slots_posted. It tries each
 *     new slot against the messages it holds, oldest slot first, before it
 *     matches anything else. A slot is live while its bits in slots_posted and
 *     slots_taken differ, unless commit names it. Any message that matches a
 *     live slot goes to the oldest such slot, so the library uses a slot only
 *     if no unfinished receive that it put in the ring overlaps the new one.
 *
 * (D) Leaving BUSY. The kernel publishes slots_taken, each lane's kernel_head,
 *     the list of lanes and the summary, then clears BUSY and LANE_VALID with
 *     release. The library clears CHANGED by compare-and-swap on a word
 *     without BUSY, then rereads all of those and the completion ring. The
 *     kernel may be back by then, so it stores lane_changes with release after
 *     the list, and the library loads it with acquire before the list.
 *
 * (E) Commit. The library reads commit and goes on if BUSY, CHANGED and ARMED
 *     are clear. It copies the lane's first cells aside, finds the slot, and
 *     swaps in a word that names the slot, the lane and the lane's next
 *     position. Only then does it fill the user's buffer, flip the slot's bit
 *     back and write the lane's head. The kernel takes a lane's position as
 *     the largest of its own, head, and the one in commit, so it never waits.
 *     A message that is not copied aside whole is read in place, when kernel_head
 *     may have passed it. So the library sets the lane's reading before the swap
 *     and clears it afterwards, and the sender loads reading after both heads.
 *
 * (F) Lane entries. The sender writes an entry, spoils the stamp of the cell
 *     after it if old bytes there look valid, and writes its own stamp with
 *     release. Readers load the stamp with acquire.
 *
 * (G) Waking. After (F) the sender fences, reads the lane's flags and kicks if
 *     TGW_LANE_WAKE is set. To arm, the kernel sets ARMED and, in every
 *     incoming lane, WAKE, then fences and drains the lanes. A lane opened
 *     while armed starts with WAKE. The next completion disarms.
 *
 * (H) Two paths, one order. After a send through the ring, the sender leaves
 *     that peer's lane alone until it has seen sq_head pass the entry and then
 *     settled equal issued. The kernel raises issued before sq_head, drains
 *     the lane before it matches the message, and raises settled afterwards.
 *     Active messages, and any entry with a fence, count as such sends.
 *
 * (I) Active messages. The library takes one from a lane as in (E), naming no
 *     slot, and only while no completion is in the ring or waits for it. The
 *     kernel is BUSY whenever it adds an active message to either.
 *
 * (J) Counters. The kernel does an operation's work and then stores the count
 *     with release. To sleep, the library writes wake_at, arms, and reads the
 *     count again.
 *
 * (K) Closing. The kernel sets TGW_LANE_CLOSED, fences, drains the lane and
 *     takes it off the list. A sender that finds the flag after (F) calls
 *     TGW_IOC_LANE_CLOSE, which waits for all that, and sends its last message
 *     again unless a head has passed it. A receiver drops a mapping that shows
 *     the flag even if lane_peer is unchanged: the peer may have a new lane there.
 */
#ifndef _UAPI_LINUX_TAGWIRE_RINGS_H
#define _UAPI_LINUX_TAGWIRE_RINGS_H

#include <linux/types.h>

#define TGW_CELL_SIZE 64
#define TGW_SLOTS 64
#define TGW_LANES 64
#define TGW_HANDLERS 64

/* Peers are numbered from 0 by each endpoint, and numbers are not reused. */
#define TGW_PEER_ANY 0xffffffU

/* Messages of different classes never match each other's receives. */
#define TGW_CLASS_TAGGED 0
#define TGW_CLASS_UNTAGGED 1
/* These two meet no receives. The tag is a handler, or a region's key. */
#define TGW_CLASS_ACTIVE 2
#define TGW_CLASS_ACCESS 3

/**
 * struct tgw_key - what matching compares, or a mask over it
 * @tag: the low 64 bits of the tag
 * @scope: the high 32 bits of the tag, a 24-bit peer and an 8-bit class
 *
 * A mask has every class bit set, and all peer bits or none ("any source").
 */
struct tgw_key {
	__aligned_u64 tag;
	__aligned_u64 scope;
};

#define TGW_SCOPE_PEER_SHIFT 32
#define TGW_SCOPE_CLASS_SHIFT 56
#define TGW_SCOPE_PEER ((__u64)TGW_PEER_ANY << TGW_SCOPE_PEER_SHIFT)
#define TGW_SCOPE_CLASS ((__u64)0xff << TGW_SCOPE_CLASS_SHIFT)

#define TGW_OP_SEND 1
#define TGW_OP_RECV 2
/* Receive the message in @claim. A length of zero with DISCARD drops it. */
#define TGW_OP_RECV_CLAIMED 3
/*
 * Finish all that was sent, put or got earlier, to the key's peer or to all for
 * TGW_PEER_ANY. With TGW_CLASS_ACTIVE, only the active messages to one peer.
 */
#define TGW_OP_FLUSH 4
/*
 * Receive many messages, end to end. The payload is a struct tgw_multi. Each
 * message completes as a PART with the same cookie, and then the receive does.
 */
#define TGW_OP_RECV_MULTI 5
#define TGW_OP_RECV_PART 6
/* Like a send, in TGW_CLASS_ACTIVE. @data is the header. */
#define TGW_OP_ACTIVE 7
/* The next four are in TGW_CLASS_ACCESS, and act at @offset in a region. */
#define TGW_OP_PUT 8
#define TGW_OP_GET 9
/*
 * The high 32 bits of the tag are a TGW_ATOMIC_CODE(). The buffer holds the
 * operands, and for TGW_ATOMIC_CSWAP as many values to compare after them.
 */
#define TGW_OP_ATOMIC 10
/* Also writes the old values to @results. TGW_ATOMIC_READ has only a @length. */
#define TGW_OP_FETCH 11

/* Events have no submission. The key's peer is gone. */
#define TGW_EVENT_PEER_LOST 0x80
/* The key's peer has put @length bytes at @offset, with immediate data. */
#define TGW_EVENT_PUT 0x81
/* An active message. If @cookie is not 0, it is the claim for its bytes. */
#define TGW_EVENT_ACTIVE 0x82

/* What an atomic makes of the old value and the operand. */
#define TGW_ATOMIC_ADD 0
#define TGW_ATOMIC_AND 1
#define TGW_ATOMIC_OR 2
#define TGW_ATOMIC_XOR 3
#define TGW_ATOMIC_MIN 4
#define TGW_ATOMIC_MAX 5
#define TGW_ATOMIC_SWAP 6
/* The operand if the old value equals the one to compare. */
#define TGW_ATOMIC_CSWAP 7
/* Changes nothing. */
#define TGW_ATOMIC_READ 8

#define TGW_UINT32 0
#define TGW_INT32 1
#define TGW_UINT64 2
#define TGW_INT64 3

#define TGW_ATOMIC_CODE(operation, type) ((operation) | (type) << 8)

/* Send, put: @data is valid. */
#define TGW_SQE_DATA (1U << 0)
/* Send: complete only once a receive has matched. */
#define TGW_SQE_SYNC (1U << 1)
/* Complete only on failure. Not for receives or flushes. */
#define TGW_SQE_QUIET (1U << 2)
/* The payload is what to send or put; @addr is 0 and @length equals @extra. */
#define TGW_SQE_INLINE (1U << 3)
/* The payload is an array of struct tgw_segment; @addr and @length are 0. */
#define TGW_SQE_VECTOR (1U << 4)
/* Claimed receive: not taking the data is no error. */
#define TGW_SQE_DISCARD (1U << 5)
/* Send: complete only once the message has been matched or held. */
#define TGW_SQE_CONFIRM (1U << 6)
/* This and all later ones to the peer wait as a flush would. Not for receives. */
#define TGW_SQE_FENCE (1U << 7)
/* The payload starts with a struct tgw_trigger. Excludes TGW_SQE_INLINE. */
#define TGW_SQE_TRIGGERED (1U << 8)

/* Hold a send, put, get or atomic until @counter has reached @threshold. */
struct tgw_trigger {
	__aligned_u64 threshold;
	__u32 counter;
	__u32 reserved;
};

struct tgw_segment {
	__aligned_u64 addr;
	__aligned_u64 length;
};

/* The receive ends when fewer than @min_free bytes are left. */
struct tgw_multi {
	__aligned_u64 min_free;
};

/**
 * struct tgw_sqe - a submission
 * @opcode: TGW_OP_*
 * @reserved: zero
 * @flags: TGW_SQE_*
 * @extra: bytes of payload after this cell
 * @cookie: returned in the completion
 * @key: tag, class, and the destination or source
 * @mask: receive: the bits of @key that count
 * @data: immediate data
 * @claim: claimed receive: from TGW_IOC_PROBE or TGW_EVENT_ACTIVE
 * @results: fetch: the address for the old values
 * @offset: in a region, or an address if the region says so; otherwise zero
 * @addr: the buffer
 * @length: its size
 */
struct tgw_sqe {
	__u8 opcode;
	__u8 reserved;
	__u16 flags;
	__u32 extra;
	__aligned_u64 cookie;
	struct tgw_key key;
	union {
		struct tgw_key mask;
		struct {
			union {
				__aligned_u64 data;
				__aligned_u64 claim;
				__aligned_u64 results;
			};
			__aligned_u64 offset;
		};
	};
	__aligned_u64 addr;
	__aligned_u64 length;
};

/* @data is valid. */
#define TGW_CQE_DATA (1U << 0)
/* The submission had TGW_SQE_QUIET. */
#define TGW_CQE_QUIET (1U << 2)

/**
 * struct tgw_cqe - a completion
 * @opcode: the submission's, or TGW_EVENT_*; skip events that you do not know
 * @flags: TGW_CQE_*
 * @extra: bytes after this cell, which belong at @offset in the buffer.
 *	Always zero for a receive into segments.
 * @status: 0 or a negative errno
 * @cookie: the submission's
 * @key: the message's tag and class, and the peer
 * @data: immediate data
 * @length: the message's length
 * @received: how much of it the buffer got, @extra included
 * @offset: where a TGW_OP_RECV_PART starts in the buffer, or an access in its
 *	region; otherwise zero
 */
struct tgw_cqe {
	__u8 opcode;
	__u8 flags;
	__u16 extra;
	__s32 status;
	__aligned_u64 cookie;
	struct tgw_key key;
	__aligned_u64 data;
	__aligned_u64 length;
	__aligned_u64 received;
	__aligned_u64 offset;
};

/**
 * struct tgw_slot - a receive that either side may match; the library writes it
 * @key: as in a submission
 * @mask: likewise
 * @addr: likewise
 * @length: likewise
 * @cookie: likewise
 * @order: above zero, and higher than that of every slot posted before
 *
 * The kernel wires up a source, and notices that it is dead, only when it
 * reads the slot. So call it after the first receive from each peer, after
 * TGW_EVENT_PEER_LOST, and after every later receive from that peer.
 */
struct tgw_slot {
	struct tgw_key key;
	struct tgw_key mask;
	__aligned_u64 addr;
	__aligned_u64 length;
	__aligned_u64 cookie;
	__aligned_u64 order;
};

/**
 * struct tgw_counter - a counter; number 0 is never used
 * @value: kernel: operations that have succeeded
 * @errors: kernel: those that have failed
 * @wake_at: library: unless 0, an error or a @value of this or more ends a wait
 * @reserved: ignore
 */
struct tgw_counter {
	__aligned_u64 value;
	__aligned_u64 errors;
	__aligned_u64 wake_at;
	__aligned_u64 reserved;
};

/* The kernel is matching. */
#define TGW_COMMIT_BUSY ((__u64)1 << 0)
/* The kernel has been busy since the library last cleared this. */
#define TGW_COMMIT_CHANGED ((__u64)1 << 1)
/* Somebody waits for a wake-up, or counts receives: only the kernel can do so. */
#define TGW_COMMIT_ARMED ((__u64)1 << 2)
/* The library has taken the slot in bits 8 to 15. */
#define TGW_COMMIT_SLOT_VALID ((__u64)1 << 3)
/* The lane in bits 16 to 23 is at the position whose low bits are 32 to 63. */
#define TGW_COMMIT_LANE_VALID ((__u64)1 << 4)
#define TGW_COMMIT_SLOT_SHIFT 8
#define TGW_COMMIT_LANE_SHIFT 16
#define TGW_COMMIT_POSITION_SHIFT 32

/* Completions wait for room in the ring: take some, then enter. */
#define TGW_STATE_OVERFLOW (1U << 0)
/* A local transfer could use this CPU: enter with TGW_ENTER_HELP. */
#define TGW_STATE_HELP (1U << 1)
/* The endpoint has ended; entering tells why. */
#define TGW_STATE_DOWN (1U << 2)
/* Many quiet inline sends are waiting: hold back more of them. */
#define TGW_STATE_CONGESTED (1U << 3)
/* Entering with TGW_ENTER_HELP may bring another host's messages sooner. */
#define TGW_STATE_REMOTE (1U << 4)

/**
 * struct tgw_control - the start of the mapping, a cache line per writer
 * @sq_tail: library: end of the submissions
 * @cq_head: library: first completion not yet taken
 * @slots_posted: library: a bit per slot, flipped to post and after a commit
 * @library_reserved: zero
 * @commit: both, with atomics only: TGW_COMMIT_*
 * @commit_reserved: zero
 * @sq_head: kernel: first submission not yet read
 * @cq_tail: kernel: end of the completions
 * @state: kernel: TGW_STATE_*
 * @lane_changes: kernel: goes up when @lane_peer changes
 * @doorbell: kernel: a set bit promises a look at the ring without a call
 * @slots_taken: kernel: a bit per slot, flipped when the kernel takes it
 * @held_ones: kernel: the summary; bits that are 1 in some held message's key
 * @held_zeros: kernel: bits that are 0 in some held message's key
 * @held_urgent: kernel: not 0 if some sender waits for a receive to be posted
 * @kernel_reserved: ignore
 * @lane_peer: kernel: the sender of each incoming lane, or TGW_PEER_ANY
 * @lane_sends: library: messages written to lanes. This and the next three are
 *	only shown to those who inspect the endpoint.
 * @lane_receives: library: messages that it took from lanes itself
 * @probe_key: library: the last probe, if it found nothing
 * @probe_mask: library: its mask; otherwise the scope is zero
 * @shown_reserved: zero
 */
struct tgw_control {
	__u32 sq_tail;
	__u32 cq_head;
	__aligned_u64 slots_posted;
	__aligned_u64 library_reserved[6];

	__aligned_u64 commit;
	__aligned_u64 commit_reserved[7];

	__u32 sq_head;
	__u32 cq_tail;
	__u32 state;
	__u32 lane_changes;
	__aligned_u64 doorbell;
	__aligned_u64 slots_taken;
	struct tgw_key held_ones;
	struct tgw_key held_zeros;
	__aligned_u64 held_urgent;
	__aligned_u64 kernel_reserved[7];

	__u32 lane_peer[TGW_LANES];

	__aligned_u64 lane_sends;
	__aligned_u64 lane_receives;
	struct tgw_key probe_key;
	struct tgw_key probe_mask;
	__aligned_u64 shown_reserved[2];
};

/* The receiver sleeps: follow each message with TGW_IOC_LANE_KICK. */
#define TGW_LANE_WAKE (1U << 0)
/* Nobody will read this lane again. */
#define TGW_LANE_DEAD (1U << 1)
/* The receiver is over its budget: send further messages through the ring. */
#define TGW_LANE_PAUSED (1U << 2)
/* The pair lives on without this lane, and may open another. */
#define TGW_LANE_CLOSED (1U << 3)

/**
 * struct tgw_lane - the start of a lane; its ring follows
 * @head: receiver: position after the last message that it committed
 * @reading: receiver: one more than the position that it is copying from, or 0
 * @receiver_reserved: zero
 * @kernel_head: kernel: position after the last message that it took
 * @flags: kernel: TGW_LANE_*; ignore those that you do not know
 * @issued: kernel: the pair's sends through the ring that have not failed
 * @settled: kernel: those that were matched or held
 * @matched: kernel: the pair's messages that it has given to a receive
 * @handlers: kernel: a bit for each handler that may be sent to through the lane
 * @kernel_reserved: ignore
 *
 * Both processes can write all of it, which can harm only the messages from
 * this sender to this receiver. Cells before the larger head are free, but for
 * those from @reading on.
 */
struct tgw_lane {
	__aligned_u64 head;
	__aligned_u64 reading;
	__aligned_u64 receiver_reserved[14];

	__aligned_u64 kernel_head;
	__u32 flags;
	__u32 issued;
	__u32 settled;
	__u32 matched;
	__aligned_u64 handlers;
	__aligned_u64 kernel_reserved[12];
};

/**
 * struct tgw_lane_entry - a message in a lane; its bytes follow at once
 * @stamp: the low bits of this entry's position, plus one
 * @length: at most tgw_setup.lane_max
 * @flags: TGW_CQE_DATA or 0
 * @key: tag and class; the peer bits are ignored
 * @data: immediate data
 *
 * Readers ignore other flags, so a new kind of entry needs a new class.
 */
struct tgw_lane_entry {
	__u32 stamp;
	__u16 length;
	__u16 flags;
	struct tgw_key key;
	__aligned_u64 data;
};

#endif /* _UAPI_LINUX_TAGWIRE_RINGS_H */
