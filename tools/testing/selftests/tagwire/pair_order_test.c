// SPDX-License-Identifier: MIT
/*
 * The table of order. In each cell a withheld page holds up an earlier operation
 * while a later one is posted. Each later kind has a pair of endpoints to itself,
 * so that a whole row shares one wait.
 *
 * The earlier one starts in the last word of the withheld page and the later one
 * on the next page: they overlap, but nothing else keeps the later one waiting.
 */
#include <poll.h>

#include "pair.h"
#include "support/region.h"

#define TINY ((size_t)16)
/* A message of this length goes as a vector, or the library would copy it. */
#define BUFFERED (6 * KIB)
#define LONG (32 * KIB + 8)
#define AREA (10 * PAGE)
#define HANDLER 3
#define TAG 1

enum turn {
	EARLIER,
	LATER,
	TURNS
};

static const size_t offsets[TURNS] = { PAGE - 8, PAGE };
/* What the buffers and the region hold, after a first page of zeros. */
static const uint8_t fillers[TURNS] = { 0x22, 0x44 };
#define REGION_FILLER 0x11

/* Whose page is withheld. The library itself would wait for a tiny buffer. */
#define AT_TARGET 1
#define AT_INITIATOR 2
#define AT_EITHER (AT_TARGET | AT_INITIATOR)

struct step {
	const char *name;
	size_t length;
	uint32_t opcode;
	unsigned int withheld;
};

static const struct step earlier_steps[] = {
	{ "tiny put", TINY, TGW_OP_PUT, AT_TARGET },
	{ "buffered put", 16 * KIB, TGW_OP_PUT, AT_INITIATOR },
	{ "long put", LONG, TGW_OP_PUT, AT_EITHER },
	{ "buffered get", 16 * KIB, TGW_OP_GET, AT_EITHER },
	{ "long get", LONG, TGW_OP_GET, AT_EITHER },
	{ "atomic", KIB, TGW_OP_ATOMIC, AT_EITHER },
	{ "fetch", KIB, TGW_OP_FETCH, AT_EITHER },
	{ "buffered send", BUFFERED, TGW_OP_SEND, AT_INITIATOR },
	{ "long send", LONG, TGW_OP_SEND, AT_EITHER },
	{ "buffered active", BUFFERED, TGW_OP_ACTIVE, AT_INITIATOR },
	{ "long active", LONG, TGW_OP_ACTIVE, AT_INITIATOR },
};

/* The tiny ones have a short cut on one host: the direct path, or a lane. */
static const struct step later_steps[] = {
	{ "tiny put", 8, .opcode = TGW_OP_PUT },
	{ "long put", LONG, .opcode = TGW_OP_PUT },
	{ "tiny get", 8, .opcode = TGW_OP_GET },
	{ "long get", LONG, .opcode = TGW_OP_GET },
	{ "atomic", 8, .opcode = TGW_OP_ATOMIC },
	{ "fetch", 8, .opcode = TGW_OP_FETCH },
	{ "tiny send", TINY, .opcode = TGW_OP_SEND },
	{ "long send", LONG, .opcode = TGW_OP_SEND },
	{ "tiny active", TINY, .opcode = TGW_OP_ACTIVE },
	{ "long active", LONG, .opcode = TGW_OP_ACTIVE },
	{ "flush", 0, .opcode = TGW_OP_FLUSH },
};

#define COLUMNS ARRAY_SIZE(later_steps)

enum fencing {
	UNFENCED,
	FENCED,
	/* Something between the two has the fence. */
	BEHIND_FENCE
};

enum promise {
	NO_PROMISE,
	/* The later one has no effect while the page is withheld. */
	WAITS,
	/* It may finish first, but the results are in order. */
	FOLLOWS,
	/* It finishes while the page is withheld. */
	PASSES
};

struct cell {
	struct side side;
	struct region region;
	const struct step *steps[TURNS];
	/* The initiator's buffers, or those of the target's receives. */
	uint8_t *areas[TURNS];
	struct tgw_request requests[TURNS];
	bool handled[TURNS];
	enum promise promise;
	int stall;
};

static bool is_access(const struct step *step)
{
	return step->opcode >= TGW_OP_PUT;
}

