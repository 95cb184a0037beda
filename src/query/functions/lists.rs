//! Sorted lists for reports. They follow the scope's filter and leave out the threads that it leaves out, but name
//! each function and rank whatever its groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::gather::Gathering;
use super::nodes::Shape;
use super::rows::{ProfileRow, Subject, Totals};
use crate::model::{Cancelled, FunctionId, Nanos, Progress, Rank, SiteId, ThreadId, TimeSpan};
use crate::query::{Catalog, Lookup, Request, Scope, ShownFunction, Trace};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionProfile {
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
    pub per_rank: bool,
}

/// Rows come by rank, then by falling self time.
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteProfile {
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
}

/// Rows come by falling self time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteTotals {
    pub function: FunctionId,
    pub site: SiteId,
    pub calls: u64,
    pub self_time: Nanos,
}

impl FunctionProfile {
    /// Of the whole run, unfiltered.
    pub fn whole(catalog: &Catalog, per_rank: bool) -> Self {
        Self { window: TimeSpan::ALL, scope: Scope::plain(catalog), per_rank }
    }
}

impl SiteProfile {
    /// Of the whole run, unfiltered.
    pub fn whole(catalog: &Catalog) -> Self {
        Self { window: TimeSpan::ALL, scope: Scope::plain(catalog) }
    }
}

impl FunctionTotals {
    pub(in crate::query) fn of(row: &ProfileRow, rank: Option<Rank>) -> Option<Self> {
        let Subject::Function(ShownFunction::One(function)) = row.subject else { return None };
        let Totals { calls, self_time, total_time, .. } = row.totals;
        row.is_worth_listing().then_some(Self { function, rank, calls, self_time, total_time })
    }

    /// Ids differ from one index to the next, so names settle a tie.
    pub(in crate::query) fn sort(rows: &mut [Self], catalog: &Catalog) {
        let cost = |row: &Self| (row.rank, Reverse(row.self_time));
        let name = |row: &Self| (&catalog.definitions[row.function].name, row.function);
        rows.par_sort_unstable_by(|a, b| cost(a).cmp(&cost(b)).then_with(|| name(a).cmp(&name(b))));
    }
}

impl Request for FunctionProfile {
    type Answer = Vec<FunctionTotals>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        let gathering = Gathering::new(trace, self.window, &self.scope, progress);
        let mut rows: Vec<_> = if self.per_rank {
            let in_scope = |threads: &Vec<ThreadId>| -> Vec<ThreadId> {
                threads.iter().copied().filter(|&it| self.scope.processes.of_thread(it).is_some()).collect()
            };
            let ranks: Vec<_> = trace.catalog.ranks.iter().map(in_scope).collect();
            let ranks: Vec<_> = ranks.iter().map(Vec::as_slice).collect();
            let parts = gathering.each(&ranks, |rows: &mut Vec<_>, rank, nodes| {
                rows.extend(
                    nodes.drain().filter_map(|(_, row)| FunctionTotals::of(&row, Some(Rank(rank as u32)))),
                );
            })?;
            parts.into_iter().flat_map(|(rows, _)| rows).collect()
        } else {
            gathering.all()?.forest.rows.iter().filter_map(|row| FunctionTotals::of(row, None)).collect()
        };
        FunctionTotals::sort(&mut rows, &trace.catalog);
        Ok(rows)
    }
}

impl Request for SiteProfile {
    type Answer = Vec<SiteTotals>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        let sites: Vec<_> = (0..trace.catalog.definitions.sites.len() as u32).map(SiteId).collect();
        let gathering = Gathering::new(trace, self.window, &self.scope, progress);
        let rows = Gathering { shape: Shape::Sites(&sites), ..gathering }.all()?.forest.rows;
        let listed = rows.iter().filter_map(|row| {
            let Subject::Site(ShownFunction::One(function), site) = row.subject else { return None };
            let Totals { calls, self_time, .. } = row.totals;
            (calls > 0 || self_time > Nanos::ZERO).then_some(SiteTotals { function, site, calls, self_time })
        });
        let mut rows: Vec<_> = listed.collect();
        rows.sort_unstable_by_key(|row| (Reverse(row.self_time), row.function, row.site));
        Ok(rows)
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
