/* Writes, with libotf2, an archive of four ranks that uses what real tools use.
 * usage: otf2_features FOLDER ITERATIONS SOURCE_FILE [gaps]
 *
 * Each rank has a main thread, a worker thread, a GPU stream and a location for counters. Ids are sparse, past
 * 2^32 and not in rank order. Events use local ids, and local clocks that are off and drift.
 * With "gaps", the first message of the loop goes to a receive without an end on rank 0, and unrecorded on rank 1. */
#include <otf2/otf2.h>
#include <stdlib.h>

enum { RANKS = 4 };
enum { MAIN_THREAD, WORKER, STREAM, METRICS, KINDS };
enum { MAIN, COMPUTE, KERNEL, SEND, RECV, ISEND, IRECV, WAIT, BCAST, IBARRIER, IALLREDUCE, PUT, WRITE, REGIONS };
static const char *const names[REGIONS] = {"main",      "compute",      "kernel",         "MPI_Send", "MPI_Recv",
                                           "MPI_Isend", "MPI_Irecv",    "MPI_Wait",       "MPI_Bcast",
                                           "MPI_Ibarrier", "MPI_Iallreduce", "MPI_Put",   "MPI_File_write"};
/* PAIR holds ranks 3 and 1, in that order. BRIDGE joins the even ranks with the odd ones. */
enum { WORLD, PAIR, BRIDGE, SELF, COMMS };

static const uint64_t START = 1700000000000000000u;
static OTF2_EvtWriter *out;
static uint64_t now;
static uint32_t rank;
static int has_gaps;

static uint64_t location(uint32_t of_rank, int kind) { return ((uint64_t)kind << 33) + 1000003u * (RANKS - of_rank); }
static uint32_t region_id(int region) { return 100000u * region + 7; }
static uint32_t local_region(int region) { return (region + rank) % REGIONS; }
static uint32_t comm(int global) { return (global + rank) % COMMS; }
static uint64_t tick(void) { return now += 100 + rand() % 900; }
static void enter(int region) { OTF2_EvtWriter_Enter(out, NULL, tick(), local_region(region)); }
static void leave(int region) { OTF2_EvtWriter_Leave(out, NULL, tick(), local_region(region)); }
/* The clocks run 5 ms apart for each rank. */
static void at(uint64_t time) { now = START + time + 5000000u * rank; }
#define CALL(region, record, ...) (enter(region), OTF2_EvtWriter_##record(out, NULL, tick(), __VA_ARGS__), leave(region))

static void main_thread(int iterations)
{
    uint32_t right = (rank + 1) % RANKS, left = (rank + RANKS - 1) % RANKS;
    at(0);
    enter(MAIN);
    /* Two receives that complete in the other order, the first on the worker thread; and one that is cancelled. */
    CALL(IRECV, MpiIrecvRequest, 1);
    CALL(IRECV, MpiIrecvRequest, 2);
    CALL(IRECV, MpiIrecvRequest, 3);
    CALL(ISEND, MpiIsend, right, comm(WORLD), 9, 111, 4);
    CALL(ISEND, MpiIsend, right, comm(WORLD), 9, 222, 5);
    CALL(ISEND, MpiIsend, right, comm(WORLD), 9, 333, 6);
    at(100000);
    CALL(WAIT, MpiIrecv, left, comm(WORLD), 9, 222, 2);
    CALL(WAIT, MpiRequestCancelled, 3);
    CALL(WAIT, MpiIsendComplete, 4);
    CALL(WAIT, MpiIsendComplete, 5);
    CALL(WAIT, MpiRequestCancelled, 6);

    at(300000);
    if (rank == 3) CALL(SEND, MpiSend, 1, comm(PAIR), 1, 5000000000u);
    if (rank == 2) CALL(SEND, MpiSend, 0, comm(BRIDGE), 1, 70);
    CALL(SEND, MpiSend, 0, comm(SELF), 1, 1);
    at(400000);
    if (rank == 1) CALL(RECV, MpiRecv, 0, comm(PAIR), 1, 5000000000u);
    if (rank == 1) CALL(RECV, MpiRecv, 1, comm(BRIDGE), 1, 70);
    CALL(RECV, MpiRecv, 0, comm(SELF), 1, 1);
    if (rank % 2) {
        enter(BCAST);
        OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, tick());
        OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, tick(), OTF2_COLLECTIVE_OP_BCAST, comm(PAIR), 0, 8 * (rank == 3), 8);
        leave(BCAST);
    }
    /* Odd ranks see the two collectives complete in the other order. */
    CALL(IBARRIER, NonBlockingCollectiveRequest, 10);
    CALL(IALLREDUCE, NonBlockingCollectiveRequest, 11);
    for (uint32_t i = 0; i < 2; i++) {
        uint32_t second = (i + rank) % 2;
        CALL(WAIT, NonBlockingCollectiveComplete, second ? OTF2_COLLECTIVE_OP_ALLREDUCE : OTF2_COLLECTIVE_OP_BARRIER,
             comm(WORLD), OTF2_COLLECTIVE_ROOT_NONE, 16 * second, 16 * second, 10 + second);
    }
    CALL(PUT, RmaPut, 0, right, 640, 0);
    enter(WRITE);
    OTF2_EvtWriter_IoOperationBegin(out, NULL, tick(), 0, OTF2_IO_OPERATION_MODE_WRITE, 0, 4096, 1);
    OTF2_EvtWriter_IoOperationComplete(out, NULL, tick(), 0, 4000, 1);
    leave(WRITE);

    OTF2_AttributeList *attributes = OTF2_AttributeList_New();
    for (int i = 0; i < iterations; i++) {
        at(1000000 + 20000 * (uint64_t)i);
        CALL(COMPUTE, ParameterInt, 0, -i);
        OTF2_AttributeList_AddDouble(attributes, 0, 0.5);
        OTF2_AttributeList_AddSourceCodeLocationRef(attributes, 1, 0);
        OTF2_EvtWriter_Enter(out, attributes, tick(), local_region(SEND));
        OTF2_EvtWriter_MpiSend(out, NULL, tick(), right, comm(WORLD), 7, i);
        leave(SEND);
        at(1010000 + 20000 * (uint64_t)i);
        if (has_gaps && i == 0 && rank == 0) {
            CALL(IRECV, MpiIrecvRequest, 99);
        } else if (has_gaps && i == 0 && rank == 1) {
            OTF2_EvtWriter_MeasurementOnOff(out, NULL, tick(), OTF2_MEASUREMENT_OFF);
            OTF2_EvtWriter_MeasurementOnOff(out, NULL, tick(), OTF2_MEASUREMENT_ON);
        } else {
            CALL(RECV, MpiRecv, left, comm(WORLD), 7, i);
        }
    }
    leave(MAIN);
}

