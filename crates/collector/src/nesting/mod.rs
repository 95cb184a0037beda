//! The calls that stay open while the program runs on: its instrumented functions, its own regions, and OpenMP's.
//!
//! Each thread keeps a stack of them, so that they nest in the trace whatever the program does. The stack is
//! kept before `MPI_Init` too, when its calls go into the thread's [`early`] log.

mod functions;
mod origin;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use functions::Functions;
pub use functions::{APPLICATION, user_function};
pub use origin::{Location, Origin};
use trace_format::{NO_SITE, Ticks};

use crate::early::{self, Early};
use crate::function::Function;
use crate::guest;
use crate::openmp::Worker;
use crate::sites::Registers;
use crate::thread::{Held, Thread};

/// Beyond this, begins with no end must be leaking.
const MOST_REGIONS: usize = 1 << 12;

thread_local! {
    static STACK: RefCell<Option<Stack>> = const { RefCell::new(None) };
}

/// Tells one of the regions that may overlap from the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scope {
    pub handle: i32,
    pub sequence: i32,
}

#[derive(Clone, Copy)]
enum Kind {
    /// At this address.
    Function(usize),
    /// One that has ended stays open until the calls within it have.
    Region {
        function: &'static Function,
        scope: Option<Scope>,
        has_ended: bool,
    },
    Parallel(&'static Function),
}

impl Kind {
    #[inline(always)]
    fn function(self, functions: &mut Functions) -> &'static Function {
        match self {
            Self::Function(address) => functions.at(address),
            Self::Region { function, .. } | Self::Parallel(function) => function,
        }
    }
}

#[derive(Clone, Copy)]
struct Open {
    kind: Kind,
    origin: Origin,
}

struct Stack {
    open: Vec<Open>,
    /// So many of them, from the outermost, have gone through the gate, or into the early log.
    entered: usize,
    regions: usize,
    refused_regions: u64,
    functions: Functions,
    /// While the outermost call is this thread's share of another thread's parallel region.
    worker: Option<Arc<Worker>>,
}

impl Stack {
    /// As many as there is room for.
    #[cold]
    fn log_all(&mut self) {
        while let Some(&Open { kind, origin }) = self.open.get(self.entered)
            && early::add(|| Early::enter(kind.function(&mut self.functions), origin))
        {
            self.entered += 1;
        }
    }
}

impl Drop for Stack {
    /// `pthread_exit` leaves functions without a word.
    fn drop(&mut self) {
        let left_open = if self.worker.is_none() { self.entered } else { 0 };
        guest::shielded(|| {
            if early::is_now() {
                (0..left_open).for_each(|_| early::leave(None));
            } else if let Some(mut thread) = (left_open > 0).then(Held::take).flatten() {
                (0..left_open).for_each(|_| thread.leave());
            }
            early::end_thread();
        });
    }
}

/// Ends the calls of this thread, whose state is about to go.
pub fn end_thread() {
    let _ = STACK.try_with(|stack| drop(stack.try_borrow_mut().ok().and_then(|mut stack| stack.take())));
}

pub struct Calls<'a> {
    stack: &'a mut Stack,
    /// `None` before the recording.
    thread: Option<&'a mut Thread>,
}

