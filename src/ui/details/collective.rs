//! The details of a collective operation, and of its members.

use std::cmp::Reverse;

use egui::{RichText, Role, Sense, Ui, WidgetInfo, vec2};

use super::ends::EndView;
use super::sheet::{Sheet, cells};
use crate::model::{ByteSize, CollectiveId, Count, Participation, Time, TimeSpan};
use crate::query::{CallsOfMember, DetailsOfCollective, MemberTotals, WholeCollective};
use crate::ui::figures::Clock;
use crate::ui::focus::Focus;
use crate::ui::open_trace::{Asked, Waiting};
use crate::ui::selection::Outline;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;
use crate::ui::worker::Latest;

#[derive(Clone, Copy, Default, PartialEq)]
enum Order {
    #[default]
    Rank,
    LatestFirst,
    LongestFirst,
}

#[derive(Default)]
pub struct CollectivePage {
    whole: Latest<(DetailsOfCollective, Order), Option<WholeCollective>>,
    order: Order,
    is_folded: bool,
    /// The member that was clicked, and under which question.
    chosen: Option<(DetailsOfCollective, Participation)>,
    calls: Asked<CallsOfMember>,
    end: EndView,
}

fn sorted(
    trace: &Waiting,
    (request, order): &(DetailsOfCollective, Order),
) -> Option<Option<WholeCollective>> {
    let mut whole = trace.wait_for(request)?;
    match (&mut whole, order) {
        (Some(whole), Order::LatestFirst) => {
            whole.members.sort_by_key(|it| Reverse(it.operation.posted.time))
        }
        (Some(whole), Order::LongestFirst) => whole.members.sort_by_key(|it| Reverse(span_of(it).length())),
        _ => {}
    }
    Some(whole)
}

fn span_of(member: &Participation) -> TimeSpan {
    MemberTotals::of(member).span
}

pub fn name_of(totals: &MemberTotals, focus: &Focus) -> String {
    totals.function.map_or("Mixed", |function| focus.trace.name(function)).into()
}

pub fn total_facts(ui: &mut Ui, sheet: &mut Sheet, totals: &MemberTotals) {
    let clock = Clock::for_ends(totals.span);
    sheet.fact(ui, "First entry", clock.print(totals.span.start));
    sheet.fact(ui, "Last exit", clock.print(totals.span.end));
    sheet.fact(ui, "Duration", totals.span.length());
    sheet.fact(ui, "Sent", ByteSize(totals.bytes_sent));
    sheet.fact(ui, "Received", ByteSize(totals.bytes_received));
}

impl CollectivePage {
    pub fn show(&mut self, ui: &mut Ui, sheet: &mut Sheet, id: CollectiveId, span: TimeSpan) {
        let (trace, scope) = (sheet.focus.trace.clone(), sheet.focus.scope.clone());
        let question = (DetailsOfCollective { id, span, scope: scope.clone() }, self.order);
        let (request, answer) = (&question.0, trace.derive(&mut self.whole, &question, sorted).last());
        let answer = answer.filter(|((asked, _), _)| asked == request).map(|(_, whole)| whole);
        let Some(Some(whole)) = answer else {
            sheet.title(ui, "Collective");
            return answer.map_or((), |_| sheet.hidden(ui, "all its members"));
        };
        let clicked = self.chosen.as_ref().filter(|(of, _)| of == request);
        let member = clicked.map_or(whole.last_to_enter, |(_, member)| *member);
        let of_member = CallsOfMember { member, scope };
        let calls = trace.ask(&mut self.calls, &of_member).answer_to(&of_member).copied();
        if let Some(calls) = calls {
            let (thread, site) = (Some(member.operation.posted.thread), Some(calls.posting.site));
            let outline = Outline { span: whole.totals.span, thread, function: Some(member.function), site };
            if sheet.focus.selection.learn(outline) {
                ui.ctx().request_repaint();
            }
        }

        sheet.title(ui, &format!("Collective {}", name_of(&whole.totals, sheet.focus)));
        total_facts(ui, sheet, &whole.totals);
        if let Some(root) = whole.members.first().and_then(|first| member.root.or(first.root)) {
            sheet.fact(ui, "Root", format!("rank {root}"));
        }
        sheet.fact(ui, "Communicator", trace.catalog.definitions.communicator_name(id.communicator));
        if whole.hidden > 0 {
            sheet.hidden(ui, &Count(whole.hidden.into()).of("member"));
        }
        sheet.buttons(ui, calls.map(|calls| calls.posting.site).or(sheet.focus.selection.site()));

        let title = Count(whole.members.len() as u64).of("member");
        self.is_folded ^=
            sheet.linked_section(ui, &title, Some(if self.is_folded { "Expand" } else { "Collapse" }));
        if !self.is_folded {
            headings(ui, &mut self.order);
            if let Some(clicked) = members(ui, sheet, whole, member) {
                self.chosen = Some((request.clone(), clicked));
                ui.ctx().request_repaint();
            }
        }

        let remark = if member == whole.last_to_enter { ", last to enter" } else { "" };
        sheet.section(ui, &format!("{}{remark}", trace.thread_name(member.operation.posted.thread)));
        let clock = Clock::for_ends(span_of(&member));
        sheet.fact(ui, "Entry", clock.print(member.operation.posted.time));
        sheet.fact(ui, "Exit", clock.print(member.operation.completed.time));
        sheet.fact(
            ui,
            "Sent, received",
            format!("{}, {}", ByteSize(member.bytes_sent), ByteSize(member.bytes_received)),
        );
        let caller = calls.and_then(|calls| self.end.show(ui, sheet, calls, "member"));
        sheet.wrapper_hint(ui, caller.as_ref());
    }
}

