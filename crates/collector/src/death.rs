//! The end of a rank that does not reach `MPI_Finalize`.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use trace_format::Ending;

use crate::output::{self, DRAIN_PERIOD, PATIENCE};
use crate::thread::is_in_call;
use crate::{checking, clock, guest, mpi, session, sites};

/// Launchers kill the other ranks as soon as one is gone. By this time they have written their last calls.
const GRACE: Duration = DRAIN_PERIOD.saturating_add(Duration::from_millis(200));
/// Threads that exit at once share out the exit handlers, and the first to find none left ends the process. So
/// there is one of ours for each of them.
const EXIT_HANDLERS: usize = 8;
/// The other handlers are for a return from `main`, and for the C library's own calls of `exit`.
const MOST_IN_EXIT: usize = 4;

/// The thread whose signal, abort or exit we have put off, or 0.
static CAUSE: AtomicUsize = AtomicUsize::new(0);
/// `MPI_Abort` goes on to end the process, on any thread, and stays the cause.
static IS_ABORT: AtomicBool = AtomicBool::new(false);
static IS_SAVED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn __cxa_atexit(handler: extern "C" fn(), argument: *mut c_void, library: *mut c_void) -> c_int;
    fn __cxa_at_quick_exit(handler: extern "C" fn(), library: *mut c_void) -> c_int;
    static stdout: usize;
    static stderr: usize;
}

// Those that are added first run last: after the program's handlers and all destructors, which may still call MPI.
crate::at_load!({
    // SAFETY: this library is never unloaded.
    unsafe { __cxa_atexit(checking::report::at_exit, ptr::null_mut(), ptr::null_mut()) };
    (0..EXIT_HANDLERS).for_each(|_| add_exit_handlers())
});

crate::watch! {
    exit, quick_exit => before_exit;
    execl, execle, execlp, execv, execve, execveat, execvp, execvpe, fexecve => before_exec;
    fflush => before_fflush;
}

/// Writes all there is, because the process is about to end. Should it go on after all, so does the
/// recording. This takes no lock, allocates nothing and cannot hang.
pub fn prepare(ending: Ending) {
    prepare_after(ending, || ());
}

/// Runs `first` unless there is nothing to wait for.
fn prepare_after(ending: Ending, first: impl FnOnce()) {
    if !session::is_this_process() {
        return;
    }
    // SAFETY: it has no preconditions.
    let this = unsafe { libc::pthread_self() } as usize;
    match CAUSE.fetch_update(SeqCst, SeqCst, |cause| (cause == 0 && output::is_working()).then_some(this)) {
        Ok(_) => {
            IS_ABORT.store(matches!(ending, Ending::Abort(_)), SeqCst);
            first();
            save(ending);
            IS_SAVED.store(true, SeqCst);
        }
        Err(cause) if cause != 0 && cause != this && !may_go_on() => {
            first();
            hold_back();
        }
        Err(_) => {}
    }
}

fn save(ending: Ending) {
    if output::end(ending) && session::get().is_some_and(|session| session.ranks > 1) {
        thread::sleep(GRACE);
        // The other threads have run on.
        output::end(ending);
    }
}

/// Whether a thread may end the process that another has begun to end.
fn may_go_on() -> bool {
    IS_ABORT.load(SeqCst) && IS_SAVED.load(SeqCst)
}

/// Without us this thread would be dead by now. It must not end the process in its own way, even if it has got
/// through `MPI_Finalize` meanwhile.
fn hold_back() {
    let start = Instant::now();
    while !may_go_on() {
        thread::sleep(Duration::from_millis(10));
        if start.elapsed() > PATIENCE * 2 {
            // The other thread is not getting there.
            IS_ABORT.store(true, SeqCst);
            IS_SAVED.store(true, SeqCst);
        }
    }
}

/// For `MPI_Abort` and `exit`, which may allocate and free memory.
pub fn prepare_calmly(ending: Ending) {
    // In the place of the one that this thread may have used up.
    prepare_after(ending, add_exit_handlers);
    if session::is_rank() {
        sites::wait_for_copies();
    }
}

fn add_exit_handlers() {
    extern "C" fn at_exit() {
        guest::shielded(|| prepare_calmly(Ending::Exit));
    }
    // SAFETY: this library is never unloaded.
    unsafe {
        __cxa_atexit(at_exit, ptr::null_mut(), ptr::null_mut());
        __cxa_at_quick_exit(at_exit, ptr::null_mut());
    }
}

/// A whole team of threads may find the same error, and call `exit` together.
fn before_exit(_: [usize; 3]) {
    static IN_EXIT: AtomicUsize = AtomicUsize::new(0);
    if session::is_rank() && IN_EXIT.fetch_add(1, SeqCst) >= MOST_IN_EXIT {
        hold_back();
    }
}

/// It may fail, so this is no cause of death yet.
fn before_exec(_: [usize; 3]) {
    if session::is_rank() && CAUSE.load(SeqCst) == 0 {
        output::end(Ending::Exit);
    }
}

/// On a fatal error MPICH's family has the launcher kill all ranks at once, through no function that we could stand
/// in for. But first it flushes its message, and then standard output.
fn before_fflush([stream, _, caller]: [usize; 3]) {
    const AT_ONCE_NS: i64 = 1_000_000_000;
    /// Until when a flush of standard output would be the second of those.
    static IS_FATAL_UNTIL: AtomicI64 = AtomicI64::new(0);
    let is_from_mpi = || is_in_call() && mpi::library().is_some_and(|library| library.contains(caller));
    if !(session::is_recording() && is_from_mpi() && session::is_rank() && CAUSE.load(SeqCst) == 0) {
        return;
    }
    // SAFETY: the C library's variables are only read.
    let (is_errors, is_output) = unsafe { (stream == stderr, stream == stdout) };
    if clock::steady_ns() < IS_FATAL_UNTIL.swap(0, SeqCst) && is_output {
        save(Ending::Exit);
    } else if is_errors {
        output::flush_impatiently();
        IS_FATAL_UNTIL.store(clock::steady_ns() + AT_ONCE_NS, SeqCst);
    }
}
