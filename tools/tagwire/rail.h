/* SPDX-License-Identifier: MIT */
#ifndef RAIL_H
#define RAIL_H

#include <linux/tagwire_netlink.h>
#include <stdbool.h>

/* An address alone is the prefix of that one host. */
bool parse_prefix(const char *word, struct tgw_rail_prefix *prefix);

/* "tagwire rail"; @argv starts at "rail". Returns the exit status. */
int rail_main(int argc, char **argv);

#endif /* RAIL_H */
