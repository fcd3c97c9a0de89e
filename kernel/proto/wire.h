/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Addresses, and the frames that two endpoints exchange, on one host or over a
 * link. Documentation/wire.rst describes their use.
 */
#ifndef TGW_PROTO_WIRE_H
#define TGW_PROTO_WIRE_H

#include <linux/bits.h>
#include <linux/in6.h>
#include <linux/sizes.h>
#include <linux/types.h>

/* A message up to this long needs no data credit. */
#define TGW_SHORT_MAX 256
/* No frame carries a longer message. */
#define TGW_EAGER_MAX SZ_32K

/* Two such frames fit in a datagram. */
#define TGW_BUNDLE_MAX 1960

/* The most credit that a GRANT may leave a sender with. */
#define TGW_WINDOW_MESSAGES 4096U
#define TGW_WINDOW_MESSAGE_BYTES (32U * TGW_EAGER_MAX)

/* What one stream may have unanswered. The bytes count both ways. */
#define TGW_WINDOW_REQUESTS 256
#define TGW_WINDOW_REQUEST_BYTES SZ_256K

#define TGW_ADDRESS_MAGIC 0x5754
#define TGW_ADDRESS_VERSION 1
#define TGW_SECRET_SIZE 16

/* Identifies an endpoint for all time. */
struct tgw_wire_name {
	__le64 incarnation;
	__le64 id;
	u8 secret[TGW_SECRET_SIZE];
};

struct tgw_wire_address {
	__le16 magic;
	u8 version;
	u8 reserved[2];
	u8 hint;
	__be16 port;
	struct tgw_wire_name name;
	struct in6_addr ip;
	u8 spare[8];
};

enum tgw_frame_type {
	TGW_FRAME_INVALID, /* ends its pair, as any unknown one does */
	TGW_FRAME_OPEN,
	TGW_FRAME_MESSAGE,
	/* The next six are struct tgw_wire_control, with this value and detail. */
	TGW_FRAME_ACCEPT, /* the sender's number for the pair */
	TGW_FRAME_GRANT, /* messages, and bytes, allowed since the start */
	TGW_FRAME_FINISH, /* a message's send id, and a status */
	TGW_FRAME_FLUSH, /* a class with a stream, or 0 for the messages */
	TGW_FRAME_FLUSHED, /* messages seen */
	TGW_FRAME_CLOSE, /* messages seen, and a status */
	TGW_FRAME_REQUEST,
	TGW_FRAME_ANSWER,
	TGW_FRAME_BUNDLE, /* a header, then struct tgw_wire_short to the end */
};

/* OPEN: the sender talks to other users. */
#define TGW_OPEN_ANY_USER BIT(0)
/* MESSAGE: it has immediate data. */
#define TGW_MESSAGE_DATA BIT(0)
/* MESSAGE: send FINISH when a receive matches it. */
#define TGW_MESSAGE_SYNC BIT(1)
/* MESSAGE: the bytes stay with the sender. Pull them, then send FINISH. */
#define TGW_MESSAGE_RENDEZVOUS BIT(2)
/* MESSAGE: send FINISH when it has arrived. Excludes the two above. */
#define TGW_MESSAGE_CONFIRM BIT(3)
/* GRANT: do not wait for more data credit; use rendezvous. */
#define TGW_GRANT_DRY BIT(0)
/* CLOSE: the sender has stopped receiving, but messages and a CLOSE follow. */
#define TGW_CLOSE_PARTING BIT(0)
/* REQUEST: a put with immediate data. */
#define TGW_REQUEST_DATA BIT(0)
/* REQUEST: answer it even if it succeeds. */
#define TGW_REQUEST_ASK BIT(1)
/* REQUEST: whoever gets the bytes pulls them, and then sends FINISH. */
#define TGW_REQUEST_LONG BIT(2)

/* Errno values differ between architectures, so they stay off the wire. */
enum tgw_wire_status {
	TGW_STATUS_OK,
	TGW_STATUS_CLOSED,
	TGW_STATUS_NO_ENDPOINT,
	TGW_STATUS_WRONG_JOB,
	TGW_STATUS_NOT_ALLOWED,
	TGW_STATUS_NO_ROOM,
	TGW_STATUS_PROTOCOL,
	TGW_STATUS_BAD_SOURCE,
	TGW_STATUS_BAD_SINK,
	TGW_STATUS_NO_KEY,
	TGW_STATUS_REVOKED,
	TGW_STATUS_OUT_OF_BOUNDS,
	TGW_STATUS_WRAPS,
	TGW_STATUS_MISALIGNED,
	TGW_STATUS_NO_HANDLER,
	TGW_STATUS_NO_ATOMICS,
};

/**
 * struct tgw_wire_header - the start of every frame
 * @type: enum tgw_frame_type
 * @flags: depend on @type
 * @class: MESSAGE, REQUEST, ANSWER: TGW_CLASS_*
 * @reserved: sent as zero and ignored
 * @to_peer: the receiver's number for the pair; unused in OPEN
 * @to: the receiving endpoint's id
 * @from: the sending endpoint's id
 */
struct tgw_wire_header {
	u8 type;
	u8 flags;
	u8 class;
	u8 reserved;
	__le32 to_peer;
	__le64 to;
	__le64 from;
};

struct tgw_wire_open {
	struct tgw_wire_header header;
	__le32 from_peer;
	__le32 uid;
	__le64 job_key[2];
	u8 to_secret[TGW_SECRET_SIZE];
	struct tgw_wire_address from_address;
};

struct tgw_wire_message {
	struct tgw_wire_header header;
	__le64 tag;
	__le32 tag_high;
	__le32 send_id;
	__le64 data;
	__le64 length;
	u8 bytes[];
};

/*
 * A message of up to TGW_SHORT_MAX bytes that needs no answer. With the flag
 * TGW_MESSAGE_DATA the first word is that. Then come its bytes, padded to a word.
 */
struct tgw_wire_short {
	__le64 tag;
	__le32 tag_high;
	__le16 length;
	u8 class;
	u8 flags;
	__le64 words[];
};

static inline size_t tgw_wire_short_size(u8 flags, size_t length)
{
	size_t words = !!(flags & TGW_MESSAGE_DATA) + (length + 7) / 8;

	return sizeof(struct tgw_wire_short) + words * sizeof(__le64);
}

struct tgw_wire_request {
	struct tgw_wire_header header;
	__le64 key; /* of a region, or a handler's id */
	__le64 offset;
	__le64 data;
	__le64 length;
	__le32 send_id;
	__le16 code; /* TGW_ATOMIC_CODE() */
	u8 opcode; /* TGW_OP_* */
	u8 reserved;
	u8 bytes[];
};

/* The requests before the last one that @served counts have succeeded. */
struct tgw_wire_answer {
	struct tgw_wire_header header;
	__le32 served;
	__le32 status;
	__le32 send_id; /* what a long get is to pull */
	__le32 reserved;
	u8 bytes[];
};

struct tgw_wire_control {
	struct tgw_wire_header header;
	__le32 value;
	__le32 detail;
};

#endif /* TGW_PROTO_WIRE_H */
