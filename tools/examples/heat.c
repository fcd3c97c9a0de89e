// SPDX-License-Identifier: MIT
/*
 * A plain MPI program that knows nothing of tagwire: heat spreads over a plate
 * whose rows are shared out among the ranks. Rank 0 repeats the work alone, and
 * compares.
 *
 * Build: mpicc heat.c -o heat
 * Run:   tagwire run -- mpirun -np 4 ./heat
 */
#include <err.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define COLUMNS 128
#define ROWS_EACH 40
#define STEPS 100

struct row {
	double at[COLUMNS];
};

/* Rows 1 to @rows are the strip; row 0 and the last belong to its neighbours. */
static struct row *make_strip(int rows, int first)
{
	struct row *strip = calloc(rows + 2, sizeof(*strip));

	if (!strip)
		err(1, "calloc");
	/* The left edge is held hot, and hotter further down. */
	for (int y = 1; y <= rows; y++)
		strip[y].at[0] = first + y;
	return strip;
}

static void relax(struct row *strip, int rows)
{
	struct row above = strip[0], old;

	for (int y = 1; y <= rows; y++) {
		old = strip[y];
		for (int x = 1; x < COLUMNS - 1; x++)
			strip[y].at[x] = (above.at[x] + strip[y + 1].at[x] +
					  old.at[x - 1] + old.at[x + 1]) /
					 4;
		above = old;
	}
}

static void shift(const struct row *out, int to, struct row *in, int from)
{
	MPI_Sendrecv(out, COLUMNS, MPI_DOUBLE, to, 0, in, COLUMNS, MPI_DOUBLE,
		     from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static bool agrees_with_one_process(const struct row *plate, int rows)
{
	struct row *alone = make_strip(rows, 0);
	bool same = true;

	for (int step = 0; step < STEPS; step++)
		relax(alone, rows);
	for (int y = 1; y <= rows; y++)
		for (int x = 0; x < COLUMNS; x++)
			same &= plate[y].at[x] == alone[y].at[x];
	free(alone);
	return same;
}

int main(void)
{
	char host[MPI_MAX_PROCESSOR_NAME];
	int rank, ranks, length, up, down;
	struct row *strip, *plate;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Get_processor_name(host, &length);
	printf("Rank %d, on %s, has rows %d to %d.\n", rank, host,
	       rank * ROWS_EACH + 1, (rank + 1) * ROWS_EACH);
	fflush(stdout);

	up = rank ? rank - 1 : MPI_PROC_NULL;
	down = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
	strip = make_strip(ROWS_EACH, rank * ROWS_EACH);
	for (int step = 0; step < STEPS; step++) {
		shift(&strip[1], up, &strip[ROWS_EACH + 1], down);
		shift(&strip[ROWS_EACH], down, &strip[0], up);
		relax(strip, ROWS_EACH);
	}

	plate = make_strip(rank ? 0 : ranks * ROWS_EACH, 0);
	MPI_Gather(&strip[1], ROWS_EACH * COLUMNS, MPI_DOUBLE, &plate[1],
		   ROWS_EACH * COLUMNS, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	if (!rank) {
		if (!agrees_with_one_process(plate, ranks * ROWS_EACH))
			errx(1, "the plate differs from what one process gets");
		printf("After %d steps the plate is exactly what one process gets.\n",
		       STEPS);
	}
	free(plate);
	free(strip);
	return MPI_Finalize();
}
