// SPDX-License-Identifier: MIT
/* Dma-bufs as buffers and as regions. The leader sends, puts and gets. */
#include "pair.h"
#include "support/dmabuf.h"
#include "support/region.h"

#define SPAN (LONG_LENGTH + 3 * PAGE)
/* More than the windows that a link has in flight. */
#define HUGE_LENGTH (4 * MIB + 5)

/* The leader's and the follower's. */
static const enum store_kind pairings[][2] = {
	{ STORE_UDMABUF, STORE_UDMABUF }, { STORE_HOST, STORE_EXPORTED },
	{ STORE_EXPORTED, STORE_HOST },	  { STORE_IOMEM, STORE_IOMEM },
	{ STORE_EXPORTED, STORE_IOMEM },
};

static struct store open_pairing(struct side *self, int pairing, size_t size)
{
	return open_store(self, pairings[pairing][!self->leader], size);
}

/* Odd, and different on the two sides. */
static size_t offset_for(const struct side *self, uint64_t tag)
{
	return (tag * (self->leader ? 1222 : 778) + 1) % (2 * PAGE);
}

static void move_message(struct side *self, struct store *store, uint64_t tag,
			 size_t length, size_t capacity, bool expected)
{
	size_t offset = offset_for(self, tag);
	size_t fits = length < capacity ? length : capacity;
	struct tgw_request request;

	fill_store(store, offset, self->leader ? length : 0, tag);
	if (self->leader) {
		barrier(self);
		require_equal(0, send_from(self, tag, store->memory + offset,
					   length));
		verify_store(store, offset, length, tag);
		return;
	}
	if (!expected) {
		barrier(self);
		await_arrival(self, tag);
	}
	post_recv(self, tag, store->memory + offset, capacity, &request);
	if (expected)
		barrier(self);
	require_equal(fits < length ? -EMSGSIZE : 0,
		      await_request(self, &request));
	require_equal(length, request.completion.length);
	require_equal(fits, request.completion.received);
	verify_store(store, offset, fits, tag);
}

PAIR_TEST(messages)
{
	uint64_t tag = 0;

	meet(self, NULL);
	for (int pairing = 0; pairing < ARRAY_SIZE(pairings); pairing++) {
		struct store store = open_pairing(self, pairing, SPAN);

		for (int i = 0; i < PATHS * 3; i++) {
			size_t length = path_lengths[i / 3];

			set_case("pairing %d, %zu bytes, case %d", pairing,
				 length, i % 3);
			/* Expected, unexpected, and truncated as one or the other. */
			move_message(self, &store, ++tag, length,
				     i % 3 == 2 ? length - 7 : length + 9,
				     i % 3 == 2 ? pairing % 2 : i % 3);
		}
		move_message(self, &store, ++tag, 0, 8, true);
		close_store(self, &store);
	}
}

ACCESS_TEST(a_long_message_makes_one_access)
{
	struct store store;

	meet(self, NULL);
	store = open_store(self, STORE_EXPORTED, HUGE_LENGTH + 2 * PAGE);
	move_message(self, &store, 1, HUGE_LENGTH, HUGE_LENGTH, true);
	require_equal(1, state_of(&store).begun);
	close_store(self, &store);
}

#define PIECES 24

/* Long ones first, so that the rest come and go while those move. */
static size_t piece_length(int piece)
{
	return piece < 4 ? LONG_LENGTH : path_lengths[piece % 2];
}

/* The follower sends every fourth piece. */
static bool sends_piece(const struct side *self, int piece)
{
	return self->leader == (piece % 4 != 1);
}

/* The pieces touch, and so share cache lines. Two attachments take turns. */
static void move_pieces(struct side *self, uint8_t *const memory[2])
{
	struct tgw_request requests[PIECES];
	size_t at = 0;

	for (int i = 0; i < PIECES; at += piece_length(i++))
		if (sends_piece(self, i))
			post_send(self, i, memory[i % 2] + at, piece_length(i),
				  &requests[i]);
		else
			post_recv(self, i, memory[i % 2] + at, piece_length(i),
				  &requests[i]);
	for (int i = 0; i < PIECES; i++)
		require_equal(0, await_request(self, &requests[i]));
}

