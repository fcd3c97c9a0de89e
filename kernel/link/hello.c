// SPDX-License-Identifier: GPL-2.0-only
/*
 * The exchange of HELLOs, which decides whether a new connection resumes a
 * link, ends it, or gives way to another.
 */
#include <net/sock.h>

#include "link/internal.h"

/* The magic and the versions. */
#define HELLO_PREAMBLE offsetof(struct tgw_hello, verdict)
/* With fewer, granting credits would use up as many as it gives. */
#define MIN_CREDITS 3

/* Returns @real, unless a test has asked for another. */
static u16 our_version(u16 real)
{
	return READ_ONCE(tgw_link_switches.wire_version) ?: real;
}

/* With no @link, it only checks them. */
static int hello_take_options(const struct tgw_arrival *packet,
			      struct tgw_link *link)
{
	struct tgw_arrival rest = *packet;
	int err = 0;

	tgw_packet_take(&rest, sizeof(struct tgw_hello));
	while (!err && rest.length) {
		const struct tgw_record *option = tgw_record_take(&rest);

		if (!option)
			return -EPROTO;
		if (le16_to_cpu(option->type) & TGW_OPTION_CRITICAL)
			return -EPROTONOSUPPORT;
		if (link && le16_to_cpu(option->type) == TGW_RECORD_RAILS)
			err = tgw_paths_learn(link, option);
	}
	return err;
}

/* A refusal has no terms. */
static bool hello_terms_valid(const struct tgw_hello *hello)
{
	u32 credits = le32_to_cpu(hello->credits);

	if (le16_to_cpu(hello->verdict) > TGW_VERDICT_ACCEPT)
		return true;
	return hello->incarnation && hello->epoch && hello->port &&
	       ntohs(hello->port) < PROT_SOCK &&
	       le32_to_cpu(hello->packet_size) >= TGW_PACKET_MIN &&
	       credits >= MIN_CREDITS && credits <= TGW_CREDITS_MAX;
}

/* Fails with -EPROTO or -EPROTONOSUPPORT. */
const struct tgw_hello *tgw_hello_check(const struct tgw_arrival *packet)
{
	const struct tgw_hello *hello = packet->bytes;
	int err;

	if (packet->length < HELLO_PREAMBLE ||
	    le32_to_cpu(hello->magic) != TGW_HELLO_MAGIC)
		return ERR_PTR(-EPROTO);
	if (le16_to_cpu(hello->version_min) >
		    our_version(TGW_WIRE_VERSION_MAX) ||
	    le16_to_cpu(hello->version_max) < our_version(TGW_WIRE_VERSION_MIN))
		return ERR_PTR(-EPROTONOSUPPORT);
	if (packet->length < sizeof(*hello) || !hello_terms_valid(hello))
		return ERR_PTR(-EPROTO);
	err = hello_take_options(packet, NULL);
	return err ? ERR_PTR(err) : hello;
}

/* Being the first packet, a HELLO finds a buffer unless memory is short. */
static struct tgw_hello *hello_start(struct tgw_conn *conn,
				     const struct tgw_host *host,
				     enum tgw_verdict verdict)
{
	struct tgw_hello *hello = conn->ops->buffer(conn);

	if (!hello)
		return NULL;
	*hello = (struct tgw_hello){
		.magic = cpu_to_le32(TGW_HELLO_MAGIC),
		.version_min = cpu_to_le16(our_version(TGW_WIRE_VERSION_MIN)),
		.version_max = cpu_to_le16(our_version(TGW_WIRE_VERSION_MAX)),
		.verdict = cpu_to_le16(verdict),
		.incarnation = cpu_to_le64(host->incarnation),
	};
	return hello;
}

static int hello_finish(struct tgw_conn *conn, u32 length)
{
	return conn->ops->send(conn, length, false) ?: tgw_conn_flush(conn);
}

int tgw_hello_refuse(struct tgw_conn *conn, const struct tgw_host *host,
		     enum tgw_verdict verdict, u32 flags)
{
	struct tgw_hello *hello = hello_start(conn, host, verdict);

	if (!hello)
		return -ENOMEM;
	hello->flags = cpu_to_le32(flags);
	return hello_finish(conn, sizeof(*hello));
}

/* @length is aligned and fits. The zeros that fill it are options of no meaning. */
int tgw_hello_echo(struct tgw_conn *conn, const struct tgw_host *host,
		   u32 length)
{
	struct tgw_hello *hello = hello_start(conn, host, TGW_VERDICT_ECHO);

	if (!hello)
		return -ENOMEM;
	memset(hello + 1, 0, length - sizeof(*hello));
	return hello_finish(conn, length);
}

static int hello_send(struct tgw_link *link, enum tgw_verdict verdict,
		      u32 flags)
{
	struct tgw_channel *channel = link->channel;
	struct tgw_conn *conn = channel->conn;
	struct tgw_hello *hello = hello_start(conn, link->host, verdict);
	struct tgw_packet packet = { hello, sizeof(*hello), TGW_PACKET_MIN };

	if (!hello)
		return -ENOMEM;
	hello->port = channel->outlet->rail->config.locator.port;
	hello->serial = cpu_to_le32(++link->serial);
	hello->peer_incarnation = cpu_to_le64(link->incarnation);
	hello->epoch = cpu_to_le64(link->epoch);
	hello->peer_epoch = cpu_to_le64(link->peer_epoch);
	hello->received = cpu_to_le32(link->received);
	hello->packet_size = cpu_to_le32(conn->packet_size);
	/* One buffer is for the other side's HELLO. */
	hello->credits = cpu_to_le32(conn->fresh - 1);
	conn->fresh = 0;
	hello->flags = cpu_to_le32(flags | (tgw_link_is_crowded(link) ?
						    TGW_HELLO_CROWDED :
						    0));
	tgw_paths_tell(link, &packet);
	return hello_finish(conn, packet.length);
}

/* Our own connection has come up. */
int tgw_link_offer(struct tgw_link *link)
{
	link->state = TGW_LINK_GREETING;
	link->channel->deadline = jiffies + TGW_WIRE_UP_STEP;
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
	int err = tgw_link_acknowledge(link, le32_to_cpu(hello->received)) ?:
			  hello_take_options(packet, link);

	if (err)
		return err;
	tgw_link_rewind(link);
	channel->packet_size = ALIGN_DOWN(packet_size, TGW_WIRE_ALIGN);
	channel->credits = le32_to_cpu(hello->credits);

	link->counters.reconnects += link->met;
	tgw_link_meet(link);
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

static int link_take_answer(struct tgw_link *link, struct tgw_arrival *packet)
{
	const struct tgw_hello *answer = tgw_hello_check(packet);

	if (IS_ERR(answer))
		return PTR_ERR(answer);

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
		return link->state == TGW_LINK_GREETING ? tgw_conn_flush(conn) :
							  0;
	default:
		return min(event, 0);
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
