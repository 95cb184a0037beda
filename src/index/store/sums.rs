//! Exact [tallies](Tally) over any range of a table's rows, in logarithmic time.
//!
//! A node of level 0 sums [`Summable::LEAF_ROWS`], and one of each further level eight nodes of the level below. A node that
//! would be nearly as long as the rows it stands for is left out, and a query descends past it. The root is
//! always there, so totals for the whole run cost one read.

use std::array::from_fn;
use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Cursor, SUMMED, Shard, ShardWriter, TableRef, TableWriter, Tally};
use crate::model::Progress;

const FAN_OUT: u64 = 8;
/// A node is stored when it has this many times fewer entries than went into it.
const LEAST_SAVING: u64 = 8;

/// Rows that add to a tally.
pub trait Summable<const N: usize> {
    /// Tests use small nodes, so that small traces have several levels.
    const LEAF_ROWS: u64 = if cfg!(test) { 16 } else { 512 };

    fn rows(&self) -> u64;
    /// `rows` lie within one leaf.
    fn scan(&self, rows: Range<u64>, tally: &mut Tally<N>);
}

/// A table with a row for each level, which points at that level's entries. Their `K` columns are the node, the key
/// and the values.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SumTreeRef<const K: usize>(pub(super) TableRef<2>);

impl<const K: usize> SumTreeRef<K> {
    /// `progress` only cancels it.
    pub fn build<const N: usize, S: Summable<N>>(
        source: &S,
        shard: &ShardWriter,
        progress: &Progress,
    ) -> io::Result<Self> {
        const { assert!(N + 2 == K) };
        let (rows, node_rows) = (source.rows(), |level: usize| S::LEAF_ROWS * FAN_OUT.pow(level as u32));
        let root = (0..).find(|&level| node_rows(level) >= rows).expect("some level spans all rows");
        let mut levels: Vec<(Tally<N>, TableWriter<K>)> =
            (0..=root).map(|_| (Tally::default(), TableWriter::new(shard))).collect();
        for start in (0..rows).step_by(S::LEAF_ROWS as usize) {
            progress.check()?;
            let end = rows.min(start + S::LEAF_ROWS);
            source.scan(start..end, &mut levels[0].0);
            for level in (0..=root).take_while(|&level| end == rows || end.is_multiple_of(node_rows(level))) {
                let ((tally, entries), above) = levels[level..].split_first_mut().expect("the level exists");
                if level == root || tally.keys() * LEAST_SAVING <= tally.additions() {
                    let node = start / node_rows(level);
                    for (key, values) in tally.iter() {
                        entries.push(from_fn(|at| if at < 2 { [node, key][at] } else { values[at - 2] }))?;
                    }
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

    /// Adds to `tally` what scanning `rows` of `source` would. It may leave out the last values.
    pub fn sum<const N: usize>(
        self,
        shard: &Shard,
        source: &impl Summable<N>,
        rows: Range<u64>,
        tally: &mut Tally<N>,
    ) {
        if rows.is_empty() {
            return;
        }
        let tables = self.0.open(shard).all().map(|level| TableRef::<K>::from_columns(level).open(shard));
        let mut levels: Vec<_> = tables.map(|table| (table.cursor(), table.rows())).collect();
        sum_node(&mut levels, 0, source, &rows, tally);
    }
}

/// Adds the part of `wanted` that lies in `node` of the last of `levels`.
fn sum_node<const K: usize, const N: usize, S: Summable<N>>(
    levels: &mut [(Cursor<K>, u64)],
    node: u64,
    source: &S,
    wanted: &Range<u64>,
    tally: &mut Tally<N>,
) {
    let width = S::LEAF_ROWS * FAN_OUT.pow(levels.len() as u32 - 1);
    let ((entries, entry_count), below) = levels.split_last_mut().expect("a tree has a root");
    let own = node * width..source.rows().min((node + 1) * width);
    let shared = own.start.max(wanted.start)..own.end.min(wanted.end);
    if shared.is_empty() {
        return;
    }
    // Where most of a leaf is wanted, it is quicker to take away the rest.
    let is_most = N <= SUMMED && below.is_empty() && 2 * (shared.end - shared.start) > own.end - own.start;
    if shared == own || is_most {
        let first = entries.seek(0..*entry_count, node);
        let stored = first..entries.seek(first..*entry_count, node + 1);
        if !stored.is_empty() {
            let mut keys = entries.clone();
            let mut numbers = stored.clone();
            entries.for_each_batch_of::<N>(from_fn(|value| 2 + value), stored, |batch| {
                batch
                    .iter()
                    .zip(&mut numbers)
                    .for_each(|(&values, entry)| tally.add(keys.get(entry, 1), values));
            });
            for unwanted in
                [own.start..shared.start, shared.end..own.end].into_iter().filter(|it| !it.is_empty())
            {
                let mut rest = Tally::default();
                source.scan(unwanted, &mut rest);
                tally.subtract(&rest);
            }
            return;
        }
    }
    if below.is_empty() {
        return source.scan(shared, tally);
    }
    (node * FAN_OUT..(node + 1) * FAN_OUT).for_each(|child| sum_node(below, child, source, wanted, tally));
}
