//! From the ticks of one clock to nanoseconds that all ranks share.

use std::ops::Range;

use crate::{ClockReading, ClockSync, Ticks};

/// Measurements that lie closer than this many times their error say nothing about drift.
const MIN_SPAN_IN_ERRORS: u64 = 1000;

/// Time servers change a clock's rate by at most one part in this many. More than that is a jump.
const MAX_SLEW: u64 = 2000;

/// How far two quartz clocks can drift apart in that time: 200 parts in a million.
pub fn possible_drift_ns(elapsed_ns: u64) -> u64 {
    elapsed_ns / 5000
}

/// A line through a point. The slope is in nanoseconds per tick, with 32 bits after the binary point.
#[derive(Clone, Copy, Debug)]
struct Segment {
    ticks: Ticks,
    nanos: i64,
    slope: u64,
}

/// Never goes backwards. Build one from the records of *all* ranks with the same
/// [`RankStart::clock`](crate::RankStart::clock): then the order of their events is exact.
#[derive(Clone, Debug)]
pub struct Timebase {
    /// By time, and never empty. The first one also reaches back.
    segments: Vec<Segment>,
    error_ns: Option<u64>,
}

impl Timebase {
    /// `readings` include those of the ranks' starts. Without any, a tick counts as a nanosecond.
    pub fn new(readings: &[ClockReading], syncs: &[ClockSync]) -> Self {
        let first = readings.iter().min_by_key(|reading| reading.ticks).copied().unwrap_or_default();
        let last = readings.iter().max_by_key(|reading| reading.ticks).copied().unwrap_or_default();
        let steady = slope((first.ticks, first.steady_ns), (last.ticks, last.steady_ns)).unwrap_or(1 << 32);

        // With no drift measured, wall clocks are the better guide: time servers keep them together.
        let wall = slope((first.ticks, first.wall_ns), (last.ticks, last.wall_ns));
        let rate = wall
            .filter(|wall| syncs.len() < 2 && wall.abs_diff(steady) <= steady / MAX_SLEW)
            .unwrap_or(steady);

        let mut syncs = syncs.to_vec();
        syncs.sort_by_key(|sync| sync.ticks);
        let mut kept: Vec<ClockSync> = Vec::new();
        for sync in syncs {
            let too_near = |previous: &&mut ClockSync| {
                let least = previous.error_ns.max(sync.error_ns).saturating_mul(MIN_SPAN_IN_ERRORS);
                sync.ticks == previous.ticks
                    || sync.reference_ns <= previous.reference_ns.saturating_add_unsigned(least)
            };
            let Some(previous) = kept.last_mut().filter(too_near) else {
                kept.push(sync);
                continue;
            };
            // The better of the two stands for both.
            let drift_ns = possible_drift_ns(sync.reference_ns.abs_diff(previous.reference_ns));
            if sync.error_ns < previous.error_ns && sync.reference_ns > previous.reference_ns {
                *previous = sync;
            }
            previous.error_ns = previous.error_ns.saturating_add(drift_ns);
        }

        let mut points: Vec<_> = kept.iter().map(|sync| (sync.ticks, sync.reference_ns)).collect();
        if points.is_empty() {
            points.push((first.ticks, first.wall_ns));
        }
        let segments = points.iter().enumerate().map(|(position, &(ticks, nanos))| {
            let to_next = points.get(position + 1).and_then(|&next| slope((ticks, nanos), next));
            Segment { ticks, nanos, slope: to_next.unwrap_or(rate) }
        });
        Self { segments: segments.collect(), error_ns: kept.iter().map(|sync| sync.error_ns).max() }
    }

    /// Nanoseconds since the Unix epoch.
    #[inline]
    pub fn nanos(&self, ticks: Ticks) -> i64 {
        let segment = match &self.segments[..] {
            [only] => only,
            all => &all[all.partition_point(|segment| segment.ticks <= ticks).saturating_sub(1)],
        };
        let elapsed = i128::from(ticks.wrapping_sub(segment.ticks) as i64);
        segment.nanos.saturating_add(((elapsed * i128::from(segment.slope)) >> 32) as i64)
    }

    /// The ticks that the first straight line covers, the time at their start, and its slope: nanoseconds per tick
    /// times 2³².
    pub fn first_line(&self) -> (Range<Ticks>, i64, u64) {
        let Segment { ticks, nanos, slope } = self.segments[0];
        (ticks..self.segments.get(1).map_or(Ticks::MAX, |next| next.ticks), nanos, slope)
    }

    /// How far from the reference clock it may be. `None` if that was not measured, and the wall clock stands
    /// in.
    pub fn error_ns(&self) -> Option<u64> {
        self.error_ns
    }
}

fn slope(from: (Ticks, i64), to: (Ticks, i64)) -> Option<u64> {
    let nanos = u128::try_from(i128::from(to.1) - i128::from(from.1)).ok().filter(|&nanos| nanos > 0)?;
    (nanos << 32).checked_div(to.0.checked_sub(from.0)?.into())?.try_into().ok()
}
