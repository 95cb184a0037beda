//! The recording as a whole: it starts with MPI, and ends with MPI or the process.

use std::ffi::{OsString, c_int};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{env, panic, process};

use trace_format::{ClockReading, Ending, Header, RankRecord, RankStart, Ticks};

use crate::clock::Clock;
use crate::files::{self, TraceFiles};
use crate::function::Function;
use crate::gate::Plan;
use crate::mpi::{self, Mpi};
use crate::output::{self, Output};
use crate::settings::{Selection, Settings};
use crate::sites::{self, Registers};
use crate::thread::Held;
use crate::{api, checking, counters, early, guest, hash, nesting, openmp, signals, sync};

/// The variables that a trace notes, beside `VT_*`. Others may hold secrets.
const NOTED_VARIABLES: [&str; 8] = [
    "OMP_NUM_THREADS",
    "OMP_PLACES",
    "OMP_PROC_BIND",
    "I_MPI_FABRICS",
    "OMPI_MCA_pml",
    "SLURM_JOB_ID",
    "PBS_JOBID",
    "LSB_JOBID",
];

static SESSION: OnceLock<Session> = OnceLock::new();
static RECORDING: AtomicBool = AtomicBool::new(false);
static FINISHED: AtomicBool = AtomicBool::new(false);

#[derive(Debug)]
pub struct Session {
    pub mpi: Mpi,
    pub rank: u32,
    pub ranks: u32,
    pid: u32,
    pub clock: Clock,
    /// When `MPI_Init` was called.
    pub init_ticks: Ticks,
    pub settings: Settings,
    pub plan: Plan,
}

pub fn get() -> Option<&'static Session> {
    SESSION.get()
}

/// Whether this very process has a trace open. A child of `fork` or `vfork` has not.
pub fn is_rank() -> bool {
    output::is_working() && is_this_process()
}

/// Whether this very process has had one.
pub fn is_this_process() -> bool {
    get().is_some_and(|session| session.pid == process::id())
}

#[inline(always)]
pub fn is_recording() -> bool {
    RECORDING.load(Acquire)
}

/// For good. Calls pass through from now on.
pub fn stop_recording() {
    RECORDING.store(false, Relaxed);
}

/// Runs `MPI_Init` or its like, and starts recording with that call.
#[inline(always)]
pub fn start(function: &'static Function, initialise: impl FnOnce() -> c_int) -> c_int {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return initialise();
    }
    let registers = Registers::here();
    let before = guest::shielded(|| {
        nesting::before_init(registers);
        early::begin_init();
        let clock = Clock::choose();
        (clock, clock.reading())
    });
    let result = initialise();
    if let (mpi::SUCCESS, Some((clock, reading))) = (result, before) {
        guest::shielded(|| begin(function, registers, clock, reading));
    }
    guest::shielded(early::end);
    result
}

