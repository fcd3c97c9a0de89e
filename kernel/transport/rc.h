/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files of the rc transport. */
#ifndef TGW_TRANSPORT_RC_H
#define TGW_TRANSPORT_RC_H

#include <rdma/rdma_cm.h>

#include "transport/dma.h"

#define TGW_RC_PACKET_SIZE SZ_8K
#define TGW_RC_DEPTH 64
#define TGW_RC_POLL_BATCH 16
#define TGW_RC_REPOST_BATCH 8
#define TGW_RC_MAX_SGE 32
#define TGW_RC_MAX_NUDGES 7

/* The high half of a work request's id. A send's low half is its number. */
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

/*
 * The connection manager's handler and @setup own this until they set @up; then
 * the user's calls do. @error may be set from anywhere, and @nudge runs beside
 * the user until it has @heard a packet.
 *
 * Each connection has a protection domain to itself, so that a key is of no use
 * to any other host.
 */
struct tgw_rc {
	struct tgw_conn conn;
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
	/* Requests of this length or more are always signalled. */
	u32 signal_from;

	struct ib_wc completions[TGW_RC_POLL_BATCH];
	int completion_count;
	int completion_next;

	struct tgw_rc_ring receives;
	struct tgw_dma_buffer receive_buffers[TGW_RC_DEPTH];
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

/* rc_io.c */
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
