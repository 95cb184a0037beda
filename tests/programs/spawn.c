/* 2 ranks spawn 2 more, twice. The ranks of each world exchange a message, and so do parents and children. */
#include <mpi.h>

static void meet(MPI_Comm bridge, int rank, int is_child)
{
    MPI_Comm all;
    int value = 1;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, rank, 0, MPI_ANY_SOURCE, 0, bridge, MPI_STATUS_IGNORE);
    MPI_Intercomm_merge(bridge, is_child, &all);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, all);
    if (value != 4)
        MPI_Abort(all, 3);
    int sibling = 2 * is_child + 1 - rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, sibling, 0, sibling, 0, all, MPI_STATUS_IGNORE);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&bridge);
}

int main(int argc, char **argv)
{
    MPI_Comm bridge;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&bridge);
    if (bridge != MPI_COMM_NULL) {
        meet(bridge, rank, 1);
    } else {
        for (int round = 0; round < 2; round++) {
            MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &bridge, MPI_ERRCODES_IGNORE);
            meet(bridge, rank, 0);
        }
    }
    MPI_Finalize();
    return 0;
}
