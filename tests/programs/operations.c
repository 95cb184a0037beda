/* Neighbourhood collectives, one-sided and file access, and what MPI 4 has added, on 4 ranks.
 * Each rank lists in "expected.RANK" its collectives (FUNCTION ROOT SENT RECEIVED) and transfers (KIND TARGET
 * BYTES), and in "sent.RANK" its messages (TO BYTES). */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), exit(3)))
#define EXPECT(root, sent, received, function, ...) \
    (printf("%s %d %d %d\n", #function, root, sent, received), function(__VA_ARGS__))
#define TRANSFER(kind, target, bytes) printf("%s %d %d\n", #kind, target, bytes)
#define SENT(bytes) fprintf(sent, "%d %d\n", next, bytes)
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define HAS_LARGE_COUNTS (MPI_VERSION >= 4)
#define HAS_NEW_REQUESTS (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5)

static int rank, next, previous, out[99], in[3][99];
static FILE *sent;

static void neighbourhoods(void)
{
    MPI_Comm line, star;
    MPI_Request request;
    int degree = rank == 0 || rank == 3 ? 1 : 2, counts[] = {1, 1, 1}, offsets[] = {0, 8, 16};
    EXPECT(-1, 0, 0, MPI_Cart_create, WORLD, 1, (int[]){4}, (int[]){0}, 0, &line);
    EXPECT(-1, 8, 8 * degree, MPI_Neighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
    EXPECT(-1, 12 * degree, 12 * degree, MPI_Ineighbor_alltoall, out, 3, MPI_INT, in, 3, MPI_INT, line, &request);
    MPI_Wait(&request, IGNORE);

    /* Rank 0 sends to all others. */
    int hub = rank == 0;
    EXPECT(-1, 0, 0, MPI_Dist_graph_create_adjacent, WORLD, !hub, (int[]){0}, counts, 3 * hub, (int[]){1, 2, 3}, counts,
           MPI_INFO_NULL, 0, &star);
    counts[1] = 2, counts[2] = 3;
    EXPECT(-1, 24 * hub, 4 * rank, MPI_Neighbor_alltoallv, out, counts, offsets, MPI_INT, in, &rank, offsets, MPI_INT, star);

#ifndef OPEN_MPI /* which crashes, untraced too */
    MPI_Comm gappy;
    int nobody = MPI_PROC_NULL;
    EXPECT(-1, 0, 0, MPI_Dist_graph_create_adjacent, WORLD, 2, (int[]){nobody, rank ^ 1}, counts, 2, (int[]){rank ^ 1, nobody}, counts,
           MPI_INFO_NULL, 0, &gappy);
    EXPECT(-1, 4, 4, MPI_Neighbor_alltoall, out, 1, MPI_INT, in, 1, MPI_INT, gappy);
#endif
}

static void windows(void)
{
    /* Ranks in the window are not those in the world. */
    MPI_Comm reversed;
    MPI_Win window;
    MPI_Request request;
    int *base, target = 3 - next;
    EXPECT(-1, 0, 0, MPI_Comm_split, WORLD, 0, -rank, &reversed);
    EXPECT(-1, 0, 0, MPI_Win_allocate, 400, 4, MPI_INFO_NULL, reversed, &base, &window);
    MPI_Comm_free(&reversed);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, window), TRANSFER(Put, next, 4);
    MPI_Put(out, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    MPI_Get(in, 5, MPI_INT, target, 10, 5, MPI_INT, window), TRANSFER(Get, next, 20);
    MPI_Accumulate(out, 3, MPI_INT, target, 20, 3, MPI_INT, MPI_SUM, window), TRANSFER(Put, next, 12);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK(base[0] == previous);
    EXPECT(-1, 0, 0, MPI_Barrier, WORLD);

#ifndef I_MPI_VERSION /* On shared memory alone it crashes in a lock, traced or not. */
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    MPI_Rput(out, 2, MPI_INT, target, 30, 2, MPI_INT, window, &request), TRANSFER(Put, next, 8);
    MPI_Wait(&request, IGNORE);
    MPI_Get_accumulate(NULL, 0, MPI_INT, in[0], 6, MPI_INT, target, 40, 6, MPI_INT, MPI_NO_OP, window);
    TRANSFER(Get, next, 24);
    MPI_Fetch_and_op(out, in[1], MPI_INT, target, 50, MPI_SUM, window), TRANSFER(Put, next, 4), TRANSFER(Get, next, 4);
    MPI_Win_unlock(target, window);
#endif
    MPI_Win_free(&window);
}

static void files(void)
{
    MPI_File file;
    MPI_Request request;
    CHECK(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_write_at_all(file, 40 * rank, out, 10, MPI_INT, IGNORE), TRANSFER(FileWrite, -1, 40);
    MPI_File_sync(file);
    EXPECT(-1, 0, 0, MPI_Barrier, WORLD);
    MPI_File_iread_at(file, 0, in, 3, MPI_INT, &request), TRANSFER(FileRead, -1, 12);
    MPI_Wait(&request, IGNORE);
    /* The file ends after 160 bytes. */
    MPI_File_read_at(file, 140, in, 99, MPI_INT, IGNORE), TRANSFER(FileRead, -1, 20);
    MPI_File_close(&file);
}

#if HAS_NEW_REQUESTS
static void new_requests(void)
{
    MPI_Request requests[2];
    MPI_Bcast_init(in[0], 3, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Allreduce_init(MPI_IN_PLACE, in[1], 5, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 2; i++) {
#ifdef I_MPI_VERSION /* It hangs unless all ranks start them in one order, traced or not. */
            int which = i;
#else
            int which = (i + rank) % 2;
#endif
            MPI_Start(&requests[which]);
            if (which)
                printf("MPI_Allreduce_init -1 20 20\n");
            else
                printf("MPI_Bcast_init 1 %d %d\n", 12 * (rank == 1), 12 * (rank != 1));
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);

    MPI_Isendrecv(out, 7, MPI_INT, next, 1, in, 7, MPI_INT, previous, 1, WORLD, requests), SENT(28);
    MPI_Wait(requests, IGNORE);
    MPI_Isendrecv_replace(in, 2, MPI_INT, next, 2, previous, 2, WORLD, requests), SENT(8);
    MPI_Wait(requests, IGNORE);

    /* An ordinary message with the same envelope is awaited first, and sent only once the partitions have come. */
    if (rank % 2 == 0) {
        MPI_Psend_init(out, 4, 5, MPI_INT, next, 3, WORLD, MPI_INFO_NULL, requests);
        for (int round = 0; round < 2; round++) {
            MPI_Start(requests), SENT(80);
            MPI_Pready_range(0, 3, requests[0]);
            MPI_Wait(requests, IGNORE);
        }
        MPI_Recv(in, 0, MPI_INT, next, 4, WORLD, IGNORE);
        MPI_Send(out, 1, MPI_INT, next, 3, WORLD), SENT(4);
    } else {
#ifndef OPEN_MPI /* It hangs with this receive pending, traced or not. */
        MPI_Irecv(in[1], 1, MPI_INT, previous, 3, WORLD, &requests[1]);
#endif
        MPI_Precv_init(in, 4, 5, MPI_INT, previous, 3, WORLD, MPI_INFO_NULL, requests);
        for (int round = 0; round < 2; round++)
            MPI_Start(requests), MPI_Wait(requests, IGNORE);
        MPI_Send(out, 0, MPI_INT, previous, 4, WORLD), fprintf(sent, "%d 0\n", previous);
#ifdef OPEN_MPI
        MPI_Irecv(in[1], 1, MPI_INT, previous, 3, WORLD, &requests[1]);
#endif
        MPI_Wait(&requests[1], IGNORE);
    }
    MPI_Request_free(requests);
}
#endif

#if HAS_LARGE_COUNTS
static void large_counts(void)
{
    MPI_Count counts[] = {1, 2, 3, 4};
    MPI_Aint offsets[] = {0, 8, 16, 24};
    EXPECT(-1, 4 * rank + 4, 40, MPI_Allgatherv_c, out, rank + 1, MPI_INT, in, counts, offsets, MPI_INT, WORLD);
    MPI_Sendrecv_c(out, 6, MPI_INT, next, 5, in, 9, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, IGNORE), SENT(24);
}
#endif

int main(int argc, char **argv)
{
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 4, previous = (rank + 3) % 4;
    sprintf(name, "expected.%d", rank);
    CHECK(freopen(name, "w", stdout));
    sprintf(name, "sent.%d", rank);
    CHECK(sent = fopen(name, "w"));

    neighbourhoods();
    windows();
    files();
#if HAS_NEW_REQUESTS
    new_requests();
#endif
#if HAS_LARGE_COUNTS
    large_counts();
#endif
    MPI_Finalize();
    return 0;
}
