// SPDX-License-Identifier: GPL-2.0-only
/* From a connection's events to frames. Nothing in a packet is trusted. */
#include "link/internal.h"

/* Events in one go, before senders and the caller's batch get their turn. */
#define PROGRESS_BUDGET 32
/* However slow the upcalls, the other side must hear from us. */
#define PROGRESS_JIFFIES 2

static void link_deliver(struct tgw_link *link, const void *bytes, u32 length,
			 struct tgw_batch *batch)
{
	link->received++;
	WRITE_ONCE(link->attendance.arrivals, link->attendance.arrivals + 1);
	link->counters.frames_received++;
	link->host->upcalls->frame(link, bytes, length, batch);
}

static int link_join(struct tgw_link *link, const struct tgw_record *record,
		     struct tgw_batch *batch)
{
	struct tgw_channel *channel = link->channel;
	u32 length = le16_to_cpu(record->length);

	if (!length || length > channel->join_length - channel->joined)
		return -EPROTO;
	memcpy(channel->join + channel->joined, record->body, length);
	channel->joined += length;
	if (channel->joined == channel->join_length) {
		link_deliver(link, channel->join, channel->joined, batch);
		kvfree(channel->join);
		channel->join = NULL;
		channel->join_length = 0;
		channel->joined = 0;
	}
	return 0;
}

static int link_take_frame(struct tgw_link *link,
			   const struct tgw_record *record,
			   struct tgw_batch *batch)
{
	u32 length = le32_to_cpu(record->value);

	if (link->channel->join_length || length > TGW_FRAME_MAX)
		return -EPROTO;
	if (le16_to_cpu(record->length) == length) {
		link_deliver(link, record->body, length, batch);
		return 0;
	}
	link->channel->join = kvmalloc(length, GFP_KERNEL);
	if (!link->channel->join)
		return -ENOMEM;
	link->channel->join_length = length;
	return link_join(link, record, batch);
}

static int link_take_record(struct tgw_link *link,
			    const struct tgw_record *record,
			    struct tgw_batch *batch)
{
	switch (le16_to_cpu(record->type)) {
	case TGW_RECORD_FRAME:
		return link_take_frame(link, record, batch);
	case TGW_RECORD_MORE:
		if (le32_to_cpu(record->value) != link->channel->joined)
			return -EPROTO;
		return link_join(link, record, batch);
	case TGW_RECORD_PULL:
		return tgw_sources_demand(link, record);
	case TGW_RECORD_DONE:
		return tgw_sinks_done(link, record, batch);
	case TGW_RECORD_READY:
		return tgw_sinks_ready(link, record, batch);
	case TGW_RECORD_RAILS:
		return tgw_paths_learn(link, record);
	default:
		return -EPROTO;
	}
}

static int link_take_header(struct tgw_link *link,
			    const struct tgw_packet_header *header)
{
	struct tgw_channel *channel = link->channel;
	u32 credits = le32_to_cpu(header->credits);
	u32 flags = le32_to_cpu(header->flags);

	if (le32_to_cpu(header->sent) != link->received ||
	    credits > TGW_CREDITS_MAX - channel->credits ||
	    flags & ~TGW_PACKET_FLAGS)
		return -EPROTO;
	channel->credits += credits;
	link->peer_watching = flags & TGW_PACKET_WATCHING;
	if (flags & TGW_PACKET_PING)
		channel->pinged = true;
	if (flags & TGW_PACKET_PONG)
		tgw_link_answered(link);
	return tgw_link_acknowledge(link, le32_to_cpu(header->received));
}

static int link_take_packet(struct tgw_link *link, struct tgw_arrival *packet,
			    struct tgw_batch *batch)
{
	const struct tgw_packet_header *header;
	int err;

	link->counters.packets_received++;
	link->silence = 0;
	link->blank = false;
	header = tgw_packet_take(packet, sizeof(*header));
	err = header ? link_take_header(link, header) : -EPROTO;
	while (!err && packet->length) {
		const struct tgw_record *record = tgw_record_take(packet);

		err = record ? link_take_record(link, record, batch) : -EPROTO;
	}
	/* After the upcalls, which may have added the first watcher. */
	tgw_link_start_ticks(link);
	return err;
}

/* Returns the event, or an error for tgw_link_break(). */
static int link_take_event(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_conn *conn = link->channel->conn;
	struct tgw_arrival packet;
	int event = conn->ops->poll(conn, &packet);

	switch (event) {
	case TGW_CONN_PACKET:
		return link_take_packet(link, &packet, batch) ?: event;
	case TGW_CONN_SENT:
		tgw_link_uncork(link, batch);
		break;
	case TGW_CONN_WRITTEN:
		link->stuck_connections = 0;
		tgw_sources_written(link, batch);
		break;
	case TGW_CONN_REVOKED:
		link->stuck_connections = 0;
		tgw_sinks_revoked(link, batch);
		break;
	}
	return event;
}

/* For a link that is up. */
void tgw_link_progress(struct tgw_link *link, struct tgw_batch *batch)
{
	unsigned long deadline = jiffies + PROGRESS_JIFFIES;
	unsigned int count = 0;
	int event;

	lockdep_assert_held(&link->mutex);
	while ((event = link_take_event(link, batch)) > TGW_CONN_IDLE) {
		if (++count == PROGRESS_BUDGET ||
		    time_after(jiffies, deadline)) {
			tgw_link_kick(link);
			break;
		}
	}
	if (event < 0)
		tgw_link_break(link, event);
	else
		tgw_link_transmit(link, batch);
}
