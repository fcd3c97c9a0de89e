/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The generic netlink family that manages and inspects the module. Rails are the
 * network interfaces on which it listens and connects, and a link joins two hosts.
 * Errors come with extended-ack text.
 *
 * Every address is 16 bytes of IPv6. IPv4 is v4-mapped (::ffff:a.b.c.d), and
 * the length of such a prefix includes those 96 bits.
 */
#ifndef _UAPI_LINUX_TAGWIRE_NETLINK_H
#define _UAPI_LINUX_TAGWIRE_NETLINK_H

#include <linux/types.h>

#define TGW_GENL_NAME "tagwire"
#define TGW_GENL_VERSION 1
/* The multicast group of TGW_CMD_LINK_EVENT. */
#define TGW_GENL_GROUP_LINKS "links"

#define TGW_RAIL_DEFAULT_PORT 921
#define TGW_RAIL_MAX_PREFIXES 16
/* Of one host. */
#define TGW_MAX_RAILS 8

#define TGW_KEY_MIN_SIZE 16
#define TGW_KEY_MAX_SIZE 1024

#define TGW_PING_MIN_SIZE 72
#define TGW_PING_MAX_SIZE 8192

/**
 * enum tgw_genl_command - what the family does
 * @TGW_CMD_UNSPEC: unused
 * @TGW_CMD_RAIL_ADD: takes IFINDEX, and optionally ADDRESS, PORT, ALLOW,
 *	TRANSPORTS, DSCP and SERVICE_LEVEL; needs CAP_NET_ADMIN
 * @TGW_CMD_RAIL_DEL: takes IFINDEX, and returns once the rail's connections are
 *	closed; needs CAP_NET_ADMIN
 * @TGW_CMD_RAIL_GET: a dump of the rails, oldest first
 * @TGW_CMD_LINK_GET: a dump of the links
 * @TGW_CMD_LINK_EVENT: from the kernel: a link came up, lost its connection, went
 *	to rest or was lost; it has the attributes of TGW_CMD_LINK_GET
 * @TGW_CMD_PING: makes a connection of its own to another host, and has one
 *	packet sent back. Fails with ENETUNREACH if no rail allows that host and
 *	has the transport, ECONNREFUSED if the host declines, EHOSTUNREACH if no
 *	connection came up, ETIMEDOUT if one did and the packet was lost, and
 *	EKEYREJECTED if the cluster keys differ.
 * @TGW_CMD_KEY_SET: sets the cluster key, which other hosts must prove that they know
 *	on each new connection; needs CAP_NET_ADMIN
 * @TGW_CMD_HOST_GET: the host's incarnation and counters
 * @TGW_CMD_ENDPOINT_GET: a dump of the endpoints
 * @TGW_CMD_PEER_GET: a dump of their peers
 * @TGW_CMD_QUEUE_GET: a dump of their queues
 */
enum tgw_genl_command {
	TGW_CMD_UNSPEC,
	TGW_CMD_RAIL_ADD,
	TGW_CMD_RAIL_DEL,
	TGW_CMD_RAIL_GET,
	TGW_CMD_LINK_GET,
	TGW_CMD_LINK_EVENT,
	TGW_CMD_PING,
	TGW_CMD_HOST_GET,
	TGW_CMD_ENDPOINT_GET,
	TGW_CMD_PEER_GET,
	TGW_CMD_QUEUE_GET,
	TGW_CMD_KEY_SET,
};

/* A set of transports has the bit 1 << TGW_TRANSPORT_x for each. */
enum tgw_transport_id {
	TGW_TRANSPORT_RC,
	TGW_TRANSPORT_UD,
	TGW_TRANSPORT_TCP,
};

/**
 * enum tgw_rail_attribute - attributes of the TGW_CMD_RAIL_* commands
 * @TGW_A_RAIL_UNSPEC: unused
 * @TGW_A_RAIL_IFINDEX: u32: the interface
 * @TGW_A_RAIL_ADDRESS: one of its addresses; by default the first IPv4 one, or
 *	else the first global IPv6 one
 * @TGW_A_RAIL_PORT: u16, in host byte order: where to listen, from 2 to 1023
 * @TGW_A_RAIL_ALLOW: struct tgw_rail_prefix, repeated: the hosts to talk to; by
 *	default the address's subnet
 * @TGW_A_RAIL_TRANSPORTS: u32: the set to use, which must all work; if it is
 *	absent, whichever the device can do
 * @TGW_A_RAIL_DEVICE: string: the RDMA device, if one is in use
 * @TGW_A_RAIL_ACTIVE: u32: the set of transports that are listening
 * @TGW_A_RAIL_DSCP: u8: the traffic class, up to 63
 * @TGW_A_RAIL_SERVICE_LEVEL: u8: up to 15; if it is absent, the fabric chooses
 * @TGW_A_RAIL_KEYED: flag, in a dump: the host has a cluster key
 */
