/* Each rank sends the next one messages whose sizes are 1, 2, 3 and so on, which it receives in every way there is.
 * Arguments: the number of rounds, and any of "switch" (MPI_Pcontrol at random), "threads" (some calls are made
 * on other threads) and "slow". */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define ROOM 65536

static int rank, size, round_number, sent, switches, threads, slow;
static unsigned seed;
static char out[ROOM], in[4][ROOM];

static void maybe_switch(void)
{
    if (switches && rand_r(&seed) % 5 == 0) MPI_Pcontrol(rand_r(&seed) % 2);
}

static void *send_one(void *unused)
{
    maybe_switch();
    MPI_Send(out, ++sent, MPI_CHAR, rank + 1, 0, WORLD);
    return unused;
}

static void *receive_one(void *unused)
{
    maybe_switch();
    MPI_Recv(in[3], ROOM, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void on_some_thread(void *(*work)(void *))
{
    pthread_t thread;
    if (!threads || round_number % 4 != 0)
        work(NULL);
    else if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
        abort();
}

static void send_six(void)
{
    MPI_Request request;
    send_one(NULL);
    MPI_Isend(out, ++sent, MPI_CHAR, rank + 1, 0, WORLD, &request);
    maybe_switch();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Send(out, ++sent, MPI_CHAR, rank + 1, 1, WORLD);
    send_one(NULL);
    on_some_thread(send_one);
    MPI_Send(out, ++sent, MPI_CHAR, rank + 1, 2 + round_number, WORLD);
}

/* The first of them is waited for only in the next round, after later ones with the same envelope. */
static void receive_six(MPI_Request *late)
{
    MPI_Request first, second, never;
    MPI_Message message;
    MPI_Irecv(in[round_number % 2], ROOM, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &first);
    maybe_switch();
    MPI_Irecv(in[2], ROOM, MPI_CHAR, rank - 1, 0, WORLD, &second);
    MPI_Irecv(NULL, 0, MPI_CHAR, rank - 1, 32000, WORLD, &never);
    maybe_switch();
    MPI_Recv(in[3], ROOM, MPI_CHAR, rank - 1, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(rank - 1, 0, WORLD, &message, MPI_STATUS_IGNORE);
    maybe_switch();
    MPI_Mrecv(in[3], ROOM, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    on_some_thread(receive_one);
    MPI_Recv(in[3], ROOM, MPI_CHAR, rank - 1, 2 + round_number, WORLD, MPI_STATUS_IGNORE);
    MPI_Cancel(&never);
    MPI_Wait(&never, MPI_STATUS_IGNORE);
    MPI_Wait(&second, MPI_STATUS_IGNORE);
    maybe_switch();
    MPI_Wait(late, MPI_STATUS_IGNORE);
    *late = first;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Request late = MPI_REQUEST_NULL;
    for (int i = 2; i < argc; i++) {
        switches |= !strcmp(argv[i], "switch");
        threads |= !strcmp(argv[i], "threads");
        slow |= !strcmp(argv[i], "slow");
    }
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    seed = rank + 1;
    for (round_number = 0; round_number < atoi(argv[1]); round_number++) {
        if (rank > 0) receive_six(&late);
        if (rank < size - 1) send_six();
        /* Sizes number the collectives too. */
        if (round_number % 8 == 7) MPI_Allreduce(out, in[3], round_number, MPI_BYTE, MPI_BOR, WORLD);
        if (slow) usleep(1000);
    }
    MPI_Wait(&late, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