static enum promise promise_of(const struct step *earlier,
			       const struct step *later, unsigned int withheld,
			       enum fencing fencing)
{
	bool reads = earlier->opcode == TGW_OP_GET ||
		     earlier->opcode == TGW_OP_FETCH;

	if (later->opcode == TGW_OP_FLUSH)
		return fencing == FENCED ? WAITS : NO_PROMISE;
	if (fencing != UNFENCED)
		return WAITS;
	if (is_access(earlier) && is_access(later)) {
		if (earlier->length == LONG)
			return NO_PROMISE;
		return reads && withheld == AT_INITIATOR ? FOLLOWS : WAITS;
	}
	if (earlier->opcode != later->opcode)
		return later->length == LONG ? NO_PROMISE : PASSES;
	if (earlier->opcode == TGW_OP_SEND && earlier->length == LONG)
		return FOLLOWS;
	return WAITS;
}

static void reset_area(uint8_t *area, uint8_t filler)
{
	require(!madvise(area, PAGE, MADV_DONTNEED));
	memset(area + PAGE, filler, AREA - PAGE);
}

static void verify_message(const struct cell *cell, enum turn turn,
			   const uint8_t *bytes, size_t length)
{
	require_equal(cell->steps[turn]->length, length);
	require_equal(fillers[turn], bytes[8]);
	require(!memcmp(bytes + 8, bytes + 9, length - 9));
}

static void handle(struct tgw_endpoint *ep, const struct tgw_active *message,
		   void *arg)
{
	struct cell *cell = arg;
	enum turn turn = message->header;

	require(turn < TURNS && !cell->handled[turn]);
	if (turn == LATER && cell->promise == WAITS &&
	    cell->steps[EARLIER]->opcode == TGW_OP_ACTIVE)
		require(cell->handled[EARLIER]);
	verify_message(cell, turn, message->bytes, message->length);
	cell->handled[turn] = true;
}

static void open_cell(struct cell *cell, const struct side *self)
{
	*cell = (struct cell){ .side = *self };
	meet(&cell->side, NULL);
	for (int turn = 0; turn < TURNS; turn++)
		cell->areas[turn] = map_fresh(AREA);
	require_equal(0, tgw_set_handler(cell->side.ep, HANDLER, handle, cell));
	cell->region =
		share_memory(&cell->side, map_fresh(AREA), AREA, BOTH_RIGHTS);
}

static void prepare(struct cell *cell, bool withholds)
{
	struct side *self = &cell->side;
	bool in_region = !self->leader && is_access(cell->steps[EARLIER]);

	if (!self->leader)
		reset_area(cell->region.memory, REGION_FILLER);
	for (int turn = 0; turn < TURNS; turn++)
		if (self->leader || cell->steps[turn]->opcode == TGW_OP_SEND)
			reset_area(cell->areas[turn],
				   self->leader ? fillers[turn] : BLANK);
	if (withholds)
		cell->stall = stall(in_region ? cell->region.memory :
						cell->areas[EARLIER],
				    PAGE);
	for (int turn = 0; turn < TURNS && !self->leader; turn++) {
		cell->handled[turn] = false;
		if (cell->steps[turn]->opcode == TGW_OP_SEND)
			post_recv(self, TAG, cell->areas[turn] + offsets[turn],
				  LONG, &cell->requests[turn]);
	}
}

/* A fetch adds these, so that its buffer is only a sink. */
static uint64_t addends[KIB / 8] = { 1, 2, 3 };