enum tgw_rail_attribute {
	TGW_A_RAIL_UNSPEC,
	TGW_A_RAIL_IFINDEX,
	TGW_A_RAIL_ADDRESS,
	TGW_A_RAIL_PORT,
	TGW_A_RAIL_ALLOW,
	TGW_A_RAIL_TRANSPORTS,
	TGW_A_RAIL_DEVICE,
	TGW_A_RAIL_ACTIVE,
	TGW_A_RAIL_DSCP,
	TGW_A_RAIL_SERVICE_LEVEL,
	TGW_A_RAIL_KEYED,
};

/**
 * enum tgw_key_attribute - attributes of TGW_CMD_KEY_SET; it takes exactly one
 * @TGW_A_KEY_UNSPEC: unused
 * @TGW_A_KEY_BYTES: from TGW_KEY_MIN_SIZE to TGW_KEY_MAX_SIZE of them
 * @TGW_A_KEY_NONE: flag: do without a key
 */
enum tgw_key_attribute {
	TGW_A_KEY_UNSPEC,
	TGW_A_KEY_BYTES,
	TGW_A_KEY_NONE,
};

struct tgw_rail_prefix {
	__u8 address[16];
	__u32 length;
};

/**
 * enum tgw_link_status - how a link is doing
 * @TGW_LINK_STATUS_CONNECTING: it has yet to reach the other host
 * @TGW_LINK_STATUS_UP: it has a connection
 * @TGW_LINK_STATUS_RECONNECTING: it had one, and operations wait for the next
 * @TGW_LINK_STATUS_RESTING: nothing uses it, and it has no connection
 * @TGW_LINK_STATUS_LOST: it has ended
 */
enum tgw_link_status {
	TGW_LINK_STATUS_CONNECTING,
	TGW_LINK_STATUS_UP,
	TGW_LINK_STATUS_RECONNECTING,
	TGW_LINK_STATUS_RESTING,
	TGW_LINK_STATUS_LOST,
};

/**
 * enum tgw_link_attribute - attributes of TGW_CMD_LINK_GET and TGW_CMD_LINK_EVENT
 * @TGW_A_LINK_UNSPEC: unused
 * @TGW_A_LINK_PAD: aligns 64-bit values
 * @TGW_A_LINK_INCARNATION: u64: the other host's
 * @TGW_A_LINK_ADDRESS: where it was last reached, or is being tried
 * @TGW_A_LINK_PORT: u16, in host byte order: likewise
 * @TGW_A_LINK_STATUS: u32: enum tgw_link_status
 * @TGW_A_LINK_ERROR: u32: if it is lost, the errno; ETIME if nothing needed it
 * @TGW_A_LINK_IFINDEX: u32: our rail, while there is a connection
 * @TGW_A_LINK_TRANSPORT: u32: enum tgw_transport_id, likewise
 * @TGW_A_LINK_PAIRS: u32: pairs of endpoints that use it
 * @TGW_A_LINK_CREDITS: u32: packets that we may send now
 * @TGW_A_LINK_UNACKED: u32: frames that are kept in case of a reconnect
 * @TGW_A_LINK_RTT_US: u32: the latest round trip of a HELLO or a keepalive, or the
 *	transport's own estimate; absent if there is none
 * @TGW_A_LINK_SILENCE_MS: u32: how long the other host has been awaited in vain
 * @TGW_A_LINK_RECONNECTS: u64: connections after the first
 * @TGW_A_LINK_RESENDS: u64: segments that ud or tcp sent again
 * @TGW_A_LINK_REPLAYS: u64: frames sent again after a reconnect
 * @TGW_A_LINK_FRAMES_SENT: u64
 * @TGW_A_LINK_FRAMES_RECEIVED: u64
 * @TGW_A_LINK_BULK_SENT: u64: bytes of rendezvous, long puts and long gets
 * @TGW_A_LINK_BULK_RECEIVED: u64: likewise
 */
