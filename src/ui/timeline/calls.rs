//! Paints the calls of the visible rows, as one mesh, and what is written and marked on them.

use std::collections::HashMap;

use egui::{Color32, Mesh, Pos2, Rangef, Rect, Shape, StrokeKind, pos2, vec2};

use super::Canvas;
use crate::model::{FunctionId, Nanos, Problem, TimeClass};
use crate::query::{Call, Lane, Stripe, Timeline, TimelinePicture};
use crate::ui::theme::{self, ink_on};
use crate::ui::widgets::elided;

const LOWEST_LABELLED_BAR: f32 = 12.0;
const NARROWEST_LABELLED_CALL: f32 = 36.0;

/// The last answer, which may be for another window and other rows. It is stretched to the present ones.
#[derive(Default)]
pub struct Picture<'a> {
    lanes: HashMap<Lane, &'a [Stripe]>,
    pub column_width: Nanos,
}

impl<'a> Picture<'a> {
    pub fn new((request, answer): (&Timeline, &'a TimelinePicture)) -> Self {
        let lanes = request.lanes.iter().copied().zip(answer.lanes.iter().map(Vec::as_slice)).collect();
        Self { lanes, column_width: answer.column_width }
    }

    fn visible(&self, canvas: &Canvas, row: usize) -> &'a [Stripe] {
        let stripes = self.lanes.get(&canvas.rows.lane(row)).copied().unwrap_or_default();
        let stripes =
            &stripes[stripes.partition_point(|stripe| stripe.span.end <= canvas.scale.span.start)..];
        &stripes[..stripes.partition_point(|stripe| stripe.span.start < canvas.scale.span.end)]
    }

    /// The wide calls either side, if this stripe is just the one column between them.
    fn neighbours(&self, stripes: &[Stripe], number: usize) -> Option<[Stripe; 2]> {
        let &[before, stripe, after] = stripes.get(number.checked_sub(1)?..number + 2)? else { return None };
        let between =
            !stripe.solid && stripe.span.length() == self.column_width && before.solid && after.solid;
        between.then_some([before, after])
    }

    pub fn stripe_at(&self, canvas: &Canvas, row: usize, x: f32) -> Option<Stripe> {
        let time = canvas.scale.time(x);
        self.visible(canvas, row).iter().find(|stripe| stripe.span.contains(time)).copied()
    }
}

/// Paints the bars, and returns their labels, which go on top of the arrows.
pub fn paint(canvas: &Canvas, picture: &Picture) -> Vec<Shape> {
    let (mut mesh, mut labels) = (Mesh::default(), Vec::new());
    for row in canvas.rows.visible() {
        let bar = Rect::from_x_y_ranges(canvas.scale.screen, canvas.rows.bar(row));
        if !has_data(canvas, row) {
            mesh.add_colored_rect(bar, canvas.palette.inset);
        }
        let stripes = picture.visible(canvas, row);
        for (number, stripe) in stripes.iter().enumerate() {
            let rect = Rect::from_x_y_ranges(canvas.scale.xs(stripe.span), bar.y_range());
            let colour = canvas.trace.colour(stripe.function, canvas.palette);
            let neighbours = picture.neighbours(stripes, number);
            // Where MPI and user code meet, a share would only fray the edge.
            let is_edge =
                neighbours.is_some_and(|[before, after]| before.mpi.is_some() != after.mpi.is_some());
            match stripe.mpi.filter(|_| !stripe.solid && !is_edge) {
                Some((mpi, share)) => {
                    let (above, below) = rect.split_top_bottom_at_fraction(1.0 - share);
                    let mpi_leads = canvas.trace.catalog.definitions[stripe.function].class == TimeClass::Mpi;
                    let rest = if mpi_leads { canvas.palette.class(TimeClass::Useful) } else { colour };
                    mesh.add_colored_rect(above, rest);
                    mesh.add_colored_rect(below, canvas.trace.colour(mpi, canvas.palette));
                }
                None => mesh.add_colored_rect(rect, colour),
            }
            if neighbours.is_some_and(|wide| wide.iter().all(|call| call.function == stripe.function)) {
                // Two calls of one function would otherwise read as one.
                mesh.add_colored_rect(rect, canvas.palette.surface.gamma_multiply(0.45));
            }
            if stripe.function == FunctionId::NOT_RECORDED {
                hatch(&mut mesh, rect, canvas.palette.overhead.gamma_multiply(0.45));
                labels.extend(label(canvas, rect, "not recorded", canvas.palette.weak, colour));
            } else if stripe.solid || stripe.mpi.is_none_or(|(_, share)| share >= 1.0) {
                labels.extend(label(
                    canvas,
                    rect,
                    canvas.trace.name(stripe.function),
                    ink_on(colour),
                    colour,
                ));
            }
        }
    }
    canvas.painter.add(mesh);
    labels.extend(no_data_labels(canvas));
    labels
}

fn has_data(canvas: &Canvas, row: usize) -> bool {
    canvas.trace.catalog.threads[canvas.rows.lane(row).thread.index()].is_some()
}