/// `None` within MPI or the collector, and after the recording.
#[inline(always)]
pub fn with<T>(work: impl FnOnce(&mut Calls<'_>) -> T) -> Option<T> {
    guest::shielded(|| {
        let mut thread = if early::is_now() { None } else { Some(Held::take()?) };
        with_thread(thread.as_deref_mut(), |calls| {
            calls.catch_up();
            work(calls)
        })
    })?
}

#[inline(always)]
fn with_thread<T>(thread: Option<&mut Thread>, work: impl FnOnce(&mut Calls<'_>) -> T) -> Option<T> {
    let work = |stack: &RefCell<Option<Stack>>| {
        let mut stack = stack.try_borrow_mut().ok()?;
        let stack = stack.get_or_insert_with(|| Stack {
            open: Vec::new(),
            entered: 0,
            regions: 0,
            refused_regions: 0,
            functions: Functions::of_this_thread(),
            worker: None,
        });
        Some(work(&mut Calls { stack, thread }))
    };
    STACK.try_with(work).ok()?
}

/// `MPI_Init` must not show within calls that are over.
pub fn before_init(registers: Registers) {
    with(|calls| calls.close_abandoned(registers));
}

/// Enters the calls that `MPI_Init` was made within, and that found no room in the log, at the time when it began.
pub fn start(thread: &mut Thread, ticks: Ticks) {
    with_thread(Some(thread), |calls| calls.enter_all(Some(ticks)));
}

/// An MPI call must not show within calls that are over.
#[inline(never)]
pub fn before_mpi_call(thread: &mut Thread, registers: Registers) {
    with_thread(Some(thread), |calls| {
        calls.catch_up();
        calls.close_abandoned(registers);
    });
}

impl Calls<'_> {
    /// `None` before the recording.
    pub fn thread(&mut self) -> Option<&mut Thread> {
        self.thread.as_deref_mut()
    }

    pub fn is_switched_on(&self) -> bool {
        self.thread
            .as_ref()
            .map_or_else(|| early::wish() != Some(false), |thread| thread.gate.is_switched_on())
    }

    pub fn switch(&mut self, is_on: bool) {
        match self.thread() {
            Some(thread) => thread.switch(is_on),
            None => early::switch(is_on),
        }
    }

    /// Returns whether there was room for it.
    pub fn begin_region(
        &mut self,
        function: &'static Function,
        origin: Origin,
        scope: Option<Scope>,
    ) -> bool {
        let has_room = self.stack.regions < MOST_REGIONS;
        if has_room {
            self.push(Kind::Region { function, scope, has_ended: false }, origin);
        } else if scope.is_none() {
            self.stack.refused_regions += 1;
        }
        has_room
    }

    /// Returns whether one was open.
    pub fn end_region(&mut self, wanted: Option<Scope>) -> bool {
        if wanted.is_none() && self.stack.refused_regions > 0 {
            self.stack.refused_regions -= 1;
            return true;
        }
        let is_wanted = |scope: Option<Scope>| match (scope, wanted) {
            // Without a number it is the latest.
            (Some(scope), Some(Scope { handle, sequence: 0 })) => scope.handle == handle,
            _ => scope == wanted,
        };
        let found = self.stack.open.iter_mut().rev().find_map(|open| match &mut open.kind {
            Kind::Region { scope, has_ended: has_ended @ false, .. } if is_wanted(*scope) => Some(has_ended),
            _ => None,
        });
        let was_open = found.map(|has_ended| *has_ended = true).is_some();
        self.pop_ended_regions();
        was_open
    }

    /// A worker's share ends by itself, once [`Worker::idle_since`] tells when.
    pub fn begin_parallel(
        &mut self,
        function: &'static Function,
        origin: Origin,
        worker: Option<Arc<Worker>>,
    ) {
        if worker.is_some() {
            self.stack.worker = worker;
        }
        self.push(Kind::Parallel(function), origin);
    }

    pub fn end_parallel(&mut self) {
        self.close_innermost(|kind| matches!(kind, Kind::Parallel(_)));
    }

    /// Ends a worker's share, and the regions that the program has left open in it.
    pub fn end_share(&mut self, ticks: Option<Ticks>) {
        if self.stack.worker.take().is_some() {
            while self.pop(ticks).is_some() {}
        }
    }

    #[inline(always)]
    fn catch_up(&mut self) {
        if let Some(ticks) = self.stack.worker.as_ref().and_then(|worker| worker.idle_since()) {
            self.end_share(Some(ticks));
        }
        if self.stack.entered < self.stack.open.len() {
            self.enter_all(None);
        }
    }

    /// Without a time, now.
    fn enter_all(&mut self, ticks: Option<Ticks>) {
        let Some(thread) = &mut self.thread else { return self.stack.log_all() };
        let Stack { open, entered, functions, .. } = self.stack;
        for Open { kind, origin } in &mut open[*entered..] {
            let function = kind.function(functions);
            let site = Cell::new(NO_SITE);
            let find_site = |sites: &mut _| {
                site.set(origin.site(sites));
                site.get()
            };
            match ticks {
                Some(ticks) => thread.enter_at(ticks, function, &find_site),
                None => thread.enter(function, find_site),
            }
            *origin = Origin::Site(site.get());
        }
        *entered = open.len();
        thread.has_open_calls = !open.is_empty();
    }

    fn push(&mut self, kind: Kind, mut origin: Origin) {
        if let (Origin::Stack(registers), None) = (origin, &self.thread) {
            origin = Origin::Address(self.stack.functions.caller(registers));
        }
        self.stack.regions += usize::from(matches!(kind, Kind::Region { .. }));
        self.stack.open.push(Open { kind, origin });
        self.enter_all(None);
    }

    /// Without a time, now.
    fn pop(&mut self, ticks: Option<Ticks>) -> Option<Open> {
        let open = self.stack.open.pop()?;
        match open.kind {
            Kind::Function(_) => self.stack.functions.pop(),
            Kind::Region { .. } => self.stack.regions -= 1,
            Kind::Parallel(_) => {}
        }
        let depth = self.stack.open.len();
        let was_entered = self.stack.entered > depth;
        self.stack.entered = self.stack.entered.min(depth);
        match self.thread() {
            _ if !was_entered => {}
            Some(thread) => {
                thread.leave_at(ticks.unwrap_or_else(|| thread.events.read_clock()));
                thread.has_open_calls = depth > 0;
            }
            None => early::leave(ticks),
        }
        Some(open)
    }

    fn pop_ended_regions(&mut self) {
        while let Some(Open { kind: Kind::Region { has_ended: true, .. }, .. }) = self.stack.open.last() {
            self.pop(None);
        }
    }

    /// Closes the calls within it too. Regions that the program has not ended go on outside it.
    fn close_innermost(&mut self, is_wanted: impl Fn(Kind) -> bool) {
        let Some(depth) = self.stack.open.iter().rposition(|open| is_wanted(open.kind)) else { return };
        let mut going_on = Vec::new();
        for _ in depth..self.stack.open.len() {
            going_on.extend(
                self.pop(None).filter(|open| matches!(open.kind, Kind::Region { has_ended: false, .. })),
            );
        }
        self.pop_ended_regions();
        going_on.into_iter().rev().for_each(|open| self.push(open.kind, open.origin));
    }
}