enum tgw_link_attribute {
	TGW_A_LINK_UNSPEC,
	TGW_A_LINK_PAD,
	TGW_A_LINK_INCARNATION,
	TGW_A_LINK_ADDRESS,
	TGW_A_LINK_PORT,
	TGW_A_LINK_STATUS,
	TGW_A_LINK_ERROR,
	TGW_A_LINK_IFINDEX,
	TGW_A_LINK_TRANSPORT,
	TGW_A_LINK_PAIRS,
	TGW_A_LINK_CREDITS,
	TGW_A_LINK_UNACKED,
	TGW_A_LINK_RTT_US,
	TGW_A_LINK_SILENCE_MS,
	TGW_A_LINK_RECONNECTS,
	TGW_A_LINK_RESENDS,
	TGW_A_LINK_REPLAYS,
	TGW_A_LINK_FRAMES_SENT,
	TGW_A_LINK_FRAMES_RECEIVED,
	TGW_A_LINK_BULK_SENT,
	TGW_A_LINK_BULK_RECEIVED,
};

/**
 * enum tgw_ping_attribute - attributes of TGW_CMD_PING; the reply has them all
 * @TGW_A_PING_UNSPEC: unused
 * @TGW_A_PING_ADDRESS: the other host; the only one that is required
 * @TGW_A_PING_PORT: u16, in host byte order; by default our rail's
 * @TGW_A_PING_IFINDEX: u32: our rail; by default the oldest that will do
 * @TGW_A_PING_TRANSPORT: u32: enum tgw_transport_id; by default the rail's best
 * @TGW_A_PING_SIZE: u32: bytes each way, rounded up to 8; TGW_PING_MIN_SIZE by
 *	default. The largest fills any MTU up to 8 KiB.
 * @TGW_A_PING_RTT_US: u32: in the reply: the packet's round trip
 */
enum tgw_ping_attribute {
	TGW_A_PING_UNSPEC,
	TGW_A_PING_ADDRESS,
	TGW_A_PING_PORT,
	TGW_A_PING_IFINDEX,
	TGW_A_PING_TRANSPORT,
	TGW_A_PING_SIZE,
	TGW_A_PING_RTT_US,
};

/*
 * Endpoints, their peers and their queues.
 *
 * A socket sees the endpoints of its network namespace; one in the initial
 * namespace also sees those that share its rails. It sees its own user's, and
 * with CAP_NET_ADMIN everybody's. Nothing here shows a payload, immediate data,
 * a job key, a region's key or the secret of an address.
 *
 * The three dumps go by rising endpoint id. Each takes TGW_A_ENDPOINT_ID, to
 * choose one endpoint, and fails with ENOENT if the socket sees no such one.
 * An endpoint is named on any host by its host's incarnation and its id.
 *
 * An endpoint whose lock stays taken for seconds, or that 16 dumps of queues are
 * reading, is passed over; the dump goes on, and then ends with EBUSY.
 *
 * A dump does not stop the job. It has all that stayed from its start to its
 * end, once, and may lack what came or went meanwhile. Ages are milliseconds,
 * and lower bounds: the module looks into mapped memory about once a second.
 */

/**
 * struct tgw_statistic - a count that never falls
 * @name: as in /sys/class/misc/tagwire/counters, padded with at least one zero
 * @value: since the endpoint, or the network namespace, was made
 */
struct tgw_statistic {
	char name[24];
	__aligned_u64 value;
};

/**
 * enum tgw_host_attribute - the reply to TGW_CMD_HOST_GET
 * @TGW_A_HOST_UNSPEC: unused
 * @TGW_A_HOST_PAD: ignore
 * @TGW_A_HOST_INCARNATION: u64
 * @TGW_A_HOST_VERSION: string: the module's
 * @TGW_A_HOST_ENDPOINTS: u32: how many are open, of all users
 * @TGW_A_HOST_STAT: struct tgw_statistic, repeated: over those and all earlier ones
 */
enum tgw_host_attribute {
	TGW_A_HOST_UNSPEC,
	TGW_A_HOST_PAD,
	TGW_A_HOST_INCARNATION,
	TGW_A_HOST_VERSION,
	TGW_A_HOST_ENDPOINTS,
	TGW_A_HOST_STAT,
};

