//! The panel that describes the selected call.

use std::path::Path;

use egui::{Label, RichText, Ui};

use super::command::{Action, Command, ViewCommand};
use super::figures::{Clock, file_name, short_name};
use super::focus::Focus;
use super::open_trace::{Asked, readable};
use super::selection::Reveal;
use super::theme::{self, palette};
use super::timeline::message_figures;
use super::widgets::{self, fact};
use crate::model::{ByteSize, Count, Direction, Message, Moment, TransferKind, printable};
use crate::query::{Call, CallDetails, CallOfMoment, CollectiveDetails, DetailsOf, StackOf};

/// Long enough to tell C++ names apart; the rest is in the tooltip.
const LONGEST_TITLE: usize = 90;

#[derive(Default)]
pub struct DetailsPanel {
    details: Asked<DetailsOf>,
    stack: Asked<StackOf>,
}

impl DetailsPanel {
    pub fn show(&mut self, ui: &mut Ui, call: Call, focus: &mut Focus, actions: &mut Vec<Action>) {
        let trace = focus.trace.clone();
        let details = trace.ask(&mut self.details, &DetailsOf(call)).answer_to(&DetailsOf(call));
        let stack = trace.ask(&mut self.stack, &StackOf(call.site)).answer_to(&StackOf(call.site));
        let caller = stack.and_then(|stack| stack.first());

        egui::ScrollArea::vertical().auto_shrink(false).content_margin(14).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            title(ui, trace.name(call.function), actions);
            ui.add_space(4.0);
            timing(ui, call, details, focus);
            if let Some(function) = caller.and_then(|frame| frame.function.as_deref()) {
                fact(
                    ui,
                    if call.depth.is_some() { "Called from" } else { "Ends in" },
                    short_name(&readable(function)),
                );
            }
            if let Some(place) = caller.and_then(|frame| frame.location.as_ref().ok()) {
                fact(ui, "Line", format!("{}:{}", file_name(Path::new(&place.file)), place.line));
            }
            ui.add_space(6.0);
            ui.horizontal(|ui| {
                if widgets::primary_button(ui, "Show source").clicked() {
                    actions.push(Action::Run(Command::View(ViewCommand::ShowSource)));
                }
                if widgets::secondary_button(ui, "Zoom to call").clicked() {
                    actions.push(Action::Run(Command::View(ViewCommand::ZoomToSelection)));
                }
            });
            if let Some(details) = details {
                messages(ui, call, details, focus);
                for operation in &details.collectives {
                    collective(ui, operation, focus);
                }
                transfers_and_counters(ui, details, focus);
            }
        });
    }
}

fn title(ui: &mut Ui, name: &str, actions: &mut Vec<Action>) {
    let short: String = name.chars().take(LONGEST_TITLE).collect();
    let text = format!("Details on Function {short}{}", if short == name { "" } else { "…" });
    let (_, close) = egui::Sides::new().height(20.0).spacing(2.0).shrink_left().wrap().show(
        ui,
        |ui| {
            let label = ui.add(Label::new(RichText::new(text).font(theme::bold(13.0))).selectable(true));
            (short != name).then(|| label.on_hover_text(name))
        },
        |ui| widgets::close_button(ui, "Close details"),
    );
    if close.clicked() {
        actions.push(Action::Run(Command::View(ViewCommand::Deselect)));
    }
}

fn timing(ui: &mut Ui, call: Call, details: Option<&CallDetails>, focus: &Focus) {
    let definitions = &focus.trace.catalog.definitions;
    let (thread, clock) = (&definitions[call.thread], Clock::for_ends(call.span));
    fact(ui, "Rank", thread.rank);
    if !thread.is_main() {
        fact(
            ui,
            "Thread",
            if thread.name.is_empty() { thread.number.to_string() } else { printable(&thread.name).into() },
        );
    }
    fact(ui, "Start", clock.print(call.span.start));
    fact(ui, "End", clock.print(call.span.end));
    fact(ui, "Duration", call.span.length());
    fact(ui, "Self time", details.map(|details| details.self_time.to_string()).unwrap_or_default());
    if call.depth.is_some() {
        fact(
            ui,
            "Calls on this thread",
            details.map(|details| Count(details.calls).to_string()).unwrap_or_default(),
        );
    }
    if call.unfinished {
        widgets::warning(ui, "The trace ends before this call returns.");
    }
}

