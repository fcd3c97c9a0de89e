/* SPDX-License-Identifier: MIT */
/* The entries of queues. There can be millions, so they are not kept as JSON. */
#ifndef ENTRY_H
#define ENTRY_H

#include <linux/tagwire_netlink.h>
#include <linux/tagwire_rings.h>

#include "output.h"

/* As struct tgw_queue_entry. An enumeration is -1 for what is too new for us. */
struct queue_entry {
	__uint128_t tag, mask;
	uint64_t length, age_ms;
	/* Only in a snapshot. NULL for any source. */
	const struct peer *peer;
	uint32_t peer_number;
	uint32_t flags;
	int queue, place, wait, opcode, kind;
};

struct entry_list {
	struct queue_entry *at;
	size_t count, room;
};

void add_entry(struct entry_list *list, const struct tgw_queue_entry *entry);

/* As a dump has it. */
json_t *entry_json(const struct queue_entry *entry);

#endif /* ENTRY_H */
