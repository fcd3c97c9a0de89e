/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The ioctls of /dev/tagwire. One open file is one endpoint.
 *
 * Every argument starts with its own size and grows only at its end. The
 * kernel refuses unknown flags and non-zero reserved fields with EINVAL, a
 * non-zero tail that it does not know with E2BIG, an unknown command with
 * ENOTTY, any command before TGW_IOC_SETUP with EBADFD, and any command from
 * an address space other than the one that set the endpoint up with EPERM.
 */
#ifndef _UAPI_LINUX_TAGWIRE_H
#define _UAPI_LINUX_TAGWIRE_H

#include <linux/ioctl.h>
#include <linux/tagwire_rings.h>
#include <linux/types.h>

#define TGW_DEVICE_PATH "/dev/tagwire"

#define TGW_ADDRESS_SIZE 64

/* Opaque, never reused, and enough to reach the endpoint: keep it private. */
struct tgw_address {
	__u8 bytes[TGW_ADDRESS_SIZE];
};

/* Talk to other users' endpoints, if they set this flag too. */
#define TGW_SETUP_ANY_USER (1U << 0)
/* Neither open nor accept lanes. */
#define TGW_SETUP_NO_LANES (1U << 1)

/**
 * struct tgw_setup - argument of TGW_IOC_SETUP
 * @size: sizeof(struct tgw_setup)
 * @flags: TGW_SETUP_*
 * @job_key: only endpoints with equal keys talk
 * @sq_cells: in and out: submission ring size, a power of two; 0 for default
 * @cq_cells: in and out: completion ring size, likewise
 * @held_messages: in and out: budget of unexpected messages; 0 for default
 * @held_bytes: in and out: budget of unexpected data; 0 for default
 * @features: out: additions to this interface; none is defined yet
 * @map_size: out: bytes to map at offset 0, starting with struct tgw_control
 * @slots_offset: out: where the TGW_SLOTS receive slots start
 * @sq_offset: out: where the submission ring starts
 * @cq_offset: out: where the completion ring starts
 * @inline_max: out: most payload bytes in a ring entry
 * @iov_max: out: most segments in a ring entry
 * @buffered_max: out: longest send that can complete before it is matched
 * @lane_size: out: bytes to map for one lane
 * @lane_cells: out: size of a lane's ring, a power of two
 * @lane_max: out: longest message in a lane
 * @counters_offset: out: where the array of struct tgw_counter starts
 * @counters: out: its size
 * @atomic_max: out: most bytes that one atomic acts on
 * @active_max: out: longest active message
 *
 * Fails with EBUSY if the file is set up already, and with EMFILE if the user
 * has all the endpoints that the module allows.
 */
struct tgw_setup {
	__u32 size;
	__u32 flags;
	__aligned_u64 job_key[2];
	__u32 sq_cells;
	__u32 cq_cells;
	__u32 held_messages;
	__u32 held_bytes;
	__aligned_u64 features;
	__u32 map_size;
	__u32 slots_offset;
	__u32 sq_offset;
	__u32 cq_offset;
	__u32 inline_max;
	__u32 iov_max;
	__u32 buffered_max;
	__u32 lane_size;
	__u32 lane_cells;
	__u32 lane_max;
	__u32 counters_offset;
	__u32 counters;
	__u32 atomic_max;
	__u32 active_max;
};

/* The peer is on this host. */
#define TGW_PEER_LOCAL (1U << 0)

/**
 * struct tgw_peer_info - argument of TGW_IOC_PEER_ADD and TGW_IOC_PEER_GET
 * @size: sizeof(struct tgw_peer_info)
 * @peer: out of ADD; in to GET, where TGW_PEER_ANY means the endpoint itself
 * @address: in to ADD; out of GET
 * @flags: out: TGW_PEER_*
 * @bell: out: this peer's bit in tgw_control.doorbell
 * @status: out: 0, or the negative errno that ended the peer
 * @reserved: zero
 */
struct tgw_peer_info {
	__u32 size;
	__u32 peer;
	struct tgw_address address;
	__u32 flags;
	__u32 bell;
	__s32 status;
	__u32 reserved;
};

