// SPDX-License-Identifier: GPL-2.0-only
/* Describing a link, on request and when it changes. */
#include "link/internal.h"

BLOCKING_NOTIFIER_HEAD(tgw_link_events);

static const char *const state_names[] = {
	[TGW_LINK_DOWN] = "down",	  [TGW_LINK_CONNECTING] = "connecting",
	[TGW_LINK_GREETING] = "greeting", [TGW_LINK_UP] = "up",
	[TGW_LINK_BROKEN] = "broken",	  [TGW_LINK_RESTING] = "resting",
};

static enum tgw_link_status link_status(const struct tgw_link *link)
{
	enum tgw_link_state state = READ_ONCE(link->state);

	if (tgw_link_error(link))
		return TGW_LINK_STATUS_LOST;
	if (state == TGW_LINK_UP)
		return TGW_LINK_STATUS_UP;
	if (state == TGW_LINK_RESTING)
		return TGW_LINK_STATUS_RESTING;
	return READ_ONCE(link->peer_epoch) && !READ_ONCE(link->blank) ?
		       TGW_LINK_STATUS_RECONNECTING :
		       TGW_LINK_STATUS_CONNECTING;
}

static void link_read_gauges(struct tgw_link *link)
{
	const struct tgw_channel *channel = link->channel;
	struct tgw_link_gauges *gauges = &link->gauges;
	struct tgw_conn_gauges own = {};

	lockdep_assert_held(&link->mutex);
	if (channel && channel->conn->ops->measure)
		channel->conn->ops->measure(channel->conn, &own);
	*gauges = (struct tgw_link_gauges){
		.rtt_us = own.rtt_us ?: link->rtt_us,
		.resends = link->counters.resends + own.resends,
	};
	if (channel) {
		gauges->ifindex = channel->outlet->rail->config.ifindex;
		gauges->transport = channel->outlet->id;
		gauges->credits = channel->credits;
	}
}

static void link_fill_report(const struct tgw_link *link,
			     struct tgw_link_report *report)
{
	lockdep_assert_held(&tgw_links_lock);
	*report = (struct tgw_link_report){
		.net = link->host->net,
		.incarnation = link->incarnation,
		.epoch = READ_ONCE(link->epoch),
		.locator = link->locator,
		.status = link_status(link),
		.state = state_names[READ_ONCE(link->state)],
		.error = tgw_link_error(link),
		.watchers = atomic_read(&link->watchers),
		.unacked = READ_ONCE(link->sent) - READ_ONCE(link->acked),
		.silence_ms = tgw_link_silence_ms(link),
		.gauges = link->gauges,
		/* Each is a word, and may be a moment old. */
		.counters = data_race(link->counters),
	};
}

/* Needs tgw_links_lock instead of the mutex. */
void tgw_link_describe(struct tgw_link *link, struct tgw_link_report *report)
{
	/* Against the order of the locks, so it can only be tried. */
	if (mutex_trylock(&link->mutex)) {
		link_read_gauges(link);
		mutex_unlock(&link->mutex);
	}
	link_fill_report(link, report);
}

/* Does nothing unless the status has changed. */
void tgw_link_announce(struct tgw_link *link)
{
	struct tgw_link_report report;

	if (likely(link_status(link) == link->announced))
		return;
	mutex_lock(&tgw_links_lock);
	link_read_gauges(link);
	link_fill_report(link, &report);
	mutex_unlock(&tgw_links_lock);
	link->announced = report.status;
	blocking_notifier_call_chain(&tgw_link_events, 0, &report);
}
