// SPDX-License-Identifier: MIT
/* The loops of active messages, whose header is their number. */
#include <inttypes.h>

#include "perf_data.h"
#include "perf_kinds.h"

#define HANDLER 0

/* What the handler knows of the run. A process takes part in one at a time. */
static struct inbox {
	uint64_t handled;
	uint64_t seed;
	size_t size;
	bool check;
} inbox;

static void handle(struct tgw_endpoint *ep, const struct tgw_active *message,
		   void *arg)
{
	struct inbox *box = arg;
	uint64_t n = box->handled++;

	(void)ep;
	if (!box->check)
		return;
	if (message->header != n)
		errx(1, "message %" PRIu64 " came in place of %" PRIu64,
		     message->header, n);
	perf_verify(message->bytes, box->size, message->length, box->seed + n);
}

static void set_handler(const struct perf_loop loop)
{
	inbox = (struct inbox){
		.seed = loop.receive_seed,
		.size = loop.size,
		.check = loop.check,
	};
	perf_must(tgw_set_handler(loop.ep, HANDLER, handle, &inbox),
		  "cannot set a handler");
}

static __always_inline void start_send(const struct perf_loop *loop,
				       struct perf_slot *slot, uint64_t n,
				       unsigned int flags)
{
	struct tgw_request *request = loop->inject ? NULL : &slot->request;
	int result;

	if (loop->check)
		perf_fill(slot->buffer, loop->size, loop->send_seed + n);
	while ((result = tgw_post_active(loop->ep, loop->peer, HANDLER, n,
					 slot->buffer, loop->size, flags,
					 request, NULL))) {
		/* The completions of requests are left for their waits. */
		if (request && result == -EAGAIN)
			tgw_poll(loop->ep, NULL, 0);
		else
			perf_make_room(loop->ep, result);
	}
}

static __always_inline void await_handled(const struct perf_loop *loop,
					  uint64_t count)
{
	while (inbox.handled < count) {
		perf_must(tgw_wait_any(loop->ep, TGW_FOREVER),
			  "cannot receive");
		if (inbox.handled < count)
			perf_poll_failure(loop->ep, "cannot receive");
	}
}

static void ping(const struct perf_loop loop)
{
	for (uint64_t n = 0; n < loop.count; n++) {
		start_send(&loop, loop.slots, n, 0);
		perf_time_trip(&loop, n);
		perf_finish_send(&loop, loop.slots, n);
		await_handled(&loop, n + 1);
	}
}

static void pong(const struct perf_loop loop)
{
	for (uint64_t n = 0; n < loop.count; n++) {
		await_handled(&loop, n + 1);
		start_send(&loop, loop.slots, n, 0);
		perf_finish_send(&loop, loop.slots, n);
	}
}

const struct perf_kind perf_active = {
	.name = "active",
	.heading = "one way, with one message in flight",
	.legs = 2,
	.active = true,
	.set_up = set_handler,
	.client = ping,
	.server = pong,
};

/* The clock runs until the last handler has. */
static void send_stream(const struct perf_loop loop)
{
	perf_stream(&loop, start_send, perf_finish_send);
	perf_await_signal(&loop);
}

static void handle_stream(const struct perf_loop loop)
{
	await_handled(&loop, loop.count);
	perf_signal(&loop);
}

const struct perf_kind perf_active_stream = {
	.name = "active-stream",
	.heading = "client to server",
	.chains = true,
	.active = true,
	.set_up = set_handler,
	.client = send_stream,
	.server = handle_stream,
};
