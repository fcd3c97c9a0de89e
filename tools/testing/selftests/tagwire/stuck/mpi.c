// SPDX-License-Identifier: MIT
/* An MPI program for five ranks, with two mistakes. It never ends. */
#include <mpi.h>

int main(int argc, char **argv)
{
	int rank, value = 0;
	MPI_Comm copy;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_dup(MPI_COMM_WORLD, &copy);
	if (rank == 1)
		MPI_Send(&value, 1, MPI_INT, 0, 8, MPI_COMM_WORLD);
	if (rank < 2)
		MPI_Recv(&value, 1, MPI_INT, rank ^ 1, 7, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	else if (rank < 4)
		MPI_Ssend(&value, 1, MPI_INT, rank ^ 1, 9, copy);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
