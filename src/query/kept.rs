//! Self time and calls as a filter leaves them.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::walk::{steps_in, walk};
use super::{Scope, ShownFunction, Sieve, Trace};
use crate::index::{PathId, PathTotals};
use crate::model::{Cancelled, Nanos, Progress, ThreadId, TimeClass, TimeSpan};

/// Self time within a window, and the calls that begin in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spent {
    pub time: Nanos,
    pub calls: u64,
}

impl std::ops::AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.time += other.time;
        self.calls += other.calls;
    }
}

pub(super) fn shown_threads(scope: &Scope) -> Vec<ThreadId> {
    scope.processes.groups.iter().flat_map(|group| &group.threads).copied().collect()
}

/// By the path of the innermost call that `filter` keeps. No entry is all zero.
pub(super) fn kept_totals(
    trace: &Trace,
    threads: &[ThreadId],
    window: TimeSpan,
    filter: &Sieve,
    progress: &Progress,
) -> Result<FxHashMap<PathId, Spent>, Cancelled> {
    type Totals = FxHashMap<PathId, Spent>;
    let (paths, must_scan) = (&trace.index.contents.paths, filter.looks_at_call_times());
    if must_scan {
        let steps = threads.iter().map(|&thread| steps_in(trace, thread, window)).sum();
        progress.begin("Scanning calls", 0.0..1.0, steps);
    }
    let add_thread = |mut totals: Totals, &thread: &ThreadId| {
        let mut add = |path: Option<PathId>, spent: Spent| {
            if let Some(path) = path.filter(|_| spent != Spent::default()) {
                *totals.entry(path).or_default() += spent;
            }
        };
        if must_scan {
            walk(trace, thread, window, filter, progress, |stretch| {
                let spent = Spent { time: stretch.span.length(), calls: stretch.enters.into() };
                add(stretch.kept.last().map(|call| call.path), spent);
            })?;
        } else if let Some(calls) = trace.index.calls(thread) {
            let (rank, mut sums) = (trace.catalog.definitions[thread].rank, PathTotals::default());
            calls.add_window(window, &mut sums);
            let is_kept = |&path: &PathId| {
                filter.call_verdict(Some(paths[path].function), Some(rank), None) == Some(true)
            };
            for (path, time, calls) in sums.iter() {
                let owner = paths.chain(path).find(is_kept);
                add(owner, Spent { time, calls: if owner == Some(path) { calls } else { 0 } });
            }
        }
        Ok(totals)
    };
    let join = |one: Totals, other: Totals| {
        let (mut all, more) = if one.len() < other.len() { (other, one) } else { (one, other) };
        more.into_iter().for_each(|(path, spent)| *all.entry(path).or_default() += spent);
        Ok(all)
    };
    threads.par_iter().try_fold(Totals::default, add_thread).try_reduce(Totals::default, join)
}

/// By falling time, and without what was not recorded.
pub(super) fn by_shown_function(
    trace: &Trace,
    scope: &Scope,
    totals: impl IntoIterator<Item = (PathId, Spent)>,
) -> Vec<(ShownFunction, Spent)> {
    let mut functions = FxHashMap::<ShownFunction, Spent>::default();
    for (path, spent) in totals {
        let function = trace.index.contents.paths[path].function;
        if trace.catalog.definitions[function].class != TimeClass::NotRecorded {
            *functions.entry(scope.functions.of(function)).or_default() += spent;
        }
    }
    let mut functions: Vec<_> = functions.into_iter().collect();
    functions.sort_unstable_by_key(|&(function, spent)| (Reverse(spent.time), function));
    functions
}
