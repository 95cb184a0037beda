//! Cells by row and column, merged as they arrive so that their number stays bounded.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{MatrixAxis, TrafficFigures};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    /// Rows, then columns.
    pub axes: [MatrixLines; 2],
    /// Those with events, by row and then by column.
    pub cells: Vec<MatrixCell>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatrixLines {
    /// Keys share a line if they differ only in this many low bits. It is the fewest that make the lines fit.
    pub merged_bits: u32,
    pub lines: Vec<MatrixLine>,
}

/// A row or a column: the least and the greatest key that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MatrixLine {
    pub first: u64,
    pub last: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatrixCell {
    /// The positions of its row and its column in [`Matrix::axes`].
    pub at: [u32; 2],
    pub figures: TrafficFigures,
}

impl MatrixLine {
    pub fn of(key: u64) -> Self {
        Self { first: key, last: key }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

impl Matrix {
    pub fn lines_of(&self, cell: &MatrixCell) -> [MatrixLine; 2] {
        [0, 1].map(|axis| self.axes[axis].lines[cell.at[axis] as usize])
    }

    /// Each cell with the keys of its row and its column: the least, where lines are merged.
    pub fn keyed(&self) -> impl Iterator<Item = ([u64; 2], &TrafficFigures)> {
        self.cells.iter().map(|cell| (self.lines_of(cell).map(|line| line.first), &cell.figures))
    }

    pub fn get(&self, at: [u32; 2]) -> Option<&TrafficFigures> {
        Some(&self.cells[self.cells.binary_search_by_key(&at, |cell| cell.at).ok()?].figures)
    }

    /// Gives the answers of two runs, to requests with the same axes, the same rows and columns.
    pub fn align(matrices: [Self; 2]) -> [Self; 2] {
        let mut frame = Gatherer::with_most([u32::MAX; 2]);
        for (axis, lines) in matrices.iter().flat_map(|matrix| matrix.axes.iter().enumerate()) {
            frame.axes[axis].merge_to(lines.merged_bits);
            lines.lines.iter().for_each(|&line| frame.add_line(axis, line));
        }
        matrices.map(|matrix| {
            let mut gatherer = frame.clone();
            matrix.keyed().for_each(|(keys, figures)| gatherer.cell(keys).absorb(figures));
            gatherer.finish()
        })
    }
}

#[derive(Clone)]
struct Bins {
    most: usize,
    bits: u32,
    lines: FxHashMap<u64, MatrixLine>,
}

impl Bins {
    #[inline]
    fn of(&self, key: u64) -> u64 {
        key.unbounded_shr(self.bits)
    }

    #[inline]
    fn add(&mut self, line: MatrixLine) {
        self.lines.entry(self.of(line.first)).and_modify(|known| *known = known.hull(line)).or_insert(line);
    }

    fn merge_to(&mut self, bits: u32) {
        if bits > self.bits {
            self.bits = bits;
            std::mem::take(&mut self.lines).into_values().for_each(|line| self.add(line));
        }
    }
}

type Row = FxHashMap<u64, TrafficFigures>;

/// Its outcome does not depend on the order in which events are added and gatherers joined.
#[derive(Clone)]
pub(in crate::query) struct Gatherer {
    axes: [Bins; 2],
    /// The keys last added, which need not be added again.
    latest: [Option<u64>; 2],
    rows: FxHashMap<u64, Row>,
}

impl Gatherer {
    pub fn new(axes: &[MatrixAxis; 2]) -> Self {
        Self::with_most(axes.each_ref().map(|axis| axis.most))
    }

    fn with_most(most: [u32; 2]) -> Self {
        let axes = most.map(|most| Bins { most: most.max(1) as usize, bits: 0, lines: FxHashMap::default() });
        Self { axes, latest: [None; 2], rows: FxHashMap::default() }
    }

    #[inline]
    pub fn cell(&mut self, keys: [u64; 2]) -> &mut TrafficFigures {
        for (axis, key) in keys.into_iter().enumerate() {
            if self.latest[axis].replace(key) != Some(key) {
                self.add_line(axis, MatrixLine::of(key));
            }
        }
        let row = self.rows.entry(self.axes[0].of(keys[0])).or_default();
        row.entry(self.axes[1].of(keys[1])).or_default()
    }

    #[inline]
    pub fn add_line(&mut self, axis: usize, line: MatrixLine) {
        self.axes[axis].add(line);
        if self.axes[axis].lines.len() > self.axes[axis].most {
            self.make_fit(axis);
        }
    }

    #[cold]
    fn make_fit(&mut self, axis: usize) {
        let (before, bins) = (self.bits(), &mut self.axes[axis]);
        while bins.lines.len() > bins.most {
            bins.merge_to(bins.bits + 1);
        }
        let rows = std::mem::take(&mut self.rows);
        self.absorb_rows(rows, before);
    }

    fn bits(&self) -> [u32; 2] {
        self.axes.each_ref().map(|bins| bins.bits)
    }

    /// `rows` are merged by `bits`, which are no more than this one's.
    fn absorb_rows(&mut self, rows: FxHashMap<u64, Row>, bits: [u32; 2]) {
        let [down, across] = [0, 1].map(|axis| self.axes[axis].bits - bits[axis]);
        for (bin, cells) in rows {
            let row = self.rows.entry(bin.unbounded_shr(down)).or_default();
            if row.is_empty() && across == 0 {
                *row = cells;
                continue;
            }
            for (bin, figures) in cells {
                row.entry(bin.unbounded_shr(across)).or_default().absorb(&figures);
            }
        }
    }

    pub fn join(mut self, other: Self) -> Self {
        let (own, others) = (self.bits(), other.bits());
        let rows = std::mem::take(&mut self.rows);
        for (axis, bins) in other.axes.into_iter().enumerate() {
            self.axes[axis].merge_to(bins.bits);
            bins.lines.into_values().for_each(|line| self.add_line(axis, line));
        }
        self.absorb_rows(rows, own);
        self.absorb_rows(other.rows, others);
        self
    }

    pub fn absorb(&mut self, other: &Self) {
        *self = std::mem::replace(self, Self::with_most([0; 2])).join(other.clone());
    }

    pub fn cells(&self) -> usize {
        self.rows.values().map(Row::len).sum()
    }

    pub fn finish(mut self) -> Matrix {
        let axes = self.axes.each_ref().map(|bins| {
            let mut lines: Vec<_> = bins.lines.values().copied().collect();
            lines.sort_unstable();
            MatrixLines { merged_bits: bins.bits, lines }
        });
        let columns: FxHashMap<u64, u32> =
            axes[1].lines.iter().map(|line| self.axes[1].of(line.first)).zip(0..).collect();
        let take = |line: &MatrixLine| self.rows.remove(&self.axes[0].of(line.first)).unwrap_or_default();
        let rows: Vec<Row> = axes[0].lines.iter().map(take).collect();
        let in_order = |(row, cells): (usize, Row)| {
            let cell = |(bin, figures)| MatrixCell { at: [row as u32, columns[&bin]], figures };
            let mut cells: Vec<_> = cells.into_iter().map(cell).collect();
            cells.sort_unstable_by_key(|cell| cell.at[1]);
            cells
        };
        Matrix { cells: rows.into_par_iter().enumerate().flat_map_iter(in_order).collect(), axes }
    }
}
