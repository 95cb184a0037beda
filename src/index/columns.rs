//! Cuts a thread's time into the pixel columns of a picture, from stored bins where there are some and else from
//! its events.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::PathId;
use super::calls::{PathTotals, StepCursor, ThreadCalls};
use super::picture::{Fold, Grid, StoredShares};
use crate::model::{Nanos, Time, TimeSpan};

/// Columns of equal width on the screen, each holding one or two whole bins. They are counted from time zero, so
/// a pan changes none of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    level: u32,
    /// One more than there are columns. Each is the edge of a bin, at most half a column from its place on the screen.
    edges: Vec<Time>,
    /// How much time a column stands for on the screen, in nanoseconds.
    pub pitch: f64,
    /// How long before the window the first column begins on the screen, in nanoseconds.
    pub lead: f64,
}

impl Columns {
    /// `count` columns across `window`, or one for each nanosecond, and `margin` more on either side.
    pub fn across(window: TimeSpan, count: u32, margin: u32) -> Self {
        let inside = window.clip(TimeSpan::ALL);
        if inside.is_empty() {
            return Self { edges: vec![Time::ZERO], pitch: 1.0, ..Self::default() };
        }
        let length = i128::from(window.length().0.min(TimeSpan::ALL.length().0));
        let count = i128::from(count).clamp(1, length);
        let level = (length / count).ilog2();
        let first = (i128::from(inside.start.0) * count / length - i128::from(margin)).max(0);
        let end = (i128::from(inside.end.0) * count + length - 1) / length + i128::from(margin);
        let bin = count << level;
        let edge = |column: i128| ((column * length + bin / 2) / bin) << level;
        let mut edges: Vec<_> =
            (first..=end).map_while(|column| edge(column).try_into().ok().map(Time)).collect();
        // Rounding must not cut off either end of the window.
        let (covered, last) = (Grid::at_level(inside, level).whole(), edges.len() - 1);
        (edges[0], edges[last]) = (edges[0].min(covered.start), edges[last].max(covered.end));
        Self {
            level,
            edges,
            pitch: length as f64 / count as f64,
            lead: (i128::from(window.start.0) * count - first * length) as f64 / count as f64,
        }
    }

    pub(crate) fn of_grid(grid: &Grid) -> Self {
        let edges = (grid.bins.start..=grid.bins.end).map(|bin| grid.span(bin..bin).start).collect();
        Self { level: grid.level, edges, pitch: grid.width().0 as f64, lead: 0.0 }
    }

    /// Its bins are 2ⁿ ns wide.
    pub(crate) fn level(&self) -> u32 {
        self.level
    }

    pub fn count(&self) -> usize {
        self.edges.len().saturating_sub(1)
    }

    #[inline]
    pub fn span(&self, columns: Range<usize>) -> TimeSpan {
        TimeSpan::new(self.edges[columns.start], self.edges[columns.end])
    }

    #[inline]
    pub fn length(&self, column: usize) -> Nanos {
        Nanos(self.edges[column + 1].0 - self.edges[column].0)
    }

    pub fn whole(&self) -> TimeSpan {
        self.span(0..self.count())
    }

    /// The columns that hold some of `span`.
    pub fn touching(&self, span: TimeSpan) -> Range<usize> {
        let first = self.edges.partition_point(|&edge| edge <= span.start).saturating_sub(1);
        let end = self.edges.partition_point(|&edge| edge < span.end).min(self.count());
        first.min(end)..end
    }
}

/// Takes in a thread's columns from left to right.
pub trait ColumnSink {
    /// Adds to the column under way. `time` may be zero.
    fn add(&mut self, path: PathId, time: Nanos);

    /// Like [`Self::add`], but may refuse what takes more than an addition. A loop of these then calls nothing, and
    /// keeps all that it needs in registers.
    #[inline]
    fn try_add(&mut self, path: PathId, time: Nanos) -> bool {
        self.add(path, time);
        true
    }

    fn close(&mut self, column: usize);

    /// These columns lie wholly in `path`.
    fn fill(&mut self, columns: Range<usize>, path: PathId);

    /// Whether, in the bin just added, lesser paths count as others.
    fn note_fold(&mut self, _folded: bool) {}
}