/* Its process is stopped by a signal or a debugger, or is frozen. */
#define TGW_ENDPOINT_STOPPED (1U << 0)
/* Its process has exited. */
#define TGW_ENDPOINT_GONE (1U << 1)
/* It is closed, and stays for its last messages or descriptor. */
#define TGW_ENDPOINT_CLOSED (1U << 2)
/* Its process has asked to be woken. */
#define TGW_ENDPOINT_ARMED (1U << 3)
/* Its process is behind with its handlers, so active messages wait. */
#define TGW_ENDPOINT_HANDLERS_PAUSED (1U << 4)
/* Its cgroup has run out of memory, which has lowered the budgets. */
#define TGW_ENDPOINT_SHORT_OF_MEMORY (1U << 5)

/**
 * enum tgw_endpoint_attribute - TGW_CMD_ENDPOINT_GET, and all three requests
 * @TGW_A_ENDPOINT_UNSPEC: unused
 * @TGW_A_ENDPOINT_PAD: ignore
 * @TGW_A_ENDPOINT_ID: u64
 * @TGW_A_ENDPOINT_LIMIT: u32, only in a request for TGW_CMD_QUEUE_GET: at most
 *	so many, the oldest, of each endpoint's receives, other operations,
 *	messages and claimed messages; what is mapped comes on top
 * @TGW_A_ENDPOINT_HOST: u64: its host's incarnation
 * @TGW_A_ENDPOINT_PID: u32; absent if the reader's pid namespace has none for it
 * @TGW_A_ENDPOINT_COMM: string, of any bytes; absent once the process is reaped
 * @TGW_A_ENDPOINT_UID: u32, in the socket's user namespace
 * @TGW_A_ENDPOINT_CGROUP_ID: u64, in the unified hierarchy; absent like COMM
 * @TGW_A_ENDPOINT_CGROUP: string: its path in the reader's cgroup namespace;
 *	absent like COMM, or if it is longer than 1023 bytes
 * @TGW_A_ENDPOINT_FLAGS: u32: TGW_ENDPOINT_*
 * @TGW_A_ENDPOINT_AGE: u64
 * @TGW_A_ENDPOINT_PEERS: u32: peers that it knows, used or not
 * @TGW_A_ENDPOINT_POSTED: u32: receives that wait, in the kernel or in slots
 * @TGW_A_ENDPOINT_UNEXPECTED: u32: messages that wait, in the kernel or in lanes
 * @TGW_A_ENDPOINT_UNFINISHED: u32: sends, and all other operations under way
 * @TGW_A_ENDPOINT_UNREAD: u32: cells of submissions that the kernel has not read
 * @TGW_A_ENDPOINT_UNREAPED: u32: cells of completions that the process has not
 *	taken, and completions that wait for room
 * @TGW_A_ENDPOINT_MEMORY: u64: about how many bytes of kernel memory it takes
 * @TGW_A_ENDPOINT_HELD_MESSAGES: u64: what counts against the message budget
 * @TGW_A_ENDPOINT_HELD_BYTES: u64: and against the data budget
 * @TGW_A_ENDPOINT_BUDGET_MESSAGES: u64: past this, senders are held back
 * @TGW_A_ENDPOINT_BUDGET_BYTES: u64: past this, senders keep their data
 * @TGW_A_ENDPOINT_STAT: struct tgw_statistic, repeated
 */
enum tgw_endpoint_attribute {
	TGW_A_ENDPOINT_UNSPEC,
	TGW_A_ENDPOINT_PAD,
	TGW_A_ENDPOINT_ID,
	TGW_A_ENDPOINT_LIMIT,
	TGW_A_ENDPOINT_HOST,
	TGW_A_ENDPOINT_PID,
	TGW_A_ENDPOINT_COMM,
	TGW_A_ENDPOINT_UID,
	TGW_A_ENDPOINT_CGROUP_ID,
	TGW_A_ENDPOINT_CGROUP,
	TGW_A_ENDPOINT_FLAGS,
	TGW_A_ENDPOINT_AGE,
	TGW_A_ENDPOINT_PEERS,
	TGW_A_ENDPOINT_POSTED,
	TGW_A_ENDPOINT_UNEXPECTED,
	TGW_A_ENDPOINT_UNFINISHED,
	TGW_A_ENDPOINT_UNREAD,
	TGW_A_ENDPOINT_UNREAPED,
	TGW_A_ENDPOINT_MEMORY,
	TGW_A_ENDPOINT_HELD_MESSAGES,
	TGW_A_ENDPOINT_HELD_BYTES,
	TGW_A_ENDPOINT_BUDGET_MESSAGES,
	TGW_A_ENDPOINT_BUDGET_BYTES,
	TGW_A_ENDPOINT_STAT,
};

