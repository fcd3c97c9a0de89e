// SPDX-License-Identifier: MIT
/* The players' lives, and the checks on what they are told. */
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "world.h"

#define FIRST_COOKIE UINT64_C(0xc00c1e0000)
#define EXPECTED_MAX (STEPS_MAX * 256)
#define ERRNO_MAX 4095

struct expected {
	const struct player *player; /* NULL once that is closed */
	uint8_t opcode;
	bool quiet, seen;
};

struct player players[PLAYERS];
struct tally tally;
static struct expected expected[EXPECTED_MAX];
static unsigned int expected_count;

/* Small rings and budgets, so that an input can fill them. */
static struct tgw_setup pick_setup(void)
{
	static const uint32_t messages[] = { 0, 0, 1, 8 };
	static const uint32_t bytes[] = { 0, 0, 1, 8 * KIB };
	struct tgw_setup setup = { .size = sizeof(setup) };

	setup.sq_cells = 64 << pick(2);
	setup.cq_cells = 64 << pick(2);
	setup.held_messages = pick_from(messages);
	setup.held_bytes = pick_from(bytes);
	setup.flags = one_in(16) ? pick(4) : 0;
	setup.job_key[0] = one_in(32);
	return setup;
}

/* What most steps need, if they are to get far. */
static void furnish(struct player *player)
{
	struct tgw_handlers handlers = { sizeof(handlers), 0, UINT64_MAX };
	struct tgw_counter_call counter = { .size = sizeof(counter),
					    .action = TGW_COUNTER_OPEN };

	require_equal(0, call(player->raw.fd, TGW_IOC_HANDLERS, &handlers));
	require_equal(0, call(player->raw.fd, TGW_IOC_COUNTER, &counter));
	furnish_memory(player);
}

static struct player *open_player(unsigned int index)
{
	struct player *player = &players[index];
	struct raw *raw = &player->raw;
	void *mapping;

	if (raw->control)
		return player;
	raw->setup = pick_setup();
	raw->fd = open_endpoint(index == FAR, &raw->setup);
	mapping = map_far_off(player, PARTNERS, TGW_MAP_RINGS,
			      raw->setup.map_size);
	require(mapping);
	raw_locate(raw, mapping);
	for (int i = 0; i < PARTNERS; i++)
		player->peers[i] = TGW_PEER_ANY;
	player->lawless = one_in(3);
	player->travels = one_in(6);
	player->lazy = one_in(4);
	if (!one_in(8))
		furnish(player);
	return player;
}

struct player *pick_player(void)
{
	bool far = one_in(8) && players[FAR].raw.control;
	unsigned int index = far ? FAR : pick(FAR);
	struct player *player = &players[index];

	if (player->raw.control && !player->lazy)
		reap_completions(player);
	if (player->raw.control && one_in(16) &&
	    (player->bereft || player->raw.control->state & TGW_STATE_DOWN))
		retire_player(player);
	return open_player(index);
}

bool transgresses(struct player *player, unsigned int count)
{
	if (!one_in(count) || !player->lawless)
		return false;
	player->scribbled = true;
	return true;
}

unsigned int pick_partner(const struct player *player)
{
	/* Mostly two pairs, one of them across the link. */
	static const uint8_t partners[PLAYERS][8] = {
		{ 1, 1, 1, 1, 1, FAR, FAR, WITNESS },
		{ 0, 0, 0, 0, 0, 0, 1, WITNESS },
		{ 0, 0, 0, 0, 0, 0, 0, 1 },
	};
	unsigned int partner = pick_from(partners[player - players]);

	return partner == FAR && !player->travels ? 1 : partner;
}

uint32_t peer_of(struct player *player, unsigned int partner)
{
	struct tgw_peer_info info = { .size = sizeof(info),
				      .peer = TGW_PEER_ANY };

	if (player->peers[partner] != TGW_PEER_ANY)
		return player->peers[partner];
	if (partner == WITNESS)
		info.address = witness_address();
	else
		require_equal(0, call(open_player(partner)->raw.fd,
				      TGW_IOC_PEER_GET, &info));
	if (!call(player->raw.fd, TGW_IOC_PEER_ADD, &info))
		player->peers[partner] = info.peer;
	return player->peers[partner];
}

uint32_t pick_peer(struct player *player)
{
	return one_in(32) ? pick(8) : peer_of(player, pick_partner(player));
}

int enter(struct player *player, uint32_t flags)
{
	return raw_enter(&player->raw, flags);
}

uint64_t expect(struct player *player, uint8_t opcode, bool quiet)
{
	require_below(EXPECTED_MAX, expected_count);
	expected[expected_count] =
		(struct expected){ player, opcode, quiet, false };
	return FIRST_COOKIE + expected_count++;
}

