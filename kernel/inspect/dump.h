/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A netlink dump over the endpoints that its socket may see. Between its parts
 * it holds a reference to one core, and no lock.
 */
#ifndef TGW_INSPECT_DUMP_H
#define TGW_INSPECT_DUMP_H

#include "endpoint/endpoint.h"
#include "inspect/netlink.h"

/* How far the dump of one endpoint's queues has come. */
struct tgw_queue_cursor {
	unsigned int part;
	bool begun; /* that part */
	size_t left; /* entries that it may still have */
	unsigned long index; /* in @sight, or among the claims */
	u64 last_claim;
	struct tgw_bookmark bookmark;
	struct tgw_sight sight;
};

struct tgw_dump {
	struct sk_buff *skb; /* the part that is being filled */
	struct netlink_callback *cb;
	const struct tgw_dump_type *type;
	bool sees_all_users;
	bool privileged; /* in the initial user namespace too */
	bool chosen; /* the request has named an endpoint */
	bool found;
	bool entered; /* @core */
	bool finished;
	int outcome; /* the error to end with */
	u32 limit;
	unsigned long id; /* of @core, or the lowest that the next may have */
	struct tgw_core *core;
	union { /* zero at the start of each endpoint */
		unsigned long peer;
		struct tgw_queue_cursor queue;
	};
};

/**
 * struct tgw_dump_type - what to say of each endpoint
 * @command: of the messages
 * @enter: if set, runs first; on success @leave is sure to follow
 * @put: returns -EMSGSIZE to be called again with the next part
 * @leave: set if @enter is; may not wait for the core's lock
 */
struct tgw_dump_type {
	u8 command;
	int (*enter)(struct tgw_dump *dump);
	int (*put)(struct tgw_dump *dump);
	void (*leave)(struct tgw_dump *dump);
};

int tgw_dump_run(struct sk_buff *skb, struct netlink_callback *cb,
		 const struct tgw_dump_type *type);

/* Adds one message with what @fill puts in it. If that fails, adds nothing. */
int tgw_dump_message(struct tgw_dump *dump,
		     int (*fill)(struct tgw_dump *dump, void *arg), void *arg);
/* Runs @put under the core's lock, or fails with -EBUSY or -EINTR. */
int tgw_dump_locked(struct tgw_dump *dump, int (*put)(struct tgw_dump *dump));

#endif /* TGW_INSPECT_DUMP_H */
