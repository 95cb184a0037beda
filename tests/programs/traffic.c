/* Known traffic on 4 ranks, through every way of sending, receiving and completing.
 * Each rank lists in "expected.RANK" its messages (sent FROM TO BYTES) and its calls (call FUNCTION LINE COUNT). */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), exit(3)))
#define CALL(function, ...) (note(#function, __LINE__), function(__VA_ARGS__))
#define WORLD MPI_COMM_WORLD

static int rank, next, previous;
static char out[1 << 17], in[3][1 << 17];
static struct { const char *function; long calls; } lines[400];

static void note(const char *function, int line)
{
    lines[line].function = function;
    lines[line].calls++;
}

static void sent(int to, int bytes)
{
    printf("sent %d %d %d\n", rank, to, bytes);
}

static void blocking(void)
{
    MPI_Status status;
    MPI_Datatype strided;
    CALL(MPI_Type_vector, 5, 2, 4, MPI_INT, &strided);
    CALL(MPI_Type_commit, &strided);
    if (rank % 2 == 0) {
        CALL(MPI_Send, out, 3, strided, next, 1, WORLD), sent(next, 120);
        CALL(MPI_Ssend, out, 100000, MPI_CHAR, next, 2, WORLD), sent(next, 100000);
        CALL(MPI_Send, NULL, 0, MPI_INT, next, 3, WORLD), sent(next, 0);
    } else {
        CALL(MPI_Recv, in, 999, MPI_INT, previous, 1, WORLD, MPI_STATUS_IGNORE);
        CALL(MPI_Probe, MPI_ANY_SOURCE, 2, WORLD, MPI_STATUS_IGNORE);
        CALL(MPI_Recv, in, sizeof in[0], MPI_CHAR, MPI_ANY_SOURCE, 2, WORLD, &status);
        CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 2);
        CALL(MPI_Recv, in, 1, MPI_INT, previous, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    }
    CALL(MPI_Type_free, &strided);
    CALL(MPI_Sendrecv_replace, in, 2, MPI_DOUBLE, previous, 4, next, 4, WORLD, MPI_STATUS_IGNORE), sent(previous, 16);

    int up = rank < 3 ? next : MPI_PROC_NULL, down = rank > 0 ? previous : MPI_PROC_NULL;
    CALL(MPI_Sendrecv, out, 7, MPI_CHAR, up, 5, in, 7, MPI_CHAR, down, 5, WORLD, MPI_STATUS_IGNORE);
    if (rank < 3)
        sent(next, 7);
}

enum { WAIT, WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, FORMS, N = 7 };

static void complete(int form, MPI_Request requests[N], int ignore)
{
    MPI_Status statuses[N], *one = ignore ? MPI_STATUS_IGNORE : statuses, *many = ignore ? MPI_STATUSES_IGNORE : statuses;
    int flag, index, count, indices[N];
    for (int i = 0; i < N; i++) {
        while (requests[i] != MPI_REQUEST_NULL) {
            switch (form) {
            case WAIT: CALL(MPI_Wait, &requests[i], one); break;
            case WAITALL: CALL(MPI_Waitall, N, requests, many); break;
            case WAITANY: CALL(MPI_Waitany, N, requests, &index, one); break;
            case WAITSOME: CALL(MPI_Waitsome, N, requests, &count, indices, many); break;
            case TEST: CALL(MPI_Test, &requests[i], &flag, one); break;
            case TESTALL: CALL(MPI_Testall, N, requests, &flag, many); break;
            case TESTANY: CALL(MPI_Testany, N, requests, &index, &flag, one); break;
            case TESTSOME: CALL(MPI_Testsome, N, requests, &count, indices, many); break;
            }
        }
    }
}

