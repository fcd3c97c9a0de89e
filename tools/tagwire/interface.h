/* SPDX-License-Identifier: MIT */
/* This host's network interfaces, and their addresses. */
#ifndef INTERFACE_H
#define INTERFACE_H

#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdbool.h>

/* For freeifaddrs(). Exits on a failure. */
struct ifaddrs *list_addresses(void);
/* The name, without an address's label. */
const char *interface_of(const struct ifaddrs *entry);
/* False unless it is an IP address. One of IPv4 is mapped. */
bool read_address(const struct ifaddrs *entry, struct in6_addr *address);

#endif /* INTERFACE_H */