static void other_location(int kind)
{
    at(200000);
    if (kind == WORKER) {
        CALL(WAIT, MpiIrecv, (rank + RANKS - 1) % RANKS, comm(WORLD), 9, 111, 1);
    } else if (kind == STREAM) {
        enter(KERNEL);
        leave(KERNEL);
    } else {
        OTF2_Type types[] = {OTF2_TYPE_INT64, OTF2_TYPE_DOUBLE};
        OTF2_MetricValue values[] = {{.signed_int = -3}, {.floating_point = 1.5 + rank}};
        OTF2_EvtWriter_Metric(out, NULL, tick(), 1, 2, types, values);
    }
}

static void local_definitions(OTF2_DefWriter *defs)
{
    OTF2_IdMap *regions = OTF2_IdMap_Create(OTF2_ID_MAP_SPARSE, REGIONS);
    for (int region = 0; region < REGIONS; region++)
        OTF2_IdMap_AddIdPair(regions, local_region(region), region_id(region));
    OTF2_DefWriter_WriteMappingTable(defs, OTF2_MAPPING_REGION, regions);
    uint64_t comms[COMMS];
    for (int global = 0; global < COMMS; global++) comms[comm(global)] = global;
    OTF2_DefWriter_WriteMappingTable(defs, OTF2_MAPPING_COMM, OTF2_IdMap_CreateFromUint64Array(COMMS, comms, false));
    for (int i = 0; i < 3; i++)
        OTF2_DefWriter_WriteClockOffset(defs, START + 6000000 + 100000000u * i, -5000000 * (int64_t)rank + 20 * i * i * rank, 0);
}

static OTF2_GlobalDefWriter *defs;
static OTF2_StringRef string(const char *text)
{
    static OTF2_StringRef next;
    OTF2_GlobalDefWriter_WriteString(defs, next, text);
    return next++;
}

static void group(uint32_t id, OTF2_GroupType type, uint32_t count, const uint64_t *members)
{
    OTF2_GlobalDefWriter_WriteGroup(defs, id, string(""), type, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, count, members);
}

