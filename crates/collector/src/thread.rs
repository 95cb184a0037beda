//! What the collector keeps for each of the program's threads.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use trace_format::NO_SITE;

use crate::budget::{self, Share};
use crate::checking::datatypes::Noted;
use crate::gate::Gate;
use crate::mpi::{Key, Mpi, callers};
use crate::recorder::Recorder;
use crate::session::{self, Session};
use crate::signals::SignalStack;
use crate::watchdog::Activity;
use crate::{communicators, early, guest, lending, nesting, output, sites};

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
            events: Recorder::new(thread, clock, output::open_stream(thread, share, settings)),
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
