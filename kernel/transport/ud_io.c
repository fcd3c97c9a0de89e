// SPDX-License-Identifier: GPL-2.0-only
/* A user's calls on a ud connection that exists. */
#include <linux/slab.h>

#include "transport/ud.h"

/* Only a host that grants credits for what it has not acknowledged gets here. */
#define UD_MAX_ITEMS (2 * TGW_UD_DEPTH + TGW_WINDOWS)

/* Needs the queue's lock. */
bool tgw_ud_has_event(const struct tgw_ud *ud)
{
	const struct tgw_ud_flow *flow = &ud->flow;

	if (ud->error)
		return true;
	if (!READ_ONCE(ud->up))
		return ud->ah || ud->heard;
	return flow->receiver.packet_count || flow->sender.reports ||
	       flow->sender.written ||
	       tgw_soft_has_event(&flow->receiver.windows);
}

/* The side that connected has a route by now, and the other a first datagram. */
static int ud_come_up(struct tgw_ud *ud)
{
	/* With its handler gone, nobody else sets the route. */
	if (ud->id)
		rdma_destroy_id(ud->id);
	ud->id = NULL;
	if (!ud->ah && (!ud->peer_token || tgw_ud_find_way_back(ud)))
		return -EHOSTUNREACH;
	WRITE_ONCE(ud->up, true);
	return TGW_CONN_UP;
}

static int ud_next_event(struct tgw_ud *ud, struct tgw_arrival *arrival)
{
	struct tgw_ud_receiver *receiver = &ud->flow.receiver;
	struct tgw_ud_sender *sender = &ud->flow.sender;

	ud->conn.bulk_arrived |= receiver->landed;
	receiver->landed = false;
	if (ud->error)
		return ud->error;
	if (!tgw_ud_has_event(ud))
		return TGW_CONN_IDLE;
	if (!ud->up)
		return TGW_CONN_UP;
	if (tgw_soft_take_event(&receiver->windows))
		return TGW_CONN_REVOKED;
	if (sender->written) {
		sender->written--;
		return TGW_CONN_WRITTEN;
	}
	if (sender->reports) {
		sender->reports--;
		return TGW_CONN_SENT;
	}
	tgw_ud_set_deputy(ud->queue, ud);
	ud->lent = tgw_ud_receiver_next(receiver);
	*arrival = (struct tgw_arrival){ ud->lent->bytes, ud->lent->length };
	ud->conn.fresh += ud->conn.fresh < TGW_UD_DEPTH;
	return TGW_CONN_PACKET;
}

int tgw_ud_poll(struct tgw_conn *conn, struct tgw_arrival *arrival)
{
	struct tgw_ud *ud = tgw_ud_of(conn);
	int event;

	kfree(ud->lent);
	ud->lent = NULL;
	mutex_lock(&ud->queue->lock);
	/* A deputy must not arm the queue and leave completions in it. */
	if (!tgw_ud_has_event(ud) && tgw_ud_queue_poll(ud->queue, ud))
		queue_work(tgw_prompt_workqueue, &ud->queue->work);
	event = ud_next_event(ud, arrival);
	mutex_unlock(&ud->queue->lock);
	return event == TGW_CONN_UP ? ud_come_up(ud) : event;
}

/* Whoever handles a datagram wakes its connection. */
bool tgw_ud_arm(struct tgw_conn *conn)
{
	struct tgw_ud *ud = tgw_ud_of(conn);
	bool ready;

	mutex_lock(&ud->queue->lock);
	tgw_ud_queue_rearm(ud->queue);
	ready = tgw_ud_has_event(ud);
	mutex_unlock(&ud->queue->lock);
	return ready;
}

void *tgw_ud_buffer(struct tgw_conn *conn)
{
	struct tgw_ud *ud = tgw_ud_of(conn);

	if (!ud->outgoing)
		ud->outgoing = tgw_ud_item_alloc(TGW_UD_PACKET_SIZE);
	if (ud->outgoing)
		return ud->outgoing->bytes;
	mutex_lock(&ud->queue->lock);
	tgw_ud_fail(ud, -ENOMEM);
	mutex_unlock(&ud->queue->lock);
	return NULL;
}

static int ud_submit(struct tgw_ud *ud, struct tgw_ud_item *item)
{
	int err;

	mutex_lock(&ud->queue->lock);
	tgw_ud_sender_add(&ud->flow.sender, item);
	err = ud->flow.sender.item_count > UD_MAX_ITEMS ? -EPROTO : 0;
	tgw_ud_transmit(ud);
	mutex_unlock(&ud->queue->lock);
	return err;
}

int tgw_ud_send(struct tgw_conn *conn, u32 length, bool report)
{
	struct tgw_ud *ud = tgw_ud_of(conn);
	struct tgw_ud_item *packet = ud->outgoing;

	ud->outgoing = NULL;
	packet->length = length;
	packet->report = report;
	return ud_submit(ud, packet);
}

int tgw_ud_write(struct tgw_conn *conn, const struct tgw_window *window,
		 const struct tgw_target *target)
{
	struct tgw_ud_item *write = tgw_ud_item_alloc(0);

	if (!write)
		return -ENOMEM;
	write->window = window;
	write->length = window->length;
	write->position = target->addr;
	write->key = target->key;
	return ud_submit(tgw_ud_of(conn), write);
}

int tgw_ud_expose(struct tgw_conn *conn, const struct tgw_window *window,
		  struct tgw_target *target)
{
	struct tgw_ud *ud = tgw_ud_of(conn);

	mutex_lock(&ud->queue->lock);
	tgw_soft_expose(&ud->flow.receiver.windows, window, target);
	mutex_unlock(&ud->queue->lock);
	return 0;
}

int tgw_ud_revoke(struct tgw_conn *conn)
{
	struct tgw_ud *ud = tgw_ud_of(conn);

	mutex_lock(&ud->queue->lock);
	tgw_soft_revoke(&ud->flow.receiver.windows);
	mutex_unlock(&ud->queue->lock);
	return 0;
}
