//! Rows that last a while, such as messages, found by the time window that they touch.
//!
//! Rows are sorted by their time, in column 0, and kept in classes by how far they reach from it. One slow
//! message therefore does not make every query look far back among the quick ones.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Shard, ShardWriter, SumTreeRef, Summable, Table, TableRef, TableWriter};
use crate::model::{Progress, TimeSpan};

pub struct SpanSetWriter<'a, const K: usize> {
    shard: &'a ShardWriter,
    classes: Vec<(Reach, TableWriter<'a, K>)>,
}

#[derive(Clone, Copy, Default)]
struct Reach {
    before: u64,
    after: u64,
}

impl<'a, const K: usize> SpanSetWriter<'a, K> {
    pub fn new(shard: &'a ShardWriter) -> Self {
        Self { shard, classes: Vec::new() }
    }

    /// Adds a row, no earlier than the last, that touches the times from `first` to `last`.
    #[inline(always)]
    pub fn push(&mut self, row: [u64; K], first: u64, last: u64) -> io::Result<()> {
        let (before, after) = (row[0] - first, last - row[0]);
        // Each class reaches eight times as far as the one before; the first takes all below 4 µs.
        let class = (before.max(after) >> 9).max(1).ilog2() as usize / 3;
        if class >= self.classes.len() {
            self.classes.resize_with(class + 1, || (Reach::default(), TableWriter::new(self.shard)));
        }
        let (reach, rows) = &mut self.classes[class];
        *reach = Reach { before: reach.before.max(before), after: reach.after.max(after) };
        rows.push(row)
    }

    pub fn finish(self) -> io::Result<Unsummed<K>> {
        let used = self.classes.into_iter().filter(|(_, rows)| rows.rows() > 0);
        let classes = used.map(|(reach, rows)| Ok((reach, rows.finish()?)));
        Ok(Unsummed(classes.collect::<io::Result<_>>()?))
    }
}

/// A set whose rows are written and whose sums are not.
#[derive(Default)]
pub struct Unsummed<const K: usize>(Vec<(Reach, TableRef<K>)>);

impl<const K: usize> Unsummed<K> {
    pub fn rows(&self) -> u64 {
        self.0.iter().map(|(_, rows)| rows.rows()).sum()
    }

    pub fn sum<'a, const N: usize, const ENTRY: usize, S: Summable<N>>(
        &self,
        written: &'a Shard,
        shard: &ShardWriter,
        progress: &Progress,
        summable: impl Fn(Table<'a, K>) -> S,
    ) -> io::Result<SpanSetRef<K, ENTRY>> {
        let mut classes = Vec::new();
        for &(reach, rows) in &self.0 {
            let [a, b] = rows.to_columns();
            let [c, d] =
                SumTreeRef::<ENTRY>::build(&summable(rows.open(written)), shard, progress)?.0.to_columns();
            classes.push([reach.before, reach.after, a, b, c, d]);
        }
        Ok(SpanSetRef(TableWriter::write_all(shard, &classes)?))
    }
}

/// A table with a row for each class: its reach, its rows of `K` columns, and its sums, with entries of `ENTRY`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SpanSetRef<const K: usize, const ENTRY: usize>(TableRef<6>);

impl<const K: usize, const ENTRY: usize> SpanSetRef<K, ENTRY> {
    pub fn classes(self, shard: &Shard) -> impl Iterator<Item = SpanClass<'_, K, ENTRY>> {
        self.0.open(shard).all().map(move |[before, after, a, b, c, d]| SpanClass {
            reach: Reach { before, after },
            table: TableRef::from_columns([a, b]).open(shard),
            sums: SumTreeRef(TableRef::from_columns([c, d])),
        })
    }
}

#[derive(Clone, Copy)]
pub struct SpanClass<'a, const K: usize, const ENTRY: usize> {
    reach: Reach,
    pub table: Table<'a, K>,
    pub sums: SumTreeRef<ENTRY>,
}

impl<const K: usize, const ENTRY: usize> SpanClass<'_, K, ENTRY> {
    /// The rows whose own time lies in `window`.
    pub fn within(&self, window: TimeSpan) -> Range<u64> {
        self.widened(window, Reach::default())
    }

    /// Every row that touches `window`, and some nearby that do not.
    pub fn near(&self, window: TimeSpan) -> Range<u64> {
        self.widened(window, self.reach)
    }

    fn widened(&self, window: TimeSpan, reach: Reach) -> Range<u64> {
        let start = window.start.0.saturating_sub_unsigned(reach.after).max(0) as u64;
        let end = window.end.0.saturating_add_unsigned(reach.before).max(0) as u64;
        let mut cursor = self.table.cursor();
        let first = cursor.seek(0..self.table.rows(), start);
        first..cursor.seek(first..self.table.rows(), end)
    }
}
