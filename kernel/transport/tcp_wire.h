/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tcp transport puts on the wire. */
#ifndef TGW_TRANSPORT_TCP_WIRE_H
#define TGW_TRANSPORT_TCP_WIRE_H

#include <linux/build_bug.h>
#include <linux/types.h>

enum tgw_tcp_type {
	TGW_TCP_PACKET = 1,
	/* A packet that wants a receipt. */
	TGW_TCP_REPORTED_PACKET,
	TGW_TCP_RECEIPT,
	/* Bytes for the window @key, from @offset on. */
	TGW_TCP_WRITE,
};

/* The stream is a series of these, each followed by @length bytes. */
struct tgw_tcp_header {
	__le16 type;
	__le16 key;
	__le32 length;
	__le32 offset;
	__le32 reserved;
};

static_assert(sizeof(struct tgw_tcp_header) == 16);

#endif /* TGW_TRANSPORT_TCP_WIRE_H */
