//! What the settings mean for this rank, in ticks of its clock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use trace_format::{ClockReading, Ticks};

use crate::clock::Clock;
use crate::settings::{Logging, Settings};

/// A filtered MPI call that takes longer leaves a gap in the trace.
const LONG_CALL: Duration = Duration::from_micros(20);

/// A node whose wall clock has the run start this much earlier has the wrong time.
const MAX_HEAD_START_NS: i64 = 60_000_000_000;

#[derive(Debug)]
pub struct Plan {
    /// On, until the rank's node is known.
    pub logging: Logging,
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
    /// `start` is when this rank started, and `run_started_ns` the wall time at which the trace's creator did.
    pub fn new(settings: &Settings, clock: Clock, start: ClockReading, run_started_ns: i64) -> Self {
        // Ranks start at different times, and their windows must still coincide.
        let common = if settings.windows.is_empty() {
            None
        } else {
            reading_at(run_started_ns, start, clock.reading())
        };
        let zero = common.unwrap_or(start);
        let plan = Self {
            logging: Logging::On,
            is_plain: settings.rules.is_empty() && settings.windows.is_empty() && !settings.statistics,
            long_call: 0,
            edges: settings.windows.iter().flat_map(|window| [window.start, window.end]).collect(),
            clock,
            zero,
            has_filled: false.into(),
        };
        Self { long_call: plan.ticks(LONG_CALL), ..plan }
    }

    /// The analyzer counts from the earliest start of any rank, so none may come before the windows' zero.
    pub fn not_before_zero(&self, start: ClockReading) -> ClockReading {
        if start.ticks < self.zero.ticks { self.zero } else { start }
    }

    pub fn describe(&self) -> &'static str {
        match self.logging {
            Logging::On => "it records",
            Logging::Off => "it records only after VT_traceon",
            Logging::Discard | Logging::No => "it records no events",
        }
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

    /// Whether the rank records without the program's help.
    pub fn is_on(&self) -> bool {
        self.logging == Logging::On
    }

    /// Whether it would with that help.
    pub fn may_record(&self) -> bool {
        !self.is_over(0)
    }

    pub fn records_at(&self, ticks: Ticks) -> bool {
        self.allows((0..).map_while(|number| self.edge(number)).take_while(|&edge| edge <= ticks).count())
    }

    pub(super) fn is_over(&self, edges_passed: usize) -> bool {
        matches!(self.logging, Logging::No | Logging::Discard)
            || edges_passed > 0 && edges_passed == self.edges.len()
    }

    pub(super) fn is_first_to_fill(&self) -> bool {
        !self.has_filled.swap(true, Relaxed)
    }
}

/// What the clock read at that wall time, by two readings around or after it.
fn reading_at(wall_ns: i64, start: ClockReading, now: ClockReading) -> Option<ClockReading> {
    let (later_ns, span_ns) = (wall_ns - start.wall_ns, now.steady_ns - start.steady_ns);
    (-MAX_HEAD_START_NS..span_ns / 16 * 15).contains(&later_ns).then_some(())?;
    let later_ticks = later_ns as f64 / span_ns as f64 * now.ticks.saturating_sub(start.ticks) as f64;
    let ticks = start.ticks.checked_add_signed(later_ticks as i64)?;
    Some(ClockReading { ticks, steady_ns: start.steady_ns + later_ns, wall_ns })
}
