//! What the settings mean for this rank, in ticks of its clock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use trace_format::{ClockReading, Ticks};

use crate::clock::Clock;
use crate::settings::{Logging, Settings};

/// A filtered MPI call that takes longer leaves a gap in the trace.
const LONG_CALL: Duration = Duration::from_micros(20);

#[derive(Debug)]
pub struct Plan {
    pub(super) logging: Logging,
    /// No call needs a second look while recording is on.
    pub(super) is_plain: bool,
    pub(super) long_call: Ticks,
    /// Where the windows begin and end, by turns.
    edges: Vec<Duration>,
    clock: Clock,
    zero: ClockReading,
    has_filled: AtomicBool,
}

impl Plan {
    /// Windows count from `zero`.
    pub fn new(settings: &Settings, rank: u32, node: Option<u32>, clock: Clock, zero: ClockReading) -> Self {
        let plan = Self {
            logging: settings.logging(rank, node),
            is_plain: settings.rules.is_empty() && settings.windows.is_empty() && !settings.statistics,
            long_call: 0,
            edges: settings.windows.iter().flat_map(|window| [window.start, window.end]).collect(),
            clock,
            zero,
            has_filled: false.into(),
        };
        Self { long_call: plan.ticks(LONG_CALL), ..plan }
    }

    /// As well as is known by now.
    pub(super) fn ticks_per_ns(&self) -> f64 {
        let now = self.clock.reading();
        now.ticks.saturating_sub(self.zero.ticks).max(1) as f64
            / (now.steady_ns - self.zero.steady_ns).max(1) as f64
    }

    fn ticks(&self, time: Duration) -> Ticks {
        (time.as_nanos() as f64 * self.ticks_per_ns()) as Ticks
    }

    pub(super) fn edge(&self, number: usize) -> Option<Ticks> {
        Some(self.zero.ticks.saturating_add(self.ticks(*self.edges.get(number)?)))
    }

    pub(super) fn allows(&self, edges_passed: usize) -> bool {
        !self.is_over(edges_passed) && (self.edges.is_empty() || edges_passed % 2 == 1)
    }

    pub(super) fn is_over(&self, edges_passed: usize) -> bool {
        matches!(self.logging, Logging::No | Logging::Discard)
            || edges_passed > 0 && edges_passed == self.edges.len()
    }

    pub(super) fn is_first_to_fill(&self) -> bool {
        !self.has_filled.swap(true, Relaxed)
    }
}