static void non_blocking(int form, int ignore)
{
    MPI_Request requests[N];
    int small = 10 + form, large = 70000 + form;
    CALL(MPI_Barrier, WORLD);
    CALL(MPI_Irecv, in[0], sizeof in[0], MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    CALL(MPI_Irecv, in[2], 1, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    requests[2] = MPI_REQUEST_NULL;
    CALL(MPI_Irecv, in[1], sizeof in[1], MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[3]);
    CALL(MPI_Isend, out, 1, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, &requests[4]);
    CALL(MPI_Isend, out, small, MPI_CHAR, next, 20 + form, WORLD, &requests[5]), sent(next, small);
    CALL(MPI_Issend, out, large, MPI_CHAR, previous, 40 + rank, WORLD, &requests[6]), sent(previous, large);
    complete(form, requests, ignore);
}

static void unusual_requests(void)
{
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;
    int flag = 0;
    CALL(MPI_Barrier, WORLD);
    CALL(MPI_Irecv, in, 1, MPI_INT, previous, 60, WORLD, &requests[0]);
    CALL(MPI_Cancel, &requests[0]);
    CALL(MPI_Wait, &requests[0], MPI_STATUS_IGNORE);
    CALL(MPI_Barrier, WORLD);

    CALL(MPI_Recv_init, in, 50, MPI_INT, MPI_ANY_SOURCE, 60, WORLD, &requests[0]);
    CALL(MPI_Send_init, out, 9, MPI_INT, next, 60, WORLD, &requests[1]);
    for (int round = 0; round < 3; round++) {
        CALL(MPI_Startall, 2, requests), sent(next, 36);
        CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    }
    CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++) {
        CALL(MPI_Request_free, &requests[i]);
        CALL(MPI_Isend, out, 61 + i, MPI_CHAR, next, 61, WORLD, &requests[i]), sent(next, 61 + i);
        CALL(MPI_Request_free, &requests[i]);
    }
    CALL(MPI_Mprobe, MPI_ANY_SOURCE, 61, WORLD, &message, &status);
    CALL(MPI_Mrecv, in, 99, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    while (!flag)
        CALL(MPI_Improbe, previous, MPI_ANY_TAG, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    CALL(MPI_Imrecv, in, 99, MPI_CHAR, &message, &requests[0]);
    CALL(MPI_Wait, &requests[0], &status);
    CHECK(status.MPI_SOURCE == previous);
}

static void communicators(void)
{
    MPI_Comm half, other, both;
    MPI_Request requests[2];
    /* Ranks 2, 0 and ranks 3, 1, so that no local rank is its world rank. */
    CALL(MPI_Comm_split, WORLD, rank % 2, -rank, &half);
    int local = rank < 2, size = 4, periodic = 1;
    for (int round = 0; round < 3; round++) {
        CALL(MPI_Comm_dup, half, &other);
        CALL(MPI_Irecv, in, 99, MPI_CHAR, MPI_ANY_SOURCE, 0, other, &requests[0]);
        CALL(MPI_Isend, out, 70, MPI_CHAR, !local, 0, other, &requests[1]), sent(rank ^ 2, 70);
        CALL(MPI_Comm_free, &other);
        CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    }
    CALL(MPI_Comm_split, WORLD, rank ? 0 : MPI_UNDEFINED, 0, &other);
    CALL(MPI_Cart_create, WORLD, 1, &size, &periodic, 0, &other);
    CALL(MPI_Sendrecv, out, 71, MPI_CHAR, next, 0, in, 99, MPI_CHAR, previous, 0, other, MPI_STATUS_IGNORE), sent(next, 71);

    CALL(MPI_Intercomm_create, half, 0, WORLD, 3 - rank % 2, 9, &other);
    CALL(MPI_Sendrecv, out, 72, MPI_CHAR, local, 0, in, 99, MPI_CHAR, MPI_ANY_SOURCE, 0, other, MPI_STATUS_IGNORE);
    sent(rank ^ 1, 72);
    CALL(MPI_Intercomm_merge, other, rank % 2, &both);
    int merged = rank % 2 * 2 + local, world_of[] = {2, 0, 3, 1};
    CALL(MPI_Sendrecv, out, 73, MPI_CHAR, 3 - merged, 0, in, 99, MPI_CHAR, 3 - merged, 0, both, MPI_STATUS_IGNORE);
    sent(world_of[3 - merged], 73);
    CALL(MPI_Sendrecv, out, 74, MPI_CHAR, 0, 0, in, 99, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE), sent(rank, 74);

    int sum = rank;
    CALL(MPI_Allreduce, MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, half);
    CHECK(sum == rank + (rank ^ 2));
}

static void failures(void)
{
    MPI_Comm lenient;
    CALL(MPI_Comm_dup, WORLD, &lenient);
    CALL(MPI_Comm_set_errhandler, lenient, MPI_ERRORS_RETURN);
    CHECK(CALL(MPI_Send, out, 1, MPI_DATATYPE_NULL, next, 0, lenient) != MPI_SUCCESS);
    CHECK(CALL(MPI_Send, out, 1, MPI_CHAR, 99, 0, lenient) != MPI_SUCCESS);
    CALL(MPI_Sendrecv, out, 80, MPI_CHAR, next, 0, in, 99, MPI_CHAR, previous, 0, lenient, MPI_STATUS_IGNORE), sent(next, 80);
}

/* Libraries build these from other MPI calls, which are not the program's. */
static void file_access(void)
{
    MPI_File file;
    CALL(MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    CALL(MPI_File_write_at_all, file, rank * 8, out, 8, MPI_CHAR, MPI_STATUS_IGNORE);
    CALL(MPI_File_close, &file);
}

int main(int argc, char **argv)
{
    CALL(MPI_Init, &argc, &argv);
    CALL(MPI_Comm_rank, WORLD, &rank);
    char name[32];
    sprintf(name, "expected.%d", rank);
    CHECK(freopen(name, "w", stdout));
    next = (rank + 1) % 4, previous = (rank + 3) % 4;
    blocking();
    for (int form = 0; form < FORMS; form++)
        for (int ignore = 0; ignore < 2; ignore++)
            non_blocking(form, ignore);
    unusual_requests();
    communicators();
    failures();
    file_access();
    CALL(MPI_Finalize);
    for (int line = 0; line < 400; line++)
        if (lines[line].calls)
            printf("call %s %d %ld\n", lines[line].function, line, lines[line].calls);
    return 0;
}
