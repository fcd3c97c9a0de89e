// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of a link: connecting, reconnecting, resting, and its loss.
 *
 * Anyone may find that a connection is broken or a link lost, but only a worker
 * acts on it, since closing a connection is slow.
 */
#include <linux/random.h>
#include <linux/wait_bit.h>

#include "link/internal.h"

#define FIRST_PAUSE_MS 10U
#define MAX_PAUSE_DOUBLINGS 6U
/* A host that refuses so often has no rail for us, and is not merely busy. */
#define MAX_REFUSALS 6
/* A path may carry HELLOs and nothing larger, as when MTUs differ. */
#define MAX_FRUITLESS 16

void tgw_link_lose(struct tgw_link *link, int err)
{
	spin_lock(&link->lock);
	if (!link->error) {
		WRITE_ONCE(link->error, err);
		tgw_link_kick(link);
	}
	spin_unlock(&link->lock);
}

/*
 * The other side may refuse each of the paths but one. Pairs that exist get the
 * whole timeout, as its device may be about to return.
 */
static bool link_is_unwelcome(struct tgw_link *link)
{
	if (link->peer_epoch && !link->blank)
		return false;
	return link->refusals >= MAX_REFUSALS &&
	       link->refusals - MAX_REFUSALS + 1 >= tgw_paths_count(link);
}

/* Gives up the connection, and the link too if another would do no better. */
void tgw_link_break(struct tgw_link *link, int err)
{
	lockdep_assert_held(&link->mutex);
	/* A connection that was up and says that it failed casts no doubt on its path. */
	if (link->state == TGW_LINK_UP ? err == -ETIMEDOUT : err != -EAGAIN)
		tgw_path_strike(link, err == -ECONNREFUSED);
	link->state = TGW_LINK_BROKEN;
	if (err == -ECONNREFUSED)
		link->refusals++;

	if (err == -EPROTO || err == -EPROTONOSUPPORT)
		tgw_link_lose(link, err);
	else if (err == -ESTALE)
		tgw_link_lose(link, -ECONNRESET);
	else if (link_is_unwelcome(link))
		tgw_link_lose(link, -EHOSTUNREACH);
	else
		tgw_link_kick(link);
}

/* Takes @conn and a hold of its own on the path's outlet, unless it fails. */
int tgw_link_attach(struct tgw_link *link, struct tgw_conn *conn,
		    const struct tgw_path *path)
{
	struct tgw_channel *channel = kzalloc(sizeof(*channel), GFP_KERNEL);

	lockdep_assert_held(&link->mutex);
	if (!channel)
		return -ENOMEM;
	tgw_outlet_hold(path->outlet);
	if (path->outlet->id == TGW_TRANSPORT_RC)
		atomic_inc(&link->host->rc_links);
	channel->conn = conn;
	channel->outlet = path->outlet;
	tgw_greeter_init(&channel->greeter, conn, path->outlet, &path->to.ip,
			 true);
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
	if (!channel->packet_size || !undone)
		return;
	if (++link->fruitless == MAX_FRUITLESS)
		tgw_link_lose(link, -EHOSTDOWN);
	else if (link->fruitless >= TGW_FRUITLESS_TO_STRIKE)
		tgw_path_strike(link, false);
}

void tgw_link_detach(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_channel *channel = link->channel;
	struct tgw_conn_gauges last = {};

	lockdep_assert_held(&link->mutex);
	if (!channel)
		return;
	link_count_fruitless(link);
	link->state = TGW_LINK_DOWN;
	tgw_link_uncork(link, batch);
	tgw_scout_recall(link);
	if (channel->conn->ops->measure)
		channel->conn->ops->measure(channel->conn, &last);
	link->counters.resends += last.resends;

	/* Only with the old keys dead may pages be let go or offered again. */
	tgw_conn_close(channel->conn);
	tgw_sinks_rewind(link, batch);
	tgw_sources_rewind(link, batch);
	link->channel = NULL;
	if (channel->outlet->id == TGW_TRANSPORT_RC)
		atomic_dec(&link->host->rc_links);
	tgw_outlet_put(channel->outlet);
	kvfree(channel->join);
	kfree(channel);
}

/*
 * The other side's watchers count too. Otherwise an outage would end the link
 * there alone, and fail the next process to use it here.
 */
bool tgw_link_in_use(struct tgw_link *link)
{
	const struct tgw_channel *channel = link->channel;
	bool submitted;

	lockdep_assert_held(&link->mutex);
	/* Pairs with tgw_link_put(): a watcher that has gone has sent its last. */
	if (atomic_read_acquire(&link->watchers) || link->peer_watching)
		return true;
	spin_lock(&link->lock);
	submitted = !list_empty(&link->submitted);
	spin_unlock(&link->lock);
	return submitted || !list_empty(&link->unacked) ||
	       !list_empty(&link->unsent) ||
	       (channel &&
		(channel->sinks.exposed != channel->sinks.revoked ||
		 channel->sources.started != channel->sources.finished));
}

