// SPDX-License-Identifier: MIT
/* The back end for MPI, which ends the job itself after an error. */
#include <mpi.h>

#include "traffic.h"

/* Open MPI's blocking send is its quickest, and does not block up to here. */
#define EAGER_BYTES 256

struct operation {
	MPI_Request request;
};

void library_open(void *address)
{
	(void)address;
	MPI_Init(NULL, NULL);
}

void library_close(void)
{
	MPI_Finalize();
}

void library_add_peer(int rank, const void *address)
{
	(void)rank;
	(void)address;
}

static __always_inline void start_send(struct operation *op, int rank,
				       unsigned int tag, const void *buffer,
				       size_t size, bool streaming)
{
	op->request = MPI_REQUEST_NULL;
	if (size <= EAGER_BYTES && !streaming && job.ranks == 2)
		MPI_Send(buffer, size, MPI_BYTE, rank, tag, MPI_COMM_WORLD);
	else
		MPI_Isend(buffer, size, MPI_BYTE, rank, tag, MPI_COMM_WORLD,
			  &op->request);
}

static __always_inline void start_receive(struct operation *op, int rank,
					  unsigned int tag, void *buffer,
					  size_t size)
{
	MPI_Irecv(buffer, size, MPI_BYTE,
		  rank == ANY_RANK ? MPI_ANY_SOURCE : rank, tag, MPI_COMM_WORLD,
		  &op->request);
}

static __always_inline void finish(struct operation *op)
{
	if (op->request != MPI_REQUEST_NULL)
		MPI_Wait(&op->request, MPI_STATUS_IGNORE);
}

#include "patterns.h"
