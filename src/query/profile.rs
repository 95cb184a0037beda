//! Exact totals for a window of time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Lookup, Trace};
use crate::index::{CallPath, PathId, PathTotals};
use crate::model::{FunctionId, Nanos, Rank, SiteId, ThreadId, TimeClass, TimeSpan};

/// The flat profile of all threads. Times are clipped to the window, and a call counts where it begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionProfile {
    pub window: TimeSpan,
    pub per_rank: bool,
}

/// Rows come by rank, then by falling self time. Time that was not recorded has no row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionTotals {
    pub function: FunctionId,
    pub rank: Option<Rank>,
    pub calls: u64,
    pub self_time: Nanos,
    /// With callees; recursion counts once.
    pub total_time: Nanos,
}

/// What `STATISTICS` counted: all calls of the whole run, recorded or not. Empty unless that was on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    pub per_rank: bool,
}

/// Calls by the place that they were made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteProfile {
    pub window: TimeSpan,
}

/// Rows come by falling self time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteTotals {
    pub function: FunctionId,
    pub site: SiteId,
    pub calls: u64,
    pub self_time: Nanos,
}

pub(super) fn path_totals(trace: &Trace, threads: &[ThreadId], window: TimeSpan) -> PathTotals {
    let add = |mut totals, &thread: &ThreadId| {
        trace.index.calls(thread).into_iter().for_each(|calls| calls.add_window(window, &mut totals));
        totals
    };
    threads.par_iter().fold(PathTotals::default, add).reduce_with(PathTotals::join).unwrap_or_default()
}

fn path_totals_of_all(trace: &Trace, window: TimeSpan) -> PathTotals {
    path_totals(trace, &trace.catalog.ranks.concat(), window)
}

pub(super) fn by_function(trace: &Trace, totals: &PathTotals, rank: Option<Rank>) -> Vec<FunctionTotals> {
    let (paths, definitions) = (&trace.index.contents.paths, &trace.catalog.definitions);
    let mut rows = FxHashMap::<FunctionId, FunctionTotals>::default();
    // Self time, calls, and time with callees. Children have larger ids, so they are done before their parents.
    let mut pending: BTreeMap<PathId, (Nanos, u64, Nanos)> = (totals.iter())
        .filter(|&(path, ..)| definitions[paths[path].function].class != TimeClass::NotRecorded)
        .map(|(path, time, calls)| (path, (time, calls, time)))
        .collect();
    while let Some((id, (self_time, calls, total_time))) = pending.pop_last() {
        let (path, zero) = (&paths[id], Nanos::ZERO);
        let empty =
            FunctionTotals { function: path.function, rank, calls: 0, self_time: zero, total_time: zero };
        let row = rows.entry(path.function).or_insert(empty);
        row.calls += calls;
        row.self_time += self_time;
        if !path.recursive {
            row.total_time += total_time;
        }
        if id != PathId::ROOT && total_time > zero {
            pending.entry(path.parent).or_default().2 += total_time;
        }
    }
    // Where recorded functions cover all time, no made-up root is listed above them.
    let real =
        |row: &FunctionTotals| row.function != FunctionId::USER_CODE || row.calls > 0 || row.self_time.0 > 0;
    let mut rows: Vec<_> = rows.into_values().filter(real).collect();
    rows.sort_unstable_by_key(|row| (Reverse(row.self_time), &definitions[row.function].name, row.function));
    rows
}

impl Lookup for FunctionProfile {
    type Answer = Vec<FunctionTotals>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        if !self.per_rank {
            return by_function(trace, &path_totals_of_all(trace, self.window), None);
        }
        let of_rank = |(rank, threads): (usize, &Vec<ThreadId>)| {
            by_function(trace, &path_totals(trace, threads, self.window), Some(Rank(rank as u32)))
        };
        trace.catalog.ranks.par_iter().enumerate().flat_map_iter(of_rank).collect()
    }
}

impl Lookup for Statistics {
    type Answer = Vec<FunctionTotals>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        let mut rows = BTreeMap::new();
        for counted in &trace.catalog.definitions.statistics {
            let (function, rank, zero) =
                (counted.function, self.per_rank.then_some(counted.rank), Nanos::ZERO);
            let empty = FunctionTotals { function, rank, calls: 0, self_time: zero, total_time: zero };
            let row = rows.entry((rank, function)).or_insert(empty);
            row.calls = row.calls.saturating_add(counted.calls);
            row.self_time.0 = row.self_time.0.saturating_add(counted.self_time.0);
            row.total_time.0 = row.total_time.0.saturating_add(counted.total_time.0);
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by_key(|row| (row.rank, Reverse(row.self_time)));
        rows
    }
}

impl Lookup for SiteProfile {
    type Answer = Vec<SiteTotals>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        let mut rows = FxHashMap::<_, SiteTotals>::default();
        for (path, time, calls) in path_totals_of_all(trace, self.window).iter() {
            let CallPath { function, site, .. } = trace.index.contents.paths[path];
            if function != FunctionId::USER_CODE
                && trace.catalog.definitions[function].class != TimeClass::NotRecorded
            {
                let empty = SiteTotals { function, site, calls: 0, self_time: Nanos::ZERO };
                let row = rows.entry((function, site)).or_insert(empty);
                row.calls += calls;
                row.self_time += time;
            }
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_unstable_by_key(|row| (Reverse(row.self_time), row.function, row.site));
        rows
    }
}