static void overlap_on(struct side *self, enum store_kind kind)
{
	const size_t size = 4 * LONG_LENGTH + PIECES * BUFFERED_LENGTH;
	struct store store = open_store(self, kind, size), twin = store;
	uint8_t *bytes = calloc(1, size);
	size_t at = 0;

	require(bytes);
	require_equal(0, attach_store(self, &twin, 0));
	for (int i = 0; i < PIECES; at += piece_length(i++))
		if (sends_piece(self, i))
			fill(bytes + at, piece_length(i), i);
	require_equal(size, pwrite(store.control, bytes, size, STORE_MARGIN));
	barrier(self);
	move_pieces(self, (uint8_t *[]){ store.memory, twin.memory });

	require_equal(size, pread(store.control, bytes, size, STORE_MARGIN));
	at = 0;
	for (int i = 0; i < PIECES; at += piece_length(i++)) {
		set_case("kind %d, piece %d", kind, i);
		verify(bytes + at, piece_length(i), i);
	}
	free(bytes);
	require_equal(0, tgw_dmabuf_detach(self->ep, twin.memory));
	close_store(self, &store);
}

ACCESS_TEST(overlapping_operations_lose_nothing)
{
	meet(self, NULL);
	overlap_on(self, STORE_EXPORTED);
	overlap_on(self, STORE_IOMEM);
}

static void put_and_get(struct side *self, struct store *store,
			const struct region *region, uint64_t seed,
			size_t length)
{
	size_t here = offset_for(self, seed), there = 2 * seed + 1;
	struct tgw_place place = place_in(region, there);

	fill_store(store, here, self->leader ? length : 0, seed);
	barrier(self);
	if (self->leader)
		require_equal(0, tgw_put(self->ep, place, 0,
					 store->memory + here, length, 0));
	barrier(self);
	if (!self->leader) {
		verify_store(store, there, length, seed);
		fill_store(store, there, length, seed + 1);
	}
	barrier(self);
	if (self->leader) {
		require_equal(0, tgw_get(self->ep, place, store->memory + here,
					 length, 0));
		verify_store(store, here, length, seed + 1);
	}
	barrier(self);
	/* The target of a long get hears of its end only afterwards. */
	if (store->control >= 0)
		eventually(state_of(store).begun == state_of(store).ended);
}

/* Peers name its bytes as the program does, not by the attached addresses. */
static struct region share_store(struct side *self, struct store *store)
{
	struct region region = { .base = 0x7f1234560000, .peer = self->peer };

	if (self->leader) {
		region.key = hear(self);
		return region;
	}
	require_equal(0,
		      tgw_register_at(self->ep, store->memory, store->size,
				      region.base, BOTH_RIGHTS, &region.key));
	tell(self, region.key);
	return region;
}

static void try_atomics(struct side *self, const struct region *region,
			bool work)
{
	struct tgw_place at = place_in(region, SPAN / 8 * 8 - 8);
	struct op *add = start_fetch(self, at, TGW_ATOMIC_ADD, 5, 0);
	struct op *read = start_fetch(self, at, TGW_ATOMIC_READ, 0, 0);
	uint64_t blank;

	if (!work) {
		finish_with(self, add, -EOPNOTSUPP);
		finish_with(self, read, -EOPNOTSUPP);
		return;
	}
	memset(&blank, BLANK, sizeof(blank));
	require_equal(blank, finish_fetch(self, add));
	require_equal(blank + 5, finish_fetch(self, read));
}

ACCESS_TEST(puts_gets_and_atomics)
{
	uint64_t seed = 0;

	meet(self, NULL);
	for (int pairing = 0; pairing < ARRAY_SIZE(pairings); pairing++) {
		struct store store = open_pairing(self, pairing, SPAN);
		struct region region = share_store(self, &store);

		for (int path = 0; path < PATHS; path++) {
			set_case("pairing %d, %zu bytes", pairing,
				 path_lengths[path]);
			put_and_get(self, &store, &region, seed += 2,
				    path_lengths[path]);
		}
		if (self->leader) {
			try_atomics(self, &region,
				    pairings[pairing][1] != STORE_IOMEM);
			require_access(self, &access_kinds[0],
				       place_in(&region, -1), -ERANGE);
			require_access(self, &access_kinds[0],
				       place_in(&region, SPAN - 1), -ERANGE);
		}
		barrier(self);
		if (!self->leader)
			require_equal(0, tgw_deregister(self->ep, region.key));
		close_store(self, &store);
	}
}

