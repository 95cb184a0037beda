/* Writes an OTF2 archive of a made-up run with libotf2: FOLDER/run.otf2.
 * usage: shapes FOLDER SHAPE RANKS EVENTS
 *
 * In each step a rank computes, sends and receives: eight events. The shapes differ in one thing each:
 *   ring      it sends to the next rank
 *   alltoall  it sends to every other rank in turn
 *   deep      it computes 200 calls deep, in one of 500 chains of functions
 *   skewed    rank 0 makes nine tenths of all calls
 *   gaps      ten idle seconds follow every hundred steps
 *   mixed     it also samples a counter and takes part in an allreduce: two more events
 *   rooted    as mixed, but the collective is a broadcast from each rank in turn
 *   hybrid    as alltoall, but RANKS counts threads, four to a process, and the tag names both threads
 *   varied    it computes in one of 1,000 functions, and sends and receives with one of four each
 *   typical   it computes in one of 1,000 functions, but nineteen times in twenty in one of three */
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAIN, SEND, RECV = SEND + 4, ALLREDUCE = RECV + 4, BCAST, COMPUTE };

static const char *shape;
static uint32_t ranks, threads, depth, chains;
static int is_mixed;

static int is(const char *name) { return strcmp(shape, name) == 0; }

/* The same for the same arguments, so that a receiver knows what was sent. */
static uint64_t noise(uint64_t rank, uint64_t step, uint64_t salt, uint64_t below)
{
    uint64_t x = (step * 1048583 + rank * 8 + salt + 1) * 0xd6e8feb86659fd93u;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93u;
    return (x >> 33) % below;
}

static uint32_t tag(uint32_t from, uint32_t to) { return threads > 1 ? from * threads + to % threads : 7; }

static void write_rank(OTF2_EvtWriter *out, uint32_t rank, uint64_t steps, uint64_t repeats, uint64_t period)
{
    const int all_to_all = is("alltoall") || threads > 1, has_gaps = is("gaps"), is_rooted = is("rooted"), is_varied = is("varied");
    const int is_typical = is("typical");
    const uint32_t collective = is_rooted ? BCAST : ALLREDUCE;
    uint64_t now = 0;
    OTF2_EvtWriter_Enter(out, NULL, now, MAIN);
    for (uint64_t step = 0; step < steps; step++) {
        const uint64_t start = step * period + (has_gaps ? step / 100 * 10000000000u : 0);
        const uint32_t first = COMPUTE + noise(rank, step, 0, is_typical && noise(rank, step, 6, 20) ? 3 : chains) * depth;
        const uint32_t form = is_varied ? step % 4 : 0;
        const uint32_t hops = all_to_all ? 1 + step % (ranks - 1) : 1;
        const uint32_t to = (rank + hops) % ranks, from = (rank + ranks - hops) % ranks;
        const uint64_t slice = period * 7 / 10 / repeats / depth;
        now = start + 10 + noise(rank, step, 1, 50);
        for (uint64_t repeat = 0; repeat < repeats; repeat++) {
            for (uint32_t level = 0; level < depth; level++)
                OTF2_EvtWriter_Enter(out, NULL, now += slice / 100, first + level);
            for (uint32_t level = depth; level-- > 0;)
                OTF2_EvtWriter_Leave(out, NULL, now += slice / 2 + noise(rank, step + repeat + level, 2, slice * 4 / 10), first + level);
        }
        OTF2_EvtWriter_Enter(out, NULL, now += 20, SEND + form);
        OTF2_EvtWriter_MpiSend(out, NULL, now += 20, to / threads, 0, tag(rank, to), 8u << noise(rank, step, 3, 12));
        OTF2_EvtWriter_Leave(out, NULL, now += 200 + noise(rank, step, 4, 300), SEND + form);
        OTF2_EvtWriter_Enter(out, NULL, now + 20, RECV + form);
        now = start + period - 2000 + noise(rank, step, 5, 1500);
        OTF2_EvtWriter_MpiRecv(out, NULL, now, from / threads, 0, tag(from, rank), 8u << noise(from, step, 3, 12));
        OTF2_EvtWriter_Leave(out, NULL, now += 20, RECV + form);
        if (!is_mixed) continue;
        OTF2_EvtWriter_Metric(out, NULL, now, 0, 1, &(OTF2_Type){OTF2_TYPE_UINT64}, &(OTF2_MetricValue){.unsigned_int = noise(rank, step, 6, 1000)});
        OTF2_EvtWriter_Enter(out, NULL, now += 20, collective);
        OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, now);
        now = start + period - 100 + noise(rank, step, 7, 50);
        OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, now, is_rooted ? OTF2_COLLECTIVE_OP_BCAST : OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                        is_rooted ? step % ranks : OTF2_UNDEFINED_UINT32, 8, 8);
        OTF2_EvtWriter_Leave(out, NULL, now, collective);
    }
    OTF2_EvtWriter_Leave(out, NULL, now + 20, MAIN);
}

