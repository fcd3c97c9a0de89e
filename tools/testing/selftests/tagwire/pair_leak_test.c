// SPDX-License-Identifier: MIT
/*
 * No kernel address or stale byte reaches a process or the wire. Free memory is
 * filled with a mark first, which shows unless the kernel clears all it allocates.
 */
#include <byteswap.h>
#include <net/ethernet.h>
#include <sys/msg.h>
#include <sys/socket.h>

#include "pair.h"
#include "support/inspect.h"
#include "support/link.h"
#include "support/region.h"

#define MARK 0xd7
#define MARKS 0xd7d7d7d7
#define SPRAYED_PAGES (64 * MIB)
#define SPRAYED_OBJECTS 64
#define KPTR_RESTRICT "/proc/sys/kernel/kptr_restrict"
#define ROOM (256 * KIB)

/* An address that agrees with one of these above its low bits is the kernel's. */
static struct area {
	const char *command;
	int low_bits;
	uint64_t address;
} areas[] = {
	{ "awk -F: 'NR == 2 { print $1 }' /proc/net/unix", 32, 0 },
	{ "awk -F- '/ tgw_/ { print $1; exit }' /proc/vmallocinfo", 32, 0 },
	{ "awk '/ tgw_ioctl\t/ { print $1 }' /proc/kallsyms", 20, 0 },
};

static void find_areas(void)
{
	int some_socket = socket(AF_UNIX, SOCK_DGRAM, 0);
	char text[32];

	require_equal(0, write_file(KPTR_RESTRICT, "1"));
	for (struct area *area = areas; area < areas + ARRAY_SIZE(areas);
	     area++) {
		FILE *output = popen(area->command, "r");

		require(output && fgets(text, sizeof(text), output));
		pclose(output);
		area->address = strtoull(text, NULL, 16);
		require_equal(0xff, area->address >> 56);
	}
	require_equal(0, write_file(KPTR_RESTRICT, "0"));
	close(some_socket);
}

static void spray_objects(size_t size)
{
	static struct {
		long type;
		char bytes[8 * KIB];
	} message = { .type = 1 };
	int queues[SPRAYED_OBJECTS];

	memset(message.bytes, MARK, size);
	for (int i = 0; i < SPRAYED_OBJECTS; i++) {
		queues[i] = msgget(IPC_PRIVATE, 0600);
		require(!msgsnd(queues[i], &message, size, IPC_NOWAIT));
	}
	for (int i = 0; i < SPRAYED_OBJECTS; i++)
		require(!msgctl(queues[i], IPC_RMID, NULL));
}

static void spray(void)
{
	void *pages = memset(map_fresh(SPRAYED_PAGES), MARK, SPRAYED_PAGES);

	require(!munmap(pages, SPRAYED_PAGES));
	/* A message has a header of 48 bytes. */
	for (size_t size = 64; size <= 4 * KIB; size *= 2)
		spray_objects(size - 48);
}

static void inspect(const char *what, const uint8_t *bytes, size_t length)
{
	for (size_t at = 0; at + 4 <= length; at++) {
		uint64_t word = 0;

		if (bytes[at] != MARK && bytes[at] != 0xff &&
		    at + 8 <= length && bytes[at + 7] != 0xff)
			continue;
		memcpy(&word, bytes + at, at + 8 <= length ? 8 : 4);
		if ((uint32_t)word == MARKS)
			die("%s has stale bytes at %zu of %zu", what, at,
			    length);
		for (int i = 0; i < ARRAY_SIZE(areas); i++)
			if (!((word ^ areas[i].address) >> areas[i].low_bits) ||
			    !((bswap_64(word) ^ areas[i].address) >>
			      areas[i].low_bits))
				die("%s has %#lx at %zu of %zu", what, word, at,
				    length);
	}
}

static void inspect_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int seen = 0;
	char line[256], *rest;

	require(maps);
	while (fgets(line, sizeof(line), maps)) {
		uintptr_t start = strtoul(line, &rest, 16);

		if (!strstr(line, TGW_DEVICE_PATH))
			continue;
		inspect("a mapping", (void *)start,
			strtoul(rest + 1, NULL, 16) - start);
		seen++;
	}
	fclose(maps);
	require(seen);
}

static void inspect_dumps(void)
{
	static const uint8_t commands[] = { TGW_CMD_ENDPOINT_GET,
					    TGW_CMD_PEER_GET,
					    TGW_CMD_QUEUE_GET };
	static struct dump dump;

	for (int i = 0; i < ARRAY_SIZE(commands); i++) {
		dump_start(&dump, commands[i], EVERY_ENDPOINT, NO_LIMIT);
		require(dump_next(&dump));
		do
			inspect("a dump", (void *)dump.attributes, dump.length);
		while (dump_next(&dump));
	}
}

static void inspect_packets(int capture)
{
	static uint8_t packet[64 * KIB];
	size_t total = 0;
	ssize_t length;

	while ((length = recv(capture, packet, sizeof(packet), 0)) > 0) {
		inspect("a packet", packet, length);
		total += length;
	}
	require(total > LONG_LENGTH);
}

/* The payloads are zeros, so that no pattern in them can be mistaken. */
static void use_every_path(struct side *self, uint8_t *memory, uint64_t key)
{
	static const size_t lengths[] = { 1,	 3,	     25,
					  249,	 1001,	     BUFFERED_LENGTH,
					  20001, LONG_LENGTH };
	struct tgw_place place = tgw_at(self->peer, key, 1);
	struct tgw_request send;

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		post_send(self, i, memory, lengths[i], &send);
		require_equal(0, recv_into(self, i, memory + ROOM, ROOM));
		require_equal(0, await_request(self, &send));
		require_equal(0, tgw_put(self->ep, place, 0, memory, lengths[i],
					 0));
		require_equal(0, tgw_get(self->ep, place, memory + ROOM,
					 lengths[i], 0));
	}
	finish_fetch(self, start_fetch(self, tgw_at(self->peer, key, 0),
				       TGW_ATOMIC_ADD, 0, 0));
	require_equal(-ENOKEY, tgw_get(self->ep, tgw_at(self->peer, key + 1, 0),
				       memory + ROOM, 9, 0));
}

ACCESS_TEST(nothing_of_the_kernels_shows)
{
	uint8_t *memory = map_fresh(3 * ROOM);
	bool remote = self->way == WAY_OTHER_HOST;
	int capture = -1;

	if (remote) {
		/* The link's buffers are to be new as well. */
		drop_link(self);
		capture = open_capture(ETH_P_IP);
	}
	spray();
	barrier(self);
	meet(self, NULL);
	tell(self, open_region(self, memory + 2 * ROOM, ROOM, BOTH_RIGHTS).key);
	use_every_path(self, memory, hear(self));
	put(self, ROOM, 3);
	await_arrival(self, ROOM);

	/* The setting that shows addresses is the host's. */
	if (!self->leader)
		barrier(self);
	find_areas();
	if (self->leader)
		barrier(self);
	inspect("a buffer", memory, 3 * ROOM);
	inspect_mappings();
	inspect_dumps();
	if (remote)
		inspect_packets(capture);
	barrier(self);
}
