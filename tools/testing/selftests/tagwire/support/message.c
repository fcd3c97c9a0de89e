// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "message.h"

#define GUARD 64
#define MISALIGNMENTS 13

const size_t path_lengths[PATHS] = { SHORT_LENGTH, BUFFERED_LENGTH,
				     LONG_LENGTH };

void begin_path(int path)
{
	set_case("%zu bytes", path_lengths[path]);
}

static struct op *new_op(uint64_t tag, size_t size, size_t misalignment)
{
	size_t total = sizeof(struct op) + GUARD + misalignment + size + GUARD;
	struct op *op = malloc(total);

	require(op);
	/* The request too, which is said to need no set-up. */
	memset(op, BLANK, total);
	op->buffer = op->memory + GUARD + misalignment;
	op->size = size;
	op->tag = tag;
	return op;
}

struct op *new_blank(uint64_t tag, size_t size)
{
	return new_op(tag, size, tag % MISALIGNMENTS);
}

struct op *new_message(uint64_t tag, size_t length)
{
	struct op *op = new_op(tag, length, tag % (MISALIGNMENTS - 2));

	fill(op->buffer, length, tag);
	return op;
}

void verify_blank(const void *bytes, size_t length)
{
	if (length && (*(const uint8_t *)bytes != BLANK ||
		       memcmp(bytes, bytes + 1, length - 1)))
		die("something wrote where it should not");
}

void verify_op(const struct op *op, uint64_t tag, size_t length)
{
	verify_blank(op->buffer - GUARD, GUARD);
	verify(op->buffer, length, tag);
	verify_blank(op->buffer + length, op->size - length + GUARD);
}

struct op *start_send(struct side *self, uint64_t tag, size_t length,
		      unsigned int flags)
{
	struct op *op = new_message(tag, length);

	require_equal(0, tgw_post_send(self->ep, self->peer, tgw_tag64(tag), 0,
				       op->buffer, length, flags, &op->request,
				       op));
	return op;
}

struct op *start_masked(struct side *self, uint32_t peer, uint64_t tag,
			uint64_t mask, size_t capacity)
{
	struct op *op = new_blank(tag, capacity);

	require_equal(0, tgw_post_recv(self->ep, peer, tgw_tag64(tag),
				       tgw_mask64(mask), op->buffer, capacity,
				       0, &op->request, op));
	return op;
}

struct op *start_recv(struct side *self, uint64_t tag, size_t capacity)
{
	return start_masked(self, self->peer, tag, UINT64_MAX, capacity);
}

/* A wait looks once more at its deadline, which would hide a lost wake-up. */
static int in_time(int result, uint64_t deadline)
{
	if (now() >= deadline)
		die("a wait lasted until its deadline, and returned %d",
		    result);
	return result;
}

int await_request(struct side *self, struct tgw_request *request)
{
	uint64_t deadline = soon();

	return in_time(tgw_wait(self->ep, request, deadline), deadline);
}

int await_any(struct side *self)
{
	uint64_t deadline = soon();

	return in_time(tgw_wait_any(self->ep, deadline), deadline);
}

static struct tgw_message await_probe(struct side *self, uint64_t tag,
				      unsigned int flags)
{
	uint64_t deadline = soon();
	struct tgw_message message;
	int err = tgw_probe(self->ep, self->peer, tgw_tag64(tag),
			    TGW_MASK_EXACT, flags, deadline, &message);

	require_equal(0, in_time(err, deadline));
	return message;
}

static const struct tgw_completion *await_op(struct side *self, struct op *op,
					     int status)
{
	const struct tgw_completion *done = &op->request.completion;
	int seen = await_request(self, &op->request);

	if (seen != status)
		die("tag %#lx, %zu bytes: status %d (%s), not %d", op->tag,
		    op->size, seen, tgw_strerror(seen), status);
	require_equal(status, done->status);
	require(done->context == op);
	return done;
}