/**
 * enum tgw_peer_state - how far a pair has come
 * @TGW_PEER_IDLE: wire-up has not started, perhaps for lack of a rail
 * @TGW_PEER_OPENING: the other end has not answered yet
 * @TGW_PEER_OPEN: they talk
 * @TGW_PEER_DEAD: for good
 */
enum tgw_peer_state {
	TGW_PEER_IDLE,
	TGW_PEER_OPENING,
	TGW_PEER_OPEN,
	TGW_PEER_DEAD,
};

/* It is on this host. */
#define TGW_PAIR_LOCAL (1U << 0)
/* Our next send to it waits for credit. */
#define TGW_PAIR_HELD_BACK (1U << 1)
/* Its data budget is full, so we keep our data until it has a receive. */
#define TGW_PAIR_DRY (1U << 2)
/* Our own budget is full, so we ration its credit. */
#define TGW_PAIR_THROTTLED (1U << 3)
/* There is a lane from it, or to it. */
#define TGW_PAIR_LANE_IN (1U << 4)
#define TGW_PAIR_LANE_OUT (1U << 5)

/**
 * enum tgw_peer_attribute - TGW_CMD_PEER_GET: a message per peer that was used
 * @TGW_A_PEER_UNSPEC: unused
 * @TGW_A_PEER_PAD: ignore
 * @TGW_A_PEER_ENDPOINT: u64: the id of the endpoint whose peer it is
 * @TGW_A_PEER_NUMBER: u32: what that endpoint calls it
 * @TGW_A_PEER_HOST: u64: the incarnation of the peer's host
 * @TGW_A_PEER_ID: u64: its id there
 * @TGW_A_PEER_ADDRESS: where that host listens; absent if nowhere
 * @TGW_A_PEER_PORT: u16, in host byte order; likewise
 * @TGW_A_PEER_PID: u32: of a local peer of the same user that has answered, even
 *	if it is gone; absent if the reader's pid namespace has none for it
 * @TGW_A_PEER_STATE: u32: enum tgw_peer_state
 * @TGW_A_PEER_ERROR: u32: the errno for which it takes no more messages, or 0;
 *	one that is still open has closed, and is sending its last ones
 * @TGW_A_PEER_FLAGS: u32: TGW_PAIR_*
 * @TGW_A_PEER_CREDIT_MESSAGES: u32: how many more we may send it now
 * @TGW_A_PEER_CREDIT_BYTES: u32: and with how much data
 * @TGW_A_PEER_HELD_MESSAGES: u64: its share of the endpoint's
 * @TGW_A_PEER_HELD_BYTES: u64: likewise
 */
enum tgw_peer_attribute {
	TGW_A_PEER_UNSPEC,
	TGW_A_PEER_PAD,
	TGW_A_PEER_ENDPOINT,
	TGW_A_PEER_NUMBER,
	TGW_A_PEER_HOST,
	TGW_A_PEER_ID,
	TGW_A_PEER_ADDRESS,
	TGW_A_PEER_PORT,
	TGW_A_PEER_PID,
	TGW_A_PEER_STATE,
	TGW_A_PEER_ERROR,
	TGW_A_PEER_FLAGS,
	TGW_A_PEER_CREDIT_MESSAGES,
	TGW_A_PEER_CREDIT_BYTES,
	TGW_A_PEER_HELD_MESSAGES,
	TGW_A_PEER_HELD_BYTES,
};

/**
 * enum tgw_queue - what an entry is
 * @TGW_QUEUE_POSTED: a receive that has no message yet
 * @TGW_QUEUE_UNEXPECTED: a message that has no receive yet
 * @TGW_QUEUE_UNFINISHED: any other operation, a matched receive included
 * @TGW_QUEUE_PROBE: the process's last probe, if it found nothing
 */
enum tgw_queue {
	TGW_QUEUE_POSTED,
	TGW_QUEUE_UNEXPECTED,
	TGW_QUEUE_UNFINISHED,
	TGW_QUEUE_PROBE,
};

