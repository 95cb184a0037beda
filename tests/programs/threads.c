/* On 2 ranks, threads exchange messages at once, and then complete requests that the main thread posted. */
#include <mpi.h>
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 500 };
static int peer, inbox[THREADS];
static MPI_Request handed_over[THREADS];

static void *exchange(void *argument)
{
    int tag = (int *)argument - inbox, out = 0, in;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Send(&out, 1, MPI_INT, peer, THREADS + tag, MPI_COMM_WORLD);
    MPI_Wait(&handed_over[tag], MPI_STATUS_IGNORE);
    return 0;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided != MPI_THREAD_MULTIPLE)
        return 3;
    MPI_Comm_rank(MPI_COMM_WORLD, &peer);
    peer = 1 - peer;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Irecv(&inbox[i], 1, MPI_INT, peer, THREADS + i, MPI_COMM_WORLD, &handed_over[i]);
        pthread_create(&threads[i], 0, exchange, &inbox[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], 0);
    MPI_Finalize();
    return 0;
}
