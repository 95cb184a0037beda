//! Saves the trace when a signal ends the process, and changes nothing else about signals.
//!
//! We stand in for the *default* action only. The program's handlers get their signals straight from the
//! kernel, so those that recover, as a JVM's does, never meet us. One that gives up restores the default,
//! which [`exports`] notices. Where the kernel or `abort` would do that out of our sight, [`relay`] runs the
//! handler. Whoever asks is told what the program set.

mod exports;
mod stack;

use std::ffi::c_int;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::{mem, ptr};

use libc::*;
pub use stack::SignalStack;
use trace_format::Ending;

use crate::{death, guest, instrument, output, session};

/// The signals that end a process by default, and can be caught.
fn fatal_signals() -> impl Iterator<Item = c_int> {
    const NAMED: [c_int; 22] = [
        SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGUSR1, SIGSEGV, SIGUSR2,
        SIGPIPE, SIGALRM, SIGTERM, SIGSTKFLT, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO, SIGPWR, SIGSYS,
    ];
    NAMED.into_iter().chain(SIGRTMIN()..=SIGRTMAX())
}

/// Handlers may throw, or leave by `longjmp`.
type Handler = extern "C-unwind" fn(c_int, *mut siginfo_t, *mut ucontext_t);

/// What the program set for a signal for which the kernel has a handler of ours.
struct Wish {
    handler: AtomicUsize,
    flags: AtomicI32,
}

static WISHES: [Wish; 65] = [const { Wish { handler: AtomicUsize::new(0), flags: AtomicI32::new(0) } }; 65];

unsafe extern "C" {
    /// glibc's `sigaction`, by a name that nobody stands in for.
    fn __sigaction(signal: c_int, new: *const sigaction, old: *mut sigaction) -> c_int;
}

pub fn start() {
    fatal_signals().for_each(adopt);
}

fn address(handler: Handler) -> sighandler_t {
    handler as sighandler_t
}

/// Puts a handler of ours in the place of the signal's present action, if that calls for one.
fn adopt(signal: c_int) {
    // A child of `vfork` shares the wishes with its parent.
    if !fatal_signals().any(|fatal| fatal == signal) || !session::is_rank() {
        return;
    }
    // SAFETY: zeroes are a valid action, and the call only fills it in.
    let mut action = unsafe {
        let mut action = mem::zeroed();
        __sigaction(signal, ptr::null(), &mut action);
        action
    };
    let (wish, flags) = (&WISHES[signal as usize], action.sa_flags);
    match action.sa_sigaction {
        SIG_DFL => {
            action.sa_sigaction = address(catch);
            action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        }
        handler if [SIG_IGN, address(catch), address(relay)].contains(&handler) => return,
        handler if matches!(signal, SIGSEGV | SIGABRT) || flags & SA_RESETHAND != 0 => {
            wish.handler.store(handler, SeqCst);
            action.sa_sigaction = address(relay);
            action.sa_flags |= SA_SIGINFO | if signal == SIGSEGV { SA_ONSTACK } else { 0 };
        }
        _ => return,
    }
    wish.flags.store(flags, SeqCst);
    // SAFETY: the action is live, and its handler is in a library that is never unloaded.
    unsafe { __sigaction(signal, &action, ptr::null_mut()) };
}

/// The handler and flags that the program set, if `handler` is one of ours.
fn wish_behind(signal: c_int, handler: sighandler_t) -> Option<(sighandler_t, c_int)> {
    let wish = WISHES.get(signal as usize)?;
    let wished = match handler {
        _ if handler == address(catch) => SIG_DFL,
        _ if handler == address(relay) => wish.handler.load(SeqCst),
        _ => return None,
    };
    Some((wished, wish.flags.load(SeqCst)))
}

/// The default action, once the trace is saved.
extern "C-unwind" fn catch(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    // SAFETY: zeroes are a valid set and the default action. The kernel has given us `info` and `context`.
    unsafe {
        let mut all = mem::zeroed();
        sigfillset(&mut all);
        pthread_sigmask(SIG_BLOCK, &all, ptr::null_mut());
        death::prepare(Ending::Signal(signal));
        __sigaction(signal, &mem::zeroed(), ptr::null_mut());
        // It arrives as we return, so a core dump has the registers and the details of the first time.
        sigdelset(&raw mut (*context).uc_sigmask, signal);
        if syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info) != 0 {
            raise(signal);
        }
    }
}

/// Runs the program's handler.
extern "C-unwind" fn relay(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    let wish = &WISHES[signal as usize];
    let (handler, flags) = (wish.handler.load(SeqCst), wish.flags.load(SeqCst));
    // SAFETY: the kernel has given us the context.
    let has_no_stack = || unsafe { stack::has_none_for_handler(&*context, flags) };
    if signal == SIGSEGV && guest::shielded(has_no_stack) == Some(true) {
        return catch(signal, info, context);
    }
    if flags & SA_RESETHAND != 0 {
        guest::shielded(|| adopt(signal));
        // The kernel has kept the flags, with those that we added.
        wish.flags.store(flags, SeqCst);
    }
    // SAFETY: the program gave this as a handler. One that takes only the number ignores the other registers.
    let handler = unsafe { mem::transmute::<sighandler_t, Handler>(handler) };
    instrument::as_signal_handler(|| handler(signal, info, context));
    // If this came from `abort`, the process now ends without a word to us.
    if signal == SIGABRT && session::is_rank() {
        guest::shielded(|| output::end(Ending::Signal(signal)));
    }
}
