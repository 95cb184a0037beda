//! One thread's time by path in power-of-two bins, for drawing: a pixel column is one or two bins.
//!
//! A bin is stored when it holds many events; any other is scanned. It keeps sums rather than a winner, since
//! one long `MPI_Send` must not hide a thousand short `MPI_Test` calls. A bin with more than eight paths folds
//! the lesser ones into a path of the same function or, failing that, of the same class of time. So a column
//! costs the same in any trace, and each class's time is always exact.

use std::cmp::Reverse;
use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::calls::{StepCursor, Steps, ThreadCalls};
use super::store::{Cursor, ShardWriter, TableRef, TableWriter};
use super::{PathId, Paths};
use crate::model::{Definitions, Nanos, Time, TimeClass, TimeSpan};

/// Scanning this many events costs about as much as a column may at 60 frames a second.
const STORED_FROM_ROWS: u64 = if cfg!(test) { 12 } else { 32 };
const MOST_SHARES: usize = 8;

/// Bin, the first row after the bin, path, time, whether the bin is folded.
const SHARE_COLUMNS: usize = 5;

/// A table with a row for each level, which points at that level's shares. Bins of level `n` are 2ⁿ ns wide.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PictureRef(TableRef<2>);

#[derive(Clone, Copy, Debug)]
struct Share {
    path: PathId,
    time: Nanos,
}

/// Neighbouring bins of one level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(super) level: u32,
    pub bins: Range<u64>,
}

impl Grid {
    /// The finest grid that covers `window` with at most `columns` bins, and at least two.
    pub fn covering(window: TimeSpan, columns: u32) -> Self {
        let window = window.clip(TimeSpan::ALL);
        if window.is_empty() {
            return Self { level: 0, bins: 0..0 };
        }
        let mut grids = (0..u64::BITS).map(|level| Self::at_level(window, level));
        grids
            .find(|grid| grid.bins.end - grid.bins.start <= u64::from(columns.max(2)))
            .expect("one bin holds all")
    }

    /// `window` is not empty, and lies within the limits of time.
    pub(super) fn at_level(window: TimeSpan, level: u32) -> Self {
        Self { level, bins: window.start.0 as u64 >> level..((window.end.0 as u64 - 1) >> level) + 1 }
    }

    /// The grid of bins twice as wide.
    pub(super) fn coarser(&self) -> Self {
        Self { level: self.level + 1, bins: self.bins.start / 2..self.bins.end.div_ceil(2) }
    }

    pub fn columns(&self) -> usize {
        (self.bins.end - self.bins.start) as usize
    }

    pub fn width(&self) -> Nanos {
        Nanos(1 << self.level)
    }

    pub fn span(&self, bins: Range<u64>) -> TimeSpan {
        TimeSpan::new(Time((bins.start << self.level) as i64), Time((bins.end << self.level) as i64))
    }

    pub fn whole(&self) -> TimeSpan {
        self.span(self.bins.clone())
    }
}

/// Adds to the shares from position `from` on.
#[inline]
fn add_share(shares: &mut Vec<Share>, from: usize, path: PathId, time: Nanos) {
    match shares[from..].iter_mut().find(|share| share.path == path) {
        Some(share) => share.time.0 += time.0,
        None if time > Nanos::ZERO => shares.push(Share { path, time }),
        None => {}
    }
}

/// Appends the shares of `span`, in which `row` is the first event.
#[inline]
fn scan(cursor: &mut StepCursor, rows: u64, mut row: u64, span: TimeSpan, shares: &mut Vec<Share>) {
    let from = shares.len();
    let mut current = row.checked_sub(1).map(|before| (cursor.step(before).path, span.start));
    while row < rows {
        let step = cursor.step(row);
        if let Some((path, since)) = current {
            add_share(shares, from, path, Nanos(step.time.min(span.end).0 - since.0));
        }
        if step.time >= span.end {
            break;
        }
        current = Some((step.path, step.time));
        row += 1;
    }
}

impl PictureRef {
    pub(super) fn build(
        steps: Steps,
        paths: &Paths,
        definitions: &Definitions,
        shard: &ShardWriter,
    ) -> io::Result<Self> {
        let mut cursor = steps.cursor();
        let last = cursor.step(steps.count() - 1).time.0 as u64;
        let top = u64::BITS - last.leading_zeros();
        let levels = (0..=top).map(|_| TableWriter::new(shard)).collect();
        let mut builder =
            Builder { cursor, rows: steps.count(), paths, definitions, levels, shares: Vec::new() };
        builder.add_bin(top, 0, 0..steps.count())?;
        let levels = builder.levels.into_iter().map(|shares| Ok(shares.finish()?.to_columns()));
        Ok(Self(TableWriter::write_all(shard, &levels.collect::<io::Result<Vec<_>>>()?)?))
    }
}