static void send_in_pieces(struct side *self, struct store *store,
			   size_t length)
{
	const struct iovec iov[] = { { store->memory + 3, 5 },
				     { NULL, 0 },
				     { store->memory + 8, length - 5 } };
	struct tgw_request request;

	fill_store(store, 3, length, 1);
	require_equal(0,
		      tgw_post_sendv(self->ep, self->peer, tgw_tag64(1), 0, iov,
				     ARRAY_SIZE(iov), 0, &request, NULL));
	require_equal(0, await_request(self, &request));
	/* Without a request, a flush is what frees the buffer. */
	require_equal(0,
		      tgw_post_send(self->ep, self->peer, tgw_tag64(2), 0,
				    store->memory + 3, length, 0, NULL, NULL));
	require_equal(0, tgw_flush(self->ep, self->peer));
	verify_store(store, 3, length, 1);
}

static void receive_in_pieces(struct side *self, struct store *store,
			      size_t length)
{
	const struct iovec iov[] = { { store->memory + 1, length - 9 },
				     { store->memory + length - 8, 9 } };
	struct tgw_request request;

	fill_store(store, 0, 0, 0);
	require_equal(0, tgw_post_claimedv(self->ep, claim(self, 1), iov,
					   ARRAY_SIZE(iov), &request, NULL));
	require_equal(0, await_request(self, &request));
	verify_store(store, 1, length, 1);

	fill_store(store, 0, 0, 0);
	require_equal(0, tgw_post_recv_multi(self->ep, self->peer, tgw_tag64(2),
					     TGW_MASK_EXACT, store->memory + 7,
					     length, 1, 0, &request, NULL));
	require_equal(TGW_OP_RECV_PART, next_completion(self).op);
	require_equal(0, await_request(self, &request));
	verify_store(store, 7, length, 1);
}

ACCESS_TEST(vectors_claims_and_parts)
{
	struct store store;

	meet(self, NULL);
	store = open_store(self, STORE_EXPORTED, SPAN);
	for_each_path(path) {
		if (self->leader)
			send_in_pieces(self, &store, path_lengths[path]);
		else
			receive_in_pieces(self, &store, path_lengths[path]);
	}
	close_store(self, &store);
}

static void require_waiting(struct side *self, struct tgw_request *request)
{
	require_equal(-ETIMEDOUT, tgw_wait(self->ep, request, now() + MOMENT));
}

/* The device fills the source only now, and then lets go of it. */
static void send_after_fence(struct side *self, struct store *store,
			     size_t length)
{
	struct tgw_request request;

	fence_store(store, true);
	post_send(self, 1, store->memory, length, &request);
	drop_store(self, store);
	require_waiting(self, &request);
	require(!state_of(store).released);
	fill_store(store, 0, length, 1);
	signal_store(store);
	barrier(self);
	require_equal(0, await_request(self, &request));
}

/* A device still reads the sink, which holds up nothing else. */
static void receive_after_fence(struct side *self, struct store *store,
				size_t length)
{
	struct store other = open_store(self, STORE_EXPORTED, SPAN);
	struct tgw_request request;

	fill_store(&other, 0, SHORT_LENGTH, 2);
	fence_store(store, false);
	post_recv(self, 1, store->memory, length, &request);
	drop_store(self, store);
	barrier(self);
	require_waiting(self, &request);
	require_equal(0, send_from(self, 2, other.memory, SHORT_LENGTH));
	close_store(self, &other);
	verify_store(store, 0, 0, 0);
	signal_store(store);
	require_equal(0, await_request(self, &request));
	verify_store(store, 0, length, 1);
}

ACCESS_TEST(transfers_wait_for_fences_and_outlive_descriptors)
{
	meet(self, NULL);
	for_each_path(path) {
		struct store store = open_store(self, STORE_EXPORTED, SPAN);

		if (self->leader) {
			send_after_fence(self, &store, path_lengths[path]);
			take(self, 2, SHORT_LENGTH);
		} else {
			receive_after_fence(self, &store, path_lengths[path]);
		}
		close_store(self, &store);
	}
}

