//! Clocks whose error was measured, and the corrections that a program's own messages call for.

use serde::{Deserialize, Serialize};

use super::{Nanos, Rank, Time, TimeSpan};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeasuredClock {
    pub ranks: Vec<Rank>,
    /// How far its times may lie from the true ones.
    pub error: Nanos,
}

/// What to add to a clock's times: a straight line over `span`, and constant outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockCorrection {
    /// Not empty.
    pub span: TimeSpan,
    pub at_start: Nanos,
    pub at_end: Nanos,
}

impl ClockCorrection {
    pub fn apply(&self, time: Time) -> Time {
        let elapsed = time.clamp(self.span.start, self.span.end) - self.span.start;
        let slope = (self.at_end.0 - self.at_start.0) as f64 / self.span.length().0 as f64;
        time + Nanos(self.at_start.0 + (slope * elapsed.0 as f64) as i64)
    }

    pub fn largest(&self) -> Nanos {
        Nanos(self.at_start.0.abs().max(self.at_end.0.abs()))
    }
}