struct Builder<'a> {
    cursor: StepCursor<'a>,
    rows: u64,
    paths: &'a Paths,
    definitions: &'a Definitions,
    levels: Vec<TableWriter<'a, SHARE_COLUMNS>>,
    /// A stack: each bin leaves its shares on top for its parent.
    shares: Vec<Share>,
}

impl Builder<'_> {
    /// Returns whether some path's time was folded into another's, here or in a finer bin.
    fn add_bin(&mut self, level: u32, bin: u64, rows: Range<u64>) -> io::Result<bool> {
        let span = TimeSpan::new(Time((bin << level) as i64), Time(((bin + 1) << level) as i64));
        let (from, stored) = (self.shares.len(), rows.end - rows.start >= STORED_FROM_ROWS);
        let mut folded = false;
        if stored && level > 0 {
            let middle = self.cursor.seek(rows.clone(), span.start + Nanos(1 << (level - 1)));
            folded |= self.add_bin(level - 1, 2 * bin, rows.start..middle)?;
            folded |= self.add_bin(level - 1, 2 * bin + 1, middle..rows.end)?;
            self.fold(from, |kept, other| kept == other);
        } else {
            scan(&mut self.cursor, self.rows, rows.start, span, &mut self.shares);
        }
        if !stored {
            return Ok(false);
        }
        if self.shares.len() - from > MOST_SHARES {
            self.thin(from);
            folded = true;
        }
        let table = &mut self.levels[level as usize];
        for share in &self.shares[from..] {
            table.push([bin, rows.end, share.path.0.into(), share.time.0 as u64, folded.into()])?;
        }
        Ok(folded)
    }

    /// Adds each share from `from` on to the first one that it is `alike`.
    fn fold(&mut self, from: usize, alike: impl Fn(PathId, PathId) -> bool) {
        let mut kept = from;
        for next in from..self.shares.len() {
            let share = self.shares[next];
            match self.shares[from..kept].iter_mut().find(|kept| alike(kept.path, share.path)) {
                Some(kept) => kept.time += share.time,
                None => (self.shares[kept], kept) = (share, kept + 1),
            }
        }
        self.shares.truncate(kept);
    }

    fn thin(&mut self, from: usize) {
        let (paths, definitions) = (self.paths, self.definitions);
        let class = |share: &Share| definitions[paths[share.path].function].class;
        self.shares[from..].sort_by_key(|share| Reverse(share.time));
        self.fold(from, |kept, other| paths[kept].function == paths[other].function);
        self.shares[from..].sort_by_key(|share| Reverse(share.time));
        let mut leaders = [None; TimeClass::ALL.len()];
        for position in from..self.shares.len() {
            leaders[class(&self.shares[position]) as usize].get_or_insert(position);
        }
        for position in (from..self.shares.len()).rev() {
            let share = self.shares[position];
            let leader = leaders[class(&share) as usize].expect("its class has a share");
            if self.shares.len() - from > MOST_SHARES && leader != position {
                self.shares[leader].time += share.time;
                self.shares.remove(position);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct StoredBin {
    pub number: u64,
    /// The thread's first row after the bin.
    pub next_row: u64,
    pub folded: bool,
}

/// Reads the stored bins of one level, from left to right.
pub(super) struct StoredShares<'a> {
    cursor: Cursor<'a, SHARE_COLUMNS>,
    batch: Vec<[u64; SHARE_COLUMNS]>,
    next: usize,
    unread: Range<u64>,
}

impl<'a> StoredShares<'a> {
    pub fn from(calls: ThreadCalls<'a>, level: u32, first_bin: u64) -> Self {
        let levels = calls.thread.picture.0.open(calls.shard);
        // Above the top level, the first bin holds the whole thread just as the top's does.
        let level = u64::from(level).min(levels.rows() - 1);
        let table = TableRef::from_columns(levels.cursor().row(level)).open(calls.shard);
        let unread = table.seek(first_bin)..table.rows();
        Self { cursor: table.cursor(), batch: Vec::new(), next: 0, unread }
    }

    #[inline]
    fn peek(&mut self) -> Option<&[u64; SHARE_COLUMNS]> {
        if self.next == self.batch.len() && !self.unread.is_empty() {
            self.cursor.take_batch(&mut self.unread, &mut self.batch);
            self.next = 0;
        }
        self.batch.get(self.next)
    }

    /// The next bin, if it lies before bin `end`.
    #[inline]
    pub fn next_bin(&mut self, end: u64) -> Option<StoredBin> {
        let &[number, next_row, _, _, folded] = self.peek()?;
        (number < end).then_some(StoredBin { number, next_row, folded: folded != 0 })
    }

    /// Moves past `bin`, handing over its shares.
    #[inline]
    pub fn take(&mut self, bin: StoredBin, mut add: impl FnMut(PathId, Nanos)) {
        while let Some(&[number, _, path, time, _]) = self.peek()
            && number == bin.number
        {
            add(PathId(path as u32), Nanos(time as i64));
            self.next += 1;
        }
    }
}
