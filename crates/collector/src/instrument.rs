//! The hooks that `-finstrument-functions` makes each of the program's functions call.

use std::cell::Cell;

use crate::nesting;
use crate::sites::Registers;

thread_local! {
    /// How many handlers, and functions inlined into them, are open; and the stack pointer in the first.
    static HANDLERS: Cell<(i32, usize)> = const { Cell::new((0, 0)) };
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: usize, return_address: usize) {
    let registers = Registers::here();
    if !is_in_signal_handler(registers, return_address, 1) {
        nesting::with(|calls| calls.enter_function(function, registers));
    }
    pass_on(crate::next!(__cyg_profile_func_enter), function, return_address);
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, return_address: usize) {
    pass_on(crate::next!(__cyg_profile_func_exit), function, return_address);
    let registers = Registers::here();
    if !is_in_signal_handler(registers, return_address, -1) {
        nesting::with(|calls| calls.exit_function(function, return_address, registers));
    }
}

/// One of the program's libraries may have hooks of its own. The C library's do nothing.
#[inline(always)]
fn pass_on(next: usize, function: usize, return_address: usize) {
    // SAFETY: this is the signature that compilers call it with.
    let hook = unsafe { std::mem::transmute::<usize, extern "C" fn(usize, usize)>(next) };
    hook(function, return_address);
}

/// For the program's handlers that are called by one of ours, and so do not return to the kernel.
pub fn as_signal_handler(handler: impl FnOnce()) {
    let before = HANDLERS.replace((1, Registers::here().sp));
    handler();
    HANDLERS.set(before);
}

/// Recording may allocate, which would hang in a handler that has interrupted `malloc`.
#[inline(always)]
fn is_in_signal_handler(registers: Registers, return_address: usize, change: i32) -> bool {
    /// Hooks differ in the size of their frames, but by less than the kernel puts above a handler's.
    const SLACK: usize = 512;
    const MOST_STACK: usize = 1 << 20;
    let (mut open, mut sp) = HANDLERS.get();
    // Otherwise `siglongjmp` has left them.
    if open > 0 && (sp + SLACK).wrapping_sub(registers.sp) > MOST_STACK {
        open = 0;
    }
    let is_handler = returns_to_the_kernel(return_address);
    if is_handler {
        sp = if open == 0 { registers.sp } else { sp };
        open = (open + change).max(0);
    }
    HANDLERS.set((open, sp));
    is_handler || open > 0
}

#[inline(always)]
fn returns_to_the_kernel(return_address: usize) -> bool {
    /// `mov $SYS_rt_sigreturn, %rax; syscall`
    const SIGRETURN: [u8; 9] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
    // SAFETY: code is readable, and as long as it matches there is more of it.
    let matches = |(offset, &byte)| unsafe { *(return_address as *const u8).add(offset) } == byte;
    cfg!(target_arch = "x86_64") && return_address != 0 && SIGRETURN.iter().enumerate().all(matches)
}
