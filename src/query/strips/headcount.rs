//! How much time the processes spend in each function during one stretch, exactly.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Cancelled, Nanos, Progress, ThreadId, TimeSpan};
use crate::query::census::{Census, Owner};
use crate::query::kept::kept_totals_by;
use crate::query::{Request, Scope, ShownFunction, Trace};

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
        let census = Census::new(trace, &self.scope, progress);
        count(census, &counted_threads(census), self.span, 0.0..1.0)
    }
}

pub(super) fn counted_threads(Census { trace, scope, .. }: Census) -> Vec<ThreadId> {
    scope.processes.groups.iter().flat_map(|group| group.leading_threads(&trace.catalog)).collect()
}

/// `share` is that of a scan in the progress.
pub(super) fn count(
    census: Census,
    threads: &[ThreadId],
    span: TimeSpan,
    share: Range<f32>,
) -> Result<Vec<Presence>, Cancelled> {
    let Census { trace, scope, progress, walks } = census;
    let owner =
        |path, rank, start| census.owner_of_call(trace.index.contents.paths[path].function, rank, start);
    let totals =
        kept_totals_by(trace, (threads, span), &scope.filter, (walks.then_some(share), progress), owner)?;
    Ok(Presence::of(totals.into_iter().map(|(owner, spent)| (owner, spent.time))))
}

impl Presence {
    pub(super) fn of(times: impl Iterator<Item = (Owner, Nanos)>) -> Vec<Self> {
        let mut totals = FxHashMap::default();
        for ((function, is_tagged), time) in times.filter(|(_, time)| *time > Nanos::ZERO) {
            let total =
                totals.entry(function).or_insert(Self { function, time: Nanos::ZERO, tagged: Nanos::ZERO });
            total.time += time;
            if is_tagged {
                total.tagged += time;
            }
        }
        let mut totals: Vec<_> = totals.into_values().collect();
        totals.sort_unstable_by_key(|total| (Reverse(total.time), total.function));
        totals
    }
}
