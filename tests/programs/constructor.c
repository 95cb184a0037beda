/* A plug-in whose constructor, which runs under the loader's lock, waits for threads that are new to the collector. */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>

static int total;

static void add(void)
{
    __sync_fetch_and_add(&total, 1);
}

static void *work(void *unused)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_SELF);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
    add();
    return unused;
}

__attribute__((constructor)) static void load(void)
{
    pthread_t thread;
    int is_running, provided;
    MPI_Initialized(&is_running);
    if (!is_running)
        MPI_Init_thread(0, 0, MPI_THREAD_SERIALIZED, &provided);
    /* LLVM's runtime asks the loader when it starts. */
#pragma omp parallel num_threads(2)
    add();
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}

int count(void)
{
    return total;
}
