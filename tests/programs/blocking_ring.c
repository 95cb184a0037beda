/* Ten rounds of a ring with blocking calls only, then one message within each half of the ranks. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, size, half_rank, data[100] = {0};
    MPI_Comm half;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0; round < 10; round++) {
        if (rank % 2 == 0) MPI_Send(data, 100, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD);
        MPI_Recv(data, 100, MPI_INT, (rank + size - 1) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank % 2 == 1) MPI_Send(data, 100, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_rank(half, &half_rank);
    if (half_rank == 0 && size > 2) MPI_Send(data, 1, MPI_INT, 1, 2, half);
    if (half_rank == 1) MPI_Recv(data, 1, MPI_INT, 0, 2, half, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
