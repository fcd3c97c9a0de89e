// SPDX-License-Identifier: MIT
/* What an MPI library builds on top of messages, and threads. */
#include <pthread.h>
#include <stdlib.h>

#include "checks.h"

#define THREADS 3
#define THREAD_ROUNDS 12
#define TAG_SHARED THREADS

static void broadcast(int bytes, int root)
{
	void *buffer = patterned(bytes, rank);

	MPI_Bcast(buffer, bytes, MPI_BYTE, root, comm);
	EXPECT(has_pattern(buffer, bytes, root));
	free(buffer);
}

static void reduce(int bytes)
{
	int count = bytes / (int)sizeof(int), *values = allocate(bytes);
	MPI_Request request;

	for (int i = 0; i < count; i++)
		values[i] = rank + i;
	MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm);
	values[0] += rank;
	MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, comm,
		       &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	values[0] -= ranks - 1;
	for (int i = 0; i < count; i++)
		EXPECT(values[i] == ranks * (ranks - 1) / 2 + ranks * i);
	free(values);
}

static void transpose(int bytes)
{
	int count = bytes / (int)sizeof(int);
	int *out = allocate(ranks * bytes), *in = allocate(ranks * bytes);

	for (int i = 0; i < ranks * count; i++)
		out[i] = i * ranks + rank;
	MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, comm);
	for (int i = 0; i < ranks * count; i++)
		EXPECT(in[i] == (rank * count + i % count) * ranks + i / count);
	free(in);
	free(out);
}

static void gather_by_parity(void)
{
	int *members = allocate(ranks * (int)sizeof(int));
	MPI_Comm half;

	MPI_Comm_split(comm, rank % 2, rank, &half);
	MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, half);
	for (int i = 0; i < ranks / 2; i++)
		EXPECT(members[i] == 2 * i + rank % 2);
	MPI_Comm_free(&half);
	free(members);
}

void check_collectives(void)
{
	broadcast(SHORT, 0);
	broadcast(LONG, ranks - 1);
	reduce(SHORT);
	reduce(LONG);
	transpose(SHORT);
	transpose(LONG / ranks / SHORT * SHORT);
	gather_by_parity();
}

/* Between the senders and the receivers, where partners have the same rank. */
void check_intercomm(void)
{
	int half = ranks / 2, got, sum;
	MPI_Comm side, between;
	MPI_Status status;

	MPI_Comm_split(comm, is_sender, rank, &side);
	MPI_Intercomm_create(side, 0, comm, is_sender ? half : 0, 1, &between);
	for (int any = 0; any < 2; any++) {
		MPI_Sendrecv(&rank, 1, MPI_INT, rank % half, 2, &got, 1,
			     MPI_INT, any ? MPI_ANY_SOURCE : rank % half, 2,
			     between, &status);
		expect_status(&status, rank % half, 2, sizeof(got));
		EXPECT(got == partner);
	}
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, between);
	EXPECT(sum == half * (half - 1) / 2 + (is_sender ? half * half : 0));
	MPI_Comm_free(&between);
	MPI_Comm_free(&side);
}

struct thread {
	pthread_t id;
	int tag;
	int shared_sum;
};

/* Each thread has a conversation of its own, and all compete for one tag. */
static void *converse(void *argument)
{
	struct thread *self = argument;
	MPI_Message message;
	int value;

	for (int i = 0; i < THREAD_ROUNDS; i++) {
		int bytes = i % 4 ? SHORT : LONG,
		    seed = i * THREADS + self->tag;

		if (is_sender)
			send_pattern(bytes, seed, self->tag);
		receive_pattern(bytes, seed, self->tag);
		if (!is_sender)
			send_pattern(bytes, seed, self->tag);

		MPI_Send(&seed, 1, MPI_INT, partner, TAG_SHARED, comm);
		MPI_Mprobe(partner, TAG_SHARED, comm, &message,
			   MPI_STATUS_IGNORE);
		MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
		self->shared_sum += value;
	}
	return NULL;
}

void check_threads(void)
{
	int messages = THREADS * THREAD_ROUNDS, sum = 0;
	struct thread threads[THREADS] = {};

	for (int i = 0; i < THREADS; i++) {
		threads[i].tag = i;
		EXPECT(!pthread_create(&threads[i].id, NULL, converse,
				       &threads[i]));
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i].id, NULL);
		sum += threads[i].shared_sum;
	}
	EXPECT(sum == messages * (messages - 1) / 2);
}
