//! How each rank's ticks become the time of the run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trace_format::{Ticks, Timebase, possible_drift_ns};

use super::lives::Life;
use crate::model::{ClockCorrection, MeasuredClock, Nanos, Rank, Time, limits::MAX_TIME};

/// Ranks start together, so a node that seems to start this much later has a wrong date.
const LATEST_START_NS: i64 = 3_600_000_000_000;

#[derive(Clone)]
pub struct Clock {
    timebase: Arc<Timebase>,
    zero_ns: i64,
    correction: Option<ClockCorrection>,
    /// Added last, so that the earliest start is time zero after the corrections too.
    shift: Nanos,
    line: Line,
}

/// A stretch of `length` ticks whose times take one multiplication. Mostly it is the whole run.
#[derive(Clone, Copy, Default)]
struct Line {
    first: Ticks,
    length: u64,
    start: i64,
    slope: u64,
}

impl Clock {
    #[inline(always)]
    pub fn time(&self, ticks: Ticks) -> Time {
        let (Line { length, start, slope, .. }, elapsed) = (self.line, ticks.wrapping_sub(self.line.first));
        if elapsed < length {
            return Time(start + ((u128::from(elapsed) * u128::from(slope)) >> 32) as i64);
        }
        self.time_off_the_line(ticks)
    }

    #[inline(never)]
    fn time_off_the_line(&self, ticks: Ticks) -> Time {
        let time = Time(self.timebase.nanos(ticks).saturating_sub(self.zero_ns).clamp(0, MAX_TIME.0));
        (self.corrected(time) + self.shift).clamp(Time::ZERO, MAX_TIME)
    }

    fn line(&self) -> Option<Line> {
        let (ticks, nanos, slope) = self.timebase.first_line();
        let start = nanos.checked_sub(self.zero_ns).filter(|start| (0..MAX_TIME.0).contains(start))?;
        let until_the_limit = (((MAX_TIME.0 - start) as u128) << 32).checked_div(slope.into())?;
        let length = until_the_limit.min((ticks.end - ticks.start).min(i64::MAX as u64).into()) as u64;
        let line = Line { first: ticks.start, length, start, slope };
        (self.correction.is_none() && self.shift == Nanos::ZERO).then_some(line)
    }

    fn corrected(&self, time: Time) -> Time {
        self.correction.map_or(time, |correction| correction.apply(time))
    }

    pub fn is_synchronised(&self) -> bool {
        self.timebase.error_ns().is_some()
    }
}

fn bounded(ns: u64) -> Nanos {
    Nanos(ns.min(MAX_TIME.0 as u64) as i64)
}