uint64_t pick_cookie(void)
{
	return FIRST_COOKIE + expected_count - 1 - pick(16);
}

/* The start of the direct map, and of vmalloc space. */
static bool is_kernel_pointer(uint64_t word)
{
	return word >> 32 == 0xffff8880 || word >> 32 == 0xffffc900;
}

static void check_completion(const struct player *player,
			     const struct tgw_cqe *cqe)
{
	uint64_t index = cqe->cookie - FIRST_COOKIE, words[8];
	struct expected *entry;

	memcpy(words, cqe, sizeof(words));
	for (size_t i = 0; i < COUNT(words); i++)
		require(!is_kernel_pointer(words[i]));
	require(cqe->status <= 0 && cqe->status >= -ERRNO_MAX);
	require(cqe->extra <= player->raw.setup.inline_max);
	if (index >= expected_count) {
		require(cqe->opcode >= TGW_EVENT_PEER_LOST);
		return;
	}
	entry = &expected[index];
	require(entry->player == player);
	if (entry->seen)
		die("operation %u completed twice", entry->opcode);
	if (entry->opcode == TGW_OP_RECV_MULTI &&
	    cqe->opcode == TGW_OP_RECV_PART)
		return;
	require_equal(entry->opcode, cqe->opcode);
	entry->seen = true;
}

static void learn_from(struct player *player, const struct tgw_cqe *cqe)
{
	uint32_t peer = cqe->key.scope >> TGW_SCOPE_PEER_SHIFT & TGW_PEER_ANY;

	tally.completions++;
	tally.successes += !cqe->status;
	if (cqe->opcode == TGW_EVENT_ACTIVE && cqe->cookie)
		player->claims[player->claim_count++ % HANDLES] = cqe->cookie;
	for (int i = 0; i < PLAYERS && cqe->opcode == TGW_EVENT_PEER_LOST; i++)
		player->bereft |= player->peers[i] == peer;
}

void reap_completions(struct player *player)
{
	struct raw *raw = &player->raw;
	uint32_t tail =
		__atomic_load_n(&raw->control->cq_tail, __ATOMIC_ACQUIRE);

	if (tail - player->cq_head > raw->setup.cq_cells) {
		require(player->scribbled);
		return;
	}
	while ((int32_t)(tail - player->cq_head) > 0) {
		struct tgw_cqe cqe =
			raw->cq[player->cq_head % raw->setup.cq_cells];

		if (!player->scribbled)
			check_completion(player, &cqe);
		learn_from(player, &cqe);
		player->cq_head += raw_cells(cqe.extra);
	}
	player->cq_head = tail;
	__atomic_store_n(&raw->control->cq_head, tail, __ATOMIC_RELEASE);
}

static void shut_down(struct player *player)
{
	uint32_t head;

	require_equal(0, call(player->raw.fd, TGW_IOC_SHUTDOWN, NULL));
	if (player->scribbled)
		return;
	do {
		head = player->cq_head;
		reap_completions(player);
		require_equal(-ESHUTDOWN, enter(player, 0));
	} while (player->cq_head != head ||
		 player->raw.control->cq_tail != head);
}

static void settle_accounts(const struct player *player, bool strictly)
{
	for (unsigned int i = 0; i < expected_count; i++) {
		struct expected *entry = &expected[i];

		if (entry->player != player)
			continue;
		if (strictly && !entry->seen && !entry->quiet)
			die("operation %u of player %td never completed",
			    entry->opcode, player - players);
		entry->player = NULL;
	}
}

static void unmap_lane(struct player *player, size_t partner)
{
	struct lane *lane = &player->lanes[partner];

	if (lane->shared)
		require(!munmap(lane->shared, player->raw.setup.lane_size));
	*lane = (struct lane){};
}

/* With @gently, it is shut down first, and must then owe no completion. */
static void close_player(struct player *player, bool gently)
{
	struct raw *raw = &player->raw;

	end_race();
	if (gently)
		shut_down(player);
	settle_accounts(player, gently && !player->scribbled);
	for (int i = 0; i < PARTNERS; i++)
		unmap_lane(player, i);
	require(!munmap(raw->control, raw->setup.map_size));
	require(!close(raw->fd));
	*player = (struct player){};
}

void retire_player(struct player *player)
{
	close_player(player, !one_in(4));
	/* Those that forget it will meet its successor. */
	for (int i = 0; i < PLAYERS; i++) {
		struct player *other = &players[i];

		if (!other->raw.control || one_in(8))
			continue;
		other->peers[player - players] = TGW_PEER_ANY;
		other->bereft = false;
		unmap_lane(other, player - players);
	}
}

void close_players(void)
{
	for (int i = 0; i < PLAYERS; i++)
		if (players[i].raw.control)
			close_player(&players[i], true);
	expected_count = 0;
}
