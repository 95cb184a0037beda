//! Good manners in another program's process: its `errno`, signals and stack stay as they were.

use std::ffi::c_int;
use std::fmt::Display;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

/// Runs our own code. A panic stops here, and `errno` is left as it was.
#[inline(always)]
pub fn shielded<T>(work: impl FnOnce() -> T) -> Option<T> {
    // SAFETY: the location is this thread's `errno`, valid for as long as the thread lives.
    let (errno, saved) = unsafe {
        let errno = libc::__errno_location();
        (errno, *errno)
    };
    let result = panic::catch_unwind(AssertUnwindSafe(work)).ok();
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}

/// A panic has stopped the recording already, so poison adds nothing.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints one line on standard error, in one write so that it does not mix with other ranks' output.
pub fn say(message: impl Display) {
    let line = format!("traceanalyzer: {message}\n");
    let _ = without_write_signals(|| io::stderr().write_all(line.as_bytes()));
}

/// Runs writes whose failure would otherwise end the program with `SIGXFSZ` or `SIGPIPE`.
pub fn without_write_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let _blocked = Blocked::new(&signal_set(&[libc::SIGXFSZ, libc::SIGPIPE]));
    write().inspect_err(|error| {
        let raised = match error.raw_os_error() {
            Some(libc::EFBIG) => libc::SIGXFSZ,
            Some(libc::EPIPE) => libc::SIGPIPE,
            _ => return,
        };
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: both pointers are to live values, and the signal's details may be declined.
        unsafe { libc::sigtimedwait(&signal_set(&[raised]), ptr::null_mut(), &at_once) };
    })
}

/// Starts a thread on which none of the program's signal handlers will run.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let mut all = signal_set(&[]);
    // SAFETY: `all` is a live set.
    unsafe { libc::sigfillset(&mut all) };
    let _blocked = Blocked::new(&all);
    std::thread::Builder::new().name(name.into()).spawn(work)
}

fn signal_set(signals: &[c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: zeroes are a valid set, and the calls only change its bits.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Blocks signals on this thread until dropped.
struct Blocked {
    before: libc::sigset_t,
}

impl Blocked {
    fn new(signals: &libc::sigset_t) -> Self {
        let mut before = signal_set(&[]);
        // SAFETY: both sets are live.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut before) };
        Self { before }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is live, and the old mask may be declined.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, ptr::null_mut()) };
    }
}

/// AddressSanitizer ends a program into which any library is preloaded ahead of its own, unless told otherwise.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const std::ffi::c_char {
    c"verify_asan_link_order=0".as_ptr()
}