/**
 * enum tgw_entry_place - where an entry is; processes can forge all but the first
 * @TGW_PLACE_KERNEL: in the module's own memory
 * @TGW_PLACE_RING: in the submission ring, unread
 * @TGW_PLACE_SLOT: in a receive slot, or for a probe in the control block
 * @TGW_PLACE_LANE: in a lane to the endpoint
 */
enum tgw_entry_place {
	TGW_PLACE_KERNEL,
	TGW_PLACE_RING,
	TGW_PLACE_SLOT,
	TGW_PLACE_LANE,
};

/**
 * enum tgw_wait_reason - what an entry waits for
 * @TGW_WAIT_EARLIER: the operations before it, as a flush does
 * @TGW_WAIT_MESSAGE: a message that matches
 * @TGW_WAIT_RECEIVE: a receive that matches; a long send, until that has the data
 * @TGW_WAIT_SUBMIT: the kernel to read the ring
 * @TGW_WAIT_WIRE_UP: the peer's first answer
 * @TGW_WAIT_CREDIT: room in the peer's budget, or in its window of requests
 * @TGW_WAIT_ANSWER: the peer's module to say that it is done
 * @TGW_WAIT_FENCE: a fence, its own or an earlier one
 * @TGW_WAIT_COUNTER: its trigger
 * @TGW_WAIT_FAULT: a page fault, its own or an earlier send's
 * @TGW_WAIT_TRANSFER: its bytes to move
 */
enum tgw_wait_reason {
	TGW_WAIT_EARLIER,
	TGW_WAIT_MESSAGE,
	TGW_WAIT_RECEIVE,
	TGW_WAIT_SUBMIT,
	TGW_WAIT_WIRE_UP,
	TGW_WAIT_CREDIT,
	TGW_WAIT_ANSWER,
	TGW_WAIT_FENCE,
	TGW_WAIT_COUNTER,
	TGW_WAIT_FAULT,
	TGW_WAIT_TRANSFER,
};

/* A send or a message whose sender waits for the match. */
#define TGW_ENTRY_SYNC (1U << 0)
/* Its bytes stay with the sender until they are pulled. */
#define TGW_ENTRY_RENDEZVOUS (1U << 1)
/* A message that only the process's claim can receive. */
#define TGW_ENTRY_CLAIMED (1U << 2)
/* Not submitted as such: part of a flush or a fence, or a peer's access. */
#define TGW_ENTRY_INTERNAL (1U << 3)

/**
 * struct tgw_queue_entry - grows only at its end, so go by the attribute's size
 * @tag: the low 64 bits of the tag, or a handler; zero in TGW_CLASS_ACCESS
 * @mask: the bits of @tag that count; all, except in a receive or a probe
 * @length: of the message, or of a posted receive's buffer
 * @age: milliseconds in this queue and place; for a probe, since another was seen
 * @tag_high: the high 32 bits of the tag
 * @mask_high: and of the mask
 * @peer: TGW_A_PEER_NUMBER of the other end, or TGW_PEER_ANY
 * @flags: TGW_ENTRY_*
 * @queue: enum tgw_queue
 * @place: enum tgw_entry_place
 * @wait: enum tgw_wait_reason
 * @opcode: TGW_OP_*; for a message, the one that sent it
 * @kind: TGW_CLASS_*
 * @reserved: ignore
 */
struct tgw_queue_entry {
	__aligned_u64 tag;
	__aligned_u64 mask;
	__aligned_u64 length;
	__aligned_u64 age;
	__u32 tag_high;
	__u32 mask_high;
	__u32 peer;
	__u32 flags;
	__u8 queue;
	__u8 place;
	__u8 wait;
	__u8 opcode;
	__u8 kind;
	__u8 reserved[3];
};

/**
 * enum tgw_queue_attribute - TGW_CMD_QUEUE_GET: any number of messages each
 * @TGW_A_QUEUE_UNSPEC: unused
 * @TGW_A_QUEUE_PAD: ignore
 * @TGW_A_QUEUE_ENDPOINT: u64: the endpoint's id
 * @TGW_A_QUEUE_ENTRY: struct tgw_queue_entry, repeated, and aligned only to 4
 *	bytes. Those of one queue, place and peer come oldest first.
 */
enum tgw_queue_attribute {
	TGW_A_QUEUE_UNSPEC,
	TGW_A_QUEUE_PAD,
	TGW_A_QUEUE_ENDPOINT,
	TGW_A_QUEUE_ENTRY,
};

#endif /* _UAPI_LINUX_TAGWIRE_NETLINK_H */
