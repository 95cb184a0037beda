//! The details of a call.

use egui::Ui;

use super::message::message_list;
use super::sheet::Sheet;
use crate::model::{ByteSize, Count, Direction, TransferKind, printable};
use crate::query::{Call, CallDetails, CallOfMoment, CollectiveDetails, DetailsOf, StackOf};
use crate::ui::figures::{Clock, short_name};
use crate::ui::open_trace::{Asked, readable};
use crate::ui::selection::{Reveal, Selected};
use crate::ui::source::place;
use crate::ui::widgets;

#[derive(Default)]
pub struct CallPage {
    details: Asked<DetailsOf>,
    stack: Asked<StackOf>,
}

impl CallPage {
    pub fn show(&mut self, ui: &mut Ui, sheet: &mut Sheet, call: Call) {
        let (trace, request) =
            (sheet.focus.trace.clone(), DetailsOf { call, scope: sheet.focus.scope.clone() });
        let details = trace.ask(&mut self.details, &request).answer_to(&request);
        let caller = sheet.caller(&mut self.stack, call.site);

        sheet.title(ui, &format!("Function {}", trace.name(call.function)));
        timing(ui, sheet, call, details);
        if let Some(function) = caller.as_ref().and_then(|frame| frame.function.as_deref()) {
            let name = if call.depth.is_some() { "Called from" } else { "Ends in" };
            sheet.fact(ui, name, short_name(&readable(function)));
        }
        if let Some(frame) = caller.as_ref().filter(|frame| frame.location.is_ok()) {
            sheet.fact(ui, "Line", place(frame));
        }
        sheet.buttons(ui, Some(call.site));
        crate::ui::diagnosis::explain(ui, call, sheet.focus);
        sheet.wrapper_hint(ui, caller.as_ref());
        let Some(details) = details else { return };
        if details.message_count > 0 {
            sheet.section(ui, &Count(details.message_count).of("message"));
            let rank = trace.catalog.definitions[call.thread].rank;
            message_list(ui, sheet, &details.messages, details.message_count, Some(rank));
        }
        for operation in &details.collectives {
            collective(ui, sheet, operation);
        }
        transfers_and_counters(ui, sheet, details);
    }
}

fn timing(ui: &mut Ui, sheet: &mut Sheet, call: Call, details: Option<&CallDetails>) {
    let definitions = sheet.focus.trace.catalog.definitions.clone();
    let (thread, clock) = (&definitions[call.thread], Clock::for_ends(call.span));
    sheet.fact(ui, "Rank", thread.rank);
    if !thread.is_main() {
        let name =
            if thread.name.is_empty() { thread.number.to_string() } else { printable(&thread.name).into() };
        sheet.fact(ui, "Thread", name);
    }
    sheet.fact(ui, "Start", clock.print(call.span.start));
    sheet.fact(ui, "End", clock.print(call.span.end));
    sheet.fact(ui, "Duration", call.span.length());
    if details.is_some_and(|details| !details.is_shown) {
        return sheet.hidden(ui, "this call");
    }
    sheet.fact(ui, "Self time", details.map(|details| details.self_time.to_string()).unwrap_or_default());
    if call.depth.is_some() {
        let calls = details.map(|details| Count(details.calls).to_string());
        sheet.fact(ui, "Calls on this thread", calls.unwrap_or_default());
    }
    if call.unfinished {
        widgets::warning(ui, "The trace ends before this call returns.");
    }
}

fn collective(ui: &mut Ui, sheet: &mut Sheet, details: &CollectiveDetails) {
    let (own, last, trace) = (details.own, details.last_to_enter, sheet.focus.trace.clone());
    let title = format!("Collective of {}", Count(details.members.into()).of("rank"));
    if sheet.linked_section(ui, &title, Some("All members")) {
        sheet.focus.selection.set(Selected::Collective { id: own.collective, span: details.span });
    }
    sheet.fact(ui, "Operation", trace.name(own.function));
    sheet.fact(ui, "Communicator", trace.catalog.definitions.communicator_name(own.collective.communicator));
    if let Some(root) = own.root {
        sheet.fact(ui, "Root", format!("rank {root}"));
    }
    sheet.fact(ui, "Sent", ByteSize(own.bytes_sent));
    sheet.fact(ui, "Received", ByteSize(own.bytes_received));
    sheet.fact(ui, "First entry to last exit", details.span.length());

    let moment = last.operation.posted;
    let text = format!("rank {}, {} later", last.rank, moment.time - own.operation.posted.time);
    if last.rank == own.rank {
        sheet.fact(ui, "Last to enter", "this rank");
    } else if trace.catalog.threads[moment.thread.index()].is_none() {
        sheet.fact(ui, "Last to enter", text);
    } else if sheet.link(ui, "Last to enter", &text, "Select that rank's call") {
        sheet.focus.selection.find(&trace, CallOfMoment { moment, direction: Direction::Send }, Reveal::Pan);
    }
}

fn transfers_and_counters(ui: &mut Ui, sheet: &mut Sheet, details: &CallDetails) {
    if !details.transfers.is_empty() {
        sheet.section(ui, "Data moved");
    }
    for transfer in &details.transfers {
        let (verb, towards) = match transfer.kind {
            TransferKind::Put => ("Put", "to"),
            TransferKind::Get => ("Get", "from"),
            TransferKind::FileWrite => ("File write", "to"),
            TransferKind::FileRead => ("File read", "from"),
        };
        let target = transfer.target.map(|rank| format!(" {towards} rank {rank}")).unwrap_or_default();
        sheet.fact(ui, &format!("{verb}{target}"), ByteSize(transfer.bytes));
    }
    if !details.counters.is_empty() {
        sheet.section(ui, "Counters at the end");
    }
    for sample in &details.counters {
        let counter = &sheet.focus.trace.catalog.definitions[sample.counter];
        let (name, value) =
            (printable(&counter.name).into_owned(), format!("{} {}", sample.value, printable(&counter.unit)));
        // Here it is the name that may be long.
        let sides = egui::Sides::new().height(18.0).shrink_left().truncate();
        sides.show(ui, |ui| ui.weak(&name), |ui| ui.label(value.trim_end()));
        sheet.note(|_| format!("{name}\t{}", value.trim_end()));
    }
}
