// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "active.h"
#include "descriptor.h"
#include "process.h"

#define PEERS_MAX 8
#define SEGMENTS_MAX 64
#define PREFIX_MAX (5 * KIB)
#define ECHO_TAG UINT64_C(0xec0)
/* Well above what a sender and its receiver may hold between them. */
#define FLOOD_BYTES_MAX (4 * MIB)
#define FLOOD_MESSAGES_MAX 4096

static struct stream {
	uint64_t sent, handled;
} streams[PEERS_MAX];

static int packs;

static struct stream *stream_of(uint32_t peer)
{
	require_below(PEERS_MAX, peer);
	return &streams[peer];
}

static uint64_t header_of(uint64_t number, size_t length)
{
	return (uint64_t)length << 32 | number;
}

void check_active(struct tgw_endpoint *ep, const struct tgw_active *message,
		  void *arg)
{
	struct stream *stream = stream_of(message->peer);

	require_equal(CHECKED_ID, message->id);
	require_equal(stream->handled, (uint32_t)message->header);
	require_equal(message->header >> 32, message->length);
	require_equal(0, (uintptr_t)message->bytes % _Alignof(max_align_t));
	verify(message->bytes, message->length, message->header);
	stream->handled++;
}

void meet_active(struct side *self, const struct tgw_options *options)
{
	memset(streams, 0, sizeof(streams));
	meet_cold(self, options);
	require_equal(0, tgw_set_handler(self->ep, CHECKED_ID, check_active,
					 self));
	warm_up(self);
}

static void die_without_polling(struct side *self, int unused)
{
	meet_active(self, NULL);
	barrier(self);
	raise(SIGKILL);
}

void meet_active_and_die(struct side *self)
{
	require_equal(128 + SIGKILL, reap(spawn(self, die_without_polling, 0)));
}

uint64_t actives_sent(const struct side *self)
{
	return stream_of(self->peer)->sent;
}

uint64_t actives_handled(const struct side *self)
{
	return stream_of(self->peer)->handled;
}

void await_handled(struct side *self, uint64_t count)
{
	for (uint64_t give_up = soon(); actives_handled(self) < count;) {
		require(now() < give_up);
		require_equal(0, await_any(self));
	}
}

void await_handled_in_poll(struct side *self, uint64_t count)
{
	for (uint64_t give_up = soon(); actives_handled(self) < count;) {
		require(now() < give_up);
		sleep_on_descriptor(self);
	}
}

struct op *new_active(const struct side *self, size_t length)
{
	return new_message(header_of(actives_sent(self), length), length);
}

static size_t pack_op(void *to, size_t capacity, void *arg)
{
	struct op *op = arg;

	require(capacity >= op->size);
	memcpy(to, op->buffer, op->size);
	packs++;
	return op->size;
}

/* It asks for more room than it uses, every other time. */
static int post_packed(struct side *self, struct op *op, unsigned int flags)
{
	int err;

	packs = 0;
	err = tgw_post_active_packed(self->ep, self->peer, CHECKED_ID, op->tag,
				     pack_op, op, op->size + op->tag % 2 * 300,
				     flags, &op->request, op);
	require_equal(!err, packs);
	return err;
}

/* The tag chooses the cuts. A prefix or a segment may be empty. */
static int post_vector(struct side *self, struct op *op, unsigned int flags)
{
	uint64_t seed = op->tag;
	size_t most = draw(&seed, 2) ? 40 : PREFIX_MAX;
	size_t prefix_length = draw(&seed, MIN(op->size, most) + 1);
	size_t count = draw(&seed, 4) ? 1 + draw(&seed, 3) :
					self->limits.iov_max - 1;
	struct iovec iov[SEGMENTS_MAX];
	size_t at = prefix_length;
	uint8_t prefix[PREFIX_MAX];
	int err;

	require_below(SEGMENTS_MAX, count);
	memcpy(prefix, op->buffer, prefix_length);
	for (size_t i = 0; i < count; at += iov[i++].iov_len) {
		size_t left = op->size - at;

		iov[i].iov_base = op->buffer + at;
		iov[i].iov_len = i + 1 < count ? draw(&seed, left / 4 + 1) :
						 left;
	}
	err = tgw_post_activev(self->ep, self->peer, CHECKED_ID, op->tag,
			       prefix, prefix_length, iov, count, flags,
			       &op->request, op);
	explicit_bzero(prefix, prefix_length);
	explicit_bzero(iov, sizeof(iov));
	return err;
}

int try_active(struct side *self, struct op *op, enum post_form form,
	       unsigned int flags)
{
	int err;

	if (form == FORM_PACKED)
		err = post_packed(self, op, flags);
	else if (form == FORM_VECTOR)
		err = post_vector(self, op, flags);
	else
		err = tgw_post_active(self->ep, self->peer, CHECKED_ID, op->tag,
				      op->buffer, op->size, flags, &op->request,
				      op);
	if (err)
		return err;
	stream_of(self->peer)->sent++;
	/* Shows up a post that has not copied what it says it has. */
	if (form == FORM_PACKED ||
	    (form == FORM_PLAIN && op->size <= self->limits.inject_max))
		memset(op->buffer, 0, op->size);
	return 0;
}

static bool finds_room(struct side *self, struct op *op, enum post_form form)
{
	int err = try_active(self, op, form, 0);

	if (err == -EAGAIN)
		require_equal(0, tgw_poll(self->ep, NULL, 0));
	else
		require_equal(0, err);
	return !err;
}

struct op *start_active(struct side *self, size_t length, enum post_form form)
{
	struct op *op = new_active(self, length);

	eventually(finds_room(self, op, form));
	return op;
}

void finish_active(struct side *self, struct op *op)
{
	const struct tgw_completion *done = &op->request.completion;

	require_equal(0, await_request(self, &op->request));
	require(done->context == op);
	require_equal(TGW_OP_ACTIVE, done->op);
	require_equal(self->peer, done->peer);
	require_equal(CHECKED_ID, done->tag.low);
	require_equal(op->size, done->length);
	/* Shows up a message that completes while it still needs its buffer. */
	explicit_bzero(op->buffer, op->size);
	free(op);
}

void send_active(struct side *self, size_t length)
{
	finish_active(self, start_active(self, length, FORM_PLAIN));
}

int try_quiet_active(struct side *self, void *buffer, size_t length)
{
	uint64_t header = header_of(actives_sent(self), length);
	int err;

	fill(buffer, length, header);
	err = tgw_post_active(self->ep, self->peer, CHECKED_ID, header, buffer,
			      length, 0, NULL, NULL);
	if (!err)
		stream_of(self->peer)->sent++;
	return err;
}

/*
 * A first -EAGAIN may only mean that the link is slow. A confirmed message takes
 * the same way there and back, so after it there is no more room to come.
 */
void use_up_credits(struct side *self, size_t length)
{
	uint8_t *memory = map_fresh(FLOOD_BYTES_MAX);
	int refusals = 0;
	size_t count = 0;

	while (refusals < 3) {
		int err;

		require_below(FLOOD_MESSAGES_MAX, count);
		require_below(FLOOD_BYTES_MAX, (count + 1) * length);
		err = try_quiet_active(self, memory + count * length, length);
		if (!err) {
			count++;
			refusals = 0;
			continue;
		}
		require_equal(-EAGAIN, err);
		finish_send(self, start_send(self, ECHO_TAG, 0, TGW_CONFIRM));
		refusals++;
	}
}
