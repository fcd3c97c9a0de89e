// SPDX-License-Identifier: MIT
/* The loops of puts. */
#include "perf_data.h"
#include "perf_kinds.h"

static __always_inline struct tgw_place place(const struct perf_loop *loop,
					      uint64_t offset)
{
	return tgw_at(loop->peer, PERF_KEY, offset);
}

/* The caller has no request in flight. */
static __always_inline void inject(const struct perf_loop *loop,
				   uint64_t offset, const void *buffer,
				   size_t length, unsigned int flags)
{
	int result;

	while ((result = tgw_inject_put(loop->ep, place(loop, offset), 0,
					buffer, length, flags)))
		perf_make_room(loop->ep, result);
}

static __always_inline void put(const struct perf_loop *loop,
				struct perf_slot *slot, uint64_t offset,
				uint64_t n, unsigned int flags)
{
	if (loop->check)
		perf_fill(slot->buffer, loop->size, loop->send_seed + n);
	if (loop->inject)
		inject(loop, offset, slot->buffer, loop->size, flags);
	else
		perf_must(tgw_post_put(loop->ep, place(loop, offset), 0,
				       slot->buffer, loop->size, flags,
				       &slot->request, NULL),
			  "cannot send");
}

/*
 * A ping-pong's target watches a byte that changes with each trip. As in
 * ucx_perftest it is the last one. But that need not land last, so where the
 * others matter, or there is none, a second put stamps the byte after it.
 */
static __always_inline bool stamps_apart(const struct perf_loop *loop)
{
	return loop->check || !loop->size;
}

static __always_inline char *stamp_in(const struct perf_loop *loop,
				      const struct perf_slot *slot)
{
	return slot->buffer + loop->size - !stamps_apart(loop);
}

static __always_inline char stamp_of(uint64_t n)
{
	return (char)(n + 1);
}

static void clear_stamp(const struct perf_loop loop)
{
	*stamp_in(&loop, loop.slots->next) = stamp_of(-1);
}

static __always_inline void send_stamped(const struct perf_loop *loop,
					 uint64_t n)
{
	struct perf_slot *out = loop->slots, *in = out->next;
	char stamp = stamp_of(n);

	*stamp_in(loop, out) = stamp;
	put(loop, out, in->offset, n, 0);
	perf_finish_send(loop, out, n);
	if (stamps_apart(loop))
		inject(loop, in->offset + loop->size, &stamp, sizeof(stamp),
		       TGW_FENCE);
}

/* It polls the endpoint too, which is how it learns of a failure. */
static __always_inline void await_stamped(const struct perf_loop *loop,
					  uint64_t n)
{
	const struct perf_slot *in = loop->slots->next;
	const char *stamp = stamp_in(loop, in);

	while (__atomic_load_n(stamp, __ATOMIC_ACQUIRE) != stamp_of(n))
		perf_poll_failure(loop->ep, "cannot receive");
	if (loop->check)
		perf_verify(in->buffer, loop->size, loop->size,
			    loop->receive_seed + n);
}

static void flush(const struct perf_loop *loop)
{
	perf_must(tgw_flush(loop->ep, loop->peer), "cannot send");
	perf_poll_failure(loop->ep, "cannot send");
}

static void ping(const struct perf_loop loop)
{
	for (uint64_t n = 0; n < loop.count; n++) {
		send_stamped(&loop, n);
		perf_time_trip(&loop, n);
		await_stamped(&loop, n);
	}
}

static void pong(const struct perf_loop loop)
{
	for (uint64_t n = 0; n < loop.count; n++) {
		await_stamped(&loop, n);
		send_stamped(&loop, n);
	}
	flush(&loop);
}

const struct perf_kind perf_put = {
	.name = "put",
	.heading = "one way, into memory that the target polls",
	.legs = 2,
	.set_up = clear_stamp,
	.client = ping,
	.server = pong,
};

static __always_inline void start_put(const struct perf_loop *loop,
				      struct perf_slot *slot, uint64_t n,
				      unsigned int flags)
{
	put(loop, slot, slot->offset, n, flags);
}

static void put_all(const struct perf_loop loop)
{
	perf_stream(&loop, start_put, perf_finish_send);
	flush(&loop);
}

/* The part of a stream that starts at @first and uses each slot at most once. */
static struct perf_loop one_window(struct perf_loop loop, uint64_t first)
{
	if (loop.window > loop.count - first)
		loop.window = loop.count - first;
	loop.count = loop.window;
	loop.send_seed += first;
	loop.receive_seed += first;
	return loop;
}

/* The server can only check a put until the next one overwrites it. */
static void put_stream(const struct perf_loop loop)
{
	if (!loop.check) {
		put_all(loop);
		return;
	}
	for (uint64_t first = 0; first < loop.count; first += loop.window) {
		put_all(one_window(loop, first));
		perf_signal(&loop);
		perf_await_signal(&loop);
	}
}

static void verify_stream(const struct perf_loop loop)
{
	if (!loop.check)
		return;
	for (uint64_t first = 0; first < loop.count; first += loop.window) {
		struct perf_loop part = one_window(loop, first);

		perf_await_signal(&loop);
		for (unsigned int i = 0; i < part.count; i++)
			perf_verify(part.slots[i].buffer, part.size, part.size,
				    part.receive_seed + i);
		perf_signal(&loop);
	}
}

const struct perf_kind perf_put_stream = {
	.name = "put-stream",
	.heading = "client to server",
	.chains = true,
	.client = put_stream,
	.server = verify_stream,
};
