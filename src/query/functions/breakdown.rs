//! The profiles that follow the scope's groups: what the tabs of the Function Profile show.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::gather::Gathering;
use super::nodes::Shape;
use super::rows::{Profile, ProfileRow, Subject, Totals, Unfolded};
use crate::model::{Cancelled, Progress, ThreadId, TimeSpan};
use crate::query::{Call, CostlyCall, FunctionTotals, ProcessGroupId, Request, Scope, ShownFunction, Trace};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown {
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
    pub by: By,
    /// Fills in [`Totals::processes`], which takes longer.
    pub counts_processes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum By {
    /// The flat profile of all process groups together.
    Function,
    /// Process groups, and under those that are unfolded their functions. A group has the processes of its most
    /// widespread function.
    ProcessGroup(Unfolded),
    /// Functions with their spread, and under those that are unfolded the process groups.
    LoadBalance(Unfolded),
    /// Calls within a collapsed group are one row.
    CallTree,
    /// One function, by default that with the most self time, with its callers and its callees.
    CallGraph(Option<ShownFunction>),
    /// Function and calling line, looking past the frames that the scope skips.
    CallSite,
}

impl Gathering<'_> {
    pub(super) fn profile(&self, wanted: impl Fn(&ProfileRow) -> bool) -> Result<Profile, Cancelled> {
        let gathered = self.all()?;
        Ok(Profile { rows: gathered.forest.into_rows(wanted), whole: gathered.whole, ..Profile::default() })
    }

    fn costliest(&self) -> Result<Option<ShownFunction>, Cancelled> {
        let rows = self.profile(ProfileRow::is_worth_listing)?.rows.into_iter();
        let costs = rows.filter_map(|row| Some((Reverse(row.totals.self_time), row.subject.function()?)));
        Ok(costs.min().map(|(_, function)| function))
    }

    fn call_graph(&self, centre: ShownFunction) -> Result<Profile, Cancelled> {
        let mut profile =
            Self { shape: Shape::Graph(centre), ..*self }.profile(|row| !row.totals.is_empty())?;
        let subject = Subject::Function(centre);
        if profile.rows.iter().all(|row| row.subject != subject) {
            profile.rows.push(ProfileRow { parent: None, subject, totals: Totals::default(), spread: None });
        }
        Ok(profile)
    }
}

impl Request for Breakdown {
    type Answer = Profile;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Profile, Cancelled> {
        let flat = Gathering {
            groups_functions: true,
            counts_processes: self.counts_processes,
            ..Gathering::new(trace, self.window, &self.scope, progress)
        };
        match &self.by {
            By::Function => flat.profile(ProfileRow::is_worth_listing),
            By::ProcessGroup(unfolded) => flat.per_group(unfolded),
            By::LoadBalance(unfolded) => flat.load_balance(unfolded),
            By::CallTree => Gathering { shape: Shape::Tree, ..flat }.profile(|row| !row.totals.is_empty()),
            &By::CallGraph(Some(centre)) => flat.call_graph(centre),
            By::CallGraph(None) => {
                flat.costliest()?.map_or_else(|| Ok(Profile::default()), |it| flat.call_graph(it))
            }
            By::CallSite => flat.by_line(),
        }
    }
}

/// A [`CostlyCall`] of a function, or of that member of a group which has the most self time in the window. It is
/// on a thread that the scope shows, and on a rank where the filter keeps such calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostlyCallOf {
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
    pub function: ShownFunction,
    /// With none, in any.
    pub group: Option<ProcessGroupId>,
}

impl Request for CostlyCallOf {
    type Answer = Option<Call>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Option<Call>, Cancelled> {
        let Scope { processes, functions, filter, .. } = &*self.scope;
        let groups = processes.iter().filter(|&(id, _)| self.group.is_none_or(|group| group == id));
        let mut threads: Vec<_> = groups.flat_map(|(_, group)| &group.threads).copied().collect();
        let function = if let ShownFunction::One(function) = self.function {
            function
        } else {
            let rows = Gathering::new(trace, self.window, &self.scope, progress).sum(&threads)?.forest.rows;
            let members = rows.iter().filter_map(|row| FunctionTotals::of(row, None));
            let members = members.filter(|row| functions.of(row.function) == self.function);
            let Some(costliest) = members.max_by_key(|row| (row.self_time, row.function)) else {
                return Ok(None);
            };
            costliest.function
        };
        let rank = |thread: ThreadId| trace.catalog.definitions[thread].rank;
        threads
            .retain(|&thread| filter.call_verdict(Some(function), Some(rank(thread)), None) != Some(false));
        Ok(CostlyCall { function }.among(trace, threads))
    }
}
