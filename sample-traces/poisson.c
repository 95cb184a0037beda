/* Solves Poisson's equation on a long, narrow strip by Jacobi iteration.
 *
 * Each rank owns a band of rows, and before each sweep needs one row from either neighbour.
 * There are two ways to exchange those rows, and both give the same result:
 *
 *     mpicc -g -O2 poisson.c -o poisson
 *     mpirun -n 8 ./poisson sendrecv
 *     mpirun -n 8 ./poisson nonblocking
 *
 * The rows are very long and the iterations few, so that a timeline of the whole run shows each exchange.
 * Eight ranks take about 2 GB of memory. Where ranks share cores, as they did for the samples, the two
 * ways differ in who waits for whom, but hardly in run time.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 2, COLUMNS = 4000000, ITERATIONS = 6 };
enum { HALO_TAG = 1 };

/* In a band, rows 1 to ROWS are the rank's own. Rows 0 and ROWS + 1 are copies of its neighbours' rows. */
typedef double Row[COLUMNS];

static int above, below;

/* Each rank deals with the rank above before it turns to the one below. So rank 2 waits until ranks 0
 * and 1 have finished, rank 3 waits for rank 2, and so on: the ranks take turns. */
static void exchange_sendrecv(Row *u)
{
    MPI_Sendrecv(u[1], COLUMNS, MPI_DOUBLE, above, HALO_TAG,
                 u[0], COLUMNS, MPI_DOUBLE, above, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(u[ROWS], COLUMNS, MPI_DOUBLE, below, HALO_TAG,
                 u[ROWS + 1], COLUMNS, MPI_DOUBLE, below, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* All four transfers start at once, so no rank waits for more than its two neighbours. */
static void exchange_nonblocking(Row *u)
{
    MPI_Request requests[4];
    MPI_Irecv(u[0], COLUMNS, MPI_DOUBLE, above, HALO_TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(u[ROWS + 1], COLUMNS, MPI_DOUBLE, below, HALO_TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(u[1], COLUMNS, MPI_DOUBLE, above, HALO_TAG, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(u[ROWS], COLUMNS, MPI_DOUBLE, below, HALO_TAG, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* One Jacobi step for -laplace(u) = 1, with u = 0 on the border. Returns the sum of the squared changes. */
static double sweep(Row *u, Row *next)
{
    double change = 0;
    for (int i = 1; i <= ROWS; i++) {
        for (int j = 1; j < COLUMNS - 1; j++) {
            next[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] + 1) / 4;
            change += (next[i][j] - u[i][j]) * (next[i][j] - u[i][j]);
        }
    }
    return change;
}

/* Writes every page now, so that the first iteration does not pay for them. */
static Row *new_band(void)
{
    Row *band = malloc((ROWS + 2) * sizeof(Row));
    if (!band) {
        perror("poisson");
        exit(1);
    }
    explicit_bzero(band, (ROWS + 2) * sizeof(Row));
    return band;
}

int main(int argc, char **argv)
{
    int nonblocking = argc == 2 && strcmp(argv[1], "nonblocking") == 0;
    if (!nonblocking && !(argc == 2 && strcmp(argv[1], "sendrecv") == 0)) {
        fprintf(stderr, "usage: poisson sendrecv|nonblocking\n");
        return 2;
    }
    Row *u = new_band(), *next = new_band();

    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;

    double change = 0, start = MPI_Wtime();
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        if (nonblocking)
            exchange_nonblocking(u);
        else
            exchange_sendrecv(u);

        double own_change = sweep(u, next);
        MPI_Allreduce(&own_change, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

        Row *previous = u;
        u = next;
        next = previous;
    }
    if (rank == 0)
        printf("squared change %.9g after %d iterations in %.3f s\n", change, ITERATIONS, MPI_Wtime() - start);

    MPI_Finalize();
    free(u);
    free(next);
    return 0;
}
