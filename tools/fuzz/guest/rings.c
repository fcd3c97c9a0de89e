// SPDX-License-Identifier: MIT
/* Actions on the mapped pages: entries, slots, lanes and control words. */
#include <string.h>

#include "world.h"

#define SEGMENTS_MAX 65
/* What any ring has room for after its last cell. */
#define PAYLOAD_MAX \
	(sizeof(struct tgw_trigger) + SEGMENTS_MAX * sizeof(struct tgw_segment))
#define BURST_MAX 96
/* How many of a lawless player's entries go by between two races, on average. */
#define RACE_EVERY 16
/* The racer may not be on a CPU at the right moment, so it gets several. */
#define RACE_TRIES 8

struct entry {
	struct tgw_sqe sqe;
	uint8_t payload[PAYLOAD_MAX];
};

static uint64_t scope_of(uint8_t kind, uint32_t peer)
{
	return (uint64_t)kind << TGW_SCOPE_CLASS_SHIFT |
	       (uint64_t)peer << TGW_SCOPE_PEER_SHIFT;
}

struct tgw_key pick_key(uint32_t peer)
{
	struct tgw_key key = { .tag = pick(3) };

	key.scope = scope_of(one_in(8), peer);
	return key;
}

struct tgw_key pick_mask(void)
{
	static const uint64_t masks[] = { UINT64_MAX, 0, 1, 2, 0xff, 0xfff };
	struct tgw_key mask = { .tag = pick_from(masks) };

	mask.scope = one_in(3) ? ~TGW_SCOPE_PEER : UINT64_MAX;
	return mask;
}

uint64_t pick_region_key(void)
{
	return one_in(4) ? pick(HANDLES) : 0;
}

uint32_t pick_counter(void)
{
	return one_in(8) ? pick(HANDLES) : 1;
}

/* Enough to fill a ring, unless each would take long. */
static unsigned int pick_burst(uint64_t length)
{
	return one_in(64) ? 1 + pick(length > 2 * PAGE ? 8 : BURST_MAX) : 1;
}

static void append(struct entry *entry, const void *bytes, size_t size)
{
	memcpy(entry->payload + entry->sqe.extra, bytes, size);
	entry->sqe.extra += size;
}

static void set_plain(struct player *player, struct entry *entry,
		      uint64_t length)
{
	entry->sqe.addr = pick_address(player);
	entry->sqe.length = length;
}

static void set_buffer(struct player *player, struct entry *entry,
		       uint64_t length)
{
	static const uint8_t counts[] = { 2, 0, 1, 3, 5, 40, 64, SEGMENTS_MAX };
	struct tgw_segment segment;
	unsigned int count;

	if (!one_in(5)) {
		set_plain(player, entry, length);
		return;
	}
	entry->sqe.flags |= TGW_SQE_VECTOR;
	count = pick_from(counts);
	for (unsigned int i = 0; i < count; i++) {
		if (i < 2)
			segment.addr = pick_address(player);
		segment.length = (length + i) / count;
		append(entry, &segment, sizeof(segment));
	}
}

static void set_inline(struct entry *entry, uint32_t length)
{
	entry->sqe.flags |= TGW_SQE_INLINE;
	entry->sqe.length = length;
	entry->sqe.extra = length;
	memset(entry->payload, (int)pick(256), length);
}

static void pick_flags(struct entry *entry, uint16_t allowed)
{
	unsigned int flags = pick(256);

	flags &= pick(256);
	entry->sqe.flags = flags & allowed;
	if (allowed & TGW_SQE_TRIGGERED && one_in(8)) {
		struct tgw_trigger trigger = { .threshold = pick(4) };

		trigger.counter = pick_counter();
		entry->sqe.flags |= TGW_SQE_TRIGGERED;
		append(entry, &trigger, sizeof(trigger));
	}
}

static void set_source(struct player *player, struct entry *entry,
		       uint64_t length)
{
	if (length <= player->raw.setup.inline_max + 1 && !entry->sqe.extra &&
	    !one_in(4))
		set_inline(entry, length);
	else
		set_buffer(player, entry, length);
}

static size_t size_of(const struct entry *entry)
{
	size_t extra = entry->sqe.extra;

	return sizeof(entry->sqe) + (extra < PAYLOAD_MAX ? extra : PAYLOAD_MAX);
}

