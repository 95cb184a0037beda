//! OpenMP's parallel regions, on the thread that starts one and on each of its workers.
//!
//! No runtime tells a worker in time that its region is over, and it may run tasks until the very end. So the
//! starting thread tells each [`Worker`] when that was, and the worker records it with its next event. For its
//! last region, that is left to [`report_idle_workers`].

mod gomp;
mod ompt;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub use ompt::check_tool;
use trace_format::{Class, RankRecord, Ticks};

use crate::clock::Clock;
use crate::early::{self, Early};
use crate::function::Function;
use crate::mailbox::Mailbox;
use crate::nesting::{self, Calls, Origin};
use crate::output;
use crate::sites::Registers;
use crate::thread::Thread;

static PARALLEL: Function = Function::new("OpenMP parallel", "OpenMP", Class::OpenMp);
static WORKERS: Mailbox<Watched> = Mailbox::new();

/// In a worker's state, with the number of its shares so far.
const BUSY: u64 = 1 << 63;

thread_local! {
    /// This thread is starting a region through GCC's interface, which LLVM's runtime offers too.
    static IS_IN_GOMP: Cell<bool> = const { Cell::new(false) };
    static CAREER: RefCell<Option<Career>> = const { RefCell::new(None) };
}

/// One run of a parallel region.
struct Team {
    /// Just past an instruction of the directive's line.
    address: usize,
    /// On the starting thread.
    is_switched_on: bool,
    /// Each with its state, since it may have joined another team by the time that this one's end is told.
    members: Mailbox<(Arc<Worker>, u64)>,
}

impl Team {
    /// On the starting thread. `None` if the region is not recorded.
    fn start(address: usize) -> Option<Self> {
        let registers = Registers::here();
        nesting::with(|calls| {
            let is_switched_on = calls.is_switched_on();
            calls.close_abandoned(registers);
            calls.begin_parallel(&PARALLEL, Origin::Address(address), None);
            Self { address, is_switched_on, members: Mailbox::new() }
        })
    }

    /// On each other thread.
    fn join(&self) {
        nesting::with(|calls| {
            calls.end_share(None);
            let begin = |career: &RefCell<Option<Career>>| {
                career.borrow_mut().get_or_insert_with(|| Career::new(calls)).begin_share(self, calls)
            };
            let worker = CAREER.try_with(begin).ok()?;
            calls.begin_parallel(&PARALLEL, Origin::Address(self.address), Some(worker));
            Some(())
        });
    }
}

impl Drop for Team {
    /// On the starting thread, once all have finished.
    fn drop(&mut self) {
        let ended = nesting::with(|calls| {
            let ticks =
                calls.thread().map_or_else(|| Clock::choose().now(), |thread| thread.events.read_clock());
            calls.end_parallel();
            ticks
        });
        self.members.receive(|members| {
            for ((worker, state), ticks) in members.zip(ended.into_iter().cycle()) {
                let _ = worker.state.compare_exchange(*state, ticks, Relaxed, Relaxed);
            }
        });
        self.members.free_spent();
    }
}

/// What other threads see of a worker.
pub struct Worker {
    /// When its last region ended, unless it is [`BUSY`].
    state: AtomicU64,
}

impl Worker {
    #[inline]
    pub fn idle_since(&self) -> Option<Ticks> {
        Some(self.state.load(Relaxed)).filter(|state| state & BUSY == 0)
    }

    /// Tells the trace that this is the worker's thread.
    pub fn announce(self: Arc<Self>, thread: &Thread) {
        let thread = thread.events.number();
        output::record(RankRecord::Worker { thread, idle_since: 0 });
        WORKERS.send(Watched { thread, worker: self, seen: None, reported: None });
    }
}

/// What a worker keeps to itself.
struct Career {
    worker: Arc<Worker>,
    is_announced: bool,
    /// Its shares so far came before the recording.
    is_early: bool,
    shares: u64,
    /// As its last team's starting thread was.
    was_switched_on: bool,
}

impl Career {
    fn new(calls: &Calls<'_>) -> Self {
        let worker = Arc::new(Worker { state: BUSY.into() });
        Self {
            worker,
            is_announced: false,
            is_early: true,
            shares: 0,
            was_switched_on: calls.is_switched_on(),
        }
    }

    fn begin_share(&mut self, team: &Team, calls: &mut Calls<'_>) -> Arc<Worker> {
        self.is_announced = self.is_announced
            || match calls.thread() {
                Some(thread) => {
                    self.worker.clone().announce(thread);
                    true
                }
                None => early::add(|| Early::Worker(self.worker.clone())),
            };
        // `PROCESS` has had its say since.
        if self.is_early && calls.thread().is_some() {
            (self.is_early, self.was_switched_on) = (false, calls.is_switched_on());
        }
        // Only changes are followed, so that the program can still switch a worker itself.
        if self.was_switched_on != team.is_switched_on {
            self.was_switched_on = team.is_switched_on;
            calls.switch(team.is_switched_on);
        }
        self.shares += 1;
        self.worker.state.store(BUSY | self.shares, Relaxed);
        team.members.send((self.worker.clone(), BUSY | self.shares));
        self.worker.clone()
    }
}

/// What the background thread keeps of a worker.
struct Watched {
    thread: u32,
    worker: Arc<Worker>,
    seen: Option<Ticks>,
    reported: Option<Ticks>,
}

/// For the background thread. Before the end, only workers that were idle at the last look too are reported.
pub fn report_idle_workers(is_end: bool, mut report: impl FnMut(RankRecord)) {
    WORKERS.retain(|Watched { thread, worker, seen, reported }| {
        let has_exited = Arc::strong_count(worker) == 1;
        let now = worker.idle_since();
        if let Some(idle_since) = now.filter(|_| now != *reported && (is_end || has_exited || now == *seen)) {
            report(RankRecord::Worker { thread: *thread, idle_since });
            *reported = now;
        }
        *seen = now;
        !has_exited
    });
}
