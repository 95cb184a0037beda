//! Searches among the calls that a scope has. The index's sums let them pass over stretches without a wanted call.

mod costly;
mod longest;
mod nearest;

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::costly::CostlyCall;
pub use self::longest::LongestCall;
pub use self::nearest::{AdjacentCall, FirstCall, Towards};
use super::calls::call_at_row;
use super::kept::{Spent, by_shown_function, kept_totals};
use super::{Call, Request, Scope, ShownFunction, Trace};
use crate::index::{PathId, PathTotals, ThreadCalls};
use crate::model::{Cancelled, Progress, Rank, ThreadId, TimeClass, TimeSpan};

/// So few rows are read one by one, which is then quicker than asking the sums.
const SCANNED_ROWS: u64 = if cfg!(test) { 8 } else { 4096 };

/// The functions that there is a call or some time of in the whole run, by falling self time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CalledFunctions(pub Arc<Scope>);

impl Request for CalledFunctions {
    type Answer = Vec<(ShownFunction, Spent)>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        let Self(scope) = self;
        let totals = kept_totals(
            trace,
            &Vec::from_iter(scope.processes.threads()),
            TimeSpan::ALL,
            &scope.filter,
            progress,
        )?;
        Ok(by_shown_function(trace, scope, totals))
    }
}

/// The calls of one thread that a search is for. Each stretch of user code between calls counts as a call of
/// `User_Code`, where that is asked for by name.
struct Wanted<'a> {
    trace: &'a Trace,
    scope: &'a Scope,
    /// `None` for any.
    function: Option<ShownFunction>,
    thread: ThreadId,
    rank: Rank,
    calls: ThreadCalls<'a>,
}

impl<'a> Wanted<'a> {
    fn new(
        trace: &'a Trace,
        scope: &'a Scope,
        function: Option<ShownFunction>,
        thread: ThreadId,
    ) -> Option<Self> {
        let calls = trace.index.calls(thread).filter(|_| scope.processes.of_thread(thread).is_some())?;
        Some(Self { trace, scope, function, thread, rank: trace.catalog.definitions[thread].rank, calls })
    }

    /// The last row only ends the thread.
    fn end(&self) -> u64 {
        self.calls.steps().count() - 1
    }

    /// Whether a call with this path can be wanted, whenever it starts.
    fn may_have(&self, path: PathId) -> bool {
        let function = self.trace.index.contents.paths[path].function;
        self.function.map_or(path != PathId::ROOT, |wanted| self.scope.functions.of(function) == wanted)
            && self.trace.catalog.definitions[function].class != TimeClass::NotRecorded
            && self.scope.filter.call_verdict(Some(function), Some(self.rank), None) != Some(false)
    }

    /// Whether the call with `path` is wanted. Of `span` the end matters only for user code.
    fn has(&self, path: PathId, span: TimeSpan) -> bool {
        let is_root = path == PathId::ROOT;
        // To the filter, all user code between calls is one call that starts with its thread.
        let start = if is_root { self.calls.thread.span.start } else { span.start };
        self.may_have(path)
            && !(is_root && span.is_empty())
            && self.scope.filter.keeps_call(self.trace.index.contents.paths[path].function, self.rank, start)
    }

    fn sums(&self, rows: Range<u64>) -> PathTotals {
        let mut totals = PathTotals::default();
        self.calls.add_rows(rows, &mut totals);
        totals
    }

    fn may_begin_among(&self, sums: &PathTotals) -> bool {
        sums.iter().any(|(path, _, calls)| (calls > 0 || path == PathId::ROOT) && self.may_have(path))
    }

    fn call_from(&self, row: u64) -> Call {
        call_at_row(self.trace, self.thread, self.calls, row, self.calls.steps().cursor().step(row).path)
    }
}

fn halves(rows: Range<u64>) -> [Range<u64>; 2] {
    let middle = rows.start.midpoint(rows.end);
    [rows.start..middle, middle..rows.end]
}
