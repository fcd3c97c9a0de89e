// SPDX-License-Identifier: MIT
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "board.h"

#define BOARD_FD 100

struct board *board;

void attach_board(void)
{
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED,
		     BOARD_FD, 0);
	require(board != MAP_FAILED);
}

void create_board(const struct settings *settings)
{
	int fd = memfd_create("board", 0);

	require(fd >= 0 && !ftruncate(fd, sizeof(*board)));
	require(dup2(fd, BOARD_FD) == BOARD_FD);
	close(fd);
	attach_board();
	board->settings = *settings;
}

unsigned int seat_count(void)
{
	return board->settings.hosts * SEATS_PER_HOST;
}

enum reach reach_of(unsigned int seat)
{
	return seat / SEATS_PER_HOST == board->settings.host ? LOCAL : REMOTE;
}

static void copy_seat(struct seat *to, const struct seat *from)
{
	const _Atomic uint64_t *source = (const void *)from;
	_Atomic uint64_t *sink = (void *)to;

	for (size_t i = 0; i < sizeof(*to) / sizeof(*sink); i++)
		sink[i] = source[i];
}

void read_seat(unsigned int seat, struct seat *copy)
{
	for (;;) {
		uint64_t version = board->versions[seat];

		copy_seat(copy, &board->seats[seat]);
		if (version % 2 == 0 && version == board->versions[seat])
			return;
		sched_yield();
	}
}

void write_seat(unsigned int seat, const struct seat *from)
{
	board->versions[seat]++;
	copy_seat(&board->seats[seat], from);
	board->versions[seat]++;
}
