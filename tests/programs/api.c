/* Every call of VT.h, on two ranks. With an argument it expects libVTnull. */
#include <VT.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int is_null;

static void check(int holds, int line) {
    if (holds) return;
    fprintf(stderr, "line %d fails\n", line);
    exit(1);
}

#define OK(call) check((call) == VT_OK, __LINE__)
#define LIVE(holds) check((holds) || is_null, __LINE__)

static int supply(void *counter, int *counters, void *values, int room) {
    counters[0] = *(int *)counter;
    *(double *)values = 7;
    return room;
}

int main(int argc, char **argv) {
    int class, outer, step, again, location, a, b, first, second, state, rank, id;
    is_null = argc > 1;
    OK(VT_classdef("Solver::CG", &class));
    OK(VT_funcdef("outer", VT_NOCLASS, &outer));
    OK(VT_begin(outer)); /* before MPI */
    OK(VT_initialize(&argc, &argv));
    OK(VT_initialize(&argc, &argv));
    if (is_null) MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    check(VT_version() == VT_VERSION, __LINE__);
    LIVE(VT_timestamp() > VT_timestart());
    LIVE(VT_getrank(&id) == VT_OK && id == rank);
    check(VT_getthrank(&id) == VT_OK && id == 0, __LINE__);
    OK(VT_registerthread(0));
    OK(VT_registernamed("conductor", 0));
    OK(VT_getprocid(0, &id));
    OK(VT_getthreadid(0, 0, &id));
    OK(VT_groupdef("all", 1, &id, &id));

    OK(VT_funcdef("step", class, &step));
    OK(VT_funcdef("Solver:CG:step", VT_NOCLASS, &again));
    check(step == again, __LINE__);
    OK(VT_scldef("model.dsl", 77, &location));
    OK(VT_begin(step)); /* own line */
    OK(VT_end(step));
    OK(VT_beginl(step, location));
    OK(VT_endl(step, location));
    OK(VT_thisloc(location));
    OK(VT_enter(step, VT_NOSCL));
    OK(VT_leave(VT_NOSCL));
    OK(VT_symdef(5, "numbered", "Old"));
    OK(VT_begin(5));
    OK(VT_end(5));

    OK(VT_scopedef("a", VT_NOCLASS, location, VT_NOSCL, &a));
    OK(VT_scopedef("b", VT_NOCLASS, VT_NOSCL, VT_NOSCL, &b));
    OK(VT_scopebegin(a, VT_NOSCL, &first));
    OK(VT_scopebegin(b, VT_NOSCL, &second));
    OK(VT_scopeend(a, first, VT_NOSCL));
    OK(VT_scopeend(b, second, VT_NOSCL));

    int counters[4];
    struct { double real; int high, low; int64_t wide; } values = {2.5, 1, -1, -3};
    OK(VT_countdef("residual", class, VT_COUNT_FLOAT | VT_COUNT_VALID_AFTER, VT_ME, 0, "m", &counters[0]));
    OK(VT_countdef("pair", VT_NOCLASS, VT_COUNT_INTEGER, VT_GROUP_PROCESS, 0, "#", &counters[1]));
    OK(VT_countdef("wide", VT_NOCLASS, VT_COUNT_INTEGER64, VT_GROUP_CLUSTER, 0, 0, &counters[2]));
    OK(VT_countdef("flow", VT_NOCLASS, VT_COUNT_FLOAT | VT_COUNT_RATE, VT_ME, 0, "B", &counters[3]));
    OK(VT_countval(3, counters, &values));
    for (int i = 0; i < 2; i++) OK(VT_countval(1, &counters[3], &values));
    OK(VT_countsetcallback(supply, counters, 1));
    OK(VT_begin(5));
    OK(VT_countsetcallback(0, 0, 0));
    OK(VT_end(5));

    VT_traceoff();
    check(VT_tracestate(&state) == VT_OK && state == (is_null ? 2 : 1), __LINE__);
    OK(VT_begin(step));
    OK(VT_countval(3, counters, &values));
    MPI_Barrier(MPI_COMM_WORLD);
    OK(VT_end(step));
    if (rank == 0) OK(VT_log_sendmsg(1, 11, 3, VT_COMM_WORLD, VT_NOSCL));
    else OK(VT_log_recvmsg(0, 11, 3, VT_COMM_WORLD, VT_NOSCL));
    VT_traceon();
    LIVE(VT_tracestate(&state) == VT_OK && state == 0);
    if (rank == 0) OK(VT_log_sendmsg(1, 99, 3, VT_COMM_WORLD, location));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) OK(VT_log_recvmsg(0, 99, 3, VT_COMM_WORLD, VT_NOSCL));
    OK(VT_flush());
    OK(VT_end(outer));

    LIVE(VT_end(outer) == VT_ERR_BADREQUEST);
    LIVE(VT_begin(class) == VT_ERR_BADARG);
    LIVE(VT_beginl(step, 12345) == VT_ERR_BADARG);
    LIVE(VT_funcdef(0, VT_NOCLASS, &id) == VT_ERR_BADARG);
    LIVE(VT_funcdef("::", VT_NOCLASS, &id) == VT_ERR_BADARG);
    LIVE(VT_funcdef("f", VT_NOCLASS, 0) == VT_ERR_BADARG);
    LIVE(VT_countval(1, &step, &values) == VT_ERR_BADARG);
    LIVE(VT_log_sendmsg(2, 1, 1, VT_COMM_WORLD, VT_NOSCL) == VT_ERR_BADARG);
    OK(VT_finalize());
    if (is_null) MPI_Finalize();
    OK(VT_begin(step));
    OK(VT_end(step));
    return 0;
}
