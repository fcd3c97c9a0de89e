// SPDX-License-Identifier: MIT
/* Promise 1: progress needs no polling. */
#include "pair.h"

#define BULK (2 * MIB)

/* Shared with the process that receives, and untouched before it does. */
static uint8_t *sink;

static void post_and_stop(struct side *self, int goes_first)
{
	struct op *message = new_message(1, BULK);
	struct tgw_request request;

	meet_cold(self, NULL);
	barrier(self);
	/* Only a side whose process has stopped says this. */
	if (!goes_first)
		hear(self);
	if (self->leader)
		post_send(self, 1, message->buffer, BULK, &request);
	else
		post_recv(self, 1, sink, BULK, &request);
	raise(SIGSTOP);
	require_equal(0, await_request(self, &request));
	barrier(self);
	free(message);
}

static bool sink_equals(const struct op *message)
{
	return !memcmp(sink + BULK - 8, message->buffer + BULK - 8, 8) &&
	       !memcmp(sink, message->buffer, BULK);
}

static void transfer_while_stopped(struct side *self, bool goes_first)
{
	struct op *message = new_message(1, BULK);
	pid_t child;

	sink = mmap(NULL, BULK, PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(sink != MAP_FAILED);
	child = spawn(self, post_and_stop, goes_first);
	await_stop(child);
	if (goes_first)
		tell(self, 0);
	if (self->leader) {
		hear(self);
	} else {
		eventually(sink_equals(message));
		tell(self, 0);
	}
	require(!kill(child, SIGCONT));
	require_equal(0, reap(child));
	free(message);
}

PAIR_TEST(promise_1_transfer_finishes_while_both_are_stopped)
{
	set_case("receiver first");
	transfer_while_stopped(self, !self->leader);
	set_case("sender first");
	transfer_while_stopped(self, self->leader);
}

/* The follower stays out of tagwire from one barrier to the next. */
PAIR_TEST(promise_1_sends_finish_while_the_receiver_is_away)
{
	/* Several lanes' worth. */
	const int count = 150, length = 1000;
	struct op *recvs[PATHS];

	meet(self, NULL);
	if (self->leader) {
		barrier(self);
		for_each_path(path)
			finish_send(self,
				    start_send(self, path, path_lengths[path],
					       TGW_SYNC));
		for (int tag = PATHS; tag < count; tag++)
			put(self, tag, length);
		require_equal(0, tgw_flush(self->ep, self->peer));
		barrier(self);
		return;
	}
	for_each_path(path)
		recvs[path] = start_recv(self, path, path_lengths[path]);
	barrier(self);
	barrier(self);
	for_each_path(path)
		finish_recv(self, recvs[path], path, path_lengths[path]);
	for (int tag = PATHS; tag < count; tag++)
		take(self, tag, length);
}

/* The library may put off telling the module of a receive, but not of these. */
PAIR_TEST(promise_1_late_receive_frees_its_sender_without_a_poll)
{
	struct op *op;

	meet(self, NULL);
	for_each_path(path) {
		size_t length = path_lengths[path];

		if (self->leader) {
			op = start_send(self, 1, length,
					length == LONG_LENGTH ? 0 : TGW_SYNC);
			finish_send(self, op);
			barrier(self);
		} else {
			await_arrival(self, 1);
			op = start_recv(self, 1, length);
			barrier(self);
			finish_recv(self, op, 1, length);
		}
		barrier(self);
	}
}

PAIR_TEST(promise_1_held_back_sends_go_while_the_sender_is_away)
{
	const struct tgw_options few = { .held_messages = 64 };
	struct op *sends[200] = {};

	meet(self, &few);
	for (int tag = 0; tag < ARRAY_SIZE(sends) && self->leader; tag++)
		sends[tag] = start_send(self, tag, 1200, 0);
	if (self->leader)
		require(stats_of(self).module.waiting_sends);
	barrier(self);
	for (int tag = 0; tag < ARRAY_SIZE(sends) && !self->leader; tag++)
		take(self, tag, 1200);
	barrier(self);
	for (int tag = 0; tag < ARRAY_SIZE(sends) && self->leader; tag++)
		finish_send(self, sends[tag]);
}
