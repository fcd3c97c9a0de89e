/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files of the rc transport. */
#ifndef TGW_TRANSPORT_RC_H
#define TGW_TRANSPORT_RC_H

#include <linux/completion.h>

#include "transport/cm.h"
#include "transport/dma.h"

#define TGW_RC_PACKET_SIZE SZ_8K
#define TGW_RC_DEPTH 64
#define TGW_RC_SHARED_DEPTH 512
#define TGW_RC_POLL_BATCH 16
#define TGW_RC_REPOST_BATCH 8
#define TGW_RC_MAX_SGE 32
#define TGW_RC_MAX_NUDGES 7

/*
 * The high half of a work request's id. The low half is a send's number, or
 * a shared buffer's.
 */
enum tgw_rc_request {
	TGW_RC_RECEIVE,
	TGW_RC_SEND,
	TGW_RC_SEND_REPORTED,
	TGW_RC_WRITE_LAST,
	TGW_RC_INVALIDATE,
	TGW_RC_OTHER,
};

/* Counts that wrap; a ring's entry is a count modulo its size. */
struct tgw_rc_ring {
	u32 started;
	u32 finished;
};

/* A receive queue for all connections of a listener; each holds a reference. */
struct tgw_rc_pool {
	struct kref refs;
	struct tgw_rc_port *port;
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_srq *srq;
	atomic_t wear; /* how many buffers it may have lost */
	struct tgw_dma_buffer buffers[TGW_RC_SHARED_DEPTH];
};

/* A listener's handle. Connections hold references, as they may close late. */
struct tgw_rc_port {
	struct kref refs;
	struct rdma_cm_id *id;
	struct tgw_nic *nic; /* has dma-bufs mapped ahead of any connection */
	s8 service_level;
	/* Guards @pool, and its coming and going. A leaf. */
	struct mutex lock;
	struct tgw_rc_pool *pool; /* the one for new connections */
	/* What the device gave the latest connection; only shown. */
	u32 max_inline;
	u32 max_sge;
	u32 window_pages;
};

/*
 * The connection manager's handler and @setup own this until they set @up; then
 * the user's calls do. @error may be set from anywhere, and @nudge runs beside
 * the user until it has @heard a packet.
 *
 * Each connection has a protection domain to itself, so that a key is of no use
 * to any other host. Only on rxe, with a pool, must it use the pool's.
 */
struct tgw_rc {
	struct tgw_conn conn;
	struct tgw_rc_port *port;
	struct rdma_cm_id *id;
	struct work_struct setup;
	struct work_struct teardown;
	struct delayed_work nudge;
	unsigned int nudges;
	bool heard;
	bool passive;
	bool up;
	bool up_reported;
	int error;

	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u32 max_inline;
	u32 max_sge;
	u32 region_page; /* the size of a page in a registration */
	/* Requests of this length or more are always signalled. */
	u32 signal_from;

	struct ib_wc completions[TGW_RC_POLL_BATCH];
	int completion_count;
	int completion_next;

	/* With a pool, the user has its buffer @lent, unless that is negative. */
	struct tgw_rc_pool *pool;
	int lent;
	struct completion last_receive;
	/* Without one. */
	struct tgw_rc_ring receives;
	struct tgw_dma_buffer receive_buffers[TGW_RC_DEPTH];

	/* Packets that have arrived with a number. */
	u32 numbered;

	struct tgw_rc_ring sends;
	u32 last_signalled;
	struct tgw_dma_buffer send_buffers[TGW_RC_DEPTH];

	struct tgw_rc_ring exposures;
	u32 revocations;
	struct ib_mr *regions[TGW_WINDOWS];
	struct tgw_dma_window *exposed;
	struct tgw_rc_ring writes;
	struct tgw_dma_window *written;
};

static inline struct tgw_rc *tgw_rc_of(struct tgw_conn *conn)
{
	return container_of(conn, struct tgw_rc, conn);
}

static inline u64 tgw_rc_request_id(enum tgw_rc_request request, u32 number)
{
	return (u64)request << 32 | number;
}

static inline bool tgw_rc_is_rxe(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_RXE;
}

/* Any context. */
static inline void tgw_rc_fail(struct tgw_rc *rc, int err)
{
	cmpxchg(&rc->error, 0, err);
	tgw_conn_wake(&rc->conn);
}

/* rc_verbs.c. Destroy also undoes a create that failed or never ran. */
int tgw_rc_create_verbs(struct tgw_rc *rc);
void tgw_rc_destroy_verbs(struct tgw_rc *rc);
void tgw_rc_sever(struct tgw_conn *conn);
void tgw_rc_show(const struct tgw_listener *listener, struct seq_file *file);

/* rc_pool.c. Get returns NULL where connections need queues of their own. */
struct tgw_rc_pool *tgw_rc_pool_get(struct tgw_rc_port *port,
				    const struct rdma_cm_id *id);
void tgw_rc_pool_put(struct tgw_rc_pool *pool);
int tgw_rc_pool_post(struct tgw_rc_pool *pool, u32 number);

/* rc_io.c */
void tgw_rc_return_buffers(struct tgw_rc *rc);
int tgw_rc_post_receives(struct tgw_rc *rc);
int tgw_rc_write_nothing(struct tgw_rc *rc);
int tgw_rc_poll(struct tgw_conn *conn, struct tgw_arrival *arrival);
bool tgw_rc_arm(struct tgw_conn *conn);
void *tgw_rc_buffer(struct tgw_conn *conn);
int tgw_rc_send(struct tgw_conn *conn, u32 length, bool report);
int tgw_rc_expose(struct tgw_conn *conn, const struct tgw_window *window,
		  struct tgw_target *target);
int tgw_rc_revoke(struct tgw_conn *conn);
int tgw_rc_write(struct tgw_conn *conn, const struct tgw_window *window,
		 const struct tgw_target *target);

#endif /* TGW_TRANSPORT_RC_H */
