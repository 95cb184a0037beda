//! A matrix as it is shown: a value for each cell, and statistics for each row and column.

use std::sync::Arc;

use egui::{Color32, ColorImage};

use super::counts::{Both, Counts};
use super::reading::{NO_VALUE, Reading};
use super::scale::Scale;
use crate::query::{Comparison, LineSpread, TrafficFigures};
use crate::ui::charts::choice::key_of;
use crate::ui::theme::Palette;
use crate::write::Table;

#[derive(Clone, Copy)]
pub struct Cell {
    pub value: Option<f64>,
    pub is_tagged: bool,
    pub has_one_ended: bool,
}

/// A row or a column.
pub struct Line {
    pub name: String,
    /// All its events, in each run.
    totals: [TrafficFigures; 2],
    /// In the order of [`Values::statistics`].
    pub statistics: [Option<f64>; 3],
}

impl Line {
    pub fn print_statistic(&self, statistic: usize, reading: Reading) -> String {
        match self.statistics[statistic] {
            deviation if statistic == 2 => deviation.map_or(NO_VALUE.into(), |it| reading.print_size(it)),
            value => reading.print(value),
        }
    }

    pub fn totals(&self) -> Both<'_> {
        self.totals.each_ref().map(|total| (total.count > 0).then_some(total))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Look {
    pub reading: Reading,
    pub logarithmic: bool,
    pub is_dark: bool,
}

pub struct Values {
    pub counts: Arc<Counts>,
    pub look: Look,
    /// Rows, then columns.
    pub axes: [Vec<Line>; 2],
    /// Row by row; `None` without events.
    cells: Vec<Option<Cell>>,
    pub scale: Option<Scale>,
    pub has_one_ended: bool,
    /// A pixel for each cell.
    pub image: Arc<ColorImage>,
    /// The borders between tagged cells and others, each from one corner to the next, as row and column.
    pub tag_borders: Vec<[[usize; 2]; 2]>,
}

impl Values {
    pub fn new(counts: Arc<Counts>, look: Look, palette: &Palette) -> Self {
        let (reading, size) = (look.reading, [0, 1].map(|axis| counts.lines(axis).len()));
        let mut both: Vec<Both> = vec![[None; 2]; size[0] * size[1]];
        let mut totals = size.map(|lines| vec![<[TrafficFigures; 2]>::default(); lines]);
        for (run, matrix) in counts.runs.iter().enumerate() {
            for cell in &matrix.cells {
                let at = cell.at.map(|position| position as usize);
                both[at[0] * size[1] + at[1]][run] = Some(&cell.figures);
                (0..2).for_each(|axis| totals[axis][at[axis]][run].absorb(&cell.figures));
            }
        }
        let cell = |both: Both| {
            let seen = || reading.seen(both).into_iter().flatten();
            seen().next().map(|_| Cell {
                value: reading.of(both),
                is_tagged: seen().any(|figures| figures.tagged > 0),
                has_one_ended: seen().any(|figures| figures.one_ended > 0),
            })
        };
        let cells: Vec<_> = both.into_iter().map(cell).collect();
        let axes = [0, 1].map(|axis| {
            let line = |(position, totals)| {
                let (first, step) = [(position * size[1], 1), (position, size[1])][axis];
                let own = cells.iter().skip(first).step_by(step).take(size[1 - axis]);
                let spread = LineSpread::of(&own.flatten().filter_map(|cell| cell.value).collect::<Vec<_>>());
                let name = counts.headings(axis).line_name(counts.lines(axis)[position]);
                let line = Line { name, totals, statistics: [None; 3] };
                let overall = reading.of(line.totals());
                Line {
                    statistics: [overall, spread.map(|it| it.mean), spread.map(|it| it.deviation)],
                    ..line
                }
            };
            std::mem::take(&mut totals[axis]).into_iter().enumerate().map(line).collect()
        });
        let scale =
            Scale::new(cells.iter().flatten().filter_map(|cell| cell.value), reading, look.logarithmic);
        let pixels =
            cells.iter().map(|cell| cell.map_or(Color32::TRANSPARENT, |it| fill(it, scale, palette)));
        let mut values = Self {
            image: Arc::new(ColorImage::new([size[1], size[0]], pixels.collect())),
            has_one_ended: cells.iter().flatten().any(|cell| cell.has_one_ended),
            tag_borders: Vec::new(),
            counts,
            look,
            axes,
            cells,
            scale,
        };
        values.tag_borders = values.find_tag_borders();
        values
    }

