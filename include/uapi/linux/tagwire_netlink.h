/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The generic netlink family that manages rails: the network interfaces on
 * which tagwire listens and connects. Errors come with extended-ack text.
 *
 * Every address is 16 bytes of IPv6. IPv4 is v4-mapped (::ffff:a.b.c.d), and
 * the length of such a prefix includes those 96 bits.
 */
#ifndef _UAPI_LINUX_TAGWIRE_NETLINK_H
#define _UAPI_LINUX_TAGWIRE_NETLINK_H

#include <linux/types.h>

#define TGW_GENL_NAME "tagwire"
#define TGW_GENL_VERSION 1

#define TGW_RAIL_DEFAULT_PORT 921
#define TGW_RAIL_MAX_PREFIXES 16

/**
 * enum tgw_genl_command - the first two need CAP_NET_ADMIN
 * @TGW_CMD_UNSPEC: unused
 * @TGW_CMD_RAIL_ADD: takes IFINDEX, and optionally ADDRESS, PORT and ALLOW
 * @TGW_CMD_RAIL_DEL: takes IFINDEX; returns once the rail's links are lost
 * @TGW_CMD_RAIL_GET: a dump of the rails, oldest first, with every attribute
 */
enum tgw_genl_command {
	TGW_CMD_UNSPEC,
	TGW_CMD_RAIL_ADD,
	TGW_CMD_RAIL_DEL,
	TGW_CMD_RAIL_GET,
};

/**
 * enum tgw_rail_attribute - attributes of the TGW_CMD_RAIL_* commands
 * @TGW_A_RAIL_UNSPEC: unused
 * @TGW_A_RAIL_IFINDEX: u32: the interface
 * @TGW_A_RAIL_ADDRESS: one of its addresses; by default the first IPv4 one, or
 *	else the first global IPv6 one
 * @TGW_A_RAIL_PORT: u16, in host byte order: where to listen, below 1024
 * @TGW_A_RAIL_ALLOW: struct tgw_rail_prefix, repeated: the hosts to talk to; by
 *	default the address's subnet
 * @TGW_A_RAIL_TRANSPORT: string: "rc"
 * @TGW_A_RAIL_DEVICE: string: the RDMA device
 */
enum tgw_rail_attribute {
	TGW_A_RAIL_UNSPEC,
	TGW_A_RAIL_IFINDEX,
	TGW_A_RAIL_ADDRESS,
	TGW_A_RAIL_PORT,
	TGW_A_RAIL_ALLOW,
	TGW_A_RAIL_TRANSPORT,
	TGW_A_RAIL_DEVICE,
};

struct tgw_rail_prefix {
	__u8 address[16];
	__u32 length;
};

#endif /* _UAPI_LINUX_TAGWIRE_NETLINK_H */
