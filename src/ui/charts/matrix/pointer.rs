//! What hovering over and clicking a cell, a row or a column does.

use egui::{Response, StrokeKind, Ui};

use super::layout::{Layout, along, spanning};
use super::reading::{facts, title};
use super::values::Values;
use crate::query::MatrixLine;
use crate::ui::focus::Focus;
use crate::ui::theme::palette;

/// A row and a column, or only one.
pub type Spot = [Option<usize>; 2];

pub fn hover(ui: &Ui, response: &Response, layout: &Layout, values: &Values, spot: Spot) {
    let (reading, traffic) = (values.look.reading, values.counts.traffic);
    let Some(axis) = spot.iter().position(Option::is_some) else { return };
    let range = |axis: usize| spot[axis].map_or(along(layout.grid, axis), |line| layout.line(axis, line));
    ui.painter().rect_stroke(spanning([0, 1].map(range)), 2, (1.5, palette(ui).accent), StrokeKind::Outside);
    response.clone().on_hover_ui_at_pointer(|ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        if let [Some(row), Some(column)] = spot {
            title(ui, &values.caption([row, column]));
            return reading.describe(ui, traffic, values.counts.cell([row, column]));
        }
        let line = &values.axes[axis][spot[axis].unwrap_or_default()];
        title(ui, &line.name);
        let statistics = values.statistics().into_iter().enumerate();
        facts(ui, "statistics", statistics.map(|(at, name)| (name, vec![line.print_statistic(at, reading)])));
        ui.separator();
        reading.describe(ui, traffic, line.totals());
    });
}

/// An empty cell ends the highlight.
pub fn click(values: &Values, spot: Spot, focus: &mut Focus) {
    match spot {
        [None, None] => {}
        [Some(row), Some(column)] if values.cell([row, column]).is_none() => {
            focus.choose(|it| it.highlight.clear())
        }
        _ => {
            let line = |axis: usize| {
                let lines = values.counts.lines(axis);
                spot[axis].map_or(lines[0].hull(lines[lines.len() - 1]), |line| lines[line])
            };
            let both = match spot {
                [Some(row), Some(column)] => values.counts.cell([row, column]),
                _ => {
                    (0..2).find_map(|axis| Some(values.axes[axis][spot[axis]?].totals())).unwrap_or_default()
                }
            };
            values.counts.toggle_highlight([0, 1].map(line), values.look.reading.seen(both), focus);
        }
    }
}

/// What a context menu is about. It outlasts the answer that it was opened on.
#[derive(Default)]
pub struct Clicked {
    lines: [Option<MatrixLine>; 2],
    value: Option<String>,
}

impl Clicked {
    pub fn new(values: &Values, spot: Spot, is_current: bool) -> Self {
        let reading = values.look.reading;
        let value = match spot {
            [Some(row), Some(column)] => values.cell([row, column]).and_then(|cell| cell.value),
            _ => (0..2).find_map(|axis| values.axes[axis][spot[axis]?].statistics[0]),
        };
        let lines = [0, 1].map(|axis| spot[axis].map(|line| values.counts.lines(axis)[line]));
        Self { lines, value: value.filter(|_| is_current).map(|value| reading.print(Some(value))) }
    }

    pub fn menu(&self, ui: &mut Ui, values: &Values, is_current: bool, focus: &mut Focus) {
        let (mut groups, mut functions, scope) = (Vec::new(), Vec::new(), focus.scope.clone());
        for (axis, line) in self.lines.iter().enumerate() {
            if let Some(line) = line.filter(|line| line.first == line.last) {
                let headings = values.counts.headings(axis);
                groups.extend(headings.groups(line.first, &scope));
                functions.extend(headings.function(line.first, &focus.trace.catalog, &scope));
            }
        }
        groups.dedup_by_key(|&mut group| &scope.processes[group].family);
        functions.dedup_by_key(|&mut shown| scope.functions.group(shown).map(|group| &group.name));
        // A choice renumbers the groups, so none may follow it.
        for group in groups {
            if focus.scope == scope {
                focus.process_menu(ui, group);
            }
        }
        for shown in functions {
            if focus.scope == scope {
                focus.function_menu(ui, shown);
            }
        }
        if let Some(value) = &self.value
            && ui.button(format!("Copy {value}")).clicked()
        {
            ui.ctx().copy_text(value.clone());
        }
        if ui.add_enabled(is_current, egui::Button::new("Copy all cells")).clicked() {
            ui.ctx().copy_text(values.table().to_text(b'\t'));
        }
    }
}
