//! Paints the calls of the visible rows, and what is written and marked on them.

use std::collections::HashMap;
use std::sync::Arc;

use egui::{Color32, Mesh, Rangef, Rect, Shape, StrokeKind, pos2, vec2};

use super::Canvas;
use super::inks::{Inks, Pen};
use super::picture::{Picture, Placed, TILE_COLUMNS};
use crate::model::{FunctionId, ThreadId, TimeSpan};
use crate::query::{Scope, ShownFunction, Stripe, TimelineRow};
use crate::ui::raster::Raster;
use crate::ui::selection::{Selected, Selection};
use crate::ui::theme::{self, Palette, ink_on};
use crate::ui::widgets::elided;

pub const NOT_RECORDED: &str = "not recorded";
pub const NO_DATA: &str = "no data on these ranks’ calls";
const LOWEST_LABELLED_BAR: f32 = 12.0;
const NARROWEST_LABELLED_CALL: f32 = 36.0;

/// The textures of the rows in view, by row and tile.
pub type Rasters = HashMap<(TimelineRow, usize), Raster>;

/// Paints the bars, and returns their labels, which go on top of the arrows.
pub(super) fn paint(canvas: &Canvas, picture: Option<&Picture>, rasters: &mut Rasters) -> Vec<Shape> {
    let (mut mesh, mut labels) = (Mesh::default(), no_data_labels(canvas));
    let mut unused = std::mem::take(rasters);
    for row in canvas.rows.visible() {
        let (ys, shows) = (canvas.rows.bar(row), canvas.rows.list[row]);
        if !canvas.rows.list.has_data(row) {
            mesh.add_colored_rect(Rect::from_x_y_ranges(canvas.scale.screen, ys), canvas.palette.inset);
        }
        let Some((picture, own)) = picture.and_then(|it| Some((it, it.rows.get(&shows)?))) else { continue };
        let (placed, pen) = (picture.place(canvas), Pen::new(canvas.trace, &picture.scope, canvas.palette));
        if own.tiles.is_empty() {
            rectangles(&mut mesh, &pen, &own.stripes, placed, ys);
        }
        for (number, tile) in own.tiles.iter().enumerate() {
            let raster = unused.remove(&(shows, number)).unwrap_or_default();
            let texture =
                rasters.entry((shows, number)).or_insert(raster).texture(canvas.painter.ctx(), tile);
            let first = number * TILE_COLUMNS;
            canvas.painter.add(placed.image(texture, first..first + tile.width(), ys));
        }
        for stripe in &own.marked[placed.visible(&own.marked)] {
            let (rect, look) = (Rect::from_x_y_ranges(placed.xs(stripe.columns()), ys), stripe.look);
            let fill = pen.fill(look);
            if look.function == ShownFunction::One(FunctionId::NOT_RECORDED) {
                hatch(&mut mesh, rect, canvas.palette);
                labels.extend(label(canvas, rect, NOT_RECORDED, canvas.palette.weak, fill));
            } else if can_hold_label(rect) && (look.solid || look.mpi_sixteenths.is_multiple_of(16)) {
                let is_faded = picture.scope.tag.is_some() && !look.tagged;
                let ink = if is_faded { canvas.palette.weak } else { ink_on(fill) };
                labels.extend(label(
                    canvas,
                    rect,
                    &canvas.trace.shown_name(&picture.scope, look.function),
                    ink,
                    fill,
                ));
            }
        }
    }
    canvas.painter.add(mesh);
    labels
}

fn rectangles(mesh: &mut Mesh, pen: &Pen, stripes: &[Stripe], placed: Placed, ys: Rangef) {
    for number in placed.visible(stripes) {
        let Inks { upper, lower, lower_sixteenths } = pen.inks(stripes, number);
        let rect = Rect::from_x_y_ranges(placed.xs(stripes[number].columns()), ys);
        let (above, below) = rect.split_top_bottom_at_fraction(1.0 - f32::from(lower_sixteenths) / 16.0);
        if lower_sixteenths < 16 {
            mesh.add_colored_rect(above, upper);
        }
        if lower_sixteenths > 0 {
            mesh.add_colored_rect(below, lower);
        }
    }
}

/// Veils a picture that was made for another scope, while the one for this scope is under way.
pub(super) fn dim_if_outdated(canvas: &Canvas, painted: &Arc<Scope>) {
    if painted != canvas.scope {
        canvas.painter.rect_filled(canvas.painter.clip_rect(), 0, canvas.palette.surface.gamma_multiply(0.4));
    }
}

/// One label for each run of empty rows, since a single row may be too thin to hold it.
fn no_data_labels(canvas: &Canvas) -> Vec<Shape> {
    let empty: Vec<_> = canvas.rows.visible().filter(|&row| !canvas.rows.list.has_data(row)).collect();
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

/// The selected call or pixel, with one of its threads.
pub fn selected_stretch(selection: &Selection) -> Option<(ThreadId, TimeSpan)> {
    match selection.get()? {
        Selected::Call(call) => Some((call.thread, call.span)),
        Selected::Merged { threads, span } => Some((*threads.first()?, *span)),
        Selected::Message(_) | Selected::Collective { .. } => None,
    }
}

pub fn outline_selection(canvas: &Canvas) {
    let Some((thread, span)) = selected_stretch(canvas.selection) else { return };
    let list = &canvas.rows.list;
    // A filter takes calls out of the depths, which a call's own depth knows nothing of.
    let keeps_all = canvas.scope.filter.call_verdict(None, None, None) == Some(true);
    let depth = canvas.selection.call().and_then(|call| call.depth).filter(|_| keeps_all);
    let shows_it = |row| match list.lane(row) {
        Some(lane) => lane.thread == thread && (lane.depth.is_none() || lane.depth == depth),
        None => list.row_of(thread) == Some(row),
    };
    for row in canvas.rows.visible().filter(|&row| shows_it(row)) {
        frame(canvas, span, canvas.rows.bar(row));
    }
}

pub fn frame(canvas: &Canvas, span: TimeSpan, ys: Rangef) {
    let xs = canvas.scale.xs(span);
    let xs = xs.expand((2.0 - xs.span()).max(0.0) / 2.0);
    if xs.intersects(canvas.scale.screen) {
        let rect = Rect::from_x_y_ranges(xs, ys);
        canvas.painter.rect_stroke(rect, 1, (1.0, canvas.palette.surface), StrokeKind::Inside);
        canvas.painter.rect_stroke(rect, 2, (2.0, canvas.palette.text), StrokeKind::Outside);
    }
}
