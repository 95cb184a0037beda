//! The function profile of the time window: flat, load balance, call tree, call graph and call sites.

mod answer;
mod columns;
mod gestures;
mod grid;
mod options;
mod sheet;

use std::sync::Arc;

use egui::Ui;

use self::answer::{Answer, Question};
use self::columns::Column;
use self::grid::Grid;
use self::options::{Options, Tab};
use self::sheet::{Arrangement, Row, Sheet};
use super::{Chart, Versus};
use crate::model::FunctionId;
use crate::query::{Breakdown, By, Catalog, Comparison, RowKey, ShownFunction, Unfolded};
use crate::ui::focus::Focus;
use crate::ui::widgets;
use crate::ui::worker::Latest;
use crate::write::Table;

/// Sorting and folding are a step of their own, so that they never repeat a scan.
#[derive(Default)]
pub struct ProfileTable {
    state: State,
    answer: Latest<Question, Arc<Answer>>,
    sheet: Latest<Arrangement, Sheet>,
    is_current: bool,
}

/// What the user has chosen.
#[derive(Clone, Default, PartialEq)]
struct State {
    options: Options,
    /// By tab: the rows that were folded or unfolded, and the selected row with those above it.
    toggled: [Unfolded; Tab::ALL.len()],
    selected: [Vec<RowKey>; Tab::ALL.len()],
    centre: Option<Centre>,
    can_expand_all: bool,
}

/// The call graph's central function, or a member of its central group.
#[derive(Clone)]
struct Centre(Arc<Catalog>, FunctionId);

impl PartialEq for Centre {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) && self.1 == other.1
    }
}

impl ProfileTable {
    pub fn new(options: Options) -> Self {
        Self { state: State { options, ..State::default() }, ..Self::default() }
    }
}

impl State {
    fn centre_on(&mut self, focus: &Focus, shown: ShownFunction) {
        self.centre = Some(Centre(focus.trace.catalog.clone(), focus.member_of(shown)));
        self.selected[Tab::CallGraph as usize].clear();
        if self.options.tab != Tab::CallGraph {
            self.options.go_to(Tab::CallGraph);
        }
    }

    fn unfolded(&self) -> Unfolded {
        let toggled = self.toggled[self.options.tab as usize].clone();
        if self.options.expanded && self.can_expand_all { toggled.inverted() } else { toggled }
    }

    fn request(&self, focus: &Focus) -> Breakdown {
        let by = match self.options.tab {
            Tab::Flat if self.options.per_group => By::ProcessGroup(self.unfolded()),
            Tab::Flat => By::Function,
            Tab::LoadBalance => By::LoadBalance(self.unfolded()),
            Tab::CallTree => By::CallTree,
            Tab::CallGraph => {
                let centre =
                    self.centre.as_ref().filter(|centre| Arc::ptr_eq(&centre.0, &focus.trace.catalog));
                By::CallGraph(centre.map(|centre| focus.scope.functions.of(centre.1)))
            }
            Tab::CallSites => By::CallSite,
        };
        let counts_processes =
            self.options.figures().iter().any(|column| Column::OF_PROCESSES.contains(column));
        Breakdown { window: focus.window.for_totals(), scope: focus.scope.clone(), by, counts_processes }
    }
}

/// Whether a row for each function and process group is within reason.
fn has_few_cells(focus: &Focus) -> bool {
    focus.scope.processes.groups.len().saturating_mul(focus.trace.catalog.definitions.functions.len())
        <= 1 << 20
}

impl Chart for ProfileTable {
    fn controls(&mut self, ui: &mut Ui, _: &mut Focus) {
        self.state.options.controls(ui);
    }

    fn options(&self) -> serde_json::Value {
        serde_json::json!(self.state.options)
    }

    fn table(&self, _: &Focus, _: Option<Versus>) -> Option<Table> {
        let (arrangement, sheet) = self.sheet.last().filter(|_| self.is_current)?;
        Some(arrangement.table(sheet))
    }

    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, versus: Option<Versus>) {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.take_available_space();
        let (state, is_compared) = (&mut self.state, versus.is_some());
        let tab = state.options.tab;
        let versus = versus.filter(|_| tab != Tab::CallGraph);
        let runs = || [&*focus].into_iter().chain(versus.map(|versus| versus.other));
        state.can_expand_all = tab == Tab::CallTree || runs().all(has_few_cells);
        if runs().any(|run| run.trace.has_gaps) {
            ui.horizontal(|ui| {
                ui.add_space(6.0);
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
                widgets::caption(ui, "Times and shares cover only what was recorded.");
            });
        }
        let shown = versus.map_or(Comparison::A, |versus| versus.shown);
        let grid = Grid::new(&state.options, ui.available_width());
        let before = state.clone();
        grid.header(ui, &mut state.options, if is_compared { shown.label() } else { "" });

        let question: Question = runs().map(|run| (run.trace.clone(), state.request(run))).collect();
        let is_only_moved = |asked: &Question| {
            let moved = question.iter().zip(asked).map(|((_, now), (run, then))| {
                (run.clone(), Breakdown { window: now.window, ..then.clone() })
            });
            moved.eq(question.iter().cloned())
        };
        let latest =
            focus.trace.derive(self.answer.spare_the_link(is_only_moved), &question, Answer::work_out);
        // An answer for another tab, or for fewer runs, cannot even stand in.
        let is_alike = |asked: &Question| {
            asked.len() == question.len()
                && std::mem::discriminant(&asked[0].1.by) == std::mem::discriminant(&question[0].1.by)
        };
        self.is_current = false;
        if let Some((asked, answer)) = latest.last().filter(|(asked, _)| is_alike(asked)) {
            let (options, selected) = (state.options.clone(), state.selected[tab as usize].clone());
            let wanted =
                Arrangement { answer: answer.clone(), options, shown, unfolded: state.unfolded(), selected };
            let laid_out = focus.trace.derive(&mut self.sheet, &wanted, Arrangement::lay_out).last();
            if let Some(laid_out @ (arrangement, _)) = laid_out.filter(|(it, _)| it.options.tab == tab) {
                self.is_current = *asked == question && *arrangement == wanted;
                if *asked != question || arrangement.answer != *answer || arrangement.shown != shown {
                    ui.multiply_opacity(0.7);
                }
                show_rows(ui, &grid, laid_out, state, (focus, versus.map(|versus| versus.other)));
            }
        }
        if *state != before {
            ui.ctx().request_repaint();
        }
    }
}

fn show_rows(
    ui: &mut Ui,
    grid: &Grid,
    laid_out: (&Arrangement, &Sheet),
    state: &mut State,
    (focus, rival): (&mut Focus, Option<&Focus>),
) {
    let (arrangement, sheet) = laid_out;
    if sheet.lines.is_empty() {
        ui.centered_and_justified(|ui| ui.weak("No calls in this stretch of time"));
        return;
    }
    // In the flat profile a click selects a call, so the mark follows the selected call.
    let is_selected =
        |row: &Row| match arrangement.steered(arrangement.answer.entry(row.entry), (focus, rival)) {
            Some((run, (_, own))) if arrangement.options.tab == Tab::Flat => run
                .selection
                .call()
                .is_some_and(|call| own.subject.function() == Some(run.scope.functions.of(call.function))),
            _ => sheet.selected == Some(row.key),
        };
    for row in grid.body(ui, laid_out, is_selected) {
        state.follow((focus, rival), laid_out, row);
    }
}
