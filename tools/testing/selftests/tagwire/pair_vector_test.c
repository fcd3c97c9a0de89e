// SPDX-License-Identifier: MIT
/* Messages that are not one piece of memory: vectors and the pack callback. */
#include <sys/param.h>

#include "pair.h"

#define MAX_SEGMENTS 64

/* Each segment is an allocation of its own, with guards. */
struct vector {
	struct iovec iov[MAX_SEGMENTS];
	struct op *pieces[MAX_SEGMENTS];
	int count;
};

/* Uneven segments, some of them empty. */
static void cut(struct vector *vector, size_t length, int count, uint64_t seed)
{
	vector->count = count;
	for (int i = 0; i < count; i++) {
		size_t size = draw(&seed, 2 * length / (count - i + 1) + 1);

		if (i == count - 1)
			size = length;
		else if (i % 7 == 1)
			size = 0;
		vector->pieces[i] = new_blank(i, size);
		vector->iov[i] =
			(struct iovec){ vector->pieces[i]->buffer, size };
		length -= size;
	}
}

static void send_vector(struct side *self, size_t length, int count)
{
	struct op *op = new_message(count, length);
	struct vector vector;
	size_t at = 0;

	cut(&vector, length, count, 1);
	for (int i = 0; i < count; at += vector.iov[i++].iov_len)
		memcpy(vector.iov[i].iov_base, op->buffer + at,
		       vector.iov[i].iov_len);
	require_equal(0,
		      tgw_post_sendv(self->ep, self->peer, tgw_tag64(count), 0,
				     vector.iov, count, 0, &op->request, op));
	memset(vector.iov, 0, sizeof(vector.iov));
	finish_send(self, op);
	for (int i = 0; i < count; i++)
		free(vector.pieces[i]);
}

/* Joins the first @length bytes in @op, and frees the segments. */
static void gather(struct vector *vector, struct op *op, size_t length)
{
	size_t at = 0;

	for (int i = 0; i < vector->count; i++) {
		struct op *piece = vector->pieces[i];
		size_t used = MIN(piece->size, length - at);

		memcpy(op->buffer + at, piece->buffer, used);
		memset(piece->buffer, BLANK, used);
		verify_op(piece, 0, 0);
		free(piece);
		at += used;
	}
}

static void recv_vector(struct side *self, uint64_t tag, size_t length,
			size_t capacity, int count, bool claimed)
{
	struct op *op = new_blank(tag, capacity);
	struct vector vector;

	cut(&vector, capacity, count, 2);
	if (claimed)
		require_equal(0, tgw_post_claimedv(self->ep, claim(self, tag),
						   vector.iov, count,
						   &op->request, op));
	else
		require_equal(0, tgw_post_recvv(self->ep, self->peer,
						tgw_tag64(tag), TGW_MASK_EXACT,
						vector.iov, count, 0,
						&op->request, op));
	memset(vector.iov, 0, sizeof(vector.iov));
	require_equal(capacity < length ? -EMSGSIZE : 0,
		      await_request(self, &op->request));
	require_equal(length, op->request.completion.length);
	length = MIN(length, capacity);
	require_equal(length, op->request.completion.received);
	gather(&vector, op, length);
	verify_op(op, tag, length);
	free(op);
}

PAIR_TEST(vectors_on_either_side)
{
	meet(self, NULL);
	require_equal(MAX_SEGMENTS, self->limits.iov_max);
	for_each_path(path) {
		size_t length = path_lengths[path];

		if (self->leader) {
			send_vector(self, length, 1);
			send_vector(self, length, MAX_SEGMENTS);
			put(self, 2, length);
			send_vector(self, length, 9);
			send_vector(self, length, 5);
		} else {
			recv_vector(self, 1, length, length, 3, false);
			take(self, MAX_SEGMENTS, length);
			recv_vector(self, 2, length, length + 99, MAX_SEGMENTS,
				    false);
			recv_vector(self, 9, length, length, 17, true);
			recv_vector(self, 5, length, length / 2, 4, false);
		}
	}
	set_case("no segments");
	if (self->leader)
		send_vector(self, 0, 0);
	else
		recv_vector(self, 0, 0, 0, 0, false);
}

struct packing {
	size_t capacity;
	size_t length;
	int calls;
};

static size_t pack(void *to, size_t capacity, void *arg)
{
	struct packing *packing = arg;

	require_equal(packing->capacity, capacity);
	packing->calls++;
	fill(to, packing->length, packing->length);
	return packing->length;
}

static void send_packed(struct side *self, size_t length, size_t capacity)
{
	struct packing packing = { capacity, length, 0 };
	struct op *op = new_blank(length, length);

	require_equal(0,
		      tgw_post_send_packed(self->ep, self->peer,
					   tgw_tag64(length), 0, pack, &packing,
					   capacity, 0, &op->request, op));
	require_equal(1, packing.calls);
	finish_send(self, op);
	require_equal(1, packing.calls);
}

PAIR_TEST(pack_callback_chooses_bytes_and_length)
{
	meet(self, NULL);
	for_each_path(path) {
		size_t capacity = path_lengths[path];
		const size_t lengths[] = { capacity, capacity - 1, 3, 0 };

		for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
			if (self->leader)
				send_packed(self, lengths[i], capacity);
			else
				take(self, lengths[i], lengths[i]);
		}
	}
}