void finish_send(struct side *self, struct op *op)
{
	const struct tgw_completion *done = await_op(self, op, 0);

	require_equal(TGW_OP_SEND, done->op);
	require_equal(self->peer, done->peer);
	require_equal(op->tag, done->tag.low);
	require_equal(op->size, done->length);
	/* Shows up a send that completes while it still needs its buffer. */
	memset(op->buffer, 0, op->size);
	free(op);
}

void finish_recv(struct side *self, struct op *op, uint64_t tag, size_t length)
{
	size_t fits = length < op->size ? length : op->size;
	const struct tgw_completion *done =
		await_op(self, op, fits < length ? -EMSGSIZE : 0);

	require(done->op == TGW_OP_RECV || done->op == TGW_OP_RECV_CLAIMED);
	require_equal(self->peer, done->peer);
	require_equal(tag, done->tag.low);
	require_equal(0, done->tag.high);
	require_equal(length, done->length);
	require_equal(fits, done->received);
	verify_op(op, tag, fits);
	free(op);
}

void finish_with(struct side *self, struct op *op, int status)
{
	await_op(self, op, status);
	free(op);
}

void put(struct side *self, uint64_t tag, size_t length)
{
	finish_send(self, start_send(self, tag, length, 0));
}

void take(struct side *self, uint64_t tag, size_t length)
{
	finish_recv(self, start_recv(self, tag, length), tag, length);
}

void round_trip(struct side *self, uint64_t tag, size_t length)
{
	if (self->leader)
		put(self, tag, length);
	take(self, tag, length);
	if (!self->leader)
		put(self, tag, length);
}

void transfer(struct side *from, struct side *to, uint64_t tag, size_t length)
{
	struct op *recv = start_recv(to, tag, length);

	put(from, tag, length);
	finish_recv(to, recv, tag, length);
}

void post_send(struct side *self, uint64_t tag, const void *buffer,
	       size_t length, struct tgw_request *request)
{
	require_equal(0, tgw_post_send(self->ep, self->peer, tgw_tag64(tag), 0,
				       buffer, length, 0, request, NULL));
}

void post_recv(struct side *self, uint64_t tag, void *buffer, size_t capacity,
	       struct tgw_request *request)
{
	require_equal(0, tgw_post_recv(self->ep, self->peer, tgw_tag64(tag),
				       TGW_MASK_EXACT, buffer, capacity, 0,
				       request, NULL));
}

int send_from(struct side *self, uint64_t tag, const void *buffer,
	      size_t length)
{
	struct tgw_request request;

	post_send(self, tag, buffer, length, &request);
	return await_request(self, &request);
}

int recv_into(struct side *self, uint64_t tag, void *buffer, size_t capacity)
{
	struct tgw_request request;

	post_recv(self, tag, buffer, capacity, &request);
	return await_request(self, &request);
}

int probe_now(struct side *self, uint64_t tag)
{
	struct tgw_message message;

	return tgw_probe(self->ep, self->peer, tgw_tag64(tag), TGW_MASK_EXACT,
			 0, 0, &message);
}

uint64_t claim(struct side *self, uint64_t tag)
{
	return await_probe(self, tag, TGW_CLAIM).claim;
}

struct op *start_claimed(struct side *self, uint64_t claim, size_t capacity)
{
	struct op *op = new_blank(claim, capacity);

	require_equal(0, tgw_post_claimed(self->ep, claim, op->buffer, capacity,
					  &op->request, op));
	return op;
}

struct tgw_message await_arrival(struct side *self, uint64_t tag)
{
	return await_probe(self, tag, 0);
}

void require_pending(struct side *self, struct op *op)
{
	require_equal(-ETIMEDOUT,
		      tgw_wait(self->ep, &op->request, now() + MOMENT));
}

struct tgw_completion next_completion(struct side *self)
{
	struct tgw_completion done;

	require_equal(0, await_any(self));
	require_equal(1, tgw_poll(self->ep, &done, 1));
	return done;
}

void take_loss(struct side *self, int status)
{
	struct tgw_completion event = next_completion(self);

	require_equal(TGW_EVENT_PEER_LOST, event.op);
	require_equal(self->peer, event.peer);
	require_equal(status, event.status);
	require(!event.context);
}