/* Writes @entry at the tail, which stays. Returns NULL if the ring is full. */
static void *write_entry(struct player *player, const struct entry *entry)
{
	struct raw *raw = &player->raw;
	uint32_t cells = raw_cells(size_of(entry) - sizeof(entry->sqe));

	if (player->sq_tail + cells - raw->control->sq_head >
	    raw->setup.sq_cells)
		enter(player, 0);
	if (player->sq_tail + cells - raw->control->sq_head >
	    raw->setup.sq_cells)
		return NULL;
	return memcpy(&raw->sq[player->sq_tail % raw->setup.sq_cells], entry,
		      size_of(entry));
}

static void race_on_entry(void *written, const struct entry *entry)
{
	race_on(written, entry->sqe.extra ? 96 : sizeof(entry->sqe),
		offsetof(struct tgw_sqe, length));
}

/* Returns where it went, or NULL. */
static void *push(struct player *player, const struct entry *entry)
{
	struct tgw_sqe *sqe = write_entry(player, entry);
	/* What comes after a shutdown is not accepted. */
	bool ended = player->raw.control->state & TGW_STATE_DOWN;

	if (!sqe)
		return NULL;
	sqe->cookie = expect(player, entry->sqe.opcode,
			     ended || entry->sqe.flags & TGW_SQE_QUIET);
	player->sq_tail += raw_cells(entry->sqe.extra);
	__atomic_store_n(&player->raw.control->sq_tail, player->sq_tail,
			 __ATOMIC_RELEASE);
	return sqe;
}

static void submit_racing(struct player *player, const struct entry *entry)
{
	void *written;

	for (int i = 0; i < RACE_TRIES && (written = push(player, entry));
	     i++) {
		if (i)
			move_race(written);
		else
			race_on_entry(written, entry);
		enter(player, 0);
	}
}

static void submit(struct player *player, struct entry *entry)
{
	uint32_t extra = entry->sqe.extra;

	spoil(entry, sizeof(entry->sqe) + (extra ? 32 : 0));
	if (entry->sqe.extra > PAYLOAD_MAX && !transgresses(player, 1))
		entry->sqe.extra = extra;
	if (transgresses(player, RACE_EVERY)) {
		submit_racing(player, entry);
		return;
	}
	for (unsigned int left = pick_burst(entry->sqe.length); left; left--)
		push(player, entry);
	if (!one_in(2))
		enter(player, 0);
}

void act_send(void)
{
	struct player *player = pick_player();
	struct entry entry = { .sqe.opcode = TGW_OP_SEND };

	entry.sqe.key = pick_key(pick_peer(player));
	pick_flags(&entry, TGW_SQE_DATA | TGW_SQE_SYNC | TGW_SQE_QUIET |
				   TGW_SQE_CONFIRM | TGW_SQE_FENCE |
				   TGW_SQE_TRIGGERED);
	set_source(player, &entry, pick_length());
	submit(player, &entry);
}

void act_recv(void)
{
	struct player *player = pick_player();
	struct entry entry = { .sqe.opcode = TGW_OP_RECV };

	entry.sqe.key = pick_key(pick_peer(player));
	entry.sqe.mask = pick_mask();
	if (one_in(6)) {
		struct tgw_multi multi = { pick_length() / 4 };

		entry.sqe.opcode = TGW_OP_RECV_MULTI;
		append(&entry, &multi, sizeof(multi));
		set_plain(player, &entry, pick_length());
	} else {
		set_buffer(player, &entry, pick_length());
	}
	submit(player, &entry);
}

void act_claimed(void)
{
	struct player *player = pick_player();
	struct entry entry = { .sqe.opcode = TGW_OP_RECV_CLAIMED };

	entry.sqe.claim =
		player->claims[(player->claim_count - 1 - pick(2)) % HANDLES];
	pick_flags(&entry, TGW_SQE_DISCARD);
	set_buffer(player, &entry, pick_length());
	submit(player, &entry);
}

void act_active(void)
{
	struct player *player = pick_player();
	struct entry entry = { .sqe.opcode = TGW_OP_ACTIVE };

	entry.sqe.key.scope = scope_of(TGW_CLASS_ACTIVE, pick_peer(player));
	entry.sqe.key.tag = pick(3);
	pick_flags(&entry, TGW_SQE_QUIET | TGW_SQE_FENCE);
	set_source(player, &entry, pick_length());
	submit(player, &entry);
}

