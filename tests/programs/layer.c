/* A program's own layer over MPI, for layered.c. */
#include <mpi.h>

double layer_sum(double value)
{
    double sum;
    MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* the layer's sum */
    return sum;
}
