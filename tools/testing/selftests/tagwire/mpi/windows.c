// SPDX-License-Identifier: MIT
/* One-sided communication, under each kind of synchronisation. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "checks.h"

#define ROUNDS 10
/* Elements: an MPI may use atomics for few, and gets and puts for many. */
#define FEW 3
#define MANY 5000
#define PATIENCE_SECONDS 60

/* End to end in a window, so that all but the first are misaligned. */
static const int lengths[] = { 1, SHORT, MEDIUM, LONG };
#define ALL_LENGTHS (1 + SHORT + MEDIUM + LONG)

struct window {
	MPI_Win handle;
	void *memory;
};

/* Zeroes on the heap, which no MPI can map into another rank. */
static struct window open_window(int bytes, int unit)
{
	struct window window = { .memory = allocate(bytes) };

	MPI_Win_create(window.memory, bytes, unit, MPI_INFO_NULL, comm,
		       &window.handle);
	return window;
}

static void close_window(struct window window)
{
	MPI_Win_free(&window.handle);
	free(window.memory);
}

static void put_pieces(const char *bytes, MPI_Win window)
{
	for (int i = 0, at = 0; i < COUNT_OF(lengths); at += lengths[i++])
		MPI_Put(bytes + at, lengths[i], MPI_BYTE, partner, at,
			lengths[i], MPI_BYTE, window);
}

static void get_pieces(char *bytes, MPI_Win window)
{
	for (int i = 0, at = 0; i < COUNT_OF(lengths); at += lengths[i++])
		MPI_Get(bytes + at, lengths[i], MPI_BYTE, partner, at,
			lengths[i], MPI_BYTE, window);
}

void check_fence(void)
{
	char *out = patterned(ALL_LENGTHS, rank), *in = allocate(ALL_LENGTHS);
	struct window window = open_window(ALL_LENGTHS, 1);

	MPI_Win_fence(0, window.handle);
	put_pieces(out, window.handle);
	MPI_Win_fence(0, window.handle);
	EXPECT(has_pattern(window.memory, ALL_LENGTHS, partner));
	get_pieces(in, window.handle);
	MPI_Win_fence(0, window.handle);
	EXPECT(has_pattern(in, ALL_LENGTHS, rank));
	close_window(window);
	free(in);
	free(out);
}

static int64_t get_word(int target, int index, MPI_Win window)
{
	int64_t word;

	MPI_Get(&word, 1, MPI_INT64_T, target, index, 1, MPI_INT64_T, window);
	MPI_Win_flush(target, window);
	return word;
}

static void put_word(int64_t word, int target, int index, MPI_Win window)
{
	MPI_Put(&word, 1, MPI_INT64_T, target, index, 1, MPI_INT64_T, window);
	MPI_Win_flush(target, window);
}

/* Only the lock keeps an increment from being lost. */
void check_lock(void)
{
	struct window window = open_window(sizeof(int64_t), sizeof(int64_t));

	for (int i = 0; i < ROUNDS; i++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle);
		put_word(get_word(0, 0, window.handle) + 1, 0, 0,
			 window.handle);
		MPI_Win_unlock(0, window.handle);
	}
	MPI_Barrier(comm);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.handle);
	EXPECT(get_word(0, 0, window.handle) == ROUNDS * ranks);
	MPI_Win_unlock(0, window.handle);
	close_window(window);
}

/* In memory from MPI, which may reach a rank's through another on its host. */
void check_lock_all(void)
{
	char *out = patterned(ALL_LENGTHS, rank), *in = allocate(ALL_LENGTHS);
	MPI_Win window;
	void *memory;

	MPI_Win_allocate(ALL_LENGTHS, 1, MPI_INFO_NULL, comm, &memory, &window);
	MPI_Win_lock_all(0, window);
	put_pieces(out, window);
	MPI_Win_flush_all(window);
	meet_partner();
	MPI_Win_sync(window);
	EXPECT(has_pattern(memory, ALL_LENGTHS, partner));
	get_pieces(in, window);
	MPI_Win_unlock_all(window);
	EXPECT(has_pattern(in, ALL_LENGTHS, rank));
	MPI_Win_free(&window);
	free(in);
	free(out);
}

/* Every rank aims at the last, into @count elements from @first. */
static void accumulate(const int *values, int first, int count, MPI_Op op,
		       MPI_Win window)
{
	MPI_Accumulate(values, count, MPI_INT, ranks - 1, first, count, MPI_INT,
		       op, window);
}

