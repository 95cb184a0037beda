/* Programs with one known cause of waiting, or one known error: planted CASE [repaired]. Work is sleep, so that it
 * takes as long however many cores there are. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, size, repaired, word[4];

static void work(int milliseconds)
{
    struct timespec length = {0, milliseconds * 1000000L};
    nanosleep(&length, NULL);
}

static void slow_rank(void)
{
    work(rank == 2 && !repaired ? 60 : 20);
    MPI_Allreduce(MPI_IN_PLACE, word, 1, MPI_INT, MPI_SUM, WORLD); /* slow rank */
}

/* With PCTRACE, one line has three call sites. */
static void three_ways(void)
{
    slow_rank();
    slow_rank();
    slow_rank();
}

static void *await(void *unused)
{
    MPI_Recv(word, 1, MPI_INT, (rank + 1) % size, 9, WORLD, IGNORE);
    return unused;
}

/* Neither a thread that listens all along nor buffered requests are a fault. */
static void healthy(void)
{
    static char room[1000];
    pthread_t listener;
    MPI_Request request;
    int previous = (rank + size - 1) % size;
    pthread_create(&listener, NULL, await, NULL);
    MPI_Buffer_attach(room, sizeof room);
    MPI_Bsend_init(word + 1, 1, MPI_INT, rank ^ 1, 1, WORLD, &request);
    MPI_Start(&request);
    MPI_Wait(&request, IGNORE);
    work(900);
    MPI_Recv(word + 2, 1, MPI_INT, rank ^ 1, 1, WORLD, IGNORE);
    MPI_Request_free(&request);
    MPI_Send(word + 3, 1, MPI_INT, previous, 9, WORLD); /* for the listener */
    pthread_join(listener, NULL);
}

/* Most of the waiting is for ranks that only pass the delay on. */
static void pipeline(void)
{
    if (rank > 0)
        MPI_Recv(word, 1, MPI_INT, rank - 1, 0, WORLD, IGNORE);
    if (rank == 1 && !repaired)
        work(50);
    if (rank < size - 1)
        MPI_Send(word, 1, MPI_INT, rank + 1, 0, WORLD); /* pipeline */
    work(20);
    MPI_Barrier(WORLD);
}

static void late_root(void)
{
    work(rank == 3 && !repaired ? 60 : 20);
    MPI_Bcast(word, 1, MPI_INT, 3, WORLD); /* late root */
}

static void receive_receive(void)
{
    if (rank < 2)
        MPI_Recv(word, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE); /* receive first */
    MPI_Barrier(WORLD);
}

static void skipped_barrier(void)
{
    if (rank != 1)
        MPI_Barrier(WORLD); /* skipped */
}

static void rank_1_is(const char *state)
{
    MPI_Request request;
    MPI_Barrier(WORLD);
    if (rank == 1 && strcmp(state, "busy") == 0)
        pause();
    if (rank == 1) {
        work(900);
        raise(SIGSEGV);
    }
    if (rank == 2)
        MPI_Probe(0, MPI_ANY_TAG, WORLD, IGNORE);
    MPI_Irecv(word, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE); /* for rank 1 */
}

/* None of these keeps the job from finishing. */
static void errors(void)
{
    MPI_Request request;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int round = 0; round < 3; round++) {
        MPI_Send(word, 1, MPI_INT, next, 1, WORLD); /* buffered */
        MPI_Recv(word, 1, MPI_INT, previous, 1, WORLD, IGNORE);
    }
    if (rank == 0) {
        MPI_Send(word, 1, MPI_INT, 2, 77, WORLD); /* never received */
        MPI_Isend(word, 1, MPI_INT, 1, 2, WORLD, &request); /* never completed */
    }
    if (rank == 1)
        MPI_Recv(word, 1, MPI_INT, 0, 2, WORLD, IGNORE);
    MPI_Bcast(word, rank == 3 ? 2 : 1, MPI_INT, 0, WORLD); /* sizes */
    MPI_Barrier(WORLD);
}

static void disagree(const char *on)
{
    if (rank == 3 && strcmp(on, "operation") == 0)
        MPI_Barrier(WORLD);
    else
        MPI_Reduce(word, word + 1, 1, MPI_INT, MPI_SUM, rank == 3 ? 3 : 0, WORLD);
}

int main(int argc, char **argv)
{
    const char *name = argv[1];
    repaired = argc > 2;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, word);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    for (int round = 0; round < 8; round++) {
        if (strcmp(name, "slow_rank") == 0)
            slow_rank();
        if (strcmp(name, "pipeline") == 0)
            pipeline();
        if (strcmp(name, "late_root") == 0)
            late_root();
    }
    if (strcmp(name, "three_ways") == 0)
        for (int round = 0; round < 3; round++) three_ways();
    if (strcmp(name, "healthy") == 0)
        healthy();
    if (strcmp(name, "receive_receive") == 0)
        receive_receive();
    if (strcmp(name, "skipped_barrier") == 0)
        skipped_barrier();
    if (strcmp(name, "busy") == 0 || strcmp(name, "crashed") == 0)
        rank_1_is(name);
    if (strcmp(name, "errors") == 0)
        errors();
    if (strcmp(name, "operation") == 0 || strcmp(name, "root") == 0)
        disagree(name);
    MPI_Finalize();
    return 0;
}
