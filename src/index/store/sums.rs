//! Exact sums by key over any range of a table's rows, in logarithmic time.
//!
//! A node of level 0 sums 512 rows, and one of each further level eight nodes of the level below. A node that
//! would be nearly as long as the rows it stands for is left out, and a query descends past it. The root is
//! always there, so totals for the whole run cost one read.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Cursor, Shard, ShardWriter, TableRef, TableWriter, Tally};

/// Tests use small nodes, so that small traces have several levels.
const LEAF_ROWS: u64 = if cfg!(test) { 16 } else { 512 };
const FAN_OUT: u64 = 8;
/// A node is stored when it has this many times fewer entries than went into it.
const LEAST_SAVING: u64 = 8;

/// Rows that add to a tally.
pub trait Summable {
    fn rows(&self) -> u64;
    /// `rows` lie within one leaf.
    fn scan(&self, rows: Range<u64>, tally: &mut Tally);
}

/// Node, key, sums.
const ENTRY_COLUMNS: usize = 6;

/// A table with a row for each level, which points at that level's entries.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SumTreeRef(pub(super) TableRef<2>);

fn node_rows(level: usize) -> u64 {
    LEAF_ROWS * FAN_OUT.pow(level as u32)
}

impl SumTreeRef {
    pub fn build(source: &impl Summable, shard: &ShardWriter) -> io::Result<Self> {
        let rows = source.rows();
        let root = (0..).find(|&level| node_rows(level) >= rows).expect("some level spans all rows");
        let mut levels: Vec<(Tally, TableWriter<ENTRY_COLUMNS>)> =
            (0..=root).map(|_| (Tally::default(), TableWriter::new(shard))).collect();
        for start in (0..rows).step_by(LEAF_ROWS as usize) {
            let end = rows.min(start + LEAF_ROWS);
            source.scan(start..end, &mut levels[0].0);
            for level in (0..=root).take_while(|&level| end == rows || end.is_multiple_of(node_rows(level))) {
                let ((tally, entries), above) = levels[level..].split_first_mut().expect("the level exists");
                if level == root || tally.keys() * LEAST_SAVING <= tally.additions() {
                    let node = start / node_rows(level);
                    tally.iter().try_for_each(|(key, [a, b, c, d])| entries.push([node, key, a, b, c, d]))?;
                }
                if let Some((parent, _)) = above.first_mut() {
                    parent.absorb(tally);
                }
                tally.clear();
            }
        }
        let levels = levels.into_iter().map(|(_, entries)| Ok(entries.finish()?.to_columns()));
        Ok(Self(TableWriter::write_all(shard, &levels.collect::<io::Result<Vec<_>>>()?)?))
    }

    /// Adds to `tally` what scanning `rows` of `source` would.
    pub fn sum(self, shard: &Shard, source: &impl Summable, rows: Range<u64>, tally: &mut Tally) {
        if rows.is_empty() {
            return;
        }
        let tables = self.0.open(shard).all().map(|level| TableRef::from_columns(level).open(shard));
        let mut levels: Vec<_> = tables.map(|table| (table.cursor(), table.rows())).collect();
        sum_node(&mut levels, 0, source, &rows, tally);
    }
}

/// Adds the part of `wanted` that lies in `node` of the last of `levels`.
fn sum_node(
    levels: &mut [(Cursor<ENTRY_COLUMNS>, u64)],
    node: u64,
    source: &impl Summable,
    wanted: &Range<u64>,
    tally: &mut Tally,
) {
    let width = node_rows(levels.len() - 1);
    let ((entries, entry_count), below) = levels.split_last_mut().expect("a tree has a root");
    let own = node * width..source.rows().min((node + 1) * width);
    let shared = own.start.max(wanted.start)..own.end.min(wanted.end);
    if shared.is_empty() {
        return;
    }
    if shared == own {
        let first = entries.seek(0..*entry_count, node);
        let stored =
            (first..*entry_count).map(|entry| entries.row(entry)).take_while(|entry| entry[0] == node);
        if stored.map(|[_, key, a, b, c, d]| tally.add(key, [a, b, c, d])).count() > 0 {
            return;
        }
    }
    if below.is_empty() {
        return source.scan(shared, tally);
    }
    (node * FAN_OUT..(node + 1) * FAN_OUT).for_each(|child| sum_node(below, child, source, wanted, tally));
}
