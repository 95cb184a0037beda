//! The bar of commands above a view's charts.

use egui::{Align, Layout, Ui};

use super::command::{Action, Command, MENUS, Move, Status, ViewCommand};
use super::dialogs::{DialogKind, Purpose};
use super::figures::Clock;
use super::menu::{command_button, menu_button};
use super::view::View;
use super::widgets;
use crate::model::TimeSpan;

pub fn window_text(span: TimeSpan) -> String {
    let clock = Clock::for_view(span);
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
