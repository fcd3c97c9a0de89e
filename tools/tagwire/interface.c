// SPDX-License-Identifier: MIT
#include <string.h>

#include "interface.h"
#include "text.h"

struct ifaddrs *list_addresses(void)
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		fail("cannot list the interfaces: %m");
	return all;
}

const char *interface_of(const struct ifaddrs *entry)
{
	return text("%.*s", (int)strcspn(entry->ifa_name, ":"),
		    entry->ifa_name);
}

bool read_address(const struct ifaddrs *entry, struct in6_addr *address)
{
	const struct sockaddr_in6 *v6 = (const void *)entry->ifa_addr;
	const struct sockaddr_in *v4 = (const void *)entry->ifa_addr;

	if (v6 && v6->sin6_family == AF_INET6)
		*address = v6->sin6_addr;
	else if (v4 && v4->sin_family == AF_INET)
		*address = (struct in6_addr){ .s6_addr32 = {
						      0, 0, htonl(0xffff),
						      v4->sin_addr.s_addr } };
	else
		return false;
	return true;
}