fn section(ui: &mut Ui, title: &str) {
    ui.add(egui::Separator::default().spacing(16.0));
    ui.label(RichText::new(title).font(theme::bold(13.0)));
}

/// A link that selects the call at `moment`, or plain text where no calls were recorded.
fn link_to(ui: &mut Ui, text: String, moment: Option<Moment>, direction: Direction, focus: &mut Focus) {
    match moment.filter(|moment| focus.trace.catalog.threads[moment.thread.index()].is_some()) {
        Some(moment) if ui.link(&text).on_hover_text("Select that rank's call").clicked() => {
            focus.selection.find(&focus.trace, CallOfMoment { moment, direction }, Reveal::Pan);
        }
        Some(_) => {}
        None => drop(ui.label(text)),
    }
}

fn messages(ui: &mut Ui, call: Call, details: &CallDetails, focus: &mut Focus) {
    if details.message_count > 0 {
        section(ui, &Count(details.message_count).of("message"));
    }
    let rank = focus.trace.catalog.definitions[call.thread].rank;
    for message @ Message { envelope, .. } in &details.messages {
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            if envelope.sender == rank {
                link_to(
                    ui,
                    format!("Sent to rank {}", envelope.receiver),
                    message.arrival(),
                    Direction::Receive,
                    focus,
                );
            } else {
                link_to(
                    ui,
                    format!("Received from rank {}", envelope.sender),
                    message.departure(),
                    Direction::Send,
                    focus,
                );
            }
            let colour = if message.unmatched { palette(ui).warning } else { palette(ui).weak };
            let communicator = &focus.trace.catalog.definitions[envelope.communicator].name;
            let figures = ui.label(RichText::new(message_figures(message)).small().color(colour));
            if !communicator.is_empty() {
                figures.on_hover_text(printable(communicator));
            }
            ui.add_space(3.0);
        });
    }
    let unlisted = details.message_count.saturating_sub(details.messages.len() as u64);
    if unlisted > 0 {
        ui.weak(format!("and {} more", Count(unlisted)));
    }
}

fn collective(ui: &mut Ui, details: &CollectiveDetails, focus: &mut Focus) {
    let (own, last) = (details.own, details.last_to_enter);
    section(ui, &format!("Collective of {}", Count(details.members.into()).of("rank")));
    let communicator = &focus.trace.catalog.definitions[own.collective.communicator].name;
    fact(ui, "Operation", focus.trace.name(own.function));
    if !communicator.is_empty() {
        fact(ui, "Communicator", printable(communicator));
    }
    if let Some(root) = own.root {
        fact(ui, "Root", format!("rank {root}"));
    }
    fact(ui, "Sent", ByteSize(own.bytes_sent));
    fact(ui, "Received", ByteSize(own.bytes_received));
    fact(ui, "First entry to last exit", details.span.length());
    if last.rank == own.rank {
        fact(ui, "Last to enter", "this rank");
    } else {
        let text =
            format!("rank {}, {} later", last.rank, last.operation.posted.time - own.operation.posted.time);
        let link = |ui: &mut Ui| link_to(ui, text, Some(last.operation.posted), Direction::Send, focus);
        egui::Sides::new().height(18.0).shrink_right().truncate().show(
            ui,
            |ui| ui.weak("Last to enter"),
            link,
        );
    }
}

fn transfers_and_counters(ui: &mut Ui, details: &CallDetails, focus: &Focus) {
    if !details.transfers.is_empty() {
        section(ui, "Data moved");
    }
    for transfer in &details.transfers {
        let (verb, towards) = match transfer.kind {
            TransferKind::Put => ("Put", "to"),
            TransferKind::Get => ("Get", "from"),
            TransferKind::FileWrite => ("File write", "to"),
            TransferKind::FileRead => ("File read", "from"),
        };
        let target = transfer.target.map(|rank| format!(" {towards} rank {rank}")).unwrap_or_default();
        fact(ui, &format!("{verb}{target}"), ByteSize(transfer.bytes));
    }
    if !details.counters.is_empty() {
        section(ui, "Counters at the end");
    }
    for sample in &details.counters {
        let counter = &focus.trace.catalog.definitions[sample.counter];
        let value = format!("{} {}", sample.value, printable(&counter.unit));
        let sides = egui::Sides::new().height(18.0).shrink_left().truncate();
        sides.show(ui, |ui| ui.weak(printable(&counter.name)), |ui| ui.label(value.trim_end()));
    }
}
