//! The list of keys and gestures.

use egui::{RichText, Ui, vec2};

use super::command::{MENUS, Menu};
use super::theme::{self, palette};
use super::widgets;

const MOUSE: &[(&str, &str)] = &[
    ("Select", "Click"),
    ("Zoom to a call", "Double click"),
    ("Details, copy, regroup", "Right click"),
    ("Zoom to a stretch", "Drag"),
    ("Measure", "Alt+drag"),
    ("Zoom at the pointer", "Wheel"),
    ("Pan", "Right drag, Shift+wheel"),
    ("Scroll ranks", "Wheel over names"),
    ("Separate merged ranks", "Click a band"),
    ("Skip a file or library", "Right click a frame"),
    ("Explain a line's MPI time", "Hover over it"),
    ("Unfold a rank", "Click its name"),
];

/// Returns whether the help stays open.
pub fn show(ui: &mut Ui) -> bool {
    let dialog = widgets::dialog(ui, "help").show(ui.ctx(), |ui| {
        ui.set_width((ui.ctx().content_rect().width() - 80.0).min(880.0));
        let title = RichText::new("Keys and mouse").font(theme::bold(18.0));
        let close = |ui: &mut Ui| widgets::close_button(ui, "Close help").clicked();
        let (_, closed) = egui::Sides::new().show(ui, |ui| ui.label(title), close);
        ui.spacing_mut().item_spacing = vec2(32.0, 4.0);
        let height = ui.ctx().content_rect().height() - 160.0;
        let area = egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height);
        area.content_margin(egui::Margin { right: 14, ..egui::Margin::ZERO }).show(ui, |ui| {
            ui.columns_const(|[left, middle, right]| {
                section(left, "Mouse", MOUSE.iter().map(|(what, how)| (*what, how.to_string())));
                for menu in MENUS {
                    match menu.title {
                        "Help" => {}
                        "File" | "Advanced" => keys_of(left, menu),
                        "Navigate" => keys_of(middle, menu),
                        _ => keys_of(right, menu),
                    }
                }
            });
        });
        ui.add_space(12.0);
        widgets::caption(ui, concat!("traceanalyzer ", env!("CARGO_PKG_VERSION")));
        closed
    });
    !(dialog.inner || dialog.should_close())
}

fn keys_of(ui: &mut Ui, menu: &Menu) {
    let context = ui.ctx().clone();
    let keyed = menu.entries().filter(|entry| entry.shortcut.is_some());
    section(ui, menu.title, keyed.map(|entry| (entry.label.trim_end_matches('…'), entry.keys(&context))));
}

fn section<'a>(ui: &mut Ui, title: &str, lines: impl Iterator<Item = (&'a str, String)>) {
    ui.add_space(12.0);
    ui.label(RichText::new(title).font(theme::bold(13.0)));
    for (what, how) in lines {
        let how = RichText::new(how).small().color(palette(ui).accent);
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.x = 8.0;
            egui::Sides::new().height(19.0).shrink_left().truncate().show(
                ui,
                |ui| ui.label(what),
                |ui| ui.label(how),
            );
        });
    }
}
