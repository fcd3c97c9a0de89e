// SPDX-License-Identifier: GPL-2.0-only
/*
 * From frames to packets.
 *
 * A frame is submitted, then unsent once it is to go as soon as credits allow,
 * then unacked until the other side's count of frames has passed it.
 *
 * In a dialogue each frame is acknowledged by the reply, and goes out at once
 * with no completion. A frame that follows unacknowledged ones is taken for a
 * stream: its packet asks for a completion, and until that comes the link is
 * corked, so that later frames come to share packets.
 */
#include <linux/slab.h>

#include "link/internal.h"

/* So much makes full packets, and gains nothing by waiting. */
#define CORK_LIMIT SZ_32K
/* Half a million that are not acknowledged. */
#define MAX_REFUSAL_BYTES SZ_16M

struct tgw_link_switches tgw_link_switches;

void tgw_link_schedule(struct tgw_link *link, struct tgw_batch *batch)
{
	if (tgw_batch_add(batch, &link->task)) {
		kref_get(&link->refs);
		WRITE_ONCE(link->scheduled_at, jiffies);
	} else if (time_after(jiffies, READ_ONCE(link->scheduled_at) + 1)) {
		/* The thread whose batch has it may be throttled by its cgroup. */
		tgw_link_kick_unless_lost(link);
	}
}

/* The mutex is held while a connection closes, which can take seconds. */
static void link_transmit_or_kick(struct tgw_link *link,
				  struct tgw_batch *batch)
{
	if (READ_ONCE(link->state) == TGW_LINK_UP &&
	    !mutex_lock_killable(&link->mutex)) {
		tgw_link_transmit(link, batch);
		mutex_unlock(&link->mutex);
		return;
	}
	tgw_link_kick_unless_lost(link);
}

void tgw_link_run_task(struct tgw_task *task, struct tgw_batch *batch)
{
	struct tgw_link *link = container_of(task, struct tgw_link, task);

	if (!tgw_link_error(link))
		link_transmit_or_kick(link, batch);
	tgw_link_unref(link);
}

static bool link_may_wait(const struct tgw_link *link)
{
	lockdep_assert_held(&link->lock);
	return link->corked && link->submitted_bytes < CORK_LIMIT;
}

void tgw_link_send(struct tgw_link *link, struct tgw_frame *frame,
		   struct tgw_batch *batch)
{
	bool wait;

	spin_lock(&link->lock);
	if (unlikely(link->error)) {
		spin_unlock(&link->lock);
		kvfree(frame);
		return;
	}
	list_add_tail(&frame->node, &link->submitted);
	link->taken++;
	link->submitted_bytes += tgw_record_size(frame->length);
	wait = link_may_wait(link);
	spin_unlock(&link->lock);

	if (!wait)
		tgw_link_schedule(link, batch);
}

static bool link_settle(const struct tgw_link *link, struct tgw_debt *debt)
{
	lockdep_assert_held(&link->lock);
	if ((long)(READ_ONCE(link->delivered) - debt->since) < 0)
		return false;
	*debt = (struct tgw_debt){ .since = link->taken };
	return true;
}

bool tgw_link_settle(struct tgw_link *link, struct tgw_debt *debt)
{
	bool settled;

	spin_lock(&link->lock);
	settled = link_settle(link, debt);
	spin_unlock(&link->lock);
	return settled;
}

void tgw_link_send_refusal(struct tgw_link *link, struct tgw_frame *frame,
			   struct tgw_batch *batch)
{
	struct tgw_debt *debt = &link->refusals_queued;
	bool fits;

	spin_lock(&link->lock);
	fits = debt->bytes < MAX_REFUSAL_BYTES || link_settle(link, debt);
	if (fits)
		debt->bytes += frame->length;
	spin_unlock(&link->lock);

	if (fits)
		tgw_link_send(link, frame, batch);
	else
		kvfree(frame);
}

bool tgw_link_add_lookout(struct tgw_link *link, struct tgw_lookout *lookout)
{
	bool added;

	if (!READ_ONCE(link->corked))
		return false;
	spin_lock(&link->lock);
	added = link->corked;
	if (added)
		list_add_tail(&lookout->node, &link->lookouts);
	spin_unlock(&link->lock);
	return added;
}

static void link_cork(struct tgw_link *link)
{
	spin_lock(&link->lock);
	WRITE_ONCE(link->corked, true);
	spin_unlock(&link->lock);
}

