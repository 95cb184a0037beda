//! A call that stands for a costly function.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::index::{PathTotals, ThreadCalls};
use crate::model::{FunctionId, Nanos, ThreadId};
use crate::query::calls::call_at_row;
use crate::query::{Call, Lookup, Trace};

/// A call of `function` that shows why it is costly: the longest on the thread with the most time in it,
/// or on a long thread the longest in the stretch with the most time in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostlyCall {
    pub function: FunctionId,
}

/// The self time and the calls of `function` among `rows`.
fn time_and_calls(trace: &Trace, calls: ThreadCalls, rows: Range<u64>, function: FunctionId) -> (Nanos, u64) {
    let mut totals = PathTotals::default();
    calls.add_rows(rows, &mut totals);
    let own = totals.iter().filter(|&(path, ..)| trace.index.contents.paths[path].function == function);
    own.fold((Nanos::ZERO, 0), |(time, calls), (_, more_time, more_calls)| {
        (time + more_time, calls + more_calls)
    })
}

impl Lookup for CostlyCall {
    type Answer = Option<Call>;

    fn answer(&self, trace: &Trace) -> Option<Call> {
        self.among(trace, trace.catalog.ranks.concat())
    }
}

impl CostlyCall {
    pub(in crate::query) fn among(self, trace: &Trace, threads: Vec<ThreadId>) -> Option<Call> {
        const MOST_SCANNED: u64 = if cfg!(test) { 256 } else { 1 << 18 };
        let cost = |calls: ThreadCalls, rows: Range<u64>| time_and_calls(trace, calls, rows, self.function);
        let threads = threads.into_par_iter().enumerate().filter_map(|(position, thread)| {
            let calls = trace.index.calls(thread)?;
            Some((cost(calls, 0..calls.steps().count()), std::cmp::Reverse(position), thread))
        });
        let (.., thread) = threads.max()?;
        let calls = trace.index.calls(thread)?;

        let mut rows = 0..calls.steps().count() - 1;
        while rows.end - rows.start > MOST_SCANNED {
            let middle = rows.start.midpoint(rows.end);
            let (early, late) = (rows.start..middle, middle..rows.end);
            rows = if cost(calls, early.clone()) >= cost(calls, late.clone()) { early } else { late };
        }
        let mut cursor = calls.steps().cursor();
        let stretches = rows.filter_map(|row| {
            let (step, end) = (cursor.step(row), cursor.step(row + 1).time);
            let own = trace.index.contents.paths[step.path].function == self.function;
            own.then_some((end - step.time, row, step.path))
        });
        let (_, row, path) = stretches.max()?;
        Some(call_at_row(trace, thread, calls, row, path))
    }
}