static void set_atomic(struct player *player, struct entry *entry)
{
	static const uint32_t lengths[] = {
		8, 16, 4, 64, 256, 1024, 4096, 8192
	};
	unsigned int operation = pick(TGW_ATOMIC_READ + 1);

	entry->sqe.key.scope |= TGW_ATOMIC_CODE(operation, pick(4));
	if (entry->sqe.opcode == TGW_OP_FETCH)
		entry->sqe.results = pick_address(player);
	if (operation == TGW_ATOMIC_READ)
		entry->sqe.length = pick_from(lengths);
	else
		set_source(player, entry, pick_from(lengths));
}

static void access_directly(struct player *player, struct entry *entry)
{
	unsigned int tries = 1;
	void *written;

	entry->sqe.flags &= TGW_SQE_INLINE | TGW_SQE_QUIET;
	spoil(entry, sizeof(entry->sqe));
	enter(player, 0);
	written = write_entry(player, entry);
	if (written && transgresses(player, RACE_EVERY / 4)) {
		race_on_entry(written, entry);
		tries = RACE_TRIES;
	}
	while (tries--)
		call(player->raw.fd, TGW_IOC_DIRECT, NULL);
}

/* The witness's regions are the ones whose bounds and rights are checked. */
static void aim(struct player *player, struct tgw_sqe *sqe)
{
	if (player != &players[FAR] && one_in(5)) {
		sqe->key.scope =
			scope_of(TGW_CLASS_ACCESS, peer_of(player, WITNESS));
		sqe->key.tag = pick(2);
		sqe->offset = WITNESS_REGION_SIZE - (UINT64_C(8) << pick(9));
		return;
	}
	sqe->key.scope = scope_of(TGW_CLASS_ACCESS, pick_peer(player));
	sqe->key.tag = pick_region_key();
	sqe->offset = one_in(16) ? pick_edge() : pick(8) * UINT64_C(1016);
}

void act_access(void)
{
	const uint16_t flags = TGW_SQE_QUIET | TGW_SQE_FENCE |
			       TGW_SQE_TRIGGERED;
	struct player *player = pick_player();
	struct entry entry = { .sqe.opcode = TGW_OP_PUT + pick(4) };
	bool is_put = entry.sqe.opcode == TGW_OP_PUT;

	aim(player, &entry.sqe);
	pick_flags(&entry, flags | (is_put ? TGW_SQE_DATA : 0));
	if (is_put)
		set_source(player, &entry, pick_length());
	else if (entry.sqe.opcode == TGW_OP_GET)
		set_buffer(player, &entry, pick_length());
	else
		set_atomic(player, &entry);
	if (one_in(4))
		access_directly(player, &entry);
	else
		submit(player, &entry);
}

void act_flush(void)
{
	struct player *player = pick_player();
	struct entry entry = { .sqe.opcode = TGW_OP_FLUSH };
	uint32_t peer = one_in(3) ? TGW_PEER_ANY : pick_peer(player);

	entry.sqe.key.scope = scope_of(one_in(4) ? TGW_CLASS_ACTIVE : 0, peer);
	submit(player, &entry);
}

void act_slot(void)
{
	struct player *player = pick_player();
	struct tgw_control *control = player->raw.control;
	unsigned int index = pick(TGW_SLOTS);
	uint64_t bit = UINT64_C(1) << index;
	struct tgw_slot slot = { .order = ++player->slot_order };

	/* A slot is free again only once its completion has been taken. */
	if (player->slots_used & bit && !transgresses(player, 2))
		return;
	slot.key = pick_key(pick_peer(player));
	slot.mask = pick_mask();
	slot.addr = pick_address(player);
	slot.length = pick_length();
	spoil(&slot, sizeof(slot));
	slot.cookie =
		expect(player, TGW_OP_RECV, control->state & TGW_STATE_DOWN);
	player->raw.slots[index] = slot;
	if (transgresses(player, RACE_EVERY))
		race_on(&player->raw.slots[index], sizeof(slot),
			offsetof(struct tgw_slot, length));
	player->slots_used |= bit;
	__atomic_fetch_xor(&control->slots_posted, bit, __ATOMIC_RELEASE);
	if (one_in(2))
		enter(player, TGW_ENTER_SLOTS);
}

static struct lane *open_lane(struct player *player, unsigned int partner)
{
	struct tgw_lane_call open = { sizeof(open), peer_of(player, partner) };
	struct lane *lane = &player->lanes[partner];

