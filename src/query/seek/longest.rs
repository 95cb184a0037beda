//! The longest call of a function.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{SCANNED_ROWS, Wanted, halves};
use crate::index::PathId;
use crate::model::{Cancelled, Nanos, Progress, Time, TimeSpan};
use crate::query::{Call, Request, Scope, ShownFunction, Trace};

/// Of the calls that begin in the window or reach into it, the one with the greatest whole duration; of equal
/// ones the earliest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LongestCall {
    pub function: ShownFunction,
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
}

/// The search on one thread.
struct Hunt<'a> {
    wanted: &'a Wanted<'a>,
    window: TimeSpan,
    progress: &'a Progress,
    /// The greatest duration on any thread so far.
    record: &'a AtomicI64,
    /// Duration, start and first row.
    best: Option<(Nanos, Reverse<Time>, Reverse<u64>)>,
}

impl Hunt<'_> {
    fn consider(&mut self, row: u64, path: PathId, span: TimeSpan) {
        let in_window = self.window.contains(span.start) || !span.clip(self.window).is_empty();
        let call = Some((span.length(), Reverse(span.start), Reverse(row)));
        if call > self.best && in_window && self.wanted.has(path, span) {
            self.best = call;
            self.record.fetch_max(span.length().0, Relaxed);
        }
    }

    fn consider_open_at(&mut self, row: u64) {
        let Wanted { trace, calls, .. } = *self.wanted;
        let mut cursor = calls.steps().cursor();
        for path in trace.index.contents.paths.chain(cursor.step(row).path) {
            if path != PathId::ROOT && self.wanted.may_have(path) {
                let rows = calls.call_around(row, path);
                let span = TimeSpan::new(cursor.step(rows.start).time, cursor.step(rows.end).time);
                self.consider(rows.start, path, span);
            }
        }
    }

    /// Considers the calls that lie wholly among `rows`.
    fn search(&mut self, rows: Range<u64>) -> Result<(), Cancelled> {
        let count = rows.end - rows.start;
        if count <= SCANNED_ROWS {
            self.scan(rows);
            return self.progress.advance(count);
        }
        // No call here is longer than all of them together.
        let (sums, paths) = (self.wanted.sums(rows.clone()), &self.wanted.trace.index.contents.paths);
        let inside = sums.iter().filter(|&(path, ..)| paths.chain(path).any(|it| self.wanted.may_have(it)));
        let together: Nanos = inside.map(|(_, time, _)| time).sum();
        if together.0 < self.record.load(Relaxed) || !self.wanted.may_begin_among(&sums) {
            return self.progress.advance(count);
        }
        let [early, late] = halves(rows);
        self.consider_open_at(late.start);
        self.search(early)?;
        self.search(late)
    }

    fn scan(&mut self, rows: Range<u64>) {
        let (mut cursor, mut open) = (self.wanted.calls.steps().cursor(), Vec::new());
        let mut step = cursor.step(rows.start);
        for row in rows {
            let next = cursor.step(row + 1);
            if step.path == PathId::ROOT {
                self.consider(row, step.path, TimeSpan::new(step.time, next.time));
            } else if step.enters {
                open.push((row, step.time));
            }
            if !next.enters
                && let Some((first_row, start)) = open.pop()
            {
                self.consider(first_row, step.path, TimeSpan::new(start, next.time));
            }
            step = next;
        }
    }
}

impl Request for LongestCall {
    type Answer = Option<Call>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Option<Call>, Cancelled> {
        let with_rows = |thread| {
            let wanted = Wanted::new(trace, &self.scope, Some(self.function), thread)?;
            let steps = wanted.calls.steps();
            // From the row before the window, which reaches into it.
            let first = steps.seek(self.window.start).saturating_sub(1);
            let rows = first..steps.seek(self.window.end).min(wanted.end());
            (!rows.is_empty()).then_some((wanted, rows))
        };
        let threads: Vec<_> =
            Vec::from_iter(self.scope.processes.threads()).into_par_iter().filter_map(with_rows).collect();
        let rows = threads.iter().map(|(_, rows)| rows.end - rows.start).sum();
        progress.begin("Looking for the longest call", 0.0..1.0, rows);

        let record = AtomicI64::new(0);
        let longest_of = |(position, (wanted, rows)): (usize, &(Wanted, Range<u64>))| {
            let mut hunt = Hunt { wanted, window: self.window, progress, record: &record, best: None };
            hunt.consider_open_at(rows.start);
            hunt.consider_open_at(rows.end - 1);
            hunt.search(rows.clone())?;
            Ok(hunt.best.map(|(length, start, Reverse(row))| (length, start, Reverse(position), row)))
        };
        let found: Vec<_> =
            threads.par_iter().enumerate().map(longest_of).collect::<Result<_, Cancelled>>()?;
        let longest = found.into_iter().flatten().max();
        Ok(longest.map(|(.., Reverse(position), row)| threads[position].0.call_from(row)))
    }
}