/// One label for each run of empty rows, since a single row may be too thin to hold it.
fn no_data_labels(canvas: &Canvas) -> Vec<Shape> {
    let empty: Vec<_> = canvas.rows.visible().filter(|&row| !has_data(canvas, row)).collect();
    let label_run = |run: &[usize]| {
        let ys = canvas.rows.bar(run[0]).min..=canvas.rows.bar(run[run.len() - 1]).max;
        let text = if run.len() > 1 { "no data on these ranks’ calls" } else { "no data" };
        label(
            canvas,
            Rect::from_x_y_ranges(canvas.scale.screen, ys),
            text,
            canvas.palette.weak,
            canvas.palette.inset,
        )
    };
    empty.chunk_by(|above, below| above + 1 == *below).filter_map(label_run).collect()
}

fn hatch(mesh: &mut Mesh, rect: Rect, colour: Color32) {
    for x in (rect.left() as i32..rect.right() as i32).filter(|x| x % 5 == 0) {
        mesh.add_colored_rect(Rect::from_x_y_ranges(x as f32..=x as f32 + 1.0, rect.y_range()), colour);
    }
}

/// The text lies on a patch of `fill`, so that no line runs through it.
fn label(canvas: &Canvas, rect: Rect, name: &str, ink: Color32, fill: Color32) -> Option<Shape> {
    let rect = rect.intersect(canvas.painter.clip_rect());
    if rect.height() < LOWEST_LABELLED_BAR || rect.width() < NARROWEST_LABELLED_CALL {
        return None;
    }
    let fit = |text| elided(&canvas.painter, text, theme::SMALL, ink, rect.width() - 9.0);
    // The colour already says that it is MPI.
    let text =
        Some(fit(name)).filter(|text| !text.elided).unwrap_or_else(|| fit(name.trim_start_matches("MPI_")));
    let legible = !text.elided || rect.width() >= 2.0 * NARROWEST_LABELLED_CALL;
    // Arrows end in the middle of a bar, so in a tall one the text keeps above them.
    let y = if rect.height() >= 32.0 { rect.top() + 10.0 } else { rect.center().y };
    let place = egui::Align2::LEFT_CENTER.anchor_size(pos2(rect.left() + 5.0, y), text.size());
    let patch = Shape::rect_filled(place.expand2(vec2(2.0, 0.0)).intersect(rect), 3, fill);
    legible.then(|| Shape::Vec(vec![patch, Shape::galley(place.min, text, ink)]))
}

pub fn outline(canvas: &Canvas, call: Call) {
    let xs = canvas.scale.xs(call.span);
    let xs = xs.expand((2.0 - xs.span()).max(0.0) / 2.0);
    if !xs.intersects(canvas.scale.screen) {
        return;
    }
    let shows_it =
        |lane: Lane| lane.thread == call.thread && (lane.depth.is_none() || lane.depth == call.depth);
    for row in canvas.rows.visible().filter(|&row| shows_it(canvas.rows.lane(row))) {
        let rect = Rect::from_x_y_ranges(xs, canvas.rows.bar(row));
        canvas.painter.rect_stroke(rect, 1, (1.0, canvas.palette.surface), StrokeKind::Inside);
        canvas.painter.rect_stroke(rect, 2, (2.0, canvas.palette.text), StrokeKind::Outside);
    }
}

/// Marks the problems in view, and returns the one under `pointer`.
pub fn mark_problems<'a>(canvas: &Canvas<'a>, pointer: Option<Pos2>) -> Option<&'a Problem> {
    let size = (canvas.rows.height() * 0.5).clamp(4.0, 7.5);
    // In a tall row the mark sits below the labels.
    let drop = (canvas.rows.height() * 0.37 - size).max(0.0);
    let (inside, mut pointed_at) = (canvas.scale.screen.shrink(size), None);
    let ys = Rangef::expand(canvas.painter.clip_rect().y_range(), size);
    for problem in &canvas.trace.catalog.problems {
        let span = canvas.scale.span;
        for place in problem.places.iter().filter(|place| (span.start..=span.end).contains(&place.time)) {
            let centre =
                pos2(inside.clamp(canvas.scale.x(place.time)), canvas.rows.middle_of(place.thread) + drop);
            if !ys.contains(centre.y) {
                continue;
            }
            let corners =
                [vec2(0.0, -1.0), vec2(1.0, 0.8), vec2(-1.0, 0.8)].map(|corner| centre + corner * size);
            canvas.painter.add(Shape::convex_polygon(
                corners.to_vec(),
                theme::HAZARD,
                (1.0, ink_on(theme::HAZARD)),
            ));
            for (from, to) in [(-0.35, 0.2), (0.38, 0.58)] {
                let ys = centre.y + from * size..=centre.y + to * size;
                canvas.painter.vline(centre.x, ys, (1.3, ink_on(theme::HAZARD)));
            }
            if pointer.is_some_and(|pointer| pointer.distance(centre) <= size + 1.0) {
                pointed_at = Some(problem);
            }
        }
    }
    pointed_at
}
