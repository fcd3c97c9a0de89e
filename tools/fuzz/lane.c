// SPDX-License-Identifier: MIT
/*
 * The library, with lanes to and from two peers. One of them writes anything anywhere
 * in both of its lanes, also in the middle of the library's calls. The other's
 * messages still have to arrive whole and in order, both ways.
 */
#include <stdlib.h>
#include <string.h>

#include "lane.h"

#define RECEIVES 24
#define TAGS 3
/* Tagged messages of the honest peer that nobody has received. */
#define BACKLOG_MAX 32
#define WAIT_NS 100000
/* More than one poll may make. */
#define CALLBACKS_MAX 1100

/* The buffer is an allocation of its own, for ASan. */
struct receive {
	struct tgw_request request;
	void *buffer;
	size_t capacity;
};

/* Messages are numbered by tag, and the active ones as if they had the tag TAGS. */
struct counts {
	uint32_t sent[TAGS + 1], taken[TAGS + 1];
};

static struct tgw_endpoint *ep;
static struct receive receives[RECEIVES];
static struct counts inward, outward;
static uint64_t honest_tail;
static bool interleaved;
/* What the vandal does at each of its turns, for the length of one call. */
static enum {
	NO_HABIT,
	FLOODING,
	TEASING
} habit;
static uint32_t habits_left, turns, callbacks;
/* At that turn from now, it spoils the entry that the library is reading. */
static uint32_t turns_to_strike;

static size_t length_of(uint32_t number)
{
	static const size_t lengths[] = { 8, 0, 32, 33, 8, LANE_MAX, 100 };

	return lengths[number % COUNT_OF(lengths)];
}

static void write_entry(struct tgw_lane *lane, uint64_t position, uint32_t tag,
			uint32_t number)
{
	struct tgw_lane_entry *entry = lane_cell(lane, position);
	const struct tgw_key active = { 0, (uint64_t)TGW_CLASS_ACTIVE
						   << TGW_SCOPE_CLASS_SHIFT };

	*entry = (struct tgw_lane_entry){
		position + 1, length_of(number), TGW_CQE_DATA,
		tag == TAGS ? active : (struct tgw_key){ tag, 0 }, number
	};
	pattern_fill(entry + 1, length_of(number), number, 0);
}

static void honest_sends(uint32_t tag)
{
	uint64_t next =
		honest_tail + tgw_lane_cells(length_of(inward.sent[tag]));

	if (next - lane_head(HONEST) >= LANE_CELLS ||
	    inward.sent[tag] - inward.taken[tag] == BACKLOG_MAX)
		return;
	write_entry(lanes[HONEST].in, honest_tail, tag, inward.sent[tag]++);
	lane_cell(lanes[HONEST].in, next)->stamp = 0;
	honest_tail = next;
}

void honest_takes(struct tgw_key key, const void *bytes, size_t length)
{
	uint32_t number = outward.taken[0]++;

	require(key.tag == number && length == length_of(number));
	require(pattern_holds(bytes, length, number, 0));
}

__attribute__((no_sanitize("coverage"))) void honest_drains_lane(void)
{
	struct tgw_lane *lane = lanes[HONEST].out;
	const struct tgw_lane_entry *entry;

	if (lane->flags & TGW_LANE_CLOSED)
		return;
	while ((entry = lane_cell(lane, lane->head))->stamp == lane->head + 1) {
		honest_takes(entry->key, entry + 1, entry->length);
		lane->head += tgw_lane_cells(entry->length);
	}
}

/* It knows where the library will look next, which a real peer can work out. */
static uint64_t vandals_target(void)
{
	for (uint32_t i = 0; ep && i < ep->inlet_count; i++)
		if (ep->inlets[i].lane == lanes[VANDAL].in && !input_one_in(4))
			return ep->inlets[i].position;
	return lane_head(VANDAL);
}

static void spoil_entry(struct tgw_lane_entry *entry)
{
	if (input_one_in(2))
		input_spoil(entry, sizeof(*entry));
	else if (input_one_in(3))
		entry->key.scope ^= 1ULL << input_pick(32, 33, 55, 56, 57, 63);
	else
		entry->length = input_pick(LANE_MAX + 1, UINT16_MAX,
					   TGW_CELL_PAYLOAD + 1, LANE_MAX);
}

