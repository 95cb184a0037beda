//! The next call, and the previous.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{SCANNED_ROWS, Wanted, halves};
use crate::index::PathId;
use crate::model::{Cancelled, Progress, Time, TimeSpan};
use crate::query::{Call, Request, Scope, ShownFunction, Trace};

const STAGE: &str = "Looking for the call";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Towards {
    Earlier,
    Later,
}

/// The call that begins next after `from` on its thread, or last before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AdjacentCall {
    pub from: Call,
    pub towards: Towards,
    /// `None` for any.
    pub function: Option<ShownFunction>,
    pub scope: Arc<Scope>,
}

/// The first call of `function` on any thread that begins at `from` or later; failing that, the first of the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FirstCall {
    pub from: Time,
    pub function: ShownFunction,
    pub scope: Arc<Scope>,
}

impl Wanted<'_> {
    /// The first or the last of `rows` at which a wanted call begins.
    fn nearest(
        &self,
        rows: Range<u64>,
        towards: Towards,
        progress: &Progress,
    ) -> Result<Option<u64>, Cancelled> {
        let count = rows.end.saturating_sub(rows.start);
        if count <= SCANNED_ROWS {
            let (mut cursor, mut rows) = (self.calls.steps().cursor(), rows);
            let begins = |&row: &u64| {
                let step = cursor.step(row);
                (step.enters || step.path == PathId::ROOT)
                    && self.has(step.path, TimeSpan::new(step.time, cursor.step(row + 1).time))
            };
            progress.advance(count)?;
            return Ok(if towards == Towards::Later { rows.find(begins) } else { rows.rfind(begins) });
        }
        if !self.may_begin_among(&self.sums(rows.clone())) {
            return progress.advance(count).map(|()| None);
        }
        let [early, late] = halves(rows);
        let (near, far) = if towards == Towards::Later { (early, late) } else { (late, early) };
        match self.nearest(near, towards, progress)? {
            None => self.nearest(far, towards, progress),
            found => Ok(found),
        }
    }
}

impl Request for AdjacentCall {
    type Answer = Option<Call>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Option<Call>, Cancelled> {
        let Some(wanted) = Wanted::new(trace, &self.scope, self.function, self.from.thread) else {
            return Ok(None);
        };
        let own = self.from.rows.0;
        let rows = if self.towards == Towards::Later { own + 1..wanted.end() } else { 0..own };
        if self.scope.filter.looks_at_call_times() {
            progress.begin(STAGE, 0.0..1.0, rows.end.saturating_sub(rows.start));
        }
        Ok(wanted.nearest(rows, self.towards, progress)?.map(|row| wanted.call_from(row)))
    }
}

impl Request for FirstCall {
    type Answer = Option<Call>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Option<Call>, Cancelled> {
        let threads: Vec<_> = (self.scope.processes.threads())
            .filter_map(|thread| Wanted::new(trace, &self.scope, Some(self.function), thread))
            .collect();
        progress.begin(STAGE, 0.0..1.0, threads.iter().map(Wanted::end).sum());
        for window in [TimeSpan::new(self.from, TimeSpan::ALL.end), TimeSpan::new(Time::ZERO, self.from)] {
            let first_of = |(position, wanted): (usize, &Wanted)| {
                let steps = wanted.calls.steps();
                let rows = steps.seek(window.start)..steps.seek(window.end).min(wanted.end());
                let row = wanted.nearest(rows, Towards::Later, progress)?;
                Ok(row.map(|row| (steps.cursor().step(row).time, position, row)))
            };
            let firsts: Vec<_> =
                threads.par_iter().enumerate().map(first_of).collect::<Result<_, Cancelled>>()?;
            if let Some((_, position, row)) = firsts.into_iter().flatten().min() {
                return Ok(Some(threads[position].call_from(row)));
            }
        }
        Ok(None)
    }
}