static int post(struct cell *cell, enum turn turn, unsigned int flags)
{
	const struct step *step = cell->steps[turn];
	struct tgw_request *request = &cell->requests[turn];
	struct tgw_place at = place_in(&cell->region, offsets[turn]);
	void *buffer = cell->areas[turn] + offsets[turn];
	struct tgw_endpoint *ep = cell->side.ep;
	struct tgw_atomic add = { TGW_ATOMIC_ADD, TGW_UINT64, step->length / 8,
				  .operands = buffer };
	const struct iovec vector = { buffer, step->length };

	if (step->length == BUFFERED && step->opcode == TGW_OP_SEND)
		return tgw_post_sendv(ep, at.peer, tgw_tag64(TAG), 0, &vector,
				      1, flags, request, NULL);
	if (step->length == BUFFERED)
		return tgw_post_activev(ep, at.peer, HANDLER, turn, NULL, 0,
					&vector, 1, flags, request, NULL);
	switch (step->opcode) {
	case TGW_OP_PUT:
		return tgw_post_put(ep, at, 0, buffer, step->length, flags,
				    request, NULL);
	case TGW_OP_GET:
		return tgw_post_get(ep, at, buffer, step->length, flags,
				    request, NULL);
	case TGW_OP_FETCH:
		add.operands = addends;
		add.results = buffer;
		return tgw_post_atomic(ep, at, &add, flags, request, NULL);
	case TGW_OP_ATOMIC:
		return tgw_post_atomic(ep, at, &add, flags, request, NULL);
	case TGW_OP_SEND:
		return tgw_post_send(ep, at.peer, tgw_tag64(TAG), 0, buffer,
				     step->length, flags, request, NULL);
	case TGW_OP_ACTIVE:
		return tgw_post_active(ep, at.peer, HANDLER, turn, buffer,
				       step->length, flags, request, NULL);
	default:
		return tgw_post_flush(ep, at.peer, request, NULL);
	}
}

static void post_both(struct cell *cell, enum fencing fencing)
{
	require_equal(0, post(cell, EARLIER, 0));
	if (fencing == BEHIND_FENCE)
		require_equal(0, tgw_inject_put(cell->side.ep,
						place_in(&cell->region, 0), 0,
						NULL, 0, TGW_FENCE));
	require_equal(0, post(cell, LATER, fencing == FENCED ? TGW_FENCE : 0));
}

static void run_handlers(struct cell *cell)
{
	require_equal(-ENOMSG, probe_now(&cell->side, TAG + 1));
}

/* The target sees a message arrive, and the initiator sees the rest finish. */
static void judge_later(struct cell *cell)
{
	struct tgw_request *request = &cell->requests[LATER];
	uint32_t opcode = cell->steps[LATER]->opcode;
	struct side *self = &cell->side;

	if (self->leader == (opcode == TGW_OP_SEND || opcode == TGW_OP_ACTIVE))
		return;
	if (cell->promise == WAITS && opcode == TGW_OP_ACTIVE)
		require(!cell->handled[LATER]);
	else if (cell->promise == WAITS)
		require_equal(-EINPROGRESS, tgw_test(self->ep, request));
	else if (cell->promise == PASSES && opcode == TGW_OP_ACTIVE)
		eventually((run_handlers(cell), cell->handled[LATER]));
	else if (cell->promise == PASSES)
		require_equal(0, await_request(self, request));
}

static void apply_to_model(const struct cell *cell, enum turn turn,
			   uint8_t *model)
{
	const struct step *step = cell->steps[turn];
	const uint64_t *buffer = (void *)cell->areas[turn] + offsets[turn];
	uint64_t *words = (void *)model + offsets[turn];
	bool fetches = step->opcode == TGW_OP_FETCH;

	if (step->opcode == TGW_OP_GET || fetches)
		require(!memcmp(buffer, words, step->length));
	if (step->opcode == TGW_OP_PUT)
		memcpy(words, buffer, step->length);
	if (step->opcode == TGW_OP_ATOMIC || fetches)
		for (size_t i = 0; i < step->length / 8; i++)
			words[i] += fetches ? addends[i] : buffer[i];
}

static void finish_as_initiator(struct cell *cell)
{
	static uint64_t model[AREA / 8];
	uint8_t *bytes = (uint8_t *)model, seen[64];

	memset(bytes, 0, PAGE);
	memset(bytes + PAGE, REGION_FILLER, AREA - PAGE);
	for (int turn = 0; turn < TURNS; turn++) {
		require_equal(0, await_request(&cell->side,
					       &cell->requests[turn]));
		apply_to_model(cell, turn, bytes);
	}
	require_equal(0, tgw_get(cell->side.ep,
				 place_in(&cell->region, offsets[EARLIER]),
				 seen, sizeof(seen), 0));
	require(!memcmp(seen, bytes + offsets[EARLIER], sizeof(seen)));
}

