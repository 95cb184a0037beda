//! What every chart of a view reads, and may change.

use std::borrow::Cow;
use std::sync::Arc;

use egui::{Color32, Ui};

use super::command::{Action, Command, ViewCommand};
use super::diagnosis::Diagnosing;
use super::export::Export;
use super::figures::{file_name, short_name};
use super::open_trace::OpenTrace;
use super::rank_span::RankSpan;
use super::selection::{Reveal, Selection};
use super::theme::Palette;
use super::time_window::TimeWindow;
use crate::model::{FunctionId, SiteId, printable};
use crate::query::{Choices, CostlyCallOf, ProcessGroupId, ProcessLevel, Scope, ScopeError, ShownFunction};

pub struct Focus {
    pub trace: OpenTrace,
    pub window: TimeWindow,
    pub scope: Arc<Scope>,
    pub selection: Selection,
    pub diagnosing: Diagnosing,
    /// For the application, which takes them after each frame.
    pub actions: Vec<Action>,
    /// From a profile's row for run B, which the view passes on to that run.
    pub lead_in_rival: Option<Lead>,
}

/// Where a profile's row leads.
#[derive(Clone, Copy)]
pub enum Lead {
    Source(SiteId),
    CostlyCall(ShownFunction, Option<ProcessGroupId>),
}

impl Focus {
    pub fn new(trace: OpenTrace) -> Self {
        let mut window = TimeWindow::new(trace.catalog.span);
        // Where the ranks fit, rows take over in the first frame.
        window.merged = Some(RankSpan::all(trace.catalog.definitions.rank_count()));
        let scope = Scope::plain(&trace.catalog);
        Self {
            window,
            scope,
            selection: Selection::default(),
            diagnosing: Diagnosing::default(),
            actions: Vec::new(),
            lead_in_rival: None,
            trace,
        }
    }

    pub fn name(&self, shown: ShownFunction) -> Cow<'_, str> {
        self.trace.shown_name(&self.scope, shown)
    }

    pub fn colour(&self, shown: ShownFunction, palette: &Palette) -> Color32 {
        self.trace.shown_colour(&self.scope, shown, palette)
    }

    /// A function that stands for `shown` under any other grouping too.
    pub fn member_of(&self, shown: ShownFunction) -> FunctionId {
        match shown {
            ShownFunction::One(function) => function,
            ShownFunction::Group(group) => self.scope.functions.groups[group as usize].members[0],
        }
    }

    /// Changes the scope. Expressions must be well formed: those that the user types are checked first.
    pub fn choose(&mut self, change: impl FnOnce(&mut Choices)) {
        let mut choices = self.scope.choices.clone();
        change(&mut choices);
        if choices == self.scope.choices {
            return;
        }
        let catalog = &self.trace.catalog;
        if let ProcessLevel::Communicator(name) = &choices.processes.level
            && catalog.definitions.communicators_named(name).next().is_none()
        {
            self.actions.push(Action::Tell(format!(
                "{} has no {name}, so rows are ranks.",
                file_name(&catalog.path)
            )));
            choices.processes.level = ProcessLevel::Ranks;
        }
        let before = &self.scope.choices;
        if (&choices.functions.own, &choices.processes.own) != (&before.functions.own, &before.processes.own)
            && (&choices.filter, &choices.tag) == (&before.filter, &before.tag)
            && let Err(ScopeError::Filter(error) | ScopeError::Tag(error)) =
                Scope::new(catalog, choices.clone())
            && Scope::new(catalog, before.clone()).is_ok()
        {
            let name = printable(&error.expression[error.place]).into_owned();
            self.actions.push(Action::Tell(format!(
                "The filter or the tag names {name}, which now matches nothing."
            )));
        }
        let regrouped = choices.functions.own != self.scope.choices.functions.own;
        self.scope = Scope::borrowed(&self.trace.catalog, choices).expect("the expressions are well formed");
        if regrouped {
            self.trace.recolour(&self.trace.own_colours().clone(), &self.scope);
        }
    }

    pub fn run(&mut self, command: ViewCommand) {
        self.actions.push(Action::Run(Command::View(command)));
    }

    pub fn save(&mut self, chart: &str, export: Export) {
        let trace = self.trace.catalog.path.file_stem().unwrap_or_default().to_string_lossy();
        let name =
            format!("{trace}-{}.{}", chart.to_lowercase().replace(' ', "-"), export.format().extension());
        self.actions.push(Action::Save(name, export));
    }

    pub fn show_source(&mut self, site: SiteId) {
        self.selection.pin(site);
        self.run(ViewCommand::ShowSource);
    }

    pub fn follow(&mut self, lead: Lead) {
        match lead {
            Lead::Source(site) => self.show_source(site),
            Lead::CostlyCall(function, group) => {
                let request = CostlyCallOf {
                    window: self.window.for_totals(),
                    scope: self.scope.clone(),
                    function,
                    group,
                };
                let whose = group.map_or("The trace", |group| &self.scope.processes[group].name);
                let if_none =
                    format!("{whose} has no call of {} to go to.", short_name(&self.name(function)));
                self.selection.find_or_say(&self.trace, request, Reveal::Zoom, if_none);
            }
        }
    }

    /// The entry of a context menu that ungroups or regroups `shown`.
    pub fn function_menu(&mut self, ui: &mut Ui, shown: ShownFunction) {
        let Some(group) = self.scope.functions.group(shown) else { return };
        let (name, collapsed) = (group.name.clone(), group.collapsed);
        if ui.button(regroup_label(collapsed, &name)).clicked() {
            self.choose(|choices| toggle(&mut choices.functions.collapsed, name));
        }
    }

    /// The same for a node or an own group of ranks.
    pub fn process_menu(&mut self, ui: &mut Ui, group: ProcessGroupId) {
        if let Some(name) = self.scope.processes[group].family.clone() {
            self.family_menu(ui, name);
        }
    }

    /// By its name, which unlike its number outlasts a choice.
    pub fn family_menu(&mut self, ui: &mut Ui, name: String) {
        if ui.button(regroup_label(!self.scope.choices.processes.ungrouped.contains(&name), &name)).clicked()
        {
            self.choose(|choices| toggle(&mut choices.processes.ungrouped, name));
        }
    }
}

fn regroup_label(is_grouped: bool, name: &str) -> String {
    format!("{} {}", if is_grouped { "Ungroup" } else { "Regroup" }, printable(name))
}

pub fn toggle(names: &mut std::collections::BTreeSet<String>, name: String) {
    if !names.remove(&name) {
        names.insert(name);
    }
}
