/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shared by the files of the ud transport, whose connections are flows that take
 * turns at one queue pair.
 *
 * Lock order: the user's locks or an id's handler, a port's mutex, a queue's
 * mutex, its deputy's lock, a connection's spinlock. No id is destroyed under either mutex.
 */
#ifndef TGW_TRANSPORT_UD_H
#define TGW_TRANSPORT_UD_H

#include <linux/timer.h>
#include <linux/xarray.h>

#include "transport/cm.h"
#include "transport/dma.h"
#include "transport/ud_flow.h"

#define TGW_UD_RECEIVES 1024
#define TGW_UD_SENDS 128
#define TGW_UD_POLL_BATCH 32
/* A token is a connection's index in its queue, and random bits above that. */
#define TGW_UD_INDEX_MASK GENMASK(19, 0)

/* In a work request's id, above a send's number or else a receive buffer's. */
#define TGW_UD_SEND BIT_ULL(32)

/**
 * struct tgw_ud_queue - the queue pair; after an error it makes way for another
 * @refs: its port's, and one for each connection until that is closed
 * @device: kept by the port, which outlasts this
 * @port_number: the device's port
 * @pd: the protection domain
 * @cq: for sends and receives; it is armed, or @work is due, or it is @unarmed
 * @qp: the queue pair
 * @key: its queue key, which is rdma_cm's and the same on all hosts
 * @max_inline: the longest datagram that goes inline
 * @work: polls after an interrupt
 * @error: set once, from any context
 * @deputy_lock: guards the next two, which are read without it too
 * @deputy: the connection that is woken in place of @work, or NULL
 * @unarmed: it has been, and @backstop is due
 * @backstop: queues @work if the deputy is slow
 * @lock: guards the rest, and the connections
 * @connections: by index, until they are closed
 * @pending: those with a datagram to send, served in turns
 * @closed: those whose last send has yet to finish, oldest first
 * @started: counts sends; it wraps, and indexes @send_buffers modulo their number
 * @finished: chases it
 * @completions: being handled
 * @receive_requests: post their buffers again
 * @receive_pieces: likewise
 * @receive_buffers: all posted, except while their completions are handled
 * @overflow: follows each, as a longer datagram would stop the queue pair
 * @send_buffers: a ring
 */
struct tgw_ud_queue {
	struct kref refs;
	struct ib_device *device;
	u32 port_number;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u32 key;
	u32 max_inline;
	struct work_struct work;
	int error;

	spinlock_t deputy_lock; /* taken in interrupts */
	struct tgw_ud *deputy;
	bool unarmed;
	struct timer_list backstop;

	struct mutex lock; /* see above */
	struct xarray connections;
	struct list_head pending;
	struct list_head closed;
	u32 started;
	u32 finished;
	struct ib_wc completions[TGW_UD_POLL_BATCH];
	struct ib_recv_wr receive_requests[TGW_UD_POLL_BATCH];
	struct ib_sge receive_pieces[TGW_UD_POLL_BATCH][2];
	struct tgw_dma_buffer receive_buffers[TGW_UD_RECEIVES];
	struct tgw_dma_buffer overflow;
	struct tgw_dma_buffer send_buffers[TGW_UD_SENDS];
};

/**
 * struct tgw_ud - a connection; once it is closed, its queue frees it
 * @conn: as the user sees it
 * @listener: has the traffic class, until the connection is closed
 * @queue: referenced for as long
 * @token: what datagrams for us carry
 * @id: the connecting side's, until the connection is up
 * @outgoing: the packet that the user is building
 * @lent: the one that it is reading
 * @up: the user has been told
 * @timer: fires no later than the sender's deadline. The queue's lock guards this
 *	and the rest.
 * @timer_due: when, while @timer_set
 * @timer_set: it is queued, or about to take the lock
 * @node: in the queue's pending or closed list
 * @error: the connection has failed
 * @closed: only a reset is left to send
 * @last_send: the number of that
 * @peer_token: what our datagrams carry
 * @peer_queue_pair: where they go
 * @ah: the way there, once it is known
 * @heard: @first_completion and @first_route are set, for the side that accepted
 * @first_completion: of the first datagram, from which that side makes @ah
 * @first_route: likewise
 * @vlan: that of the request to connect, which that datagram shares
 * @flow: the reliable part
 */
