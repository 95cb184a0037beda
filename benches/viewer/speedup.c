/* A real run to check a prediction against: speedup PARTS. `solve` does PARTS times a unit of work, more of it on
 * rank 1. Build it with -finstrument-functions. */
#include <mpi.h>
#include <stdlib.h>

static volatile double sink;
static double halo[2][4096];

__attribute__((no_instrument_function)) static void spin(long steps)
{
    for (long step = 0; step < steps; step++)
        sink = sink * 0.5 + 1;
}

__attribute__((noinline)) void solve(int rank, int parts) { spin(parts * (rank == 1 ? 1500000L : 600000L)); }

__attribute__((noinline)) void assemble(int rank) { spin(rank == 0 ? 1700000L : 400000L); }

int main(int argc, char **argv)
{
    int rank, parts = atoi(argv[1]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 150; round++) {
        assemble(rank);
        solve(rank, parts);
        MPI_Sendrecv(halo[0], 4096, MPI_DOUBLE, 1 - rank, 0, halo[1], 4096, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, halo[1], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
