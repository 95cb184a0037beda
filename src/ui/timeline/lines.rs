//! The geometry of lines across the rows, and how faint they have to be.

use std::ops::Range;

use egui::{Color32, Pos2, pos2};

use super::Canvas;
use crate::model::Moment;

/// Lines fade until they darken no more than this share of the picture, so that they never bury the rows.
const INK_SHARE: f32 = 0.06;
const MOST_WITH_HEADS: usize = 300;
pub const STUB: f32 = 12.0;

pub type Point = [f64; 2];
pub type Line = [Pos2; 2];

/// How a set of lines is drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Emphasis {
    /// Something else is tagged.
    Faded,
    Usual,
    Tagged,
}

/// `None` for a thread without a row.
pub(super) fn point(canvas: &Canvas, moment: Moment) -> Option<Point> {
    Some([canvas.scale.exact_x(moment.time), canvas.rows.middle_of(moment.thread)?.into()])
}

/// The part of a line that is in view. Deep in a zoom its ends lie beyond what an `f32` can place.
pub(super) fn clip(canvas: &Canvas, from: Point, to: Point) -> Option<Line> {
    let view = canvas.painter.clip_rect().expand(STUB);
    let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
    for axis in 0..2 {
        let [low, high] = [view.min[axis], view.max[axis]].map(|edge| f64::from(edge) - from[axis]);
        let run = to[axis] - from[axis];
        if run != 0.0 {
            enters = enters.max((low / run).min(high / run));
            leaves = leaves.min((low / run).max(high / run));
        } else if low > 0.0 || high < 0.0 {
            return None;
        }
    }
    let along = |share: f64, axis: usize| (from[axis] + (to[axis] - from[axis]) * share) as f32;
    (enters <= leaves).then(|| [enters, leaves].map(|share| pos2(along(share, 0), along(share, 1))))
}

/// The item of the line nearest to `pointer`, if that is within `reach`.
pub fn nearest<T: Copy>(lines: &[(T, Line)], pointer: Pos2, reach: f32) -> Option<T> {
    let distance = |[from, to]: Line| {
        let run = to - from;
        let share = ((pointer - from).dot(run) / run.length_sq().max(1e-6)).clamp(0.0, 1.0);
        pointer.distance(from + run * share)
    };
    let near =
        lines.iter().map(|&(item, line)| (distance(line), item)).filter(|(distance, _)| *distance < reach);
    near.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, item)| item)
}

/// How much line there is in each upright band of the picture, so that lines fade only where they crowd.
pub struct Crowding {
    left: f32,
    /// By band, the share of its area that lines of full strength would cover.
    covered: Vec<f32>,
    emphasis: Emphasis,
    /// A sample only hints at the traffic, so it stays faint throughout.
    sampled: bool,
    count: usize,
}

impl Crowding {
    const BAND: f32 = 32.0;

    pub(super) fn of<T>(canvas: &Canvas, lines: &[(T, Line)], one_in: u64, emphasis: Emphasis) -> Self {
        let band_area = Self::BAND * canvas.rows.height() * canvas.rows.visible().len() as f32;
        let (left, covered) =
            (canvas.scale.screen.min, vec![0.0; (canvas.scale.screen.span() / Self::BAND) as usize + 1]);
        let mut crowding = Self { left, covered, emphasis, sampled: one_in > 1, count: lines.len() };
        for &(_, line) in lines {
            let bands = crowding.bands(line);
            let share = line[0].distance(line[1]) / bands.len() as f32 / band_area;
            crowding.covered[bands].iter_mut().for_each(|covered| *covered += share);
        }
        crowding
    }

    /// Whether the lines are few and clear enough to have heads, and to be picked out over a bar.
    pub fn is_sparse(&self) -> bool {
        self.count <= MOST_WITH_HEADS && !self.sampled && self.emphasis != Emphasis::Faded
    }

    /// How near the pointer has to come to a line. On a bar, calls go first.
    pub fn reach(&self, on_bar: bool) -> f32 {
        match on_bar {
            false => 4.0,
            true if self.is_sparse() => 2.0,
            true => 0.0,
        }
    }

    fn bands(&self, [from, to]: Line) -> Range<usize> {
        let band = |x: f32| (((x - self.left) / Self::BAND) as usize).min(self.covered.len() - 1);
        band(from.x.min(to.x))..band(from.x.max(to.x)) + 1
    }

    pub fn fade(&self, colour: Color32, line: Line) -> Color32 {
        let bands = &self.covered[self.bands(line)];
        let room = INK_SHARE * bands.len() as f32 / bands.iter().sum::<f32>();
        colour.gamma_multiply(match self.emphasis {
            Emphasis::Faded => (0.25 * room).clamp(0.02, 0.12),
            Emphasis::Usual => room.clamp(0.03, if self.sampled { 0.3 } else { 0.7 }),
            Emphasis::Tagged => (3.0 * room).clamp(0.2, 1.0),
        })
    }

    pub fn width(&self, usual: f32) -> f32 {
        if self.emphasis == Emphasis::Tagged && self.is_sparse() { 1.6 * usual } else { usual }
    }
}
