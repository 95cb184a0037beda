//! The waiting in a window: its totals, and its picture.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::cache::{Analysed, Tables, analysed};
use super::finder::Run;
use super::roles::WaitKind;
use crate::model::{Cancelled, FunctionId, Nanos, Progress, Rank, SiteId, ThreadId, TimeSpan};
use crate::query::{Request, Trace};

/// Exact, with waits clipped to the window. Rows come by falling time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitProfile(pub TimeSpan);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitTotals {
    pub kind: WaitKind,
    pub function: FunctionId,
    pub site: SiteId,
    pub rank: Rank,
    pub time: Nanos,
    pub count: u64,
}

pub(super) fn totals(run: &Run, tables: &Tables, window: TimeSpan) -> Vec<WaitTotals> {
    let of_rank = |threads: &Vec<ThreadId>| {
        let (rank, mut rows) = (run.definitions[threads[0]].rank, FxHashMap::default());
        for mut waits in threads.iter().map(|&thread| tables.waits(thread)) {
            let numbers = waits.overlapping(window);
            for (path, kind, time, count) in waits.totals(numbers, window) {
                let (function, site) = (run.paths[path].function, run.paths[path].site);
                let row = rows.entry((kind, function, site));
                let row =
                    row.or_insert(WaitTotals { kind, function, site, rank, time: Nanos::ZERO, count: 0 });
                (row.time, row.count) = (row.time + time, row.count + count);
            }
        }
        rows.into_values()
    };
    let mut rows: Vec<_> = run.trace.catalog().ranks.par_iter().flat_map_iter(of_rank).collect();
    rows.sort_unstable_by_key(|row| (Reverse(row.time), row.kind, row.rank, row.function, row.site));
    rows
}

impl Request for WaitProfile {
    type Answer = Analysed<Vec<WaitTotals>>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        analysed(trace, progress, |run, tables, _| Ok(totals(run, tables, self.0)))
    }
}

/// For each thread, stretches and the share of each that is waiting: the waits themselves where there are no more
/// than `columns`, and else the columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitShading {
    pub window: TimeSpan,
    pub columns: u32,
    pub threads: Vec<ThreadId>,
}

impl Request for WaitShading {
    type Answer = Analysed<Vec<Vec<(TimeSpan, f32)>>>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        let width =
            Nanos((self.window.length().0 as u64).div_ceil(self.columns.max(1).into()).next_power_of_two()
                as i64);
        analysed(trace, progress, |_, tables, _| {
            let of_thread = |&thread: &ThreadId| {
                let mut waits = tables.waits(thread);
                let numbers = waits.overlapping(self.window);
                if numbers.end - numbers.start <= self.columns.into() {
                    return numbers.map(|number| (waits.get(number).span, 1.0)).collect();
                }
                let mut start = self.window.start - Nanos(self.window.start.0.rem_euclid(width.0));
                let (mut before, mut columns) = (waits.total_until(start), Vec::new());
                while start < self.window.end {
                    let (end, until_end) = (start + width, waits.total_until(start + width));
                    if until_end > before {
                        columns
                            .push((TimeSpan::new(start, end), (until_end - before).share_of(width) as f32));
                    }
                    (start, before) = (end, until_end);
                }
                columns
            };
            Ok(self.threads.par_iter().map(of_thread).collect())
        })
    }
}
