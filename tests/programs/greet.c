/* Each rank prints the variables named as arguments. With EXIT_CODE set, the last rank exits with it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < argc; i++) {
        printf("rank %d of %d: %s=%s\n", rank, size, argv[i], getenv(argv[i]) ? getenv(argv[i]) : "(unset)");
        fflush(stdout);
    }
    MPI_Barrier(MPI_COMM_WORLD); /* the barrier */
    MPI_Finalize();
    return rank == size - 1 && getenv("EXIT_CODE") ? atoi(getenv("EXIT_CODE")) : 0;
}