static void vandalise(void)
{
	struct tgw_lane *lane = input_one_in(4) ? lanes[VANDAL].out :
						  lanes[VANDAL].in;
	uint64_t position = vandals_target() + input_pick(0, 0, 0, 0, 1, 2, 5);

	switch (input_below(8)) {
	case 0:
	case 4:
		write_entry(lane, position, input_below(TAGS + 1),
			    input_below(8));
		break;
	case 5:
	case 6:
		write_entry(lane, position, input_below(TAGS + 1),
			    input_below(8));
		spoil_entry(lane_cell(lane, position));
		break;
	case 1:
	case 2:
		spoil_entry(lane_cell(lane, position));
		break;
	case 3:
		input_spoil(&lane->head,
			    sizeof(lane->head) + sizeof(lane->reading));
		break;
	default:
		input_spoil(&lane->kernel_head, 32);
	}
}

void meanwhile(void)
{
	if (habit == FLOODING)
		write_entry(lanes[VANDAL].in, lane_head(VANDAL), TAGS, 0);
	else if (habit == TEASING)
		lanes[VANDAL].out->matched = ++turns;
	else if (turns_to_strike && !--turns_to_strike)
		spoil_entry(lane_cell(lanes[VANDAL].in, vandals_target()));
	else if (interleaved && input_one_in(4))
		vandalise();
}

static void check_honest(uint32_t tag, uint64_t number, const void *bytes,
			 size_t length, size_t received)
{
	require(number == inward.taken[tag]++ && number < inward.sent[tag]);
	require(length == length_of(number));
	require(pattern_holds(bytes, received, number, 0));
}

static void take_active(struct tgw_endpoint *unused,
			const struct tgw_active *message, void *arg)
{
	static char copy[LANE_MAX];

	require(message->peer < PEERS && !message->id &&
		message->length <= LANE_MAX);
	require(habit != FLOODING || ++callbacks < CALLBACKS_MAX);
	memcpy(copy, message->bytes, message->length);
	if (message->peer == HONEST)
		check_honest(TAGS, message->header, copy, message->length,
			     message->length);
	/* A handler may take its time, and its bytes must hold still. */
	meanwhile();
	require(!memcmp(copy, message->bytes, message->length));
}

static void take_completion(const struct tgw_completion *completion)
{
	struct receive *receive = completion->context;

	require(completion->peer < PEERS);
	if (completion->op == TGW_EVENT_PEER_LOST) {
		require(completion->peer == VANDAL && !lanes[VANDAL].in_mapped);
		return;
	}
	require(receive->buffer && completion->length <= LANE_MAX);
	require(completion->received ==
		(completion->status ? receive->capacity : completion->length));
	if (completion->peer == HONEST)
		check_honest(completion->tag.low, completion->data,
			     receive->buffer, completion->length,
			     completion->received);
	free(receive->buffer);
	receive->buffer = NULL;
}

static void poll_all(void)
{
	struct tgw_completion completion;

	while (tgw_poll(ep, &completion, 1))
		take_completion(&completion);
}

static void post_receive(struct receive *receive, uint32_t peer, uint32_t tag,
			 size_t capacity)
{
	if (receive->buffer)
		return;
	receive->buffer = malloc(capacity);
	receive->capacity = capacity;
	require(!tgw_post_recv(ep, peer, tgw_tag64(tag), TGW_MASK_EXACT,
			       receive->buffer, capacity, 0, &receive->request,
			       receive));
}

static void send_some(uint32_t peer)
{
	uint8_t bytes[LANE_MAX];

	for (uint32_t count = input_pick(1, 3, 9); count--;) {
		uint32_t number = peer == HONEST ? outward.sent[0]++ : count;

		pattern_fill(bytes, length_of(number), number, 0);
		require(!tgw_inject(ep, peer, tgw_tag64(number), 0, bytes,
				    length_of(number), 0));
	}
}

