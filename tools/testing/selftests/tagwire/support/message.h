/* SPDX-License-Identifier: MIT */
/*
 * Messages that check themselves. The tag chooses the bytes, and also how each
 * buffer is misaligned. Every field of a completion is checked, and so is all
 * memory in and around a receive's buffer.
 */
#ifndef SUPPORT_MESSAGE_H
#define SUPPORT_MESSAGE_H

#include "side.h"

/* One length for each way that a message travels, on one host or two. */
#define SHORT_LENGTH ((size_t)24)
#define BUFFERED_LENGTH (6 * KIB + 1)
#define LONG_LENGTH (160 * KIB + 3)
#define PATHS 3
extern const size_t path_lengths[PATHS];

/* Declares @path, and names each case. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_path(path) \
	for (int path = 0; path < PATHS && (begin_path(path), true); path++)
/* NOLINTEND(bugprone-macro-parentheses) */
void begin_path(int path);

/* What a buffer holds where nothing has written. */
#define BLANK 0xa5

/* A request and its buffer. It is its own context. */
struct op {
	struct tgw_request request;
	uint8_t *buffer;
	size_t size;
	uint64_t tag;
	uint8_t memory[];
};

/* For posting by hand: a blank buffer, or a message. free() frees either. */
struct op *new_blank(uint64_t tag, size_t size);
struct op *new_message(uint64_t tag, size_t length);
void verify_blank(const void *bytes, size_t length);
/* The buffer has the first @length bytes of message @tag, and nothing else. */
void verify_op(const struct op *op, uint64_t tag, size_t length);

/* Flags that keep a message out of a lane, so that the module copies it. */
static inline unsigned int past_lane(const struct side *self)
{
	return self->way == WAY_LANES ? TGW_FENCE : 0;
}

/* To and from @self->peer. */
struct op *start_send(struct side *self, uint64_t tag, size_t length,
		      unsigned int flags);
struct op *start_recv(struct side *self, uint64_t tag, size_t capacity);
/* From @peer or TGW_PEER_ANY. */
struct op *start_masked(struct side *self, uint32_t peer, uint64_t tag,
			uint64_t mask, size_t capacity);

/* tgw_wait() and tgw_wait_any(), which must end within PATIENCE. */
int await_request(struct side *self, struct tgw_request *request);
int await_any(struct side *self);

/* These wait for @op, check it and free it. */
void finish_send(struct side *self, struct op *op);
/* Expects message @tag of @length from @self->peer, truncated if need be. */
void finish_recv(struct side *self, struct op *op, uint64_t tag, size_t length);
void finish_with(struct side *self, struct op *op, int status);

/* Start and finish. */
void put(struct side *self, uint64_t tag, size_t length);
void take(struct side *self, uint64_t tag, size_t length);
/* Both sides: the leader sends, and the follower answers. */
void round_trip(struct side *self, uint64_t tag, size_t length);
/* Between two endpoints of this process. */
void transfer(struct side *from, struct side *to, uint64_t tag, size_t length);

/* The status of a send from, or a receive into, memory that the caller chose. */
int send_from(struct side *self, uint64_t tag, const void *buffer,
	      size_t length);
int recv_into(struct side *self, uint64_t tag, void *buffer, size_t capacity);
/* The same in two steps; await_request() is the second. */
void post_send(struct side *self, uint64_t tag, const void *buffer,
	       size_t length, struct tgw_request *request);
void post_recv(struct side *self, uint64_t tag, void *buffer, size_t capacity,
	       struct tgw_request *request);
/* A probe for message @tag from @self->peer that does not wait. */
int probe_now(struct side *self, uint64_t tag);
/* Waits for message @tag from @self->peer, and returns its claim. */
uint64_t claim(struct side *self, uint64_t tag);
struct op *start_claimed(struct side *self, uint64_t claim, size_t capacity);

/* Waits until message @tag from @self->peer is there, and leaves it. */
struct tgw_message await_arrival(struct side *self, uint64_t tag);
/* @op is still unfinished after a MOMENT. */
void require_pending(struct side *self, struct op *op);
/* Waits for whatever tgw_poll() reports next. */
struct tgw_completion next_completion(struct side *self);
/* The next completion is the event for the loss of @self->peer. */
void take_loss(struct side *self, int status);

#endif /* SUPPORT_MESSAGE_H */
