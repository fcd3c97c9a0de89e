/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TGW_TRANSPORT_SOCKADDR_H
#define TGW_TRANSPORT_SOCKADDR_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/random.h>
#include <net/sock.h>

/* Attempts to find a free privileged port. */
#define TGW_BIND_TRIES 16

union tgw_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static_assert(offsetof(struct sockaddr_in, sin_port) ==
	      offsetof(struct sockaddr_in6, sin6_port));

static inline u16 tgw_sockaddr_port(const union tgw_sockaddr *addr)
{
	return ntohs(addr->v4.sin_port);
}

static inline void tgw_sockaddr_set_port(union tgw_sockaddr *addr, u16 port)
{
	addr->v4.sin_port = htons(port);
}

static inline u16 tgw_random_privileged_port(void)
{
	return PROT_SOCK / 2 + get_random_u32() % (PROT_SOCK / 2);
}

#endif /* TGW_TRANSPORT_SOCKADDR_H */
