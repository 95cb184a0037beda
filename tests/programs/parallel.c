/* Each way to start a parallel region, on three threads. Prints sums that depend on every one. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static long sum;

__attribute__((noinline)) static void work(long amount) {
#pragma omp atomic
    sum += amount;
}

__attribute__((noinline)) static void rest(void) { usleep(20000); }

__attribute__((noinline)) static void regions(void) {
#pragma omp parallel /* plain */
    {
        work(omp_get_thread_num());
        rest();
#pragma omp master
        MPI_Barrier(MPI_COMM_WORLD);
    }
    rest();
#pragma omp parallel for schedule(dynamic, 2) /* dynamic */
    for (long i = 0; i < 100; i += 3) work(i);
#pragma omp parallel for schedule(monotonic : dynamic)
    for (long i = 0; i < 100; i += 3) work(i);
#pragma omp parallel for schedule(guided, 2)
    for (long i = 0; i < 100; i += 3) work(i);
#pragma omp parallel for schedule(monotonic : guided)
    for (long i = 0; i < 100; i += 3) work(i);
#pragma omp parallel for schedule(runtime)
    for (long i = 0; i < 100; i += 3) work(i);
#pragma omp parallel for schedule(monotonic : runtime)
    for (long i = 0; i < 100; i += 3) work(i);
#pragma omp parallel for schedule(nonmonotonic : runtime)
    for (long i = 0; i < 100; i += 3) work(i);
#pragma omp parallel sections /* sections */
    {
        work(1000);
#pragma omp section
        work(2000);
    }
    long reduced = 0;
#pragma omp parallel reduction(task, + : reduced)
    reduced += omp_get_thread_num();
    work(reduced);
    /* Two threads, and two within each. */
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
    work(omp_get_level());
    /* The workers run these after their part of the region's code has returned. */
#pragma omp parallel /* tasks */
#pragma omp master
    for (int i = 0; i < 6; i++) {
#pragma omp task
        rest();
    }
}

int main(int argc, char **argv) {
    int provided;
    omp_set_num_threads(3);
    omp_set_max_active_levels(2);
#pragma omp parallel
    work(1);
    if (argc == 1) MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    else return printf("%ld\n", sum) < 0;
    regions();
    rest();
    printf("%ld\n", sum);
    MPI_Finalize();
#pragma omp parallel
    work(1);
    return 0;
}
