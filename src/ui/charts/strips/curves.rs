//! Paints the counter timeline's curves.

use egui::{Color32, Mesh, Pos2, Rangef, Rect, pos2};

use super::axis::Axis;
use super::plot::Plot;
use crate::model::{Time, TimeSpan};
use crate::query::{Curve, CurvePoint};

/// A point this far from both its neighbours gets a marker.
const APART: f32 = 7.0;

/// A corner of a curve's line.
#[derive(Clone, Copy)]
pub struct Corner<'a> {
    time: Time,
    /// Least, mean, most.
    pub values: [f64; 3],
    /// `None` where the line only leaves the window.
    pub point: Option<&'a CurvePoint>,
}

impl Corner<'_> {
    pub fn place(&self, plot: &Plot, axis: &Axis) -> Pos2 {
        pos2(plot.scale.x(self.time), axis.y(self.values[1]))
    }

    /// From the least sample to the greatest.
    pub fn bar(&self, plot: &Plot, axis: &Axis) -> Rect {
        Rect::from_x_y_ranges(
            Rangef::point(plot.scale.x(self.time)),
            axis.y(self.values[2])..=axis.y(self.values[0]),
        )
    }

    fn is_spread(&self) -> bool {
        self.values[0] < self.values[2]
    }
}

/// The part of `curve` in `window`, its end included.
pub fn corners(curve: &Curve, window: TimeSpan) -> Vec<Corner<'_>> {
    let points = curve.before.iter().chain(&curve.points).chain(&curve.after);
    let all: Vec<_> = points
        .map(|it| Corner { time: it.middle(), values: [it.least, it.mean, it.most], point: Some(it) })
        .collect();
    let first = all.partition_point(|corner| corner.time < window.start);
    let end = all.partition_point(|corner| corner.time <= window.end);
    let crossing = |next: usize, time: Time| {
        let (from, to) = (all.get(next.checked_sub(1)?)?, all.get(next)?);
        let share = (time - from.time).share_of(to.time - from.time);
        let values = [0, 1, 2].map(|it| from.values[it] * (1.0 - share) + to.values[it] * share);
        (from.time < time && time < to.time).then_some(Corner { time, values, point: None })
    };
    let inside = all[first..end].iter().copied();
    crossing(first, window.start).into_iter().chain(inside).chain(crossing(end, window.end)).collect()
}

/// The shade between least and most. It lies beneath the lines of all curves.
pub fn paint_spread(plot: &Plot, axis: &Axis, corners: &[Corner], colour: Color32) {
    let mut mesh = Mesh::default();
    for pair in corners.windows(2).filter(|pair| pair.iter().all(Corner::is_spread)) {
        let ([left, right], first) = ([0, 1].map(|it| pair[it].bar(plot, axis)), mesh.vertices.len() as u32);
        for corner in [left.min, left.max, right.min, right.max] {
            mesh.colored_vertex(corner, colour.gamma_multiply(0.22));
        }
        mesh.add_triangle(first, first + 1, first + 2);
        mesh.add_triangle(first + 1, first + 2, first + 3);
    }
    plot.painter.add(mesh);
}

pub fn paint_line(plot: &Plot, axis: &Axis, corners: &[Corner], colour: Color32) {
    let places: Vec<_> = corners.iter().map(|corner| corner.place(plot, axis)).collect();
    // One path would grow spikes at sharp corners, beyond any sample.
    for pair in places.windows(2) {
        plot.painter.line_segment([pair[0], pair[1]], (1.4, colour));
    }
    for (number, (corner, place)) in corners.iter().zip(&places).enumerate() {
        let Some(point) = corner.point else { continue };
        let neighbours = || [number.wrapping_sub(1), number + 1].into_iter().filter(|it| *it < corners.len());
        let is_apart = neighbours().all(|it| (places[it].x - place.x).abs() >= APART);
        let is_shaded = neighbours().any(|it| corners[it].is_spread());
        if corner.is_spread() && (is_apart || !is_shaded) {
            plot.painter.vline(place.x, corner.bar(plot, axis).y_range(), (1.4, colour.gamma_multiply(0.55)));
        }
        if is_apart && (point.samples == 1 || !corner.is_spread()) {
            plot.painter.circle_filled(*place, 2.4, colour);
        }
    }
}
