/* The program that benches/collector runs. Rank 0 prints its figures as lines of "name value".
 *
 *   calls iprobe COUNT     ns for one MPI_Iprobe, made five frames deep
 *   calls pingpong COUNT   ns for one 8-byte message, on two ranks
 *   calls outliers COUNT   the 99.9th percentile and the maximum of the round trips, in ns
 *   calls finalize COUNT   ms in MPI_Finalize, after COUNT cheap calls on each rank
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int rank;

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void print(const char *name, double value) {
    if (rank == 0) printf("%s %.3f\n", name, value);
}

/* Recursion that the compiler can neither inline nor turn into a loop gives PCTRACE its frames. */
__attribute__((noinline)) static void probe(int depth, long count) {
    int flag;
    if (depth > 1) probe(depth - 1, count);
    else
        for (long i = 0; i < count; i++) MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    __asm__ volatile("" ::: "memory");
}

static void round_trip(void) {
    char bytes[8] = {0};
    if (rank == 0) MPI_Send(bytes, 8, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
    MPI_Recv(bytes, 8, MPI_BYTE, 1 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(bytes, 8, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void outliers(long count) {
    float *trips = malloc((size_t)count * sizeof *trips);
    if (!trips) MPI_Abort(MPI_COMM_WORLD, 1);
    /* Not zeroes, which the compiler would leave to the kernel: its page faults would be the outliers. */
    memset(trips, 1, (size_t)count * sizeof *trips);
    for (int i = 0; i < 1000; i++) round_trip();
    double before = now_ns();
    for (long i = 0; i < count; i++) {
        round_trip();
        double after = now_ns();
        trips[i] = (float)(after - before);
        before = after;
    }
    qsort(trips, (size_t)count, sizeof *trips, ascending);
    print("p999", trips[count - 1 - count / 1000]);
    print("max", trips[count - 1]);
    free(trips);
}

int main(int argc, char **argv) {
    long count = argc == 3 ? atol(argv[2]) : 0;
    if (count < 2) {
        fputs("usage: calls iprobe|pingpong|outliers|finalize COUNT\n", stderr);
        return 2;
    }
    const char *mode = argv[1];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_ns();
    if (!strcmp(mode, "iprobe")) {
        probe(5, count);
        print("ns", (now_ns() - start) / (double)count);
    } else if (!strcmp(mode, "pingpong")) {
        for (long i = 0; i < count / 2; i++) round_trip();
        print("ns", (now_ns() - start) / (double)count);
    } else if (!strcmp(mode, "outliers")) {
        outliers(count);
    } else {
        for (long i = 0; i < count; i++) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    start = now_ns();
    MPI_Finalize();
    print("finalize", (now_ns() - start) / 1e6);
    return 0;
}
