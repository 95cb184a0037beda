//! Which rows and columns are in view.
//!
//! Keys may lie far apart, as tags and sizes do. So a view is a span of the lines that the whole matrix had when
//! zooming began, and within a merged line it is a share of its keys.

use std::ops::{Range, RangeInclusive};

use egui::{CursorIcon, PointerButton, Response, StrokeKind, Ui};

use super::counts::Counts;
use super::layout::{Layout, ROOMY_CELL, along, spanning};
use crate::query::MatrixLine;
use crate::ui::theme::palette;
use crate::ui::timeline::{drag_origin, wheel_factor};

fn keys_in(line: MatrixLine) -> f64 {
    (line.last - line.first) as f64 + 1.0
}

#[derive(Clone, Default)]
struct AxisZoom {
    whole: Vec<MatrixLine>,
    /// `None` shows everything.
    span: Option<Range<f64>>,
}

impl AxisZoom {
    fn span(&self) -> Range<f64> {
        self.span.clone().unwrap_or(0.0..self.whole.len() as f64)
    }

    fn show(&mut self, start: f64, length: f64) {
        let spare = self.whole.len() as f64 - length;
        self.span = (spare > 1e-9).then(|| start.clamp(0.0, spare)).map(|start| start..start + length);
    }

    fn keys(&self) -> RangeInclusive<u64> {
        let Some(span) = &self.span else { return 0..=u64::MAX };
        let boundary = |position: f64, line: f64| {
            let line = (line as usize).min(self.whole.len() - 1);
            let within = (position - line as f64) * keys_in(self.whole[line]);
            self.whole[line].first.saturating_add(within.round() as u64)
        };
        let first = boundary(span.start, span.start.floor());
        first..=boundary(span.end, span.end.ceil() - 1.0).saturating_sub(1).max(first)
    }

    fn position(&self, key: u64) -> f64 {
        let before = self.whole.partition_point(|line| line.last < key);
        let within =
            self.whole.get(before).map(|&line| key.saturating_sub(line.first) as f64 / keys_in(line));
        before as f64 + within.unwrap_or(0.0)
    }

    /// Keeps the place at `share` still, and stops at `fewest` keys.
    fn scale(&mut self, factor: f64, share: f64, fewest: f64) {
        let (span, widest) = (self.span(), self.whole.iter().copied().map(keys_in).fold(1.0, f64::max));
        let before = span.end - span.start;
        let length = (before * factor).max((fewest / widest).min(before));
        self.show(span.start + (before - length) * share, length);
    }

    fn pan(&mut self, screens: f32) {
        let Range { start, end } = self.span();
        self.show(start + (end - start) * f64::from(screens), end - start);
    }
}

#[derive(Default)]
pub struct Zoom {
    axes: [AxisZoom; 2],
    is_selecting: bool,
}

impl Zoom {
    pub fn is_zoomed(&self) -> bool {
        self.axes.iter().any(|axis| axis.span.is_some())
    }

    pub fn reset(&mut self) {
        self.axes.iter_mut().for_each(|axis| axis.span = None);
    }

    pub fn keys(&self, axis: usize) -> RangeInclusive<u64> {
        self.axes[axis].keys()
    }

    /// Lines that came and went with their events would make a pan jump about.
    pub fn keeps_empty(&self, axis: usize) -> bool {
        let whole = &self.axes[axis].whole;
        let Some((first, last)) = whole.first().zip(whole.last()).filter(|_| self.is_zoomed()) else {
            return false;
        };
        whole.iter().copied().map(keys_in).sum::<f64>() * 2.0 >= keys_in(first.hull(*last))
    }

    /// Takes note of the answer to the present question.
    pub fn survey(&mut self, counts: &Counts) {
        if !self.is_zoomed() {
            (0..2).for_each(|axis| counts.lines(axis).clone_into(&mut self.axes[axis].whole));
        }
    }

    /// As on the timeline: the wheel zooms, a drag selects, and one with Shift or another button pans.
    pub fn follow(&mut self, ui: &Ui, response: &Response, layout: &Layout, counts: &Counts) {
        if self.axes.iter().any(|axis| axis.whole.is_empty()) {
            return;
        }
        if let Some(pointer) = response.hover_pos() {
            let (wheel, factor) = ui.input(|input| (input.smooth_scroll_delta(), wheel_factor(input)));
            if wheel.x.abs() > wheel.y.abs() {
                self.axes[1].pan(-wheel.x / layout.grid.width());
            } else if factor != 1.0 {
                for (axis, zoom) in self.axes.iter_mut().enumerate() {
                    let fewest = (along(layout.room, axis).span() / ROOMY_CELL[axis]).floor().max(2.0);
                    zoom.scale(factor, layout.share(axis, pointer).clamp(0.0, 1.0).into(), fewest.into());
                }
            }
        }
        let Some((origin, pointer)) = drag_origin(response).zip(response.interact_pointer_pos()) else {
            return;
        };
        if response.drag_started() {
            self.is_selecting =
                response.dragged_by(PointerButton::Primary) && !ui.input(|it| it.modifiers.shift);
        }
        if !self.is_selecting {
            ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
            let moved = -response.drag_delta() / layout.grid.size();
            self.axes.iter_mut().zip([moved.y, moved.x]).for_each(|(zoom, screens)| zoom.pan(screens));
        } else if !layout.size.contains(&0) {
            // A drag along the headings takes whole rows or columns.
            let selected =
                [0, 1].map(|axis| match [origin, pointer].map(|point| layout.nearest_line(axis, point)) {
                    _ if layout.share(axis, origin).max(layout.share(axis, pointer)) < 0.0 => {
                        0..layout.size[axis]
                    }
                    [a, b] => a.min(b)..a.max(b) + 1,
                });
            if response.drag_stopped() {
                return selected
                    .into_iter()
                    .enumerate()
                    .for_each(|(axis, lines)| self.select(axis, &counts.lines(axis)[lines]));
            }
            let (rect, accent) =
                (spanning([0, 1].map(|axis| layout.lines(axis, selected[axis].clone()))), palette(ui).accent);
            ui.painter().rect(rect, 0, accent.gamma_multiply(0.18), (1.0, accent), StrokeKind::Inside);
        }
    }

    fn select(&mut self, axis: usize, lines: &[MatrixLine]) {
        let zoom = &mut self.axes[axis];
        let [start, end] =
            [lines[0].first, lines[lines.len() - 1].last.saturating_add(1)].map(|key| zoom.position(key));
        if end > start {
            zoom.show(start, end - start);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selected_lines_are_exactly_those_in_view_however_far_apart_their_keys_are() {
        let whole = [(0, 3), (4, 7), (100, 100), (1 << 20, (1 << 21) + 5), (1 << 33, 1 << 33)];
        let whole: Vec<_> = whole.map(|(first, last)| MatrixLine { first, last }).into();
        let mut zoom = Zoom::default();
        zoom.axes[0].whole = whole.clone();
        for (first, last) in [(1, 2), (4, 100), (100, 100), (7, 1_500_000), (1_100_000, 1 << 33)] {
            zoom.select(0, &[MatrixLine::of(first), MatrixLine::of(last)]);
            assert_eq!(zoom.keys(0), first..=last);
        }
        zoom.select(0, &whole);
        assert!(!zoom.is_zoomed());
    }
}