static void probe(void)
{
	uint32_t peer = input_pick(HONEST, VANDAL, TGW_PEER_ANY),
		 tag = input_below(TAGS);
	struct tgw_message message;
	int err = tgw_probe(ep, peer, tgw_tag64(tag), TGW_MASK_EXACT, 0, 0,
			    &message);

	require(err == -ENOMSG ||
		(!err && message.length <= LANE_MAX && message.tag.low == tag &&
		 (peer == TGW_PEER_ANY ? message.peer < PEERS :
					 message.peer == peer)));
}

/* A message that the library wants, and that changes while it takes it. */
static void ambush(void)
{
	uint32_t tag = input_below(TAGS + 1);

	if (tag < TAGS)
		post_receive(&receives[TAGS + input_below(RECEIVES - TAGS)],
			     VANDAL, tag, LANE_MAX);
	poll_all();
	write_entry(lanes[VANDAL].in, vandals_target(), tag, input_below(8));
	turns_to_strike = 1 + input_below(6);
	poll_all();
	turns_to_strike = 0;
}

/* Neither a lane that never empties nor one that is always about to open holds a call. */
static void persist(void)
{
	struct tgw_completion completion;

	poll_all();
	callbacks = 0;
	habit = input_pick(FLOODING, TEASING);
	if (habit == TEASING) {
		lanes[VANDAL].out->issued = 1;
		require(!tgw_inject(ep, VANDAL, tgw_tag64(0), 0, NULL, 0, 0));
		lanes[VANDAL].out->issued = 0;
	} else if (tgw_poll(ep, &completion, 1)) {
		take_completion(&completion);
	}
	habit = NO_HABIT;
}

static void step(void)
{
	switch (input_below(14)) {
	case 0:
		honest_sends(input_below(TAGS + 1));
		break;
	case 1:
		/* The first receives are kept for the end. */
		post_receive(&receives[TAGS + input_below(RECEIVES - TAGS)],
			     input_pick(HONEST, VANDAL, TGW_PEER_ANY),
			     input_below(TAGS), input_pick(LANE_MAX, 1, 8, 32));
		break;
	case 2:
		poll_all();
		break;
	case 3:
		send_some(input_below(PEERS));
		break;
	case 4:
		honest_drains_lane();
		break;
	case 5:
		probe();
		break;
	case 6:
		tgw_wait_any(ep, tgw_deadline(WAIT_NS));
		break;
	case 7:
		module_set_pace(input_below(2), input_below(2));
		break;
	case 8:
		if (input_one_in(8) && habits_left) {
			habits_left--;
			persist();
		}
		break;
	case 9:
		ambush();
		break;
	case 10:
		module_close_soon(input_below(8));
		break;
	default:
		vandalise();
	}
}

/* Polls alone must bring it all, whatever state the vandal has left its lane in. */
static void collect(void)
{
	for (uint32_t tag = 0; tag <= TAGS; tag++) {
		for (int polls = 0; inward.taken[tag] != inward.sent[tag];
		     polls++) {
			require(polls < 4 * BACKLOG_MAX);
			module_allow_calls();
			if (tag < TAGS)
				post_receive(&receives[tag], HONEST, tag,
					     LANE_MAX);
			poll_all();
		}
	}
	module_set_pace(false, false);
	honest_drains_lane();
	require(outward.taken[0] == outward.sent[0]);
}

void fuzz(void)
{
	const struct tgw_options options = { .size = sizeof(options),
					     .spin_us = input_pick(0, -1) };

	inward = (struct counts){};
	outward = (struct counts){};
	honest_tail = 0;
	habits_left = 1;
	interleaved = input_below(2);
	module_start();
	require(!tgw_open(&options, &ep) &&
		!tgw_set_handler(ep, 0, take_active, NULL));
	while (input_left()) {
		module_allow_calls();
		step();
	}
	collect();
	tgw_close(ep);
	ep = NULL;
	module_stop();
	for (int i = 0; i < RECEIVES; i++) {
		free(receives[i].buffer);
		receives[i].buffer = NULL;
	}
}
