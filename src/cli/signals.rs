//! Lets a command remove what it has half written before a signal ends it.

use std::sync::LazyLock;

use super::open::with_bar;
use crate::model::Progress;

static PROGRESS: LazyLock<Progress> = LazyLock::new(Progress::default);

/// Shows the progress of `work`. A signal that would end the process cancels that first.
#[cfg(unix)]
pub fn until_signal<T>(work: impl FnOnce(&Progress) -> T) -> T {
    use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

    static RECEIVED: AtomicI32 = AtomicI32::new(0);
    extern "C" fn cancel(signal: libc::c_int) {
        RECEIVED.store(signal, Relaxed);
        PROGRESS.cancel();
    }
    LazyLock::force(&PROGRESS);
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: `PROGRESS` exists by now, so the handler only stores to atomics.
        unsafe {
            // What `nohup` has set to be ignored stays so.
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, cancel as *const () as libc::sighandler_t);
            }
        }
    }
    let outcome = with_bar(&PROGRESS, || work(&PROGRESS));
    if let signal @ 1.. = RECEIVED.load(Relaxed) {
        // SAFETY: neither call touches memory. Dying of the signal lets Ctrl-C stop a shell's loop.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    outcome
}

#[cfg(not(unix))]
pub fn until_signal<T>(work: impl FnOnce(&Progress) -> T) -> T {
    with_bar(&PROGRESS, || work(&PROGRESS))
}
