/* usage: polling tasks COUNT   OpenMP tasks on 2 ranks, each of which spins until its message is through
 *        polling spin COUNT    probes in vain, and prints by how many kB its memory has grown */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static long peak_kb(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void pass_message(int rank, int tag)
{
    MPI_Request request;
    int value = tag, done = 0;
    if (rank == 0)
        MPI_Isend(&value, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(&value, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    while (MPI_Testall(1, &request, &done, MPI_STATUSES_IGNORE), !done)
        sched_yield();
}

int main(int argc, char **argv)
{
    int rank, level, found, count = atoi(argv[2]);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (level != MPI_THREAD_MULTIPLE)
        return 3;
    if (!strcmp(argv[1], "tasks")) {
#pragma omp parallel num_threads(3)
#pragma omp single
        for (int tag = 0; tag < count; tag++) {
#pragma omp task
            pass_message(rank, tag);
        }
    } else {
        long before = peak_kb();
        for (int i = 0; i < count; i++)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        printf("%ld\n", peak_kb() - before);
    }
    MPI_Finalize();
    return 0;
}
