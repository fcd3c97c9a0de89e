// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of a link: connecting, reconnecting, keepalives, and its loss.
 *
 * Anyone may find that a connection is broken or a link lost, but only a worker
 * acts on it, since closing a connection is slow.
 */
#include <linux/moduleparam.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "link/internal.h"

/* A tick is a tenth of the timeout; giving up after nine leaves timers slack. */
#define TICKS_PER_TIMEOUT 10
#define TICKS_TO_GIVE_UP 9
#define TICKS_TO_PING 2
#define TICKS_TO_REPLACE 4
#define TICKS_PER_REPLACEMENT 2

#define FIRST_PAUSE_MS 10U
#define MAX_PAUSE_DOUBLINGS 6U
/* A host that refuses so often has no rail for us, and is not merely busy. */
#define MAX_REFUSALS 6
/* A path may carry HELLOs and nothing larger, as when MTUs differ. */
#define MAX_FRUITLESS 16

static unsigned int link_timeout_ms = 10 * MSEC_PER_SEC;

static int set_timeout(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 100, 3600 * MSEC_PER_SEC);
}

static const struct kernel_param_ops timeout_ops = {
	.set = set_timeout,
	.get = param_get_uint,
};

module_param_cb(link_timeout_ms, &timeout_ops, &link_timeout_ms, 0644);
MODULE_PARM_DESC(link_timeout_ms,
		 "Milliseconds within which a silent host is given up (10000)");

void tgw_link_lose(struct tgw_link *link, int err)
{
	spin_lock(&link->lock);
	if (!link->error) {
		WRITE_ONCE(link->error, err);
		tgw_link_kick(link);
	}
	spin_unlock(&link->lock);
}

/* Gives up the connection, and the link too if another would do no better. */
void tgw_link_break(struct tgw_link *link, int err)
{
	lockdep_assert_held(&link->mutex);
	link->state = TGW_LINK_BROKEN;
	link->refusals = err == -ECONNREFUSED ? link->refusals + 1 : 0;

	if (err == -EPROTO || err == -EPROTONOSUPPORT)
		tgw_link_lose(link, err);
	else if (err == -ESTALE)
		tgw_link_lose(link, -ECONNRESET);
	else if (link->refusals == MAX_REFUSALS)
		tgw_link_lose(link,
			      link->peer_epoch ? -ECONNRESET : -EHOSTUNREACH);
	else
		tgw_link_kick(link);
}

/* Takes @conn, unless it fails. */
int tgw_link_attach(struct tgw_link *link, struct tgw_conn *conn)
{
	struct tgw_channel *channel = kvzalloc(sizeof(*channel), GFP_KERNEL);

	lockdep_assert_held(&link->mutex);
	if (!channel)
		return -ENOMEM;
	channel->conn = conn;
	channel->deadline = jiffies + TGW_WIRE_UP_STEP;
	link->channel = channel;
	link->state = TGW_LINK_CONNECTING;
	tgw_conn_set_waker(conn, &link->waker);
	return 0;
}

static void link_count_fruitless(struct tgw_link *link)
{
	const struct tgw_channel *channel = link->channel;
	bool undone = !list_empty(&link->unacked) || channel->cut ||
		      channel->sinks.answered != channel->sinks.exposed;

	/* Only a connection that came up has a packet size. */
	if (channel->packet_size && undone &&
	    ++link->fruitless == MAX_FRUITLESS)
		tgw_link_lose(link, -EHOSTDOWN);
}

void tgw_link_detach(struct tgw_link *link, struct tgw_batch *batch)
{
	lockdep_assert_held(&link->mutex);
	if (!link->channel)
		return;
	link_count_fruitless(link);
	link->state = TGW_LINK_DOWN;
	tgw_link_uncork(link, batch);
	/* Only with the old keys dead may pages be let go or offered again. */
	tgw_conn_close(link->channel->conn);
	tgw_sinks_rewind(link, batch);
	tgw_sources_rewind(link, batch);
	kvfree(link->channel);
	link->channel = NULL;
}

/* Of random length, or both sides would always call each other at once. */
static void link_pause(struct tgw_link *link)
{
	u32 ms = FIRST_PAUSE_MS << min(link->failures++, MAX_PAUSE_DOUBLINGS);

	ms = ms / 2 + get_random_u32() % ms;
	mod_delayed_work(tgw_link_workqueue, &link->pause,
			 msecs_to_jiffies(ms));
}

static void link_connect(struct tgw_link *link)
{
	struct tgw_conn *conn = tgw_rail_connect(link->rail, &link->locator);

	if (IS_ERR(conn)) {
		link_pause(link);
	} else if (tgw_link_attach(link, conn)) {
		tgw_conn_close(conn);
		link_pause(link);
	}
}

static void link_step(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_conn *conn = link->channel ? link->channel->conn : NULL;
	int err;

	if (link->state != TGW_LINK_UP)
		tgw_link_start_ticks(link);

	switch (link->state) {
	case TGW_LINK_DOWN:
		if (!delayed_work_pending(&link->pause))
			link_connect(link);
		return;
	case TGW_LINK_BROKEN:
		tgw_link_detach(link, batch);
		link_pause(link);
		return;
	case TGW_LINK_CONNECTING:
	case TGW_LINK_GREETING:
		err = tgw_link_greet(link);
		if (err) {
			tgw_link_break(link, err);
			return;
		}
		break;
	case TGW_LINK_UP:
		if (unlikely(READ_ONCE(link->sever))) {
			WRITE_ONCE(link->sever, false);
			conn->ops->sever(conn);
		}
		break;
	}

	if (link->state == TGW_LINK_UP)
		tgw_link_progress(link, batch);
	/* At all times the connection is armed, or this work is due. */
	if (conn->ops->arm(conn))
		tgw_link_kick(link);
}

