//! One recorded call, from its enter to its leave.

use std::ffi::c_int;

use trace_format::Event;

use crate::function::Function;
use crate::guest;
use crate::sites::Registers;
use crate::thread::{Held, Thread};

/// What a hook has left to do once MPI has returned this code, and the leave is recorded.
pub trait After: FnOnce(&mut Thread, c_int) {}

impl<F: FnOnce(&mut Thread, c_int)> After for F {}

pub struct Call {
    thread: Held,
    is_open: bool,
}

impl Call {
    /// `None` for a call that is only to be passed on.
    #[inline(always)]
    pub fn begin() -> Option<Self> {
        Held::take().map(|thread| Self { thread, is_open: false })
    }

    /// Records the enter, and runs the first half of the call's hook.
    #[inline(always)]
    pub fn enter<A: After>(&mut self, function: &Function, hook: impl FnOnce(&mut Thread) -> A) -> Option<A> {
        let registers = Registers::here();
        guest::shielded(|| {
            self.record_enter(function, registers);
            hook(&mut self.thread)
        })
    }

    #[inline(always)]
    pub fn leave(mut self, after: Option<impl After>, result: c_int) {
        guest::shielded(|| {
            self.record_leave();
            after.map(|after| after(&mut self.thread, result))
        });
    }

    // Not inlined, or there would be a copy in each of hundreds of wrappers.
    #[inline(never)]
    fn record_enter(&mut self, function: &Function, registers: Registers) {
        let Thread { events, sites, function: id, .. } = &mut *self.thread;
        events.catch_up();
        let ticks = events.read_clock();
        *id = function.id();
        events.timed(ticks, Event::Enter { function: *id, site: sites.site(registers) });
        self.is_open = true;
    }

    #[inline(never)]
    fn record_leave(&mut self) {
        if std::mem::take(&mut self.is_open) {
            let events = &mut self.thread.events;
            events.timed(events.read_clock(), Event::Leave);
        }
    }
}

impl Drop for Call {
    /// A call is still open here when the program's error handler has thrown an exception.
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_open {
            guest::shielded(|| self.record_leave());
        }
    }
}
