// SPDX-License-Identifier: MIT
/*
 * What a match costs in a queue of constant depth. One process sends from one
 * endpoint to another, with lanes off. Each step matches an entry and puts it
 * back. The entry is chosen at random: in any fixed order it would be the
 * oldest, which even a list finds at once.
 */
#include <inttypes.h>

#include "perf_base.h"
#include "perf_match.h"
#include "perf_report.h"
#include "text.h"

/* The two depths take turns, so that noise falls on both. */
#define ROUNDS 9
#define WARM_UP_STEPS 256
/* Messages carry noise in these low tag bits for a masked receive to ignore. */
#define NOISE_BITS 16
#define NOISE ((1U << NOISE_BITS) - 1)
/* More than the module charges to hold one of these messages. */
#define HELD_BYTES_EACH 512

struct kind {
	const char *name;
	uint64_t ignored;
	bool any_source;
};

static const struct kind kinds[] = {
	{ .name = "exact" },
	{ .name = "masked", .ignored = NOISE },
	{ .name = "any-source", .any_source = true },
	{ .name = "masked-any", .ignored = NOISE, .any_source = true },
	{},
};

struct entry {
	struct tgw_request request;
	uint64_t payload;
};

struct queue {
	const struct kind *kind;
	bool unexpected;
	unsigned int depth;
	struct tgw_endpoint *sender, *receiver;
	uint32_t destination, source;
	/* One for each posted receive. Unexpected messages share the first. */
	struct entry *entries;
	uint64_t random;
	uint64_t nanoseconds[ROUNDS];
};

static void send_message(struct queue *queue, uint64_t index)
{
	uint64_t noise = queue->random >> NOISE_BITS & queue->kind->ignored;

	perf_inject(queue->sender, queue->destination,
		    index << NOISE_BITS | noise, &index, sizeof(index));
}

static void post_receive(struct queue *queue, uint64_t index,
			 struct entry *entry)
{
	entry->payload = ~index;
	perf_must(tgw_post_recv(queue->receiver, queue->source,
				tgw_tag64(index << NOISE_BITS),
				tgw_mask64(~queue->kind->ignored),
				&entry->payload, sizeof(entry->payload), 0,
				&entry->request, NULL),
		  "cannot receive");
}

static void finish_receive(struct queue *queue, uint64_t index,
			   struct entry *entry)
{
	perf_must(tgw_wait(queue->receiver, &entry->request, TGW_FOREVER),
		  "cannot receive");
	if (entry->payload != index)
		errx(1, "receive %" PRIu64 " matched message %" PRIu64, index,
		     entry->payload);
}

static void step(struct queue *queue)
{
	uint64_t index;

	/* Knuth's 64-bit generator, whose high bits are the good ones. */
	queue->random = queue->random * 6364136223846793005 + 1;
	index = (queue->random >> 32) * queue->depth >> 32;

	if (queue->unexpected) {
		post_receive(queue, index, queue->entries);
		finish_receive(queue, index, queue->entries);
		send_message(queue, index);
	} else {
		send_message(queue, index);
		finish_receive(queue, index, &queue->entries[index]);
		post_receive(queue, index, &queue->entries[index]);
	}
}

static uint64_t time_steps(struct queue *queue, uint64_t steps)
{
	uint64_t start = perf_now();

	while (steps--)
		step(queue);
	return perf_now() - start;
}

static uint32_t add_peer(struct tgw_endpoint *ep, struct tgw_endpoint *other)
{
	struct tgw_address address;
	uint32_t peer = 0;

	perf_must(tgw_address(other, &address) ?:
			  tgw_peer_add(ep, &address, &peer),
		  "cannot add a peer");
	return peer;
}

static void open_queue(struct queue *queue, unsigned int deepest)
{
	/* With room to spare, so that no sender is ever held back. */
	struct tgw_options options = {
		.size = sizeof(options),
		.flags = TGW_SETUP_NO_LANES,
		.held_messages = deepest + deepest / 2 + 1024,
		.held_bytes = (deepest + 1024) * HELD_BYTES_EACH,
	};

	perf_must(tgw_open(&options, &queue->sender) ?:
			  tgw_open(&options, &queue->receiver),
		  "cannot open an endpoint");
	queue->destination = add_peer(queue->sender, queue->receiver);
	queue->source = add_peer(queue->receiver, queue->sender);
	if (queue->kind->any_source)
		queue->source = TGW_PEER_ANY;
	queue->entries = calloc(queue->depth, sizeof(*queue->entries));
	if (!queue->entries)
		err(1, "cannot make %u receives", queue->depth);
}

static void fill_queue(struct queue *queue)
{
	uint64_t held;

	for (unsigned int i = 0; i < queue->depth; i++) {
		if (queue->unexpected)
			send_message(queue, i);
		else
			post_receive(queue, i, &queue->entries[i]);
	}
	held = perf_stats(queue->receiver).module.held_messages;
	if (queue->unexpected && held != queue->depth)
		errx(1, "the module holds only %" PRIu64 " of %u messages",
		     held, queue->depth);
	/* The first search with a mask may have to build its hash. */
	time_steps(queue, WARM_UP_STEPS);
}

static void close_queue(struct queue *queue)
{
	tgw_close(queue->sender);
	tgw_close(queue->receiver);
	free(queue->entries);
}

static uint64_t steps_per_round(struct queue *deep,
				const struct perf_options *options)
{
	uint64_t steps = options->count;

	if (!steps)
		steps = options->nanoseconds / 2 * WARM_UP_STEPS /
			(time_steps(deep, WARM_UP_STEPS) + 1);
	return steps / ROUNDS + 1;
}

static void compare_depths(const struct perf_options *options,
			   const struct kind *kind, bool unexpected)
{
	struct queue queues[2] = {
		{ .kind = kind,
		  .unexpected = unexpected,
		  .depth = PERF_SHALLOW },
		{ .kind = kind,
		  .unexpected = unexpected,
		  .depth = options->depth },
	};
	struct perf_match_result result = {
		.queue = unexpected ? "unexpected" : "posted",
		.receive = kind->name,
	};
	uint64_t steps;

	perf_report_progress("match", text("%s %s", result.queue, kind->name));
	for (int i = 0; i < 2; i++) {
		open_queue(&queues[i], options->depth);
		fill_queue(&queues[i]);
	}
	steps = steps_per_round(&queues[1], options);
	for (int round = 0; round < ROUNDS; round++)
		for (int i = 0; i < 2; i++)
			queues[i].nanoseconds[round] =
				time_steps(&queues[i], steps);
	for (int i = 0; i < 2; i++) {
		result.microseconds[i] =
			(double)perf_median(queues[i].nanoseconds, ROUNDS) /
			1e3 / steps;
		close_queue(&queues[i]);
	}
	result.steps = steps * ROUNDS;
	perf_report_match(&result);
}

void perf_match(const struct perf_options *options)
{
	_Static_assert(2 * (COUNT_OF(kinds) - 1) == PERF_MATCH_ROWS, "rows");

	perf_report_match_heading();
	for (const struct kind *kind = kinds; kind->name; kind++)
		compare_depths(options, kind, false);
	for (const struct kind *kind = kinds; kind->name; kind++)
		compare_depths(options, kind, true);
}
