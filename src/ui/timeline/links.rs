//! Messages and collectives: the lines across the rows.

use std::ops::Range;

use egui::{Color32, Pos2, Shape, Stroke, pos2, vec2};

use super::Canvas;
use crate::model::{Count, Message, Moment, Participation};
use crate::query::{Arrows, Call, Collectives, Thinned};
use crate::ui::open_trace::Asked;

/// Lines fade until they darken no more than this share of the picture, so that they never bury the rows.
const INK_SHARE: f32 = 0.06;
const MOST_WITH_HEADS: usize = 300;
const STUB: f32 = 12.0;

pub struct Links {
    pub show_messages: bool,
    pub show_collectives: bool,
    arrows: Asked<Arrows>,
    collectives: Asked<Collectives>,
}

#[derive(Default)]
pub struct Painted {
    /// The message nearest to the pointer, if any is near.
    pub pointed_at: Option<Message>,
    /// What was left out, such as `1 in 8 messages`.
    pub thinned: Vec<String>,
}

impl Links {
    pub fn new() -> Self {
        Self {
            show_messages: true,
            show_collectives: true,
            arrows: Asked::default(),
            collectives: Asked::default(),
        }
    }

    pub(super) fn paint(
        &mut self,
        canvas: &Canvas,
        selected: Option<Call>,
        pointer: Option<Pos2>,
    ) -> Painted {
        let (window, ranks, width) =
            (canvas.scale.span, canvas.rows.visible_ranks(), canvas.scale.screen.span());
        let mut painted = Painted::default();
        let mut note = |one_in, what| {
            painted.thinned.extend((one_in > 1).then(|| format!("1 in {} {what}", Count(one_in))))
        };

        let request = Collectives { window, ranks: ranks.clone(), limit: (width / 12.0) as u32 + 1 };
        if self.show_collectives
            && let Some((_, answer)) = canvas.trace.ask(&mut self.collectives, &request).last()
        {
            note(answer.one_in, "collectives");
            paint_collectives(canvas, answer, selected);
        }
        let limit = ((width / 12.0) as u32 * (ranks.end.0 - ranks.start.0).max(2)).clamp(1, 2000);
        if self.show_messages
            && let Some((_, answer)) =
                canvas.trace.ask(&mut self.arrows, &Arrows { window, ranks, limit }).last()
        {
            note(answer.one_in, "messages");
            painted.pointed_at = paint_messages(canvas, answer, selected, pointer);
        }
        painted
    }
}

type Point = [f64; 2];

fn point(canvas: &Canvas, moment: Moment) -> Point {
    [canvas.scale.exact_x(moment.time), canvas.rows.middle_of(moment.thread).into()]
}

