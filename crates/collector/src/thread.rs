//! What the collector keeps for each of the program's threads.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use trace_format::{Class, Event, NO_SITE, Post, Posting, Ticks};

use crate::clock::Clock;
use crate::function::Function;
use crate::gate::Gate;
use crate::mpi::{Key, Mpi, callers};
use crate::session::{self, Session};
use crate::signals::SignalStack;
use crate::stream;
use crate::watchdog::Activity;
use crate::{communicators, guest, output, sites};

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

thread_local! {
    /// Null before the thread's first call, and [`TAKEN`] while the collector or MPI is at work on it.
    static SLOT: Cell<*mut Thread> = const { Cell::new(ptr::null_mut()) };
}

const TAKEN: *mut Thread = ptr::dangling_mut();

/// The calling thread's state. While it is held, further calls on the thread pass through unrecorded: they
/// are the library's own.
pub struct Held {
    thread: ManuallyDrop<Box<Thread>>,
    slot: NonNull<Cell<*mut Thread>>,
}

impl Held {
    /// `None` within another call, and while nothing is being recorded.
    #[inline(always)]
    pub fn take() -> Option<Self> {
        if session::is_recording() { Self::take_or_create() } else { None }
    }

    /// Works before the recording starts, so that the thread that starts it can become thread 0.
    #[inline(always)]
    pub fn take_or_create() -> Option<Self> {
        SLOT.with(|slot| {
            let thread = match slot.replace(TAKEN) {
                TAKEN => return None,
                unused if unused.is_null() => create()?,
                // SAFETY: `drop` below put a box there, and the slot no longer has it.
                thread => unsafe { Box::from_raw(thread) },
            };
            Some(Self { thread: ManuallyDrop::new(thread), slot: slot.into() })
        })
    }
}

impl Drop for Held {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the box is not used again, and the slot outlives every call on its thread.
        unsafe { self.slot.as_ref().set(Box::into_raw(ManuallyDrop::take(&mut self.thread))) };
    }
}

impl Deref for Held {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        &self.thread
    }
}

impl DerefMut for Held {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Thread {
        &mut self.thread
    }
}

#[cold]
fn create() -> Option<Box<Thread>> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let session @ &Session { ref mpi, ref settings, clock, .. } = session::get()?;
    guest::shielded(|| {
        release_at_thread_exit();
        let thread = COUNT.fetch_add(1, Relaxed);
        let stream = output::open_stream(thread, settings);
        Box::new(Thread {
            mpi,
            function: 0,
            events: Recorder {
                thread,
                clock,
                stream,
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
            activity: Activity::of_this_thread(),
            sites: sites::Cache::new(settings.depth),
            communicators: communicators::Cache::default(),
            callers: callers::Cache::default(),
            spare_statuses: Vec::new(),
            requests: Vec::new(),
            _signal_stack: SignalStack::provide(),
        })
    })
}

/// Uses a POSIX key, because Rust's own destructors also run on the main thread at `exit`, before static
/// destructors that may still call MPI.
fn release_at_thread_exit() {
    unsafe extern "C" fn release(_: *mut c_void) {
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