struct tgw_ud {
	struct tgw_conn conn;
	const struct tgw_listener *listener;
	struct tgw_ud_queue *queue;
	u64 token;
	struct rdma_cm_id *id;
	struct tgw_ud_item *outgoing;
	struct tgw_ud_item *lent;
	bool up;

	struct delayed_work timer;
	u32 timer_due;
	bool timer_set;
	struct list_head node;
	int error;
	bool closed;
	u32 last_send;
	u64 peer_token;
	u32 peer_queue_pair;
	struct ib_ah *ah;
	bool heard;
	struct ib_wc first_completion;
	struct ib_grh first_route;
	u16 vlan;
	struct tgw_ud_flow flow;
};

static inline struct tgw_ud *tgw_ud_of(struct tgw_conn *conn)
{
	return container_of(conn, struct tgw_ud, conn);
}

/* Any context. The queue's work tells the connections. */
static inline void tgw_ud_queue_fail(struct tgw_ud_queue *queue)
{
	if (!cmpxchg(&queue->error, 0, -EIO))
		queue_work(tgw_prompt_workqueue, &queue->work);
}

/* ud_verbs.c. The last put sleeps, and needs no lock to be held. */
struct tgw_ud_queue *tgw_ud_queue_create(struct rdma_cm_id *id);
void tgw_ud_queue_put(struct tgw_ud_queue *queue);
/* Sets the traffic class in @attr, and the connection's @ah from that. */
int tgw_ud_set_route(struct tgw_ud *ud, struct rdma_ah_attr *attr);
/* The same with the way back to where its first datagram came from. */
int tgw_ud_find_way_back(struct tgw_ud *ud);
void tgw_ud_free(struct tgw_ud *ud);

/* ud_queue.c. All but the two works need the queue's lock. */
void tgw_ud_queue_work(struct work_struct *work);
void tgw_ud_timer_work(struct work_struct *work);
int tgw_ud_post_receives(struct tgw_ud_queue *queue, const u32 *numbers,
			 u32 count);
bool tgw_ud_queue_poll(struct tgw_ud_queue *queue, const struct tgw_ud *caller);
void tgw_ud_transmit(struct tgw_ud *ud);
void tgw_ud_fail(struct tgw_ud *ud, int err);
void tgw_ud_retire(struct tgw_ud *ud);

/* ud_wake.c. All but the first two need the queue's lock. */
void tgw_ud_interrupt(struct ib_cq *cq, void *context);
void tgw_ud_backstop(struct timer_list *timer);
void tgw_ud_set_deputy(struct tgw_ud_queue *queue, struct tgw_ud *ud);
void tgw_ud_queue_arm(struct tgw_ud_queue *queue);
/* The same, if that was left to the deputy. */
void tgw_ud_queue_rearm(struct tgw_ud_queue *queue);

/* ud_io.c */
bool tgw_ud_has_event(const struct tgw_ud *ud);
int tgw_ud_poll(struct tgw_conn *conn, struct tgw_arrival *arrival);
bool tgw_ud_arm(struct tgw_conn *conn);
void *tgw_ud_buffer(struct tgw_conn *conn);
int tgw_ud_send(struct tgw_conn *conn, u32 length, bool report);
int tgw_ud_expose(struct tgw_conn *conn, const struct tgw_window *window,
		  struct tgw_target *target);
int tgw_ud_revoke(struct tgw_conn *conn);
int tgw_ud_write(struct tgw_conn *conn, const struct tgw_window *window,
		 const struct tgw_target *target);

#endif /* TGW_TRANSPORT_UD_H */
