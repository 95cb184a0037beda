/* Calls functions before MPI_Init: on the main thread, on one that ends before it, and on one that outlasts it. */
#include <VT.h>
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static pthread_barrier_t both;

static void prepare(void) { usleep(2000); } /* prepare */
static void hidden(void) {}
static void later(void) {}

static void *ending(void *unused)
{
    prepare();
    pthread_exit(unused);
}

static void *lasting(void *unused)
{
    prepare();
    pthread_barrier_wait(&both);
    pthread_barrier_wait(&both);
    later();
    return unused;
}

int main(void)
{
    pthread_t first, second;
    int counter, provided;
    prepare();
    VT_countdef("read", VT_NOCLASS, VT_COUNT_FLOAT, VT_ME, 0, "B", &counter);
    VT_countval(1, &counter, &(double){42});
    VT_traceoff(), hidden(), VT_traceon();
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&first, NULL, ending, NULL);
    pthread_join(first, NULL);
    pthread_create(&second, NULL, lasting, NULL);
    pthread_barrier_wait(&both);
    MPI_Init_thread(0, 0, MPI_THREAD_FUNNELED, &provided);
    pthread_barrier_wait(&both);
    pthread_join(second, NULL);
    return MPI_Finalize();
}
