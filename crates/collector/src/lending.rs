//! Threads for which the memory limit has no room go unrecorded. Their MPI calls still move requests, collectives
//! and messages along, so they borrow one state in turn, which counts those as it would on a rank that is off.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, OnceLock};

use trace_format::{Definition, Omission, RankRecord};

use crate::budget::Share;
use crate::gate::OpenCall;
use crate::mpi::Key;
use crate::session::{self, Session};
use crate::thread::{Thread, Unbound};
use crate::{guest, output};

static LENDER: OnceLock<Mutex<Lender>> = OnceLock::new();

struct Lender {
    thread: NonNull<Thread>,
    /// Of calls that are over.
    spares: Vec<Luggage>,
}

// SAFETY: the state is an `Unbound`, and is used only under the lock.
unsafe impl Send for Lender {}

/// What belongs to one call, and stays with it while others have the state.
#[derive(Default)]
struct Luggage {
    function: u32,
    statuses: Vec<u64>,
    requests: Vec<Key>,
    open: Vec<OpenCall>,
}

impl Lender {
    fn swap(&mut self, luggage: &mut Luggage) {
        // SAFETY: this thread has the lock, and no reference from its `Held` is in use.
        let thread = unsafe { self.thread.as_mut() };
        mem::swap(&mut thread.function, &mut luggage.function);
        mem::swap(&mut thread.spare_statuses, &mut luggage.statuses);
        mem::swap(&mut thread.requests, &mut luggage.requests);
        thread.gate.swap_open_calls(&mut luggage.open);
    }
}

struct Borrower {
    is_enrolled: bool,
    /// Present within a call.
    luggage: Option<Luggage>,
    lock: Option<MutexGuard<'static, Lender>>,
}

thread_local! {
    /// Between calls it has nothing to drop, and takes no memory from the heap.
    static BORROWER: RefCell<ManuallyDrop<Borrower>> =
        const { RefCell::new(ManuallyDrop::new(Borrower { is_enrolled: false, luggage: None, lock: None })) };
}

/// A thread has found no room.
pub fn open(session: &'static Session) {
    LENDER.get_or_init(|| {
        let Unbound(mut thread) = Unbound::new(session, Share::of_last_resort());
        let (number, ticks) = (thread.events.number(), thread.events.read_clock());
        thread.stop_for_good(ticks);
        output::define(Definition::Thread { id: number, name: "Unrecorded threads".into() });
        if session.plan.may_record() {
            output::record(RankRecord::Omitted { thread: number, ticks, what: Omission::Threads });
            guest::say(format_args!(
                "rank {} has more threads than MEM-MAXBLOCKS has room for; the rest are not recorded",
                session.rank
            ));
        }
        Mutex::new(Lender { thread: Box::leak(thread).into(), spares: Vec::new() })
    });
}

/// The calling thread is one of those.
pub fn enrol() {
    with(|borrower| borrower.is_enrolled = true);
}

/// `None` in a signal handler that has interrupted this.
fn with<T>(work: impl FnOnce(&mut Borrower) -> T) -> Option<T> {
    guest::shielded(|| BORROWER.with(|borrower| Some(work(&mut **borrower.try_borrow_mut().ok()?))))?
}

/// Begins a call, unless the thread is not enrolled or is within another.
#[inline(never)]
pub fn borrow() -> Option<NonNull<Thread>> {
    let lender = LENDER.get().filter(|_| session::is_recording())?;
    with(|borrower| {
        (borrower.is_enrolled && borrower.luggage.is_none()).then_some(())?;
        let lender = borrower.lock.insert(guest::lock(lender));
        let luggage = borrower.luggage.insert(lender.spares.pop().unwrap_or_default());
        lender.swap(luggage);
        Some(lender.thread)
    })?
}

/// Lets others have the state, since MPI may wait for them.
#[cold]
pub fn step_aside() {
    with(|borrower| {
        if let (Some(mut lender), Some(luggage)) = (borrower.lock.take(), &mut borrower.luggage) {
            lender.swap(luggage);
        }
    });
}

#[cold]
pub fn come_back() {
    with(|borrower| {
        if let (None, Some(lender), Some(luggage)) = (&borrower.lock, LENDER.get(), &mut borrower.luggage) {
            borrower.lock.insert(guest::lock(lender)).swap(luggage);
        }
    });
}

/// Ends the call.
#[cold]
pub fn give_back() {
    come_back();
    with(|borrower| {
        if let (Some(mut lender), Some(mut luggage)) = (borrower.lock.take(), borrower.luggage.take()) {
            lender.swap(&mut luggage);
            lender.spares.push(luggage);
        }
    });
}