/// What a bin with more paths than it keeps may pass for.
#[derive(Clone, Copy, PartialEq)]
pub enum Fidelity {
    /// Lesser paths count as others of their class. A column then costs the same in any trace.
    Classes,
    /// The same, but only for a sixteenth of the time or less.
    MainFunctions,
    /// Each path's time is exact, which is some fifty times slower for such bins.
    Paths,
}

/// Hands over a thread's time, event by event.
struct Walk<'a> {
    cursor: StepCursor<'a>,
    /// Times and paths.
    batch: Vec<[u64; 2]>,
    /// The next step's position in `batch`.
    next: usize,
    /// The rows after `batch`.
    unread: Range<u64>,
    /// All time before this has been handed over.
    since: Time,
    /// The path at `since`, or after a skip the row that has it.
    path: Result<PathId, u64>,
    end: Time,
}

impl Walk<'_> {
    /// `row` is the first at or after `time`.
    #[inline]
    fn skip_to(&mut self, time: Time, row: u64) {
        (self.since, self.path) = (time, Err(row.saturating_sub(1)));
    }

    #[inline]
    fn path(&mut self) -> PathId {
        let row = match self.path {
            Ok(path) => return path,
            Err(row) => row,
        };
        if !(self.unread.start - self.batch.len() as u64..self.unread.start).contains(&row) {
            self.unread.start = row;
            self.cursor.take_paths(&mut self.unread, &mut self.batch);
        }
        self.next = self.batch.len() + 1 - (self.unread.start - row) as usize;
        let path = PathId(self.batch[self.next - 1][1] as u32);
        self.path = Ok(path);
        path
    }

    /// Until when the path stays as it is, as far as that is known without reading more.
    #[inline]
    fn quiet_until(&self) -> Option<(Time, PathId)> {
        let path = self.path.ok()?;
        Some((Time(self.batch.get(self.next)?[0] as i64), path))
    }

    #[inline(always)]
    fn advance_to(&mut self, time: Time, sink: &mut impl ColumnSink) {
        let time = time.min(self.end);
        if time <= self.since {
            return;
        }
        let mut at = (self.since.0 as u64, self.path());
        loop {
            self.next += add_steps(&self.batch[self.next..], time.0 as u64, &mut at, sink);
            match self.batch.get(self.next) {
                Some(&[next, _]) if next >= time.0 as u64 => break,
                Some(&[next, path]) => {
                    sink.add(at.1, Nanos((next - at.0) as i64));
                    (at, self.next) = ((next, PathId(path as u32)), self.next + 1);
                }
                None if self.unread.is_empty() => break,
                None => {
                    self.cursor.take_paths(&mut self.unread, &mut self.batch);
                    self.next = 0;
                }
            }
        }
        sink.add(at.1, Nanos(time.0 - at.0 as i64));
        (self.path, self.since) = (Ok(at.1), time);
    }
}

/// Moves `at` along the steps before `end`, while `sink` takes their time with ease. Returns how many those were.
#[inline(never)]
fn add_steps(steps: &[[u64; 2]], end: u64, at: &mut (u64, PathId), sink: &mut impl ColumnSink) -> usize {
    let (mut since, mut path) = *at;
    let stop = steps.iter().position(|&[time, next]| {
        if time >= end || !sink.try_add(path, Nanos((time - since) as i64)) {
            return true;
        }
        (since, path) = (time, PathId(next as u32));
        false
    });
    *at = (since, path);
    stop.unwrap_or(steps.len())
}

