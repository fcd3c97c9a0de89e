// SPDX-License-Identifier: MIT
/* Actions that are system calls on a player's descriptor. */
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/inspect.h"
#include "world.h"

#define ARGUMENT_MAX 256
/* The magic number, the version and the name. The rest says where to connect. */
#define ADDRESS_FORM_BYTES 4
#define ADDRESS_NAME_START 8
#define ADDRESS_NAME_BYTES 32

int fuzzy_call(struct player *player, unsigned long command, void *argument,
	       uint32_t size)
{
	uint64_t copy[ARGUMENT_MAX / sizeof(uint64_t)] = {};
	uint32_t claimed = one_in(32) ? pick(ARGUMENT_MAX) : size;
	int err;

	memcpy(copy, argument, size);
	memcpy(copy, &claimed, sizeof(claimed));
	spoil(copy, claimed > size ? claimed : size);
	/* A greater size would have the module read our stack. */
	memcpy(&claimed, copy, sizeof(claimed));
	if (claimed > sizeof(copy) && claimed <= PAGE)
		return -E2BIG;
	err = call(player->raw.fd, command, copy);
	memcpy(argument, copy, size);
	return err;
}

void act_enter(void)
{
	struct player *player = pick_player();
	struct tgw_enter enter = { .size = sizeof(enter), .flags = pick(256) };
	struct pollfd events = { .fd = player->raw.fd, .events = POLLIN };

	/* Sleeping gives the workers and the far host their turn. */
	if (enter.flags & TGW_ENTER_WAIT && one_in(4))
		enter.deadline = now() + MILLISECOND;
	spoil(&enter.flags, sizeof(enter.flags));
	call(player->raw.fd, TGW_IOC_ENTER, &enter);
	if (one_in(4))
		require(poll(&events, 1, 0) >= 0);
}

void act_reap(void)
{
	reap_completions(pick_player());
}

void act_probe(void)
{
	struct player *player = pick_player();
	struct tgw_probe probe = { .flags = pick(2) };

	probe.key = pick_key(pick_peer(player));
	probe.mask = pick_mask();
	if (!fuzzy_call(player, TGW_IOC_PROBE, &probe, sizeof(probe)) &&
	    probe.claim)
		player->claims[player->claim_count++ % HANDLES] = probe.claim;
}

void act_cancel(void)
{
	struct player *player = pick_player();
	struct tgw_cancel cancel = { .cookie = pick_cookie() };

	fuzzy_call(player, TGW_IOC_CANCEL, &cancel, sizeof(cancel));
}

void act_region(void)
{
	struct player *player = pick_player();
	struct tgw_region_call region = { .key = pick_region_key() };

	if (one_in(4)) {
		fuzzy_call(player, TGW_IOC_DEREGISTER, &region, sizeof(region));
		return;
	}
	region.flags = TGW_REGION_READ | TGW_REGION_WRITE | TGW_REGION_KEY;
	if (one_in(6))
		region.flags ^= pick(32);
	if (region.flags & TGW_REGION_BASE)
		region.base = pick_edge();
	region.addr = pick_address(player);
	region.length = one_in(4) ? pick_length() : 80 * KIB << pick(3);
	fuzzy_call(player, TGW_IOC_REGISTER, &region, sizeof(region));
}

void act_counter(void)
{
	struct player *player = pick_player();
	struct tgw_counter *mapped =
		(void *)player->raw.control + player->raw.setup.counters_offset;
	struct tgw_counter_call counter = { .action = TGW_COUNTER_OPEN };

	if (!one_in(8)) {
		counter.action += pick(TGW_COUNTER_BIND_REGION);
		counter.counter = pick_counter();
	}
	if (counter.action == TGW_COUNTER_BIND) {
		counter.events = pick(64);
	} else if (counter.action == TGW_COUNTER_BIND_REGION) {
		counter.events = pick(4) * TGW_COUNT_REMOTE_READ;
		counter.value = pick_region_key();
	} else if (counter.action >= TGW_COUNTER_ADD) {
		counter.value = pick(8);
	}
	mapped[counter.counter].wake_at = pick(4);
	fuzzy_call(player, TGW_IOC_COUNTER, &counter, sizeof(counter));
}

void act_handlers(void)
{
	struct player *player = pick_player();
	struct tgw_handlers handlers = { .flags = one_in(4) };

	handlers.mask = one_in(4) ? pick(8) : UINT64_MAX;
	fuzzy_call(player, TGW_IOC_HANDLERS, &handlers, sizeof(handlers));
}

/* Looks a peer up, and adds it again, perhaps with a wrong name. */
void act_peer(void)
{
	struct player *player = pick_player();
	unsigned int partner = pick_partner(player);
	struct tgw_peer_info info = { .peer = peer_of(player, partner) };
	uint8_t *bytes = info.address.bytes;

	if (fuzzy_call(player, TGW_IOC_PEER_GET, &info, sizeof(info)))
		return;
	if (one_in(4))
		bytes[pick(ADDRESS_FORM_BYTES)] ^= pick(256);
	else if (one_in(2))
		bytes[ADDRESS_NAME_START + pick(ADDRESS_NAME_BYTES)] ^= 1;
	info.size = sizeof(info);
	info.reserved = one_in(16);
	if (!call(player->raw.fd, TGW_IOC_PEER_ADD, &info) && one_in(4))
		player->peers[partner] = info.peer;
}

/* Any of the module's commands, or none, also before the set-up. */
void act_stray_call(void)
{
	struct player *player = pick_player(), fresh = {};
	unsigned long command = _IO(TGW_IOC_TYPE, pick(20));
	uint8_t zeros[sizeof(struct tgw_setup)] = {};

	if (one_in(8)) {
		fresh.raw.fd = open_device();
		player = &fresh;
		command = one_in(4) ? command : TGW_IOC_SETUP;
	}
	if (one_in(16))
		command |= _IOC(pick(4), 0, 0, pick(256));
	if (one_in(4))
		call(player->raw.fd, command, pick_output(sizeof(zeros)));
	else if (command != TGW_IOC_ENTER)
		fuzzy_call(player, command, zeros, sizeof(zeros));
	if (player == &fresh)
		require(!close(fresh.raw.fd));
}

void act_map(void)
{
	struct player *player = pick_player();
	const struct tgw_setup *setup = &player->raw.setup;
	unsigned int kind = pick(4);
	uint64_t offset = TGW_MAP_OFFSET(kind, kind ? pick_peer(player) : 0);
	size_t length = kind ? setup->lane_size : setup->map_size;
	void *mapping;

	if (one_in(4))
		length += pick(3) * PAGE - PAGE;
	if (one_in(4))
		offset += pick_edge() * PAGE;
	mapping = mmap(NULL, length, PROT_READ,
		       one_in(8) ? MAP_PRIVATE : MAP_SHARED, player->raw.fd,
		       (off_t)offset);
	if (mapping != MAP_FAILED)
		require(!munmap(mapping, length));
	descriptor_value(player->raw.fd, "tagwire-id:");
}

void act_close(void)
{
	struct player *player = pick_player();

	if (one_in(4))
		require_equal(0, call(player->raw.fd, TGW_IOC_SHUTDOWN, NULL));
	else
		retire_player(player);
}
