// SPDX-License-Identifier: MIT
/* Buffered, ready and persistent sends, freed requests, and derived datatypes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "checks.h"

/* Enough to open a lane, and to use the attached buffer many times over. */
#define ROUNDS 12
#define ATTACHED (LONG + MEDIUM + 16 * MPI_BSEND_OVERHEAD)
#define LATE_US 200000

static const int sizes[] = { SHORT, MEDIUM, LONG };
#define SIZES COUNT_OF(sizes)

static void attach(void)
{
	MPI_Buffer_attach(allocate(ATTACHED), ATTACHED);
}

static void detach(void)
{
	void *buffer;
	int size;

	MPI_Buffer_detach(&buffer, &size);
	free(buffer);
}

/* No receive is posted yet, and the data is overwritten at once. */
static void send_buffered(int bytes, int seed)
{
	void *buffer = patterned(bytes, seed);
	MPI_Request request;

	if (seed % 2) {
		MPI_Bsend(buffer, bytes, MPI_BYTE, partner, 0, comm);
	} else {
		MPI_Ibsend(buffer, bytes, MPI_BYTE, partner, 0, comm, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	memset(buffer, 0, bytes);
	free(buffer);
}

void check_bsend(void)
{
	for (int round = 0; round < 2; round++) {
		attach();
		for (int i = 0; is_sender && i < SIZES; i++)
			send_buffered(sizes[i], round + i);
		meet_partner();
		for (int i = 0; !is_sender && i < SIZES; i++)
			receive_pattern(sizes[i], round + i, 0);
		detach();
	}
}

typedef int init_fn(const void *buffer, int count, MPI_Datatype type, int to,
		    int tag, MPI_Comm comm, MPI_Request *request);

/* The receive starts first, as a ready send needs. */
static void restart(init_fn *init, int bytes, int rounds)
{
	void *out = allocate(bytes), *in = allocate(bytes), *next;
	MPI_Request requests[2];
	MPI_Status statuses[2];

	MPI_Recv_init(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, 5, comm,
		      &requests[0]);
	init(out, bytes, MPI_BYTE, partner, 5, comm, &requests[1]);
	/* Neither is active yet. */
	MPI_Waitall(2, requests, statuses);
	for (int round = 0; round < rounds; round++) {
		next = patterned(bytes, rank + round);
		memcpy(out, next, bytes);
		free(next);
		MPI_Start(&requests[0]);
		meet_partner();
		MPI_Startall(1, &requests[1]);
		MPI_Waitall(2, requests, statuses);
		expect_status(&statuses[0], partner, 5, bytes);
		EXPECT(has_pattern(in, bytes, partner + round));
	}
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
	free(in);
	free(out);
}

static void overflow_attached(void)
{
	void *out = allocate(2 * ATTACHED);
	MPI_Request request;
	int error;

	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Bsend_init(out, 2 * ATTACHED, MPI_BYTE, partner, 5, comm, &request);
	error = MPI_Start(&request);
	EXPECT(!error &&
	       MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_ERR_BUFFER);
	if (request != MPI_REQUEST_NULL)
		MPI_Request_free(&request);
	free(out);
}

void check_persistent(void)
{
	init_fn *const inits[] = { MPI_Send_init, MPI_Ssend_init,
				   MPI_Rsend_init };

	for (int i = 0; i < COUNT_OF(inits); i++) {
		restart(inits[i], SHORT, ROUNDS);
		restart(inits[i], LONG, 2);
	}
	attach();
	restart(MPI_Bsend_init, MEDIUM, 2 * ROUNDS);
	overflow_attached();
	detach();
}

/* Both ends outlive their handles and their communicator. */
void check_request_free(void)
{
	void *buffer = is_sender ? patterned(LONG, 1) : allocate(LONG);
	MPI_Request request;
	MPI_Comm brief;

	MPI_Comm_dup(comm, &brief);
	if (is_sender)
		MPI_Issend(buffer, LONG, MPI_BYTE, partner, 0, brief, &request);
	else
		MPI_Irecv(buffer, LONG, MPI_BYTE, partner, 0, brief, &request);
	MPI_Request_free(&request);
	MPI_Comm_free(&brief);
	while (!has_pattern(buffer, LONG, 1))
		MPI_Iprobe(partner, 0, comm, &(int){ 0 }, MPI_STATUS_IGNORE);
	meet_partner();
	free(buffer);
}

static MPI_Datatype every_nth_int(int count, int stride)
{
	MPI_Datatype type;

	MPI_Type_vector(count, 1, stride, MPI_INT, &type);
	MPI_Type_commit(&type);
	return type;
}

/* Every second int goes to every third, of which there is one more. */
static void restride(int count)
{
	int *out = allocate(2 * count * (int)sizeof(int));
	int *in = allocate(3 * (count + 1) * (int)sizeof(int));
	MPI_Datatype from = every_nth_int(count, 2);
	MPI_Datatype to = every_nth_int(count + 1, 3);
	MPI_Request request;
	MPI_Status status;

	for (int i = 0; i < 2 * count; i++)
		out[i] = i + 1;
	MPI_Irecv(in, 1, to, partner, 0, comm, &request);
	MPI_Type_free(&to);
	MPI_Send(out, 1, from, partner, 0, comm);
	MPI_Type_free(&from);
	MPI_Wait(&request, &status);
	expect_status(&status, partner, 0, count * (int)sizeof(int));
	for (int i = 0; i < 3 * (count + 1); i++)
		EXPECT(in[i] == (i % 3 || i == 3 * count ? 0 : i / 3 * 2 + 1));
	free(in);
	free(out);
}

/* It is contiguous, but does not start where its buffer does. */
static void displace(void)
{
	int out[3] = { 1, 2, 3 }, in[3] = {};
	MPI_Datatype last_two;

	MPI_Type_create_indexed_block(1, 2, (int[]){ 1 }, MPI_INT, &last_two);
	MPI_Type_commit(&last_two);
	MPI_Send(out, 1, last_two, partner, 0, comm);
	MPI_Recv(in, 1, last_two, partner, 0, comm, MPI_STATUS_IGNORE);
	EXPECT(in[0] == 0 && in[1] == 2 && in[2] == 3);
	MPI_Type_free(&last_two);
}

void check_datatypes(void)
{
	for (int i = 0; i < SIZES; i++)
		restride(sizes[i] / (int)sizeof(int));
	displace();
}

void leave_messages_in_flight(void)
{
	static void *kept[SIZES];
	MPI_Request request;

	comm = MPI_COMM_WORLD;
	if (!is_sender)
		usleep(LATE_US);
	for (int i = 0; i < SIZES; i++) {
		if (!is_sender) {
			receive_pattern(sizes[i], i, 0);
			continue;
		}
		kept[i] = patterned(sizes[i], i);
		MPI_Isend(kept[i], sizes[i], MPI_BYTE, partner, 0, comm,
			  &request);
		MPI_Request_free(&request);
	}
}