    fn find_tag_borders(&self) -> Vec<[[usize; 2]; 2]> {
        let is_tagged = |at| self.cell(at).is_some_and(|cell| cell.is_tagged);
        let sides = |([r, c], _): ([usize; 2], Cell)| {
            let sides = [
                ([r.wrapping_sub(1), c], [[r, c], [r, c + 1]]),
                ([r + 1, c], [[r + 1, c], [r + 1, c + 1]]),
                ([r, c.wrapping_sub(1)], [[r, c], [r + 1, c]]),
                ([r, c + 1], [[r, c + 1], [r + 1, c + 1]]),
            ];
            sides.into_iter().filter(move |(neighbour, _)| !is_tagged(*neighbour)).map(|(_, side)| side)
        };
        self.cells().filter(|(_, cell)| cell.is_tagged).flat_map(sides).collect()
    }

    pub fn size(&self) -> [usize; 2] {
        self.axes.each_ref().map(Vec::len)
    }

    pub fn is_empty(&self) -> bool {
        self.size().contains(&0)
    }

    pub fn cell(&self, [row, column]: [usize; 2]) -> Option<Cell> {
        let [rows, columns] = self.size();
        if row < rows && column < columns { self.cells[row * columns + column] } else { None }
    }

    pub fn cells(&self) -> impl Iterator<Item = ([usize; 2], Cell)> {
        let columns = self.size()[1];
        self.cells
            .iter()
            .enumerate()
            .filter_map(move |(at, cell)| Some(([at / columns, at % columns], (*cell)?)))
    }

    /// `value (row, column)`
    pub fn caption(&self, at: [usize; 2]) -> String {
        let value = self.look.reading.print(self.cell(at).and_then(|cell| cell.value));
        format!("{value} ({}, {})", self.axes[0][at[0]].name, self.axes[1][at[1]].name)
    }

    /// The first is the attribute of all the line's events: their least time, say, where a sum means nothing.
    pub fn statistics(&self) -> [&'static str; 3] {
        let Reading { attribute, shown, .. } = self.look.reading;
        [
            if attribute.is_sum() && shown != Some(Comparison::Ratio) { "Sum" } else { "Overall" },
            "Mean",
            "Std. dev.",
        ]
    }

    pub fn table(&self) -> Table {
        let reading = self.look.reading;
        let mut columns: Vec<_> = (0..2).map(|axis| key_of(self.counts.headings(axis).by)).collect();
        columns.extend(reading.data_columns());
        columns.extend(self.has_one_ended.then(|| "one_ended".into()));
        let row = |(at, _): ([usize; 2], Cell)| {
            let (names, both) =
                ((0..2).map(|axis| self.axes[axis][at[axis]].name.as_str().into()), self.counts.cell(at));
            let one_ended: u64 = reading.seen(both).into_iter().flatten().map(|it| it.one_ended).sum();
            names.chain(reading.data(both)).chain(self.has_one_ended.then(|| one_ended.into())).collect()
        };
        Table::new(&columns, self.cells().map(row))
    }
}

pub fn fill(cell: Cell, scale: Option<Scale>, palette: &Palette) -> Color32 {
    cell.value.zip(scale).map_or(palette.overhead, |(value, scale)| scale.colour(scale.share(value), palette))
}