fn begin(
    function: &'static Function,
    registers: Registers,
    clock: Clock,
    reading: ClockReading,
) -> Option<()> {
    // The hook is this library's alone: it has its own copy of Rust's runtime.
    panic::set_hook(Box::new(|panic| {
        stop_recording();
        guest::say(format_args!("recording has stopped at a bug in the collector: {panic}"));
    }));
    let library = mpi::library()?;
    let Some(mpi) = Mpi::recognise(library) else {
        if files::launcher_rank().unwrap_or(0) == 0 {
            files::explain_absence(format_args!(
                "{} has the interface of neither MPICH, Open MPI nor the MPI standard; running untraced. \
                 Build the program with an MPI that has one of these",
                library.name.to_string_lossy()
            ));
        }
        return None;
    };
    let mut settings = Settings::read(env::vars_os());
    checking::complete(&mut settings);
    let (rank, ranks) = mpi.world();
    let (host, pid, program) = (files::host_name(), process::id(), program_name());
    let header = || Header {
        run: trace_format::RunId(hash::of_words([hash::of_bytes(&host), pid.into(), reading.wall_ns as u64])),
        ranks,
        program: program.to_string_lossy().into_owned(),
        started_ns: reading.wall_ns,
        notes: notes(&mpi, &settings),
    };
    let path = files::path_for_world(settings.trace_path(&program), mpi.is_spawned());
    let files = TraceFiles::open(&settings, &path, &host, (rank, ranks), header)?;

    if settings.checks && rank == 0 {
        checking::report::arrange(files.path());
    }

    let mut plan = Plan::new(&settings, clock, reading, files.started_ns);
    let reading = plan.not_before_zero(reading);
    // Time windows count from `MPI_Init`, and so does the timeline then.
    let is_earlier = |first: &ClockReading| first.ticks < reading.ticks && settings.windows.is_empty();
    let first = early::first_reading().filter(is_earlier).unwrap_or(reading);

    let mut output = Output::new(files, rank, clock);
    let identity = clock.identity(&host);
    let calls = sync::Calls::find(&mpi.abi).filter(|_| !settings.synced_cluster);
    if calls.is_none() {
        output.files.refuse_to_compare_clocks();
    }
    let start = RankStart { clock: identity, host: host.clone(), pid, reading: first };
    output.write_records(&[RankRecord::Start(start), RankRecord::Clock(clock.reading())]);
    // Nothing may come between these two: the other ranks now count on this one.
    if let Some(calls) = calls.filter(|_| output.files.agree_to_compare_clocks()) {
        sync::start(calls, (rank, ranks), clock, identity);
    }

    let is_by_node = settings.selections.iter().any(Selection::is_by_node);
    plan.logging = settings.logging(rank, is_by_node.then(|| output.files.node_number(&host)).flatten());
    if settings.verbose > 1 {
        guest::say(format_args!("rank {rank} is process {pid} on {host}; {}", plan.describe()));
    }
    let samples = plan.is_on() && counters::are_wanted(&settings) && output.files.is_first_to_sample();

    SESSION.set(Session { mpi, rank, ranks, pid, clock, init_ticks: reading.ticks, settings, plan }).ok()?;
    let session = get()?;
    let mut thread = Held::take_or_create()?;
    // SAFETY: the handler only stores to an atomic, and this library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
    if let Err(error) = output.start() {
        guest::say(format_args!("rank {rank} cannot start a thread: {error}; running untraced"));
        return None;
    }
    RECORDING.store(true, Release);
    signals::start();
    early::replay_own(session, &mut thread, first.ticks);
    nesting::start(&mut thread, reading.ticks);
    thread.enter_at(reading.ticks, function, &|sites| sites.site(registers));
    early::replay_others(session);
    openmp::check_tool();
    if samples {
        counters::start_sampling(session);
    }
    thread.activity.enter(function);
    output::flush();
    thread.leave();
    thread.activity.leave();
    api::note_start(&mut thread);
    Some(())
}

fn program_name() -> OsString {
    let name = env::args_os().next().and_then(|path| Some(Path::new(&path).file_name()?.to_owned()));
    name.unwrap_or_else(|| "trace".into())
}

fn notes(mpi: &Mpi, settings: &Settings) -> Vec<(String, String)> {
    let text = |text: OsString| text.to_string_lossy().into_owned();
    let mut variables: Vec<_> = env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .filter(|(name, _)| {
            name.starts_with("VT_") && name != files::REPORT_FILE || NOTED_VARIABLES.contains(&&**name)
        })
        .collect();
    variables.extend(settings.describe_selection().map(|text| ("Selection".into(), text)));
    variables.sort();
    let facts = [
        ("Command", env::args_os().map(text).collect::<Vec<_>>().join(" ")),
        ("MPI library", mpi.version()),
        ("Collector", format!("traceanalyzer {}", env!("CARGO_PKG_VERSION"))),
    ];
    facts.into_iter().map(|(label, text)| (label.into(), text)).chain(variables).collect()
}

/// After `MPI_Finalize`.
pub fn finish() {
    stop_recording();
    output::end(Ending::Finalized);
    output::abandon();
    sites::wait_for_copies();
    FINISHED.store(true, Release);
}

pub fn has_finished() -> bool {
    FINISHED.load(Acquire)
}

/// The child has copies of our buffers and locks but not our threads, and must leave them all alone.
extern "C" fn in_forked_child() {
    stop_recording();
    output::abandon();
}
