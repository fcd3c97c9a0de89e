/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The bulk move between two local endpoints: one copy, cut into chunks that
 * either process takes while it waits. If neither does, the sink's worker will.
 */
#ifndef TGW_PROTO_MOVE_H
#define TGW_PROTO_MOVE_H

#include <linux/hrtimer.h>
#include <linux/kthread.h>

#include "mem/buffer.h"

struct tgw_core;
struct tgw_move;

/* A core's share of the moves. */
struct tgw_mover {
	spinlock_t lock; /* guards the next three; taken in softirqs */
	struct list_head offers; /* moves with a chunk to take, oldest first */
	bool timer_running;
	int progress_seen;
	atomic_t progress; /* chunks copied of the oldest offer, by anyone */
	struct hrtimer timer;
	struct kthread_work work;
};

void tgw_mover_init(struct tgw_mover *mover);
void tgw_mover_destroy(struct tgw_mover *mover);

static inline bool tgw_mover_has_work(const struct tgw_mover *mover)
{
	return !list_empty(&mover->offers);
}

/*
 * Like tgw_link_pull(), from the send @send_id of @source. Needs the lock of
 * @core, which owns @sink. Returns a reference.
 */
struct tgw_move *tgw_move_start(struct tgw_core *core, struct tgw_bulk *sink,
				struct tgw_core *source, u32 send_id);

/* The rest need no lock. */
void tgw_move_put(struct tgw_move *move);
/* Lets go of a sink that has failed, unless somebody is still copying. */
void tgw_move_settle(struct tgw_move *move, struct tgw_batch *batch);
/* Copies a bounded amount, with no lock held. Returns whether there was any. */
bool tgw_move_help(struct tgw_core *core, struct tgw_batch *batch);

#endif /* TGW_PROTO_MOVE_H */