/// How well the nodes' times agree, where that was measured.
pub fn describe_agreement(
    lives: &BTreeMap<Rank, Life>,
    clocks: &BTreeMap<Rank, Clock>,
    corrections: &[ClockCorrection],
) -> Option<String> {
    let speakers = || lives.iter().filter(|(_, life)| !life.syncs.is_empty());
    let mut errors: Vec<_> =
        speakers().filter_map(|(rank, _)| clocks.get(rank)?.timebase.error_ns()).collect();
    errors.sort_unstable();
    // Two nodes may be off in opposite directions.
    let bound = bounded(errors.iter().rev().take(2).copied().reduce(u64::saturating_add)?);
    let measured = if speakers().all(|(_, life)| life.syncs.len() > 1) {
        format!("synchronised at the start and the end, to within {bound}")
    } else {
        format!("synchronised at the start, to within {bound}; later drift was not measured")
    };
    Some(match corrections.iter().map(ClockCorrection::largest).max() {
        Some(most) => format!("{measured}; the program's own messages then corrected them by up to {most}"),
        None => measured,
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Shared(u64),
    /// The rank's start, which names its clock, is lost.
    Alone(Rank),
}

/// The ranks that read one clock.
struct Node {
    ranks: Vec<Rank>,
    clock: Clock,
    start: Ticks,
}

/// In the same order whenever it is asked. Time zero is the earliest start of any rank.
fn nodes(lives: &BTreeMap<Rank, Life>) -> Vec<Node> {
    let named: BTreeSet<u64> = lives.values().filter_map(|life| Some(life.start.as_ref()?.clock)).collect();
    let mut users: BTreeMap<Owner, Vec<Rank>> = BTreeMap::new();
    for (&rank, life) in lives {
        let owner = match (&life.start, named.first()) {
            (Some(start), _) => Owner::Shared(start.clock),
            (None, Some(&only)) if named.len() == 1 => Owner::Shared(only),
            (None, _) => Owner::Alone(rank),
        };
        users.entry(owner).or_default().push(rank);
    }

    let measure = |(owner, ranks): (Owner, Vec<Rank>)| {
        let readings: Vec<_> = ranks.iter().flat_map(|rank| &lives[rank].readings).copied().collect();
        let syncs: Vec<_> = ranks.iter().flat_map(|rank| &lives[rank].syncs).copied().collect();
        let start = readings.iter().map(|reading| reading.ticks).min()?;
        let timebase = Arc::new(Timebase::new(&readings, &syncs));
        let clock = Clock {
            zero_ns: timebase.nanos(start),
            timebase,
            correction: None,
            shift: Nanos::ZERO,
            line: Line::default(),
        };
        Some((owner, Node { ranks, clock, start }))
    };
    let mut nodes: Vec<_> = users.into_iter().filter_map(measure).collect();
    let earliest = nodes.iter().map(|(_, node)| node.clock.zero_ns).min().unwrap_or(0);
    for (owner, Node { clock, .. }) in &mut nodes {
        let misdated =
            matches!(owner, Owner::Shared(_)) && clock.zero_ns.saturating_sub(earliest) > LATEST_START_NS;
        if !misdated {
            clock.zero_ns = earliest;
        }
    }
    nodes.into_iter().map(|(_, node)| node).collect()
}

pub fn measured(lives: &BTreeMap<Rank, Life>) -> Vec<MeasuredClock> {
    let describe = |Node { ranks, clock, .. }| {
        let error_ns = clock.timebase.error_ns()?;
        let own = || ranks.iter().map(|rank: &Rank| &lives[rank]);
        let last_sync = own().flat_map(|life| &life.syncs).map(|sync| sync.ticks).max()?;
        // A job that ended early has drifted since.
        let drift_ns = match own().map(|life| life.syncs.len()).max()? {
            1 => {
                let last_seen = own().map(|life| life.last_seen).fold(last_sync, Ticks::max);
                possible_drift_ns(clock.timebase.nanos(last_seen).abs_diff(clock.timebase.nanos(last_sync)))
            }
            _ => 0,
        };
        Some(MeasuredClock { error: bounded(error_ns.saturating_add(drift_ns)), ranks })
    };
    nodes(lives).into_iter().filter_map(describe).collect()
}

/// The clock of each rank that has one. `corrections` go with the [`measured`] clocks.
pub fn by_rank(lives: &BTreeMap<Rank, Life>, corrections: &[ClockCorrection]) -> BTreeMap<Rank, Clock> {
    let (mut nodes, mut corrections) = (nodes(lives), corrections.iter().copied());
    let mut earliest = MAX_TIME;
    for Node { clock, start, .. } in &mut nodes {
        let start = clock.time(*start);
        clock.correction = clock.is_synchronised().then(|| corrections.next()).flatten();
        earliest = earliest.min(clock.corrected(start));
    }
    let mut clocks = BTreeMap::new();
    for Node { ranks, clock, .. } in nodes {
        let mut clock = Clock { shift: Time::ZERO - earliest, ..clock };
        clock.line = clock.line().unwrap_or_default();
        clocks.extend(ranks.into_iter().map(|rank| (rank, clock.clone())));
    }
    clocks
}
