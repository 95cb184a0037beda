//! The calls about the process and its threads.

use std::env;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

use trace_format::Definition;

use super::{Address, Error, Result};
use crate::gate::State;
use crate::mpi::{self, Abi};
use crate::thread::{Held, Thread};
use crate::{early, nesting, output, session};

static HAS_STARTED_MPI: AtomicBool = AtomicBool::new(false);
static START: OnceLock<f64> = OnceLock::new();

// Our own wrappers.
unsafe extern "C" {
    fn MPI_Init_thread(argc: Address, argv: Address, required: c_int, provided: &mut c_int) -> c_int;
    fn MPI_Finalize() -> c_int;
}

/// When the recording starts, on its thread.
pub fn note_start(thread: &mut Thread) {
    let _ = START.set(timestamp());
    early::wish().into_iter().for_each(|is_on| thread.switch(is_on));
}

/// Asks `MPI_Initialized` or `MPI_Finalized`. `None` in a program without MPI.
fn ask(question: &CStr) -> Option<bool> {
    let mut answer = 0;
    // SAFETY: the standard gives both this signature, and allows them at any time.
    unsafe { mpi::function::<extern "C" fn(&mut c_int) -> c_int>(question)?(&mut answer) };
    Some(answer != 0)
}

fn succeeded(code: c_int) -> Result {
    if code == mpi::SUCCESS { Ok(()) } else { Err(Error::BadRequest) }
}

pub fn initialize(argc: Address, argv: Address) -> Result {
    if ask(c"PMPI_Initialized") != Some(false) {
        return Ok(());
    }
    let level = env::var("VT_THREAD_LEVEL").ok().and_then(|level| level.trim().parse().ok()).unwrap_or(1);
    let levels = mpi::library().and_then(Abi::of).map_or([0, 1, 2, 3], |abi| abi.thread_levels);
    HAS_STARTED_MPI.store(true, Relaxed);
    // SAFETY: the first two arguments are the program's, and mean the same here.
    succeeded(unsafe { MPI_Init_thread(argc, argv, levels[usize::min(level, 3)], &mut 0) })
}

pub fn finalize() -> Result {
    let is_ours_to_end = HAS_STARTED_MPI.swap(false, Relaxed) && ask(c"PMPI_Finalized") == Some(false);
    // SAFETY: MPI is running.
    if is_ours_to_end { succeeded(unsafe { MPI_Finalize() }) } else { Ok(()) }
}

pub fn flush() -> Result {
    if session::is_recording() {
        output::flush();
    }
    Ok(())
}

pub fn timestamp() -> f64 {
    static ZERO: LazyLock<Instant> = LazyLock::new(Instant::now);
    ZERO.elapsed().as_secs_f64()
}

pub fn timestart() -> f64 {
    START.get().copied().unwrap_or_default()
}

pub fn set_tracing(is_on: bool) {
    nesting::with(|calls| calls.switch(is_on));
}

pub fn trace_state() -> c_int {
    nesting::with(|calls| calls.thread().map(Thread::state)).flatten().unwrap_or(State::Disabled) as c_int
}

pub fn rank() -> Result<c_int> {
    Ok(session::get().ok_or(Error::BadRequest)?.rank as c_int)
}

pub fn thread_number() -> Result<c_int> {
    Ok(Held::take().ok_or(Error::BadRequest)?.events.number() as c_int)
}

pub fn name_thread(name: String) -> Result {
    output::define(Definition::Thread { id: thread_number()? as u32, name });
    Ok(())
}
