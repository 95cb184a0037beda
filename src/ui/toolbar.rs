//! The bars above a view's charts: its commands, and whatever narrows what the charts show.

use egui::{Align, Button, Layout, Ui};

use super::command::{Action, Command, MENUS, Move, Status, ViewCommand};
use super::dialogs::{DialogKind, Purpose};
use super::figures::Clock;
use super::focus::Focus;
use super::menu::{command_button, menu_button};
use super::theme::palette;
use super::view::View;
use super::widgets;
use crate::model::{Nanos, TimeSpan, printable};
use crate::query::{Choices, ProcessLevel};

pub fn window_text(span: TimeSpan) -> String {
    let clock = Clock::new(span, Nanos(span.length().0 / 1000));
    format!("{}, from {} to {}", span.length(), clock.print(span.start), clock.print(span.end))
}

pub fn commands(ui: &mut Ui, view: &View, window: TimeSpan, actions: &mut Vec<Action>) {
    let button = |ui: &mut Ui, text: &str, command, actions: &mut _| {
        command_button(ui, text, Command::View(command), view.status(command), actions)
    };
    ui.horizontal(|ui| {
        ui.set_min_height(26.0);
        ui.spacing_mut().item_spacing.x = 3.0;
        button(ui, "Summary", ViewCommand::Summary, actions);
        button(ui, "Timeline", ViewCommand::Timeline, actions);
        if view.status(ViewCommand::Summary).on {
            return;
        }
        ui.add(egui::Separator::default().spacing(14.0).shrink(4.0));
        for (text, how) in
            [("Back", Move::Back), ("Whole run", Move::Reset), ("−", Move::ZoomOut), ("+", Move::ZoomIn)]
        {
            button(ui, text, ViewCommand::Move(how), actions);
        }
        if view.status(ViewCommand::AllRanks).enabled {
            button(ui, "All ranks", ViewCommand::AllRanks, actions);
        }
        ui.add_space(8.0);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let status = |command| match command {
                Command::View(command) => view.status(command),
                _ => Status::enabled_if(false),
            };
            let charts = MENUS.iter().find(|menu| menu.title == "Charts").expect("there is such a menu");
            menu_button(ui, "Add chart", charts, status, actions);
            button(ui, "Filter", ViewCommand::Dialog(DialogKind::Expression(Purpose::Filter)), actions);
            button(ui, "Collectives", ViewCommand::Collectives, actions);
            button(ui, "Messages", ViewCommand::Messages, actions);
            let text = format!("Showing {}", window_text(window));
            widgets::within(ui, ui.available_rect_before_wrap(), Align::Min, |ui| ui.weak(text));
        });
    });
}

/// One way in which the scope is not the plain one.
pub struct Chip {
    name: &'static str,
    text: String,
    dialog: Option<DialogKind>,
    undo: fn(&mut Choices),
}

pub fn chips(choices: &Choices) -> Vec<Chip> {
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

pub fn show_chips(ui: &mut Ui, chips: &[Chip], focus: &mut Focus) {
    ui.spacing_mut().item_spacing.x = 2.0;
    for (position, chip) in chips.iter().enumerate() {
        let room = ui.available_width() / (chips.len() - position) as f32 - 32.0;
        let text = format!("{}: {}", chip.name, chip.text);
        let shown = widgets::elided(ui.painter(), &text, super::theme::SMALL, palette(ui).text, room - 20.0);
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
