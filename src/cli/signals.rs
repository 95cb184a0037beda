//! Lets a command remove what it has half written before a signal ends it.

use std::sync::LazyLock;

use super::open::with_bar;
use crate::model::Progress;

static PROGRESS: LazyLock<Progress> = LazyLock::new(Progress::default);

/// Shows the progress of `work`. A signal that would end the process cancels that first; a second Ctrl-C
/// does not wait.
#[cfg(unix)]
pub fn until_signal<T>(work: impl FnOnce(&Progress) -> T) -> T {
    use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

    static RECEIVED: AtomicI32 = AtomicI32::new(0);
    extern "C" fn cancel(signal: libc::c_int) {
        RECEIVED.store(signal, Relaxed);
        PROGRESS.cancel();
        if signal == libc::SIGINT {
            // SAFETY: a handler may call it.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
    }
    LazyLock::force(&PROGRESS);
    let earlier = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].map(|signal| {
        // SAFETY: `PROGRESS` exists by now, so the handler allocates nothing.
        unsafe {
            // What `nohup` has set to be ignored stays so.
            let earlier = libc::signal(signal, libc::SIG_IGN);
            if earlier != libc::SIG_IGN {
                libc::signal(signal, cancel as *const () as libc::sighandler_t);
            }
            (signal, earlier)
        }
    });
    let outcome = with_bar(&PROGRESS, || work(&PROGRESS));
    // SAFETY: neither call touches memory. Dying of the signal lets Ctrl-C stop a shell's loop.
    unsafe {
        earlier.into_iter().for_each(|(signal, handler)| _ = libc::signal(signal, handler));
        if let signal @ 1.. = RECEIVED.load(Relaxed) {
            libc::raise(signal);
        }
    }
    outcome
}

#[cfg(not(unix))]
pub fn until_signal<T>(work: impl FnOnce(&Progress) -> T) -> T {
    with_bar(&PROGRESS, || work(&PROGRESS))
}