fn headings(ui: &mut Ui, order: &mut Order) {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 16.0));
    let columns = [(Order::Rank, "Rank"), (Order::LatestFirst, "Late by"), (Order::LongestFirst, "Duration")];
    for ((column, title), (cell, from)) in columns.into_iter().zip(cells(rect)) {
        let colour = if *order == column { palette(ui).text } else { palette(ui).weak };
        let text = egui::Label::new(RichText::new(title).font(theme::bold(11.5)).color(colour));
        let heading = widgets::within(ui, cell, from, |ui| ui.add(text.sense(Sense::click())));
        heading.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort members by {title}")));
        if heading.on_hover_cursor(egui::CursorIcon::PointingHand).clicked() {
            *order = column;
            ui.ctx().request_repaint();
        }
    }
}

fn figures(member: &Participation, first_entry: Time) -> [String; 3] {
    let span = span_of(member);
    [member.rank.to_string(), (span.start - first_entry).to_string(), span.length().to_string()]
}

/// Returns the one that was clicked.
fn members(
    ui: &mut Ui,
    sheet: &mut Sheet,
    whole: &WholeCollective,
    chosen: Participation,
) -> Option<Participation> {
    let (first_entry, mut clicked) = (whole.totals.span.start, None);
    let row = |ui: &mut Ui, member: &Participation, _: &mut Focus| {
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::click());
        let (figures, is_chosen, palette) = (figures(member, first_entry), *member == chosen, palette(ui));
        response.widget_info(|| {
            let [rank, late, duration] = &figures;
            WidgetInfo::selected(
                Role::Row,
                true,
                is_chosen,
                format!("Member {rank}, late by {late}, for {duration}"),
            )
        });
        if is_chosen || response.hovered() || response.has_focus() {
            ui.painter().rect_filled(rect, 4, if is_chosen { palette.accent_wash } else { palette.inset });
        }
        for (figure, (cell, from)) in figures.into_iter().zip(cells(rect)) {
            let anchor = egui::Align2([from, egui::Align::Center]);
            ui.painter().text(anchor.pos_in_rect(&cell), anchor, figure, theme::BODY, palette.text);
        }
        clicked = clicked.or(response.clicked().then_some(*member));
    };
    let text = |member: &Participation, _: &Focus| {
        format!(
            "{}\t{}\t{}",
            figures(member, first_entry).join("\t"),
            member.bytes_sent,
            member.bytes_received
        )
    };
    sheet.note(|_| "Rank\tLate by\tDuration\tBytes sent\tBytes received".into());
    sheet.list(ui, ("members", 20.0), &whole.members, text, row);
    clicked
}
