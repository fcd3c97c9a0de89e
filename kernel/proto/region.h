/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Regions: the ranges of addresses that an endpoint lets its peers reach.
 */
#ifndef TGW_PROTO_REGION_H
#define TGW_PROTO_REGION_H

#include <linux/completion.h>

#include "mem/touch.h"
#include "op.h"

/* References belong to the table, to each of @ops, and to whoever awaits @idle. */
struct tgw_region {
	struct kref ref;
	struct rcu_head rcu;
	struct rhash_head by_key; /* readers without the core's lock use RCU */
	struct list_head node;

	/* Constant. */
	u64 key;
	u64 addr;
	u64 length;
	u64 base; /* what peers call the first byte */
	u32 flags; /* TGW_REGION_* */
	bool no_atomics;

	struct tgw_dmabuf
		*dmabuf; /* holds the memory, if any does, until revoked */
	bool revoked;
	bool direct; /* not revoked, counted or a dma-buf; under the cache's lock */
	struct list_head ops; /* that use its memory, by ->member */
	struct completion idle; /* revoked, and used by none */
	struct tgw_counter_state *counters[2]; /* of reads, and of writes */
};

int tgw_regions_init(struct tgw_core *core);
/* Revokes them all. */
void tgw_regions_close(struct tgw_core *core);
void tgw_regions_destroy(struct tgw_core *core);

int tgw_region_register(struct tgw_core *core, struct tgw_region_call *call);
/* Needs the core's lock or RCU. May return NULL. */
struct tgw_region *tgw_region_find(struct tgw_core *core, u64 key);
/* Fails its transfers, and hands the table's reference to the caller. */
void tgw_region_revoke(struct tgw_core *core, struct tgw_region *region);
/* Needs no lock. */
void tgw_region_put(struct tgw_region *region);

/*
 * Checks an access, and on success sets all of @touch but its bytes and length.
 * Needs no lock.
 */
int tgw_region_check(const struct tgw_region *region, u8 opcode, u32 code,
		     u64 offset, u64 length, struct tgw_touch *touch);

void tgw_region_attach(struct tgw_region *region, struct tgw_op *op);
void tgw_region_detach(struct tgw_op *op);

/* @counter may be NULL. */
void tgw_region_bind(struct tgw_core *core, struct tgw_region *region,
		     struct tgw_counter_state *counter, u32 events);
/* An access to @region has succeeded. */
void tgw_region_count(struct tgw_core *core, struct tgw_region *region,
		      bool write);

#endif /* TGW_PROTO_REGION_H */
