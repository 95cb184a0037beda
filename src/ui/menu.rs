//! The menus and the help, both drawn from the command list.

use egui::{AtomExt, Button, RichText, Ui, vec2};

use super::command::{Action, Command, MENUS, Menu, Status};
use super::theme::{self, palette};
use super::widgets;

const MOUSE: &[(&str, &str)] = &[
    ("Select", "Click"),
    ("Zoom to a call", "Double click"),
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

pub fn menus(ui: &mut Ui, status: impl Fn(Command) -> Status, actions: &mut Vec<Action>) {
    MENUS.iter().for_each(|menu| menu_button(ui, menu.title, menu, &status, actions));
}

pub fn menu_button(
    ui: &mut Ui,
    text: &str,
    menu: &Menu,
    status: impl Fn(Command) -> Status,
    actions: &mut Vec<Action>,
) {
    let button = Button::new(text).frame_when_inactive(false);
    egui::containers::menu::MenuButton::from_button(button).ui(ui, |ui| {
        ui.set_min_width(270.0);
        ui.spacing_mut().item_spacing.y = 1.0;
        ui.spacing_mut().button_padding = vec2(8.0, 3.0);
        for (number, section) in menu.sections.iter().enumerate() {
            if number > 0 {
                ui.separator();
            }
            for entry in *section {
                let Status { enabled, on } = status(entry.command);
                let item = Button::new((egui::Atom::default().atom_size(vec2(12.0, 12.0)), entry.label))
                    .shortcut_text(entry.keys(ui.ctx()));
                let item = ui.add_enabled(enabled, item);
                if on {
                    let (at, colour) = (item.rect.left_center() + vec2(13.0, 0.0), palette(ui).accent);
                    ui.painter().text(at, egui::Align2::CENTER_CENTER, "✓", theme::bold(12.0), colour);
                }
                if item.accessible_name(entry.label).clicked() {
                    actions.push(Action::Run(entry.command));
                }
            }
        }
    });
}

/// A toolbar button for `command`, whose tooltip names it and its keys.
pub fn command_button(ui: &mut Ui, text: &str, command: Command, status: Status, actions: &mut Vec<Action>) {
    let entry = command.entry();
    let is_sign = text.chars().count() == 1;
    let text = RichText::new(text).size(if is_sign { 16.0 } else { theme::BODY.size });
    let button = Button::selectable(status.on, text).min_size(vec2(28.0, 26.0));
    let keys = entry.shortcut.map(|_| format!(" ({})", entry.keys(ui.ctx())));
    let hint = entry.label.to_owned() + &keys.unwrap_or_default();
    if ui.add_enabled(status.enabled, button).on_hover_text(hint).clicked() {
        actions.push(Action::Run(command));
    }
}

/// Returns whether the help stays open.
pub fn help(ui: &mut Ui) -> bool {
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
                help_section(left, "Mouse", MOUSE.iter().map(|(what, how)| (*what, how.to_string())));
                for menu in MENUS {
                    match menu.title {
                        "Help" => {}
                        "File" | "Advanced" => help_for_menu(left, menu),
                        "Navigate" => help_for_menu(middle, menu),
                        _ => help_for_menu(right, menu),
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

fn help_for_menu(ui: &mut Ui, menu: &Menu) {
    let context = ui.ctx().clone();
    let keyed = menu.entries().filter(|entry| entry.shortcut.is_some());
    help_section(
        ui,
        menu.title,
        keyed.map(|entry| (entry.label.trim_end_matches('…'), entry.keys(&context))),
    );
}

fn help_section<'a>(ui: &mut Ui, title: &str, lines: impl Iterator<Item = (&'a str, String)>) {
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
