// SPDX-License-Identifier: MIT
/* Synchronous sends, probes, cancellation, truncation and failure. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "checks.h"

/* A message's tag and seed are its index here. */
static const int sizes[] = { SHORT, MEDIUM, LONG, 0 };
#define SIZES COUNT_OF(sizes)

static void send_each_size(void)
{
	MPI_Request requests[SIZES];
	void *buffers[SIZES];

	for (int i = 0; i < SIZES; i++) {
		buffers[i] = patterned(sizes[i], i);
		MPI_Isend(buffers[i], sizes[i], MPI_BYTE, partner, i, comm,
			  &requests[i]);
	}
	MPI_Waitall(SIZES, requests, MPI_STATUSES_IGNORE);
	for (int i = 0; i < SIZES; i++)
		free(buffers[i]);
}

static void send_synchronously(int i)
{
	void *buffer = patterned(sizes[i], i);
	MPI_Request request;
	int done;

	MPI_Issend(buffer, sizes[i], MPI_BYTE, partner, i, comm, &request);
	meet_partner();
	MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	EXPECT(!done);
	meet_partner();
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Ssend(buffer, sizes[i], MPI_BYTE, partner, i, comm);
	free(buffer);
}

void check_ssend(void)
{
	for (int i = 0; i < SIZES; i++) {
		if (is_sender) {
			send_synchronously(i);
			continue;
		}
		/* The message has arrived, yet its send may not complete. */
		MPI_Probe(partner, i, comm, MPI_STATUS_IGNORE);
		meet_partner();
		meet_partner();
		receive_pattern(sizes[i], i, i);
		receive_pattern(sizes[i], i, i);
	}
}

static bool is_waiting(int tag)
{
	int found;

	MPI_Iprobe(MPI_ANY_SOURCE, tag, comm, &found, MPI_STATUS_IGNORE);
	return found;
}

void check_probe(void)
{
	MPI_Status status;

	EXPECT(!is_waiting(MPI_ANY_TAG));
	meet_partner();
	if (is_sender) {
		send_each_size();
		return;
	}
	MPI_Probe(partner, SIZES - 1, comm, &status);
	expect_status(&status, partner, SIZES - 1, sizes[SIZES - 1]);
	EXPECT(!is_waiting(SIZES));
	for (int i = 0; i < SIZES; i++) {
		MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
		expect_status(&status, partner, i, sizes[i]);
		EXPECT(is_waiting(i));
		receive_pattern(sizes[i], i, i);
		EXPECT(!is_waiting(i));
	}
}

void check_mprobe(void)
{
	MPI_Message claimed[SIZES], none;
	MPI_Status status;
	int found;

	if (is_sender) {
		send_each_size();
		return;
	}
	for (int i = 0; i < SIZES; i++) {
		MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &claimed[i],
			   &status);
		expect_status(&status, partner, i, sizes[i]);
		EXPECT(!is_waiting(i));
	}
	MPI_Improbe(partner, MPI_ANY_TAG, comm, &found, &none, &status);
	EXPECT(!found);
	for (int i = SIZES - 1; i >= 0; i--) {
		void *buffer = allocate(sizes[i]);

		MPI_Mrecv(buffer, sizes[i], MPI_BYTE, &claimed[i], &status);
		expect_status(&status, partner, i, sizes[i]);
		EXPECT(has_pattern(buffer, sizes[i], i));
		free(buffer);
	}
}

static bool cancel(MPI_Request *request)
{
	MPI_Status status;
	int cancelled;

	MPI_Cancel(request);
	MPI_Wait(request, &status);
	MPI_Test_cancelled(&status, &cancelled);
	return cancelled;
}

void check_cancel(void)
{
	int got[3] = { -1, -1, -1 };
	MPI_Request requests[3];

	for (int i = 0; i < 3; i++)
		MPI_Irecv(&got[i], 1, MPI_INT, i ? partner : MPI_ANY_SOURCE, 0,
			  comm, &requests[i]);
	EXPECT(cancel(&requests[0]));
	EXPECT(cancel(&requests[1]));
	meet_partner();

	/* The message passes those two by, and then it is too late. */
	MPI_Send(&rank, 1, MPI_INT, partner, 0, comm);
	meet_partner();
	EXPECT(!cancel(&requests[2]));
	EXPECT(got[0] == -1 && got[1] == -1 && got[2] == partner);
}

static void receive_half(int i)
{
	int half = sizes[i] / 2, class;
	char *buffer = allocate(sizes[i]);
	MPI_Status status;

	/* After an error Open MPI reports the receive's tag, not the message's. */
	MPI_Error_class(MPI_Recv(buffer, half, MPI_BYTE, MPI_ANY_SOURCE, i,
				 comm, &status),
			&class);
	EXPECT(class == MPI_ERR_TRUNCATE);
	EXPECT(status.MPI_SOURCE == partner && status.MPI_TAG == i);
	EXPECT(has_pattern(buffer, half, i));
	for (int at = half; at < sizes[i]; at++)
		EXPECT(!buffer[at]);
	free(buffer);
}

void check_truncation(void)
{
	if (!is_sender)
		MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	for (int i = 0; sizes[i]; i++) {
		if (is_sender) {
			send_pattern(sizes[i], i, i);
			send_pattern(sizes[i], i + 1, i);
		} else {
			receive_half(i);
			receive_pattern(sizes[i], i + 1, i);
		}
	}
}

/* An exec ends rank 1's endpoint, where an exit would make mpirun end the job. */
void check_death(void)
{
	MPI_Request requests[2];
	MPI_Status statuses[2];
	int got[2];

	EXPECT(ranks == 2);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Irecv(&got[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
	MPI_Irecv(&got[1], 1, MPI_INT, partner, 0, comm, &requests[1]);
	meet_partner();
	if (rank)
		EXPECT(!execlp("sleep", "sleep", "600", NULL));

	EXPECT(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS);
	EXPECT(statuses[0].MPI_ERROR == MPI_ERR_PENDING);
	EXPECT(statuses[1].MPI_ERROR == MPI_ERR_OTHER);
	EXPECT(requests[0] != MPI_REQUEST_NULL && cancel(&requests[0]));
	EXPECT(MPI_Send(&rank, 1, MPI_INT, partner, 0, comm) == MPI_ERR_OTHER);
	EXPECT(MPI_Recv(got, 1, MPI_INT, partner, 0, comm, statuses) ==
	       MPI_ERR_OTHER);
	EXPECT(MPI_Probe(partner, 0, comm, statuses) == MPI_ERR_OTHER);
	puts("passed death");
	exit(3);
}
