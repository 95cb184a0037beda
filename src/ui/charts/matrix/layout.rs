//! Where the parts of a matrix lie. Axis 0 is the rows and runs down; axis 1 is the columns.

use std::ops::Range;

use egui::{Painter, Pos2, Rangef, Rect, pos2};

use super::values::Values;
use crate::ui::theme;

/// The height of the column headings, and the width and height of a statistic.
const HEADINGS: f32 = 20.0;
const STATISTIC: [f32; 2] = [16.0, 62.0];
const GAP: f32 = 4.0;
const LARGEST_CELL: [f32; 2] = [30.0, 150.0];
/// A cell of this size holds any value.
pub const ROOMY_CELL: [f32; 2] = [20.0, 68.0];
/// A cell this wide holds most, in smaller type.
const TIGHT_CELL: f32 = 43.0;

pub fn along(rect: Rect, axis: usize) -> Rangef {
    [rect.y_range(), rect.x_range()][axis]
}

pub fn spanning([rows, columns]: [Rangef; 2]) -> Rect {
    Rect::from_x_y_ranges(columns, rows)
}

/// How many statistics there is room for after the last line of each axis. The tooltip has all.
fn statistics_in(rect: Rect) -> [usize; 2] {
    [rect.height() >= 190.0, rect.width() >= 440.0].map(|is_roomy| if is_roomy { 3 } else { 1 })
}

fn room_in(rect: Rect, names: f32, statistics: [usize; 2]) -> Rect {
    let [below, beside] = [0, 1].map(|axis| GAP + statistics[axis] as f32 * STATISTIC[axis]);
    let corner = rect.min + egui::vec2(names, HEADINGS);
    Rect::from_min_max(
        corner,
        pos2(rect.right() - beside, rect.bottom() - below).max(corner + [8.0; 2].into()),
    )
}

/// The most lines that can be told apart. It changes in steps, so that resizing seldom asks anew.
pub fn most_lines(rect: Rect, axis: usize) -> u32 {
    1 << ((along(room_in(rect, 100.0, statistics_in(rect)), axis).span() / 1.4) as u32).clamp(16, 256).ilog2()
}

pub struct Layout {
    pub all: Rect,
    /// What the cells could fill.
    pub room: Rect,
    pub grid: Rect,
    pub size: [usize; 2],
    pub cell: [f32; 2],
    /// See [`statistics_in`].
    pub statistics: [usize; 2],
}

impl Layout {
    pub fn new(painter: &Painter, all: Rect, values: &Values) -> Self {
        let longest =
            values.axes[0].iter().map(|line| line.name.as_str()).max_by_key(|name| name.chars().count());
        let longest =
            painter.layout_no_wrap(longest.unwrap_or_default().into(), theme::SMALL, Default::default());
        let (size, mut statistics) = (values.size(), statistics_in(all));
        let spare = room_in(all, 0.0, statistics).width() - size[1] as f32 * ROOMY_CELL[1];
        let names = (longest.size().x + 14.0).min(spare.max(all.width() * 0.3)).max(60.0).round();
        // Mean and deviation give way where that lets the cells show their values.
        let holds_values =
            |statistics| room_in(all, names, statistics).width() >= size[1] as f32 * TIGHT_CELL;
        if !holds_values(statistics) && holds_values([statistics[0], 1]) {
            statistics[1] = 1;
        }
        let room = room_in(all, names, statistics);
        let cell = [0, 1].map(|axis| {
            let length = (along(room, axis).span() / size[axis].max(1) as f32).min(LARGEST_CELL[axis]);
            if length >= 16.0 { length.floor() } else { length }
        });
        let filled = egui::vec2(cell[1] * size[1] as f32, cell[0] * size[0] as f32);
        let grid = if values.is_empty() { room } else { Rect::from_min_size(room.min, filled) };
        Self { all, room, grid, size, cell, statistics }
    }

    pub fn edge(&self, axis: usize, line: usize) -> f32 {
        along(self.grid, axis).min + self.cell[axis] * line as f32
    }

    pub fn lines(&self, axis: usize, lines: Range<usize>) -> Rangef {
        Rangef::new(self.edge(axis, lines.start), self.edge(axis, lines.end))
    }

    pub fn line(&self, axis: usize, line: usize) -> Rangef {
        self.lines(axis, line..line + 1)
    }

    pub fn cell_rect(&self, at: [usize; 2]) -> Rect {
        spanning([0, 1].map(|axis| self.line(axis, at[axis])))
    }

    /// The place of a statistic, as one more line of `axis`.
    pub fn statistic(&self, axis: usize, statistic: usize) -> Rangef {
        let start = along(self.grid, axis).max + GAP + STATISTIC[axis] * statistic as f32;
        Rangef::new(start, start + STATISTIC[axis])
    }

    /// The place of the other axis's headings, as a line before the first of `axis`.
    pub fn headings(&self, axis: usize) -> Rangef {
        Rangef::new(along(self.all, axis).min, along(self.grid, axis).min)
    }

    /// From 0 at the first line's start to 1 at the last one's end.
    pub fn share(&self, axis: usize, point: Pos2) -> f32 {
        let range = along(self.grid, axis);
        ([point.y, point.x][axis] - range.min) / range.span()
    }

    pub fn nearest_line(&self, axis: usize, point: Pos2) -> usize {
        ((self.share(axis, point) * self.size[axis] as f32) as usize).min(self.size[axis].saturating_sub(1))
    }

    /// The row and the column at `point`. Headings and statistics lie in only one.
    pub fn spot(&self, point: Pos2) -> [Option<usize>; 2] {
        let is_near =
            |axis: usize| [point.y, point.x][axis] < self.statistic(axis, self.statistics[axis]).min;
        let is_inside = !self.size.contains(&0) && is_near(0) && is_near(1);
        [0, 1].map(|axis| {
            (is_inside && (0.0..1.0).contains(&self.share(axis, point)))
                .then(|| self.nearest_line(axis, point))
        })
    }
}
