// SPDX-License-Identifier: MIT
/*
 * Everything at once: two senders mix lanes with the ordinary path while the
 * receiver posts, cancels, probes, spins and sleeps. Every receive takes any
 * tag, so those that succeed must, in posting order, count each sender's
 * messages up from zero.
 */
#include "pair.h"

#define SENDERS 2
#define WINDOW (TGW_SLOTS + 16)
#define MAX_LENGTH (36 * KIB)

struct stream {
	struct side *side;
	uint64_t next, total;
};

struct receiver {
	struct stream streams[SENDERS];
	struct tgw_endpoint *ep;
	struct {
		struct op *op;
		uint32_t peer;
		bool cancelled;
	} window[WINDOW];
	uint64_t oldest, posted, seed;
};

static uint64_t length_of(uint64_t tag)
{
	uint64_t seed = tag << 8;

	if (draw(&seed, 16))
		return draw(&seed, 64);
	return draw(&seed, 8) ? draw(&seed, BUFFERED_LENGTH) : MAX_LENGTH;
}

static void send_stream(struct side *self)
{
	uint64_t total = hear(self), seed = total << 32;

	for (uint64_t tag = 0; tag < total; tag++) {
		unsigned int flags = draw(&seed, 100) ? 0 : TGW_SYNC;

		finish_send(self, start_send(self, tag, length_of(tag), flags));
		if (!draw(&seed, 100))
			nap(draw(&seed, MILLISECOND));
	}
}

ROLE(second_sender)
{
	meet(self, NULL);
	send_stream(self);
}

static bool more_from(const struct receiver *receiver, uint32_t peer)
{
	for (int i = 0; i < SENDERS; i++) {
		const struct stream *stream = &receiver->streams[i];

		if (stream->next < stream->total &&
		    (peer == TGW_PEER_ANY || peer == stream->side->peer))
			return true;
	}
	return false;
}

static void post_one(struct receiver *receiver)
{
	struct side *side =
		receiver->streams[draw(&receiver->seed, SENDERS)].side;
	uint32_t peer = draw(&receiver->seed, 4) ? TGW_PEER_ANY : side->peer;
	int at = receiver->posted++ % WINDOW;

	receiver->window[at].op =
		start_masked(side, peer, at, 0, at % 8 ? 64 : MAX_LENGTH);
	receiver->window[at].peer = peer;
	receiver->window[at].cancelled = false;
}

static void cancel_one(struct receiver *receiver, int at)
{
	int err;

	if (receiver->window[at].cancelled)
		return;
	err = tgw_cancel(receiver->ep, &receiver->window[at].op->request);
	require(!err || err == -EALREADY);
	receiver->window[at].cancelled = !err;
}

static void check_received(struct receiver *receiver, struct op *op)
{
	const struct tgw_completion *done = &op->request.completion;
	struct stream *stream =
		&receiver->streams[done->peer !=
				   receiver->streams[0].side->peer];
	size_t length = length_of(stream->next);

	require_equal(stream->side->peer, done->peer);
	require_equal(stream->next++, done->tag.low);
	require_equal(length, done->length);
	require_equal(length > op->size ? -EMSGSIZE : 0, done->status);
	verify_op(op, done->tag.low, done->received);
}

static void finish_oldest(struct receiver *receiver)
{
	int at = receiver->oldest++ % WINDOW, status;
	struct op *op = receiver->window[at].op;

	if (!more_from(receiver, receiver->window[at].peer))
		cancel_one(receiver, at);
	status = await_request(receiver->streams[0].side, &op->request);
	if (receiver->window[at].cancelled)
		require_equal(-ECANCELED, status);
	else
		check_received(receiver, op);
	free(op);
}

static void probe_any(struct receiver *receiver)
{
	struct tgw_message found;
	int err = tgw_probe(receiver->ep, TGW_PEER_ANY, tgw_tag64(0),
			    TGW_MASK_ANY, 0, 0, &found);

	require(err == -ENOMSG ||
		(!err && found.length == length_of(found.tag.low)));
}

static void receive_streams(struct receiver *receiver)
{
	uint64_t depth = 1;

	while (more_from(receiver, TGW_PEER_ANY)) {
		uint64_t choice = draw(&receiver->seed, 200);

		while (receiver->posted - receiver->oldest < depth)
			post_one(receiver);
		if (choice < 2)
			depth = 1 + draw(&receiver->seed, choice ? 4 : WINDOW);
		else if (choice < 12)
			cancel_one(receiver, (receiver->posted - 1) % WINDOW);
		else if (choice < 16)
			probe_any(receiver);
		else if (choice == 16)
			nap(draw(&receiver->seed, MILLISECOND));
		finish_oldest(receiver);
	}
	while (receiver->oldest < receiver->posted)
		finish_oldest(receiver);
}

PAIR_TEST(nothing_is_lost_repeated_or_reordered)
{
	const struct tgw_options brief_spin = { .spin_us = 20 };
	bool remote = self->way == WAY_OTHER_HOST;
	struct side second;
	struct receiver receiver = {
		.streams = { { self, 0, remote ? 400 : 2000 },
			     { &second, 0, remote ? 600 : 2001 } },
	};

	meet(self, &brief_spin);
	if (!self->leader) {
		send_stream(self);
		return;
	}
	start_follower(&second, remote ? WAY_LANES : self->way,
		       &second_sender_role);
	meet_also(&second, self);
	receiver.ep = self->ep;
	for (int i = 0; i < SENDERS; i++)
		tell(receiver.streams[i].side, receiver.streams[i].total);
	receive_streams(&receiver);
	second.ep = NULL;
	part(&second);
	/* It may have had a lane, which part() does not expect between hosts. */
	close_side(self);
}
