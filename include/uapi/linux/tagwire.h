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

#define TGW_FOREVER (~(__u64)0)

/**
 * struct tgw_enter - argument of TGW_IOC_ENTER; NULL means no flags
 * @size: sizeof(struct tgw_enter)
 * @flags: TGW_ENTER_*
 * @deadline: for WAIT: CLOCK_MONOTONIC in nanoseconds, or TGW_FOREVER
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
 * @cookie: of a receive; EALREADY if none with it still waits for a match
 */
struct tgw_cancel {
	__u32 size;
	__u32 flags;
	__aligned_u64 cookie;
};

/**
 * struct tgw_lane_call - argument of TGW_IOC_LANE_OPEN and TGW_IOC_LANE_KICK
 * @size: sizeof(struct tgw_lane_call)
 * @peer: the lane's receiver
 *
 * OPEN fails with EOPNOTSUPP if the peer is remote or either side has lanes
 * off, ENOTCONN before the first message or after the peer's death, EEXIST if
 * the lane is there, and ENOSPC if either side has all the lanes it may.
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
};

#define TGW_IOC_TYPE 0xBA

#define TGW_IOC_SETUP _IO(TGW_IOC_TYPE, 0x00)
#define TGW_IOC_ENTER _IO(TGW_IOC_TYPE, 0x01)
#define TGW_IOC_PEER_ADD _IO(TGW_IOC_TYPE, 0x02)
#define TGW_IOC_PEER_GET _IO(TGW_IOC_TYPE, 0x03)
#define TGW_IOC_PROBE _IO(TGW_IOC_TYPE, 0x04)
#define TGW_IOC_CANCEL _IO(TGW_IOC_TYPE, 0x05)
#define TGW_IOC_LANE_OPEN _IO(TGW_IOC_TYPE, 0x06)
/* Tell the module that a lane with TGW_LANE_WAKE set has a new message. */
#define TGW_IOC_LANE_KICK _IO(TGW_IOC_TYPE, 0x07)
#define TGW_IOC_COUNTS _IO(TGW_IOC_TYPE, 0x08)
/*
 * No argument. Short and buffered sends that were accepted still go out, unless
 * they await an answer or their pages take seconds to come. All else completes
 * with ESHUTDOWN. On return the module is done with the process's buffers.
 */
#define TGW_IOC_SHUTDOWN _IO(TGW_IOC_TYPE, 0x09)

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