	if (!lane->shared && !call(player->raw.fd, TGW_IOC_LANE_OPEN, &open))
		lane->shared =
			map_far_off(player, partner,
				    TGW_MAP_OFFSET(TGW_MAP_LANE_OUT, open.peer),
				    player->raw.setup.lane_size);
	return lane->shared ? lane : NULL;
}

static struct tgw_lane_entry *write_message(const struct tgw_setup *setup,
					    struct lane *lane,
					    struct tgw_lane_entry message)
{
	struct tgw_lane_entry *shared =
		(void *)(lane->shared + 1) +
		lane->tail % setup->lane_cells * TGW_CELL_SIZE;
	uint32_t stamp = lane->tail + 1;

	message.stamp = 0;
	*shared = message;
	__atomic_store_n(&shared->stamp, stamp, __ATOMIC_RELEASE);
	lane->tail += raw_cells(sizeof(message) + message.length) - 1;
	return shared;
}

/* The receiver has to bear this, so it excuses no wrong completion. */
static void race_in_lane(struct player *player, unsigned int partner,
			 struct tgw_lane_entry message)
{
	struct tgw_lane_call kick = { sizeof(kick), player->peers[partner] };

	for (int i = 0; i < RACE_TRIES; i++) {
		void *shared = write_message(&player->raw.setup,
					     &player->lanes[partner], message);

		if (i)
			move_race(shared);
		else
			race_on(shared, sizeof(message),
				offsetof(struct tgw_lane_entry, length));
		call(player->raw.fd, TGW_IOC_LANE_KICK, &kick);
	}
}

/* It heeds neither the room in the lane nor a pause. */
void act_lane(void)
{
	static const uint16_t lengths[] = { 8, 0, 32, 33, 256, 257, 1000, 4096 };
	struct player *player = pick_player();
	unsigned int partner = pick_partner(player);
	struct lane *lane = open_lane(player, partner);
	struct tgw_lane_call kick = { .peer = player->peers[partner] };
	struct tgw_lane_entry message = {};

	if (!lane)
		return;
	message.length = pick_from(lengths);
	message.flags = pick(2);
	message.key = pick_key(0);
	if (one_in(5))
		message.key.scope = scope_of(TGW_CLASS_ACTIVE, 0);
	/* Most mistakes end the pair. */
	if (player->lawless)
		spoil(&message, sizeof(message));
	if (player->lawless && one_in(RACE_EVERY / 4))
		race_in_lane(player, partner, message);
	for (unsigned int left = pick_burst(0); left; left--)
		write_message(&player->raw.setup, lane, message);
	if (player->lawless && one_in(16))
		lane->shared->head += pick_edge();
	if (!one_in(3))
		fuzzy_call(player, TGW_IOC_LANE_KICK, &kick, sizeof(kick));
	if (player->lawless && one_in(32))
		fuzzy_call(player, TGW_IOC_LANE_CLOSE, &kick, sizeof(kick));
}

/* Claims to have matched a lane's message with a slot. */
void act_commit(void)
{
	struct player *player = pick_player();
	uint64_t word = pick(32);

	word |= (uint64_t)pick(256) << TGW_COMMIT_SLOT_SHIFT;
	word |= (uint64_t)(one_in(2) ? pick(256) : 0) << TGW_COMMIT_LANE_SHIFT;
	word |= (one_in(4) ? pick_edge() : pick(16))
		<< TGW_COMMIT_POSITION_SHIFT;
	if (transgresses(player, 1))
		player->raw.control->commit = word;
	enter(player, TGW_ENTER_LANES);
}

void act_scribble(void)
{
	struct player *player = pick_player();
	struct raw *raw = &player->raw;
	void *places[] = { raw->control,
			   &raw->control->commit,
			   &raw->control->sq_head,
			   &raw->control->lane_sends,
			   (void *)raw->control + raw->setup.counters_offset,
			   player->lanes[pick_partner(player)].shared };
	uint32_t *place = pick_from(places) ?: raw->slots;

	if (!transgresses(player, 1))
		return;
	if (one_in(2))
		race_on(place, TGW_CELL_SIZE, 0);
	else
		place[pick(TGW_CELL_SIZE / sizeof(*place))] += pick_edge();
	enter(player, TGW_ENTER_LANES);
}
