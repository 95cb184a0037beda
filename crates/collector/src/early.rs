//! What the program's threads do before `MPI_Init`. There is no trace yet, and may never be one, so each keeps a
//! log in memory that is replayed when the recording starts. What finds no room there becomes a gap.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, mem};

use trace_format::{ClockReading, Event, Omission, RankRecord, Ticks};

use crate::clock::Clock;
use crate::function::Function;
use crate::gate::State;
use crate::loader::Object;
use crate::nesting::{Location, Origin};
use crate::openmp::Worker;
use crate::session::{self, Session};
use crate::settings::Settings;
use crate::thread::{Thread, Unbound};
use crate::{budget, guest, output};

/// The logs may take this part of the memory limit, which the buffers have no use for yet.
const PART_OF_BUDGET: usize = 8;
const BLOCK_EVENTS: usize = 128;

static IS_OVER: AtomicBool = AtomicBool::new(false);
static FIRST: OnceLock<ClockReading> = OnceLock::new();
static FREE_BLOCKS: AtomicUsize = AtomicUsize::new(0);
static LOGS: Mutex<Vec<&Mutex<Log>>> = Mutex::new(Vec::new());
/// When a thread first found no room for a log at all.
static FIRST_UNLOGGED: AtomicU64 = AtomicU64::new(Ticks::MAX);

thread_local! {
    static LOG: Cell<Option<&'static Mutex<Log>>> = const { Cell::new(None) };
    static WISH: Cell<Option<bool>> = const { Cell::new(None) };
    static IS_IN_INIT: Cell<bool> = const { Cell::new(false) };
}

pub enum Early {
    /// From that address, or 0.
    Enter(&'static Function, usize),
    EnterAtLine(&'static Function, &'static Location),
    Leave,
    Sample {
        counter: u32,
        value: f64,
    },
    Switch(bool),
    /// The thread is one of OpenMP's.
    Worker(Arc<Worker>),
}

impl Early {
    pub fn enter(function: &'static Function, origin: Origin) -> Self {
        match origin {
            Origin::Line(location) => Self::EnterAtLine(function, location),
            Origin::Address(address) => Self::Enter(function, address),
            Origin::Stack(_) | Origin::Site(_) => Self::Enter(function, 0),
        }
    }
}

#[derive(Default)]
struct Log {
    blocks: Vec<Vec<(Ticks, Early)>>,
    is_full: bool,
    gap: Option<Gap>,
    /// What it was replayed into, until its own thread comes for that.
    replayed: Option<Unbound>,
    is_claimed: bool,
    has_ended: bool,
}

struct Gap {
    from: Ticks,
    to: Ticks,
    /// How many of the logged calls ended within it.
    leaves: usize,
}

/// Whether the recording is yet to start.
#[inline(always)]
pub fn is_now() -> bool {
    !session::is_recording() && !IS_OVER.load(SeqCst)
}

/// No later than the first event.
pub fn first_reading() -> Option<ClockReading> {
    FIRST.get().copied()
}

/// What this thread does from now on is MPI's doing.
pub fn begin_init() {
    IS_IN_INIT.set(true);
}

/// Whether this thread last asked for the recording to be on or off.
pub fn wish() -> Option<bool> {
    WISH.get()
}

pub fn switch(is_on: bool) {
    WISH.set(Some(is_on));
    add(|| Early::Switch(is_on));
}

/// Ends a call whose enter was kept. Without a time, now.
pub fn leave(ticks: Option<Ticks>) {
    log(ticks, true, || Early::Leave);
}

/// Returns whether it was kept.
pub fn add(event: impl FnOnce() -> Early) -> bool {
    log(None, false, event)
}

#[cold]
fn log(mut ticks: Option<Ticks>, is_leave: bool, event: impl FnOnce() -> Early) -> bool {
    if IS_IN_INIT.get() {
        return false;
    }
    FIRST.get_or_init(|| {
        let bytes = budget::total(&Settings::read(env::vars_os())) / PART_OF_BUDGET;
        FREE_BLOCKS.store((bytes / BLOCK_EVENTS / size_of::<(Ticks, Early)>()).max(1), SeqCst);
        let reading = Clock::choose().reading();
        ticks = Some(reading.ticks);
        reading
    });
    let ticks = ticks.unwrap_or_else(|| Clock::choose().now());
    let Some(log) = LOG.get().or_else(open_log) else {
        FIRST_UNLOGGED.fetch_min(ticks, SeqCst);
        return false;
    };
    let mut log = guest::lock(log);
    if !log.is_full && log.blocks.last().is_none_or(|block| block.len() == BLOCK_EVENTS) {
        match new_block() {
            Some(block) => log.blocks.push(block),
            None => log.is_full = true,
        }
    }
    if log.is_full {
        let gap = log.gap.get_or_insert(Gap { from: ticks, to: ticks, leaves: 0 });
        (gap.to, gap.leaves) = (ticks, gap.leaves + usize::from(is_leave));
    } else if let Some(block) = log.blocks.last_mut() {
        block.push((ticks, event()));
    }
    !log.is_full
}

fn new_block() -> Option<Vec<(Ticks, Early)>> {
    FREE_BLOCKS.fetch_update(SeqCst, SeqCst, |free| free.checked_sub(1)).ok()?;
    Some(Vec::with_capacity(BLOCK_EVENTS))
}

fn open_log() -> Option<&'static Mutex<Log>> {
    let log = &*Box::leak(Box::new(Mutex::new(Log { blocks: vec![new_block()?], ..Log::default() })));
    guest::lock(&LOGS).push(log);
    LOG.set(Some(log));
    Some(log)
}

