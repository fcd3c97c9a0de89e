// SPDX-License-Identifier: MIT
/* Many operations at a time: chains of TGW_MORE, and what a flush covers. */
#include "pair.h"
#include "support/link.h"
#include "support/region.h"

#define LINKS 24
#define NO_LINK (-1)

/* Each put is followed by a swap, which must find it, and a get. */
struct chain {
	int length;
	/* This link has @flags as well. */
	int special;
	unsigned int flags;
	/* The last link has TGW_MORE too. */
	bool unfinished;
	uint64_t base;
	uint64_t seen[10 * LINKS];
};

static void post_link(struct side *self, struct chain *chain,
		      struct tgw_place at, int link, unsigned int flags,
		      struct tgw_request *request)
{
	const uint64_t value = chain->base + link;
	const struct tgw_atomic swap = { TGW_ATOMIC_SWAP, TGW_UINT64, 1, &value,
					 .results = &chain->seen[link] };

	if (link % 3 == 0)
		require_equal(0, tgw_inject_put(self->ep, at, value, &value, 8,
						flags));
	else if (link % 3 == 1)
		require_equal(0, tgw_post_atomic(self->ep, at, &swap, flags,
						 request, NULL));
	else
		require_equal(0, tgw_post_get(self->ep, at, &chain->seen[link],
					      8, flags, request, NULL));
}

/* Only the last link, a get, may have a request. */
static void post_chain(struct side *self, struct chain *chain,
		       struct tgw_place at, struct tgw_request *last)
{
	for (int link = 0; link < chain->length; link++) {
		bool ends = link == chain->length - 1;

		post_link(self, chain, at, link,
			  (!ends || chain->unfinished ? TGW_MORE : 0) |
				  (link == chain->special ? chain->flags : 0),
			  ends ? last : NULL);
	}
}

static void verify_chain(struct side *self, const struct chain *chain)
{
	require_equal(0, tgw_flush(self->ep, self->peer));
	for (int link = 0; link < chain->length; link++)
		if (link % 3)
			require_equal(chain->base + link - 1,
				      chain->seen[link]);
}

static void await_chain(const struct chain *chain, const struct region *region)
{
	eventually(__atomic_load_n((uint64_t *)region->memory,
				   __ATOMIC_RELAXED) ==
		   chain->base + chain->length - 2);
}

ACCESS_TEST(chain_shares_one_system_call)
{
	struct chain chain = { LINKS, .special = NO_LINK };
	struct region region;
	uint64_t before;

	meet(self, NULL);
	region = share_blank(self, 8, BOTH_RIGHTS);
	if (!self->leader)
		return;
	count_syscalls();
	for (chain.base = 100; chain.base < 400; chain.base += 100) {
		before = syscalls();
		post_chain(self, &chain, place_in(&region, 0), NULL);
		/* None, if the link to another host is about to look anyway. */
		require_below(2, syscalls() - before);
		verify_chain(self, &chain);
	}
}

/* Both sides. The leader makes no call from the last post until all is done. */
static void leave_chain_alone(struct side *self, struct chain *chain)
{
	struct region region = share_blank(self, 8, BOTH_RIGHTS);

	set_case("%d links, flags %#x at %d", chain->length, chain->flags,
		 chain->special);
	if (self->leader)
		post_chain(self, chain, place_in(&region, 0), NULL);
	else
		await_chain(chain, &region);
	barrier(self);
	if (self->leader) {
		verify_chain(self, chain);
	} else if (chain->flags & TGW_DATA) {
		struct tgw_completion event = next_completion(self);

		require_equal(TGW_EVENT_PUT, event.op);
		require_equal(chain->base + chain->special, event.data);
	}
}

ACCESS_TEST(chain_is_neither_stranded_nor_reordered)
{
	const struct tgw_options small = { .sq_cells = 64 };
	struct chain chains[] = {
		{ LINKS, .special = NO_LINK },
		{ LINKS, 0, .flags = TGW_FENCE },
		{ LINKS, LINKS / 2 + 1, .flags = TGW_FENCE },
		{ LINKS, LINKS - 1, .flags = TGW_FENCE },
		{ LINKS, 0, .flags = TGW_DATA },
		{ LINKS, LINKS / 2, .flags = TGW_DATA | TGW_FENCE },
		/* Longer than the ring. */
		{ 10 * LINKS, 5 * LINKS, .flags = TGW_FENCE },
	};

	for (int i = 0; i < ARRAY_SIZE(chains); i++) {
		/* The first chain finds its peer unconnected. */
		meet_cold(self, &small);
		for (int round = 1; round <= 2; round++) {
			chains[i].base = 1000 * round;
			leave_chain_alone(self, &chains[i]);
		}
		barrier(self);
		finish_side(self);
	}
}

enum closer {
	BY_WAIT,
	BY_TEST,
	BY_POLL,
	BY_FLUSH,
	BY_SEND,
	BY_PUT_ELSEWHERE,
	CLOSERS
};

static void close_chain(struct side *self, enum closer closer,
			struct tgw_request *last, const struct region *own)
{
	switch (closer) {
	case BY_WAIT:
		require_equal(0, await_request(self, last));
		break;
	case BY_TEST:
		tgw_test(self->ep, last);
		break;
	case BY_POLL:
		require_equal(0, tgw_poll(self->ep, NULL, 0));
		break;
	case BY_FLUSH:
		require_equal(0, tgw_flush(self->ep, TGW_PEER_ANY));
		break;
	case BY_SEND:
		post_send(self, 1, NULL, 0, NULL);
		break;
	default:
		require_equal(0, tgw_inject_put(self->ep, place_in(own, 0), 0,
						"", 1, 0));
	}
}

