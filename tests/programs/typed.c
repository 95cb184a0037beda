/* usage: typed correct   derived datatypes in every legal way; it prints a sum, and rank 0 exits with the next argument
 *        typed wrong     one mistake of each kind, none of which MPI notices
 * For two ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank;
static double out[512], in[512];

static MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype row(int count, MPI_Datatype of) {
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 2, of, &type);
    return committed(type);
}

static MPI_Datatype both(int firsts, MPI_Datatype first, int seconds, MPI_Datatype second) {
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){firsts, seconds}, (MPI_Aint[]){0, 256}, (MPI_Datatype[]){first, second}, &type);
    return committed(type);
}

/* All its messages have the same call sites. */
static void pass(int sent, MPI_Datatype as, int room, MPI_Datatype into, int tag) {
    if (rank == 0) MPI_Send(out, sent, as, 1, tag, WORLD); /* passing */
    else MPI_Recv(in, room, into, 0, tag, WORLD, MPI_STATUS_IGNORE); /* taking */
}

static void persistent(MPI_Datatype as, MPI_Datatype into, int tag) {
    MPI_Request request;
    if (rank == 0) MPI_Send_init(out, 1, as, 1, tag, WORLD, &request);
    else MPI_Recv_init(in, 1, into, 0, tag, WORLD, &request);
    MPI_Start(&request); /* start */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void probed(MPI_Datatype as, MPI_Datatype into) {
    MPI_Message message;
    if (rank == 0) MPI_Send(out, 1, as, 1, 0, WORLD); /* for the probe */
    if (rank == 1) MPI_Mprobe(0, 0, WORLD, &message, MPI_STATUS_IGNORE); /* probe */
    if (rank == 1) MPI_Mrecv(in, 1, into, &message, MPI_STATUS_IGNORE);
}

static void correct(void) {
    MPI_Datatype mixed = both(2, MPI_INT, 1, MPI_DOUBLE), nested = both(1, row(2, MPI_INT), 1, MPI_DOUBLE);
    pass(1, row(6, MPI_INT), 10, MPI_INT, 0);
    pass(2, mixed, 3, nested, 0);
    pass(2, MPI_INT, 1, mixed, 0);
    pass(0, MPI_INT, 1, MPI_FLOAT, 0);
    pass(2, MPI_2INT, 4, MPI_INT, 0);
    pass(1, MPI_DOUBLE_INT, 1, both(1, MPI_DOUBLE, 1, MPI_INT), 0);
    pass(1, both(0, MPI_FLOAT, 2, MPI_INT), 2, MPI_INT, 0);
    pass(4, MPI_INT, 64, MPI_PACKED, 0);
#if MPI_VERSION >= 4
    MPI_Datatype large;
    MPI_Type_create_struct_c(2, (MPI_Count[]){2, 1}, (MPI_Count[]){0, 8}, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &large);
    pass(1, committed(large), 1, mixed, 0);
#endif
    /* Handles come back as other types, and there are more tags than are told apart. */
    for (int tag = 1; tag < 1500; tag++) {
        MPI_Datatype of = tag % 3 ? MPI_INT : MPI_FLOAT, type = row(3, of);
        pass(1, type, 3, of, tag);
        MPI_Type_free(&type);
    }
    persistent(MPI_INT, MPI_INT, 1);
    persistent(MPI_FLOAT, MPI_FLOAT, 1);
    probed(mixed, nested);
    MPI_Bcast(out, rank ? 4 : 1, rank ? MPI_FLOAT : row(4, MPI_FLOAT), 0, WORLD);
    /* Arguments that are not significant on a rank may be anything. */
    MPI_Gather(rank ? out : MPI_IN_PLACE, 2, rank ? MPI_INT : MPI_FLOAT, in, 2, rank ? MPI_DOUBLE : MPI_INT, 0, WORLD);
    MPI_Scatter(out, 2, rank ? MPI_DOUBLE : MPI_INT, rank ? in : MPI_IN_PLACE, 2, rank ? MPI_INT : MPI_FLOAT, 0, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 1, rank ? mixed : nested, WORLD);
    MPI_Alltoall(out, 1, row(2, MPI_INT), in, 2, MPI_INT, WORLD);
    int own[2] = {!rank, rank}, offsets[2] = {0, 0}, sum = rank + 20;
    MPI_Alltoallv(out, own, offsets, rank ? MPI_INT : MPI_FLOAT, in, own, offsets, rank ? MPI_INT : MPI_FLOAT, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    if (rank == 0) printf("sum %d\n", sum);
}

static void wrong(void) {
    MPI_Request request;
    for (int round = 0; round < 3; round++) {
        if (rank == 0) MPI_Send(out, 4, MPI_INT, 1, 7, WORLD); /* send */
        else MPI_Irecv(in, 9, MPI_FLOAT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request); /* receive */
        if (rank == 1) MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    pass(1, MPI_INT, 1, MPI_INT, 0);
    pass(1, both(2, MPI_INT, 1, MPI_FLOAT), 3, MPI_INT, 0);
    pass(8, MPI_BYTE, 1, MPI_DOUBLE, 0);
    persistent(MPI_LONG, MPI_DOUBLE, 2);
    probed(MPI_FLOAT, MPI_INT);
    MPI_Bcast(out, 4, rank ? MPI_FLOAT : MPI_INT, 0, WORLD); /* broadcast */
    MPI_Allreduce(out, in, 1, MPI_INT, rank ? MPI_MAX : MPI_SUM, WORLD); /* reduction */
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    if (strcmp(argv[1], "correct") == 0) correct();
    else wrong();
    MPI_Finalize();
    return argc > 2 && rank == 0 ? atoi(argv[2]) : 0;
}
