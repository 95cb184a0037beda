//! Sorts more rows than fit in memory: workers spill sorted runs, which are merged by ranges of column 0.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::io;
use std::ops::Range;

use super::{Cursor, Shard, ShardWriter, TableRef, TableWriter};

/// Tests use short runs, so that small traces exercise the merge.
const RUN_BYTES: usize = if cfg!(test) { 32 << 10 } else { 8 << 20 };

/// Rows that came in order for this long are a run already, and are spilled when the order breaks.
const ORDERED_RUN_ROWS: usize = if cfg!(test) { 64 } else { 4096 };

/// Collects rows of `K` columns, to be ordered by the first `KEYS`.
pub struct Sorter<'a, const K: usize, const KEYS: usize> {
    scratch: &'a ShardWriter,
    pending: Vec<[u64; K]>,
    is_ordered: bool,
    runs: Runs<K, KEYS>,
}

impl<'a, const K: usize, const KEYS: usize> Sorter<'a, K, KEYS> {
    pub fn new(scratch: &'a ShardWriter) -> Self {
        Self { scratch, pending: Vec::new(), is_ordered: true, runs: Runs::default() }
    }

    #[inline(always)]
    pub fn push(&mut self, row: [u64; K]) -> io::Result<()> {
        if self.is_ordered && self.pending.last().is_some_and(|last| row[..KEYS] < last[..KEYS]) {
            match self.pending.len() {
                ORDERED_RUN_ROWS.. => self.spill()?,
                _ => self.is_ordered = false,
            }
        }
        self.pending.push(row);
        if self.pending.len() >= RUN_BYTES / size_of::<[u64; K]>() { self.spill() } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<Runs<K, KEYS>> {
        self.spill()?;
        Ok(self.runs)
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_ordered, true) {
            sort_by_columns(&mut self.pending, 0..KEYS);
        }
        if let (Some(first), Some(last)) = (self.pending.first(), self.pending.last()) {
            let table = TableWriter::write_all(self.scratch, &self.pending)?;
            self.runs.0.push(Run { table, least: first[0], most: last[0] });
        }
        self.pending.clear();
        Ok(())
    }
}

/// Sorts one column at a time. The leading columns have few distinct values, and a stable sort on them leaves
/// the times behind them in order already, so this takes close to linear time.
fn sort_by_columns<const K: usize>(rows: &mut [[u64; K]], columns: Range<usize>) {
    if rows.len() < 2 || columns.is_empty() {
        return;
    }
    let column = columns.start;
    rows.sort_by_key(|row| row[column]);
    for group in rows.chunk_by_mut(|a, b| a[column] == b[column]) {
        sort_by_columns(group, column + 1..columns.end);
    }
}

struct Run<const K: usize> {
    table: TableRef<K>,
    least: u64,
    most: u64,
}

#[derive(Default)]
pub struct Runs<const K: usize, const KEYS: usize>(Vec<Run<K>>);

impl<const K: usize, const KEYS: usize> Runs<K, KEYS> {
    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn rows(&self) -> u64 {
        self.0.iter().map(|run| run.table.rows()).sum()
    }

    /// In order, the rows whose column 0 lies in `range`.
    pub fn merge<'a>(&self, scratch: &'a Shard, range: Range<u64>) -> Merge<'a, K, KEYS> {
        let mut merge = Merge { current: None, at: 0, end: 0, waiting: BinaryHeap::new() };
        for run in self.0.iter().filter(|run| run.most >= range.start && run.least < range.end) {
            let table = run.table.open(scratch);
            let unread = table.seek(range.start)..table.seek(range.end);
            let mut source = Box::new(Source { cursor: table.cursor(), unread, batch: Vec::new(), at: 0 });
            merge.waiting.extend(source.refill().then_some(source));
        }
        merge.switch();
        merge
    }

    pub fn merge_all<'a>(&self, scratch: &'a Shard) -> Merge<'a, K, KEYS> {
        self.merge(scratch, 0..u64::MAX)
    }
}

/// The unread rows of one run. Of two sources the one with the lesser next row is the greater, for the heap.
struct Source<'a, const K: usize, const KEYS: usize> {
    cursor: Cursor<'a, K>,
    unread: Range<u64>,
    batch: Vec<[u64; K]>,
    at: usize,
}

impl<const K: usize, const KEYS: usize> Source<'_, K, KEYS> {
    /// Returns whether it has a next row.
    fn refill(&mut self) -> bool {
        if self.at == self.batch.len() {
            self.cursor.take_batch(&mut self.unread, &mut self.batch);
            self.at = 0;
        }
        !self.batch.is_empty()
    }

    fn key(&self) -> &[u64] {
        &self.batch[self.at][..KEYS]
    }
}

impl<const K: usize, const KEYS: usize> Ord for Source<'_, K, KEYS> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key().cmp(self.key())
    }
}

impl<const K: usize, const KEYS: usize> PartialOrd for Source<'_, K, KEYS> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<const K: usize, const KEYS: usize> PartialEq for Source<'_, K, KEYS> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl<const K: usize, const KEYS: usize> Eq for Source<'_, K, KEYS> {}

/// Runs seldom interleave row by row, so it stays with one for as long as that has the least rows.
pub struct Merge<'a, const K: usize, const KEYS: usize> {
    current: Option<Box<Source<'a, K, KEYS>>>,
    /// The rows of the current batch that come before those of all other runs.
    at: usize,
    end: usize,
    waiting: BinaryHeap<Box<Source<'a, K, KEYS>>>,
}

impl<const K: usize, const KEYS: usize> Merge<'_, K, KEYS> {
    #[inline]
    pub fn peek(&self) -> Option<&[u64; K]> {
        self.current.as_ref().map(|source| &source.batch[self.at])
    }

    /// Passes the row that [`Self::peek`] gave.
    #[inline]
    pub fn advance(&mut self) {
        self.at += 1;
        if self.at >= self.end {
            self.switch();
        }
    }

    fn switch(&mut self) {
        if let Some(mut source) = self.current.take() {
            source.at = self.end;
            self.waiting.extend(source.refill().then_some(source));
        }
        self.current = self.waiting.pop();
        if let Some(source) = &self.current {
            let rows = &source.batch[source.at..];
            let is_next =
                |row: &[u64; K]| self.waiting.peek().is_none_or(|other| row[..KEYS] <= *other.key());
            let count =
                if rows.last().is_some_and(is_next) { rows.len() } else { rows.partition_point(is_next) };
            (self.at, self.end) = (source.at, source.at + count);
        }
    }
}

impl<const K: usize, const KEYS: usize> Iterator for Merge<'_, K, KEYS> {
    type Item = [u64; K];

    #[inline]
    fn next(&mut self) -> Option<[u64; K]> {
        let row = *self.peek()?;
        self.advance();
        Some(row)
    }
}