/* The last two would go by a lane and by the direct path, past the ring. */
ACCESS_TEST(any_poll_or_later_post_submits_an_unfinished_chain)
{
	struct chain chain = { LINKS, NO_LINK, .unfinished = true };
	struct region region, own;
	struct tgw_request last = {};

	meet(self, NULL);
	region = share_blank(self, 8, BOTH_RIGHTS);
	own = open_region(self, map_blank(8), 8, BOTH_RIGHTS);
	own.peer = add_side(self, self);
	for (int i = 0; i < 3; i++)
		require_equal(0, tgw_put(self->ep, place_in(&own, 0), 0, "", 1,
					 0));
	for (int closer = 0; closer < CLOSERS; closer++) {
		set_case("closer %d", closer);
		chain.base += 100;
		if (self->leader) {
			post_chain(self, &chain, place_in(&region, 0), &last);
			close_chain(self, closer, &last, &own);
			barrier(self);
			require_equal(0, await_request(self, &last));
			verify_chain(self, &chain);
			continue;
		}
		await_chain(&chain, &region);
		barrier(self);
		if (closer == BY_SEND)
			take(self, 1, 0);
	}
}

static struct op *start_flush(struct side *self, uint32_t peer)
{
	struct op *op = new_blank(0, 0);

	require_equal(0, tgw_post_flush(self->ep, peer, &op->request, op));
	return op;
}

/* None of these asks the target for an answer of its own. */
static void write_quietly(struct side *self, const struct region *region)
{
	static const uint64_t word = 5;
	const struct tgw_atomic add = { TGW_ATOMIC_ADD, TGW_UINT64, 1,
					.operands = &word };

	finish_put(self, start_put(self, place_in(region, 8), 1, 8, TGW_EARLY));
	require_equal(0, tgw_inject_put(self->ep, place_in(region, 0), 0, &word,
					8, 0));
	require_equal(0, tgw_inject_atomic(self->ep, place_in(region, 0), &add,
					   0));
}

static void verify_quiet_writes(const struct region *region)
{
	require_equal(10, *(uint64_t *)region->memory);
	verify(region->memory + 8, 8, 1);
}

#define SHORT_SENDS 120

static size_t short_length(int tag)
{
	return tag * 37 % 257;
}

static void send_short_chain(struct side *self)
{
	uint64_t frames =
		self->way == WAY_OTHER_HOST ? link_counter("frames_sent") : 0;
	struct op *sends[SHORT_SENDS];

	for (int tag = 0; tag < SHORT_SENDS; tag++)
		sends[tag] =
			start_send(self, tag, short_length(tag),
				   TGW_MORE | (tag == 70 ? TGW_CONFIRM : 0));
	for (int tag = 0; tag < SHORT_SENDS; tag++)
		finish_send(self, sends[tag]);
	require_equal(0, tgw_flush(self->ep, self->peer));
	if (self->way == WAY_OTHER_HOST)
		require_below(SHORT_SENDS / 2,
			      link_counter("frames_sent") - frames);
}

/* One that needs an answer goes in a frame of its own, between the others. */
ACCESS_TEST(chained_short_sends_share_frames_and_keep_their_order)
{
	meet(self, NULL);
	round_trip(self, SHORT_SENDS, 8);
	if (self->leader) {
		send_short_chain(self);
		return;
	}
	for (int tag = 0; tag < SHORT_SENDS; tag++)
		finish_recv(self,
			    start_masked(self, self->peer, tag, 0,
					 short_length(tag)),
			    tag, short_length(tag));
}

/* The follower has two endpoints, and withholds the page of the slow one. */
ACCESS_TEST(flush_and_fence_wait_for_their_own_peers_memory)
{
	uint8_t *withheld = map_fresh(PAGE);
	int fd = stall(withheld, PAGE);
	struct region fast, slow;
	struct side other = *self;
	struct op *one, *all;

	meet(self, NULL);
	if (self->leader)
		meet_also(&other, self);
	else
		meet(&other, NULL);
	fast = share_blank(self, PAGE, BOTH_RIGHTS);
	slow = share_memory(&other, withheld, PAGE, BOTH_RIGHTS);
	if (!self->leader) {
		barrier(self);
		verify_quiet_writes(&fast);
		await_stall(fd);
		end_stall(fd);
		barrier(self);
		verify_quiet_writes(&slow);
		return;
	}
	write_quietly(&other, &slow);
	write_quietly(self, &fast);
	one = start_flush(self, other.peer);
	all = start_flush(self, TGW_PEER_ANY);
	require_equal(0, tgw_flush(self->ep, self->peer));
	finish_get(self, start_get(self, place_in(&fast, 8), 8, TGW_FENCE), 1);
	require_pending(self, all);
	require_equal(-EINPROGRESS, tgw_test(self->ep, &one->request));
	barrier(self);
	finish_with(self, all, 0);
	barrier(self);
	finish_with(self, one, 0);
}

ACCESS_TEST(held_back_messages_delay_only_a_fenced_access)
{
	const struct tgw_options few = { .held_messages = 64,
					 .flags = TGW_SETUP_NO_LANES };
	const int count = 200;
	struct region region;
	struct op *fenced;

	meet_cold(self, &few);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	if (!self->leader) {
		barrier(self);
		for (int i = 0; i < count; i++)
			take(self, 1, 0);
		return;
	}
	for (int i = 0; i < count; i++)
		post_send(self, 1, NULL, 0, NULL);
	require_accesses(self, place_in(&region, 0), 0);
	require(stats_of(self).module.waiting_sends);
	fenced = start_put(self, place_in(&region, 0), 1, 8, TGW_FENCE);
	require_pending(self, fenced);
	barrier(self);
	finish_put(self, fenced);
}
