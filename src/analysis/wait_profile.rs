//! The totals of the waiting in a window.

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