static void link_log_loss(const struct tgw_link *link)
{
	if (link->error != -ENETUNREACH)
		pr_info_ratelimited("lost the link to %pI6c: %pe\n",
				    &link->locator.ip, ERR_PTR(link->error));
}

/* Closing can take seconds when a host is dead, so the news goes out first. */
static void link_finish(struct tgw_link *link)
{
	TGW_DEFINE_BATCH(batch);

	mutex_lock(&link->mutex);
	link_log_loss(link);
	link->state = link->channel ? TGW_LINK_BROKEN : TGW_LINK_DOWN;
	tgw_link_uncork(link, &batch);
	tgw_sinks_fail(link, &batch);
	link->host->upcalls->lost(link, link->error, &batch);
	mutex_unlock(&link->mutex);
	tgw_link_unlist(link);
	tgw_batch_run(&batch);

	mutex_lock(&link->mutex);
	tgw_link_detach(link, &batch);
	tgw_link_purge(link);
	tgw_sources_purge(link);
	mutex_unlock(&link->mutex);
	tgw_batch_run(&batch);

	cancel_delayed_work_sync(&link->tick);
	cancel_delayed_work_sync(&link->pause);
	cancel_work(&link->work);
	tgw_rail_put(link->rail);
	tgw_link_unref(link);
}

static void link_work(struct work_struct *work)
{
	TGW_DEFINE_BATCH(batch);
	struct tgw_link *link = container_of(work, struct tgw_link, work);

	if (tgw_link_held_back(link))
		return;
	if (tgw_link_error(link)) {
		link_finish(link);
		return;
	}
	mutex_lock(&link->mutex);
	link_step(link, &batch);
	mutex_unlock(&link->mutex);
	tgw_batch_run(&batch);
}

static void link_wake(struct tgw_waker *waker)
{
	tgw_link_kick(container_of(waker, struct tgw_link, waker));
}

static void link_end_pause(struct work_struct *work)
{
	tgw_link_kick(container_of(work, struct tgw_link, pause.work));
}

void tgw_link_start_ticks(struct tgw_link *link)
{
	u32 ms = READ_ONCE(link_timeout_ms) / TICKS_PER_TIMEOUT;

	if (!delayed_work_pending(&link->tick))
		queue_delayed_work(tgw_link_workqueue, &link->tick,
				   msecs_to_jiffies(ms));
}

/*
 * The other side's watchers count too. Otherwise an outage would end the link
 * there alone, and fail the next process to use it here.
 */
static bool link_needs_ticks(const struct tgw_link *link)
{
	const struct tgw_channel *channel = link->channel;

	return link->state != TGW_LINK_UP || atomic_read(&link->watchers) ||
	       channel->peer_watching || !list_empty(&link->unacked) ||
	       !list_empty(&link->unsent) ||
	       channel->sinks.exposed != channel->sinks.revoked ||
	       channel->sources.started != channel->sources.finished;
}

/*
 * A connection can die without an error. When rxe retransmits, it repeats the
 * registrations behind the lost packet, which fail, and in Linux 6.1 the queue
 * pair then sends nothing more and completes nothing.
 *
 * If the silence is an outage instead, the request to connect is lost, and the
 * transport may not repeat it in the time that is left.
 */
static bool link_should_start_over(const struct tgw_link *link)
{
	if (link->state != TGW_LINK_UP && link->state != TGW_LINK_CONNECTING)
		return false;
	return link->peer_epoch && link->silence >= TICKS_TO_REPLACE &&
	       !((link->silence - TICKS_TO_REPLACE) % TICKS_PER_REPLACEMENT);
}

static void link_count_silence(struct tgw_link *link)
{
	if (++link->silence >= TICKS_TO_GIVE_UP) {
		tgw_link_lose(link,
			      link->peer_epoch ? -EHOSTDOWN : -EHOSTUNREACH);
		return;
	}
	if (link_should_start_over(link)) {
		tgw_link_break(link, -ETIMEDOUT);
	} else if (link->state == TGW_LINK_UP) {
		if (link->silence >= TICKS_TO_PING) {
			link->channel->ping = true;
			tgw_link_kick(link);
		}
	} else if (link->channel &&
		   time_after(jiffies, link->channel->deadline)) {
		tgw_link_break(link, -ETIMEDOUT);
	}
	tgw_link_start_ticks(link);
}

/* Counting ticks, not time, keeps a pause of this host from ending its links. */
static void link_tick(struct work_struct *work)
{
	struct tgw_link *link = container_of(work, struct tgw_link, tick.work);

	mutex_lock(&link->mutex);
	if (!tgw_link_error(link) && link_needs_ticks(link))
		link_count_silence(link);
	else
		link->silence = 0;
	mutex_unlock(&link->mutex);
}

void tgw_link_init_work(struct tgw_link *link)
{
	link->waker.wake = link_wake;
	INIT_WORK(&link->work, link_work);
	INIT_DELAYED_WORK(&link->pause, link_end_pause);
	INIT_DELAYED_WORK(&link->tick, link_tick);
}