static void access_fenced_region(struct side *self, const struct region *region)
{
	struct op *op;

	/* A device that reads is in the way of a put only. */
	get_pattern(self, place_in(region, 0), 1, SHORT_LENGTH);
	op = start_put(self, place_in(region, 0), 2, SHORT_LENGTH, 0);
	require_pending(self, op);
	barrier(self);
	finish_put(self, op);
	barrier(self);
}

ACCESS_TEST(a_region_keeps_its_dmabuf_and_waits_for_fences)
{
	struct store store = {};
	struct region region;

	meet(self, NULL);
	if (!self->leader) {
		store = open_store(self, STORE_EXPORTED, SPAN);
		fill_store(&store, 0, SHORT_LENGTH, 1);
		fence_store(&store, false);
	}
	region = share_store(self, &store);
	if (self->leader) {
		access_fenced_region(self, &region);
		return;
	}
	drop_store(self, &store);
	barrier(self);
	signal_store(&store);
	barrier(self);
	verify_store(&store, 0, SHORT_LENGTH, 2);
	require(!state_of(&store).released);
	require_equal(0, tgw_deregister(self->ep, region.key));
	close_store(self, &store);
}

/* The exporter is slow to end an access, so that is when the region mostly goes. */
ACCESS_TEST(a_short_put_that_has_landed_is_not_revoked)
{
	meet(self, NULL);
	for (int round = 0; round < 8; round++) {
		struct store store = open_store(self, STORE_EXPORTED, PAGE);
		struct region region = share_store(self, &store);
		uint64_t deadline = soon();
		struct op *op;
		int status;

		if (self->leader) {
			op = start_put(self, place_in(&region, 0), 1,
				       SHORT_LENGTH, 0);
			tell(self, await_access(self, op, TGW_OP_PUT));
			free(op);
		} else {
			while (!state_of(&store).begun)
				require_below(deadline, now());
			require_equal(0, tgw_deregister(self->ep, region.key));
			status = (int)hear(self);
			require(!status || status == -EKEYREVOKED);
			verify_store(&store, 0, status ? 0 : SHORT_LENGTH, 1);
		}
		close_store(self, &store);
	}
}

ACCESS_TEST(closing_does_not_wait_for_a_fence)
{
	struct tgw_request request;
	struct store store;

	meet(self, NULL);
	if (self->leader) {
		finish_with(self, start_send(self, 1, LONG_LENGTH, 0),
			    -ECONNRESET);
		return;
	}
	store = open_store(self, STORE_IOMEM, SPAN);
	open_region(self, store.memory, SPAN, BOTH_RIGHTS);
	fence_store(&store, true);
	await_arrival(self, 1);
	post_recv(self, 1, store.memory, SPAN, &request);
	require_waiting(self, &request);
	close_side(self);
	close_store(self, &store);
}

static int use_failing_store(struct side *self, unsigned int flaw, bool sink,
			     size_t length)
{
	struct store store = export_store(SPAN, flaw);
	int status;

	require_equal(0, attach_store(self, &store, 0));
	status = sink ? recv_into(self, 1, store.memory, length) :
			send_from(self, 1, store.memory, length);
	close_store(self, &store);
	return status;
}

ACCESS_TEST(a_failing_exporter_is_a_bad_buffer)
{
	const unsigned int begin = EXPORTER_FAIL_BEGIN, end = EXPORTER_FAIL_END;

	meet(self, NULL);
	if (self->leader) {
		require_equal(-EFAULT, use_failing_store(self, begin, false,
							 SHORT_LENGTH));
		require_equal(-EFAULT, use_failing_store(self, begin, false,
							 LONG_LENGTH));
		put(self, 1, SHORT_LENGTH);
		for (int i = 0; i < 2; i++)
			finish_with(self, start_send(self, 1, LONG_LENGTH, 0),
				    -EREMOTEIO);
	} else {
		finish_with(self, start_recv(self, 1, LONG_LENGTH), -EREMOTEIO);
		require_equal(-EFAULT, use_failing_store(self, begin, true,
							 SHORT_LENGTH));
		require_equal(-EFAULT, use_failing_store(self, begin, true,
							 LONG_LENGTH));
		require_equal(-EFAULT,
			      use_failing_store(self, end, true, LONG_LENGTH));
	}
	round_trip(self, 2, LONG_LENGTH);
}
