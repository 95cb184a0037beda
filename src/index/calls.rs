//! One thread's calls: a row for each enter and leave, holding the path that the thread is in afterwards.
//!
//! Row `n` owns the time up to row `n + 1`. The first and the last row are at the root and mark the thread's
//! start and end, and every other row is one call deeper or shallower than the one before it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::manifest::ShardId;
use super::picture::PictureRef;
use super::store::{Cursor, Shard, SumTreeRef, Summable, Table, TableRef, Tally};
use super::{PathId, Paths};
use crate::model::{Nanos, Time, TimeSpan};

/// Calls that span this many rows are listed, so that finding a call's ends never scans further.
pub const LONG_CALL_ROWS: u64 = if cfg!(test) { 16 } else { 1024 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub time: Time,
    pub path: PathId,
    pub enters: bool,
}

impl Step {
    #[inline]
    pub(super) fn to_row(self) -> [u64; 2] {
        [self.time.0 as u64, u64::from(self.path.0) << 1 | u64::from(self.enters)]
    }

    #[inline]
    fn from_row([time, state]: [u64; 2], path_ids: &[PathId]) -> Self {
        let path = path_ids.get((state >> 1) as usize).copied().unwrap_or(PathId((state >> 1) as u32));
        Self { time: Time(time as i64), path, enters: state & 1 == 1 }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ThreadRef {
    pub(super) shard: ShardId,
    pub span: TimeSpan,
    pub depth: u32,
    pub not_recorded: Nanos,
    /// Leaves from this row on were never recorded: they close what was open at the end.
    pub first_made_up_row: u64,
    pub(super) steps: TableRef<2>,
    /// Leave row, enter row.
    pub(super) long_calls: TableRef<2>,
    pub(super) sums: SumTreeRef<4>,
    pub(super) picture: PictureRef,
}

#[derive(Clone, Copy)]
pub struct Steps<'a> {
    table: Table<'a, 2>,
    path_ids: &'a [PathId],
}

impl<'a> Steps<'a> {
    pub fn count(self) -> u64 {
        self.table.rows()
    }

    pub fn cursor(self) -> StepCursor<'a> {
        StepCursor { rows: self.table.cursor(), path_ids: self.path_ids }
    }

    /// The first row at or after `time`.
    pub fn seek(self, time: Time) -> u64 {
        self.cursor().seek(0..self.count(), time)
    }

    /// Quicker than a cursor.
    #[inline]
    pub fn for_each(self, rows: Range<u64>, mut take: impl FnMut(Step)) {
        let steps =
            |batch: &[[u64; 2]]| batch.iter().for_each(|&row| take(Step::from_row(row, self.path_ids)));
        self.table.for_each_batch(rows, steps);
    }
}

impl Summable<2> for Steps<'_> {
    fn rows(&self) -> u64 {
        self.count()
    }

    fn scan(&self, rows: Range<u64>, tally: &mut Tally<2>) {
        // A row's time ends with the next. The very last row has none, and enters nothing.
        let rows = rows.start..self.count().min(rows.end + 1);
        let mut all = Vec::with_capacity(rows.clone().count());
        self.cursor().take_all(rows, &mut all);
        for &[row, [next_time, _]] in all.array_windows() {
            let step = Step::from_row(row, self.path_ids);
            tally.add(step.path.0.into(), [next_time - row[0], step.enters.into()]);
        }
    }
}

pub struct StepCursor<'a> {
    rows: Cursor<'a, 2>,
    path_ids: &'a [PathId],
}

impl StepCursor<'_> {
    #[inline]
    pub fn step(&mut self, row: u64) -> Step {
        Step::from_row(self.rows.row(row), self.path_ids)
    }

    pub(super) fn take_all(&mut self, mut rows: Range<u64>, all: &mut Vec<[u64; 2]>) {
        all.clear();
        while !rows.is_empty() {
            self.rows.append_batch(&mut rows, all);
        }
    }

    #[inline]
    pub(super) fn step_of(&self, row: [u64; 2]) -> Step {
        Step::from_row(row, self.path_ids)
    }

    /// Like [`Cursor::take_batch`], with a time and a path in each row.
    pub(super) fn take_paths(&mut self, rows: &mut Range<u64>, batch: &mut Vec<[u64; 2]>) {
        self.rows.take_batch(rows, batch);
        if self.path_ids.is_empty() {
            batch.iter_mut().for_each(|row| row[1] >>= 1);
        } else {
            batch.iter_mut().for_each(|row| row[1] = Step::from_row(*row, self.path_ids).path.0.into());
        }
    }

    pub fn seek(&mut self, rows: Range<u64>, time: Time) -> u64 {
        self.rows.seek(rows, time.0.max(0) as u64)
    }
}

/// Self time and calls by path.
#[derive(Clone, Default)]
pub struct PathTotals(Tally<2>);

impl PathTotals {
    pub fn iter(&self) -> impl Iterator<Item = (PathId, Nanos, u64)> {
        self.0.iter().map(|(path, [time, calls])| (PathId(path as u32), Nanos(time as i64), calls))
    }
}

#[derive(Clone, Copy)]
pub struct ThreadCalls<'a> {
    pub(super) shard: &'a Shard,
    pub(super) paths: &'a Paths,
    /// What the path ids of the steps stand for; empty where they need no translation.
    pub(super) path_ids: &'a [PathId],
    pub thread: &'a ThreadRef,
}

impl<'a> ThreadCalls<'a> {
    pub fn steps(self) -> Steps<'a> {
        Steps { table: self.thread.steps.open(self.shard), path_ids: self.path_ids }
    }

    pub fn add_rows(self, rows: Range<u64>, totals: &mut PathTotals) {
        self.thread.sums.sum(self.shard, &self.steps(), rows, &mut totals.0);
    }

    /// Adds the time within `window`, and the calls that begin in it.
    pub fn add_window(self, window: TimeSpan, totals: &mut PathTotals) {
        if window.is_empty() {
            return;
        }
        let steps = self.steps();
        let (first, end) = (steps.seek(window.start), steps.seek(window.end));
        self.add_rows(first..end, totals);
        // The row before the window reaches into it, and the last row in it reaches beyond.
        let mut cursor = steps.cursor();
        for (row, edge, sign) in [(first, window.start, 1), (end, window.end, -1)] {
            if (1..steps.count()).contains(&row) {
                let beyond_edge = cursor.step(row).time - edge;
                totals.0.add(cursor.step(row - 1).path.0.into(), [(sign * beyond_edge.0) as u64, 0]);
            }
        }
    }

    /// The enter and leave rows of the call with `path` that holds `row`.
    pub fn call_around(self, row: u64, path: PathId) -> Range<u64> {
        let (steps, length) = (self.steps(), self.paths[path].length);
        let mut cursor = steps.cursor();
        let enter = (row.saturating_sub(LONG_CALL_ROWS)..=row).rev().find(|&row| {
            let step = cursor.step(row);
            step.enters && step.path == path
        });
        let leave = (row + 1..steps.count().min(row + 1 + LONG_CALL_ROWS))
            .find(|&row| self.paths[cursor.step(row).path].length < length);
        if let (Some(enter), Some(leave)) = (enter, leave) {
            return enter..leave;
        }
        let long_calls = self.thread.long_calls.open(self.shard);
        let mut later = long_calls.scan(long_calls.seek(row + 1)..long_calls.rows());
        let is_it = |&[_, enter]: &[u64; 2]| enter <= row && cursor.step(enter).path == path;
        let [leave, enter] = later.find(is_it).expect("a long call is listed");
        enter..leave
    }
}
