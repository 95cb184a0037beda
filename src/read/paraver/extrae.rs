//! The numbers that Extrae gives to states and events. The format itself gives them no meaning.

use std::ops::Range;

pub const COLLECTIVE: u64 = 50_000_002;
pub const BYTES_SENT: u64 = 50_100_001;
pub const BYTES_RECEIVED: u64 = 50_100_002;
pub const IS_ROOT: u64 = 50_100_003;
pub const COMMUNICATOR: u64 = 50_100_004;
/// An event type for each level of the call stack, innermost first.
pub const CALLERS: Range<u64> = 70_000_000..70_000_101;
pub const CALLER_LINES: Range<u64> = 80_000_000..80_000_101;
/// Hardware counters, and the use of memory and other resources.
pub const COUNTERS: Range<u64> = 42_000_000..50_000_000;

pub const TRACING_DISABLED: &str = "Tracing Disabled";

/// An event type whose values enter a call, which 0 leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Mpi,
    OpenMp(&'static str),
    /// One whose values have names that are worth showing.
    OpenMpConstruct,
    /// Its values are the phases of taking and releasing a lock.
    OpenMpLock(&'static str),
    /// The program's own code, with the event type that gives its line.
    Function {
        line_type: u64,
    },
}

impl Call {
    pub fn is_left_by(self, value: u64) -> bool {
        const LOCK_HELD: u64 = 6;
        value == 0 || (value == LOCK_HELD && matches!(self, Self::OpenMpLock(_)))
    }
}

pub const LOCK_RELEASE: u64 = 5;

#[derive(Clone, Copy)]
pub enum Meaning {
    Call(Call),
    /// Says more about the call that is entered at the same time.
    Detail,
    Counter,
    Nothing,
}

pub fn meaning(event_type: u64, label: Option<&str>) -> Meaning {
    // Later versions put OpenMP among the numbers that programs choose for their own events.
    let names_openmp = label.is_some_and(|label| label.contains("OpenMP"));
    Meaning::Call(match event_type {
        50_000_001..=50_000_005 => Call::Mpi,
        60_000_001 => Call::OpenMp("parallel"),
        60_000_002 => Call::OpenMp("worksharing"),
        60_000_005 => Call::OpenMp("barrier"),
        60_000_006 | 60_000_007 => Call::OpenMpLock("lock"),
        60_000_011 => Call::OpenMp("work dispatch"),
        60_000_016 => Call::OpenMp("join"),
        60_000_021 => Call::OpenMp("task creation"),
        60_000_022 => Call::OpenMp("taskwait"),
        60_000_025 => Call::OpenMp("taskgroup"),
        60_000_029 => Call::OpenMp("taskloop"),
        60_000_033 => Call::OpenMpLock("ordered"),
        60_000_034 => Call::OpenMp("target"),
        60_000_035 => Call::OpenMp("taskyield"),
        60_000_018..=60_000_020 | 60_000_023 => Call::Function { line_type: event_type + 100 },
        60_002..=60_004 | 60_009 | 60_010 if names_openmp => Call::OpenMpConstruct,
        60_012 | 60_018 if names_openmp => Call::Function { line_type: event_type + 1 },
        60_013 | 60_019 if names_openmp => return Meaning::Detail,
        60_000..=60_019 if names_openmp => return Meaning::Nothing,
        60_000_118..=60_000_120 | 60_000_123 | BYTES_SENT..=COMMUNICATOR => return Meaning::Detail,
        _ if CALLERS.contains(&event_type) || CALLER_LINES.contains(&event_type) => return Meaning::Detail,
        30_000_000..100_000_000 if !COUNTERS.contains(&event_type) => return Meaning::Nothing,
        _ => return Meaning::Counter,
    })
}

/// Whether the counter starts again from zero at each reading, as PAPI's preset and native ones do.
pub fn counts_anew(event_type: u64) -> bool {
    matches!(event_type, 42_000_000..43_000_000 | 44_000_000..45_000_000)
}

/// For a trace that lacks its `.pcf` file.
pub fn usual_state_name(state: u64) -> String {
    const NAMES: &str = "Idle,Running,Not created,Waiting a message,Blocking Send,Synchronization,Test/Probe,\
        Scheduling and Fork/Join,Wait/WaitAll,Blocked,Immediate Send,Immediate Receive,I/O,Group Communication,\
        Tracing Disabled,Others,Send Receive";
    nth(NAMES, state).map_or_else(|| format!("State {state}"), str::to_owned)
}

/// For a trace that lacks its `.pcf` file.
pub fn usual_mpi_name(value: u64) -> String {
    const NAMES: &str = ",Send,Recv,Isend,Irecv,Wait,Waitall,Bcast,Barrier,Reduce,Allreduce,Alltoall,Alltoallv,\
        Gather,Gatherv,Scatter,Scatterv,Allgather,Allgatherv,Comm_rank,Comm_size,Comm_create,Comm_dup,Comm_split,\
        Comm_group,Comm_free,Comm_remote_group,Comm_remote_size,Comm_test_inter,Comm_compare,Scan,Init,Finalize,\
        Bsend,Ssend,Rsend,Ibsend,Issend,Irsend,Test,Cancel,Sendrecv,Sendrecv_replace,Cart_create";
    nth(NAMES, value).map_or_else(|| format!("MPI call {value}"), |name| format!("MPI_{name}"))
}

fn nth(names: &str, number: u64) -> Option<&str> {
    names.split(',').nth(number.try_into().ok()?)
}