static OTF2_StringRef name(OTF2_GlobalDefWriter *out, const char *format, uint32_t number)
{
    static OTF2_StringRef count;
    char text[64];
    snprintf(text, sizeof text, format, number);
    OTF2_GlobalDefWriter_WriteString(out, count, text);
    return count++;
}

static void write_definitions(OTF2_GlobalDefWriter *out, uint64_t length, const uint64_t *events)
{
    static const char *const regions[] = {"main", "MPI_Send", "MPI_Ssend", "MPI_Bsend", "MPI_Rsend", "MPI_Recv", "MPI_Mrecv",
                                          "MPI_Wait", "MPI_Waitall", "MPI_Allreduce", "MPI_Bcast", "compute_%u"};
    OTF2_GlobalDefWriter_WriteClockProperties(out, 1000000000, 0, length, OTF2_UNDEFINED_TIMESTAMP);
    const OTF2_StringRef none = name(out, "", 0), node = name(out, "node", 0);
    const OTF2_StringRef master = name(out, "Master thread", 0), worker = name(out, "Thread", 0);
    for (uint32_t region = 0; region < COMPUTE + depth * chains; region++) {
        const OTF2_StringRef own = name(out, regions[region < COMPUTE ? region : COMPUTE], region);
        const int mpi = region >= SEND && region < COMPUTE;
        OTF2_GlobalDefWriter_WriteRegion(out, region, own, own, none, mpi ? OTF2_REGION_ROLE_POINT2POINT : OTF2_REGION_ROLE_FUNCTION,
                                         mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER, 0, none, 0, 0);
    }
    if (is_mixed) {
        OTF2_GlobalDefWriter_WriteMetricMember(out, 0, name(out, "residual", 0), none, OTF2_METRIC_TYPE_USER, OTF2_METRIC_ABSOLUTE_POINT,
                                               OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, none);
        OTF2_GlobalDefWriter_WriteMetricClass(out, 0, 1, &(OTF2_MetricMemberRef){0}, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    }
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, node, node, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    uint64_t *everyone = calloc(ranks, sizeof *everyone), *masters = calloc(ranks, sizeof *masters);
    const uint32_t processes = ranks / threads;
    for (uint32_t process = 0; process < processes; process++) {
        OTF2_GlobalDefWriter_WriteLocationGroup(out, process, name(out, "MPI Rank %u", process), OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        for (uint32_t own = process * threads; own < (process + 1) * threads; own++)
            OTF2_GlobalDefWriter_WriteLocation(out, own, own % threads ? worker : master, OTF2_LOCATION_TYPE_CPU_THREAD, events[own], process);
        everyone[process] = process, masters[process] = process * threads;
    }
    OTF2_GlobalDefWriter_WriteGroup(out, 0, none, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, processes, masters);
    OTF2_GlobalDefWriter_WriteGroup(out, 1, none, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, processes, everyone);
    OTF2_GlobalDefWriter_WriteComm(out, 0, name(out, "MPI_COMM_WORLD", 0), 1, OTF2_UNDEFINED_COMM, 0);
}

static OTF2_FlushType always(void *user, OTF2_FileType type, OTF2_LocationRef where, void *caller, bool last) { return OTF2_FLUSH; }

int main(int argc, char **argv)
{
    if (argc != 5) return 2;
    shape = argv[2], ranks = atoi(argv[3]), threads = is("hybrid") ? 4 : 1, is_mixed = is("mixed") || is("rooted");
    depth = is("deep") ? 200 : 1, chains = is("deep") ? 500 : is("varied") || is("typical") ? 1000 : 1;
    const uint64_t most_repeats = is("skewed") ? 36 * ranks : 1, period = is("deep") ? 200000 : is("skewed") ? 400000 : 10000;
    const uint64_t in_a_step = ranks * (2 * depth + (is_mixed ? 8 : 6)) + 2 * (most_repeats - 1);
    const uint64_t steps = strtoull(argv[4], NULL, 10) / in_a_step;

    /* libotf2 clears a whole chunk for each location, so with many ranks the chunks are small. */
    OTF2_Archive *archive = OTF2_Archive_Open(argv[1], "run", OTF2_FILEMODE_WRITE, ranks > 256 ? 1 << 18 : 1 << 20, 1 << 18,
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &(OTF2_FlushCallbacks){.otf2_pre_flush = always}, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    uint64_t *events = calloc(ranks, sizeof *events);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, rank);
        write_rank(out, rank, steps, rank == 0 ? most_repeats : 1, period);
        OTF2_EvtWriter_GetNumberOfEvents(out, &events[rank]);
        if (OTF2_Archive_CloseEvtWriter(archive, out) != OTF2_SUCCESS) return 1;
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), steps * period + (is("gaps") ? steps * 100000000 : 0), events);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