/* Read the receive slots. */
#define TGW_ENTER_SLOTS (1U << 0)
/* Read the slots, then match or hold what waits in the incoming lanes. */
#define TGW_ENTER_LANES (1U << 1)
/* Spend a bounded time on transfers and links that have work. */
#define TGW_ENTER_HELP (1U << 2)
/* Arm: the next completion makes the descriptor readable. Implies LANES. */
#define TGW_ENTER_ARM (1U << 3)
/* With ARM: so does the next message that matches no receive. */
#define TGW_ENTER_ARM_HELD (1U << 4)
/* Sleep until the descriptor is readable, helping meanwhile. */
#define TGW_ENTER_WAIT (1U << 5)
/* Make the descriptor readable now. */
#define TGW_ENTER_WAKE (1U << 6)
/* The kernel may close incoming lanes that have stood still for a while. */
#define TGW_ENTER_PRUNE (1U << 7)

#define TGW_FOREVER (~(__u64)0)

/**
 * struct tgw_enter - argument of TGW_IOC_ENTER; NULL means no flags
 * @size: sizeof(struct tgw_enter)
 * @flags: TGW_ENTER_*
 * @deadline: for WAIT: CLOCK_MONOTONIC in nanoseconds, or TGW_FOREVER
 * @spin_us: for WAIT: poll for this long first, up to a millisecond, unless the
 *	CPU has other work
 * @reserved: zero
 *
 * Always reads the submission ring and refills the completion ring. Fails
 * with ETIMEDOUT or EINTR from a wait, EBUSY when no more can be submitted
 * until completions are taken, ESHUTDOWN after a shutdown, and EUCLEAN once a
 * corrupt ring index has ended the endpoint.
 */
struct tgw_enter {
	__u32 size;
	__u32 flags;
	__aligned_u64 deadline;
	__u32 spin_us;
	__u32 reserved;
};

/* Take the message out of matching, for TGW_OP_RECV_CLAIMED. */
#define TGW_PROBE_CLAIM (1U << 0)

/**
 * struct tgw_probe - argument of TGW_IOC_PROBE; ENOMSG is a miss
 * @size: sizeof(struct tgw_probe)
 * @flags: TGW_PROBE_*
 * @key: in: what to look for; out: the message's key
 * @mask: the bits of @key that count
 * @length: out: the message's length
 * @data: out: its immediate data
 * @claim: out: its handle, with TGW_PROBE_CLAIM
 * @message_flags: out: TGW_CQE_DATA or 0
 * @reserved: zero
 */
struct tgw_probe {
	__u32 size;
	__u32 flags;
	struct tgw_key key;
	struct tgw_key mask;
	__aligned_u64 length;
	__aligned_u64 data;
	__aligned_u64 claim;
	__u32 message_flags;
	__u32 reserved;
};

/**
 * struct tgw_cancel - argument of TGW_IOC_CANCEL
 * @size: sizeof(struct tgw_cancel)
 * @flags: zero
 * @cookie: of a receive or a triggered operation; EALREADY if none with it still
 *	waits for its match or its counter
 */
struct tgw_cancel {
	__u32 size;
	__u32 flags;
	__aligned_u64 cookie;
};

/**
 * struct tgw_lane_call - argument of TGW_IOC_LANE_OPEN, _KICK and _CLOSE
 * @size: sizeof(struct tgw_lane_call)
 * @peer: the lane's receiver
 *
 * OPEN fails with EOPNOTSUPP if the peer is remote, either side has lanes off, or
 * it is another user's and the caller has opened too many such; ENOTCONN before
 * the first message or after the peer's death; EEXIST if the lane is there; EMFILE
 * if the caller has all the lanes that it may; and ENOSPC if the peer has, or is
 * over its budget. A peer that has no room prunes its lanes first, as with
 * TGW_ENTER_PRUNE.
 *
 * What is in a lane stays delivered after CLOSE. That fails with ENXIO if there is
 * no lane, and with ENOTCONN, having closed the caller's end, if the peer is gone.
 */
struct tgw_lane_call {
	__u32 size;
	__u32 peer;
};

/**
 * struct tgw_counts - argument of TGW_IOC_COUNTS; all but @size is output
 * @size: sizeof(struct tgw_counts)
 * @reserved: zero
 * @sent_short: messages sent from inside a ring entry
 * @sent_buffered: messages copied through a kernel buffer
 * @sent_rendezvous: messages announced, to be moved once matched
 * @arrived: messages that the module matched or held
 * @held_messages: unexpected messages held now
 * @held_bytes: their data
 * @waiting_sends: sends that wait for wire-up, credits or a page fault
 * @sent_active: active messages sent, other than through a lane
 * @accesses: puts, gets and atomics started, other than by TGW_IOC_DIRECT
 * @served: those of peers that this endpoint's regions have served, likewise
 * @triggered: operations that a counter has started
 */