fn logs() -> Vec<&'static Mutex<Log>> {
    guest::lock(&LOGS).clone()
}

/// Another library may take the addresses of this one, which has been unloaded.
pub fn forget_lines_in(object: &Object) {
    for log in logs() {
        for (_, event) in guest::lock(log).blocks.iter_mut().flatten() {
            if let Early::Enter(_, address) = event
                && object.contains(*address)
            {
                *address = 0;
            }
        }
    }
}

pub fn end_thread() {
    if let Some(log) = LOG.take() {
        let mut log = guest::lock(log);
        (log.has_ended, log.replayed) = (true, None);
    }
}

/// A state for the calling thread, with its log replayed. `None` if the memory is spent.
pub fn claim(session: &'static Session) -> Option<Unbound> {
    // The thread that starts the recording has to do that first.
    let Some(log) = session::is_recording().then(|| LOG.take()).flatten() else {
        return Unbound::within_budget(session);
    };
    let mut log = guest::lock(log);
    log.is_claimed = true;
    let mut thread = log.replayed.take().or_else(|| Unbound::within_budget(session))?;
    log.replay(&mut thread.0, session.init_ticks);
    thread.0.has_open_calls = true;
    Some(thread)
}

/// On the thread that starts the recording, which begins at `start`.
pub fn replay_own(session: &Session, thread: &mut Thread, start: Ticks) {
    if start < session.init_ticks {
        thread.state_at(start);
    }
    if let Some(log) = LOG.take() {
        let mut log = guest::lock(log);
        log.is_claimed = true;
        log.replay(thread, session.init_ticks);
        // `MPI_Init` is recorded whatever the program has asked for.
        thread.switch_at(session.init_ticks, session.plan.is_on());
    }
    let ticks = FIRST_UNLOGGED.load(SeqCst);
    if ticks != Ticks::MAX && session.plan.is_on() && session.plan.records_at(ticks) {
        report(thread, ticks);
    }
}

/// They may have ended, or may never call us again.
pub fn replay_others(session: &'static Session) {
    for log in logs() {
        let mut log = guest::lock(log);
        if !log.is_claimed
            && let Some(mut thread) = Unbound::within_budget(session)
        {
            let (init_ticks, has_ended) = (session.init_ticks, log.has_ended);
            log.replay(&mut thread.0, if has_ended { 0 } else { init_ticks });
            log.replayed = (!has_ended).then_some(thread);
        }
    }
}

/// The recording has started, or never will.
pub fn end() {
    IS_OVER.store(true, SeqCst);
    if !session::is_recording() {
        logs().into_iter().for_each(|log| guest::lock(log).blocks = Vec::new());
    }
}

impl Log {
    /// A gap lasts at least until `gap_end`, since the calls that began in it are not entered before.
    fn replay(&mut self, thread: &mut Thread, mut gap_end: Ticks) {
        for (ticks, event) in mem::take(&mut self.blocks).into_iter().flatten() {
            match event {
                Early::Enter(function, address) => {
                    thread.enter_at(ticks, function, &|sites| sites.site_at(address))
                }
                Early::EnterAtLine(function, location) => {
                    thread.enter_at(ticks, function, &|sites| Origin::Line(location).site(sites))
                }
                Early::Leave => thread.leave_at(ticks),
                Early::Sample { counter, value } if thread.state_at(ticks) == State::Recording => {
                    thread.events.timed(ticks, Event::Sample { counter, value })
                }
                Early::Sample { .. } => {}
                Early::Switch(is_on) => thread.switch_at(ticks, is_on),
                Early::Worker(worker) => {
                    worker.announce(thread);
                    // Its last share ends at a time that is told later, and must follow its last event.
                    gap_end = 0;
                }
            }
            thread.events.forget_past_write();
        }
        if let Some(Gap { from, to, leaves }) = self.gap.take() {
            if thread.state_at(from) == State::Recording {
                report(thread, from);
            }
            let was_on = thread.gate.is_switched_on();
            thread.switch_at(from, false);
            for _ in 0..leaves {
                thread.events.forget_past_write();
                thread.leave_at(from);
            }
            thread.switch_at(to.max(gap_end), was_on);
            thread.events.forget_past_write();
        }
    }
}

fn report(thread: &Thread, ticks: Ticks) {
    let (thread, what) = (thread.events.number(), Omission::EventsBeforeInit);
    output::record(RankRecord::Omitted { thread, ticks, what });
}
