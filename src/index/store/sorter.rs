//! Sorts more rows than fit in memory: workers spill sorted runs, which are merged by ranges of column 0.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::ops::Range;

use super::{Shard, ShardWriter, TableRef, TableWriter};

/// Tests use short runs, so that small traces exercise the merge.
const RUN_BYTES: usize = if cfg!(test) { 32 << 10 } else { 8 << 20 };

/// Collects rows of `K` columns, to be ordered by the first `KEYS`.
pub struct Sorter<'a, const K: usize, const KEYS: usize> {
    scratch: &'a ShardWriter,
    pending: Vec<[u64; K]>,
    runs: Runs<K, KEYS>,
}

impl<'a, const K: usize, const KEYS: usize> Sorter<'a, K, KEYS> {
    pub fn new(scratch: &'a ShardWriter) -> Self {
        Self { scratch, pending: Vec::new(), runs: Runs::default() }
    }

    #[inline]
    pub fn push(&mut self, row: [u64; K]) -> io::Result<()> {
        self.pending.push(row);
        if self.pending.len() >= RUN_BYTES / size_of::<[u64; K]>() { self.spill() } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<Runs<K, KEYS>> {
        self.spill()?;
        Ok(self.runs)
    }

    fn spill(&mut self) -> io::Result<()> {
        sort_by_columns(&mut self.pending, 0..KEYS);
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
    pub fn merge<'a>(
        &self,
        scratch: &'a Shard,
        range: Range<u64>,
    ) -> impl Iterator<Item = [u64; K]> + use<'a, K, KEYS> {
        let key = |row: &[u64; K]| -> [u64; KEYS] { std::array::from_fn(|column| row[column]) };
        let mut sources = Vec::new();
        let mut heap = BinaryHeap::new();
        for run in self.0.iter().filter(|run| run.most >= range.start && run.least < range.end) {
            let table = run.table.open(scratch);
            let mut rows = table.scan(table.seek(range.start)..table.seek(range.end));
            if let Some(head) = rows.next() {
                heap.push(Reverse((key(&head), sources.len())));
                sources.push((head, rows));
            }
        }
        std::iter::from_fn(move || {
            let mut top = heap.peek_mut()?;
            let (head, rows) = &mut sources[top.0.1];
            let row = *head;
            match rows.next() {
                Some(next) => (*head, top.0.0) = (next, key(&next)),
                None => drop(PeekMut::pop(top)),
            }
            Some(row)
        })
    }

    pub fn merge_all<'a>(&self, scratch: &'a Shard) -> impl Iterator<Item = [u64; K]> + use<'a, K, KEYS> {
        self.merge(scratch, 0..u64::MAX)
    }
}
