//! From a place on the timeline to the call there, or to the nearest edge of one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::calls::{call_at_row, rows_in};
use super::lanes::LaneView;
use super::{Call, Lane, Lookup, Scope, ShownFunction, TimelineRow, Trace};
use crate::index::{PathId, ThreadCalls};
use crate::model::{Nanos, Time, TimeSpan};

/// Of the calls that `row` shows as `function` in `within`, the one nearest to `time`: what the user sees in a
/// merged column is what they get. In a group's row it is on the first thread that has one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AimedCall {
    pub scope: Arc<Scope>,
    pub row: TimelineRow,
    pub time: Time,
    pub within: TimeSpan,
    pub function: ShownFunction,
}

/// The time nearest to `time`, and at most `reach` from it, at which a call that `lane` shows begins or ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NearestEdge {
    pub scope: Arc<Scope>,
    pub lane: Lane,
    pub time: Time,
    pub reach: Nanos,
}

impl Lookup for AimedCall {
    type Answer = Option<Call>;

    fn answer(&self, trace: &Trace) -> Option<Call> {
        let paths = &trace.index.contents.paths;
        self.row.lanes(&self.scope, &trace.catalog).into_iter().find_map(|lane| {
            let calls = trace.index.calls(lane.thread)?;
            let view = LaneView::new(trace, Some(&self.scope.filter), lane);
            let row = nearest_row(calls, self.time, self.within, |row, path| {
                let shown = view.shown_at(calls, row, path);
                shown.is_some_and(|shown| self.scope.functions.of(paths[shown].function) == self.function)
            })?;
            let path = view.shown_at(calls, row, calls.steps().cursor().step(row).path)?;
            Some(call_at_row(trace, lane.thread, calls, row, path))
        })
    }
}

impl Lookup for NearestEdge {
    type Answer = Option<Time>;

    fn answer(&self, trace: &Trace) -> Option<Time> {
        let calls = trace.index.calls(self.lane.thread)?;
        let (view, steps) = (LaneView::new(trace, Some(&self.scope.filter), self.lane), calls.steps());
        let [first, middle, end] = [self.time - self.reach, self.time, self.time + self.reach + Nanos(1)]
            .map(|time| steps.seek(time));
        let mut cursor = steps.cursor();
        let mut edge = |row: u64| {
            // The last row only ends the thread.
            let mut shown = |row: u64| {
                (row + 1 < steps.count()).then(|| view.shown_at(calls, row, cursor.step(row).path)).flatten()
            };
            let changes = row.checked_sub(1).and_then(&mut shown) != shown(row);
            changes.then(|| cursor.step(row).time)
        };
        let later = (middle..end).find_map(&mut edge);
        let earlier = (first..middle).rev().find_map(edge);
        earlier.into_iter().chain(later).min_by_key(|&edge| (edge - self.time).0.abs())
    }
}

/// Of the rows with time in `span` that are `wanted`, given their paths, the one nearest to `time`.
fn nearest_row(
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
