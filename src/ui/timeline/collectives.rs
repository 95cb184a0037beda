//! Paints collective operations. One line joins the members as they enter, which shows who came late, and another
//! as they leave.

use egui::{Pos2, Rect, Shape, Stroke, Vec2};

use super::Canvas;
use super::lines::{Crowding, Emphasis, Line, Point, clip, nearest, point};
use super::links::happens_in;
use crate::model::{Moment, Participation};
use crate::query::Thinned;

/// The exits, and the entries if those lie apart from them. A row with several members has the last of each.
fn chains(canvas: &Canvas, members: &[Participation]) -> impl Iterator<Item = Vec<Point>> {
    let chain = |moment: fn(&Participation) -> Moment| {
        let mut points: Vec<_> = members.iter().filter_map(|member| point(canvas, moment(member))).collect();
        points.dedup_by(|next, kept| {
            let same_row = next[1] == kept[1];
            kept[0] = if same_row { kept[0].max(next[0]) } else { kept[0] };
            same_row
        });
        points
    };
    let (entries, exits) = (chain(|it| it.operation.posted), chain(|it| it.operation.completed));
    let wide = entries.iter().zip(&exits).any(|(entry, exit)| exit[0] - entry[0] > 4.0);
    [Some(exits), wide.then_some(entries)].into_iter().flatten()
}

fn lines_of(canvas: &Canvas, chain: &[Point]) -> impl Iterator<Item = Line> {
    chain.windows(2).filter_map(|pair| clip(canvas, pair[0], pair[1]))
}

fn joints_of(canvas: &Canvas, chain: &[Point]) -> impl Iterator<Item = Line> {
    chain.iter().filter_map(|&joint| clip(canvas, joint, joint))
}

fn dot(canvas: &Canvas, [joint, _]: Line, more: f32, colour: egui::Color32) -> Shape {
    let size = (canvas.rows.height() * 0.25).clamp(2.5, 4.5) + more;
    Shape::rect_filled(Rect::from_center_size(joint, Vec2::splat(size)), 2.0 + more, colour)
}

/// Returns the operation that `pointer` is on. With it comes whether it lies on a bar.
pub(super) fn paint<'a>(
    canvas: &Canvas,
    collectives: &'a Thinned<Vec<Participation>>,
    emphasis: Emphasis,
    pointer: Option<(Pos2, bool)>,
) -> Option<&'a Vec<Participation>> {
    let (mut lines, mut joints) = (Vec::new(), Vec::new());
    for members in &collectives.items {
        let own = members.iter().any(|member| {
            [member.operation.posted, member.operation.completed]
                .iter()
                .all(|&it| happens_in(canvas.selection, it))
        });
        for chain in chains(canvas, members) {
            lines.extend(lines_of(canvas, &chain).map(|line| ((members, own), line)));
            joints.extend(joints_of(canvas, &chain).map(|joint| ((members, own), joint)));
        }
    }
    let (colour, crowding) =
        (canvas.palette.collective, Crowding::of(canvas, &lines, collectives.one_in, emphasis));
    let stroke = |line, own| match own {
        true => Stroke::new(2.0, colour),
        false => Stroke::new(crowding.width(1.2), crowding.fade(colour, line)),
    };
    canvas.painter.extend(lines.iter().map(|&((_, own), line)| Shape::line_segment(line, stroke(line, own))));
    if crowding.is_sparse() {
        canvas
            .painter
            .extend(joints.iter().map(|&((_, own), at)| dot(canvas, at, 0.0, stroke(at, own).color)));
        lines.extend(joints);
    }
    let (pointer, on_bar) = pointer?;
    nearest(&lines, pointer, crowding.reach(on_bar)).map(|(members, _)| members)
}

/// Paints one operation boldly, and if it is `selected` with an outline.
pub(super) fn single_out(canvas: &Canvas, members: &[Participation], selected: bool) {
    let palette = canvas.palette;
    let layers = [(7.0, palette.accent), (4.0, palette.surface), (2.0, palette.collective)];
    let chains: Vec<_> = chains(canvas, members).collect();
    for &(width, colour) in &layers[if selected { 0 } else { 2 }..] {
        for chain in &chains {
            canvas
                .painter
                .extend(lines_of(canvas, chain).map(|line| Shape::line_segment(line, (width, colour))));
            canvas.painter.extend(joints_of(canvas, chain).map(|at| dot(canvas, at, width - 2.0, colour)));
        }
    }
}
