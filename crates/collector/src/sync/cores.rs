//! Keeps, yields or changes the core that this thread runs on.

use std::ffi::c_int;
use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static KEEPS_CORE: AtomicBool = AtomicBool::new(false);

/// On a crowded machine MPI gives up the core at each idle poll, and both sides would never run at once.
pub fn without_yielding<T>(work: impl FnOnce() -> T) -> T {
    KEEPS_CORE.store(true, Relaxed);
    let result = work();
    KEEPS_CORE.store(false, Relaxed);
    result
}

#[unsafe(no_mangle)]
extern "C" fn sched_yield() -> c_int {
    if KEEPS_CORE.load(Relaxed) { 0 } else { yield_core() }
}

pub fn yield_core() -> c_int {
    // SAFETY: it touches no memory.
    unsafe { libc::syscall(libc::SYS_sched_yield) as c_int }
}

pub fn context_switches() -> i64 {
    // SAFETY: zeroes are valid figures, and the call only fills them in.
    let usage = unsafe {
        let mut usage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    };
    usage.ru_nvcsw + usage.ru_nivcsw
}

/// Among those that the thread may use, which stay the same.
pub fn move_to_another_core() -> bool {
    const BYTES: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: zeroes are an empty set, and the sets are live and have that size.
    unsafe {
        let (mut allowed, present) = (mem::zeroed(), libc::sched_getcpu() as usize);
        if libc::sched_getaffinity(0, BYTES, &mut allowed) != 0 || present >= BYTES * 8 {
            return false;
        }
        let mut others = allowed;
        libc::CPU_CLR(present, &mut others);
        libc::sched_setaffinity(0, BYTES, &others) == 0 && libc::sched_setaffinity(0, BYTES, &allowed) == 0
    }
}
