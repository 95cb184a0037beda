/* Makes most of its MPI calls through layer.c, and sends one message by itself. */
#include <mpi.h>

double layer_sum(double value);

static double descend(int depth)
{
    if (depth > 0)
        return descend(depth - 1) + 1; /* the recursion */
    return layer_sum(1); /* the deep sum */
}

int main(int argc, char **argv)
{
    int rank, token = 0;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        layer_sum(step); /* the first sum */
        descend(2); /* the descent */
    }
    if (rank == 0) {
        MPI_Send(&token, 1, MPI_INT, 1, 5, MPI_COMM_WORLD); /* the send */
    } else {
        MPI_Irecv(&token, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, &request); /* the posting */
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* the completion */
    }
    MPI_Finalize();
    return 0;
}
