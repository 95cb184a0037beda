//! Paints messages.

use egui::{Pos2, Shape, Stroke};

use super::Canvas;
use super::lines::{Crowding, Emphasis, Line, Point, STUB, clip, nearest, point};
use super::links::happens_in;
use crate::model::Message;
use crate::query::Thinned;

const LARGE_HEAD: f32 = 8.0;

/// A message with one end is a stub that points towards the other rank.
fn line_of(canvas: &Canvas, message: &Message) -> Option<Line> {
    let down = if message.envelope.receiver > message.envelope.sender { 1.0 } else { -1.0 };
    let reach = f64::from((canvas.rows.height() * 0.6).clamp(5.0, 2.0 * STUB));
    let stub = |[x, y]: Point, sign: f64| [x + sign * reach * 0.6, y + sign * down * reach];
    match [message.departure(), message.arrival()].map(|end| end.map(|moment| point(canvas, moment))) {
        [Some(from), Some(to)] => clip(canvas, from?, to?),
        [Some(from), None] => clip(canvas, from?, stub(from?, 1.0)),
        [None, Some(to)] => clip(canvas, stub(to?, -1.0), to?),
        [None, None] => None,
    }
}

/// Returns the message that `pointer` is on. With it comes whether it lies on a bar.
pub(super) fn paint(
    canvas: &Canvas,
    messages: &Thinned<Message>,
    emphasis: Emphasis,
    pointer: Option<(Pos2, bool)>,
) -> Option<Message> {
    let lines: Vec<_> = messages.items.iter().filter_map(|it| Some((it, line_of(canvas, it)?))).collect();
    let crowding = Crowding::of(canvas, &lines, messages.one_in, emphasis);
    let head = if crowding.is_sparse() { (canvas.rows.height() * 0.35).clamp(3.5, 6.5) } else { 0.0 };
    let (mut shapes, colour) = (Vec::with_capacity(lines.len()), canvas.palette.message);
    for &(message, line) in &lines {
        let mut ends = [message.departure(), message.arrival()].into_iter().flatten();
        let (stroke, head) = match ends.any(|end| happens_in(canvas.selection, end)) {
            true => (Stroke::new(1.8, colour), LARGE_HEAD),
            false => (Stroke::new(crowding.width(1.0), crowding.fade(colour, line)), head),
        };
        arrow(&mut shapes, message, line, stroke, head);
    }
    canvas.painter.extend(shapes);
    pointer.and_then(|(pointer, on_bar)| nearest(&lines, pointer, crowding.reach(on_bar))).copied()
}

/// Paints one message boldly, and if it is `selected` with an outline.
pub(super) fn single_out(canvas: &Canvas, message: &Message, selected: bool) {
    let (Some(line), palette) = (line_of(canvas, message), canvas.palette) else { return };
    let mut shapes = Vec::new();
    if selected {
        shapes.push(Shape::line_segment(line, (7.0, palette.accent)));
        shapes.push(Shape::line_segment(line, (4.0, palette.surface)));
    }
    arrow(&mut shapes, message, line, Stroke::new(1.8, palette.message), LARGE_HEAD);
    canvas.painter.extend(shapes);
}

fn arrow(shapes: &mut Vec<Shape>, message: &Message, [from, to]: Line, stroke: Stroke, head: f32) {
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
