/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An endpoint's address space, and the one thread that may sleep on its behalf.
 */
#ifndef TGW_MEM_SPACE_H
#define TGW_MEM_SPACE_H

#include <linux/gfp.h>
#include <linux/kthread.h>
#include <linux/mmu_notifier.h>
#include <linux/spinlock.h>
#include <linux/xarray.h>

#include "cache.h"
#include "share.h"
#include "user.h"

/* Charged to the owner. A full cgroup gives an error, not the OOM killer. */
#define TGW_GFP (GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN)
/* For what cannot be refused: a full cgroup is overdrawn, as for network buffers. */
#define TGW_GFP_OVERDRAW (TGW_GFP | __GFP_HIGH)

struct tgw_dmabufs {
	struct xarray by_number;
	u32 next;
	u32 count;
	struct list_head waits; /* for their fences */
	struct kthread_work give_up; /* ends those */
};

/**
 * struct tgw_space - the memory of one process
 * @mm: grabbed by @notifier, so its pages may be gone
 * @memcg: pays for what the endpoint allocates
 * @stake: what it holds of that
 * @user: pays for its worker and its pins
 * @notifier: tells of changes to @mm, and of its end
 * @cache: its pages that peers have used
 * @dmabufs: those that it has attached
 * @died: called from @notifier; must not wait for anything
 * @worker: runs page faults, and copies that no process is there to make
 * @lock: guards the rest; innermost, and taken in softirqs
 * @stopped: @worker takes no more work
 * @faulting: @worker may be asleep in a fault, which takes a signal to end
 */
struct tgw_space {
	struct mm_struct *mm;
	struct mem_cgroup *memcg;
	struct tgw_stake stake;
	struct tgw_user *user;
	struct mmu_notifier notifier;
	struct tgw_cache cache;
	struct tgw_dmabufs dmabufs;
	void (*died)(struct tgw_space *space);
	struct kthread_worker *worker;
	spinlock_t lock; /* see above */
	bool stopped;
	bool faulting;
};

/* For the calling process. -EMFILE if its user has too many. */
int tgw_space_init(struct tgw_space *space,
		   void (*died)(struct tgw_space *space));
/*
 * Detaches the dma-bufs, ends the current fault, and fails later ones with -ESRCH.
 * Does not wait.
 */
void tgw_space_stop(struct tgw_space *space);
void tgw_space_destroy(struct tgw_space *space);

/* Returns false, and never runs @work, once the space is stopped. */
bool tgw_space_queue(struct tgw_space *space, struct kthread_work *work);

/*
 * Around a sleep of the worker that stopping the space has to end. Both return
 * whether the space is still running. Call the second in any case.
 */
bool tgw_space_begin_wait(struct tgw_space *space);
bool tgw_space_end_wait(struct tgw_space *space);

#endif /* TGW_MEM_SPACE_H */
