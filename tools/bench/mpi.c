// SPDX-License-Identifier: MIT
/*
 * A plain MPI program that prints samples as "MEASURE VALUE": those of a pair
 * when run on two ranks, and the time of an allreduce when run on more. With the
 * argument "short", a pair measures only 8-byte messages.
 */
#include <err.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB (1 << 20)
#define SAMPLES 3
/* Each sample is the mean over at least this long. */
#define SAMPLE_SECONDS 0.15
#define WINDOW 8
/* For the rate of short messages. */
#define SHORT_WINDOW 64
/* The size of the buffer, which also holds a window of 1 MiB messages. */
#define OVERLAP_BYTES (8 * MIB)
/* Huge pages that line up fight over QEMU's TLB, and copy several times slower. */
#define SKEW (37 * 4096)
/* Enough for every MPI to set up its fast way to each partner. */
#define WARM_UP_ALLREDUCES 50
#define OVERLAP_TRIES 5
/* In transfer times. */
#define COMPUTE_PHASE 3
#define DEPTH 16000
#define MATCHES 1000
/* Prime to DEPTH, so that its multiples visit the whole queue in a scatter. */
#define STRIDE 7919

static int rank, ranks;
static char *buffer;

static void report(const char *measure, double value)
{
	if (!rank)
		printf("%s %g\n", measure, value);
}

static void send_to_other(int bytes, int tag)
{
	MPI_Send(buffer, bytes, MPI_BYTE, !rank, tag, MPI_COMM_WORLD);
}

static void receive_from_other(int bytes, int tag)
{
	MPI_Recv(buffer, bytes, MPI_BYTE, !rank, tag, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
}

/* Rank 0 sends, and rank 1 receives. */
static void post(char *data, int bytes, MPI_Request *request)
{
	if (rank)
		MPI_Irecv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, request);
	else
		MPI_Isend(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, request);
}

/* Rank 0 goes on only when rank 1 has come this far. */
static void await_receiver(void)
{
	if (rank)
		send_to_other(0, DEPTH);
	else
		receive_from_other(0, DEPTH);
}

static double slowest(double seconds)
{
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX,
		      MPI_COMM_WORLD);
	return seconds;
}

static void round_trip(int bytes)
{
	if (!rank)
		send_to_other(bytes, 0);
	receive_from_other(bytes, 0);
	if (rank)
		send_to_other(bytes, 0);
}

static void stream(int bytes)
{
	int window = bytes < MIB ? SHORT_WINDOW : WINDOW;
	MPI_Request requests[SHORT_WINDOW];

	for (int i = 0; i < window; i++)
		post(buffer + i * bytes, bytes, &requests[i]);
	MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
	await_receiver();
}

static void allreduce(int bytes)
{
	MPI_Allreduce(MPI_IN_PLACE, buffer, bytes / (int)sizeof(int), MPI_INT,
		      MPI_MAX, MPI_COMM_WORLD);
}

/* Seconds for one @step. The runs that prove too short are the warm-up. */
static double time_of(void (*step)(int bytes), int bytes)
{
	for (long count = 2;; count *= 2) {
		double start, seconds;

		MPI_Barrier(MPI_COMM_WORLD);
		start = MPI_Wtime();
		for (long i = 0; i < count; i++)
			step(bytes);
		seconds = slowest(MPI_Wtime() - start);
		if (seconds >= SAMPLE_SECONDS && count > 2)
			return seconds / count;
	}
}

/* The receive is posted first, and neither rank calls MPI while it computes. */
static void measure_overlap(void)
{
	double transfer = time_of(round_trip, OVERLAP_BYTES) / 2;
	double posting = 0, waiting = 0;

	for (int i = 0; i < OVERLAP_TRIES; i++) {
		double start, posted, computed;
		MPI_Request request;

		if (!rank)
			await_receiver();
		start = MPI_Wtime();
		post(buffer, OVERLAP_BYTES, &request);
		if (rank)
			await_receiver();
		posted = MPI_Wtime();
		do
			computed = MPI_Wtime();
		while (computed - posted < COMPUTE_PHASE * transfer);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		waiting += slowest(MPI_Wtime() - computed);
		posting += slowest(posted - start);
	}
	report("waiting", 100 * waiting / OVERLAP_TRIES / transfer);
	report("posting", 100 * posting / OVERLAP_TRIES / transfer);
}

static MPI_Request queue[DEPTH];

static void enqueue(int tag)
{
	static char slots[DEPTH][8];

	if (rank)
		MPI_Irecv(slots[tag], 8, MPI_BYTE, MPI_ANY_SOURCE, tag,
			  MPI_COMM_WORLD, &queue[tag]);
}

static void match(int tag)
{
	if (rank)
		MPI_Wait(&queue[tag], MPI_STATUS_IGNORE);
	else
		send_to_other(8, tag);
}

static int scattered(int sample, int i)
{
	return (sample * MATCHES + i) * STRIDE % DEPTH;
}

/* Only the matches are timed. The queue is refilled after each sample. */
static void measure_matches(void)
{
	static char requeued[DEPTH];

	for (int tag = 0; tag < DEPTH; tag++)
		enqueue(tag);
	for (int sample = 0; sample < SAMPLES; sample++) {
		double start;

		await_receiver();
		start = MPI_Wtime();
		for (int i = 0; i < MATCHES; i++)
			match(scattered(sample, i));
		await_receiver();
		report("match-rate", MATCHES / (MPI_Wtime() - start));
		for (int i = 0; i < MATCHES; i++) {
			enqueue(scattered(sample, i));
			requeued[scattered(sample, i)] = 1;
		}
	}
	/* Oldest first, which is quick with any matcher. */
	for (int tag = 0; tag < DEPTH; tag++)
		if (!requeued[tag])
			match(tag);
	for (int i = 0; i < SAMPLES * MATCHES; i++)
		match(scattered(0, i));
}

static void measure_short(void)
{
	for (int i = 0; i < SAMPLES; i++) {
		report("latency", 1e6 * time_of(round_trip, 8) / 2);
		report("rate", SHORT_WINDOW / time_of(stream, 8));
	}
}

static void measure_long(void)
{
	for (int i = 0; i < SAMPLES; i++) {
		report("pingpong-bandwidth",
		       2 * MIB / time_of(round_trip, MIB) / 1e6);
		report("stream-bandwidth",
		       WINDOW * MIB / time_of(stream, MIB) / 1e6);
		measure_overlap();
	}
}

static void measure_allreduce(void)
{
	for (int i = 0; i < WARM_UP_ALLREDUCES; i++)
		allreduce(8);
	for (int i = 0; i < SAMPLES; i++)
		report("allreduce", 1e6 * time_of(allreduce, 8));
}

int main(int argc, char **argv)
{
	bool only_short = argc == 2 && !strcmp(argv[1], "short");
	char *memory;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks < 2 || argc > 1 + only_short)
		errx(2, "usage: mpi-bench [short], on two ranks or more");
	memory = aligned_alloc(MIB, OVERLAP_BYTES + MIB);
	if (!memory)
		err(1, "aligned_alloc");
	buffer = memory + (rank % 2 ? SKEW : 0);
	memset(buffer, 1, ranks == 2 ? OVERLAP_BYTES : 8);

	if (ranks == 2)
		measure_short();
	if (ranks == 2 && !only_short) {
		measure_long();
		measure_matches();
	}
	if (ranks > 2)
		measure_allreduce();
	free(memory);
	return MPI_Finalize();
}
