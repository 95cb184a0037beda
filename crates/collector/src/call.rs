//! One recorded call, from its enter to its leave.

use std::ffi::c_int;

use crate::function::Function;
use crate::sites::Registers;
use crate::thread::{Held, Thread};
use crate::{guest, nesting};

/// What a hook has left to do once MPI has returned this code, and the leave is recorded.
pub trait After: FnOnce(&mut Thread, c_int) {}

impl<F: FnOnce(&mut Thread, c_int)> After for F {}

/// It stays where it was made. A copy would have to wait for the stores before it, which may be MPI's to another core.
pub struct Call<A: After> {
    thread: Held,
    /// Present while the call is open.
    after: Option<A>,
}

impl<A: After> Call<A> {
    #[inline(always)]
    pub fn new(thread: Held) -> Self {
        Self { thread, after: None }
    }

    /// Records the enter, and runs the first half of the call's hook.
    #[inline(always)]
    pub fn enter(&mut self, function: &'static Function, hook: impl FnOnce(&mut Thread) -> A) {
        let registers = Registers::here();
        guest::shielded(|| {
            record_enter(&mut self.thread, function, registers);
            // It was `None`, which the compiler cannot see from here.
            std::mem::forget(self.after.replace(hook(&mut self.thread)));
        });
        self.thread.step_aside();
    }

    #[inline(always)]
    pub fn leave(&mut self, result: c_int) {
        if self.after.is_some() {
            self.thread.come_back();
            guest::shielded(|| {
                let after = self.after.take();
                record_leave(&mut self.thread);
                after.into_iter().for_each(|after| after(&mut self.thread, result));
            });
        }
    }

    #[cold]
    fn fail(&mut self) {
        self.thread.come_back();
        // Any error code would do.
        self.leave(self.thread.mpi.abi.err_unsupported);
    }
}

impl<A: After> Drop for Call<A> {
    /// A call is still open here when the program's error handler has thrown an exception.
    #[inline(always)]
    fn drop(&mut self) {
        if self.after.is_some() {
            self.fail();
        }
    }
}

// Not inlined, or there would be a copy in each of hundreds of wrappers.
#[inline(never)]
fn record_enter(thread: &mut Thread, function: &'static Function, registers: Registers) {
    thread.activity.enter(function);
    if thread.has_open_calls {
        nesting::before_mpi_call(thread, registers);
    }
    thread.enter(function, |sites| sites.site(registers));
}

#[inline(never)]
fn record_leave(thread: &mut Thread) {
    thread.leave();
    thread.activity.leave();
}
