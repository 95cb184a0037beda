//! The end of a rank that does not reach `MPI_Finalize`.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{ptr, thread};

use trace_format::Ending;

use crate::output::{self, DRAIN_PERIOD, PATIENCE};
use crate::{guest, session, signals, sites};

/// Launchers kill the other ranks as soon as one is gone. By this time they have written their last calls.
const GRACE: Duration = DRAIN_PERIOD.saturating_add(Duration::from_millis(200));

pub fn watch() {
    unsafe extern "C" {
        fn __cxa_at_quick_exit(handler: extern "C" fn(), library: *mut c_void) -> c_int;
    }
    // SAFETY: this library is never unloaded.
    unsafe { __cxa_at_quick_exit(at_exit, ptr::null_mut()) };
    signals::start();
}

/// Writes all there is, because the process is about to end. Should it go on after all, so does the
/// recording. This takes no lock, allocates nothing and cannot hang.
pub fn prepare(ending: Ending) {
    /// The thread whose signal or exit we have put off, or one of these two.
    static CAUSE: AtomicUsize = AtomicUsize::new(NONE);
    const NONE: usize = 0;
    /// `MPI_Abort` goes on to end the process, on any thread, and stays the cause.
    const ABORT: usize = 1;
    if !session::is_this_process() {
        return;
    }
    // SAFETY: it has no preconditions.
    let this = unsafe { libc::pthread_self() } as usize;
    let own = if matches!(ending, Ending::Abort(_)) { ABORT } else { this };
    let claim = |cause| (cause == NONE && output::is_working()).then_some(own);
    if let Err(cause) = CAUSE.fetch_update(SeqCst, SeqCst, claim) {
        if ![NONE, ABORT, this].contains(&cause) {
            // Without us this thread would be dead by now. It must not end the process in its own way, even
            // if it has got through `MPI_Finalize` meanwhile.
            thread::sleep(PATIENCE * 2);
        }
        return;
    }
    output::end(ending);
    if session::get().is_some_and(|session| session.ranks > 1) {
        thread::sleep(GRACE);
    }
}

/// For `MPI_Abort` and `exit`, which may free memory.
pub fn prepare_calmly(ending: Ending) {
    prepare(ending);
    if session::is_rank() {
        sites::wait_for_copies();
    }
}

extern "C" fn at_exit() {
    guest::shielded(|| prepare_calmly(Ending::Exit));
}

/// Runs after the program's exit handlers and static destructors, which may still call MPI.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;
