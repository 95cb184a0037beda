//! Paints the calls of the visible rows, and what is written and marked on them.

use std::collections::HashMap;

use egui::{Color32, Mesh, Rangef, Rect, Shape, StrokeKind, pos2, vec2};

use super::{Canvas, RecycledMesh};
use crate::model::{FunctionId, Nanos, TimeClass};
use crate::query::{Call, Lane, Stripe, Timeline, TimelinePicture};
use crate::ui::theme::{self, Palette, ink_on};
use crate::ui::widgets::elided;

pub const NOT_RECORDED: &str = "not recorded";
pub const NO_DATA: &str = "no data on these ranks’ calls";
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
        let stripes = self.visible(canvas, row);
        let next = stripes.get(stripes.partition_point(|stripe| stripe.span.end <= time));
        next.filter(|stripe| stripe.span.contains(time)).copied()
    }
}

/// Paints the bars, and returns their labels, which go on top of the arrows.
///
/// Stripes of one colour share a rectangle on the `ground`, and MPI's shares go `on_top`. In a dense picture
/// that is half as many rectangles as two for each stripe.
pub fn paint(canvas: &Canvas, picture: &Picture, meshes: &mut [RecycledMesh; 2]) -> Vec<Shape> {
    let stripe_count = canvas.rows.visible().map(|row| picture.visible(canvas, row).len()).sum();
    let [ground, on_top] = meshes.each_mut().map(|mesh| mesh.emptied(stripe_count));
    let mut labels = Vec::new();
    for row in canvas.rows.visible() {
        let bar = Rect::from_x_y_ranges(canvas.scale.screen, canvas.rows.bar(row));
        if !has_data(canvas, row) {
            ground.add_colored_rect(bar, canvas.palette.inset);
        }
        let stripes = picture.visible(canvas, row);
        let mut run = (bar.with_max_x(bar.left()), Color32::TRANSPARENT);
        for (number, stripe) in stripes.iter().enumerate() {
            let rect = Rect::from_x_y_ranges(canvas.scale.xs(stripe.span), bar.y_range());
            let colour = canvas.trace.colour(stripe.function, canvas.palette);
            let neighbours = picture.neighbours(stripes, number);
            // Where MPI and user code meet, a share would only fray the edge.
            let is_edge =
                neighbours.is_some_and(|[before, after]| before.mpi.is_some() != after.mpi.is_some());
            let beneath = match stripe.mpi.filter(|_| !stripe.solid && !is_edge) {
                Some((mpi, share)) => {
                    let (_, below) = rect.split_top_bottom_at_fraction(1.0 - share);
                    on_top.add_colored_rect(below, canvas.trace.colour(mpi, canvas.palette));
                    let mpi_leads = canvas.trace.catalog.definitions[stripe.function].class == TimeClass::Mpi;
                    if mpi_leads { canvas.palette.class(TimeClass::Useful) } else { colour }
                }
                None => colour,
            };
            if run.1 == beneath && run.0.right() == rect.left() {
                run.0.max.x = rect.right();
            } else {
                ground.add_colored_rect(run.0, run.1);
                run = (rect, beneath);
            }
            if neighbours.is_some_and(|wide| wide.iter().all(|call| call.function == stripe.function)) {
                // Two calls of one function would otherwise read as one.
                on_top.add_colored_rect(rect, canvas.palette.surface.gamma_multiply(0.45));
            }
            if stripe.function == FunctionId::NOT_RECORDED {
                hatch(on_top, rect, canvas.palette);
                labels.extend(label(canvas, rect, NOT_RECORDED, canvas.palette.weak, colour));
            } else if can_hold_label(rect)
                && (stripe.solid || stripe.mpi.is_none_or(|(_, share)| share >= 1.0))
            {
                labels.extend(label(
                    canvas,
                    rect,
                    canvas.trace.name(stripe.function),
                    ink_on(colour),
                    colour,
                ));
            }
        }
        ground.add_colored_rect(run.0, run.1);
    }
    canvas.painter.extend(meshes.iter().map(RecycledMesh::shape));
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
        let text = if run.len() > 1 { NO_DATA } else { "no data" };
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

pub fn hatch(mesh: &mut Mesh, rect: Rect, palette: &Palette) {
    let colour = palette.overhead.gamma_multiply(0.45);
    for x in (rect.left() as i32..rect.right() as i32).filter(|x| x % 5 == 0) {
        mesh.add_colored_rect(Rect::from_x_y_ranges(x as f32..=x as f32 + 1.0, rect.y_range()), colour);
    }
}

fn can_hold_label(rect: Rect) -> bool {
    rect.height() >= LOWEST_LABELLED_BAR && rect.width() >= NARROWEST_LABELLED_CALL
}

/// The text lies on a patch of `fill`, so that no line runs through it.
pub fn label(canvas: &Canvas, rect: Rect, name: &str, ink: Color32, fill: Color32) -> Option<Shape> {
    let rect = rect.intersect(canvas.painter.clip_rect());
    if !can_hold_label(rect) {
        return None;
    }
    let room = rect.width() - 9.0;
    // Whole names stay in egui's cache through a zoom, while each width of an elided one is laid out anew.
    let whole = |text: &str| {
        let text = canvas.painter.layout_no_wrap(text.to_owned(), theme::SMALL, ink);
        (text.size().x <= room).then_some(text)
    };
    // The colour already says that it is MPI.
    let text = whole(name).or_else(|| whole(name.strip_prefix("MPI_")?)).or_else(|| {
        let legible = rect.width() >= 2.0 * NARROWEST_LABELLED_CALL;
        let name = name.trim_start_matches("MPI_");
        legible.then(|| elided(&canvas.painter, name, theme::SMALL, ink, (room / 8.0).floor() * 8.0))
    })?;
    // Arrows end in the middle of a bar, so in a tall one the text keeps above them.
    let y = if rect.height() >= 32.0 { rect.top() + 10.0 } else { rect.center().y };
    let place = egui::Align2::LEFT_CENTER.anchor_size(pos2(rect.left() + 5.0, y), text.size());
    let patch = Shape::rect_filled(place.expand2(vec2(2.0, 0.0)).intersect(rect), 3, fill);
    Some(Shape::Vec(vec![patch, Shape::galley(place.min, text, ink)]))
}

pub fn outline(canvas: &Canvas, call: Call) {
    let shows_it =
        |lane: Lane| lane.thread == call.thread && (lane.depth.is_none() || lane.depth == call.depth);
    for row in canvas.rows.visible().filter(|&row| shows_it(canvas.rows.lane(row))) {
        frame(canvas, call, canvas.rows.bar(row));
    }
}

pub fn frame(canvas: &Canvas, call: Call, ys: Rangef) {
    let xs = canvas.scale.xs(call.span);
    let xs = xs.expand((2.0 - xs.span()).max(0.0) / 2.0);
    if xs.intersects(canvas.scale.screen) {
        let rect = Rect::from_x_y_ranges(xs, ys);
        canvas.painter.rect_stroke(rect, 1, (1.0, canvas.palette.surface), StrokeKind::Inside);
        canvas.painter.rect_stroke(rect, 2, (2.0, canvas.palette.text), StrokeKind::Outside);
    }
}
