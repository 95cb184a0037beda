//! Sorts more rows than fit in memory: workers spill sorted runs, which are merged by ranges of column 0.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::io;
use std::ops::Range;

use super::{Cursor, Shard, ShardWriter, TableRef, TableWriter};

/// Tests use short runs, so that small traces exercise the merge.
const RUN_BYTES: usize = if cfg!(test) { 32 << 10 } else { 8 << 20 };

/// Rows that came in order for this long are a run already. It goes on for as long as the order holds, written in
/// pieces that stay in the processor's cache.
const ORDERED_RUN_ROWS: usize = if cfg!(test) { 64 } else { 4096 };
const PIECE_ROWS: usize = if cfg!(test) { 16 } else { 128 };

/// Collects rows of `K` columns, to be ordered by the first `KEYS`.
pub struct Sorter<'a, const K: usize, const KEYS: usize> {
    scratch: &'a ShardWriter,
    pending: Vec<[u64; K]>,
    /// How many rows may gather before they are looked at.
    room: usize,
    open: Option<OpenRun<'a, K>>,
    runs: Runs<K, KEYS>,
}

struct OpenRun<'a, const K: usize> {
    table: TableWriter<'a, K>,
    least: u64,
    last: [u64; K],
}

impl<'a, const K: usize, const KEYS: usize> Sorter<'a, K, KEYS> {
    const RUN_ROWS: usize = RUN_BYTES / size_of::<[u64; K]>();

    pub fn new(scratch: &'a ShardWriter) -> Self {
        Self { scratch, pending: Vec::new(), room: ORDERED_RUN_ROWS, open: None, runs: Runs::default() }
    }

    #[inline(always)]
    pub fn push(&mut self, row: [u64; K]) -> io::Result<()> {
        self.pending.push(row);
        if self.pending.len() >= self.room { self.make_room() } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<Runs<K, KEYS>> {
        if self.open.is_some() {
            self.write(self.ordered_rows())?;
        }
        self.spill()?;
        Ok(self.runs)
    }

    #[inline(never)]
    fn make_room(&mut self) -> io::Result<()> {
        let ordered = self.ordered_rows();
        if ordered == self.pending.len() {
            self.room = PIECE_ROWS;
            return self.write(ordered);
        }
        self.room = ORDERED_RUN_ROWS;
        if self.open.is_some() {
            self.write(ordered)?;
            self.close()
        } else if self.pending.len() < Self::RUN_ROWS {
            self.room = Self::RUN_ROWS;
            Ok(())
        } else {
            self.spill()
        }
    }

    /// How many of the pending rows can go on the open run, or begin one, as they are.
    fn ordered_rows(&self) -> usize {
        let mut last = self.open.as_ref().map_or(&[0; K], |run| &run.last);
        let descends = |row| is_less::<K, KEYS>(row, std::mem::replace(&mut last, row));
        self.pending.iter().position(descends).unwrap_or(self.pending.len())
    }

    fn write(&mut self, count: usize) -> io::Result<()> {
        let rows = &self.pending[..count];
        if let Some(&last) = rows.last() {
            let begin = || OpenRun { table: TableWriter::new(self.scratch), least: rows[0][0], last };
            let run = self.open.get_or_insert_with(begin);
            run.last = last;
            run.table.extend(rows)?;
        }
        self.pending.drain(..count);
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        if let Some(OpenRun { table, least, last }) = self.open.take() {
            self.runs.0.push(Run { table: table.finish()?, least, most: last[0] });
        }
        Ok(())
    }

    /// Makes a run of its own of all that is pending.
    fn spill(&mut self) -> io::Result<()> {
        self.close()?;
        if self.ordered_rows() < self.pending.len() {
            sort_by_columns(&mut self.pending, 0..KEYS);
        }
        self.write(self.pending.len())?;
        self.close()
    }
}

#[inline(always)]
fn is_less<const K: usize, const KEYS: usize>(row: &[u64; K], other: &[u64; K]) -> bool {
    (0..KEYS).find(|&column| row[column] != other[column]).is_some_and(|column| row[column] < other[column])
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

    /// Some of the next rows; none only at the end.
    #[inline]
    pub fn peek_many(&self) -> &[[u64; K]] {
        self.current.as_ref().map_or(&[], |source| &source.batch[self.at..self.end])
    }

    /// Passes the row that [`Self::peek`] gave.
    #[inline]
    pub fn advance(&mut self) {
        self.advance_by(1);
    }

    /// Passes rows that [`Self::peek_many`] gave.
    #[inline]
    pub fn advance_by(&mut self, count: usize) {
        self.at += count;
        if self.at >= self.end {
            self.switch();
        }
    }

    fn switch(&mut self) {
        let has_more = self.current.as_mut().is_some_and(|source| {
            source.at = self.end;
            source.refill()
        });
        match &mut self.current {
            Some(source) if has_more => {
                if let Some(mut first) = self.waiting.peek_mut().filter(|first| **first > *source) {
                    std::mem::swap(&mut *first, source);
                }
            }
            current => *current = self.waiting.pop(),
        }
        if let Some(source) = &self.current {
            let rows = &source.batch[source.at..];
            let is_next =
                |row: &[u64; K]| self.waiting.peek().is_none_or(|other| row[..KEYS] <= *other.key());
            // Runs tend either to take turns or not to overlap.
            let count = match rows {
                [_, second, ..] if !is_next(second) => 1,
                [.., last] if is_next(last) => rows.len(),
                _ => rows.partition_point(is_next),
            };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_sorted_whatever_stretches_of_them_were_in_order() {
        for seed in 0..30 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut rows = Vec::new();
            for _ in 0..random.usize(..12) {
                let length = random.usize(..1500) >> random.u32(..8);
                let mut stretch: Vec<_> =
                    (0..length).map(|_| [random.u64(..9), random.u64(..999), 7]).collect();
                if random.bool() {
                    stretch.sort();
                }
                rows.extend(stretch);
            }
            let scratch = ShardWriter::new(tempfile::tempfile().unwrap());
            let mut sorter = Sorter::<3, 2>::new(&scratch);
            rows.iter().for_each(|&row| sorter.push(row).unwrap());
            let runs = sorter.finish().unwrap();
            rows.sort();
            assert_eq!(runs.merge_all(&scratch.snapshot().unwrap()).collect::<Vec<_>>(), rows, "seed {seed}");
        }
    }
}
