//! The clock that events are timed with.

use std::fs;
use std::sync::LazyLock;

use trace_format::{ClockReading, Ticks};

use crate::hash;

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    /// The processor's cycle counter, at a third of the cost.
    #[cfg(target_arch = "x86_64")]
    Cycles,
    Steady,
}

impl Clock {
    /// The same each time.
    pub fn choose() -> Self {
        static CHOSEN: LazyLock<Clock> = LazyLock::new(Clock::best);
        *CHOSEN
    }

    /// The kernel keeps time with the cycle counter only while that is even, and the same on all cores.
    fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if fs::read("/sys/devices/system/clocksource/clocksource0/current_clocksource")
            .is_ok_and(|it| it == b"tsc\n")
        {
            return Self::Cycles;
        }
        Self::Steady
    }

    #[inline(always)]
    pub fn now(self) -> Ticks {
        match self {
            // SAFETY: every x86-64 processor has the instruction.
            #[cfg(target_arch = "x86_64")]
            Self::Cycles => unsafe { std::arch::x86_64::_rdtsc() },
            Self::Steady => steady_ns() as Ticks,
        }
    }

    /// The tightest of a few tries, since any one may be interrupted.
    pub fn reading(self) -> ClockReading {
        let tries = [(); 8].map(|()| {
            let (before, steady_ns, wall_ns) = (self.now(), steady_ns(), wall_ns());
            let width = self.now().saturating_sub(before);
            (width, ClockReading { ticks: before + width / 2, steady_ns, wall_ns })
        });
        tries.into_iter().min_by_key(|(width, _)| *width).expect("there are tries").1
    }

    /// The same for exactly the processes that read this very clock.
    pub fn identity(self, host: &str) -> u64 {
        let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_else(|_| host.into());
        let offsets = fs::read("/proc/self/timens_offsets").unwrap_or_default();
        hash::of_words([hash::of_bytes(boot), hash::of_bytes(offsets), self as u64])
    }
}

/// Nanoseconds since the Unix epoch.
pub fn wall_ns() -> i64 {
    nanos(libc::CLOCK_REALTIME)
}

/// Never set or slewed.
#[inline]
pub fn steady_ns() -> i64 {
    nanos(libc::CLOCK_MONOTONIC_RAW)
}

pub fn nanos(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is live.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}
