/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An endpoint as its process sees it. Only this directory reads what a process
 * wrote. Letters in comments cite the ordering points in tagwire_rings.h.
 *
 * Members and functions need the core's lock unless they say otherwise.
 */
#ifndef TGW_ENDPOINT_H
#define TGW_ENDPOINT_H

#include <linux/poll.h>
#include <linux/wait.h>

#include "doorbell.h"
#include "glance.h"
#include "lane.h"
#include "proto/bundle.h"
#include "proto/op.h"
#include "shared.h"
#include "slots.h"

#define TGW_SEGMENTS_MAX 64
/* With so many waiting, the library refuses the next. */
#define TGW_INJECTS_MAX 4096

struct tgw_endpoint {
	struct tgw_core core;
	struct work_struct shutdown_work;
	struct wait_queue_entry owner_exit;

	/* Constant. */
	u64 born; /* jiffies */
	struct tgw_control *control; /* the start of the mapping */
	struct tgw_counter *counters; /* in it */
	size_t map_size;

	int error; /* why it has ended; read without the lock too */
	u32 state; /* the TGW_STATE_* last published, without HELP */
	struct tgw_ring sq;
	struct tgw_ring cq;
	u32 cq_tail; /* as last published; read without the lock too */
	struct list_head overflow; /* operations that await room in @cq */
	size_t overflow_count;
	struct tgw_slots slots;
	struct tgw_lanes lanes;
	struct tgw_doorbell doorbell;

	u32 armed; /* TGW_ENTER_ARM and TGW_ENTER_ARM_HELD */
	bool kernel_only; /* armed, or counting receives: the library may not match */
	bool news; /* something that it may be armed for has happened */
	bool fired; /* read without the lock too */
	bool woken; /* TGW_ENTER_WAKE, kept for the next arming; likewise */
	wait_queue_head_t waiters;

	/* These have locks of their own. */
	struct tgw_glance glance;
	u64 tallied[TGW_STATS]; /* what inspect/stats.c has seen of the stats */
};

static inline struct tgw_endpoint *tgw_endpoint_of(struct tgw_core *core)
{
	return container_of(core, struct tgw_endpoint, core);
}

/* Those that are unfinished or unreported. */
static inline size_t tgw_endpoint_ops(const struct tgw_endpoint *ep)
{
	return ep->core.busy_ops + ep->overflow_count;
}

/* Needs no lock. */
static inline struct tgw_ring tgw_sq_snapshot(const struct tgw_endpoint *ep)
{
	return (struct tgw_ring){ ep->sq.cells, ep->sq.size,
				  READ_ONCE(ep->sq.position) };
}

/* file.c and ioctl.c; no lock */
int tgw_device_init(void);
void tgw_device_exit(void);
struct device *tgw_device_node(void);
long tgw_ioctl(struct file *file, unsigned int command, unsigned long arg);

/* The endpoint of @file, or NULL before TGW_IOC_SETUP. */
static inline struct tgw_endpoint *tgw_file_endpoint(struct file *file)
{
	/* Pairs with the exchange that installs it. */
	return smp_load_acquire(&file->private_data);
}

/* endpoint.c; no lock */
struct tgw_endpoint *tgw_endpoint_create(struct tgw_setup *setup);
/* Does not wait for operations that others are still using. */
void tgw_endpoint_shutdown(struct tgw_endpoint *ep);
/* For a live owner: pages in what is still to be sent, and waits for all. */
int tgw_endpoint_shutdown_gently(struct tgw_endpoint *ep);
/* With the lock: a ring index makes no sense, which ends the endpoint. */
void tgw_endpoint_corrupt(struct tgw_endpoint *ep);

/*
 * submit.c. Returns -EBUSY if entries are left until completions are taken, and
 * -EAGAIN if it is time to drop the lock.
 */
int tgw_sq_read(struct tgw_endpoint *ep);
/*
 * Takes the lock and reads the whole ring, running @batch between turns. Holds
 * the lock on return, also with -EBUSY and -EINTR.
 */
int tgw_sq_lock(struct tgw_endpoint *ep, struct tgw_batch *batch);
/* TGW_IOC_DIRECT. Needs no lock. */
int tgw_sq_direct(struct tgw_endpoint *ep);

/* sqe.c. Returns an error, or else has handed @op to the protocol. */
int tgw_sqe_submit(struct tgw_op *op, const struct tgw_sqe *sqe,
		   const void *payload);
/* Returns whether @sqe was a send that has needed no operation, and is complete. */
bool tgw_sqe_send_at_once(struct tgw_endpoint *ep, const struct tgw_sqe *sqe,
			  const void *payload, struct tgw_bundle *bundle);
/* Whether the direct path could take @sqe, and if so for how many bytes. */
bool tgw_sqe_is_direct(const struct tgw_sqe *sqe, u64 *length);

/* counters.c */
int tgw_counters_call(struct tgw_endpoint *ep, struct tgw_counter_call *call);

/* complete.c */
/* Whether a completion with @extra bytes can be added now, and the adding. */
bool tgw_cq_is_open(struct tgw_endpoint *ep, u16 extra);
void tgw_cq_add(struct tgw_endpoint *ep, const struct tgw_cqe *cqe,
		const void *payload);
/* Fails @sqe without an operation. Returns false if the ring has no room. */
bool tgw_cq_reject(struct tgw_endpoint *ep, const struct tgw_sqe *sqe, int err);
void tgw_cq_refill(struct tgw_endpoint *ep);
void tgw_cq_publish(struct tgw_endpoint *ep);

/* wait.c */
void tgw_wait_arm(struct tgw_endpoint *ep, u32 flags);
void tgw_wait_wake(struct tgw_endpoint *ep);
/* Follows a change to what is counted. */
void tgw_wait_follow_counters(struct tgw_endpoint *ep);
/* Follows tgw_cq_publish(). */
void tgw_wait_publish(struct tgw_endpoint *ep);
/* These need no lock. */
void tgw_wait_help(struct tgw_endpoint *ep);
int tgw_wait_sleep(struct tgw_endpoint *ep, const struct tgw_enter *enter);
__poll_t tgw_wait_events(struct tgw_endpoint *ep);

#endif /* TGW_ENDPOINT_H */
