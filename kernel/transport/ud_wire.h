/* SPDX-License-Identifier: GPL-2.0-only */
/* What the ud transport puts on the wire. Documentation/transports.rst explains. */
#ifndef TGW_TRANSPORT_UD_WIRE_H
#define TGW_TRANSPORT_UD_WIRE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* Segments that may be sent beyond the first one that is unacknowledged. */
#define TGW_UD_WINDOW 128
/* With its routing header, the longest datagram fills 4 KiB. */
#define TGW_UD_DATAGRAM_MAX 4056
#define TGW_UD_DATAGRAM_MIN 256

/**
 * struct tgw_ud_terms - the private data of the request to connect, and of its answer
 * @token: what the other side is to put in its datagrams
 * @queue_pair: the sender's
 * @datagram_size: the longest that it takes; the smaller one holds
 */
struct tgw_ud_terms {
	__le64 token;
	__le32 queue_pair;
	__le32 datagram_size;
};

enum tgw_ud_type {
	TGW_UD_ACK = 1,
	/* The next part of a packet of @position bytes. */
	TGW_UD_PACKET,
	/* Bytes for the window @key, from @position on. */
	TGW_UD_WRITE,
	/* The sender has closed the connection. */
	TGW_UD_RESET,
};

/* Acknowledge at once. */
#define TGW_UD_ASK BIT(0)
/* This is such an answer, so it shows how long the round trip of @echo took. */
#define TGW_UD_PROMPT BIT(1)

/**
 * struct tgw_ud_header - starts every datagram; all counts wrap
 * @token: names the connection at the receiver
 * @sequence: of the segment that follows
 * @serial: counts the datagrams that had segments, resends too, from 1
 * @ack: the first segment that the sender lacks
 * @echo: the highest serial that it has received
 * @early: bit n says that it has segment @ack + n
 * @position: see enum tgw_ud_type
 * @key: likewise
 * @type: enum tgw_ud_type
 * @flags: TGW_UD_*; others are ignored
 */
struct tgw_ud_header {
	__le64 token;
	__le32 sequence;
	__le32 serial;
	__le32 ack;
	__le32 echo;
	__le32 early[TGW_UD_WINDOW / 32];
	__le32 position;
	__le16 key;
	u8 type;
	u8 flags;
};

static_assert(sizeof(struct tgw_ud_terms) == 16);
static_assert(sizeof(struct tgw_ud_header) == 48);

/* Two full datagrams. */
#define TGW_UD_PACKET_SIZE \
	(2 * (TGW_UD_DATAGRAM_MAX - sizeof(struct tgw_ud_header)))

#endif /* TGW_TRANSPORT_UD_WIRE_H */
