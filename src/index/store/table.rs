//! Bit-packed tables of `K` integer columns, with random access. Everything in a shard is one of these.
//!
//! ```text
//! block      K × (base: u64, bits: u8), then each column's values less its base, in that many bits
//! directory  for each block (its first row's column 0: u64, its offset: u64)
//! ```
//!
//! Integers are little-endian. Every block but the last has 128 rows. A column that is constant within a block
//! takes no space, so rows can afford fields that most traces never use.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::packing::{
    BLOCK_ROWS, COLUMN_HEADER, Column, SPARE_BYTES, append_rows, encode_block, load, read_header,
};
use super::{Shard, ShardWriter};

const DIRECTORY_ENTRY: u64 = 16;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TableRef<const K: usize> {
    directory: u64,
    rows: u64,
}

impl<const K: usize> TableRef<K> {
    pub fn open(self, shard: &Shard) -> Table<'_, K> {
        Table { shard, directory: self.directory, rows: self.rows }
    }

    pub fn rows(self) -> u64 {
        self.rows
    }

    /// As columns of another table.
    pub fn to_columns(self) -> [u64; 2] {
        [self.directory, self.rows]
    }

    pub fn from_columns([directory, rows]: [u64; 2]) -> Self {
        Self { directory, rows }
    }
}

pub struct TableWriter<'a, const K: usize> {
    shard: &'a ShardWriter,
    pending: Vec<[u64; K]>,
    directory: Vec<u8>,
    written: u64,
}

impl<'a, const K: usize> TableWriter<'a, K> {
    pub fn new(shard: &'a ShardWriter) -> Self {
        Self { shard, pending: Vec::new(), directory: Vec::new(), written: 0 }
    }

    pub fn write_all(shard: &'a ShardWriter, rows: &[[u64; K]]) -> io::Result<TableRef<K>> {
        let mut writer = Self::new(shard);
        writer.extend(rows)?;
        writer.finish()
    }

    #[inline(always)]
    pub fn rows(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    #[inline(always)]
    pub fn push(&mut self, row: [u64; K]) -> io::Result<()> {
        self.pending.push(row);
        if self.pending.len() == BLOCK_ROWS as usize { self.flush() } else { Ok(()) }
    }

    pub fn extend(&mut self, rows: &[[u64; K]]) -> io::Result<()> {
        for block in rows.chunks(BLOCK_ROWS as usize) {
            if self.pending.is_empty() && block.len() == BLOCK_ROWS as usize {
                self.write_block(block)?;
            } else {
                block.iter().try_for_each(|&row| self.push(row))?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<TableRef<K>> {
        if self.rows() == 0 {
            return Ok(TableRef::default());
        }
        self.flush()?;
        Ok(TableRef { directory: self.shard.append(&self.directory)?, rows: self.written })
    }

    #[inline(never)]
    fn flush(&mut self) -> io::Result<()> {
        let mut rows = std::mem::take(&mut self.pending);
        if !rows.is_empty() {
            self.write_block(&rows)?;
        }
        rows.clear();
        self.pending = rows;
        Ok(())
    }

    fn write_block(&mut self, rows: &[[u64; K]]) -> io::Result<()> {
        self.directory.extend(rows[0][0].to_le_bytes());
        self.directory.extend(self.shard.append(&encode_block(rows))?.to_le_bytes());
        self.written += rows.len() as u64;
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Table<'a, const K: usize> {
    shard: &'a Shard,
    directory: u64,
    rows: u64,
}

impl<'a, const K: usize> Table<'a, K> {
    pub fn rows(self) -> u64 {
        self.rows
    }

    pub fn cursor(self) -> Cursor<'a, K> {
        Cursor { table: self, block: u64::MAX, data: &[], columns: [Column::default(); K] }
    }

    pub fn scan(self, rows: Range<u64>) -> impl DoubleEndedIterator<Item = [u64; K]> + 'a {
        let mut cursor = self.cursor();
        rows.map(move |row| cursor.row(row))
    }

    /// Hands over `rows` a block at a time.
    #[inline]
    pub fn for_each_batch(self, rows: Range<u64>, take: impl FnMut(&[[u64; K]])) {
        self.for_each_batch_of(std::array::from_fn(|column| column), rows, take);
    }

    /// The same, with only these columns.
    #[inline]
    pub fn for_each_batch_of<const N: usize>(
        self,
        columns: [usize; N],
        rows: Range<u64>,
        take: impl FnMut(&[[u64; N]]),
    ) {
        self.cursor().for_each_batch_of(columns, rows, take);
    }

    pub fn all(self) -> impl DoubleEndedIterator<Item = [u64; K]> + 'a {
        self.scan(0..self.rows)
    }

    /// In a table sorted by column 0, the first row where that is at least `key`.
    pub fn seek(self, key: u64) -> u64 {
        self.cursor().seek(0..self.rows, key)
    }

    fn directory_entry(self, block: u64) -> (u64, u64) {
        let entry = self.shard.bytes(self.directory + block * DIRECTORY_ENTRY, DIRECTORY_ENTRY as usize);
        (load(entry, 0), load(entry, 8))
    }
}

/// Reads rows in any order, and quickest in neighbouring ones.
#[derive(Clone)]
pub struct Cursor<'a, const K: usize> {
    table: Table<'a, K>,
    block: u64,
    data: &'a [u8],
    columns: [Column; K],
}

impl<const K: usize> Cursor<'_, K> {
    #[inline]
    pub fn get(&mut self, row: u64, column: usize) -> u64 {
        self.move_to(row);
        self.value(row, column)
    }

