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
 *     without BUSY, then rereads all of those and the completion ring.
 *
 * (E) Commit. The library reads commit and goes on if BUSY, CHANGED and ARMED
 *     are clear. It copies the lane's first message aside, finds its slot, and
 *     swaps in a word that names the slot, the lane and the lane's next
 *     position. Only then does it fill the user's buffer, flip the slot's bit
 *     back and write the lane's head. The kernel takes a lane's position as
 *     the largest of its own, head, and the one in commit, so it never waits.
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
 */
#ifndef _UAPI_LINUX_TAGWIRE_RINGS_H
#define _UAPI_LINUX_TAGWIRE_RINGS_H

#include <linux/types.h>

#define TGW_CELL_SIZE 64
#define TGW_SLOTS 64
#define TGW_LANES 64

/* Peers are numbered from 0 by each endpoint, and numbers are not reused. */
#define TGW_PEER_ANY 0xffffffU

/* Messages of different classes never match each other's receives. */
#define TGW_CLASS_TAGGED 0
#define TGW_CLASS_UNTAGGED 1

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
/* Finish all earlier sends to the key's peer, or to all for TGW_PEER_ANY. */
#define TGW_OP_FLUSH 4
/*
 * Receive many messages, end to end. The payload is a struct tgw_multi. Each
 * message completes as a PART with the same cookie, and then the receive does.
 */
#define TGW_OP_RECV_MULTI 5
#define TGW_OP_RECV_PART 6
/* Only in completions, with no cookie: the key's peer is gone. */
#define TGW_EVENT_PEER_LOST 0x80

/* Send: @data is valid. */
#define TGW_SQE_DATA (1U << 0)
/* Send: complete only once a receive has matched. */
#define TGW_SQE_SYNC (1U << 1)
/* Send: complete only on failure. */
#define TGW_SQE_QUIET (1U << 2)
/* Send: the payload is the message; @addr is 0 and @length equals @extra. */
#define TGW_SQE_INLINE (1U << 3)
/* The payload is an array of struct tgw_segment; @addr and @length are 0. */
#define TGW_SQE_VECTOR (1U << 4)
/* Claimed receive: not taking the data is no error. */
#define TGW_SQE_DISCARD (1U << 5)
/* Send: complete only once the message has been matched or held. */
#define TGW_SQE_CONFIRM (1U << 6)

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
 * @data: send: immediate data. The rest of the union is zero.
 * @claim: claimed receive: from TGW_IOC_PROBE. The rest of the union is zero.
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
		__aligned_u64 data;
		__aligned_u64 claim;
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
 * @offset: where it starts in the buffer; zero unless it is a TGW_OP_RECV_PART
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

/* The kernel is matching. */
#define TGW_COMMIT_BUSY ((__u64)1 << 0)
/* The kernel has been busy since the library last cleared this. */
#define TGW_COMMIT_CHANGED ((__u64)1 << 1)
/* Somebody waits for a wake-up, which only the kernel can give. */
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
};

/* The receiver sleeps: follow each message with TGW_IOC_LANE_KICK. */
#define TGW_LANE_WAKE (1U << 0)
/* Nobody will read this lane again. */
#define TGW_LANE_DEAD (1U << 1)
/* The receiver is over its budget: send further messages through the ring. */
#define TGW_LANE_PAUSED (1U << 2)

/**
 * struct tgw_lane - the start of a lane; its ring follows
 * @head: receiver: position after the last message that it committed
 * @receiver_reserved: zero
 * @kernel_head: kernel: position after the last message that it took
 * @flags: kernel: TGW_LANE_*
 * @issued: kernel: the pair's sends through the ring that have not failed
 * @settled: kernel: those that were matched or held
 * @matched: kernel: the pair's messages that it has given to a receive
 * @kernel_reserved: ignore
 *
 * Both processes can write all of it, which can harm only the messages from
 * this sender to this receiver. Cells before the larger head are free.
 */
struct tgw_lane {
	__aligned_u64 head;
	__aligned_u64 receiver_reserved[15];

	__aligned_u64 kernel_head;
	__u32 flags;
	__u32 issued;
	__u32 settled;
	__u32 matched;
	__aligned_u64 kernel_reserved[13];
};

/**
 * struct tgw_lane_entry - a message in a lane; its bytes follow at once
 * @stamp: the low bits of this entry's position, plus one
 * @length: at most tgw_setup.lane_max
 * @flags: TGW_CQE_DATA or 0
 * @key: tag and class; the peer bits are ignored
 * @data: immediate data
 */
struct tgw_lane_entry {
	__u32 stamp;
	__u16 length;
	__u16 flags;
	struct tgw_key key;
	__aligned_u64 data;
};

#endif /* _UAPI_LINUX_TAGWIRE_RINGS_H */
