// SPDX-License-Identifier: GPL-2.0-only
/*
 * Going back to a better transport. A link that has fallen back keeps its
 * connection until another has come up, so a path that is still bad costs nothing.
 */
#include "link/internal.h"

/* At the default timeout, an attempt every quarter of an hour. */
#define MAX_BACKOFF 10
/* A path may connect and then carry nothing, which takes some ticks to show. */
#define TICKS_TO_TRUST 30

void tgw_scout_recall(struct tgw_link *link)
{
	struct tgw_scout *scout = &link->scout;

	if (!scout->conn)
		return;
	tgw_conn_close(scout->conn);
	tgw_outlet_put(scout->path.outlet);
	scout->conn = NULL;
}

static void scout_send(struct tgw_link *link)
{
	struct tgw_scout *scout = &link->scout;
	struct tgw_conn *conn;

	/* An rc link stays, even if the host is crowded by now. */
	if (link->channel->outlet->id == TGW_TRANSPORT_RC ||
	    !tgw_path_choose_better(link, &scout->path)) {
		if (scout->backoff && link->channel->age > TICKS_TO_TRUST)
			scout->backoff--;
		return;
	}
	scout->backoff += scout->backoff < MAX_BACKOFF;
	conn = tgw_outlet_connect(scout->path.outlet, &scout->path.to);
	if (IS_ERR(conn)) {
		tgw_outlet_put(scout->path.outlet);
		return;
	}
	scout->conn = conn;
	scout->deadline = jiffies + TGW_WIRE_UP_STEP;
	tgw_conn_set_waker(conn, &link->waker);
}

/* For a link that is up, and in use. */
void tgw_scout_tick(struct tgw_link *link)
{
	struct tgw_scout *scout = &link->scout;

	link->channel->age++;
	if (scout->conn) {
		if (time_after(jiffies, scout->deadline))
			tgw_scout_recall(link);
	} else if (++scout->ticks >> scout->backoff) {
		scout->ticks = 0;
		scout_send(link);
	}
}

/* Returns whether the link has given up its connection for the scout's. */
bool tgw_scout_take_over(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_scout *scout = &link->scout;
	struct tgw_conn *conn = scout->conn;
	struct tgw_arrival nothing;
	int event, err;

	event = READ_ONCE(scout->path.outlet->open) ?
			conn->ops->poll(conn, &nothing) :
			-ENETDOWN;
	if (event != TGW_CONN_UP) {
		if (event != TGW_CONN_IDLE)
			tgw_scout_recall(link);
		return false;
	}

	scout->conn = NULL;
	tgw_link_detach(link, batch);
	tgw_path_take(link, &scout->path);
	if (tgw_link_attach(link, conn, &scout->path)) {
		tgw_conn_close(conn);
	} else {
		err = tgw_link_offer(link);
		if (err)
			tgw_link_break(link, err);
	}
	tgw_outlet_put(scout->path.outlet);
	tgw_link_kick(link);
	return true;
}
