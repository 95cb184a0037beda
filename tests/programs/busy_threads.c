/* Makes many calls on each of many threads, and prints by how many KiB that made its memory grow.
 * Arguments: the number of further threads, and the number of calls on each. With a third, the threads run in turn. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static pthread_barrier_t all;
static long calls;

static long resident_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "RssAnon: %ld", &kib);
    fclose(status);
    return kib;
}

static void call(void)
{
    int rank;
    for (long i = 0; i < calls; i++) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

static void *work_alone(void *unused)
{
    call();
    return unused;
}

static void *work(void *unused)
{
    pthread_barrier_wait(&all);
    pthread_barrier_wait(&all);
    call();
    pthread_barrier_wait(&all);
    pthread_barrier_wait(&all);
    return unused;
}

int main(int argc, char **argv)
{
    int provided, count = atoi(argv[1]);
    pthread_t threads[count + 1];
    calls = atol(argv[2]);
    /* Or a few bytes could count as megabytes. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (argc > 3) {
        for (int i = 0; i < count; i++)
            if (pthread_create(threads, NULL, work_alone, NULL) || pthread_join(*threads, NULL)) abort();
        return MPI_Finalize();
    }
    pthread_barrier_init(&all, NULL, count + 1);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL)) abort();
    pthread_barrier_wait(&all);
    long before = resident_kib();
    pthread_barrier_wait(&all);
    call();
    pthread_barrier_wait(&all);
    printf("%ld\n", resident_kib() - before);
    pthread_barrier_wait(&all);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
