/* usage: waits deadlock          rank 0 waits in MPI_Recv and the others in MPI_Barrier, for ever
 *        waits computes|thread   they wait for five seconds or more while the last rank, or a thread of it, computes
 *        waits drifts            bursts of ping-pong between all pairs, over half a second */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *compute(void *unused)
{
    for (time_t start = time(NULL); time(NULL) < start + 6;)
        ;
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return NULL;
}

static void ping_pong(int rank, int size)
{
    for (int first = 0; first < size; first++)
        for (int second = first + 1; second < size; second++)
            for (int turn = 0; turn < 100; turn++) {
                int from = turn % 2 ? first : second, to = first + second - from;
                if (rank == from)
                    MPI_Send(NULL, 0, MPI_INT, to, 0, MPI_COMM_WORLD);
                if (rank == to)
                    MPI_Recv(NULL, 0, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
}

int main(int argc, char **argv)
{
    int rank, size, provided;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, strcmp(argv[1], "thread") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!strcmp(argv[1], "drifts")) {
        for (int burst = 0; burst < 5; burst++)
            usleep(burst ? 125000 : 0), ping_pong(rank, size);
    } else if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == size - 1 && !strcmp(argv[1], "computes")) {
        compute(NULL);
    } else if (rank == size - 1 && !strcmp(argv[1], "thread")) {
        pthread_create(&thread, NULL, compute, NULL);
        MPI_Barrier(MPI_COMM_WORLD);
        pthread_join(thread, NULL);
        return MPI_Finalize();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
