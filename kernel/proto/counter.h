/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Counters of finished operations. The process gets a copy of each.
 */
#ifndef TGW_PROTO_COUNTER_H
#define TGW_PROTO_COUNTER_H

#include <linux/rbtree.h>
#include <linux/tagwire.h>
#include <linux/xarray.h>

#define TGW_COUNTERS 256
#define TGW_COUNT_KINDS 6
#define TGW_COUNT_REMOTE (TGW_COUNT_REMOTE_READ | TGW_COUNT_REMOTE_WRITE)

struct tgw_core;

struct tgw_counter_state {
	struct tgw_core *core;
	u32 number;
	size_t regions; /* their bindings to it */
	u64 value;
	u64 errors;
	struct rb_root_cached triggers; /* what it holds, by threshold */
};

struct tgw_counters {
	struct xarray table;
	struct tgw_counter_state *bound[TGW_COUNT_KINDS]; /* by bit number */
	u32 events; /* those that are bound; read without the lock too */
	u32 triggers; /* operations that they hold */
};

void tgw_counters_init(struct tgw_counters *counters);
void tgw_counters_destroy(struct tgw_counters *counters);

/* The TGW_COUNT_* that an operation belongs to, or 0. */
u32 tgw_counters_event(const struct tgw_cqe *result, u16 flags);
/* Counts one @event, if that is bound. */
void tgw_counters_note(struct tgw_counters *counters, u32 event, int err);
/* @counter may be NULL. */
void tgw_counters_bind(struct tgw_counters *counters,
		       struct tgw_counter_state *counter, u32 events);

/* Returns an ERR_PTR() on failure. */
struct tgw_counter_state *tgw_counter_open(struct tgw_core *core);
int tgw_counter_close(struct tgw_counter_state *counter);
void tgw_counter_set(struct tgw_counter_state *counter, u64 value, u64 errors);

static inline struct tgw_counter_state *
tgw_counter_find(struct tgw_counters *counters, u32 number)
{
	return xa_load(&counters->table, number);
}

#endif /* TGW_PROTO_COUNTER_H */