impl ThreadCalls<'_> {
    /// Hands `sink` each column that holds some of the thread's time.
    pub fn paint_columns(self, columns: &Columns, fidelity: Fidelity, sink: &mut impl ColumnSink) {
        let Range { start: mut column, end } = columns.touching(self.thread.span);
        if column == end {
            return;
        }
        let (steps, edges, level) = (self.steps(), &columns.edges[..=end], columns.level);
        let tolerated = match fidelity {
            Fidelity::Classes => Fold::Heavy,
            Fidelity::MainFunctions => Fold::Slight,
            Fidelity::Paths => Fold::None,
        };
        let mut stored = StoredShares::from(self, level, edges[column].0 as u64 >> level);
        let mut walk = Walk {
            cursor: steps.cursor(),
            batch: Vec::new(),
            next: 0,
            unread: 0..steps.count(),
            since: edges[column].max(self.thread.span.start),
            path: Err(steps.seek(edges[column]).saturating_sub(1)),
            end: self.thread.span.end,
        };
        while column < end {
            let column_end = edges[column + 1];
            while let Some(bin) = stored.next_bin(column_end.0 as u64 >> level) {
                let span = TimeSpan::new(
                    Time((bin.number << level) as i64),
                    Time(((bin.number + 1) << level) as i64),
                );
                walk.advance_to(span.start, sink);
                walk.skip_to(span.end, bin.next_row);
                if bin.fold > tolerated {
                    stored.take(bin, |_, _| {});
                    let mut totals = PathTotals::default();
                    self.add_window(span, &mut totals);
                    totals.iter().for_each(|(path, time, _)| sink.add(path, time));
                } else {
                    stored.take(bin, |path, time| sink.add(path, time));
                    sink.note_fold(bin.fold != Fold::None);
                }
            }
            walk.advance_to(column_end, sink);
            sink.close(column);
            column += 1;

            if let Some((time, path)) = walk.quiet_until() {
                let quiet = edges[column + 1..].iter().take_while(|&&edge| edge <= time).count();
                if quiet > 0 {
                    sink.fill(column..column + quiet, path);
                    column += quiet;
                    walk.since = edges[column];
                }
            }
        }
    }

    /// Sets `times` to the time that the thread spends in `marked` paths, in each of `grid`'s bins. The paths of a
    /// class are all marked, or none is.
    pub(super) fn time_in_bins(self, grid: &Grid, marked: &[bool], times: &mut Vec<i64>) {
        /// With more events in a bin, enough bins are stored to make reading those quicker.
        const MOST_SCANNED: u64 = if cfg!(test) { 4 } else { 24 };
        times.clear();
        times.resize(grid.columns(), 0);
        let (steps, span) = (self.steps(), grid.whole());
        let mut cursor = steps.cursor();
        let first = cursor.seek(0..steps.count(), span.start);
        let mut rows = first..cursor.seek(first..steps.count(), span.end);
        if rows.end - rows.start > MOST_SCANNED * times.len() as u64 {
            let columns = Columns::of_grid(grid);
            let mut sink = MarkedTime { marked, width: grid.width(), sum: 0, times };
            return self.paint_columns(&columns, Fidelity::Classes, &mut sink);
        }

        // With a few events in each bin, a branch at each bin's end would cost more than all else. So each event
        // notes how it changes the rest of its own bin, and all later ones.
        let (level, width) = (grid.level, grid.width().0);
        let within = (1..steps.count()).contains(&first);
        let at_start = i64::from(within && marked[cursor.step(first - 1).path.0 as usize]);
        let (mut changes, mut batch) = (vec![0_i8; times.len()], Vec::new());
        let mut note = |time: Time, change: i64| {
            let offset = time.0 - span.start.0;
            let bin = (offset >> level) as usize;
            times[bin] += change * (width - (offset & (width - 1)));
            changes[bin] += change as i8;
        };
        let (mut inside, ends) = (at_start, !rows.is_empty() && rows.end == steps.count());
        while !rows.is_empty() {
            cursor.take_paths(&mut rows, &mut batch);
            for &[time, path] in &batch {
                let now = i64::from(marked[path as usize]);
                note(Time(time as i64), now - inside);
                inside = now;
            }
        }
        if ends {
            note(self.thread.span.end, -inside);
        }
        let mut inside = at_start;
        for (time, change) in times.iter_mut().zip(changes) {
            *time += inside << level;
            inside += i64::from(change);
        }
    }
}

struct MarkedTime<'a> {
    marked: &'a [bool],
    width: Nanos,
    sum: i64,
    times: &'a mut [i64],
}

impl ColumnSink for MarkedTime<'_> {
    #[inline]
    fn add(&mut self, path: PathId, time: Nanos) {
        self.sum += i64::from(self.marked[path.0 as usize]) * time.0;
    }

    #[inline]
    fn close(&mut self, column: usize) {
        self.times[column] = std::mem::take(&mut self.sum);
    }

    fn fill(&mut self, columns: Range<usize>, path: PathId) {
        self.times[columns].fill(i64::from(self.marked[path.0 as usize]) * self.width.0);
    }
}
