//! Finds single calls: the one under the pointer, and the one at the end of a message.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lanes::LaneView;
use super::{Lane, Lookup, Trace};
use crate::index::{PathId, ThreadCalls};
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

/// The call that `lane` shows at `time`, unfiltered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallAt {
    pub lane: Lane,
    pub time: Time,
}

/// The call that began (`Send`: a departure, or a collective's `posted`) or ended (`Receive`: an arrival)
/// an operation at this moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallOfMoment {
    pub moment: Moment,
    pub direction: Direction,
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

impl Lookup for CallAt {
    type Answer = Option<Call>;

    fn answer(&self, trace: &Trace) -> Option<Call> {
        let (calls, view) = (trace.index.calls(self.lane.thread)?, LaneView::new(trace, None, self.lane));
        let row = rows_in(calls, TimeSpan::new(self.time, self.time + Nanos(1))).last()?;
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
