// SPDX-License-Identifier: MIT
/* A receiver's budgets for unexpected messages, and senders that exceed them. */
#include <sys/param.h>

#include "pair.h"

/*
 * A pair may overshoot by a credit window and two lanes' worth, and a posted
 * receive stretches the budget to twice its size. The flood lies in between.
 */
#define BUDGET 128
#define OVERSHOOT 100
#define FLOOD 250
/* Long enough that few fit in a lane. */
#define FLOOD_LENGTH 2400
#define BULKY_FLOOD 100

static const struct tgw_options few_messages = { .held_messages = BUDGET };
static const struct tgw_options few_bytes = { .held_bytes = 64 * KIB };

static struct op *flood[FLOOD];

/* Returns on both sides once the leader is held back. */
static void start_flood(struct side *self)
{
	meet(self, &few_messages);
	if (self->leader) {
		for (int tag = 0; tag < FLOOD; tag++)
			flood[tag] = start_send(self, tag, FLOOD_LENGTH, 0);
		require_pending(self, flood[FLOOD - 1]);
		require(stats_of(self).module.waiting_sends);
	}
	barrier(self);
	require_below(BUDGET + OVERSHOOT, stats_of(self).module.held_messages);
}

/* The follower takes the first @count, which must come in order. */
static void finish_flood(struct side *self, int count)
{
	if (self->leader) {
		for (int tag = 0; tag < FLOOD; tag++)
			finish_send(self, flood[tag]);
		require_equal(0, stats_of(self).module.waiting_sends);
		return;
	}
	for (int tag = 0; tag < count; tag++)
		finish_recv(self,
			    start_masked(self, self->peer, 0, 0, FLOOD_LENGTH),
			    tag, FLOOD_LENGTH);
	require_equal(0, stats_of(self).module.held_messages);
	require_equal(0, stats_of(self).module.held_bytes);
}

PAIR_TEST(flood_is_held_back_blocks_no_one_else_and_loses_nothing)
{
	struct side other;
	struct tgw_address address;

	start_flood(self);
	other = *self;
	if (self->leader)
		open_side(&other, NULL);
	address = swap_addresses(&other);
	require_equal(0, tgw_peer_add(other.ep, &address, &other.peer));
	/* With no receive posted, only the pair's own minimum lets this in. */
	if (self->leader)
		put(&other, 1, SHORT_LENGTH);
	barrier(self);
	if (!self->leader)
		take(&other, 1, SHORT_LENGTH);
	for_each_path(path)
		round_trip(&other, path, path_lengths[path]);
	finish_flood(self, FLOOD);
}

PAIR_TEST(receive_for_the_last_of_a_flood_completes)
{
	start_flood(self);
	if (!self->leader)
		take(self, FLOOD - 1, FLOOD_LENGTH);
	finish_flood(self, FLOOD - 1);
}

PAIR_TEST(past_the_data_budget_senders_keep_the_data)
{
	meet(self, &few_bytes);
	if (self->leader) {
		for (int tag = 0; tag < BULKY_FLOOD; tag++)
			flood[tag] = start_send(self, tag, BUFFERED_LENGTH, 0);
		require_pending(self, flood[BULKY_FLOOD - 1]);
		barrier(self);
		for (int tag = 0; tag < BULKY_FLOOD; tag++)
			finish_send(self, flood[tag]);
		return;
	}
	await_arrival(self, BULKY_FLOOD - 1);
	require_equal(BULKY_FLOOD, stats_of(self).module.held_messages);
	require_below(BULKY_FLOOD * BUFFERED_LENGTH / 2,
		      stats_of(self).module.held_bytes);
	barrier(self);
	for (int tag = BULKY_FLOOD - 1; tag >= 0; tag--)
		take(self, tag, BUFFERED_LENGTH);
}

/* Returns how many went before the first refusal. */
static uint64_t inject_until_refused(struct side *self)
{
	for (uint64_t tag = 0;; tag++) {
		int err = tgw_inject(self->ep, self->peer, tgw_tag64(tag), 0,
				     NULL, 0, TGW_MORE);

		if (err == -EAGAIN)
			return tag;
		require_equal(0, err);
		require_below(100000, tag);
	}
}

/* In batches, because there are thousands. */
static void take_in_order(struct side *self, uint64_t count)
{
	struct op *ops[TGW_SLOTS];

	for (uint64_t tag = 0; tag < count; tag += TGW_SLOTS) {
		int batch = MIN(TGW_SLOTS, count - tag);

		for (int i = 0; i < batch; i++)
			ops[i] = start_masked(self, self->peer, 0, 0, 0);
		for (int i = 0; i < batch; i++)
			finish_recv(self, ops[i], tag + i, 0);
	}
}

PAIR_TEST(inject_says_again_and_then_recovers)
{
	const struct tgw_options options = { .held_messages = 4 * BUDGET };

	meet(self, &options);
	if (self->leader) {
		tell(self, inject_until_refused(self));
		require_equal(0, tgw_flush(self->ep, self->peer));
		require_equal(0, tgw_inject(self->ep, self->peer, tgw_tag64(0),
					    0, NULL, 0, 0));
	} else {
		take_in_order(self, hear(self));
		take_in_order(self, 1);
	}
}
