//! Goes through a thread's calls one by one, for questions that the index's sums cannot answer.

use super::calls::rows_in;
use super::{Sieve, Trace};
use crate::index::PathId;
use crate::model::{Cancelled, FunctionId, Progress, ThreadId, Time, TimeSpan};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct OpenCall {
    pub path: PathId,
    pub function: FunctionId,
    pub start: Time,
}

/// The time between two neighbouring events of a thread.
pub(super) struct Stretch<'a> {
    /// Clipped to the window, and possibly empty.
    pub span: TimeSpan,
    /// The open calls that the filter keeps, outermost first, and before them the root if that is kept.
    /// The time belongs to the last; with none, to nobody.
    pub kept: &'a [OpenCall],
    /// The last of `kept` begins with this stretch, and within the window.
    pub enters: bool,
}

/// How far [`walk`] advances its progress.
pub(super) fn steps_in(trace: &Trace, thread: ThreadId, window: TimeSpan) -> u64 {
    let rows = trace.index.calls(thread).map(|calls| rows_in(calls, window));
    rows.map_or(0, |rows| rows.end.saturating_sub(rows.start))
}

pub(super) fn walk(
    trace: &Trace,
    thread: ThreadId,
    window: TimeSpan,
    filter: &Sieve,
    progress: &Progress,
    mut visit: impl FnMut(Stretch),
) -> Result<(), Cancelled> {
    const STEPS_PER_REPORT: u64 = 1 << 14;
    let Some(calls) = trace.index.calls(thread).filter(|_| !window.is_empty()) else { return Ok(()) };
    let (paths, rank) = (&trace.index.contents.paths, trace.catalog.definitions[thread].rank);
    let (steps, mut cursor) = (calls.steps(), calls.steps().cursor());
    // From the row before the window, which reaches into it.
    let rows = steps.seek(window.start).saturating_sub(1)..steps.seek(window.end).min(steps.count() - 1);
    if rows.is_empty() {
        return Ok(());
    }
    let open = |path: PathId, start| {
        let function = paths[path].function;
        filter.keeps_call(function, rank, start).then_some(OpenCall { path, function, start })
    };

    let mut step = cursor.step(rows.start);
    let mut kept: Vec<OpenCall> = (paths.chain(step.path))
        .filter_map(|path| {
            let enter = if path == PathId::ROOT { 0 } else { calls.call_around(rows.start, path).start };
            open(path, cursor.step(enter).time)
        })
        .collect();
    kept.reverse();
    for row in rows {
        let next = cursor.step(row + 1);
        let is_kept = kept.last().is_some_and(|call| call.path == step.path);
        let start = step.time.max(window.start);
        visit(Stretch {
            span: TimeSpan::new(start, next.time.min(window.end).max(start)),
            kept: &kept,
            enters: step.enters && is_kept && window.contains(step.time),
        });
        if paths[next.path].length > paths[step.path].length {
            kept.extend(open(next.path, next.time));
        } else if is_kept && next.path != step.path {
            kept.pop();
        }
        step = next;
        if (row + 1).is_multiple_of(STEPS_PER_REPORT) {
            progress.advance(STEPS_PER_REPORT)?;
        }
    }
    progress.check()
}
