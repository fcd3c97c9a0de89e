// SPDX-License-Identifier: MIT
/* Which receive gets which message. */
#include <stdlib.h>

#include "checks.h"

#define ORDER_MESSAGES 120
#define FAN_IN_MESSAGES 20
/* Far more than the completion queue that Open MPI asks for. */
#define BACKLOG 1500

static void exchange(int peer, int bytes, bool expected)
{
	void *out = patterned(bytes, rank), *in = allocate(bytes);
	MPI_Request requests[2];
	MPI_Status statuses[2];

	if (expected) {
		MPI_Irecv(in, bytes, MPI_BYTE, peer, 1, comm, &requests[0]);
		meet_partner();
	}
	MPI_Isend(out, bytes, MPI_BYTE, peer, 1, comm, &requests[1]);
	if (!expected) {
		meet_partner();
		MPI_Irecv(in, bytes, MPI_BYTE, peer, 1, comm, &requests[0]);
	}
	MPI_Waitall(2, requests, statuses);
	expect_status(&statuses[0], peer, 1, bytes);
	EXPECT(has_pattern(in, bytes, peer));
	free(in);
	free(out);
}

void check_sizes(void)
{
	static const int sizes[] = { 0,	   1,	   SHORT, 255,	257,
				     4097, MEDIUM, 32769, LONG, 1048577 };

	for (int i = 0; i < COUNT_OF(sizes); i++) {
		exchange(partner, sizes[i], true);
		exchange(partner, sizes[i], false);
		exchange(rank, sizes[i], i % 2);
	}
}

static int order_bytes(int message)
{
	static const int sizes[] = {
		SHORT, 40000, 0, SHORT, 1000, SHORT, MEDIUM
	};

	return sizes[message % COUNT_OF(sizes)];
}

static void send_in_order(void **buffers, MPI_Request *requests)
{
	meet_partner();
	for (int i = 0; i < ORDER_MESSAGES; i++) {
		buffers[i] = patterned(order_bytes(i), i);
		MPI_Isend(buffers[i], order_bytes(i), MPI_BYTE, partner, i % 5,
			  comm, &requests[i]);
	}
	meet_partner();
	MPI_Waitall(ORDER_MESSAGES, requests, MPI_STATUSES_IGNORE);
}

/* Half of the receives come before their messages, and half after. */
static void receive_in_order(void **buffers, MPI_Request *requests)
{
	MPI_Status status;

	for (int i = 0; i < ORDER_MESSAGES; i++) {
		if (i == ORDER_MESSAGES / 2) {
			meet_partner();
			meet_partner();
		}
		buffers[i] = allocate(order_bytes(i));
		MPI_Irecv(buffers[i], order_bytes(i), MPI_BYTE,
			  i % 2 ? partner : MPI_ANY_SOURCE,
			  i % 3 ? MPI_ANY_TAG : i % 5, comm, &requests[i]);
	}
	for (int i = 0; i < ORDER_MESSAGES; i++) {
		MPI_Wait(&requests[i], &status);
		expect_status(&status, partner, i % 5, order_bytes(i));
		EXPECT(has_pattern(buffers[i], order_bytes(i), i));
	}
}

/* Neither its size nor a receive's wildcards let a message overtake another. */
void check_order(void)
{
	MPI_Request requests[ORDER_MESSAGES];
	void *buffers[ORDER_MESSAGES];

	if (is_sender)
		send_in_order(buffers, requests);
	else
		receive_in_order(buffers, requests);
	for (int i = 0; i < ORDER_MESSAGES; i++)
		free(buffers[i]);
}

/* The last rank's messages are taken by name, from among the others. */
static void receive_from_all(void)
{
	int *next = allocate(ranks * (int)sizeof(*next)), value[2];
	MPI_Status status;

	for (int i = 0; i < (ranks - 1) * FAN_IN_MESSAGES; i++) {
		int source = i < FAN_IN_MESSAGES / 2 ? ranks - 1 :
						       MPI_ANY_SOURCE;

		MPI_Recv(value, 2, MPI_INT, source, MPI_ANY_TAG, comm, &status);
		EXPECT(source == MPI_ANY_SOURCE || value[0] == source);
		expect_status(&status, value[0], value[1], sizeof(value));
		EXPECT(value[1] == next[value[0]]++);
	}
	free(next);
}

void check_wildcards(void)
{
	MPI_Request decoy;
	MPI_Comm other;
	int got = -1;

	/* This receive is older, and would match if communicators did not count. */
	MPI_Comm_dup(comm, &other);
	MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, other, &decoy);

	if (!rank)
		receive_from_all();
	for (int i = 0; rank && i < FAN_IN_MESSAGES; i++)
		MPI_Send((int[]){ rank, i }, 2, MPI_INT, 0, i, comm);

	MPI_Send(&rank, 1, MPI_INT, partner, 0, other);
	MPI_Wait(&decoy, MPI_STATUS_IGNORE);
	EXPECT(got == partner);
	MPI_Comm_free(&other);
}

/* Tags pick from a deep queue, first of receives and then of messages. */
void check_backlog(void)
{
	static MPI_Request requests[BACKLOG];
	static int values[BACKLOG];

	for (int expected = 1; expected >= 0; expected--) {
		if (is_sender == expected)
			meet_partner();
		for (int i = 0; i < BACKLOG; i++) {
			values[i] = is_sender ? i : -1;
			if (is_sender)
				MPI_Isend(&values[i], 1, MPI_INT, partner, i,
					  comm, &requests[i]);
			else
				MPI_Irecv(&values[i], 1, MPI_INT, partner,
					  BACKLOG - 1 - i, comm, &requests[i]);
		}
		if (is_sender != expected)
			meet_partner();
		MPI_Waitall(BACKLOG, requests, MPI_STATUSES_IGNORE);
		for (int i = 0; !is_sender && i < BACKLOG; i++)
			EXPECT(values[i] == BACKLOG - 1 - i);
	}
}