    #[inline]
    pub fn row(&mut self, row: u64) -> [u64; K] {
        self.move_to(row);
        let mut values = [0; K];
        for (column, value) in values.iter_mut().enumerate() {
            *value = self.value(row, column);
        }
        values
    }

    /// Moves the first of `rows`, up to the end of their block, into `batch`. For long scans this is several
    /// times quicker than [`Self::row`], because it skips the columns that are constant.
    pub fn take_batch(&mut self, rows: &mut Range<u64>, batch: &mut Vec<[u64; K]>) {
        batch.clear();
        if !rows.is_empty() {
            self.append_batch(rows, batch);
        }
    }

    /// Like [`Self::take_batch`], for `rows` that are not empty, and keeps what `batch` has.
    pub fn append_batch(&mut self, rows: &mut Range<u64>, batch: &mut Vec<[u64; K]>) {
        self.move_to(rows.start);
        append_rows(&self.columns, self.data, rows, batch);
    }

    /// See [`Table::for_each_batch_of`].
    #[inline]
    pub fn for_each_batch_of<const N: usize>(
        &mut self,
        columns: [usize; N],
        mut rows: Range<u64>,
        mut take: impl FnMut(&[[u64; N]]),
    ) {
        let mut batch = Vec::new();
        while !rows.is_empty() {
            batch.clear();
            self.move_to(rows.start);
            append_rows(&columns.map(|column| self.columns[column]), self.data, &mut rows, &mut batch);
            take(&batch);
        }
    }

    /// Among `rows`, in a table sorted by column 0, the first where that is at least `key`.
    pub fn seek(&mut self, rows: Range<u64>, key: u64) -> u64 {
        if rows.is_empty() {
            return rows.end;
        }
        let later_blocks = rows.start / BLOCK_ROWS + 1..rows.end.div_ceil(BLOCK_ROWS);
        let is_beyond = |block| self.table.directory_entry(block).0 >= key;
        let beyond = first_where(around(self.block, later_blocks, is_beyond), is_beyond);
        self.search(rows.start.max((beyond - 1) * BLOCK_ROWS)..rows.end.min(beyond * BLOCK_ROWS), 0, key)
    }

    /// Among `rows`, which are sorted by `column`, the first where that is at least `key`.
    pub fn search(&mut self, rows: Range<u64>, column: usize, key: u64) -> u64 {
        first_where(rows, |row| self.get(row, column) >= key)
    }

    #[inline]
    fn value(&self, row: u64, column: usize) -> u64 {
        self.columns[column].value(self.data, (row % BLOCK_ROWS) as usize)
    }

    #[inline]
    fn move_to(&mut self, row: u64) {
        debug_assert!(row < self.table.rows);
        if row / BLOCK_ROWS != self.block {
            self.load_block(row / BLOCK_ROWS);
        }
    }

    fn load_block(&mut self, block: u64) {
        let (_, offset) = self.table.directory_entry(block);
        let header = self.table.shard.bytes(offset, K * COLUMN_HEADER);
        let length = read_header(header, self.table.rows - block * BLOCK_ROWS, &mut self.columns);
        // At the least its directory lies past the block.
        self.data = self.table.shard.bytes(offset, length + SPARE_BYTES);
        self.block = block;
    }
}

/// Narrows a search to a few places beside `last`, if its outcome lies there. A reader tends to stay where it was.
fn around(last: u64, range: Range<u64>, holds: impl Fn(u64) -> bool) -> Range<u64> {
    const NEAR: u64 = 2;
    if !(range.start - 1..=range.end).contains(&last) {
        return range;
    }
    let (low, high) = (last.saturating_sub(NEAR).max(range.start), (last + NEAR).min(range.end));
    if high < range.end && !holds(high) {
        high + 1..range.end
    } else if low > range.start && holds(low - 1) {
        range.start..low - 1
    } else {
        low..high
    }
}

fn first_where(Range { mut start, mut end }: Range<u64>, mut holds: impl FnMut(u64) -> bool) -> u64 {
    while start < end {
        let middle = start + (end - start) / 2;
        if holds(middle) { end = middle } else { start = middle + 1 }
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::PackedRows;

    #[test]
    fn rows_of_every_width_come_back_and_are_found() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in 0..=64 {
            let shard = ShardWriter::new(tempfile::tempfile().unwrap());
            let count = random.usize(0..1200);
            let mut value = || random.u64(..).unbounded_shr(64 - bits);
            let mut rows: Vec<[u64; 3]> = (0..count).map(|_| [value(), 7, !value()]).collect();
            rows.sort();
            let mut writer = TableWriter::new(&shard);
            rows.iter().for_each(|&row| writer.push(row).unwrap());
            let written = writer.finish().unwrap();
            let shard = shard.snapshot().unwrap();
            let table = written.open(&shard);
            assert_eq!(table.all().collect::<Vec<_>>(), rows);
            let mut unpacked = Vec::new();
            PackedRows::from_iter(rows.iter().copied()).for_each(|&row| unpacked.push(row));
            assert_eq!(unpacked, rows);
            let mut batches = Vec::new();
            table.for_each_batch(count as u64 / 3..count as u64, |batch| batches.extend_from_slice(batch));
            assert_eq!(batches, rows[count / 3..]);
            let mut picked = Vec::new();
            table.for_each_batch_of([2, 0], 0..count as u64, |batch| picked.extend_from_slice(batch));
            assert_eq!(picked, rows.iter().map(|row| [row[2], row[0]]).collect::<Vec<_>>());
            let mut used = table.cursor();
            for key in (0..50).map(|_| value()).chain(rows.iter().map(|row| row[0])) {
                let first = rows.partition_point(|row| row[0] < key) as u64;
                assert_eq!([table.seek(key), used.seek(0..count as u64, key)], [first; 2]);
            }
        }
    }
}