/* The caller then transmits, or leaves that to the next connection. */
void tgw_link_uncork(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_lookout *lookout, *next;
	LIST_HEAD(lookouts);

	lockdep_assert_held(&link->mutex);
	spin_lock(&link->lock);
	WRITE_ONCE(link->corked, false);
	list_splice_init(&link->lookouts, &lookouts);
	spin_unlock(&link->lock);

	list_for_each_entry_safe(lookout, next, &lookouts, node) {
		list_del_init(&lookout->node);
		lookout->run(lookout, batch);
	}
}

static void link_take_submitted(struct tgw_link *link, bool urgent)
{
	spin_lock(&link->lock);
	if (urgent || !link_may_wait(link)) {
		list_splice_tail_init(&link->submitted, &link->unsent);
		link->submitted_bytes = 0;
	}
	spin_unlock(&link->lock);
}

/* A switch holds one more than the offset of the byte to invert. */
static void corrupt(atomic_t *where, u8 *bytes, u32 length)
{
	u32 position;

	if (!IS_ENABLED(CONFIG_TAGWIRE_TEST_HOOKS))
		return;
	position = atomic_read(where);
	if (unlikely(position) && position <= length && atomic_xchg(where, 0))
		bytes[position - 1] ^= 0xff;
}

/* Returns whether the frame's last byte is in. */
static bool link_add_frame(struct tgw_channel *channel,
			   struct tgw_packet *packet,
			   const struct tgw_frame *frame)
{
	const u32 overhead = sizeof(struct tgw_record);
	u32 capacity = packet->size - sizeof(struct tgw_packet_header);
	u32 room = packet->size - packet->length;
	u32 length = frame->length - channel->cut;
	u8 *body;

	if (tgw_record_size(length) > room) {
		/* Joining costs a copy, so cut only what fits no packet. */
		if (room <= overhead ||
		    tgw_record_size(frame->length) <= capacity)
			return false;
		length = room - overhead;
	}
	body = tgw_packet_add(packet,
			      channel->cut ? TGW_RECORD_MORE : TGW_RECORD_FRAME,
			      length, channel->cut ?: frame->length);
	memcpy(body, frame->bytes + channel->cut, length);
	if (!channel->cut)
		corrupt(&tgw_link_switches.corrupt_frame, body, length);

	channel->cut += length;
	if (channel->cut < frame->length)
		return false;
	channel->cut = 0;
	return true;
}

static void link_count_as_sent(struct tgw_link *link, struct tgw_frame *frame)
{
	list_move_tail(&frame->node, &link->unacked);
	link->sent++;
	link->rewound -= !!link->rewound;
}

static void link_add_frames(struct tgw_link *link, struct tgw_packet *packet)
{
	struct tgw_frame *frame, *next;

	list_for_each_entry_safe(frame, next, &link->unsent, node) {
		if (!link_add_frame(link->channel, packet, frame))
			break;
		link_count_as_sent(link, frame);
		link->counters.frames_sent++;
	}
}

static void link_add_header(struct tgw_link *link, struct tgw_packet *packet)
{
	struct tgw_packet_header *header = packet->bytes;
	struct tgw_channel *channel = link->channel;
	u32 flags = channel->pinged ? TGW_PACKET_PONG : 0;

	if (channel->ping) {
		flags |= TGW_PACKET_PING;
		channel->asked_at = channel->asked_at ?: ktime_get();
	}
	if (atomic_read(&link->watchers))
		flags |= TGW_PACKET_WATCHING;
	header->sent = cpu_to_le32(link->sent);
	header->received = cpu_to_le32(link->received);
	header->credits = cpu_to_le32(channel->conn->fresh);
	header->flags = cpu_to_le32(flags);
	packet->length = sizeof(*header);

	channel->conn->fresh = 0;
	channel->credits--;
	channel->ping = false;
	channel->pinged = false;
}

static bool link_has_rail_news(const struct tgw_link *link)
{
	return link->channel->rails_version !=
	       READ_ONCE(link->host->rails_version);
}

static int link_send_packet(struct tgw_link *link, void *buffer, bool streaming)
{
	struct tgw_channel *channel = link->channel;
	struct tgw_packet packet = { buffer, 0, channel->packet_size };
	bool report = streaming && !link->corked && !list_empty(&link->unsent);

	link_add_header(link, &packet);
	if (unlikely(link_has_rail_news(link))) {
		tgw_paths_tell(link, &packet);
		link->scout.backoff = 0;
	}
	tgw_sources_fill(link, &packet);
	tgw_sinks_fill(link, &packet);
	link_add_frames(link, &packet);
	corrupt(&tgw_link_switches.corrupt_packet, buffer, packet.length);

	link->counters.packets_sent++;
	if (packet.length == sizeof(struct tgw_packet_header))
		link->counters.empty_packets_sent++;
	if (report)
		link_cork(link);
	return channel->conn->ops->send(channel->conn, packet.length, report);
}

