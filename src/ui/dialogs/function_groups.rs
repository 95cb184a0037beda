//! The dialog for function groups and colours.

use egui::Ui;

use super::colour::coloured_name;
use super::function_list::FunctionList;
use super::{Outcome, heading, modal};
use crate::model::Count;
use crate::query::{FunctionGroup, FunctionGrouping, OwnFunctionGroup, OwnGroups, ShownFunctions};
use crate::ui::focus::{Focus, toggle};
use crate::ui::open_trace::Waiting;
use crate::ui::theme::{OwnColours, Shade, palette};
use crate::ui::widgets;
use crate::ui::worker::Latest;

pub struct FunctionGroupsDialog {
    own: OwnGroups,
    grouping: FunctionGrouping,
    colours: OwnColours,
    groups: Latest<Vec<OwnFunctionGroup>, Vec<FunctionGroup>>,
    functions: FunctionList,
}

fn regroup(trace: &Waiting, own: &impl AsRef<[OwnFunctionGroup]>) -> Option<Vec<FunctionGroup>> {
    let grouping = FunctionGrouping { own: own.as_ref().to_vec(), ..FunctionGrouping::default() };
    let mut groups = ShownFunctions::new(&trace.catalog.definitions, &grouping).groups;
    groups.sort_by(|a, b| a.name.cmp(&b.name));
    Some(groups)
}

impl FunctionGroupsDialog {
    pub fn new(focus: &Focus) -> Self {
        let grouping = focus.scope.choices.functions.clone();
        Self {
            own: OwnGroups(
                grouping.own.iter().map(|own| (own.name.clone(), own.members.join(", "))).collect(),
            ),
            grouping,
            colours: focus.trace.own_colours().clone(),
            groups: Latest::default(),
            functions: FunctionList::default(),
        }
    }

    pub fn show(&mut self, ui: &Ui, focus: &mut Focus) -> Outcome {
        let outcome = modal(ui, "Function groups and colours", 600.0, |ui| {
            self.list_groups(ui, focus);
            heading(ui, "Your own groups");
            self.own.show(ui, "Functions, such as MPI_Wait*, MPI_Test");
            let checked = self.own.of_functions();
            match &checked {
                Err(complaint) => widgets::warning(ui, complaint),
                Ok(own) => self.grouping.own.clone_from(own),
            }
            heading(ui, "Colours of single functions");
            self.functions.show(ui, &focus.trace, |ui, function| {
                let usual = palette(ui).shade(Shade::of(&focus.trace.catalog.definitions[function]));
                coloured_name(ui, &mut self.colours, focus.trace.name(function), usual);
            });
            checked.is_ok()
        });
        if outcome == Outcome::Applied {
            self.forget_deleted_groups(focus);
            focus.choose(|choices| choices.functions = self.grouping.clone());
            focus.trace.recolour(&self.colours, &focus.scope);
        }
        outcome
    }

    /// The bar above the timeline would go on naming them as grouped.
    fn forget_deleted_groups(&mut self, focus: &Focus) {
        let (FunctionGrouping { own, collapsed }, functions) =
            (&mut self.grouping, &focus.trace.catalog.definitions.functions);
        for OwnFunctionGroup { name, .. } in &focus.scope.choices.functions.own {
            if own.iter().all(|it| it.name != *name) && functions.iter().all(|it| it.group != *name) {
                collapsed.remove(name);
            }
        }
    }

    fn list_groups(&mut self, ui: &mut Ui, focus: &Focus) {
        let Some((_, groups)) = focus.trace.derive(&mut self.groups, &self.grouping.own, regroup).last()
        else {
            return;
        };
        for group in groups {
            let mut collapsed = self.grouping.collapsed.contains(&group.name);
            let name = |ui: &mut Ui| {
                coloured_name(ui, &mut self.colours, &group.name, palette(ui).class(group.class))
            };
            let switch = |ui: &mut Ui| {
                let switch = ui.checkbox(&mut collapsed, "Show as one");
                ui.weak(Count(group.members.len() as u64).of("function"));
                switch.accessible_name(format!("Show {} as one", group.name)).changed()
            };
            let row = |ui: &mut Ui| egui::Sides::new().shrink_left().truncate().show(ui, name, switch).1;
            if ui.push_id(&group.name, row).inner {
                toggle(&mut self.grouping.collapsed, group.name.clone());
            }
        }
    }
}
