//! How much time the processes spend in each function during one stretch, exactly.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::index::{PathId, PathTotals};
use crate::model::{Cancelled, FunctionId, Nanos, Progress, Rank, ThreadId, Time, TimeSpan};
use crate::query::walk::{steps_in, walk};
use crate::query::{Request, Scope, ShownFunction, Sieve, Trace};

/// Counts the [leading threads](crate::query::ProcessGroup::leading_threads). The most time comes first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headcount {
    pub scope: Arc<Scope>,
    pub span: TimeSpan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence {
    pub function: ShownFunction,
    pub time: Nanos,
    /// The part of `time` that is in tagged calls.
    pub tagged: Nanos,
}

impl Request for Headcount {
    type Answer = Vec<Presence>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Vec<Presence>, Cancelled> {
        Census::new(trace, &self.scope, progress).totals(self.span, 0.0..1.0)
    }
}

/// What some time counts as, and whether it is tagged.
pub(super) type Owner = (ShownFunction, bool);

/// The threads that are counted, and whose their time is.
pub(super) struct Census<'a> {
    pub trace: &'a Trace,
    pub scope: &'a Scope,
    pub progress: &'a Progress,
    pub threads: Vec<ThreadId>,
    /// Function and rank do not decide on a call, so each has to be looked at.
    pub walks: bool,
}

impl<'a> Census<'a> {
    pub fn new(trace: &'a Trace, scope: &'a Scope, progress: &'a Progress) -> Self {
        let groups = scope.processes.groups.iter();
        let threads = groups.flat_map(|group| group.leading_threads(&trace.catalog)).collect();
        let walks = scope.tag.iter().chain([&scope.filter]).any(Sieve::looks_at_call_times);
        Self { trace, scope, progress, threads, walks }
    }

    /// A thread that is not walked is one unit of the stage.
    pub fn begin(&self, span: TimeSpan, share: Range<f32>) {
        let units = |&thread: &ThreadId| if self.walks { steps_in(self.trace, thread, span) } else { 1 };
        self.progress.begin("Counting processes", share, self.threads.iter().map(units).sum());
    }

    fn owner_of_call(&self, function: FunctionId, rank: Rank, start: Option<Time>) -> Owner {
        let tags = |tag: &Sieve| tag.call_verdict(Some(function), Some(rank), start) == Some(true);
        (self.scope.functions.of(function), self.scope.tag.as_ref().is_some_and(tags))
    }

    /// Unless it `walks`.
    pub fn owner_of_path(&self, path: PathId, rank: Rank) -> Option<Owner> {
        let paths = &self.trace.index.contents.paths;
        let is_kept = |&function: &FunctionId| {
            self.scope.filter.call_verdict(Some(function), Some(rank), None) == Some(true)
        };
        let function = paths.chain(path).map(|call| paths[call].function).find(is_kept)?;
        Some(self.owner_of_call(function, rank, None))
    }

    /// Hands `take` the thread's time within `span`, in order.
    pub fn walk(
        &self,
        thread: ThreadId,
        span: TimeSpan,
        mut take: impl FnMut(Owner, TimeSpan),
    ) -> Result<(), Cancelled> {
        let rank = self.trace.catalog.definitions[thread].rank;
        walk(self.trace, thread, span, &self.scope.filter, self.progress, |stretch| {
            if let Some(call) = stretch.kept.last().filter(|_| !stretch.span.is_empty()) {
                take(self.owner_of_call(call.function, rank, Some(call.start)), stretch.span);
            }
        })
    }

    pub fn totals(&self, span: TimeSpan, share: Range<f32>) -> Result<Vec<Presence>, Cancelled> {
        type Times = FxHashMap<Owner, Nanos>;
        self.begin(span, share);
        let add_thread = |mut times: Times, &thread: &ThreadId| {
            if self.walks {
                self.walk(thread, span, |owner, span| *times.entry(owner).or_default() += span.length())?;
                return Ok(times);
            }
            let (mut totals, rank) = (PathTotals::default(), self.trace.catalog.definitions[thread].rank);
            if let Some(calls) = self.trace.index.calls(thread) {
                calls.add_window(span, &mut totals);
            }
            for (path, time, _) in totals.iter().filter(|(_, time, _)| *time > Nanos::ZERO) {
                if let Some(owner) = self.owner_of_path(path, rank) {
                    *times.entry(owner).or_default() += time;
                }
            }
            self.progress.advance(1).map(|()| times)
        };
        let parts: Vec<Times> =
            self.threads.par_iter().try_fold(Times::default, add_thread).collect::<Result<_, _>>()?;

        let mut totals = FxHashMap::default();
        for ((function, is_tagged), time) in parts.into_iter().flatten() {
            let total = totals.entry(function).or_insert(Presence {
                function,
                time: Nanos::ZERO,
                tagged: Nanos::ZERO,
            });
            total.time += time;
            if is_tagged {
                total.tagged += time;
            }
        }
        let mut totals: Vec<_> = totals.into_values().collect();
        totals.sort_unstable_by_key(|total| (Reverse(total.time), total.function));
        Ok(totals)
    }
}
