//! Paints a matrix: cells, headings and statistics.

use std::sync::Arc;

use egui::{
    Align2, Color32, FontId, Galley, Rangef, Rect, Role, Sense, Shape, StrokeKind, Ui, WidgetInfo, pos2, vec2,
};

use super::layout::{Layout, ROOMY_CELL, along, spanning};
use super::values::{Cell, Values, fill};
use crate::ui::raster::Raster;
use crate::ui::theme::{self, Palette, palette};
use crate::ui::widgets::elided;

/// Smaller cells are pixels of one picture.
const SEPARATE_CELL: f32 = 9.0;
/// The least height and width that hold a figure.
const LEGIBLE: [f32; 2] = [13.0, 26.0];

struct Painting<'a> {
    ui: &'a Ui,
    layout: &'a Layout,
    values: &'a Values,
    palette: &'a Palette,
}

pub fn paint(ui: &Ui, layout: &Layout, values: &Values, raster: &mut Raster) {
    let painting = Painting { ui, layout, values, palette: palette(ui) };
    let (painter, palette) = (ui.painter(), painting.palette);
    painter.rect_filled(layout.grid, 2, palette.inset.gamma_multiply(0.6));
    if layout.cell.iter().all(|&length| length >= SEPARATE_CELL) {
        values.cells().for_each(|(at, cell)| painting.cell(at, cell));
    } else {
        let whole = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));
        painter.image(raster.texture(ui.ctx(), &values.image), layout.grid, whole, Color32::WHITE);
        for border in &values.tag_borders {
            let ends = border.map(|[row, column]| pos2(layout.edge(1, column), layout.edge(0, row)));
            painter.line_segment(ends, (1.2, palette.text));
        }
    }
    painting.row_headings();
    painting.column_headings();
    for axis in 0..2 {
        (0..layout.statistics[1 - axis]).for_each(|statistic| painting.statistic(axis, statistic));
    }
}

/// A line of `axis`, where it crosses `other`.
fn crossing(axis: usize, line: Rangef, other: Rangef) -> Rect {
    spanning(if axis == 0 { [line, other] } else { [other, line] })
}

