//! The details of a message, and lists of messages.

use egui::{RichText, Ui};

use super::ends::EndView;
use super::sheet::Sheet;
use crate::model::{ByteSize, Count, Direction, Message, Moment, Nanos, Rank};
use crate::query::{CallOfMoment, DetailsOfMessage, flight};
use crate::ui::figures::{Clock, message_figures};
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::selection::{Outline, Reveal, Selected};
use crate::ui::theme::palette;

use crate::ui::widgets;

#[derive(Default)]
pub struct MessagePage {
    details: Asked<DetailsOfMessage>,
    ends: [EndView; 2],
}

impl MessagePage {
    pub fn show(&mut self, ui: &mut Ui, sheet: &mut Sheet, message: Message) {
        let request = DetailsOfMessage { message, scope: sheet.focus.scope.clone() };
        let details = sheet.focus.trace.ask(&mut self.details, &request).answer_to(&request).copied();
        let first = details.and_then(|details| details.send.or(details.receive)).map(|end| end.posting);
        if let Some(first) = first {
            let thread = message.departure().or(message.arrival()).map(|end| end.thread);
            let outline =
                Outline { span: flight(&message), thread, function: first.function, site: Some(first.site) };
            if sheet.focus.selection.learn(outline) {
                ui.ctx().request_repaint();
            }
        }

        sheet.title(ui, "Message");
        facts(ui, sheet, &message);
        if details.is_some_and(|details| !details.is_shown) {
            sheet.hidden(ui, "this message");
        }
        sheet.buttons(ui, first.map(|first| first.site));
        let Some(details) = details else { return };
        let ends = [("Send", "send", details.send), ("Receive", "receive", details.receive)];
        let mut callers = Vec::new();
        for ((title, end, calls), view) in ends.into_iter().zip(&mut self.ends) {
            if let Some(calls) = calls {
                sheet.section(ui, title);
                callers.extend(view.show(ui, sheet, calls, end));
            }
        }
        sheet.wrapper_hint(ui, callers.first());
    }
}

fn facts(ui: &mut Ui, sheet: &mut Sheet, message: &Message) {
    let (definitions, envelope) = (sheet.focus.trace.catalog.definitions.clone(), message.envelope);
    let process = |end: Option<Moment>, rank: Rank| {
        end.map_or_else(|| format!("Rank {rank}"), |end| definitions.thread_name(end.thread))
    };
    sheet.fact(ui, "Sender", process(message.departure(), envelope.sender));
    sheet.fact(ui, "Receiver", process(message.arrival(), envelope.receiver));
    let clock = Clock::for_ends(flight(message));
    let missing = if message.unmatched { "none" } else { "not recorded" };
    for (name, end) in [("Send time", message.departure()), ("Receive time", message.arrival())] {
        sheet.fact(ui, name, end.map_or(missing.into(), |end| clock.print(end.time)));
    }
    if let Some(duration) = message.duration() {
        sheet.fact(ui, "Duration", duration);
    }
    sheet.fact(ui, "Volume", Count(message.bytes).of("byte"));
    if let Some(duration) = message.duration().filter(|&duration| duration > Nanos::ZERO) {
        sheet.fact(
            ui,
            "Rate",
            format!("{}/s", ByteSize((message.bytes as f64 / duration.seconds()).round() as u64)),
        );
    }
    sheet.fact(ui, "Tag", envelope.tag);
    sheet.fact(ui, "Communicator", definitions.communicator_name(envelope.communicator));
    match (message.unmatched, message.send) {
        (true, Some(_)) => widgets::warning(ui, "This message was never received."),
        (true, None) => widgets::warning(ui, "No send was found for this message."),
        _ if message.duration().is_some_and(|duration| duration < Nanos::ZERO) => {
            widgets::warning(ui, "It arrives before it is sent, so the two ranks' clocks disagree.")
        }
        _ => {}
    }
}

/// The first of `count` messages. Seen from a rank, each also leads to the call at its other end.
pub fn message_list(
    ui: &mut Ui,
    sheet: &mut Sheet,
    messages: &[Message],
    count: u64,
    seen_from: Option<Rank>,
) {
    let heading = |Message { envelope, .. }: &Message| match seen_from {
        Some(rank) if rank == envelope.sender => format!("Sent to rank {}", envelope.receiver),
        Some(_) => format!("Received from rank {}", envelope.sender),
        None => format!("From rank {} to rank {}", envelope.sender, envelope.receiver),
    };
    let row = |ui: &mut Ui, message: &Message, focus: &mut Focus| {
        let far_end = seen_from.and_then(|rank| match rank == message.envelope.sender {
            true => Some(CallOfMoment { moment: message.arrival()?, direction: Direction::Receive }),
            false => Some(CallOfMoment { moment: message.departure()?, direction: Direction::Send }),
        });
        match far_end.filter(|end| focus.trace.catalog.threads[end.moment.thread.index()].is_some()) {
            Some(end) if ui.link(heading(message)).on_hover_text("Select that rank's call").clicked() => {
                focus.selection.find(&focus.trace, end, Reveal::Pan)
            }
            Some(_) => {}
            None => drop(ui.label(heading(message))),
        }
        let colour = if message.unmatched { palette(ui).warning } else { palette(ui).accent };
        let figures = ui.link(RichText::new(message_figures(message)).small().color(colour));
        if figures.on_hover_text("Select this message").clicked() {
            focus.selection.set(Selected::Message(*message));
        }
    };
    let text = |message: &Message, _: &Focus| format!("{}\t{}", heading(message), message_figures(message));
    let name = if seen_from.is_some() { "own messages" } else { "messages" };
    sheet.list(ui, (name, 38.0), messages, text, row);
    sheet.unlisted(ui, count, messages.len());
}