static void global_definitions(const char *source)
{
    OTF2_StringRef none = string(""), file = string(source);
    for (int region = REGIONS - 1; region >= 0; region--) {
        OTF2_Paradigm paradigm = region >= SEND ? OTF2_PARADIGM_MPI : region == KERNEL ? OTF2_PARADIGM_CUDA : OTF2_PARADIGM_USER;
        OTF2_StringRef name = string(names[region]);
        OTF2_GlobalDefWriter_WriteRegion(defs, region_id(region), name, name, none, OTF2_REGION_ROLE_FUNCTION, paradigm, 0,
                                         region == COMPUTE ? file : none, region == COMPUTE ? 2 : 0, 0);
    }
    OTF2_GlobalDefWriter_WriteSourceCodeLocation(defs, 0, file, 3);
    OTF2_GlobalDefWriter_WriteAttribute(defs, 0, string("weight"), none, OTF2_TYPE_DOUBLE);
    OTF2_GlobalDefWriter_WriteAttribute(defs, 1, string("SOURCE_CODE_LOCATION"), none, OTF2_TYPE_SOURCE_CODE_LOCATION);
    OTF2_GlobalDefWriter_WriteParameter(defs, 0, string("step"), OTF2_PARAMETER_TYPE_INT64);

    uint64_t main_threads[RANKS];
    for (uint32_t r = 0; r < RANKS; r++) {
        OTF2_GlobalDefWriter_WriteSystemTreeNode(defs, r / 2, string(r / 2 ? "b" : "a"), none, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
        uint32_t process = 2 * (RANKS - r), device = process + 1;
        OTF2_GlobalDefWriter_WriteLocationGroup(defs, process, none, OTF2_LOCATION_GROUP_TYPE_PROCESS, r / 2, OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocationGroup(defs, device, none, OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, r / 2, process);
        OTF2_GlobalDefWriter_WriteLocation(defs, location(r, STREAM), string("Stream 7"), OTF2_LOCATION_TYPE_ACCELERATOR_STREAM, 1, device);
        OTF2_GlobalDefWriter_WriteLocation(defs, location(r, METRICS), none, OTF2_LOCATION_TYPE_METRIC, 1, process);
        OTF2_GlobalDefWriter_WriteLocation(defs, location(r, WORKER), string("Worker"), OTF2_LOCATION_TYPE_CPU_THREAD, 1, process);
        OTF2_GlobalDefWriter_WriteLocation(defs, main_threads[r] = location(r, MAIN_THREAD), none, OTF2_LOCATION_TYPE_CPU_THREAD, 1, process);
    }
    group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS, RANKS, main_threads);
    group(1, OTF2_GROUP_TYPE_COMM_GROUP, RANKS, (uint64_t[]){0, 1, 2, 3});
    group(2, OTF2_GROUP_TYPE_COMM_GROUP, 2, (uint64_t[]){3, 1});
    group(3, OTF2_GROUP_TYPE_COMM_GROUP, 2, (uint64_t[]){0, 2});
    group(4, OTF2_GROUP_TYPE_COMM_GROUP, 2, (uint64_t[]){1, 3});
    group(5, OTF2_GROUP_TYPE_COMM_SELF, 0, NULL);
    OTF2_GlobalDefWriter_WriteComm(defs, WORLD, string("MPI_COMM_WORLD"), 1, OTF2_UNDEFINED_COMM, 0);
    OTF2_GlobalDefWriter_WriteComm(defs, PAIR, string("pair"), 2, WORLD, 0);
    OTF2_GlobalDefWriter_WriteInterComm(defs, BRIDGE, string("bridge"), 3, 4, WORLD, 0);
    OTF2_GlobalDefWriter_WriteComm(defs, SELF, string("MPI_COMM_SELF"), 5, OTF2_UNDEFINED_COMM, 0);
    OTF2_GlobalDefWriter_WriteRmaWin(defs, 0, none, WORLD, 0);

    OTF2_GlobalDefWriter_WriteMetricMember(defs, 0, string("memory"), none, OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_POINT,
                                           OTF2_TYPE_INT64, OTF2_BASE_BINARY, 10, string("B"));
    OTF2_GlobalDefWriter_WriteMetricMember(defs, 1, string("power"), none, OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_POINT,
                                           OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, string("W"));
    OTF2_GlobalDefWriter_WriteMetricClass(defs, 0, 2, (OTF2_MetricMemberRef[]){0, 1}, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_ABSTRACT);
    OTF2_GlobalDefWriter_WriteMetricInstance(defs, 1, 0, location(0, METRICS), OTF2_SCOPE_SYSTEM_TREE_NODE, 0);
    /* Last, and with a false start. */
    OTF2_GlobalDefWriter_WriteClockProperties(defs, 1000000000, 0, 1, OTF2_UNDEFINED_TIMESTAMP);
}

static OTF2_FlushType flush(void *user, OTF2_FileType type, OTF2_LocationRef where, void *caller, bool final) { return OTF2_FLUSH; }

int main(int argc, char **argv)
{
    has_gaps = argc > 4;
    OTF2_Archive *archive = OTF2_Archive_Open(argv[1], "run", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MIN,
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &(OTF2_FlushCallbacks){.otf2_pre_flush = flush}, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (rank = 0; rank < RANKS; rank++)
        for (int kind = 0; kind < KINDS; kind++) {
            out = OTF2_Archive_GetEvtWriter(archive, location(rank, kind));
            kind == MAIN_THREAD ? main_thread(atoi(argv[2])) : other_location(kind);
            OTF2_Archive_CloseEvtWriter(archive, out);
            OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(archive, location(rank, kind));
            local_definitions(local);
            OTF2_Archive_CloseDefWriter(archive, local);
        }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    defs = OTF2_Archive_GetGlobalDefWriter(archive);
    global_definitions(argv[3]);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
