//! What flanks the rows: their names on the left, and the scroll bar on the right.

use std::ops::Range;

use egui::{Align2, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::band_rows::BandRows;
use super::row_list::RowList;
use super::rows::Rows;
use crate::model::{Count, printable};
use crate::query::{ProcessLevel, TimelineRow};
use crate::ui::focus::{Focus, toggle};
use crate::ui::theme::{self, palette};
use crate::ui::widgets::elided;

const NAME_HEIGHT: f32 = 14.0;

pub fn width(focus: &Focus) -> f32 {
    let for_ranks = 72.0 + 7.5 * focus.trace.catalog.ranks.len().to_string().len().max(2) as f32;
    if focus.scope.choices.processes.level == ProcessLevel::Ranks {
        return for_ranks;
    }
    let longest = focus.scope.processes.groups.iter().map(|group| group.name.len()).max().unwrap_or(0);
    (32.0 + 7.0 * longest as f32).min(190.0).max(for_ranks)
}

pub fn names(ui: &mut Ui, area: Rect, rows: &mut Rows, focus: &mut Focus) {
    let (palette, painter) = (palette(ui), ui.painter_at(area.expand2(vec2(0.0, 3.0))));
    let every = [1, 2, 5].into_iter().find(|&every| rows.height() * every as f32 >= NAME_HEIGHT).unwrap_or(5);
    let (list, mut clicked) = (&rows.list, None);
    for row in rows.visible() {
        let rect = Rect::from_x_y_ranges(area.x_range(), rows.ys(row));
        let (foldable, is_depth) =
            (list.foldable(row), list.lane(row).is_some_and(|lane| lane.depth.is_some()));
        let opens = foldable.is_some() || matches!(list[row], TimelineRow::Group(_));
        if !is_depth {
            let has_family = list.group(row).family.is_some();
            let sense = if opens || has_family { Sense::click() } else { Sense::hover() };
            let response = ui.interact(rect.intersect(area), ui.make_persistent_id(list[row]), sense);
            response.widget_info(|| WidgetInfo::labeled(Role::DisclosureTriangle, opens, list.name(row)));
            if opens && (response.hovered() || response.has_focus()) {
                let highlight = Rect::from_x_y_ranges(area.x_range().shrink(4.0), rows.bar(row));
                painter.rect_filled(highlight, 4, palette.inset);
            }
            clicked = clicked.or((opens && response.clicked()).then_some(row));
            if let Some(group) =
                focus.scope.processes.of_thread(list.first_thread(row)).filter(|_| has_family)
            {
                response.context_menu(|ui| focus.process_menu(ui, group));
            }
            response.on_hover_ui(|ui| describe(ui, list, row));
        }
        // A name that the edge would cut is left out.
        if row % every != 0
            || !area.y_range().shrink((rows.height() / 2.0).min(7.0) - 0.5).contains(rect.center().y)
        {
            continue;
        }
        let (text, indent) = list.caption(row);
        let colour = if is_depth || list.left_out(row).is_some() { palette.weak } else { palette.text };
        let is_large = rows.height() >= 22.0 && indent == 0.0;
        let font = if is_large { egui::FontId::proportional(12.5) } else { theme::SMALL };
        let left = pos2(rect.left() + 25.0 + indent, rows.bar(row).center());
        let text = elided(&painter, &text, font, colour, rect.right() - left.x - 2.0);
        painter.galley(left - vec2(0.0, text.size().y / 2.0), text, colour);
        if opens {
            let arms = [vec2(-1.5, -3.5), vec2(2.0, 0.0), vec2(-1.5, 3.5)];
            let is_open = foldable.is_some_and(|thread| rows.is_unfolded(thread));
            let turn = |arm: egui::Vec2| if is_open { arm.yx() } else { arm };
            painter.line(arms.map(|arm| left - vec2(11.0, 0.0) + turn(arm)).to_vec(), (1.3, palette.weak));
        }
    }
    let Some(row) = clicked else { return };
    match (list.foldable(row), list.group(row).family.clone()) {
        (Some(thread), _) => rows.toggle(thread),
        (None, Some(family)) => focus.choose(|choices| toggle(&mut choices.processes.ungrouped, family)),
        (None, None) => {}
    }
    ui.ctx().request_repaint();
}

fn describe(ui: &mut Ui, list: &RowList, row: usize) {
    if list.left_out(row).is_some() {
        ui.label(list.name(row));
        ui.weak("Recording was off for the whole run");
        return;
    }
    let &[rank] = &list.group(row).ranks[..] else {
        ui.label(list.name(row));
        ui.weak(Count(list.group(row).ranks.len() as u64).of("rank"));
        return;
    };
    let host = list.catalog.definitions.hosts[rank.index()].as_deref();
    let host = host.map(|host| format!(" on {}", printable(host))).unwrap_or_default();
    ui.label(list.catalog.definitions.thread_name(list.first_thread(row)) + &host);
    ui.weak(Count(list.catalog.ranks[rank.index()].len() as u64).of("thread"));
}

/// Numbers the bands, and points at those in `outliers`.
pub fn numbers(
    ui: &Ui,
    area: Rect,
    rows: &BandRows,
    list: &RowList,
    outliers: impl Iterator<Item = Range<u32>>,
) {
    let (palette, Range { start, end }) = (palette(ui), rows.ranks.clone());
    let painter = ui.painter_at(area.expand2(vec2(0.0, NAME_HEIGHT / 2.0)));
    let response = ui.interact(area, ui.make_persistent_id("rank numbers"), Sense::hover());
    response.widget_info(|| {
        WidgetInfo::labeled(Role::Label, true, format!("Bands of {}s {start}–{}", list.noun(), end - 1))
    });
    response.on_hover_text_at_pointer("Turn the wheel here to zoom in on ranks");

    let every = rows.per_band * ((2.0 * NAME_HEIGHT / rows.height()).ceil() as u32).next_power_of_two();
    for (number, rank) in (start.next_multiple_of(every)..end).step_by(every as usize).enumerate() {
        let y = rows.y(rank) + 0.5;
        let text = if number > 0 && list.are_ranks() {
            rank.to_string()
        } else {
            list.name_of_groups(rank..rank + 1)
        };
        let text = elided(&painter, &text, theme::SMALL, palette.weak, area.width() - 16.0);
        let place = Align2::RIGHT_CENTER.anchor_size(pos2(area.right() - 12.0, y), text.size());
        painter.galley(place.min, text, palette.weak);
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
