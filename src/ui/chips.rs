//! Names whatever narrows what the charts show, each with a way to change or remove it.

use egui::{Button, Ui};

use super::command::ViewCommand;
use super::dialogs::{DialogKind, Purpose};
use super::focus::Focus;
use super::theme::{self, palette};
use super::widgets;
use crate::model::printable;
use crate::query::{Choices, ProcessLevel};

/// One way in which the scope is not the plain one.
pub struct Chip {
    name: &'static str,
    text: String,
    dialog: Option<DialogKind>,
    undo: fn(&mut Choices),
}

pub fn of(choices: &Choices) -> Vec<Chip> {
    let rows = match &choices.processes.level {
        ProcessLevel::Ranks => "",
        ProcessLevel::Threads => "threads",
        ProcessLevel::Nodes => "nodes",
        ProcessLevel::Communicator(name) => name,
        ProcessLevel::Own => "own groups",
    };
    let collapsed = choices.functions.collapsed.iter().cloned().collect::<Vec<_>>().join(", ");
    let chip = |name, text: &str, dialog, undo: fn(&mut Choices)| {
        let text = printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
        (!text.is_empty()).then_some(Chip { name, text, dialog, undo })
    };
    let chips = [
        chip("Filter", &choices.filter, Some(DialogKind::Expression(Purpose::Filter)), |it| {
            it.filter.clear()
        }),
        chip("Tag", &choices.tag, Some(DialogKind::Expression(Purpose::Tag)), |it| it.tag.clear()),
        chip("Highlight", &choices.highlight, None, |it| it.highlight.clear()),
        chip("Rows", rows, Some(DialogKind::ProcessGroups), |it| it.processes.level = ProcessLevel::Ranks),
        chip("Grouped", &collapsed, Some(DialogKind::FunctionGroups), |it| it.functions.collapsed.clear()),
    ];
    chips.into_iter().flatten().collect()
}

pub fn show(ui: &mut Ui, chips: &[Chip], focus: &mut Focus) {
    ui.spacing_mut().item_spacing.x = 2.0;
    for (position, chip) in chips.iter().enumerate() {
        let room = ui.available_width() / (chips.len() - position) as f32 - 32.0;
        let text = format!("{}: {}", chip.name, chip.text);
        let shown = widgets::elided(ui.painter(), &text, theme::SMALL, palette(ui).text, room - 20.0);
        let sense = if chip.dialog.is_some() { egui::Sense::click() } else { egui::Sense::hover() };
        let label = ui.add(Button::new(shown).fill(palette(ui).accent_wash).sense(sense)).on_hover_text(text);
        if let Some(dialog) = chip.dialog.filter(|_| label.clicked()) {
            focus.run(ViewCommand::Dialog(dialog));
        }
        if widgets::close_button(ui, &format!("Remove {}", chip.name)).clicked() {
            focus.choose(chip.undo);
        }
        ui.add_space(8.0);
    }
}
