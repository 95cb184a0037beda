//! The profiles that follow the scope's groups: what the tabs of the Function Profile show.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::gather::Gathering;
use super::nodes::Shape;
use super::rows::{Profile, ProfileRow, Subject, Totals, Unfolded};
use crate::model::{Cancelled, Progress, TimeSpan};
use crate::query::{Call, CostlyCall, Request, Scope, ShownFunction, Trace};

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

    fn costliest(&self, among: impl Fn(ShownFunction) -> bool) -> Result<Option<ShownFunction>, Cancelled> {
        let rows = self.profile(ProfileRow::is_worth_listing)?.rows.into_iter();
        let costs = rows.filter_map(|row| Some((Reverse(row.totals.self_time), row.subject.function()?)));
        Ok(costs.filter(|&(_, function)| among(function)).min().map(|(_, function)| function))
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
                flat.costliest(|_| true)?.map_or_else(|| Ok(Profile::default()), |it| flat.call_graph(it))
            }
            By::CallSite => flat.by_line(),
        }
    }
}

/// A [`CostlyCall`] of a function, or of that member of a group which has the most self time in the window.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostlyCallOf {
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
    pub function: ShownFunction,
}

impl Request for CostlyCallOf {
    type Answer = Option<Call>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Option<Call>, Cancelled> {
        let is_member =
            |shown| matches!(shown, ShownFunction::One(it) if self.scope.functions.of(it) == self.function);
        let costliest = match self.function {
            ShownFunction::One(_) => Some(self.function),
            _ => Gathering::new(trace, self.window, &self.scope, progress).costliest(is_member)?,
        };
        let Some(ShownFunction::One(function)) = costliest else { return Ok(None) };
        CostlyCall { function }.work_out(trace, progress)
    }
}
