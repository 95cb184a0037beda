/* Plays ping-pong between pairs of ranks, and meets the fate that it is given.
 * usage: fate [finalize|hang|abort|exit|fork|limit] [ROUNDS] */
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    double ball = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *fate = argc > 1 ? argv[1] : "finalize";
    int rounds = argc > 2 ? atoi(argv[2]) : 10;

    if (!strcmp(fate, "limit"))
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, 20000});
    for (int i = 0; i < 2 * rounds; i++) {
        if (i % 2 == rank % 2)
            MPI_Send(&ball, 1, MPI_DOUBLE, rank ^ 1, 0, MPI_COMM_WORLD); /* serve */
        else
            MPI_Recv(&ball, 1, MPI_DOUBLE, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    errno = EDOM;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (errno != EDOM)
        return 3;

    if (!strcmp(fate, "fork")) {
        int status;
        if (fork() == 0)
            exit(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
        if (wait(&status) < 0 || status != 0)
            return 4;
    } else if (!strcmp(fate, "hang")) {
        printf("pid %d\n", getpid());
        fflush(stdout);
        MPI_Recv(&ball, 1, MPI_DOUBLE, rank ^ 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 0 && !strcmp(fate, "abort")) {
        MPI_Abort(MPI_COMM_WORLD, 7);
    } else if (rank == 0 && !strcmp(fate, "exit")) {
        exit(7);
    }
    MPI_Finalize();
    return 0;
}
