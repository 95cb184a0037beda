//! The list of earlier views.

use egui::Ui;

use crate::ui::figures::Clock;
use crate::ui::focus::Focus;
use crate::ui::widgets;

/// The newest comes first. Returns whether one was chosen.
pub fn show(ui: &mut Ui, focus: &mut Focus) -> bool {
    const ROW: f32 = 42.0;
    let (views, present) = focus.window.views();
    let height =
        (ROW * views.len() as f32).min((ui.ctx().content_rect().height() - 260.0).clamp(ROW, 8.5 * ROW));
    let mut chosen = None;
    ui.spacing_mut().item_spacing.y = 0.0;
    let area = egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height);
    area.show_rows(ui, ROW, views.len(), |ui, rows| {
        for step in rows.map(|row| views.len() - 1 - row) {
            let (span, merged) = (views[step].span, views[step].merged.filter(|merged| !merged.is_all()));
            let clock = Clock::for_view(span);
            let mut title = format!("{} to {}", clock.print(span.start), clock.print(span.end));
            if span == focus.window.whole() {
                title = "The whole run".into();
            }
            let rows =
                merged.map(|merged| format!(" · rows {}–{}", merged.ranks().start, merged.ranks().end - 1));
            let now = if step == present { " · in view" } else { "" };
            let remark = format!("{}{}{now}", span.length(), rows.unwrap_or_default());
            if widgets::list_item(ui, &title, &remark, step == present).clicked() {
                chosen = Some(step);
            }
        }
    });
    chosen.map(|step| focus.window.return_to(step)).is_some()
}