struct tgw_counts {
	__u32 size;
	__u32 reserved;
	__aligned_u64 sent_short;
	__aligned_u64 sent_buffered;
	__aligned_u64 sent_rendezvous;
	__aligned_u64 arrived;
	__aligned_u64 held_messages;
	__aligned_u64 held_bytes;
	__aligned_u64 waiting_sends;
	__aligned_u64 sent_active;
	__aligned_u64 accesses;
	__aligned_u64 served;
	__aligned_u64 triggered;
};

/* Peers may get. */
#define TGW_REGION_READ (1U << 0)
/* Peers may put. An atomic needs this unless it only reads; a fetch needs READ. */
#define TGW_REGION_WRITE (1U << 1)
/* Peers give addresses, not offsets. */
#define TGW_REGION_VIRTUAL (1U << 2)
/* The caller has chosen the key. */
#define TGW_REGION_KEY (1U << 3)
/* Peers call the first byte @base. Excludes TGW_REGION_VIRTUAL. */
#define TGW_REGION_BASE (1U << 4)

/**
 * struct tgw_region_call - argument of TGW_IOC_REGISTER and TGW_IOC_DEREGISTER
 * @size: sizeof(struct tgw_region_call)
 * @flags: TGW_REGION_*
 * @key: in with TGW_REGION_KEY, else out
 * @addr: the memory, which need not be mapped yet
 * @length: its size
 * @base: with TGW_REGION_BASE; else zero
 *
 * REGISTER fails with EEXIST if the key is taken, EFAULT if the range is neither
 * in user space nor in one attached dma-buf, EACCES if peers are to write a
 * read-only one, and ENOSPC if the endpoint has all the regions it may.
 * DEREGISTER takes only @key, and fails with ENOKEY. It fails the transfers that
 * are under way, and waits until they have let go of the memory.
 */
struct tgw_region_call {
	__u32 size;
	__u32 flags;
	__aligned_u64 key;
	__aligned_u64 addr;
	__aligned_u64 length;
	__aligned_u64 base;
};

/* Set in the addresses that stand for dma-bufs, and in none of a process. */
#define TGW_ADDR_DMABUF ((__u64)1 << 63)

/* Nothing will write to it, so a read-only descriptor will do. */
#define TGW_DMABUF_READ_ONLY (1U << 0)
/* Accept memory that only a rail's device can reach, and not the CPU. */
#define TGW_DMABUF_ALLOW_NO_CPU (1U << 1)

/**
 * struct tgw_dmabuf_call - argument of TGW_IOC_DMABUF_ATTACH and _DETACH
 * @size: sizeof(struct tgw_dmabuf_call)
 * @flags: TGW_DMABUF_*
 * @fd: a dma-buf, which the module keeps for as long as it needs it
 * @reserved: zero
 * @offset: of the first byte in it
 * @length: how many bytes
 * @addr: out of ATTACH: stands for the first byte, and is aligned like @offset
 *	within a page. DETACH takes only this.
 *
 * The addresses from @addr on are good for buffers in the submission ring and
 * for regions, on this endpoint only. They are not for slots.
 *
 * ATTACH fails with EBADF if @fd is not a dma-buf, ERANGE if the range is empty
 * or outside it, EACCES if @fd lacks the right, EOPNOTSUPP if the module cannot
 * reach the memory, and ENOSPC if the endpoint has all the dma-bufs it may.
 * DETACH fails with EFAULT. What was submitted or registered before it goes on.
 */
struct tgw_dmabuf_call {
	__u32 size;
	__u32 flags;
	__s32 fd;
	__u32 reserved;
	__aligned_u64 offset;
	__aligned_u64 length;
	__aligned_u64 addr;
};

/* What a counter can count. Sends and active messages that finish: */
#define TGW_COUNT_SEND (1U << 0)
/* Receives, and parts of them, once their bytes are in the buffer. */
#define TGW_COUNT_RECV (1U << 1)
/* Gets and fetching atomics, likewise. */
#define TGW_COUNT_READ (1U << 2)
/* Puts and other atomics, once the target's memory has changed. */
#define TGW_COUNT_WRITE (1U << 3)
/* The gets and TGW_ATOMIC_READs of peers. */
#define TGW_COUNT_REMOTE_READ (1U << 4)
/* Their puts and other atomics. */
#define TGW_COUNT_REMOTE_WRITE (1U << 5)

