//! The dialog that says what a row stands for.

use egui::Ui;

use super::{Outcome, heading, modal};
use crate::model::{CommunicatorId, Count};
use crate::query::{OwnGroups, OwnProcessGroup, ProcessGrouping, ProcessLevel};
use crate::ui::focus::Focus;
use crate::ui::widgets;

pub struct ProcessGroupsDialog {
    level: ProcessLevel,
    own: OwnGroups,
    checked: Result<Vec<OwnProcessGroup>, String>,
    /// Names, and how many members each has.
    communicators: Vec<(String, u64)>,
}

impl ProcessGroupsDialog {
    pub fn new(focus: &Focus) -> Self {
        let (grouping, definitions) = (&focus.scope.choices.processes, &focus.trace.catalog.definitions);
        let own =
            OwnGroups(grouping.own.iter().map(|own| (own.name.clone(), own.ranks.to_string())).collect());
        let ids = (0..definitions.communicators.len() as u32).map(CommunicatorId);
        let sized = ids.map(|id| (definitions.communicator_name(id), definitions[id].members.len() as u64));
        let mut communicators: Vec<_> = sized.filter(|(_, members)| *members > 1).collect();
        communicators.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        Self { level: grouping.level.clone(), checked: own.of_ranks(definitions), own, communicators }
    }

    pub fn show(&mut self, ui: &Ui, focus: &mut Focus) -> Outcome {
        let definitions = focus.trace.catalog.definitions.clone();
        let outcome = modal(ui, "Process groups", 520.0, |ui| {
            ui.weak("Timelines, profiles and matrices have a row for each of these:");
            ui.radio_value(&mut self.level, ProcessLevel::Ranks, "Ranks");
            ui.radio_value(&mut self.level, ProcessLevel::Threads, "Threads");
            ui.radio_value(&mut self.level, ProcessLevel::Nodes, "Nodes");
            ui.add_enabled_ui(!self.communicators.is_empty(), |ui| ui.horizontal(|ui| self.communicator(ui)));
            ui.add_enabled_ui(!self.own.0.is_empty(), |ui| {
                ui.radio_value(&mut self.level, ProcessLevel::Own, "Your own groups")
            });
            heading(ui, "Groups of ranks");
            if self.own.show(ui, "Ranks, such as 0, 4:7, 8::2") {
                self.checked = self.own.of_ranks(&definitions);
                self.level = if self.own.0.is_empty() { ProcessLevel::Ranks } else { ProcessLevel::Own };
            }
            self.checked.as_ref().inspect_err(|complaint| widgets::warning(ui, complaint)).is_ok()
        });
        if let (Outcome::Applied, Ok(own)) = (outcome, &self.checked) {
            let (level, own) = (self.level.clone(), own.clone());
            focus.choose(|choices| {
                choices.processes = ProcessGrouping { level, own, ungrouped: Default::default() }
            });
        }
        outcome
    }

    fn communicator(&mut self, ui: &mut Ui) {
        let chosen =
            if let ProcessLevel::Communicator(name) = &self.level { Some(name.clone()) } else { None };
        let shown =
            chosen.clone().or_else(|| Some(self.communicators.first()?.0.clone())).unwrap_or_default();
        if ui.radio(chosen.is_some(), "The members of a communicator").clicked() {
            self.level = ProcessLevel::Communicator(shown.clone());
        }
        ui.menu_button(shown, |ui| {
            ui.set_width(320.0);
            let area = egui::ScrollArea::vertical().max_height(300.0);
            area.show_rows(ui, 24.0, self.communicators.len(), |ui, rows| {
                for (name, members) in &self.communicators[rows] {
                    let entry = egui::Button::new(name).right_text(Count(*members).of("rank")).truncate();
                    if ui.add(entry).clicked() {
                        self.level = ProcessLevel::Communicator(name.clone());
                    }
                }
            });
        });
    }
}
