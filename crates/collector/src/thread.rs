//! What the collector keeps for each of the program's threads.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use trace_format::{Class, Event, NO_SITE, Post, Posting, Ticks};

use crate::budget::{self, Share};
use crate::checking::datatypes::Noted;
use crate::clock::Clock;
use crate::function::Function;
use crate::gate::Gate;
use crate::mpi::{Key, Mpi, callers};
use crate::session::{self, Session};
use crate::signals::SignalStack;
use crate::stream;
use crate::watchdog::Activity;
use crate::{communicators, early, guest, lending, nesting, output, sites};

static WRITING: Function = Function::new("Writing the trace", "Collector", Class::Overhead);

pub struct Thread {
    pub mpi: &'static Mpi,
    pub events: Recorder,
    pub gate: Gate,
    /// Some of those that [`nesting`](crate::nesting) keeps.
    pub has_open_calls: bool,
    pub activity: Arc<Activity>,
    /// The number of the function of the current call.
    pub function: u32,
    /// That of its site.
    pub site: u32,
    /// Present in a run with checking.
    pub datatypes: Option<Box<Noted>>,
    pub sites: sites::Cache,
    pub communicators: communicators::Cache,
    pub callers: callers::Cache,
    /// Room for the statuses that the program declines.
    pub spare_statuses: Vec<u64>,
    /// The requests given to the current call, which overwrites those that it completes.
    pub requests: Vec<Key>,
    _signal_stack: Option<SignalStack>,
}

/// The one way into a thread's stream. Calls get there through [`Thread::enter`] and [`Thread::leave`].
pub struct Recorder {
    thread: u32,
    clock: Clock,
    stream: stream::Writer,
    /// The time of the last timed event.
    now: Ticks,
    /// How many operations were posted at that time.
    posts: u32,
    /// The background thread is not keeping up.
    is_behind: bool,
    /// When the thread had to write the trace itself, until that can be shown.
    past_write: Option<Range<Ticks>>,
    /// The gate has nothing to do.
    pub is_plain: bool,
    /// The latest call's enter was not written.
    pub is_muted: bool,
    /// Nor was its leave, and nothing timed since.
    pub lacks_time: bool,
}

impl Recorder {
    /// The thread's number in its rank.
    pub fn number(&self) -> u32 {
        self.thread
    }

    #[inline(always)]
    pub fn read_clock(&self) -> Ticks {
        self.clock.now()
    }

    /// That of the last timed event.
    pub fn last_time(&self) -> Ticks {
        self.now
    }

    /// A time that follows all that the thread has recorded.
    pub fn next_time(&self) -> Ticks {
        self.read_clock().max(self.now + 1)
    }

    /// Records an event that carries a time, past the gate. Times rise strictly, because they name postings.
    #[inline(always)]
    pub fn timed(&mut self, ticks: Ticks, event: Event) {
        (self.now, self.posts) = (ticks.max(self.now + 1), 0);
        self.push(event);
    }

    /// Records more about the latest call, unless that was left out.
    #[inline(always)]
    pub fn untimed(&mut self, event: Event) {
        if !self.is_muted {
            self.push(event);
        }
    }

    /// Records the end of an operation whose start was recorded, even if the call that ends it is not.
    #[inline(always)]
    pub fn ending(&mut self, event: Event) {
        if self.is_muted && self.lacks_time {
            self.supply_time();
        }
        self.push(event);
    }

    #[cold]
    fn supply_time(&mut self) {
        self.lacks_time = false;
        self.timed(self.read_clock(), Event::Alive);
    }

    /// Records an event without a time, past the gate.
    #[inline(always)]
    pub fn push(&mut self, event: Event) {
        if !self.stream.has_room() {
            self.next_chunk();
        }
        self.stream.push(self.now, event);
    }

    /// Records the start of an operation.
    #[inline(always)]
    pub fn post(&mut self, blocking: bool, event: impl FnOnce(Post) -> Event) -> Posting {
        let index = self.posts;
        self.posts += 1;
        self.push(event(Post { index, blocking }));
        Posting { thread: self.thread, ticks: self.now, index }
    }

    pub fn is_behind(&self) -> bool {
        self.is_behind || self.past_write.is_some()
    }

    /// Makes room, however long the disk takes.
    #[cold]
    pub fn write(&mut self) {
        let start = self.past_write.take().map_or_else(|| self.read_clock(), |earlier| earlier.start);
        if session::get().is_some_and(|session| session.settings.overwrite) {
            while self.stream.free_chunks() == 0 && output::is_working() {
                output::wake();
                std::thread::sleep(Duration::from_micros(50));
            }
        } else {
            output::flush();
        }
        (self.past_write, self.is_behind) = (Some(start..self.read_clock()), false);
    }

    /// Between the events of calls, where a wait for the disk can be shown as what it is.
    pub fn show_past_write(&mut self, is_recording: bool) {
        if let Some(write) = self.past_write.take().filter(|_| is_recording) {
            self.timed(write.start, Event::Enter { function: WRITING.id(), site: NO_SITE });
            self.timed(write.end, Event::Leave);
        }
    }

    /// For events of the past, among which a wait of the present has no place.
    pub fn forget_past_write(&mut self) {
        self.past_write = None;
    }

    #[cold]
    fn next_chunk(&mut self) {
        let has_waited = !self.stream.next_chunk();
        if has_waited {
            self.write();
            self.stream.next_chunk();
        }
        self.is_behind = has_waited || self.stream.free_chunks() == 0;
        self.is_plain &= !self.is_behind;
        output::wake();
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        output::note_end_of_stream();
    }
}

