// SPDX-License-Identifier: GPL-2.0-only
/*
 * The exchange of HELLOs, which decides whether a new connection resumes a
 * link, ends it, or gives way to another.
 */
#include "link/internal.h"

static int hello_take_options(struct tgw_link *link,
			      const struct tgw_arrival *packet)
{
	struct tgw_arrival rest = tgw_hello_options(*packet);
	const struct tgw_record *option;
	int err = 0;

	while (!err && (option = tgw_record_take(&rest)))
		if (le16_to_cpu(option->type) == TGW_RECORD_RAILS)
			err = tgw_paths_learn(link, option);
	return err;
}

static int hello_send(struct tgw_link *link, enum tgw_verdict verdict,
		      u32 flags)
{
	struct tgw_channel *channel = link->channel;
	struct tgw_conn *conn = channel->conn;
	struct tgw_greeter *greeter = &channel->greeter;
	struct tgw_packet packet;
	struct tgw_hello *hello;

	hello = tgw_greeter_start(greeter, verdict, &packet);
	if (!hello)
		return -ENOMEM;
	hello->port = channel->outlet->rail->config.locator.port;
	hello->serial = cpu_to_le32(++link->serial);
	hello->peer_incarnation = cpu_to_le64(link->incarnation);
	hello->epoch = cpu_to_le64(link->epoch);
	hello->peer_epoch = cpu_to_le64(link->peer_epoch);
	hello->received = cpu_to_le32(link->received);
	hello->packet_size = cpu_to_le32(conn->packet_size);
	/* One buffer is for the other side's HELLO, and one for its challenge. */
	hello->credits = cpu_to_le32(conn->fresh - 1 - greeter->challenged);
	conn->fresh = 0;
	hello->flags = cpu_to_le32(flags | (tgw_link_is_crowded(link) ?
						    TGW_HELLO_CROWDED :
						    0));
	tgw_paths_tell(link, &packet);
	return tgw_greeter_send(greeter, &packet);
}

/* Our own connection has come up, or our challenge has had its answer. */
int tgw_link_offer(struct tgw_link *link)
{
	link->channel->deadline = jiffies + TGW_WIRE_UP_STEP;
	if (tgw_greeter_must_challenge(&link->channel->greeter))
		return tgw_greeter_challenge(&link->channel->greeter);
	link->state = TGW_LINK_GREETING;
	link->channel->asked_at = ktime_get();
	return hello_send(link, TGW_VERDICT_OFFER,
			  tgw_paths_have_ud(link) ? TGW_HELLO_HAS_UD : 0);
}

/*
 * The other side has lost or forgotten a link that was unused here. All that is queued
 * is new and has never been sent, so it can go in another epoch.
 */
static bool link_restart(struct tgw_link *link)
{
	if (!link->blank || !link->peer_epoch)
		return false;
	WRITE_ONCE(link->epoch, tgw_random_id());
	link->peer_epoch = 0;
	link->sent = 0;
	link->acked = 0;
	link->received = 0;
	return true;
}

/* Goes on from the first frame that the other side lacks. */
static int link_resume(struct tgw_link *link, const struct tgw_arrival *packet)
{
	const struct tgw_hello *hello = packet->bytes;
	struct tgw_channel *channel = link->channel;
	u32 packet_size = min3(le32_to_cpu(hello->packet_size),
			       channel->conn->packet_size, (u32)U16_MAX);
	bool again = link->met;
	int err = tgw_link_rewind(link, le32_to_cpu(hello->received)) ?:
			  hello_take_options(link, packet)	      ?:
			  tgw_link_meet(link);

	if (err)
		return err;
	channel->packet_size = ALIGN_DOWN(packet_size, TGW_WIRE_ALIGN);
	channel->credits = le32_to_cpu(hello->credits);
	/* It may have hung up because it no longer watches, and has not said so. */
	channel->ping = link->peer_watching;

	link->counters.reconnects += again;
	link->peer_epoch = le64_to_cpu(hello->epoch);
	link->peer_serial = le32_to_cpu(hello->serial);
	link->paths.crowded = le32_to_cpu(hello->flags) & TGW_HELLO_CROWDED;
	if (link->fruitless < TGW_FRUITLESS_TO_STRIKE)
		tgw_paths_forgive(link);
	link->blank = false;
	link->failures = 0;
	link->refusals = 0;
	link->silence = 0;
	link->state = TGW_LINK_UP;
	tgw_link_start_ticks(link);
	return 0;
}

static bool epoch_differs(u64 known, u64 other)
{
	return known && known != other;
}

