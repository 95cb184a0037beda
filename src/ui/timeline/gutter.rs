//! What flanks the rows: their names on the left, and the scroll bar on the right.

use std::ops::Range;

use egui::{Align2, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::band_rows::BandRows;
use super::rows::Rows;
use crate::model::{Count, printable};
use crate::query::Lane;
use crate::ui::open_trace::OpenTrace;
use crate::ui::theme::{self, palette};
use crate::ui::widgets::elided;

const NAME_HEIGHT: f32 = 14.0;

pub fn width(trace: &OpenTrace) -> f32 {
    72.0 + 7.5 * trace.catalog.ranks.len().to_string().len().max(2) as f32
}

pub fn names(ui: &mut Ui, area: Rect, rows: &mut Rows, trace: &OpenTrace) {
    let (palette, painter) = (palette(ui), ui.painter_at(area.expand2(vec2(0.0, 3.0))));
    let every = [1, 2, 5].into_iter().find(|&every| rows.height() * every as f32 >= NAME_HEIGHT).unwrap_or(5);
    let mut toggled = None;
    for row in rows.visible() {
        let lane = rows.lane(row);
        let rect = Rect::from_x_y_ranges(area.x_range(), rows.ys(row));
        let foldable = lane.depth.is_none() && rows.can_unfold(lane.thread);
        if lane.depth.is_none() {
            let sense = if foldable { Sense::click() } else { Sense::hover() };
            let response = ui.interact(rect.intersect(area), ui.make_persistent_id(lane), sense);
            response.widget_info(|| {
                WidgetInfo::labeled(Role::DisclosureTriangle, foldable, rows.name(lane.thread, trace))
            });
            if foldable && (response.hovered() || response.has_focus()) {
                painter.rect_filled(
                    Rect::from_x_y_ranges(area.x_range().shrink(4.0), rows.bar(row)),
                    4,
                    palette.inset,
                );
            }
            toggled = toggled.or(response.clicked().then_some(lane.thread));
            response.on_hover_ui(|ui| describe(ui, lane, rows, trace));
        }
        // A name that the edge would cut is left out.
        if row % every != 0
            || !area.y_range().shrink((rows.height() / 2.0).min(7.0) - 0.5).contains(rect.center().y)
        {
            continue;
        }
        let (text, indent) = name(lane, rows, trace);
        let colour = if lane.depth.is_some() || rows.left_out(lane.thread).is_some() {
            palette.weak
        } else {
            palette.text
        };
        let font = if rows.height() >= 22.0 && indent == 0.0 {
            egui::FontId::proportional(12.5)
        } else {
            theme::SMALL
        };
        let left = pos2(rect.left() + 25.0 + indent, rows.bar(row).center());
        let text = elided(&painter, &text, font, colour, rect.right() - left.x - 2.0);
        painter.galley(left - vec2(0.0, text.size().y / 2.0), text, colour);
        if foldable {
            let arms = [vec2(-1.5, -3.5), vec2(2.0, 0.0), vec2(-1.5, 3.5)];
            let turn = |arm: egui::Vec2| if rows.is_unfolded(lane.thread) { arm.yx() } else { arm };
            painter.line(arms.map(|arm| left - vec2(11.0, 0.0) + turn(arm)).to_vec(), (1.3, palette.weak));
        }
    }
    if let Some(thread) = toggled {
        rows.toggle(thread);
        ui.ctx().request_repaint();
    }
}

/// A row's name and how far it is indented.
fn name(lane: Lane, rows: &Rows, trace: &OpenTrace) -> (String, f32) {
    if let Some([first, last]) = rows.left_out(lane.thread).filter(|[first, last]| first != last) {
        return (format!("{first}–{last}"), 0.0);
    }
    let thread = &trace.catalog.definitions[lane.thread];
    match lane.depth {
        Some(depth) => (format!("depth {}", depth + 1), 6.0),
        None if thread.is_main() => (format!("Rank {}", thread.rank), 0.0),
        None if thread.name.is_empty() => (format!("thread {}", thread.number), 3.0),
        None => (printable(&thread.name).into_owned(), 3.0),
    }
}

fn describe(ui: &mut Ui, lane: Lane, rows: &Rows, trace: &OpenTrace) {
    if rows.left_out(lane.thread).is_some() {
        ui.label(rows.name(lane.thread, trace));
        ui.weak("Recording was off for the whole run");
        return;
    }
    let rank = trace.catalog.definitions[lane.thread].rank;
    let host = trace.catalog.definitions.hosts[rank.0 as usize].as_deref();
    let host = host.map(|host| format!(" on {}", printable(host))).unwrap_or_default();
    ui.label(trace.thread_name(lane.thread) + &host);
    ui.weak(Count(trace.catalog.ranks[rank.0 as usize].len() as u64).of("thread"));
}

/// Numbers the bands, and points at those in `outliers`.
pub fn numbers(ui: &Ui, area: Rect, rows: &BandRows, outliers: impl Iterator<Item = Range<u32>>) {
    let (palette, Range { start, end }) = (palette(ui), rows.ranks.clone());
    let painter = ui.painter_at(area.expand2(vec2(0.0, NAME_HEIGHT / 2.0)));
    let response = ui.interact(area, ui.make_persistent_id("rank numbers"), Sense::hover());
    response.widget_info(|| {
        WidgetInfo::labeled(Role::Label, true, format!("Bands of ranks {start}–{}", end - 1))
    });
    response.on_hover_text_at_pointer("Turn the wheel here to zoom in on ranks");

    let every = rows.per_band * ((2.0 * NAME_HEIGHT / rows.height()).ceil() as u32).next_power_of_two();
    for (number, rank) in (start.next_multiple_of(every)..end).step_by(every as usize).enumerate() {
        let y = rows.y(rank) + 0.5;
        let text = if number == 0 { format!("Rank {rank}") } else { rank.to_string() };
        painter.text(pos2(area.right() - 12.0, y), Align2::RIGHT_CENTER, text, theme::SMALL, palette.weak);
        painter.hline(area.right() - 5.0..=area.right(), y, (1.0, palette.weak));
    }
    for ranks in outliers.filter(|ranks| rows.ranks.contains(&ranks.start)) {
        let tip = pos2(area.right() - 1.0, rows.ys(ranks).center());
        let corners = vec![tip, tip + vec2(-7.0, 4.5), tip + vec2(-7.0, -4.5)];
        painter.add(egui::Shape::convex_polygon(corners, palette.text, egui::Stroke::NONE));
    }
}

/// Returns how far down the thumb was moved, if it was. All three figures run from 0 to 1.
pub fn scroll_bar(ui: &mut Ui, track: Rect, (scrolled, shown): (f32, f32)) -> Option<f32> {
    let response = ui.interact(track, ui.make_persistent_id("scroll bar"), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::ScrollBar, true, "Scroll ranks"));
    let length = (track.height() * shown).max(28.0);
    let travel = (track.height() - length).max(1.0);
    let thumb =
        Rect::from_min_size(track.min + vec2(4.0, travel * scrolled), vec2(track.width() - 7.0, length));
    let strength = if response.hovered() || response.dragged() { 0.9 } else { 0.45 };
    ui.painter().rect_filled(thumb, 4, palette(ui).weak.gamma_multiply(strength));
    let pointer = response.interact_pointer_pos()?;
    let held = thumb.y_range().contains(pointer.y - response.drag_delta().y);
    let top = if held { thumb.top() + response.drag_delta().y } else { pointer.y - length / 2.0 };
    Some((top - track.top()) / travel)
}
