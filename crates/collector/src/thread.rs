//! What the collector keeps for each of the program's threads.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use trace_format::{Class, Event, NO_SITE, Post, Posting, Ticks};

use crate::clock::Clock;
use crate::function::Function;
use crate::mpi::{Key, Mpi};
use crate::session::{self, Session};
use crate::stream::{self, Capacity};
use crate::{communicators, guest, output, sites};

const CHUNK_BYTES: usize = 256 << 10;
const MAIN_CAPACITY: Capacity = Capacity { chunks: 16, chunk_bytes: CHUNK_BYTES };
const OTHER_CAPACITY: Capacity = Capacity { chunks: 4, chunk_bytes: CHUNK_BYTES / 2 };

static WRITING: Function = Function::new("Writing the trace", "Collector", Class::Overhead);

pub struct Thread {
    pub mpi: &'static Mpi,
    pub events: Recorder,
    /// The number of the function of the current call.
    pub function: u32,
    pub sites: sites::Cache,
    pub communicators: communicators::Cache,
    /// Room for the statuses that the program declines.
    pub spare_statuses: Vec<u64>,
    /// The requests given to the current call, which overwrites those that it completes.
    pub requests: Vec<Key>,
}

/// The one way into a thread's stream.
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
}

impl Recorder {
    #[inline(always)]
    pub fn read_clock(&self) -> Ticks {
        self.clock.now()
    }

    /// Records an event that carries a time. Times rise strictly, because they name postings.
    #[inline(always)]
    pub fn timed(&mut self, ticks: Ticks, event: Event) {
        (self.now, self.posts) = (ticks.max(self.now + 1), 0);
        self.untimed(event);
    }

    #[inline(always)]
    pub fn untimed(&mut self, event: Event) {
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
        self.untimed(event(Post { index, blocking }));
        Posting { thread: self.thread, ticks: self.now, index }
    }

    /// Between calls, where the wait can be shown as what it is, waits for a slow disk.
    #[inline(always)]
    pub fn catch_up(&mut self) {
        if self.is_behind {
            self.write_visibly();
        }
    }

    #[cold]
    fn write_visibly(&mut self) {
        self.timed(self.read_clock(), Event::Enter { function: WRITING.id(), site: NO_SITE });
        output::with(output::Output::drain);
        self.timed(self.read_clock(), Event::Leave);
        self.is_behind = false;
    }

    #[cold]
    fn next_chunk(&mut self) {
        if !self.stream.next_chunk() {
            output::with(output::Output::drain);
            self.stream.next_chunk();
        }
        self.is_behind = self.stream.free_chunks() == 0;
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
    let &Session { ref mpi, clock, depth, .. } = session::get()?;
    guest::shielded(|| {
        release_at_thread_exit();
        let thread = COUNT.fetch_add(1, Relaxed);
        let stream = output::open_stream(thread, if thread == 0 { MAIN_CAPACITY } else { OTHER_CAPACITY });
        Box::new(Thread {
            mpi,
            function: 0,
            events: Recorder { thread, clock, stream, now: 0, posts: 0, is_behind: false },
            sites: sites::Cache::new(depth),
            communicators: communicators::Cache::default(),
            spare_statuses: Vec::new(),
            requests: Vec::new(),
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
