//! A stack on which to hear of a stack overflow.

use std::ffi::c_int;
use std::{io, mem, ptr};

/// Ample, since the program's own handler of `SIGSEGV` runs here too, and odd, which tells it from others.
const BYTES: usize = (1 << 20) + (3 << 16);
const GUARD_BYTES: usize = 1 << 16;
/// About what the kernel puts on a stack to run a handler.
const FRAME_BYTES: usize = 4096;

/// Belongs to the thread that made it. It costs no memory until it is used.
pub struct SignalStack(*mut libc::c_void);

impl SignalStack {
    /// `None` if the thread has one already.
    pub fn provide() -> Option<Self> {
        if present().ss_flags & libc::SS_DISABLE == 0 {
            return None;
        }
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: the mapping is new, and stays until `drop` has taken it back from the kernel.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), BYTES, libc::PROT_READ | libc::PROT_WRITE, kind, -1, 0);
            (start != libc::MAP_FAILED).then(|| {
                libc::mprotect(start, GUARD_BYTES, libc::PROT_NONE);
                libc::sigaltstack(
                    &libc::stack_t { ss_sp: start, ss_flags: 0, ss_size: BYTES },
                    ptr::null_mut(),
                );
                Self(start)
            })
        }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: it is unmapped only once the kernel no longer has it, which it refuses while it is in use.
        unsafe {
            if present().ss_sp != self.0 || libc::sigaltstack(&none, ptr::null_mut()) == 0 {
                libc::munmap(self.0, BYTES);
            }
        }
    }
}

fn present() -> libc::stack_t {
    // SAFETY: zeroes are a valid value, and the call only fills it in.
    unsafe {
        let mut stack = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack
    }
}

/// Whether without us the kernel would have found no stack for a handler with these flags, and so would have
/// ended the process.
pub fn has_none_for_handler(context: &libc::ucontext_t, flags: c_int) -> bool {
    #[cfg(target_arch = "x86_64")]
    let top = context.uc_mcontext.gregs[libc::REG_RSP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    let top = context.uc_mcontext.sp as usize;
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let top = ptr::from_ref(context) as usize;
    let has_its_own = flags & libc::SA_ONSTACK != 0 && context.uc_stack.ss_size != BYTES;
    !has_its_own && ![8, FRAME_BYTES].into_iter().all(|depth| is_readable(top.wrapping_sub(depth)))
}

fn is_readable(address: usize) -> bool {
    // SAFETY: the kernel reads a signal set there, and only then finds that -1 asks for nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, -1, address, 0_usize, 8_usize) };
    io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}
