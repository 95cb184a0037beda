//! Whether this rank does anything but wait, recorded or not.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::time::{Duration, Instant};

use crate::clock::nanos;
use crate::function::Function;
use crate::mailbox::Mailbox;

static THREADS: Mailbox<Arc<Activity>> = Mailbox::new();

/// The MPI calls of one thread, which alone writes this.
#[repr(align(64))]
pub struct Activity {
    calls: AtomicU64,
    /// Null between calls.
    function: AtomicPtr<Function>,
    processor_clock: Option<libc::clockid_t>,
}

impl Activity {
    pub fn of_this_thread() -> Arc<Self> {
        let mut processor_clock = 0;
        // SAFETY: the thread and the place are live.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut processor_clock) };
        Self::new(Some(processor_clock))
    }

    /// Of any threads, whose use of the processor then counts as computing.
    pub fn of_others() -> Arc<Self> {
        Self::new(None)
    }

    fn new(processor_clock: Option<libc::clockid_t>) -> Arc<Self> {
        let activity = Arc::new(Self { calls: 0.into(), function: AtomicPtr::default(), processor_clock });
        THREADS.send(activity.clone());
        activity
    }

    #[inline(always)]
    pub fn enter(&self, function: &'static Function) {
        self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
        self.function.store(ptr::from_ref(function).cast_mut(), Relaxed);
    }

    #[inline(always)]
    pub fn leave(&self) {
        self.function.store(ptr::null_mut(), Relaxed);
    }
}

struct Wait {
    calls: u64,
    since: Instant,
    /// The processor time that threads outside MPI had used by then.
    others_ns: i64,
}

#[derive(Default)]
pub struct Stillness(Option<Wait>);

impl Stillness {
    /// A call, and for how long each thread that uses MPI has been in one while no other thread computed.
    pub fn look(&mut self) -> Option<(&'static str, Duration)> {
        let (mut calls, mut function, mut all_wait) = (0, None, true);
        let mut others_ns = nanos(libc::CLOCK_PROCESS_CPUTIME_ID) - nanos(libc::CLOCK_THREAD_CPUTIME_ID);
        THREADS.retain(|thread| {
            let lives = Arc::strong_count(thread) > 1;
            if lives && thread.calls.load(Relaxed) > 0 {
                calls += thread.calls.load(Relaxed);
                // SAFETY: it is null or static.
                let name = unsafe { thread.function.load(Relaxed).as_ref() }.map(Function::name);
                // A file system may take any time.
                all_wait &= name.is_some_and(|name| !name.starts_with("MPI_File_"));
                function = function.or(name);
                others_ns -= thread.processor_clock.map_or(0, nanos);
            }
            lives
        });
        // MPI's helper threads stir a little, and the clocks above are not read at one instant.
        let goes_on = |wait: &Wait| {
            let allowed = Duration::from_millis(30) + wait.since.elapsed() / 100;
            wait.calls == calls && others_ns - wait.others_ns < allowed.as_nanos() as i64
        };
        let begin = || Wait { calls, since: Instant::now(), others_ns };
        self.0 = all_wait.then(|| self.0.take().filter(goes_on).unwrap_or_else(begin));
        function.zip(self.0.as_ref().map(|wait| wait.since.elapsed()))
    }
}
