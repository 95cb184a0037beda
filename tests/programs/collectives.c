/* Each collective once on 4 ranks, with garbage in the arguments that a rank must not look at.
 * Each rank lists in "expected.RANK": FUNCTION ROOT SENT RECEIVED. */
#include <mpi.h>
#include <stdio.h>

#define EXPECT(root, sent, received, function, ...) \
    (printf("%s %d %d %d\n", #function, root, sent, received), function(__VA_ARGS__))
#define WORLD MPI_COMM_WORLD

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    char name[32];
    sprintf(name, "expected.%d", rank);
    if (!freopen(name, "w", stdout))
        return 3;

    static int out[99], in[99];
    int counts[] = {1, 2, 3, 4}, offsets[] = {0, 16, 32, 48}, mine = rank + 1, own[] = {mine, mine, mine, mine};
    int root = rank == 2, *at_root = root ? counts : (int *)8;
    MPI_Datatype none = MPI_DATATYPE_NULL, root_type = root ? MPI_INT : none, leaf_type = root ? none : MPI_INT;
    MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_CHAR, MPI_INT}, t = types[rank], own_types[] = {t, t, t, t};
    int sizes[] = {1, 2, 1, 4};

    EXPECT(-1, 0, 0, MPI_Barrier, WORLD);
    EXPECT(2, root * 12, !root * 12, MPI_Bcast, in, 3, MPI_INT, 2, WORLD);
    EXPECT(2, 8, root * 8, MPI_Reduce, root ? MPI_IN_PLACE : out, in, 2, MPI_INT, MPI_SUM, 2, WORLD);
    EXPECT(-1, 20, 20, MPI_Allreduce, out, in, 5, MPI_INT, MPI_SUM, WORLD);
    EXPECT(-1, 4, 4, MPI_Scan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT(-1, 4, rank ? 4 : 0, MPI_Exscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT(-1, 32, 8, MPI_Reduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    EXPECT(-1, 40, 4 * mine, MPI_Reduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    EXPECT(2, 8, root * 32, MPI_Gather, root ? MPI_IN_PLACE : out, 2, leaf_type, in, 2, root_type, 2, WORLD);
    EXPECT(2, 4 * mine, root * 40, MPI_Gatherv, out, mine, MPI_INT, in, at_root, offsets, root_type, 2, WORLD);
    EXPECT(2, root * 32, 8, MPI_Scatter, out, 2, root_type, in, 2, MPI_INT, 2, WORLD);
    EXPECT(2, root * 40, 4 * mine, MPI_Scatterv, out, at_root, offsets, root_type, root ? MPI_IN_PLACE : in, mine, leaf_type, 2, WORLD);
    EXPECT(-1, 8, 32, MPI_Allgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    EXPECT(-1, 4 * mine, 40, MPI_Allgatherv, MPI_IN_PLACE, 77, none, in, counts, offsets, MPI_INT, WORLD);
    EXPECT(-1, 48, 48, MPI_Alltoall, MPI_IN_PLACE, 77, none, in, 3, MPI_INT, WORLD);
    EXPECT(-1, 40, 16 * mine, MPI_Alltoallv, out, counts, offsets, MPI_INT, in, own, offsets, MPI_INT, WORLD);
    EXPECT(-1, 24, 4 * mine * sizes[rank], MPI_Alltoallw, out, counts, offsets, types, in, own, offsets, own_types, WORLD);

    MPI_Request request;
    EXPECT(2, root * 4, !root * 4, MPI_Ibcast, in, 1, MPI_INT, 2, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    /* Ranks 0 and 1 face ranks 2 and 3. */
    MPI_Comm half, bridge;
    EXPECT(-1, 0, 0, MPI_Comm_split, WORLD, rank / 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 0, &bridge);
    int named = rank < 2 ? 0 : root ? MPI_ROOT : MPI_PROC_NULL;
    EXPECT(rank == 3 ? -1 : 2, (rank < 2) * 8, root * 16, MPI_Gather, out, 2, MPI_INT, in, 2, MPI_INT, named, bridge);
    MPI_Finalize();
    return 0;
}
