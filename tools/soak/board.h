/* SPDX-License-Identifier: MIT */
/*
 * The board is all that the soak's processes know of each other without asking
 * tagwire. Each host has one, in shared memory, and the supervisors copy their own
 * hosts' seats to each other's.
 *
 * A seat holds one worker after another. Each such life has an id of its own, and
 * begins only when all other workers have buried the one before.
 */
#ifndef SOAK_BOARD_H
#define SOAK_BOARD_H

#include <tagwire.h>

#include "../testing/selftests/tagwire/support/base.h"
#include "tally.h"

#define SEATS_PER_HOST 3
#define MAX_SEATS (2 * SEATS_PER_HOST)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* What one life sends to another. Each stream is numbered from zero. */
enum stream {
	TAGGED,
	UNTAGGED,
	ACTIVE,
	NOTICES,
	WRITES,
	STREAMS
};

enum phase {
	UNBORN,
	WORKING,
	/* The soak is ending, and all of this life's operations have. */
	QUIET,
	/* It has also received all that was promised. */
	DONE,
	OVER,
};

/* Faults that the soak commits itself, to show that it notices them. */
enum plant {
	NO_PLANT,
	LOSE,
	REPEAT,
	REORDER,
	CORRUPT,
	HANG,
	PLANTS
};

struct settings {
	uint64_t seed;
	uint64_t duration;
	uint64_t operations;
	/* Whatever takes longer than this has hung. */
	uint64_t patience;
	unsigned int hosts;
	unsigned int host;
	bool on_rxe;
	enum plant plant;
};

/* Read in this order, so that a phase is never newer than what follows it. */
struct seat {
	/* Modulo MAX_SEATS it is the seat's number. Only an unborn's is 0. */
	_Atomic uint64_t id;
	_Atomic uint64_t phase;
	/* KILL, EXIT, EXEC, CLOSE or 0. Both hosts know it before it is due. */
	_Atomic uint64_t fate;
	_Atomic uint64_t fate_is_due;
	/* By seat: the life that may send to this one, and the last it buried. */
	_Atomic uint64_t knows[MAX_SEATS];
	_Atomic uint64_t buried[MAX_SEATS];
	/* So many have completed, and have to arrive even if this life ends. */
	_Atomic uint64_t promised[MAX_SEATS][STREAMS];
	_Atomic uint64_t address[sizeof(struct tgw_address) / sizeof(uint64_t)];
};

struct board {
	struct settings settings;
	/* Workers are to finish their operations, and then to exit. */
	_Atomic bool ending, ended;
	_Atomic bool hung;
	/* Odd while write_seat() is at work. A seat has one such writer. */
	_Atomic uint64_t versions[MAX_SEATS];
	struct seat seats[MAX_SEATS];
	/* These two are of this host's seats, and outlast their lives. */
	_Atomic uint64_t heartbeats[SEATS_PER_HOST];
	struct tally tallies[SEATS_PER_HOST];
};

extern struct board *board;

/* The board survives exec, after which a worker attaches to it again. */
void create_board(const struct settings *settings);
void attach_board(void);

unsigned int seat_count(void);
enum reach reach_of(unsigned int seat);
/* The copy is of one life, though that may update its members meanwhile. */
void read_seat(unsigned int seat, struct seat *copy);
void write_seat(unsigned int seat, const struct seat *from);

#endif /* SOAK_BOARD_H */
