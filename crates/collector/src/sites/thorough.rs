//! `PCTRACE-FAST off`: the compiler's own unwinder, which follows any rule and crosses signal handlers.

use std::ffi::{c_int, c_void};

type Visit<'a> = &'a mut dyn FnMut(usize) -> bool;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        each: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        visit: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIPInfo(frame: *mut c_void, is_exact: &mut c_int) -> usize;
}

/// Gives `visit` this thread's return addresses, innermost first, for as long as it returns true. The walk ends
/// at a frame without unwind data.
pub fn walk(mut visit: Visit<'_>) {
    unsafe extern "C" fn each(frame: *mut c_void, visit: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 4;
        let mut is_exact = 0;
        // SAFETY: the unwinder gives a live frame, and passes on the pointer that it was given below.
        unsafe {
            // A signal interrupts a frame at an instruction, where a call returns past one.
            let address = _Unwind_GetIPInfo(frame, &mut is_exact) + usize::from(is_exact != 0);
            if (*visit.cast::<Visit<'_>>())(address) { GO_ON } else { STOP }
        }
    }
    // SAFETY: `each` takes the pointer for what it is.
    unsafe { _Unwind_Backtrace(each, (&raw mut visit).cast()) };
}
