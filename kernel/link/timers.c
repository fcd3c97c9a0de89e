// SPDX-License-Identifier: GPL-2.0-only
/*
 * What time does to a link. While it is in use, ticks send keepalives and give up
 * a silent host. While it is not, it goes to rest, and then is forgotten.
 */
#include <linux/moduleparam.h>

#include "link/internal.h"

/* A tick is a tenth of the timeout; giving up after nine leaves timers slack. */
#define TICKS_PER_TIMEOUT 10
#define TICKS_TO_GIVE_UP 9
#define TICKS_TO_PING 2
#define TICKS_TO_REPLACE 4
#define TICKS_PER_REPLACEMENT 2
#define TICKS_FOR_A_WINDOW 30
/* However short the timeout. */
#define MS_FOR_A_WINDOW (30 * MSEC_PER_SEC)
#define MAX_STUCK_CONNECTIONS 3

static unsigned int link_timeout_ms = 10 * MSEC_PER_SEC;
static unsigned int link_idle_ms = 300 * MSEC_PER_SEC;

static int set_timeout(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 100, 3600 * MSEC_PER_SEC);
}

static int set_idle(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 100, INT_MAX);
}

static const struct kernel_param_ops timeout_ops = {
	.set = set_timeout,
	.get = param_get_uint,
};

static const struct kernel_param_ops idle_ops = {
	.set = set_idle,
	.get = param_get_uint,
};

module_param_cb(link_timeout_ms, &timeout_ops, &link_timeout_ms, 0644);
MODULE_PARM_DESC(link_timeout_ms,
		 "Milliseconds within which a silent host is given up (10000)");
module_param_cb(link_idle_ms, &idle_ops, &link_idle_ms, 0644);
MODULE_PARM_DESC(link_idle_ms,
		 "Milliseconds after which an unused link is closed (300000)");

static u32 tick_ms(void)
{
	return READ_ONCE(link_timeout_ms) / TICKS_PER_TIMEOUT;
}

void tgw_link_start_ticks(struct tgw_link *link)
{
	if (!delayed_work_pending(&link->tick))
		queue_delayed_work(tgw_link_workqueue, &link->tick,
				   msecs_to_jiffies(tick_ms()));
}

/* Since the first PING that has had no answer. */
u32 tgw_link_silence_ms(const struct tgw_link *link)
{
	u32 ticks = READ_ONCE(link->silence);

	return ticks > TICKS_TO_PING ? (ticks - TICKS_TO_PING) * tick_ms() : 0;
}

/*
 * A connection can die without an error: in Linux 6.1, an rxe queue pair whose
 * request has failed sends nothing more and completes nothing.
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

static int link_silent_error(struct tgw_link *link)
{
	if (!tgw_paths_count(link))
		return -ENETUNREACH;
	if (!link->peer_epoch || link->blank)
		return -EHOSTUNREACH;
	return link->refusals ? -ECONNRESET : -EHOSTDOWN;
}

/* On a slow path a window may take many ticks, and packets wait behind it. */
static void link_notice_bulk(struct tgw_link *link)
{
	struct tgw_conn *conn = link->channel->conn;

	if (conn->bulk_arrived && link->silence) {
		link->silence = 0;
		link->channel->ping = true;
		tgw_link_kick(link);
	}
	conn->bulk_arrived = false;
}

/* A host that talks, but leaves a window unfinished, must not keep pages pinned. */
static bool link_bulk_is_stuck(struct tgw_link *link)
{
	struct tgw_source_windows *sources;
	struct tgw_sink_windows *sinks;

	if (link->state != TGW_LINK_UP)
		return false;
	sources = &link->channel->sources;
	sinks = &link->channel->sinks;
	sources->stuck += sources->started != sources->finished;
	sinks->stuck += sinks->exposed != sinks->revoked;
	return max(sources->stuck, sinks->stuck) >=
	       max_t(u32, TICKS_FOR_A_WINDOW, MS_FOR_A_WINDOW / tick_ms());
}

static void link_count_silence(struct tgw_link *link)
{
	if (link->state == TGW_LINK_UP)
		link_notice_bulk(link);
	if (++link->silence >= TICKS_TO_GIVE_UP) {
		tgw_link_lose(link, link_silent_error(link));
		return;
	}
	if (link_bulk_is_stuck(link)) {
		tgw_link_break(link, -ETIMEDOUT);
		if (++link->stuck_connections == MAX_STUCK_CONNECTIONS)
			tgw_link_lose(link, -EHOSTDOWN);
	} else if (link_should_start_over(link)) {
		tgw_link_break(link, -ETIMEDOUT);
	} else if (link->state == TGW_LINK_UP) {
		if (link->silence >= TICKS_TO_PING) {
			link->channel->ping = true;
			tgw_link_kick(link);
		}
		tgw_scout_tick(link);
	} else if (link->channel &&
		   time_after(jiffies, link->channel->deadline)) {
		tgw_link_break(link, -ETIMEDOUT);
	}
	tgw_link_start_ticks(link);
}

static void link_idle_for(struct tgw_link *link, u32 ms)
{
	link->silence = 0;
	mod_delayed_work(tgw_link_workqueue, &link->idle, msecs_to_jiffies(ms));
}

/* Until then, the other side may come back for what it sent as we closed. */
void tgw_link_forget_later(struct tgw_link *link)
{
	link_idle_for(link, READ_ONCE(link_timeout_ms));
}

/* Counting ticks, not time, keeps a pause of this host from ending its links. */
static void link_tick(struct work_struct *work)
{
	struct tgw_link *link = container_of(work, struct tgw_link, tick.work);

	mutex_lock(&link->mutex);
	if (tgw_link_error(link))
		goto unlock;
	if (tgw_link_in_use(link)) {
		link_count_silence(link);
	} else if (link->state == TGW_LINK_UP) {
		tgw_scout_recall(link);
		link->blank = true;
		link->doubted_from =
			jiffies +
			msecs_to_jiffies(TICKS_TO_REPLACE * tick_ms());
		link_idle_for(link, READ_ONCE(link_idle_ms));
	} else if (link->state == TGW_LINK_RESTING) {
		tgw_link_forget_later(link);
	} else {
		/* Its work will put it to rest. */
		if (link->channel)
			link->state = TGW_LINK_BROKEN;
		tgw_link_kick(link);
	}
unlock:
	mutex_unlock(&link->mutex);
}

/* The table's lock keeps a new watcher from finding it meanwhile. */
static void link_forget(struct tgw_link *link)
{
	mutex_lock(&tgw_links_lock);
	if (!tgw_link_in_use(link))
		tgw_link_lose(link, -ETIME);
	mutex_unlock(&tgw_links_lock);
}

/* Any use since this was set has started the ticks, and their end sets it again. */
static void link_end_idle(struct work_struct *work)
{
	struct tgw_link *link = container_of(work, struct tgw_link, idle.work);
	TGW_DEFINE_BATCH(batch);

	mutex_lock(&link->mutex);
	/* It was set anew if the other side hung up while this waited for the mutex. */
	if (tgw_link_error(link) || delayed_work_pending(&link->tick) ||
	    delayed_work_pending(&link->idle))
		goto unlock;
	if (link->state == TGW_LINK_RESTING)
		link_forget(link);
	else if (!tgw_link_in_use(link))
		tgw_link_rest(link, &batch);
unlock:
	mutex_unlock(&link->mutex);
	tgw_batch_run(&batch);
}

void tgw_link_init_timers(struct tgw_link *link)
{
	INIT_DELAYED_WORK(&link->tick, link_tick);
	INIT_DELAYED_WORK(&link->idle, link_end_idle);
}
