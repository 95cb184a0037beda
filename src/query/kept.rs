//! Self time and calls as a filter leaves them.

use std::cmp::Reverse;
use std::hash::Hash;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::walk::{steps_in, walk};
use super::{Scope, ShownFunction, Sieve, Trace};
use crate::index::{PathId, PathTotals};
use crate::model::{Cancelled, Nanos, Progress, Rank, ThreadId, Time, TimeClass, TimeSpan};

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

/// The innermost call of `path` that `filter` keeps, where function and rank decide that.
pub(super) fn kept_call(trace: &Trace, filter: &Sieve, path: PathId, rank: Rank) -> Option<PathId> {
    let paths = &trace.index.contents.paths;
    paths
        .chain(path)
        .find(|&call| filter.call_verdict(Some(paths[call].function), Some(rank), None) == Some(true))
}

/// By the path of the innermost call that `filter` keeps. No entry is all zero.
pub(super) fn kept_totals(
    trace: &Trace,
    threads: &[ThreadId],
    window: TimeSpan,
    filter: &Sieve,
    progress: &Progress,
) -> Result<FxHashMap<PathId, Spent>, Cancelled> {
    let scan = filter.looks_at_call_times().then_some(0.0..1.0);
    kept_totals_by(trace, (threads, window), filter, (scan, progress), |path, _, _| path)
}

/// By a `key` of that call's path, its rank and, in a scan, its start. A `scan` is its share of the progress.
pub(super) fn kept_totals_by<Key: Hash + Eq + Send>(
    trace: &Trace,
    (threads, window): (&[ThreadId], TimeSpan),
    filter: &Sieve,
    (scan, progress): (Option<Range<f32>>, &Progress),
    key: impl Fn(PathId, Rank, Option<Time>) -> Key + Sync,
) -> Result<FxHashMap<Key, Spent>, Cancelled> {
    if let Some(share) = scan.clone() {
        let steps = threads.iter().map(|&thread| steps_in(trace, thread, window)).sum();
        progress.begin("Scanning calls", share, steps);
    }
    let add_thread = |mut totals: FxHashMap<Key, Spent>, &thread: &ThreadId| {
        let rank = trace.catalog.definitions[thread].rank;
        let mut add = |path, start, spent: Spent| {
            if spent != Spent::default() {
                *totals.entry(key(path, rank, start)).or_default() += spent;
            }
        };
        if scan.is_some() {
            walk(trace, thread, window, filter, progress, |stretch| {
                let spent = Spent { time: stretch.span.length(), calls: stretch.enters.into() };
                stretch.kept.last().into_iter().for_each(|call| add(call.path, Some(call.start), spent));
            })?;
        } else if let Some(calls) = trace.index.calls(thread) {
            progress.check()?;
            let mut sums = PathTotals::default();
            calls.add_window(window, &mut sums);
            for (path, time, calls) in sums.iter() {
                let Some(call) = kept_call(trace, filter, path, rank) else { continue };
                add(call, None, Spent { time, calls: if call == path { calls } else { 0 } });
            }
        }
        Ok(totals)
    };
    let join = |one: FxHashMap<Key, Spent>, other: FxHashMap<Key, Spent>| {
        let (mut all, more) = if one.len() < other.len() { (other, one) } else { (one, other) };
        more.into_iter().for_each(|(key, spent)| *all.entry(key).or_default() += spent);
        Ok(all)
    };
    threads.par_iter().try_fold(FxHashMap::default, add_thread).try_reduce(FxHashMap::default, join)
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
