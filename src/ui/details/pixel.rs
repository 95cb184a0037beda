//! The details of a pixel that merges several calls.

use egui::{RichText, Ui};

use super::collective::{name_of, total_facts};
use super::message::message_list;
use super::sheet::{Sheet, cells};
use crate::model::{ByteSize, CollectiveId, Count, FunctionId, ThreadId, TimeSpan};
use crate::query::{DetailsOfPixel, MemberTotals, PixelDetails, ShownFunction, Spent};
use crate::ui::figures::Clock;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::selection::Selected;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;

#[derive(Default)]
pub struct PixelPage {
    details: Asked<DetailsOfPixel>,
}

impl PixelPage {
    /// Comes beneath the details of the call that was aimed at, if there is one.
    pub fn show(&mut self, ui: &mut Ui, sheet: &mut Sheet, threads: Vec<ThreadId>, span: TimeSpan) {
        let is_alone = sheet.focus.selection.call().is_none();
        if is_alone {
            sheet.title(ui, "Merged Calls");
        } else if sheet.linked_section(ui, "Merged in this pixel", Some("Zoom into it")) {
            sheet.focus.window.go_to(span);
        }
        let clock = Clock::for_ends(span);
        match threads[..] {
            [thread] => sheet.fact(ui, "Process", sheet.focus.trace.thread_name(thread)),
            _ => sheet.fact(ui, "Threads", Count(threads.len() as u64)),
        }
        sheet.fact(ui, "From", clock.print(span.start));
        sheet.fact(ui, "To", clock.print(span.end));
        sheet.fact(ui, "Length", span.length());
        if is_alone {
            sheet.buttons(ui, None);
        }
        let request = DetailsOfPixel { threads, span, scope: sheet.focus.scope.clone() };
        if let Some(details) = sheet.focus.trace.ask(&mut self.details, &request).answer_to(&request) {
            functions(ui, sheet, &details.functions);
            messages(ui, sheet, details);
            collectives(ui, sheet, details);
        }
    }
}

fn functions(ui: &mut Ui, sheet: &mut Sheet, functions: &[(ShownFunction, Spent)]) {
    const HEADINGS: [&str; 3] = ["Function", "Self time", "Calls"];
    ui.add_space(4.0);
    let (_, rect) = ui.allocate_space(egui::vec2(ui.available_width(), 16.0));
    for (title, (cell, from)) in HEADINGS.into_iter().zip(cells(rect)) {
        widgets::within(ui, cell, from, |ui| ui.weak(RichText::new(title).font(theme::bold(11.5))));
    }
    sheet.note(|_| HEADINGS.join("\t"));
    let text = |(function, spent): &(ShownFunction, Spent), focus: &Focus| {
        format!("{}\t{}\t{}", focus.name(*function), spent.time, spent.calls)
    };
    sheet.list(ui, ("functions", 20.0), functions, text, |ui, &(function, spent), focus| {
        let [name, time, calls] = cells(ui.max_rect());
        widgets::within(ui, name.0, name.1, |ui| {
            widgets::swatch(ui, focus.colour(function, palette(ui)));
            ui.label(focus.name(function));
        });
        widgets::within(ui, time.0, time.1, |ui| ui.label(spent.time.to_string()));
        let has_no_calls = function == ShownFunction::One(FunctionId::USER_CODE) && spent.calls == 0;
        let count = if has_no_calls { "–".into() } else { Count(spent.calls).to_string() };
        widgets::within(ui, calls.0, calls.1, |ui| ui.label(count));
    });
}

fn messages(ui: &mut Ui, sheet: &mut Sheet, details: &PixelDetails) {
    let Some(span) = details.message_span else { return };
    let clock = Clock::for_ends(span);
    sheet.section(ui, &format!("{} in this pixel", Count(details.message_count).of("message")));
    sheet.fact(ui, "First send", clock.print(span.start));
    sheet.fact(ui, "Last receipt", clock.print(span.end));
    sheet.fact(ui, "Volume", ByteSize(details.message_bytes));
    message_list(ui, sheet, &details.messages, details.message_count, None);
}

fn collectives(ui: &mut Ui, sheet: &mut Sheet, details: &PixelDetails) {
    let Some(totals) = &details.collective_totals else { return };
    sheet.section(ui, &format!("{} in this pixel", Count(details.collective_count).of("collective")));
    sheet.fact(ui, "Operation", name_of(totals, sheet.focus));
    total_facts(ui, sheet, totals);
    let clock = Clock::for_ends(totals.span);
    let text = |(_, shares): &(CollectiveId, MemberTotals), focus: &Focus| {
        format!("{} at {}", name_of(shares, focus), clock.print(shares.span.start))
    };
    sheet.list(ui, ("collectives", 20.0), &details.collectives, text, |ui, item @ (id, shares), focus| {
        if ui.link(text(item, focus)).on_hover_text("Select this operation").clicked() {
            focus.selection.set(Selected::Collective { id: *id, span: shares.span });
        }
    });
    sheet.unlisted(ui, details.collective_count, details.collectives.len());
}