/// The part of a line that is in view. Deep in a zoom its ends lie beyond what an `f32` can place.
fn clip(canvas: &Canvas, from: Point, to: Point) -> Option<[Pos2; 2]> {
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

/// How much line there is in each upright band of the picture, so that lines fade only where they crowd.
struct Crowding {
    left: f32,
    /// By band, the share of its area that lines of full strength would cover.
    covered: Vec<f32>,
    /// A sample only hints at the traffic, so it stays faint throughout.
    sampled: bool,
}

impl Crowding {
    const BAND: f32 = 32.0;

    fn of(canvas: &Canvas, one_in: u64, lines: impl Iterator<Item = [Pos2; 2]>) -> Self {
        let band_area = Self::BAND * canvas.rows.height() * canvas.rows.visible().len() as f32;
        let bands = (canvas.scale.screen.span() / Self::BAND) as usize + 1;
        let mut crowding =
            Self { left: canvas.scale.screen.min, covered: vec![0.0; bands], sampled: one_in > 1 };
        for line in lines {
            let bands = crowding.bands(line);
            let share = line[0].distance(line[1]) / bands.len() as f32 / band_area;
            crowding.covered[bands].iter_mut().for_each(|covered| *covered += share);
        }
        crowding
    }

    fn bands(&self, [from, to]: [Pos2; 2]) -> Range<usize> {
        let band = |x: f32| (((x - self.left) / Self::BAND) as usize).min(self.covered.len() - 1);
        band(from.x.min(to.x))..band(from.x.max(to.x)) + 1
    }

    fn fade(&self, colour: Color32, line: [Pos2; 2]) -> Color32 {
        let bands = &self.covered[self.bands(line)];
        let covered = bands.iter().sum::<f32>() / bands.len() as f32;
        colour.gamma_multiply((INK_SHARE / covered).clamp(0.03, if self.sampled { 0.3 } else { 0.7 }))
    }
}

fn happens_in(call: Option<Call>, moment: Moment) -> bool {
    call.is_some_and(|call| {
        call.depth.is_some()
            && call.thread == moment.thread
            && (call.span.start..=call.span.end).contains(&moment.time)
    })
}

/// A message with one end is a stub that points towards the other rank.
fn ends(canvas: &Canvas, message: &Message) -> Option<(Point, Point)> {
    let down = if message.envelope.receiver > message.envelope.sender { 1.0 } else { -1.0 };
    let reach = f64::from((canvas.rows.height() * 0.6).clamp(5.0, 2.0 * STUB));
    let stub = |[x, y]: Point, sign: f64| [x + sign * reach * 0.6, y + sign * down * reach];
    match [message.departure(), message.arrival()].map(|end| end.map(|moment| point(canvas, moment))) {
        [Some(from), Some(to)] => Some((from, to)),
        [Some(from), None] => Some((from, stub(from, 1.0))),
        [None, Some(to)] => Some((stub(to, -1.0), to)),
        [None, None] => None,
    }
}

fn paint_messages(
    canvas: &Canvas,
    messages: &Thinned<Message>,
    selected: Option<Call>,
    pointer: Option<Pos2>,
) -> Option<Message> {
    let line_of = |message| ends(canvas, message).and_then(|(from, to)| clip(canvas, from, to));
    let lines: Vec<_> =
        messages.items.iter().filter_map(|message| Some((message, line_of(message)?))).collect();
    let pointed_at = pointer.and_then(|pointer| {
        let distances = lines.iter().map(|(message, line)| (distance(pointer, *line), *message));
        distances
            .filter(|(distance, _)| *distance < 4.0)
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, message)| *message)
    });

    let crowding = Crowding::of(canvas, messages.one_in, lines.iter().map(|(_, line)| *line));
    let head = if lines.len() <= MOST_WITH_HEADS && !crowding.sampled {
        (canvas.rows.height() * 0.35).clamp(3.5, 6.5)
    } else {
        0.0
    };
    let mut shapes = Vec::with_capacity(lines.len());
    for &(message, [from, to]) in &lines {
        let own = [message.departure(), message.arrival()]
            .into_iter()
            .flatten()
            .any(|end| happens_in(selected, end));
        let (stroke, head) = match own || pointed_at == Some(*message) {
            true => (Stroke::new(1.8, canvas.palette.message), 8.0),
            false => (Stroke::new(1.0, crowding.fade(canvas.palette.message, [from, to])), head),
        };
        let back = (from - to).normalized() * head;
        shapes.push(Shape::line_segment([from, to + back * 0.8], stroke));
        if head > 0.0 && from != to {
            let corners = vec![to, to + back + back.rot90() * 0.4, to + back - back.rot90() * 0.4];
            shapes.push(Shape::convex_polygon(corners, stroke.color, Stroke::NONE));
        }
        if message.duration().is_none() {
            let loose = if message.send.is_some() { to - back * 0.4 } else { from };
            shapes.push(Shape::circle_stroke(loose, 2.2, stroke));
        }
    }
    canvas.painter.extend(shapes);
    pointed_at
}

fn distance(point: Pos2, [from, to]: [Pos2; 2]) -> f32 {
    let run = to - from;
    let share = ((point - from).dot(run) / run.length_sq().max(1e-6)).clamp(0.0, 1.0);
    point.distance(from + run * share)
}

/// One line joins the members as they enter, which shows who came late, and another as they leave.
fn paint_collectives(canvas: &Canvas, collectives: &Thinned<Vec<Participation>>, selected: Option<Call>) {
    let mut lines = Vec::new();
    let mut joints = Vec::new();
    for members in &collectives.items {
        let own = members.iter().any(|member| {
            happens_in(selected, member.operation.posted) && happens_in(selected, member.operation.completed)
        });
        let [entries, exits]: [Vec<_>; 2] = [
            members.iter().map(|member| point(canvas, member.operation.posted)).collect(),
            members.iter().map(|member| point(canvas, member.operation.completed)).collect(),
        ];
        let wide = entries.iter().zip(&exits).any(|(entry, exit)| exit[0] - entry[0] > 4.0);
        for points in [Some(exits), wide.then_some(entries)].into_iter().flatten() {
            lines.extend(points.windows(2).filter_map(|pair| Some((clip(canvas, pair[0], pair[1])?, own))));
            joints.extend(points.iter().filter_map(|&joint| Some((clip(canvas, joint, joint)?[0], own))));
        }
    }
    let colour = canvas.palette.collective;
    let crowding = Crowding::of(canvas, collectives.one_in, lines.iter().map(|(line, _)| *line));
    let stroke = |line, own| {
        if own { Stroke::new(2.0, colour) } else { Stroke::new(1.2, crowding.fade(colour, line)) }
    };
    canvas.painter.extend(lines.iter().map(|&(line, own)| Shape::line_segment(line, stroke(line, own))));
    if joints.len() <= MOST_WITH_HEADS && !crowding.sampled {
        let size = vec2(1.0, 1.0) * (canvas.rows.height() * 0.25).clamp(2.5, 4.5);
        let dot = |&(joint, own): &(Pos2, bool)| {
            Shape::rect_filled(egui::Rect::from_center_size(joint, size), 2, stroke([joint; 2], own).color)
        };
        canvas.painter.extend(joints.iter().map(dot));
    }
}
