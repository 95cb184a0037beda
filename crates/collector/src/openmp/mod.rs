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

use crate::function::Function;
use crate::mailbox::Mailbox;
use crate::nesting::{self, Origin};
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
            let is_switched_on = calls.thread()?.gate.is_switched_on();
            if calls.is_in_loader(registers) {
                return None;
            }
            calls.close_abandoned(registers);
            calls.begin_parallel(&PARALLEL, Origin::Address(address), None);
            Some(Self { address, is_switched_on, members: Mailbox::new() })
        })?
    }

    /// On each other thread.
    fn join(&self) {
        nesting::with(|calls| {
            calls.end_share(None);
            let thread = calls.thread()?;
            let begin = |career: &RefCell<Option<Career>>| {
                career.borrow_mut().get_or_insert_with(|| Career::new(thread)).begin_share(self, thread)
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
            let ticks = calls.thread()?.events.read_clock();
            calls.end_parallel();
            Some(ticks)
        });
        self.members.receive(|members| {
            for ((worker, state), ticks) in members.zip(ended.flatten().into_iter().cycle()) {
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
}

/// What a worker keeps to itself.
struct Career {
    worker: Arc<Worker>,
    shares: u64,
    /// As its last team's starting thread was.
    was_switched_on: bool,
}

impl Career {
    fn new(thread: &Thread) -> Self {
        let (number, worker) = (thread.events.number(), Arc::new(Worker { state: BUSY.into() }));
        output::record(RankRecord::Worker { thread: number, idle_since: 0 });
        WORKERS.send(Watched { thread: number, worker: worker.clone(), seen: None, reported: None });
        Self { worker, shares: 0, was_switched_on: thread.gate.is_switched_on() }
    }

    fn begin_share(&mut self, team: &Team, thread: &mut Thread) -> Arc<Worker> {
        // Only changes are followed, so that the program can still switch a worker itself.
        if self.was_switched_on != team.is_switched_on {
            self.was_switched_on = team.is_switched_on;
            if team.is_switched_on { thread.resume() } else { thread.pause() }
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
