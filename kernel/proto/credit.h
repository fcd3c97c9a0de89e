/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Pair credits, which keep an endpoint's unexpected messages within a budget.
 */
#ifndef TGW_PROTO_CREDIT_H
#define TGW_PROTO_CREDIT_H

#include <linux/list.h>
#include <linux/sizes.h>

#define TGW_BUDGET_MESSAGES_MAX SZ_1M
#define TGW_BUDGET_BYTES_DEFAULT SZ_64M
#define TGW_BUDGET_BYTES_MAX SZ_1G

struct tgw_core;
struct tgw_peer;

struct tgw_amount {
	u64 messages;
	u64 bytes;
};

/* As on the wire: totals since the pair opened, which wrap. */
struct tgw_tally {
	u32 messages;
	u32 bytes;
};

struct tgw_budget {
	struct tgw_amount held;
	struct tgw_amount limit; /* @configured, or less while memory is short */
	struct tgw_amount configured;
	struct tgw_tally window; /* what a pair may have in flight */
	u32 pairs; /* that are open */
	bool tight;
	struct list_head throttled; /* peers to revisit when there is room */
};

struct tgw_credit {
	/* As a sender. */
	struct tgw_tally sent;
	struct tgw_tally allowed;
	bool dry;

	/* As a receiver. */
	struct tgw_tally received;
	struct tgw_tally granted;
	bool granted_dry;
	bool pause_lane;
	struct tgw_amount held;
	struct list_head throttled;
};

void tgw_budget_init(struct tgw_budget *budget, u32 messages, u32 bytes);
void tgw_budget_count_pairs(struct tgw_budget *budget, int change);
/* Memory has run out: what is held now is the budget, until there is more. */
void tgw_budget_tighten(struct tgw_budget *budget);
/* What the unexpected messages and unreported events take, at most. */
u64 tgw_budget_memory(const struct tgw_core *core);
/* For a core with a share of a cgroup: tightens the budget if that is used up. */
void tgw_budget_declare(struct tgw_core *core);

/* Sender. @size is the bytes in the message's frame. */
bool tgw_credit_covers(const struct tgw_peer *peer, size_t size);
void tgw_credit_spend(struct tgw_peer *peer, size_t size);
/* Returns -EPROTO for more than a window, or less than is spent. */
int tgw_credit_granted(struct tgw_peer *peer, u32 messages, u32 bytes,
		       bool dry);

/* Receiver. Returns -EPROTO if the sender had no credit for the message. */
int tgw_credit_receive(struct tgw_peer *peer, size_t size);
void tgw_credit_hold(struct tgw_peer *peer, size_t size);
void tgw_credit_release(struct tgw_peer *peer, size_t size);
/* Grants @peer what it is due, and updates its lanes. */
void tgw_credit_update(struct tgw_peer *peer);
/* A receive or probe missed. Its source is @peer, or any if that is NULL. */
void tgw_credit_want(struct tgw_core *core, struct tgw_peer *peer);

#endif /* TGW_PROTO_CREDIT_H */
