//! The answer to a [`TrafficProfile`](super::TrafficProfile).

use serde::{Deserialize, Serialize};

use super::TrafficFigures;
use super::gatherer::Lines;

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

impl MatrixLines {
    /// Of the line that holds `key`.
    pub(super) fn position(&self, key: u64) -> u32 {
        self.lines.partition_point(|line| line.last < key) as u32
    }
}

impl Matrix {
    /// `cells` come in any order, and those at one place add up.
    pub(super) fn new(axes: [MatrixLines; 2], mut cells: Vec<MatrixCell>) -> Self {
        cells.sort_unstable_by_key(|cell| cell.at);
        cells.dedup_by(|next, kept| {
            (next.at == kept.at).then(|| kept.figures.absorb(&next.figures)).is_some()
        });
        Self { axes, cells }
    }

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
        let axes = [0, 1].map(|axis| {
            let mut both = Lines::new(u32::MAX);
            for MatrixLines { merged_bits, lines } in matrices.iter().map(|matrix| &matrix.axes[axis]) {
                both.absorb(*merged_bits, lines);
            }
            both.sorted()
        });
        let cell = |(keys, figures): ([u64; 2], &TrafficFigures)| MatrixCell {
            at: [0, 1].map(|axis| axes[axis].position(keys[axis])),
            figures: figures.clone(),
        };
        matrices.map(|matrix| Self::new(axes.clone(), matrix.keyed().map(cell).collect()))
    }
}
