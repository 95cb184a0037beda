//! When and where each rank lived, and how its ticks become the time of the run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trace_format::{
    ClockReading, ClockSync, Ending, FunctionTotals, Omission, RankRecord, RankStart, Ticks, Timebase,
};

use super::survey::RankBlocks;
use crate::model::{Nanos, Rank, Time, limits::MAX_TIME};

/// Ranks start together, so a node that seems to start this much later has a wrong date.
const LATEST_START_NS: i64 = 3_600_000_000_000;

/// What a rank's `RANK` blocks say.
#[derive(Default)]
pub struct Life {
    pub start: Option<RankStart>,
    pub ending: Option<Ending>,
    /// Its last sign of life. That may follow its end, since a program can survive a signal.
    pub last_seen: Ticks,
    pub notes: Vec<(String, String)>,
    /// By group and name.
    pub totals: BTreeMap<(String, String), FunctionTotals>,
    /// OpenMP's threads by number, each with the end of its last region if that is known.
    pub workers: BTreeMap<u32, Ticks>,
    /// With the thread and the time at which each began.
    pub omissions: Vec<(Omission, u32, Ticks)>,
    readings: Vec<ClockReading>,
    syncs: Vec<ClockSync>,
}

impl Life {
    /// Skips damaged blocks, which the rank's decoder reports.
    pub fn read(blocks: &RankBlocks<'_>) -> Self {
        let (mut life, mut scratch, mut end) = (Self::default(), Vec::new(), None);
        for block in blocks.life() {
            for record in block.records(&mut scratch).into_iter().flatten().flatten() {
                match record {
                    RankRecord::Start(start) => {
                        life.readings.push(start.reading);
                        life.start = Some(start);
                    }
                    RankRecord::Clock(reading) => life.readings.push(reading),
                    RankRecord::Sync(sync) => life.syncs.push(sync),
                    RankRecord::End { ticks, ending } => (end, life.ending) = (Some(ticks), Some(ending)),
                    RankRecord::Worker { thread, idle_since } => {
                        let latest = life.workers.entry(thread).or_default();
                        *latest = idle_since.max(*latest);
                    }
                    RankRecord::Note { label, text } => life.notes.push((label, text)),
                    RankRecord::Omitted { thread, ticks, what } => life.omissions.push((what, thread, ticks)),
                    RankRecord::Stuck { .. } => {}
                    RankRecord::Totals(it) => _ = life.totals.insert((it.group.clone(), it.name.clone()), it),
                }
            }
        }
        life.last_seen = life.readings.iter().map(|reading| reading.ticks).chain(end).max().unwrap_or(0);
        life
    }
}

#[derive(Clone)]
pub struct Clock {
    timebase: Arc<Timebase>,
    zero_ns: i64,
}

impl Clock {
    #[inline]
    pub fn time(&self, ticks: Ticks) -> Time {
        Time(self.timebase.nanos(ticks).saturating_sub(self.zero_ns).clamp(0, MAX_TIME.0))
    }

    pub fn is_synchronised(&self) -> bool {
        self.timebase.error_ns().is_some()
    }
}

/// How well the nodes' times agree, where that was measured.
pub fn describe_agreement(lives: &BTreeMap<Rank, Life>, clocks: &BTreeMap<Rank, Clock>) -> Option<String> {
    let speakers = || lives.iter().filter(|(_, life)| !life.syncs.is_empty());
    let mut errors: Vec<_> =
        speakers().filter_map(|(rank, _)| clocks.get(rank)?.timebase.error_ns()).collect();
    errors.sort_unstable();
    // Two nodes may be off in opposite directions.
    let bound = errors.iter().rev().take(2).copied().reduce(u64::saturating_add)?;
    let bound = Nanos(bound.min(MAX_TIME.0 as u64) as i64);
    Some(if speakers().all(|(_, life)| life.syncs.len() > 1) {
        format!("synchronised at the start and the end, to within {bound}")
    } else {
        format!("synchronised at the start, to within {bound}; later drift was not measured")
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Shared(u64),
    /// The rank's start, which names its clock, is lost.
    Alone(Rank),
}

/// The clock of each rank that has one. Time zero is the earliest start of any rank.
pub fn clocks(lives: &BTreeMap<Rank, Life>) -> BTreeMap<Rank, Clock> {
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

    let measure = |ranks: Vec<Rank>| {
        let readings: Vec<_> = ranks.iter().flat_map(|rank| &lives[rank].readings).copied().collect();
        let syncs: Vec<_> = ranks.iter().flat_map(|rank| &lives[rank].syncs).copied().collect();
        let timebase = Arc::new(Timebase::new(&readings, &syncs));
        let start_ns = timebase.nanos(readings.iter().map(|reading| reading.ticks).min()?);
        Some((ranks, timebase, start_ns))
    };
    let measured: Vec<_> =
        users.into_iter().filter_map(|(owner, ranks)| Some((owner, measure(ranks)?))).collect();
    let earliest = measured.iter().map(|(_, (.., start_ns))| *start_ns).min().unwrap_or(0);
    let mut clocks = BTreeMap::new();
    for (owner, (ranks, timebase, start_ns)) in measured {
        let misdated =
            matches!(owner, Owner::Shared(_)) && start_ns.saturating_sub(earliest) > LATEST_START_NS;
        let clock = Clock { timebase, zero_ns: if misdated { start_ns } else { earliest } };
        clocks.extend(ranks.into_iter().map(|rank| (rank, clock.clone())));
    }
    clocks
}