/* Sets @counter to a new one at zero. ENOSPC if there are too many. */
#define TGW_COUNTER_OPEN 1
/* Cancels what it holds. EBUSY while it counts for a region. */
#define TGW_COUNTER_CLOSE 2
#define TGW_COUNTER_ADD 3
#define TGW_COUNTER_SET 4
#define TGW_COUNTER_ADD_ERRORS 5
#define TGW_COUNTER_SET_ERRORS 6
/* It takes over the endpoint's @events. A @counter of 0 ends their counting. */
#define TGW_COUNTER_BIND 7
/* The same for the region whose key is @value, and remote @events only. */
#define TGW_COUNTER_BIND_REGION 8

/**
 * struct tgw_counter_call - argument of TGW_IOC_COUNTER
 * @size: sizeof(struct tgw_counter_call)
 * @action: TGW_COUNTER_*
 * @counter: its number; ENXIO if it is not open
 * @events: to bind: TGW_COUNT_*; else zero
 * @value: to add or set, or a key; else zero
 */
struct tgw_counter_call {
	__u32 size;
	__u32 action;
	__u32 counter;
	__u32 events;
	__aligned_u64 value;
};

/* The process is behind with its handlers: make the senders wait. */
#define TGW_HANDLERS_PAUSED (1U << 0)

/**
 * struct tgw_handlers - argument of TGW_IOC_HANDLERS
 * @size: sizeof(struct tgw_handlers)
 * @flags: TGW_HANDLERS_*
 * @mask: a bit for each handler; active messages for others are refused
 */
struct tgw_handlers {
	__u32 size;
	__u32 flags;
	__aligned_u64 mask;
};

#define TGW_IOC_TYPE 0xBA

#define TGW_IOC_SETUP _IO(TGW_IOC_TYPE, 0x00)
#define TGW_IOC_ENTER _IO(TGW_IOC_TYPE, 0x01)
#define TGW_IOC_PEER_ADD _IO(TGW_IOC_TYPE, 0x02)
#define TGW_IOC_PEER_GET _IO(TGW_IOC_TYPE, 0x03)
/* Like ENTER, these two can fail with EBUSY. */
#define TGW_IOC_PROBE _IO(TGW_IOC_TYPE, 0x04)
#define TGW_IOC_CANCEL _IO(TGW_IOC_TYPE, 0x05)
#define TGW_IOC_LANE_OPEN _IO(TGW_IOC_TYPE, 0x06)
/* Tell the module that a lane with TGW_LANE_WAKE set has a new message. */
#define TGW_IOC_LANE_KICK _IO(TGW_IOC_TYPE, 0x07)
#define TGW_IOC_COUNTS _IO(TGW_IOC_TYPE, 0x08)
/*
 * No argument. Short and buffered sends that were accepted still go out, unless
 * they await an answer, a fence or a counter, or their pages take seconds to
 * come. All else completes with ESHUTDOWN. On return the module is done with the
 * process's buffers and regions. An entry that it refuses, while the completion ring
 * is full, is not reported.
 */
#define TGW_IOC_SHUTDOWN _IO(TGW_IOC_TYPE, 0x09)
#define TGW_IOC_REGISTER _IO(TGW_IOC_TYPE, 0x0a)
#define TGW_IOC_DEREGISTER _IO(TGW_IOC_TYPE, 0x0b)
#define TGW_IOC_COUNTER _IO(TGW_IOC_TYPE, 0x0c)
#define TGW_IOC_HANDLERS _IO(TGW_IOC_TYPE, 0x0d)
/*
 * No argument. With the submission ring empty, write a short put, get or atomic
 * for a local peer at its tail, and leave the tail. On success it is done, has no
 * completion, and what it read is where its payload goes. EAGAIN means that
 * nothing has happened: submit it as usual.
 */
#define TGW_IOC_DIRECT _IO(TGW_IOC_TYPE, 0x0e)
#define TGW_IOC_DMABUF_ATTACH _IO(TGW_IOC_TYPE, 0x0f)
#define TGW_IOC_DMABUF_DETACH _IO(TGW_IOC_TYPE, 0x10)
#define TGW_IOC_LANE_CLOSE _IO(TGW_IOC_TYPE, 0x11)

/* Offsets for mmap(). They name an object, which must be mapped whole. */
#define TGW_MAP_RINGS 0
#define TGW_MAP_LANE_OUT 1
#define TGW_MAP_LANE_IN 2
#define TGW_MAP_PEER_SHIFT 16
#define TGW_MAP_KIND_SHIFT 40
#define TGW_MAP_OFFSET(kind, peer)                           \
	((__u64)(kind) << TGW_MAP_KIND_SHIFT | (__u64)(peer) \
						       << TGW_MAP_PEER_SHIFT)

#endif /* _UAPI_LINUX_TAGWIRE_H */
