//! What pointing at a row tells, and what clicks and its context menu do.

use egui::{PointerButton, Response, Ui};

use super::State;
use super::answer::{Entry, RunProfile};
use super::options::Tab;
use super::sheet::{Arrangement, Row, Sheet};
use crate::model::{Count, printable};
use crate::query::{Comparison, ProfileRow, Subject};
use crate::ui::focus::{Focus, Lead};
use crate::ui::{clipboard, widgets};

impl Arrangement {
    /// B, if only that has the row or if the profile shows that; and else A.
    fn side_of(&self, entry: Entry) -> usize {
        (entry.on(1).is_some() && (self.shown == Comparison::B || entry.on(0).is_none())).into()
    }

    /// The run that a click leads to, with its row. The row's numbers hold only for the scope that it came from.
    pub(super) fn steered<'a, 'f>(
        &self,
        entry: Entry<'a>,
        (focus, rival): (&'f Focus, Option<&'f Focus>),
    ) -> Option<(&'f Focus, (&'a RunProfile, &'a ProfileRow))> {
        let side = self.side_of(entry);
        let (run, own) = ([Some(focus), rival][side]?, entry.on(side)?);
        (own.0.scope == run.scope && own.0.trace == run.trace).then_some((run, own))
    }
}

impl State {
    pub(super) fn follow(
        &mut self,
        (focus, rival): (&mut Focus, Option<&Focus>),
        (arrangement, sheet): (&Arrangement, &Sheet),
        (line, row, response): (usize, Row, Response),
    ) {
        let entry = arrangement.answer.entry(row.entry);
        let (is_rivals, own) =
            (arrangement.side_of(entry) == 1, arrangement.steered(entry, (focus, rival)).map(|(_, own)| own));
        let (subject, tab) = (own.map(|(_, row)| row.subject), self.options.tab);
        let site = own.and_then(|(run, row)| match row.subject {
            Subject::Site(_, site) => run.frame(row.subject).and(Some(site)),
            _ => None,
        });
        let function = subject.and_then(Subject::function);
        // A function under a process group, or the reverse, stands for both.
        let parent = own.and_then(|(run, row)| Some(run.profile.rows[row.parent? as usize].subject));
        let subjects = || subject.into_iter().chain(parent);
        let group =
            subjects().find_map(|it| if let Subject::Processes(group) = it { Some(group) } else { None });
        let lead_to = |focus: &mut Focus, lead| {
            if is_rivals { focus.lead_in_rival = Some(lead) } else { focus.follow(lead) }
        };

        if response.clicked() || response.secondary_clicked() {
            self.selected[tab as usize] = sheet.lineage(line);
        }
        let hint = if row.is_unfolded.is_some() {
            if response.clicked() {
                self.toggled[tab as usize].toggle(row.key);
            }
            None
        } else if let Some(site) = site {
            response.clicked().then(|| lead_to(focus, Lead::Source(site)));
            Some("Click to see the source")
        } else if let (Tab::Flat, Some(function)) = (tab, function) {
            response.clicked().then(|| lead_to(focus, Lead::CostlyCall(function, group)));
            Some("Click to see a costly call")
        } else if let (Tab::CallGraph, Some(function)) = (tab, function) {
            // Enter and Space click the row that has the focus.
            if response.double_clicked() || response.clicked() && !response.clicked_by(PointerButton::Primary)
            {
                self.centre_on(focus, function);
            } else if response.clicked() {
                response.request_focus();
            }
            Some("Double-click to put it in the centre")
        } else {
            None
        };

        response.context_menu(|ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            if let Some(site) = site
                && ui.button("Show source").clicked()
            {
                lead_to(focus, Lead::Source(site));
            }
            if let Some(function) = subjects().find_map(Subject::function)
                && ui.button("Go to a costly call").clicked()
            {
                lead_to(focus, Lead::CostlyCall(function, group));
            }
            // These change run A, which may know the row's function or group by another number.
            let in_a = entry.on(0).filter(|(run, _)| run.scope == focus.scope && run.trace == focus.trace);
            let subject = in_a.map(|(_, row)| row.subject);
            if let Some(function) = subject.and_then(Subject::function) {
                if ui.button("Show callers and callees").clicked() {
                    self.centre_on(focus, function);
                }
                focus.function_menu(ui, function);
            } else if let Some(Subject::Processes(group)) = subject {
                focus.process_menu(ui, group);
            }
            if row.is_unfolded.is_some() || row.depth > 0 {
                self.folding_menu(ui);
            }
            if ui.button("Copy").clicked() {
                clipboard::copy(ui, &describe(arrangement, &row).join("\n"));
            }
        });
        response.on_hover_ui_at_pointer(|ui| {
            ui.label(describe(arrangement, &row).join("\n"));
            hint.map(|hint| widgets::caption(ui, hint));
        });
    }

    fn folding_menu(&mut self, ui: &mut Ui) {
        for (text, expanded) in [("Expand all", true), ("Collapse all", false)] {
            let button = ui.add_enabled(!expanded || self.can_expand_all, egui::Button::new(text));
            if button.on_disabled_hover_text("There would be too many rows").clicked() {
                (self.options.expanded, self.toggled) = (expanded, Default::default());
            }
        }
    }
}

/// All that there is to say of a row, a line for each fact.
fn describe(arrangement: &Arrangement, row: &Row) -> Vec<String> {
    let entry = arrangement.answer.entry(row.entry);
    let mut lines = vec![entry.name().into_owned()];
    if let Subject::Site(..) = entry.subject() {
        let location = entry.first().0.frame(entry.subject()).and_then(|frame| frame.location.as_ref().ok());
        let whole = location.map(|it| format!("{}:{}", printable(&it.file), it.line));
        lines.extend(whole.or(entry.place()));
    }
    for column in arrangement.options.figures() {
        let text = |shown| arrangement.text(entry, column, shown);
        let figure = match arrangement.answer.compares() {
            true => format!("{} in A, {} in B", text(Comparison::A), text(Comparison::B)),
            false => text(Comparison::A),
        };
        lines.extend((!text(Comparison::A).is_empty()).then(|| format!("{}: {figure}", column.title())));
    }
    for (side, run) in ["A", "B"].into_iter().enumerate() {
        let Some((_, row)) = entry.on(side).filter(|(_, row)| row.totals.is_tagged()) else { continue };
        let run = if arrangement.answer.compares() { format!(" in {run}") } else { String::new() };
        let calls = Count(row.totals.tagged_calls).of("call");
        lines.push(format!("Tagged{run}: {calls}, {} of self time", row.totals.tagged_time));
    }
    lines
}
