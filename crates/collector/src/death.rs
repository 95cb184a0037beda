//! The end of a rank that does not reach `MPI_Finalize`.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicBool;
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
    static HAS_CAUSE: AtomicBool = AtomicBool::new(false);
    static IS_SIGNALLED: AtomicBool = AtomicBool::new(false);
    if !session::is_rank() {
        return;
    }
    // `MPI_Abort` goes on to call `exit`, and stays the cause.
    if HAS_CAUSE.swap(true, SeqCst) {
        if IS_SIGNALLED.load(SeqCst) {
            // Without us this thread would be dead by now. It must not end the process in its own way.
            thread::sleep(PATIENCE * 2);
        }
        return;
    }
    IS_SIGNALLED.store(matches!(ending, Ending::Signal(_)), SeqCst);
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