/*
 * A stranger is like a host that does not allow ours. With a key, so is whoever
 * fails before the proof, or anybody could end a link by answering its reconnect.
 */
static int hello_error(const struct tgw_link *link, int err)
{
	bool unproven = link->channel->greeter.keyed && link->peer_epoch &&
			(err == -EPROTO || err == -EPROTONOSUPPORT);

	return unproven || err == -EKEYREJECTED ? -ECONNREFUSED : err;
}

static int link_take_answer(struct tgw_link *link, struct tgw_arrival *packet)
{
	const struct tgw_hello *answer =
		tgw_greeter_take(&link->channel->greeter, packet);

	if (IS_ERR(answer))
		return hello_error(link, PTR_ERR(answer));
	if (!answer)
		return tgw_link_offer(link);

	switch (le16_to_cpu(answer->verdict)) {
	case TGW_VERDICT_ACCEPT:
		break;
	case TGW_VERDICT_AGAIN:
		link->paths.crowded = le32_to_cpu(answer->flags) &
				      TGW_HELLO_CROWDED;
		return -EAGAIN;
	case TGW_VERDICT_RESET:
		if (le64_to_cpu(answer->incarnation) == link->incarnation &&
		    link_restart(link))
			return -EAGAIN;
		return -ESTALE;
	case TGW_VERDICT_VERSION:
		return -EPROTONOSUPPORT;
	default:
		return -EPROTO;
	}

	if (le64_to_cpu(answer->incarnation) != link->incarnation ||
	    le64_to_cpu(answer->peer_epoch) != link->epoch ||
	    epoch_differs(link->peer_epoch, le64_to_cpu(answer->epoch)))
		return -EPROTO;
	tgw_link_answered(link);
	return link_resume(link, packet);
}

/* Takes our own connection as far as it can go. Errors are tgw_link_break()'s. */
int tgw_link_greet(struct tgw_link *link)
{
	struct tgw_conn *conn = link->channel->conn;
	struct tgw_arrival packet;
	int event = conn->ops->poll(conn, &packet);

	switch (event) {
	case TGW_CONN_UP:
		return tgw_link_offer(link);
	case TGW_CONN_PACKET:
		return link_take_answer(link, &packet);
	case TGW_CONN_IDLE:
		return tgw_conn_flush(conn);
	default:
		return hello_error(link, min(event, 0));
	}
}

/* What to answer to the other host's @offer, which came by @path. */
enum tgw_verdict tgw_link_judge(struct tgw_link *link,
				const struct tgw_hello *offer,
				const struct tgw_path *path)
{
	if (epoch_differs(le64_to_cpu(offer->peer_epoch), link->epoch))
		return TGW_VERDICT_RESET;
	if (tgw_link_error(link) || tgw_link_held_back(link))
		return TGW_VERDICT_AGAIN;

	/* It has lost this link. Its next offer will find our successor. */
	if (epoch_differs(link->peer_epoch, le64_to_cpu(offer->epoch))) {
		if (offer->peer_epoch || !link_restart(link)) {
			tgw_link_lose(link, -ECONNRESET);
			return TGW_VERDICT_AGAIN;
		}
		/* Our own offer, if one is out, names the old epochs. */
		if (link->channel)
			tgw_link_break(link, -EAGAIN);
	}
	if (path->outlet->id == TGW_TRANSPORT_RC && tgw_link_is_crowded(link) &&
	    le32_to_cpu(offer->flags) & TGW_HELLO_HAS_UD)
		return TGW_VERDICT_AGAIN;
	/* Overtaken by a later HELLO, so its count of frames is out of date. */
	if (link->peer_epoch &&
	    (s32)(le32_to_cpu(offer->serial) - link->peer_serial) <= 0)
		return TGW_VERDICT_AGAIN;
	/* From a twin of the link that has since met us; see table.c. */
	if (!offer->peer_epoch && (link->received || link->acked))
		return TGW_VERDICT_AGAIN;
	/*
	 * Of two offers that cross, the higher incarnation's stands, unless it has
	 * gone to a place that some process made up.
	 */
	if (link->state == TGW_LINK_GREETING &&
	    (link->met || tgw_locator_equal(&link->locator, &path->to)) &&
	    link->host->incarnation > link->incarnation)
		return TGW_VERDICT_AGAIN;
	return TGW_VERDICT_ACCEPT;
}

/* Answers @offer, which came on the connection that is now attached. */
int tgw_link_accept(struct tgw_link *link, const struct tgw_arrival *offer)
{
	return link_resume(link, offer) ?:
					  hello_send(link, TGW_VERDICT_ACCEPT, 0);
}
