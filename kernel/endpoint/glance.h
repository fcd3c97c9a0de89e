/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A glance reads what waits in an endpoint's mapped memory, without the core's
 * lock and without writing there. The library keeps no times, so the age of an
 * entry counts from the first glance that saw it. A worker takes one a second,
 * except while every endpoint is armed.
 */
#ifndef TGW_ENDPOINT_GLANCE_H
#define TGW_ENDPOINT_GLANCE_H

#include <linux/mutex.h>
#include <linux/tagwire_netlink.h>
#include <linux/tagwire_rings.h>

#define TGW_MARKS 8

struct tgw_endpoint;

/* @time is the low bits of jiffies. */
struct tgw_mark {
	u32 what;
	u32 time;
};

/* Each says that the entries before position @what were there at its time. */
struct tgw_marks {
	unsigned int count;
	struct tgw_mark marks[TGW_MARKS]; /* oldest first */
};

struct tgw_glance {
	/* Guards these, and the marks of incoming lanes. Outside map_lock. */
	struct mutex lock;
	struct tgw_marks ring;
	struct tgw_mark slots[TGW_SLOTS]; /* with their order */
	struct tgw_mark probe; /* with a hash of its key and mask */
};

/* What a glance has found. The caller sets the first three, and zeroes the rest. */
struct tgw_sight {
	struct tgw_queue_entry *entries;
	size_t room;
	bool only_marks; /* skip what earlier glances saw in the lanes */
	size_t count; /* of @entries */
	u32 in_slots;
	u32 in_lanes;
	u32 unread; /* cells in the submission ring */
	u32 unreaped; /* and in the completion ring */
};

/* None of these needs a lock. */

void tgw_glance(struct tgw_endpoint *ep, struct tgw_sight *sight);
/* The most entries that one could find now. */
size_t tgw_glance_most(const struct tgw_endpoint *ep);
/* Follows the publishing or the disarming of an endpoint. */
void tgw_glances_start(void);
/* Every endpoint is freed. */
void tgw_glances_exit(void);

/* These begin the description of an operation, or a message. @mask may be NULL. */
struct tgw_queue_entry tgw_entry_of(u8 opcode, const struct tgw_key *key,
				    const struct tgw_key *mask, u32 since);
struct tgw_queue_entry tgw_entry_of_message(const struct tgw_key *key,
					    u64 length, u32 since);

#endif /* TGW_ENDPOINT_GLANCE_H */
