/* Rank 0 is killed with a receive pending that has taken the first of rank 1's messages, which have 1, 2 and 3 bytes.
 * Arguments: "any" or "exact" for that receive's source, and "on", "off" or "overwritten" for whether it is recorded. */
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, overwritten = !strcmp(argv[2], "overwritten");
    char buffers[3][8] = {0};
    MPI_Request pending;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Pcontrol(strcmp(argv[2], "off") != 0);
        MPI_Irecv(buffers[0], 8, MPI_CHAR, strcmp(argv[1], "any") ? 1 : MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &pending);
        MPI_Pcontrol(1);
        for (int call = 0; overwritten && call < 50000; call++)
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    for (int bytes = 1; bytes <= 3; bytes++)
        if (rank == 1)
            MPI_Send(buffers[0], bytes, MPI_CHAR, 0, bytes == 3, MPI_COMM_WORLD);
        else if (bytes > 1)
            MPI_Recv(buffers[bytes - 1], 8, MPI_CHAR, 1, bytes == 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    sleep(2);
    /* Events that are held in memory do not outlive SIGKILL. */
    raise(overwritten ? SIGTERM : SIGKILL);
}