/* Whether a packet is due, frames or none. */
static bool link_must_speak(const struct tgw_link *link)
{
	const struct tgw_channel *channel = link->channel;

	return channel->ping || channel->pinged || link_has_rail_news(link) ||
	       channel->conn->fresh >= channel->conn->depth / 2 ||
	       tgw_sinks_have_records(link) || tgw_sources_have_records(link);
}

/* The last credit goes only with a grant, so both sides never run out. */
static bool channel_has_credit(const struct tgw_channel *channel)
{
	return channel->credits > (channel->conn->fresh ? 0 : 1);
}

/*
 * Once a frame is out, a link that the other side has lost meanwhile must fail its
 * new users too. So after a long pause, frames wait for the answer to a PING.
 */
static bool link_may_send_frames(struct tgw_link *link)
{
	if (likely(!link->blank))
		return true;
	if (list_empty(&link->submitted))
		return false;
	if (time_before(jiffies, link->doubted_from))
		link->blank = false;
	else if (!link->channel->asked_at)
		link->channel->ping = true;
	return !link->blank;
}

static int link_send_packets(struct tgw_link *link)
{
	struct tgw_conn *conn = link->channel->conn;
	bool streaming = !list_empty(&link->unacked);
	int err = 0;

	if (link_may_send_frames(link))
		link_take_submitted(link, link_must_speak(link));
	while (!err && channel_has_credit(link->channel) &&
	       (!list_empty(&link->unsent) || link_must_speak(link))) {
		void *buffer = conn->ops->buffer(conn);

		if (!buffer)
			break;
		err = link_send_packet(link, buffer, streaming);
		tgw_link_start_ticks(link);
	}
	return err;
}

/* Our own PULLs go first: behind a write they would leave the other way idle. */
static int link_send_all(struct tgw_link *link, struct tgw_batch *batch)
{
	int err = tgw_sinks_start(link, batch), more;

	if (!err && tgw_sinks_have_records(link))
		err = link_send_packets(link);
	for (more = 1; !err && more;) {
		more = tgw_sources_serve(link, batch);
		err = more < 0 ? more : link_send_packets(link);
	}
	return err;
}

/* Sends all that can go now. */
void tgw_link_transmit(struct tgw_link *link, struct tgw_batch *batch)
{
	int err;

	lockdep_assert_held(&link->mutex);
	tgw_sinks_collect(link, batch);
	if (link->state != TGW_LINK_UP)
		return;
	err = link_send_all(link, batch) ?: tgw_conn_flush(link->channel->conn);
	if (err)
		tgw_link_break(link, err);
}

static struct tgw_frame *first_frame(struct list_head *frames)
{
	return list_first_entry(frames, struct tgw_frame, node);
}

static void free_first_frame(struct list_head *frames)
{
	struct tgw_frame *frame = first_frame(frames);

	list_del(&frame->node);
	kvfree(frame);
}

int tgw_link_acknowledge(struct tgw_link *link, u32 received)
{
	if (received - link->acked > link->sent - link->acked)
		return -EPROTO;
	if (received != link->acked)
		link->fruitless = 0;
	WRITE_ONCE(link->delivered, link->delivered + (received - link->acked));
	for (; link->acked != received; link->acked++)
		free_first_frame(&link->unacked);
	return 0;
}

/* Makes all go again that the other side has not @received. */
int tgw_link_rewind(struct tgw_link *link, u32 received)
{
	int err;

	/* The count in an offer from a twin link may have taken us too far back. */
	while (received - link->sent - 1 < link->rewound)
		link_count_as_sent(link, first_frame(&link->unsent));
	err = tgw_link_acknowledge(link, received);
	if (err)
		return err;
	link->counters.frames_replayed += link->sent - link->acked;
	link->rewound += link->sent - link->acked;
	link->sent = link->acked;
	list_splice_init(&link->unacked, &link->unsent);
	return 0;
}

void tgw_link_purge(struct tgw_link *link)
{
	link_take_submitted(link, true);
	list_splice_init(&link->unacked, &link->unsent);
	while (!list_empty(&link->unsent))
		free_first_frame(&link->unsent);
}
