// SPDX-License-Identifier: MIT
/* The loops of tagged messages. */
#include "perf_data.h"
#include "perf_kinds.h"

/* Not chained: the inline paths are quickest with constant flags. */
static __always_inline void start_send(const struct perf_loop *loop,
				       struct perf_slot *slot, uint64_t n,
				       unsigned int flags)
{
	(void)flags;
	if (loop->check)
		perf_fill(slot->buffer, loop->size, loop->send_seed + n);
	if (loop->inject)
		perf_inject(loop->ep, loop->peer, PERF_TAG_DATA, slot->address,
			    loop->size);
	else
		perf_must(tgw_post_send(loop->ep, loop->peer,
					tgw_tag64(PERF_TAG_DATA), 0,
					slot->address, loop->size, 0,
					&slot->request, NULL),
			  "cannot send");
}

static __always_inline void start_receive(const struct perf_loop *loop,
					  struct perf_slot *slot, uint64_t n,
					  unsigned int flags)
{
	(void)n;
	(void)flags;
	perf_must(tgw_post_recv(loop->ep, loop->peer, tgw_tag64(PERF_TAG_DATA),
				TGW_MASK_EXACT, slot->address, loop->size, 0,
				&slot->request, NULL),
		  "cannot receive");
}

static __always_inline void finish_receive(const struct perf_loop *loop,
					   struct perf_slot *slot, uint64_t n)
{
	perf_must(tgw_wait(loop->ep, &slot->request, TGW_FOREVER),
		  "cannot receive");
	if (loop->check)
		perf_verify(slot->buffer, loop->size,
			    slot->request.completion.received,
			    loop->receive_seed + n);
}

static void ping(const struct perf_loop loop)
{
	struct perf_slot *out = loop.slots, *in = out->next;

	for (uint64_t n = 0; n < loop.count; n++) {
		start_send(&loop, out, n, 0);
		start_receive(&loop, in, n, 0);
		perf_time_trip(&loop, n);
		perf_finish_send(&loop, out, n);
		finish_receive(&loop, in, n);
	}
}

static void pong(const struct perf_loop loop)
{
	struct perf_slot *out = loop.slots, *in = out->next;

	start_receive(&loop, in, 0, 0);
	for (uint64_t n = 0; n < loop.count; n++) {
		finish_receive(&loop, in, n);
		start_send(&loop, out, n, 0);
		if (n + 1 < loop.count)
			start_receive(&loop, in, n + 1, 0);
		perf_finish_send(&loop, out, n);
	}
}

const struct perf_kind perf_pingpong = {
	.name = "pingpong",
	.heading = "one way, with one message in flight",
	.legs = 2,
	.dmabuf = true,
	.client = ping,
	.server = pong,
};

/* The clock runs until the receiver has the last message. */
static void send_stream(const struct perf_loop loop)
{
	perf_stream(&loop, start_send, perf_finish_send);
	perf_await_signal(&loop);
}

static void receive_stream(const struct perf_loop loop)
{
	perf_stream(&loop, start_receive, finish_receive);
	perf_signal(&loop);
}

const struct perf_kind perf_tagged_stream = {
	.name = "stream",
	.heading = "client to server",
	.dmabuf = true,
	.client = send_stream,
	.server = receive_stream,
};
