//! Finds single calls: the one under the pointer, the one at the end of a message, a costly one of a function.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lanes::LaneView;
use super::{Lane, Lookup, Trace};
use crate::index::{PathId, PathTotals, ThreadCalls};
use crate::model::{Direction, FunctionId, Moment, Nanos, SiteId, ThreadId, Time, TimeClass, TimeSpan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub thread: ThreadId,
    pub function: FunctionId,
    pub site: SiteId,
    pub span: TimeSpan,
    /// `None` for a stretch of user code between calls, whose `site` is that of the call that ends it.
    pub depth: Option<u32>,
    /// The trace ends before the call does.
    pub unfinished: bool,
    /// The rows of the thread's steps that begin and end it.
    pub(crate) rows: (u64, u64),
}

/// The call that `lane` shows at `time`. With `within`, the column or stripe pointed at, it is the call of
/// that function nearest to `time`: what the user sees in a merged stripe is what they get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallAt {
    pub lane: Lane,
    pub time: Time,
    pub within: Option<(TimeSpan, FunctionId)>,
}

/// The call that began (`Send`: a departure, or a collective's `posted`) or ended (`Receive`: an arrival)
/// an operation at this moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallOfMoment {
    pub moment: Moment,
    pub direction: Direction,
}

/// A call of `function` that shows why it is costly: the longest on the thread with the most time in it,
/// or on a long thread the longest in the stretch with the most time in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostlyCall {
    pub function: FunctionId,
}

/// The call with `path` that holds `row`.
pub(super) fn call_at_row(
    trace: &Trace,
    thread: ThreadId,
    calls: ThreadCalls,
    row: u64,
    path: PathId,
) -> Call {
    let paths = &trace.index.contents.paths;
    let rows = if path == PathId::ROOT { row..row + 1 } else { calls.call_around(row, path) };
    let mut cursor = calls.steps().cursor();
    let (first, last) = (cursor.step(rows.start), cursor.step(rows.end));
    Call {
        thread,
        function: paths[path].function,
        site: paths[if path == PathId::ROOT { last.path } else { path }].site,
        span: TimeSpan::new(first.time, last.time),
        depth: paths[path].length.checked_sub(1),
        unfinished: path != PathId::ROOT && rows.end >= calls.thread.first_made_up_row,
        rows: (rows.start, rows.end),
    }
}

/// The rows whose time overlaps `window`, and any without length in between.
pub(super) fn rows_in(calls: ThreadCalls, window: TimeSpan) -> Range<u64> {
    let steps = calls.steps();
    steps.seek(window.start + Nanos(1)).saturating_sub(1)..steps.seek(window.end).min(steps.count() - 1)
}

/// Of the rows with time in `span` that are `wanted`, given their paths, the one nearest to `time`.
pub(super) fn nearest_row(
    calls: ThreadCalls,
    time: Time,
    span: TimeSpan,
    wanted: impl Fn(u64, PathId) -> bool,
) -> Option<u64> {
    let (rows, mut cursor) = (rows_in(calls, span), calls.steps().cursor());
    let middle = rows_in(calls, TimeSpan::new(time, time + Nanos(1))).start.max(rows.start).min(rows.end);
    let mut distance = |row: u64| {
        let (step, end) = (cursor.step(row), cursor.step(row + 1).time);
        (step.time < end && wanted(row, step.path))
            .then(|| ((step.time - time).max(time - end + Nanos(1)).max(Nanos::ZERO), row))
    };
    let later = (middle..rows.end).find_map(&mut distance);
    (rows.start..middle).rev().find_map(distance).into_iter().chain(later).min().map(|(_, row)| row)
}

impl Lookup for CallAt {
    type Answer = Option<Call>;

    fn answer(&self, trace: &Trace) -> Option<Call> {
        let (calls, paths) = (trace.index.calls(self.lane.thread)?, &trace.index.contents.paths);
        let view = LaneView::new(trace, None, self.lane);
        let nearest = self.within.and_then(|(span, function)| {
            let shows_it =
                |row, path| view.shown_at(calls, row, path).is_some_and(|it| paths[it].function == function);
            nearest_row(calls, self.time, span, shows_it)
        });
        let row = nearest.or(rows_in(calls, TimeSpan::new(self.time, self.time + Nanos(1))).last())?;
        let path = view.shown_at(calls, row, calls.steps().cursor().step(row).path)?;
        Some(call_at_row(trace, self.lane.thread, calls, row, path))
    }
}

/// Several calls may touch a moment: one ends where the next begins, and coarse clocks give calls no length.
/// MPI calls come first, of those the `hinted` function, and then the last for a send and the first for a receive.
pub(crate) fn call_of_moment(
    trace: &Trace,
    moment: Moment,
    direction: Direction,
    hinted: Option<FunctionId>,
) -> Option<Call> {
    let (calls, paths) = (trace.index.calls(moment.thread)?, &trace.index.contents.paths);
    let mut cursor = calls.steps().cursor();
    let touching = rows_in(calls, TimeSpan::new(moment.time - Nanos(1), moment.time + Nanos(1)));
    let candidates = touching.map(|row| {
        let innermost = cursor.step(row).path;
        let is_mpi = |&path: &PathId| trace.catalog.definitions[paths[path].function].class == TimeClass::Mpi;
        let mpi = paths.chain(innermost).find(is_mpi);
        let path = mpi.unwrap_or(innermost);
        let position = if direction == Direction::Send { row } else { u64::MAX - row };
        ((mpi.is_some(), Some(paths[path].function) == hinted, position), row, path)
    });
    let (_, row, path) = candidates.max()?;
    Some(call_at_row(trace, moment.thread, calls, row, path))
}

impl Lookup for CallOfMoment {
    type Answer = Option<Call>;

    fn answer(&self, trace: &Trace) -> Option<Call> {
        call_of_moment(trace, self.moment, self.direction, None)
    }
}

/// The self time and the calls of `function` among `rows`.
pub(super) fn time_and_calls(
    trace: &Trace,
    calls: ThreadCalls,
    rows: Range<u64>,
    function: FunctionId,
) -> (Nanos, u64) {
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
    pub(super) fn among(self, trace: &Trace, threads: Vec<ThreadId>) -> Option<Call> {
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