thread_local! {
    /// Null before the thread's first call, and [`TAKEN`] while the collector or MPI is at work on it.
    static SLOT: Cell<*mut Thread> = const { Cell::new(ptr::null_mut()) };
}

const TAKEN: *mut Thread = ptr::dangling_mut();

/// Whether MPI or the collector is at work on this thread, or the thread is not recorded.
pub fn is_in_call() -> bool {
    SLOT.get() == TAKEN
}

/// The calling thread's state. While it is held, further calls on the thread pass through unrecorded: they
/// are the library's own.
pub struct Held {
    thread: NonNull<Thread>,
    /// `None` if the state is [lent](lending).
    slot: Option<NonNull<Cell<*mut Thread>>>,
}

impl Held {
    /// `None` within another call, while nothing is being recorded, and on a thread that has found no room.
    #[inline(always)]
    pub fn take() -> Option<Self> {
        if session::is_recording() { Self::take_or_create() } else { None }
    }

    /// For an MPI call, whose messages must be counted on any thread. MPI itself is only called between
    /// [`step_aside`](Self::step_aside) and [`come_back`](Self::come_back), and the state is not used then.
    #[inline(always)]
    pub fn take_or_borrow() -> Option<Self> {
        Self::take().or_else(|| Some(Self { thread: lending::borrow()?, slot: None }))
    }

    /// Works before the recording starts, so that the thread that starts it can become thread 0.
    #[inline(always)]
    pub fn take_or_create() -> Option<Self> {
        SLOT.with(|slot| {
            let thread = match slot.replace(TAKEN) {
                TAKEN => return None,
                thread => NonNull::new(thread).or_else(create)?,
            };
            Some(Self { thread, slot: Some(slot.into()) })
        })
    }

    #[inline(always)]
    pub fn step_aside(&mut self) {
        if self.slot.is_none() {
            lending::step_aside();
        }
    }

    #[inline(always)]
    pub fn come_back(&mut self) {
        if self.slot.is_none() {
            lending::come_back();
        }
    }
}

impl Drop for Held {
    #[inline(always)]
    fn drop(&mut self) {
        match self.slot {
            // SAFETY: the slot outlives every call on its thread.
            Some(slot) => unsafe { slot.as_ref().set(self.thread.as_ptr()) },
            None => lending::give_back(),
        }
    }
}

impl Deref for Held {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        // SAFETY: it is a live box that the slot no longer has, or this thread has the lender's lock.
        unsafe { self.thread.as_ref() }
    }
}

impl DerefMut for Held {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Thread {
        // SAFETY: as above.
        unsafe { self.thread.as_mut() }
    }
}

/// The state of a thread that is not the calling one. It walks no stack.
pub struct Unbound(pub Box<Thread>);

// SAFETY: it has no signal stack, and its stream's writer is used by one thread at a time.
unsafe impl Send for Unbound {}

impl Unbound {
    pub fn new(session: &'static Session, share: Share) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let &Session { ref mpi, ref settings, clock, .. } = session;
        let thread = COUNT.fetch_add(1, Relaxed);
        Self(Box::new(Thread {
            mpi,
            function: 0,
            site: NO_SITE,
            datatypes: settings.checks.then(Box::default),
            events: Recorder {
                thread,
                clock,
                stream: output::open_stream(thread, share, settings),
                now: 0,
                posts: 0,
                is_behind: false,
                past_write: None,
                is_plain: false,
                is_muted: false,
                lacks_time: false,
            },
            gate: Gate::new(session),
            has_open_calls: false,
            activity: Activity::of_others(),
            sites: sites::Cache::new(settings.depth),
            communicators: communicators::Cache::default(),
            callers: callers::Cache::default(),
            spare_statuses: Vec::new(),
            requests: Vec::new(),
            _signal_stack: None,
        }))
    }

    /// `None` if the memory is spent.
    pub fn within_budget(session: &'static Session) -> Option<Self> {
        let share = output::find_share(&session.settings);
        if share.is_none() {
            lending::open(session);
        }
        Some(Self::new(session, share?))
    }

    /// Makes it the calling thread's.
    fn bind(self) -> Box<Thread> {
        let Self(mut thread) = self;
        thread.activity = Activity::of_this_thread();
        thread.sites.move_here();
        thread.gate.forget_sites();
        thread._signal_stack = SignalStack::provide();
        thread
    }
}

#[cold]
fn create() -> Option<NonNull<Thread>> {
    let session = session::get()?;
    guest::shielded(|| {
        let Some(thread) = early::claim(session) else {
            budget::limit_caches(false);
            lending::enrol();
            return None;
        };
        release_at_thread_exit();
        if thread.0.events.number() != 0 {
            budget::limit_caches(true);
        }
        Some(Box::leak(thread.bind()).into())
    })?
}

/// Uses a POSIX key, which unlike a thread-local works again if a later destructor calls MPI.
fn release_at_thread_exit() {
    unsafe extern "C" fn release(_: *mut c_void) {
        guest::shielded(nesting::end_thread);
        budget::release_caches();
        let thread = SLOT.replace(ptr::null_mut());
        if !thread.is_null() && thread != TAKEN {
            // SAFETY: `Held::drop` put a box there, and the slot no longer has it.
            drop(unsafe { Box::from_raw(thread) });
        }
    }
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is live, and the library that holds `release` is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0).then_some(key)
    });
    if let Some(key) = *KEY {
        // SAFETY: the key exists. Its value only has to be other than null.
        unsafe { libc::pthread_setspecific(key, ptr::dangling()) };
    }
}
