//! The functions of the C library that set a signal's action, or end the process without exit handlers.
//!
//! They may be called in a signal handler, and in any process that inherits `LD_PRELOAD`.

use std::ffi::{CStr, c_int};
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::sighandler_t;
use trace_format::Ending;

use super::{__sigaction, adopt, wish_behind};
use crate::{death, guest};

/// The function that would have been called without us.
struct Next(&'static CStr, AtomicUsize);

impl Next {
    fn address(&self) -> Option<usize> {
        if self.1.load(Relaxed) == 0 {
            // SAFETY: the name is a C string.
            self.1.store(unsafe { libc::dlsym(libc::RTLD_NEXT, self.0.as_ptr()) } as usize, Relaxed);
        }
        Some(self.1.load(Relaxed)).filter(|&address| address != 0)
    }
}

static SIGACTION: Next = Next(c"sigaction", AtomicUsize::new(0));
static SIGNAL: Next = Next(c"signal", AtomicUsize::new(0));
static EXIT: Next = Next(c"_exit", AtomicUsize::new(0));
static SYSV_SIGNAL: Next = Next(c"__sysv_signal", AtomicUsize::new(0));

/// `dlsym` must not be left to a signal handler.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        for next in [&SIGACTION, &SIGNAL, &SYSV_SIGNAL, &EXIT] {
            next.address();
        }
    }
    at_load
};

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    type Real = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    // SAFETY: that is the function's signature, and the arguments are the program's.
    unsafe {
        let real = SIGACTION.address().map_or(__sigaction as Real, |next| transmute::<usize, Real>(next));
        let result = real(signal, new, old);
        if result == 0 {
            if let Some(old) = old.as_mut()
                && let Some(wish) = wish_behind(signal, old.sa_sigaction)
            {
                (old.sa_sigaction, old.sa_flags) = wish;
            }
            if !new.is_null() {
                adopt(signal);
            }
        }
        result
    }
}

#[unsafe(no_mangle)]
extern "C" fn signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    set_handler(&SIGNAL, signal, handler)
}

/// What `signal` means under `-std=c99` and its like.
#[unsafe(no_mangle)]
extern "C" fn __sysv_signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    set_handler(&SYSV_SIGNAL, signal, handler)
}

fn set_handler(next: &Next, signal: c_int, handler: sighandler_t) -> sighandler_t {
    let Some(next) = next.address() else { return libc::SIG_ERR };
    // SAFETY: that is the function's signature.
    let real = unsafe { transmute::<usize, extern "C" fn(c_int, sighandler_t) -> sighandler_t>(next) };
    let old = real(signal, handler);
    let old = wish_behind(signal, old).map_or(old, |(wished, _)| wished);
    guest::shielded(|| adopt(signal));
    old
}

#[unsafe(no_mangle)]
extern "C" fn _exit(code: c_int) -> ! {
    death::prepare(Ending::Exit);
    if let Some(next) = EXIT.address() {
        // SAFETY: that is the function's signature.
        unsafe { transmute::<usize, extern "C" fn(c_int)>(next)(code) };
    }
    loop {
        // SAFETY: it touches no memory.
        unsafe { libc::syscall(libc::SYS_exit_group, code) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(code: c_int) -> ! {
    _exit(code)
}