/* For a link that is not in use. Its next watcher wakes it. */
void tgw_link_rest(struct tgw_link *link, struct tgw_batch *batch)
{
	tgw_link_detach(link, batch);
	link->state = TGW_LINK_RESTING;
	link->blank = true;
	link->failures = 0;
	link->refusals = 0;
	link->paths.crowded = false;
	tgw_paths_forgive(link);
	tgw_link_forget_later(link);
	tgw_link_announce(link);
}

/* Of random length, or both sides would always call each other at once. */
static void link_pause(struct tgw_link *link)
{
	u32 ms = FIRST_PAUSE_MS << min(link->failures++, MAX_PAUSE_DOUBLINGS);

	ms = ms / 2 + get_random_u32() % ms;
	mod_delayed_work(tgw_link_workqueue, &link->pause,
			 msecs_to_jiffies(ms));
}

static int link_connect(struct tgw_link *link)
{
	struct tgw_conn *conn;
	struct tgw_path path;
	int err;

	if (!tgw_path_choose(link, &path))
		return -ENETUNREACH;
	tgw_path_take(link, &path);
	conn = tgw_outlet_connect(path.outlet, &path.to);
	if (IS_ERR(conn)) {
		err = PTR_ERR(conn);
		tgw_path_strike(link, false);
	} else {
		err = tgw_link_attach(link, conn, &path);
		if (err)
			tgw_conn_close(conn);
	}
	tgw_outlet_put(path.outlet);
	return err;
}

static void link_step_unconnected(struct tgw_link *link,
				  struct tgw_batch *batch)
{
	if (link->state == TGW_LINK_BROKEN) {
		tgw_link_detach(link, batch);
		link_pause(link);
	}
	if (!tgw_link_in_use(link)) {
		if (link->state != TGW_LINK_RESTING)
			tgw_link_rest(link, batch);
		return;
	}
	link->state = TGW_LINK_DOWN;
	tgw_link_start_ticks(link);
	if (!delayed_work_pending(&link->pause) && link_connect(link))
		link_pause(link);
}

static void link_step_connected(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_conn *conn = link->channel->conn;
	int err = 0;

	if (unlikely(!READ_ONCE(link->channel->outlet->open))) {
		err = -EAGAIN;
	} else if (link->state != TGW_LINK_UP) {
		tgw_link_start_ticks(link);
		err = tgw_link_greet(link);
	} else if (unlikely(READ_ONCE(link->sever))) {
		WRITE_ONCE(link->sever, false);
		conn->ops->sever(conn);
	} else if (link->scout.conn && tgw_scout_take_over(link, batch)) {
		return;
	}
	if (err) {
		tgw_link_break(link, err);
		return;
	}

	if (link->state == TGW_LINK_UP)
		tgw_link_progress(link, batch);
	tgw_link_arm(link);
}

static void link_log_loss(const struct tgw_link *link)
{
	if (link->error != -ENETUNREACH && link->error != -ETIME &&
	    link->error != -EREMCHG)
		pr_info_ratelimited("lost the link to %pI6c: %pe\n",
				    &link->locator.ip, ERR_PTR(link->error));
}

/* Closing can take seconds when a host is dead, so the news goes out first. */
static void link_finish(struct tgw_link *link)
{
	struct tgw_host *host = link->host;
	TGW_DEFINE_BATCH(batch);

	mutex_lock(&link->mutex);
	link_log_loss(link);
	tgw_link_announce(link);
	link->state = link->channel ? TGW_LINK_BROKEN : TGW_LINK_DOWN;
	tgw_link_uncork(link, &batch);
	tgw_sinks_fail(link, &batch);
	host->upcalls->lost(link, link->error, &batch);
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
	cancel_delayed_work_sync(&link->idle);
	timer_delete_sync(&link->attendance.backstop);
	cancel_work(&link->work);
	tgw_link_unref(link);
	/* Fully ordered, as the wake-up needs; that only uses the address. */
	if (atomic_dec_and_test(&host->links))
		wake_up_var(&host->links);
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
	tgw_sinks_collect(link, &batch);
	if (link->channel && link->state != TGW_LINK_BROKEN)
		link_step_connected(link, &batch);
	else
		link_step_unconnected(link, &batch);
	tgw_link_announce(link);
	mutex_unlock(&link->mutex);
	tgw_batch_run(&batch);
}

static void link_end_pause(struct work_struct *work)
{
	tgw_link_kick(container_of(work, struct tgw_link, pause.work));
}

void tgw_link_init_work(struct tgw_link *link)
{
	tgw_link_init_attendance(link);
	INIT_WORK(&link->work, link_work);
	INIT_DELAYED_WORK(&link->pause, link_end_pause);
}
