//! One thread's time by path in power-of-two bins, for drawing: a pixel column is one or two bins.
//!
//! A bin is stored when it holds many events; any other is scanned. It keeps sums rather than a winner, since
//! one long `MPI_Send` must not hide a thousand short `MPI_Test` calls. A bin with more than eight paths folds
//! the lesser ones into a path of the same function or, failing that, of the same class of time. So a column
//! costs the same in any trace, and each class's time is always exact.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::PathId;
use super::calls::ThreadCalls;
use super::store::{Cursor, TableRef};
use crate::model::{Nanos, Time, TimeSpan};

/// Bin, the first row after the bin, path, time, and the bin's [`Fold`].
pub(super) const SHARE_COLUMNS: usize = 5;

/// A table with a row for each level, which points at that level's shares. Bins of level `n` are 2ⁿ ns wide.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PictureRef(pub(super) TableRef<2>);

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

/// How much of a bin's time counts as that of another path.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Fold {
    None,
    /// At most a sixteenth counts as that of another function.
    Slight,
    Heavy,
}

#[derive(Clone, Copy)]
pub(super) struct StoredBin {
    pub number: u64,
    /// The thread's first row after the bin.
    pub next_row: u64,
    pub fold: Fold,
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
        let &[number, next_row, _, _, fold] = self.peek()?;
        let fold = [Fold::None, Fold::Slight, Fold::Heavy][fold.min(2) as usize];
        (number < end).then_some(StoredBin { number, next_row, fold })
    }

    /// Moves past `bin`, handing over its shares.
    #[inline]
    pub fn take(&mut self, bin: StoredBin, mut add: impl FnMut(PathId, Nanos)) {
        while self.peek().is_some() {
            let own = self.batch[self.next..].iter().take_while(|share| share[0] == bin.number);
            let mut count = 0;
            for &[_, _, path, time, _] in own {
                add(PathId(path as u32), Nanos(time as i64));
                count += 1;
            }
            self.next += count;
            if self.next < self.batch.len() {
                break;
            }
        }
    }
}
