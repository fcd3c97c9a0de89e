/* SPDX-License-Identifier: GPL-2.0-only */
/* What links say to each other. Documentation/link.rst has the protocol. */
#ifndef TGW_LINK_WIRE_H
#define TGW_LINK_WIRE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/in6.h>
#include <linux/types.h>

/* The versions that this module speaks; they cover the frames' contents too. */
#define TGW_WIRE_VERSION_MIN 1
#define TGW_WIRE_VERSION_MAX 1

#define TGW_HELLO_MAGIC 0x4c574754 /* "TGWL" */
/* Every transport carries packets of this size, and no HELLO is longer. */
#define TGW_PACKET_MIN 1024
#define TGW_CREDITS_MAX 65535
/* Packets, and the records in them, are padded to a multiple of this. */
#define TGW_WIRE_ALIGN 8

enum tgw_verdict {
	/* From the side that connected. All others are answers. */
	TGW_VERDICT_OFFER,
	TGW_VERDICT_ACCEPT,
	/* Another connection is preferred, or the link is not ready yet. */
	TGW_VERDICT_AGAIN,
	/* The incarnation or the epoch that the offer names is gone. */
	TGW_VERDICT_RESET,
	TGW_VERDICT_VERSION,
	/* From either side: a packet of any length, to be sent back. No link. */
	TGW_VERDICT_ECHO,
	/* From either side, ahead of all else, if it has a cluster key. */
	TGW_VERDICT_CHALLENGE,
	/* The two hosts do not have the same key. */
	TGW_VERDICT_STRANGER,
};

/* The sender has all the rc links that it wants. */
#define TGW_HELLO_CROWDED BIT(0)
/* In an offer: ud would do as well, so a crowded host may answer AGAIN. */
#define TGW_HELLO_HAS_UD BIT(1)

/**
 * struct tgw_hello - the first packet each way; options follow, as records
 * @magic: TGW_HELLO_MAGIC. This and the versions are the same in all versions.
 * @version_min: the oldest version that the sender speaks
 * @version_max: the newest; the link uses the newest that both speak
 * @verdict: enum tgw_verdict
 * @port: where the sender listens
 * @serial: counts the HELLOs of @epoch, so that a late one can be told
 * @features: the link uses those that both sides set; none is defined
 * @incarnation: the sender's
 * @peer_incarnation: whom it means to talk to
 * @epoch: names the sender's end of the link; never zero
 * @peer_epoch: the other end, or zero if the sender has not met it
 * @received: frames that the sender has received in this epoch
 * @packet_size: the longest packet that the sender can take
 * @credits: how many packets it can take after the HELLO
 * @flags: TGW_HELLO_*; others are ignored
 */
struct tgw_hello {
	__le32 magic;
	__le16 version_min;
	__le16 version_max;
	__le16 verdict;
	__be16 port;
	__le32 serial;
	__le64 features;
	__le64 incarnation;
	__le64 peer_incarnation;
	__le64 epoch;
	__le64 peer_epoch;
	__le32 received;
	__le32 packet_size;
	__le32 credits;
	__le32 flags;
};

/* In an option's type: a host that does not know it must refuse the HELLO. */
#define TGW_OPTION_CRITICAL BIT(15)

/* Answer with any packet, at once. */
#define TGW_PACKET_PING BIT(0)
/* Something on the sender's host depends on this link. */
#define TGW_PACKET_WATCHING BIT(1)
/* This is the answer to a PING. */
#define TGW_PACKET_PONG BIT(2)
#define TGW_PACKET_FLAGS \
	(TGW_PACKET_PING | TGW_PACKET_WATCHING | TGW_PACKET_PONG)

/**
 * struct tgw_packet_header - starts every later packet; records follow
 * @sent: whole frames sent before this packet, in this epoch
 * @received: whole frames received, which acknowledges them
 * @credits: how many more packets the sender can take
 * @flags: TGW_PACKET_*
 */
struct tgw_packet_header {
	__le32 sent;
	__le32 received;
	__le32 credits;
	__le32 flags;
};

enum tgw_record_type {
	/* A frame of @value bytes, or its start. */
	TGW_RECORD_FRAME = 1,
	/* The part of that frame from offset @value on, or its start. */
	TGW_RECORD_MORE,
	/* struct tgw_wire_pull, for @value bytes. */
	TGW_RECORD_PULL,
	/* struct tgw_wire_done; @value is an outcome. Answers the oldest PULL. */
	TGW_RECORD_DONE,
	/* struct tgw_wire_source; @value is an outcome. Follows a "later". */
	TGW_RECORD_READY,
	/* All the sender's rails, as struct tgw_wire_rail. Also a HELLO's option. */
	TGW_RECORD_RAILS,
	/* These two are only options, and only the last one of a HELLO. */
	TGW_RECORD_NONCE,
	TGW_RECORD_PROOF,
};

#define TGW_NONCE_SIZE 16
#define TGW_PROOF_SIZE 32

/*
 * A proof is the HMAC-SHA256 of this, and then of its HELLO up to the proof's own
 * body. The caller comes first in both arrays.
 */
struct tgw_proof_context {
	u8 nonces[2][TGW_NONCE_SIZE];
	struct in6_addr ips[2];
	__le32 from_caller;
};

/* @length counts @body without its padding. */
struct tgw_record {
	__le16 type;
	__le16 length;
	__le32 value;
	u8 body[];
};

enum tgw_outcome {
	TGW_OUTCOME_OK,
	TGW_OUTCOME_LATER,
	TGW_OUTCOME_BAD_MEMORY,
	TGW_OUTCOME_GONE,
	TGW_OUTCOME_REVOKED,
};

struct tgw_wire_source {
	__le64 endpoint;
	__le32 id;
	__le32 reserved;
};

struct tgw_wire_pull {
	struct tgw_wire_source name;
	__le64 offset;
	__le64 addr;
	__le32 key;
	__le32 reserved;
};

struct tgw_wire_done {
	__le32 written;
	__le32 reserved;
};

/* In a hint, beside a bit for each transport: its rc reaches only iWARP devices. */
#define TGW_HINT_IWARP BIT(7)

struct tgw_wire_rail {
	struct in6_addr ip;
	__be16 port;
	u8 hint;
	u8 reserved[5];
};

static_assert(sizeof(struct tgw_proof_context) == 68);
static_assert(sizeof(struct tgw_wire_rail) == 24);
static_assert(sizeof(struct tgw_hello) == 72);
static_assert(sizeof(struct tgw_packet_header) == 16);
static_assert(sizeof(struct tgw_record) == 8);
static_assert(sizeof(struct tgw_wire_source) == 16);
static_assert(sizeof(struct tgw_wire_pull) == 40);
static_assert(sizeof(struct tgw_wire_done) == 8);

#endif /* TGW_LINK_WIRE_H */
