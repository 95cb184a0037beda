//! The strip above the timeline: MPI's share over the whole run, and where the window lies in it.

use std::collections::BTreeSet;

use egui::{CursorIcon, Mesh, Rangef, Rect, Role, Sense, StrokeKind, Ui, WidgetInfo};

use super::scale::Scale;
use crate::model::{TimeClass, TimeSpan};
use crate::query::{BAND_COLUMNS, Bands, BandsPicture};
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::theme::palette;
use crate::ui::time_window::shifted;

#[derive(Default)]
pub struct OverviewStrip {
    picture: Asked<Bands>,
    /// While the window's frame is being dragged, where the window was.
    held: Option<TimeSpan>,
    /// Where problems are marked, and in which room. Every rank may have some, so they are placed once.
    dots: Option<(Rangef, BTreeSet<i32>)>,
}

impl OverviewStrip {
    pub fn show(&mut self, ui: &mut Ui, area: Rect, focus: &mut Focus) {
        let (palette, painter) = (palette(ui), ui.painter_at(area));
        let scale = Scale { span: focus.window.whole(), screen: area.x_range() };
        let selecting = self.interact(ui, area, scale, focus);

        painter.rect_filled(area, 0, palette.inset);
        let (catalog, columns) = (&focus.trace.catalog, (area.width() as u32).min(BAND_COLUMNS));
        let (scope, all) = (focus.scope.clone(), focus.scope.processes.groups.len() as u32);
        let request = Bands { scope, window: catalog.span, columns, groups: 0..all, groups_per_band: all };
        if let Some((asked, picture)) = focus.trace.ask(&mut self.picture, &request).last() {
            painter.add(shares(ui, area, scale, picture));
            if asked.scope != request.scope {
                painter.rect_filled(area, 0, palette.surface.gamma_multiply(0.4));
            }
        }
        self.dots.take_if(|(room, _)| *room != scale.screen);
        let (_, columns) = self.dots.get_or_insert_with(|| {
            let places = catalog.problems.iter().flat_map(|problem| &problem.places);
            (scale.screen, places.map(|place| scale.x(place.time) as i32 / 4).collect())
        });
        for &column in &*columns {
            let x = area.x_range().shrink(3.0).clamp(column as f32 * 4.0);
            painter.circle(egui::pos2(x, area.top() + 4.0), 2.5, palette.warning, (1.0, palette.surface));
        }

        if let Some(span) = selecting.or((!focus.window.is_whole()).then(|| focus.window.span())) {
            let frame = Rect::from_x_y_ranges(frame_of(scale, span), area.y_range());
            for outside in [area.with_max_x(frame.left()), area.with_min_x(frame.right())] {
                painter.rect_filled(outside, 0, palette.surface.gamma_multiply(0.55));
            }
            ui.painter().rect_stroke(frame, 2, (2.0, palette.accent), StrokeKind::Outside);
        }
    }

    /// Returns the stretch that is being selected, if any.
    fn interact(&mut self, ui: &Ui, area: Rect, scale: Scale, focus: &mut Focus) -> Option<TimeSpan> {
        let response = ui.interact(area, ui.make_persistent_id("overview"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Overview of the run"));
        let window = &mut focus.window;
        let (frame, whole) = (frame_of(scale, window.span()).expand(4.0), window.is_whole());
        let on_frame = |x| !whole && frame.contains(x);
        if let Some(pointer) = response.hover_pos() {
            ui.ctx().set_cursor_icon(if on_frame(pointer.x) {
                CursorIcon::Grab
            } else {
                CursorIcon::Crosshair
            });
        }
        let response = response.on_hover_text_at_pointer("MPI's share of the time, over the whole run");

        let x = response.interact_pointer_pos()?.x;
        if response.clicked() {
            let centred = window.centred_on(scale.time(x));
            // With the whole run showing there is nothing to move, so a click zooms in.
            let tenth = scale.between(x - area.width() / 20.0, x + area.width() / 20.0);
            window.go_to(if whole { tenth } else { centred });
        }
        let origin = super::drag_origin(&response)?.x;
        if response.drag_started() {
            self.held = on_frame(origin).then(|| window.span());
        }
        match self.held {
            Some(held) => window.glide_to(shifted(held, scale.length(x - origin)), response.drag_started()),
            None if response.drag_stopped() => window.go_to(scale.between(origin, x)),
            None => return Some(scale.between(origin, x)),
        }
        None
    }
}

/// Wide enough to see and to grab.
fn frame_of(scale: Scale, span: TimeSpan) -> Rangef {
    let xs = scale.xs(span);
    xs.expand((3.0 - xs.span()).max(0.0) / 2.0)
}

fn shares(ui: &Ui, area: Rect, scale: Scale, picture: &BandsPicture) -> Mesh {
    let (palette, mut mesh) = (palette(ui), Mesh::default());
    let columns = picture.bands.first().map_or(&[][..], |band| &band.shares);
    mesh.reserve_vertices(8 * columns.len());
    mesh.reserve_triangles(4 * columns.len());
    let left = scale.exact_x(picture.span.start);
    let width = (scale.exact_x(picture.span.end) - left) / columns.len() as f64;
    for (column, share) in columns.iter().enumerate() {
        let Some(share) = share.mean() else { continue };
        let [from, to] = [column, column + 1].map(|edge| (left + edge as f64 * width) as f32);
        let (rest, mpi) =
            Rect::from_x_y_ranges(from..=to, area.y_range()).split_top_bottom_at_fraction(1.0 - share);
        mesh.add_colored_rect(rest, palette.class(TimeClass::Useful));
        mesh.add_colored_rect(mpi, palette.class(TimeClass::Mpi));
    }
    mesh
}
