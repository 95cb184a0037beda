//! The functions of the C library that set a signal's action, or end the process without exit handlers.
//!
//! They may be called in a signal handler, and in any process that inherits `LD_PRELOAD`.

use std::ffi::c_int;
use std::mem::transmute;

use libc::sighandler_t;
use trace_format::Ending;

use super::{adopt, wish_behind};
use crate::{death, guest, next};

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    type Real = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    // SAFETY: that is the function's signature, and the arguments are the program's.
    unsafe {
        let result = transmute::<usize, Real>(next!(sigaction))(signal, new, old);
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
    set_handler(next!(signal), signal, handler)
}

/// What `signal` means under `-std=c99` and its like.
#[unsafe(no_mangle)]
extern "C" fn __sysv_signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    set_handler(next!(__sysv_signal), signal, handler)
}

fn set_handler(next: usize, signal: c_int, handler: sighandler_t) -> sighandler_t {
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
    // SAFETY: that is the function's signature.
    unsafe { transmute::<usize, extern "C" fn(c_int)>(next!(_exit))(code) };
    loop {
        // SAFETY: it touches no memory.
        unsafe { libc::syscall(libc::SYS_exit_group, code) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(code: c_int) -> ! {
    _exit(code)
}