impl Painting<'_> {
    fn width_of(&self, text: &str) -> f32 {
        self.ui.painter().layout_no_wrap(text.into(), theme::SMALL, self.palette.text).size().x
    }

    fn text(&self, rect: Rect, align: Align2, text: &str, colour: Color32) {
        let galley = elided(self.ui.painter(), text, theme::SMALL, colour, rect.width());
        self.ui.painter().galley(align.align_size_within_rect(galley.size(), rect).min, galley, colour);
    }

    /// In the type that suits the width of the columns.
    fn figure(&self, text: String, colour: Color32) -> Arc<Galley> {
        let font =
            if self.layout.cell[1] < ROOMY_CELL[1] - 8.0 { FontId::proportional(10.0) } else { theme::SMALL };
        self.ui.painter().layout_no_wrap(text, font, colour)
    }

    fn cell(&self, at: [usize; 2], cell: Cell) {
        let (painter, rect) = (self.ui.painter(), self.layout.cell_rect(at).shrink(0.5));
        let fill = fill(cell, self.values.scale, self.palette);
        painter.rect_filled(rect, 2, fill);
        let ink = theme::ink_on(fill);
        if cell.has_one_ended {
            let corner = rect.right_top() + vec2(-1.5, 1.5);
            let points = vec![corner, corner + vec2(0.0, 5.0), corner - vec2(5.0, 0.0)];
            painter.add(Shape::convex_polygon(points, ink, egui::Stroke::NONE));
        }
        if cell.is_tagged {
            // Of the two, one stands out from any fill.
            painter.rect_stroke(rect, 2, (2.5, self.palette.surface), StrokeKind::Inside);
            painter.rect_stroke(rect, 2, (1.5, self.palette.text), StrokeKind::Inside);
        }
        if (0..2).all(|axis| self.layout.cell[axis] >= LEGIBLE[axis]) {
            let reading = self.values.look.reading;
            let mut galleys =
                [reading, reading.short()].into_iter().map(|it| self.figure(it.print(cell.value), ink));
            if let Some(galley) = galleys.find(|galley| galley.size().x <= rect.width() - 2.0) {
                painter.galley(rect.center() - galley.size() / 2.0, galley, ink);
            }
            self.ui.interact(rect, self.ui.make_persistent_id(at), Sense::hover()).widget_info(|| {
                let tagged = if cell.is_tagged { ", tagged" } else { "" };
                WidgetInfo::labeled(Role::Cell, true, format!("Cell {}{tagged}", self.values.caption(at)))
            });
        }
    }

    /// Every so many lines have a heading, when each needs `length`.
    fn step(&self, axis: usize, length: f32) -> usize {
        ((length / self.layout.cell[axis]).ceil() as usize).next_power_of_two()
    }

    fn row_headings(&self) {
        let (layout, step) = (self.layout, self.step(0, LEGIBLE[0]));
        let across = Rangef::new(layout.all.left(), layout.grid.left() - 7.0);
        for (row, line) in self.values.axes[0].iter().enumerate().step_by(step) {
            let rect = spanning([layout.line(0, row), across]);
            self.text(rect, Align2::RIGHT_CENTER, &line.name, self.palette.text);
            if step > 1 {
                self.ui.painter().hline(
                    across.max + 3.0..=layout.grid.left(),
                    rect.center().y,
                    (1.0, self.palette.weak),
                );
            }
        }
    }

    fn column_headings(&self) {
        let (layout, lines) = (self.layout, &self.values.axes[1]);
        let widest =
            |names: &[&str]| self.width_of(names.iter().max_by_key(|it| it.chars().count()).unwrap_or(&""));
        let mut names: Vec<&str> = lines.iter().map(|line| line.name.as_str()).collect();
        if widest(&names) + 8.0 > layout.cell[1] {
            let shared = ["Ranks ", "Rank ", "Tags ", "Tag ", "MPI_"];
            names
                .iter_mut()
                .for_each(|name| *name = shared.iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name));
        }
        let step = if layout.cell[1] >= 60.0 { 1 } else { self.step(1, (widest(&names) + 8.0).min(110.0)) };
        for (column, name) in names.into_iter().enumerate().step_by(step) {
            let rect = spanning([layout.headings(0), layout.lines(1, column..column + step)]);
            if step == 1 {
                self.text(rect.shrink2(vec2(2.0, 0.0)), Align2::CENTER_CENTER, name, self.palette.text);
                continue;
            }
            let middle = layout.line(1, column).center();
            self.ui.painter().vline(middle, rect.bottom() - 3.0..=rect.bottom(), (1.0, self.palette.weak));
            let rect = rect.translate(vec2(middle - rect.center().x, -1.0)).shrink2(vec2(2.0, 0.0));
            if middle + self.width_of(name).min(rect.width()) / 2.0 < layout.statistic(1, 0).min + 14.0 {
                self.text(rect, Align2::CENTER_CENTER, name, self.palette.text);
            }
        }
    }

    /// One statistic for each line of `axis`: as figures where all of them fit, and else as bars.
    fn statistic(&self, axis: usize, statistic: usize) {
        let (layout, lines, other) = (self.layout, &self.values.axes[axis], 1 - axis);
        let place = layout.statistic(other, statistic);
        let title = crossing(axis, layout.headings(axis), place);
        let title = if axis == 0 { title } else { title.with_max_x(title.right() - 7.0) };
        self.text(title, Align2::RIGHT_CENTER, self.values.statistics()[statistic], self.palette.weak);

        let rect = |line: usize| crossing(axis, layout.line(axis, line), place);
        if layout.cell[axis] >= LEGIBLE[axis] {
            let colour = if statistic == 0 { self.palette.text } else { self.palette.weak };
            let texts = lines
                .iter()
                .map(|line| line.print_statistic(statistic, self.values.look.reading.short()))
                .enumerate();
            if axis == 0 {
                return texts
                    .for_each(|(line, text)| self.text(rect(line), Align2::RIGHT_CENTER, &text, colour));
            }
            let galleys: Vec<_> = texts.map(|(line, text)| (rect(line), self.figure(text, colour))).collect();
            if galleys.iter().all(|(rect, galley)| galley.size().x + 3.0 <= rect.width()) {
                for (rect, galley) in galleys {
                    self.ui.painter().galley(rect.center() - galley.size() / 2.0, galley, colour);
                }
                return;
            }
        }
        let all = || lines.iter().map(|line| line.statistics[statistic].unwrap_or(0.0));
        let (least, most) = (all().fold(0.0, f64::min), all().fold(0.0, f64::max));
        let track =
            if axis == 0 { Rangef::new(place.min + 8.0, place.max) } else { place.shrink(1.5).flipped() };
        let at = |value: f64| egui::lerp(track, ((value - least) / (most - least)) as f32);
        // Thin bars overlap, or their seams would make stripes.
        let gap = if layout.cell[axis] >= 5.0 { 0.5 } else { -0.5 };
        for (line, value) in all().enumerate().filter(|&(_, value)| value != 0.0) {
            let bar = crossing(
                axis,
                along(rect(line), axis).shrink(gap),
                Rangef::new(at(0.0), at(value)).as_positive(),
            );
            self.ui.painter().rect_filled(bar, 0, self.palette.overhead);
        }
    }
}
