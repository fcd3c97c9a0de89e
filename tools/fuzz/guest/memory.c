// SPDX-License-Identifier: MIT
/*
 * The memory that players name. It is far from the fuzzer's own, which a wrong
 * length or address would otherwise hit.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/dmabuf.h"
#include "support/region.h"
#include "world.h"

/* Writable, then a read-only page, then nothing. */
#define ARENA ((uint8_t *)0x12a53c600000)
#define ARENA_SIZE (512 * KIB)
#define READ_ONLY (ARENA + ARENA_SIZE)
/* Blank pages. The second starts with the only bytes that may change. */
#define SHOWCASE ((uint8_t *)0x1c47e8200000)
#define SHOWCASE_SIZE (4 * PAGE)
#define ON_OFFER (SHOWCASE + PAGE)
#define OBJECTS UINT64_C(0x2b6d19e00000)
#define DMABUF_SIZE (128 * KIB)
#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

static struct store stores[HANDLES];
static bool remapped;

static void map_fixed(void *address, size_t length)
{
	require(mmap(address, length, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
		     0) == address);
}

void map_arena(void)
{
	static const unsigned int kinds[HANDLES] = {
		0, EXPORTER_IOMEM | EXPORTER_MOVABLE, EXPORTER_READ_ONLY,
		EXPORTER_FAIL_BEGIN
	};

	map_fixed(ARENA, ARENA_SIZE + PAGE);
	/* Not zeros, with which most atomics would change nothing. */
	fill(ARENA, ARENA_SIZE, 0);
	memset(READ_ONLY, BLANK, PAGE);
	require(!mprotect(READ_ONLY, PAGE, PROT_READ));
	map_fixed(SHOWCASE, SHOWCASE_SIZE);
	memset(SHOWCASE, BLANK, SHOWCASE_SIZE);
	for (int i = 0; i < HANDLES; i++)
		stores[i] = export_store(DMABUF_SIZE, kinds[i]);
}

void reset_arena(void)
{
	verify_blank(READ_ONLY, PAGE);
	verify_blank(SHOWCASE, PAGE);
	verify_blank(ON_OFFER + WITNESS_REGION_SIZE, PAGE);
	for (int i = 0; i < HANDLES; i++)
		require_equal(0, state_of(&stores[i]).faults);
	if (remapped)
		require(!mprotect(ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE));
	remapped = false;
}

void furnish_memory(struct player *player)
{
	struct tgw_dmabuf_call dmabuf = { .size = sizeof(dmabuf),
					  .fd = stores[pick(2)].fd,
					  .length = DMABUF_SIZE };
	struct tgw_region_call region = {
		.size = sizeof(region),
		.flags = TGW_REGION_READ | TGW_REGION_WRITE | TGW_REGION_KEY,
		.addr = (uintptr_t)ARENA,
		.length = ARENA_SIZE,
	};

	require_equal(0, call(player->raw.fd, TGW_IOC_REGISTER, &region));
	require_equal(0, call(player->raw.fd, TGW_IOC_DMABUF_ATTACH, &dmabuf));
	for (int i = 0; i < HANDLES; i++)
		player->dmabufs[i] = dmabuf.addr;
}

void furnish_witness(struct side *witness)
{
	uint64_t key = 0;

	require_equal(0,
		      tgw_register(witness->ep, ON_OFFER, WITNESS_REGION_SIZE,
				   TGW_REGION_KEY | BOTH_RIGHTS, &key));
	key = 1;
	require_equal(0,
		      tgw_register(witness->ep, SHOWCASE, WITNESS_REGION_SIZE,
				   TGW_REGION_KEY | TGW_REGION_READ, &key));
}

uint64_t pick_length(void)
{
	static const uint32_t lengths[] = {
		8, 0, 1, 16, 24, 64, 200, 256, 257, 1000, 4 * KIB, 5000
	};
	static const uint8_t kibibytes[] = { 16, 17, 32, 33, 70, 200 };

	if (one_in(32))
		return pick_edge();
	return one_in(6) ? pick_from(kibibytes) * KIB : pick_from(lengths);
}

uint64_t pick_address(struct player *player)
{
	uint64_t offset = (uint64_t)pick(256) * 1000;

	switch (pick(64)) {
	case 52 ... 58:
		return (player->dmabufs[pick(HANDLES)] ?: (uintptr_t)ARENA) +
		       offset / 8;
	case 59:
		return (uintptr_t)ARENA + offset + 1;
	case 60:
	case 61:
		return (uintptr_t)READ_ONLY - 8 * KIB + offset / 16;
	case 62:
		return one_in(2) ? KERNEL_TEXT : pick_edge();
	case 63:
		if (!transgresses(player, 2))
			return 0;
		return (uintptr_t)player->raw.control + offset / 16;
	default:
		return (uintptr_t)ARENA + offset;
	}
}

/* For an ioctl: memory that ends, or turns read-only, within @size bytes. */
void *pick_output(size_t size)
{
	return READ_ONLY + pick(2) * PAGE - pick(size + 1);
}

void *map_far_off(const struct player *player, unsigned int index,
		  uint64_t offset, size_t length)
{
	uint64_t place = (player - players) * (PARTNERS + 1) + index;
	/* So no region can span two of them by starting in one. */
	void *mapping = mmap((void *)(OBJECTS + place * 0x1357900000), length,
			     PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_FIXED_NOREPLACE, player->raw.fd,
			     (off_t)offset);

	return mapping == MAP_FAILED ? NULL : mapping;
}

void act_remap(void)
{
	static const int rights[] = { PROT_READ | PROT_WRITE, PROT_READ,
				      PROT_NONE };
	uint8_t *start = ARENA + pick(64) * PAGE;
	size_t length = (1 + pick(64)) * PAGE;

	remapped = true;
	if (one_in(2))
		require(!mprotect(start, length, pick_from(rights)));
	else
		require(!madvise(start, length, MADV_DONTNEED));
}

void act_dmabuf(void)
{
	struct player *player = pick_player();
	unsigned int index = pick(HANDLES);
	struct tgw_dmabuf_call call = {};

	if (one_in(4)) {
		call.addr = player->dmabufs[index];
		fuzzy_call(player, TGW_IOC_DMABUF_DETACH, &call, sizeof(call));
		return;
	}
	call.fd = one_in(16) ? player->raw.fd : stores[index].fd;
	call.flags = pick(4);
	call.offset = pick(4) * UINT64_C(1000);
	call.length = DMABUF_SIZE;
	if (!fuzzy_call(player, TGW_IOC_DMABUF_ATTACH, &call, sizeof(call)))
		player->dmabufs[index] = call.addr;
}
