//! Menus and buttons, drawn from the command list.

use egui::{AtomExt, Button, RichText, Ui, vec2};

use super::command::{Action, Command, MENUS, Menu, Status};
use super::theme::{self, palette};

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