static void finish_as_target(struct cell *cell)
{
	for (int turn = 0; turn < TURNS; turn++) {
		struct tgw_request *request = &cell->requests[turn];

		if (cell->steps[turn]->opcode != TGW_OP_SEND)
			continue;
		require_equal(0, await_request(&cell->side, request));
		verify_message(cell, turn, cell->areas[turn] + offsets[turn],
			       request->completion.length);
	}
	for (int turn = 0; turn < TURNS; turn++)
		while (cell->steps[turn]->opcode == TGW_OP_ACTIVE &&
		       !cell->handled[turn])
			require_equal(0, await_any(&cell->side));
}

/* The cells of one row that have a promise to test. */
struct row {
	struct cell *cells[COLUMNS];
	int count;
	unsigned int withheld;
};

static struct cell *enter(const struct row *row, int column)
{
	struct cell *cell = row->cells[column];

	set_case("%s withheld at the %s, then %s", cell->steps[EARLIER]->name,
		 row->withheld == AT_TARGET ? "target" : "initiator",
		 cell->steps[LATER]->name);
	return cell;
}

/* Both sides: returns once a later operation has had time to overtake. */
static void linger(struct side *self, const struct row *row, bool withholds)
{
	struct pollfd word = { .fd = self->in, .events = POLLIN };

	for (int i = 0; i < row->count && withholds; i++)
		await_stall(enter(row, i)->stall);
	if (self->leader) {
		hear(self);
		nap(MOMENT / 5);
		tell(self, 0);
		return;
	}
	tell(self, 0);
	/* A long active message moves only once the target polls. */
	for (bool told = false; !told;) {
		told = poll(&word, 1, 5) > 0;
		for (int i = 0; i < row->count; i++)
			run_handlers(enter(row, i));
	}
	hear(self);
}

static void run_row(struct side *self, const struct row *row,
		    enum fencing fencing)
{
	bool withholds = self->leader == (row->withheld == AT_INITIATOR);

	for (int i = 0; i < row->count; i++)
		prepare(enter(row, i), withholds);
	barrier(self);
	for (int i = 0; i < row->count && self->leader; i++)
		post_both(enter(row, i), fencing);
	linger(self, row, withholds);
	for (int i = 0; i < row->count; i++)
		judge_later(enter(row, i));
	barrier(self);
	for (int i = 0; i < row->count && withholds; i++)
		end_stall(enter(row, i)->stall);
	for (int i = 0; i < row->count; i++)
		(self->leader ? finish_as_initiator :
				finish_as_target)(enter(row, i));
	barrier(self);
}

static void test_row(struct side *self, struct cell *cells,
		     const struct step *earlier, unsigned int withheld,
		     enum fencing fencing)
{
	struct row row = { .withheld = withheld };

	if (!(earlier->withheld & withheld))
		return;
	for (int i = 0; i < COLUMNS; i++) {
		cells[i].steps[EARLIER] = earlier;
		cells[i].steps[LATER] = &later_steps[i];
		cells[i].promise =
			promise_of(earlier, &later_steps[i], withheld, fencing);
		if (cells[i].promise != NO_PROMISE)
			row.cells[row.count++] = &cells[i];
	}
	run_row(self, &row, fencing);
}

static void test_table(struct side *self, enum fencing fencing)
{
	struct cell cells[COLUMNS];

	for (int i = 0; i < COLUMNS; i++)
		open_cell(&cells[i], self);
	for (int i = 0; i < ARRAY_SIZE(earlier_steps); i++) {
		const struct step *earlier = &earlier_steps[i];

		/* What a fence waits for has been tested in full already. */
		if (fencing != BEHIND_FENCE)
			test_row(self, cells, earlier, AT_INITIATOR, fencing);
		if (fencing != BEHIND_FENCE ||
		    (earlier->length == LONG && earlier->opcode != TGW_OP_GET))
			test_row(self, cells, earlier, AT_TARGET, fencing);
	}
	for (int i = 0; i < COLUMNS; i++)
		finish_side(&cells[i].side);
}

/* A table has up to two hundred cells, which is slow on the debug kernel. */
#define TABLE_TEST(name) SIDES_TEST(once, name, program_way(), 3 * PAIR_TIMEOUT)

TABLE_TEST(each_stream_keeps_its_order_and_blocks_no_other)
{
	test_table(self, UNFENCED);
}

TABLE_TEST(fence_and_flush_wait_for_everything)
{
	test_table(self, FENCED);
}

TABLE_TEST(everything_waits_behind_a_fence)
{
	test_table(self, BEHIND_FENCE);
}
