// SPDX-License-Identifier: MIT
/*
 * Two ends of ud's reliability logic, and a wire that loses, repeats and reorders
 * datagrams. All must then arrive whole and in order. Once the wire has also forged
 * one, an end may fail or stall, but has to keep its books and its bounds.
 */
#include "tests/flow_fake.h"

#define WIRE_DATAGRAMS 256
#define WINDOW_PAGES 3
/* On a sound wire, far more turns than all that can be queued needs. */
#define SETTLING_ROUNDS 2000

struct datagram {
	u32 length;
	struct tgw_ud_header header[];
};

struct window {
	struct tgw_window window;
	struct page *pages[WINDOW_PAGES];
	u8 *bytes;
};

struct end {
	struct tgw_ud_flow flow;
	struct datagram *wire[WIRE_DATAGRAMS]; /* on their way to it */
	u32 on_wire;
	u32 sent, taken;
	/* A write fills the other's @sink from @source, and a packet announces it. */
	struct window source, sink;
	bool writing;
	u32 announcement;
};

static struct end *ends[2];
static u32 now;
static bool forged, failed;

static struct end *other(const struct end *end)
{
	return ends[end == ends[0]];
}

static u32 packet_length(u32 number)
{
	static const u32 lengths[] = { 8, 16, 1000, 8, TGW_UD_PACKET_SIZE };

	return lengths[number % COUNT_OF(lengths)];
}

/* It ends where its allocation does. */
static void window_init(struct window *w, u32 offset, u32 length)
{
	free(w->bytes);
	w->bytes = calloc(1, offset + length);
	for (u32 i = 0; i * PAGE_SIZE < offset + length; i++)
		w->pages[i] = (struct page *)(w->bytes + i * PAGE_SIZE);
	w->window = (struct tgw_window){ .pages = w->pages,
					 .offset = offset,
					 .length = length };
}

static struct tgw_ud_item *new_item(u32 size)
{
	struct tgw_ud_item *item = malloc(sizeof(*item) + size);

	*item = (struct tgw_ud_item){ .length = size };
	return item;
}

/* The link's credits see to the depth. */
static bool may_send(const struct end *end)
{
	return end->sent - other(end)->taken < TGW_UD_DEPTH;
}

static void send_packet(struct end *end)
{
	struct tgw_ud_item *item = new_item(packet_length(end->sent));

	pattern_fill(item->bytes, item->length, end->sent++, 0);
	item->report = end->sent % 3 == 0;
	tgw_ud_sender_add(&end->flow.sender, item);
}

static void send_write(struct end *end)
{
	u32 length = 1 + input_below(2 * PAGE_SIZE),
	    offset = input_below(PAGE_SIZE);
	struct tgw_ud_item *item = new_item(0);
	struct tgw_target target;

	window_init(&end->source, offset, length);
	pattern_fill(end->source.bytes + offset, length, end->sent, 0);
	window_init(&other(end)->sink, input_below(PAGE_SIZE), length);
	tgw_soft_expose(&other(end)->flow.receiver.windows,
			&other(end)->sink.window, &target);
	item->window = &end->source.window;
	item->key = target.key;
	item->length = length;
	tgw_ud_sender_add(&end->flow.sender, item);
	end->flow.sender.written = 0;
	end->writing = true;
	end->announcement = end->sent;
	send_packet(end);
}

static bool may_write(const struct end *end)
{
	return may_send(end) && !end->writing &&
	       (!end->source.bytes || end->flow.sender.written);
}

static void end_write(struct end *end)
{
	struct window *sink = &end->sink;

	require(forged || pattern_holds(sink->bytes + sink->window.offset,
					sink->window.length, end->taken, 0));
	tgw_soft_revoke(&end->flow.receiver.windows);
	/* From now on ASan reports a write to it. */
	free(sink->bytes);
	sink->bytes = NULL;
	other(end)->writing = false;
}

static void take_packets(struct end *end)
{
	struct tgw_ud_item *packet;

	while ((packet = tgw_ud_receiver_next(&end->flow.receiver))) {
		require(packet->done == packet->length);
		require(forged ||
			(end->taken != other(end)->sent &&
			 packet->length == packet_length(end->taken) &&
			 pattern_holds(packet->bytes, packet->length,
				       end->taken, 0)));
		if (other(end)->writing &&
		    other(end)->announcement == end->taken)
			end_write(end);
		end->taken++;
		free(packet);
	}
}

/* Exactly as long as it says, for ASan. */
static struct datagram *copy_datagram(const void *bytes, u32 length)
{
	struct datagram *datagram = malloc(sizeof(*datagram) + length);

	datagram->length = length;
	memcpy(datagram->header, bytes, length);
	return datagram;
}

