// SPDX-License-Identifier: MIT
/*
 * One message beyond 4 GiB, in a few MiB of memory: each buffer is a few huge
 * pages mapped over and over. Islands of ordinary memory, each with its own
 * bytes, show that data lands at the right offset.
 */
#include "pair.h"

#define OVERCOMMIT "/proc/sys/vm/nr_overcommit_hugepages"
#define GIB (1024 * MIB)
#define TILE (8 * MIB)
#define SPAN (4 * GIB + 2 * TILE)
#define TAIL 12345
#define LENGTH (SPAN - TAIL)
#define ISLAND TILE

static const size_t islands[] = { 0, 2 * GIB, 4 * GIB, SPAN - ISLAND };

static uint8_t *map_tiles(void)
{
	uintptr_t room = (uintptr_t)map_fresh(SPAN + TILE);
	uint8_t *start = (uint8_t *)((room + TILE - 1) & -TILE);
	int fd = memfd_create("tile", MFD_CLOEXEC | MFD_HUGETLB), island = 0;

	require(fd >= 0 && !ftruncate(fd, TILE));
	for (size_t at = 0; at < SPAN; at += TILE) {
		if (at == islands[island])
			island++;
		else
			require(mmap(start + at, TILE, PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd,
				     0) != MAP_FAILED);
	}
	return start;
}

TEST_F_TIMEOUT(once, message_beyond_4_gib, 180)
{
	const size_t last = SPAN - ISLAND;
	struct tgw_request send, recv;
	uint8_t *source, *sink;
	char overcommit[32];
	struct side a, b;

	require_equal(0, read_file(OVERCOMMIT, overcommit, sizeof(overcommit)));
	require_equal(0, write_file(OVERCOMMIT, "1024"));
	source = map_tiles();
	sink = map_tiles();
	require_equal(0, write_file(OVERCOMMIT, overcommit));
	fill(source + TILE, TILE, TILE);
	for (int i = 0; i < ARRAY_SIZE(islands); i++)
		fill(source + islands[i], ISLAND, islands[i]);
	memset(sink + LENGTH, BLANK, TAIL);

	open_both(&a, &b, WAY_NO_LANES, NULL);
	post_recv(&b, 1, sink, SPAN, &recv);
	post_send(&a, 1, source, LENGTH, &send);
	require_equal(0, tgw_wait(b.ep, &recv, TGW_FOREVER));
	require_equal(0, await_request(&a, &send));
	require_equal(LENGTH, send.completion.length);
	require_equal(LENGTH, recv.completion.length);
	require_equal(LENGTH, recv.completion.received);

	verify(sink + TILE, TILE, TILE);
	for (int i = 0; i < ARRAY_SIZE(islands); i++)
		verify(sink + islands[i],
		       ISLAND - (islands[i] == last ? TAIL : 0), islands[i]);
	verify_blank(sink + LENGTH, TAIL);
}
