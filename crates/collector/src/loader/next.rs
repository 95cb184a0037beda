//! The functions of the C library that we stand in for.

use std::ffi::{CStr, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The function that would have been called without us. Its address is asked for when the collector is loaded,
/// since `dlsym` must not be left to a signal handler, a child of `vfork` or a thread that a constructor waits for.
pub struct Next(&'static str, AtomicUsize);

impl Next {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str) -> Self {
        Self(name, AtomicUsize::new(0))
    }

    /// That of a function that fails, if there is no such function.
    pub fn address(&self) -> usize {
        extern "C" fn missing() -> c_int {
            // SAFETY: the location is this thread's `errno`.
            unsafe { *libc::__errno_location() = libc::ENOSYS };
            -1
        }
        if self.1.load(Relaxed) == 0 {
            let name = CStr::from_bytes_until_nul(self.0.as_bytes()).unwrap_or_default();
            // SAFETY: the name is a C string. `dlerror` keeps our failure from the program.
            let address = unsafe {
                let address = libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) as usize;
                if address == 0 {
                    libc::dlerror();
                }
                address
            };
            self.1.store(if address == 0 { missing as *const () as usize } else { address }, Relaxed);
        }
        self.1.load(Relaxed)
    }
}

/// Runs `$work` when the collector is loaded.
macro_rules! at_load {
    ($work:expr) => {
        const _: () = {
            extern "C" fn at_load() {
                crate::guest::shielded(|| $work);
            }
            #[used]
            #[unsafe(link_section = ".init_array")]
            static AT_LOAD: extern "C" fn() = at_load;
        };
    };
}

/// The address of the function `$name` that follows ours.
macro_rules! next {
    ($name:ident) => {{
        static NEXT: crate::loader::Next = crate::loader::Next::new(concat!(stringify!($name), "\0"));
        crate::at_load!(NEXT.address());
        NEXT.address()
    }};
}

/// Exports each function as a call of `$before`, and then a jump to the real one. So that one has its arguments,
/// however many, and sees its caller, by which `dlopen` chooses its search path. None may take floating-point
/// arguments. `$before` gets the first two and the return address.
macro_rules! watch {
    ($($($name:ident),+ => $before:path;)*) => {$($(
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        const _: () = {
            extern "C" fn before(first: usize, second: usize, caller: usize) -> usize {
                crate::guest::shielded(|| $before([first, second, caller]));
                crate::next!($name)
            }
            // SAFETY: the stack and all registers that hold arguments are put back as they were.
            #[unsafe(naked)]
            #[unsafe(export_name = stringify!($name))]
            extern "C" fn entry() {
                #[cfg(target_arch = "x86_64")]
                std::arch::naked_asm!(
                    "push rdi; push rsi; push rdx; push rcx; push r8; push r9; push rax",
                    "mov rdx, [rsp + 56]; call {}; mov r11, rax",
                    "pop rax; pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi; jmp r11",
                    sym before
                );
                #[cfg(target_arch = "aarch64")]
                std::arch::naked_asm!(
                    "stp x29, x30, [sp, -80]!", "stp x0, x1, [sp, 16]", "stp x2, x3, [sp, 32]",
                    "stp x4, x5, [sp, 48]", "stp x6, x7, [sp, 64]",
                    "mov x2, x30", "bl {}", "mov x16, x0",
                    "ldp x0, x1, [sp, 16]", "ldp x2, x3, [sp, 32]", "ldp x4, x5, [sp, 48]",
                    "ldp x6, x7, [sp, 64]", "ldp x29, x30, [sp], 80", "br x16",
                    sym before
                );
            }
        };
    )+)*};
}

pub(crate) use {at_load, next, watch};
