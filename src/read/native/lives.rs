//! When and where each rank lived.

use std::collections::BTreeMap;

use rayon::prelude::*;
use trace_format::{ClockReading, ClockSync, Ending, FunctionTotals, Omission, RankRecord, RankStart, Ticks};

use super::survey::{RankBlocks, Survey};
use crate::model::Rank;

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
    pub readings: Vec<ClockReading>,
    pub syncs: Vec<ClockSync>,
}

impl Life {
    pub fn of_all(survey: &Survey<'_>) -> BTreeMap<Rank, Self> {
        survey.ranks.par_iter().map(|(&rank, blocks)| (rank, Self::read(blocks))).collect()
    }

    /// Skips damaged blocks, which the rank's decoder reports.
    fn read(blocks: &RankBlocks<'_>) -> Self {
        let (mut life, mut scratch, mut end) = (Self::default(), Vec::new(), None::<Ticks>);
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
        // An `exec` that failed, or an error that MPI recovered from, was written as an exit too.
        const OUTLIVED_NS: i64 = 2_000_000_000;
        let later = || life.readings.iter().filter(|it| Some(it.ticks) >= end).map(|it| it.steady_ns);
        let outlived = later().max().zip(later().min()).map_or(0, |(last, first)| last.saturating_sub(first));
        life.ending.take_if(|ending| *ending == Ending::Exit && outlived > OUTLIVED_NS);
        life.last_seen = life.readings.iter().map(|reading| reading.ticks).chain(end).max().unwrap_or(0);
        life
    }
}