void check_accumulate(void)
{
	int *values = allocate(MANY * sizeof(int)), bit = rank ? 2 : 1;
	struct window window =
		open_window((MANY + 3) * sizeof(int), sizeof(int));
	const int *sums = window.memory;

	for (int i = 0; i < MANY; i++)
		values[i] = rank - i;
	MPI_Win_fence(0, window.handle);
	accumulate(values, 0, FEW, MPI_SUM, window.handle);
	accumulate(values + FEW, FEW, MANY - FEW, MPI_SUM, window.handle);
	accumulate(values + MANY - 1, MANY, 1, MPI_MIN, window.handle);
	accumulate(&bit, MANY + 1, 1, MPI_BOR, window.handle);
	accumulate(&bit, MANY + 2, 1, MPI_LOR, window.handle);
	MPI_Win_fence(0, window.handle);
	if (rank == ranks - 1) {
		for (int i = 0; i < MANY; i++)
			EXPECT(sums[i] == ranks * (ranks - 1) / 2 - ranks * i);
		EXPECT(sums[MANY] == 1 - MANY);
		EXPECT(sums[MANY + 1] == 3);
		EXPECT(sums[MANY + 2] == 1);
	}
	close_window(window);
	free(values);
}

static int64_t fetch_and_op(int64_t operand, MPI_Op op, int target,
			    MPI_Win window)
{
	int64_t old;

	MPI_Fetch_and_op(&operand, &old, MPI_INT64_T, target, 0, op, window);
	MPI_Win_flush(target, window);
	return old;
}

/* All ranks draw numbers from one counter: each must go to exactly one. */
static void draw_tickets(int64_t (*draw)(MPI_Win window))
{
	struct window window = open_window(sizeof(int64_t), sizeof(int64_t));
	int tickets = ROUNDS * ranks;
	int *drawn = allocate(tickets * (int)sizeof(int));

	MPI_Win_lock_all(0, window.handle);
	for (int i = 0; i < ROUNDS; i++) {
		int64_t ticket = draw(window.handle);

		EXPECT(ticket >= 0 && ticket < tickets);
		drawn[ticket]++;
	}
	MPI_Allreduce(MPI_IN_PLACE, drawn, tickets, MPI_INT, MPI_SUM, comm);
	for (int i = 0; i < tickets; i++)
		EXPECT(drawn[i] == 1);
	EXPECT(fetch_and_op(0, MPI_NO_OP, 0, window.handle) == tickets);
	MPI_Win_unlock_all(window.handle);
	close_window(window);
	free(drawn);
}

static int64_t draw_by_adding(MPI_Win window)
{
	return fetch_and_op(1, MPI_SUM, 0, window);
}

void check_fetch_and_op(void)
{
	draw_tickets(draw_by_adding);
}

static int64_t draw_by_swapping(MPI_Win window)
{
	int64_t guess, next, found = 0;

	do {
		guess = found;
		next = guess + 1;
		MPI_Compare_and_swap(&next, &guess, &found, MPI_INT64_T, 0, 0,
				     window);
		MPI_Win_flush(0, window);
	} while (found != guess);
	return found;
}

void check_compare_and_swap(void)
{
	draw_tickets(draw_by_swapping);
}

static bool changes_unattended(const int64_t *word)
{
	time_t end = time(NULL) + PATIENCE_SECONDS;

	while (!__atomic_load_n(word, __ATOMIC_ACQUIRE) && time(NULL) < end)
		usleep(10000);
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* MPI does not promise this: the target makes no call while it is accessed. */
void check_unattended(void)
{
	struct window window =
		open_window(2 * sizeof(int64_t), sizeof(int64_t));
	int64_t *words = window.memory;

	words[0] = ranks + rank;
	MPI_Win_lock_all(MPI_MODE_NOCHECK, window.handle);
	MPI_Win_sync(window.handle);
	if (is_sender) {
		receive_pattern(SHORT, 0, 0);
		put_word(-get_word(partner, 0, window.handle), partner, 1,
			 window.handle);
	} else {
		send_pattern(SHORT, 0, 0);
		EXPECT(changes_unattended(&words[1]));
	}
	MPI_Barrier(comm);
	MPI_Win_sync(window.handle);
	EXPECT(is_sender || words[1] == -words[0]);
	MPI_Win_unlock_all(window.handle);
	close_window(window);
}

/* The ranks of a host store into each other's memory, with no network. */
void check_shared(void)
{
	int members, member, unit, *own, *next;
	MPI_Aint bytes;
	MPI_Win window;
	MPI_Comm host;

	MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
			    &host);
	MPI_Comm_size(host, &members);
	MPI_Comm_rank(host, &member);
	MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, host,
				&own, &window);
	MPI_Win_shared_query(window, (member + 1) % members, &bytes, &unit,
			     &next);
	MPI_Win_fence(0, window);
	*next = member + 1;
	MPI_Win_fence(0, window);
	EXPECT(*own == (member ?: members));
	MPI_Win_free(&window);
	MPI_Comm_free(&host);
}