static void transmit(struct end *end)
{
	static union {
		struct tgw_ud_header header;
		u8 bytes[TGW_UD_DATAGRAM_MAX];
	} buffer;
	struct end *to = other(end);

	tgw_ud_sender_check_time(&end->flow.sender, now);
	while (to->on_wire < WIRE_DATAGRAMS &&
	       tgw_ud_flow_has_datagram(&end->flow)) {
		u32 length = tgw_ud_flow_build(&end->flow, &buffer.header, now);

		require(length <=
			sizeof(buffer.header) + end->flow.sender.payload);
		to->wire[to->on_wire++] = copy_datagram(&buffer, length);
	}
}

static void check_books(const struct tgw_ud_flow *flow)
{
	const struct tgw_ud_sender *sender = &flow->sender;
	u32 counts[TGW_SEGMENT_DELIVERED + 1] = {};

	require(sender->next - sender->acked <= TGW_UD_WINDOW);
	for (u32 i = sender->acked; i != sender->next; i++)
		counts[sender->segments[i % TGW_UD_WINDOW].state]++;
	require(counts[TGW_SEGMENT_IN_FLIGHT] == sender->in_flight);
	require(counts[TGW_SEGMENT_LOST] == sender->lost);
	require(flow->receiver.packet_count <= TGW_UD_DEPTH);
}

static void arrive(struct end *end, const struct datagram *datagram)
{
	if (failed)
		return;
	failed = tgw_ud_flow_take(&end->flow, datagram->header,
				  datagram->length, now);
	require(!failed || forged);
}

/* Takes some off the wire, from @first on. */
static void pass(struct end *end, u32 first, u32 count, bool lose)
{
	count = min(count, end->on_wire - first);
	for (u32 i = first; i < first + count; i++) {
		if (!lose)
			arrive(end, end->wire[i]);
		free(end->wire[i]);
	}
	end->on_wire -= count;
	memmove(end->wire + first, end->wire + first + count,
		(end->on_wire - first) * sizeof(*end->wire));
}

static void forge(struct end *end, const struct datagram *model)
{
	const u32 least = sizeof(*model->header);
	struct datagram *fake =
		copy_datagram(model->header,
			      input_one_in(4) ?
				      least + input_below(model->length -
							  least + 1) :
				      model->length);

	forged = true;
	input_spoil(fake->header, least);
	fail_allocation(input_one_in(16));
	for (u32 count = input_pick(1, 1, 2, 2 * TGW_UD_DEPTH); count--;
	     fake->header->sequence++)
		arrive(end, fake);
	free(fake);
}

static void disturb(struct end *end)
{
	u32 place = input_below(end->on_wire);

	switch (input_below(4)) {
	case 0:
		pass(end, place, input_pick(1, 4, 40), false);
		break;
	case 1:
		pass(end, place, input_pick(1, 4, 40), true);
		break;
	case 2:
		arrive(end, end->wire[place]);
		break;
	default:
		forge(end, end->wire[place]);
	}
}

static void step(struct end *end)
{
	switch (input_below(8)) {
	case 0:
		for (u32 count = input_pick(1, 3, 20);
		     count-- && may_send(end);)
			send_packet(end);
		break;
	case 1:
		if (may_write(end))
			send_write(end);
		break;
	case 2:
		now += input_pick(10, 1000, 10000, 500000);
		break;
	case 3:
		pass(end, 0, WIRE_DATAGRAMS, false);
		break;
	case 4:
		take_packets(end);
		break;
	default:
		if (end->on_wire)
			disturb(end);
	}
	if (failed)
		return;
	transmit(end);
	check_books(&end->flow);
}

static void settle(void)
{
	for (u32 round = 0;
	     ends[0]->flow.sender.item_count || ends[1]->flow.sender.item_count;
	     round++) {
		struct end *end = ends[round % 2];

		require(round < SETTLING_ROUNDS);
		if (!end->on_wire && !other(end)->on_wire)
			now += USEC_PER_SEC;
		pass(end, 0, WIRE_DATAGRAMS, false);
		transmit(end);
	}
	for (int i = 0; i < 2; i++) {
		take_packets(ends[i]);
		require(ends[i]->taken == ends[!i]->sent);
	}
}

/* Counts start shortly before they wrap, or not. */
static struct end *new_end(u32 payload, u32 start)
{
	struct end *end = calloc(1, sizeof(*end));

	fake_flow_init(&end->flow, payload, start);
	return end;
}

void fuzz(void)
{
	u32 payload = input_pick(TGW_UD_DATAGRAM_MAX, TGW_UD_DATAGRAM_MIN) -
		      sizeof(struct tgw_ud_header);
	u32 start = input_pick(0, U32_MAX - 20, INT_MAX - 20);

	ends[0] = new_end(payload, start);
	ends[1] = new_end(payload, start);
	now = start;
	forged = false;
	failed = false;
	while (input_left() && !failed)
		step(ends[input_below(2)]);
	if (!forged)
		settle();
	for (int i = 0; i < 2; i++) {
		pass(ends[i], 0, WIRE_DATAGRAMS, true);
		tgw_ud_flow_destroy(&ends[i]->flow);
		free(ends[i]->source.bytes);
		free(ends[i]->sink.bytes);
		free(ends[i]);
	}
}
