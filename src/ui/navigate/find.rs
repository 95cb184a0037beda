//! Find a function by its name.

use std::sync::Arc;

use egui::{Align, Key, Modifiers, Role, Sense, Ui, WidgetInfo, vec2};

use super::{entered, field};
use crate::model::Count;
use crate::query::{CalledFunctions, ShownFunction, Spent};
use crate::ui::focus::Focus;
use crate::ui::open_trace::Waiting;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;
use crate::ui::worker::Latest;

const ROW: f32 = 24.0;
const ROWS_IN_VIEW: usize = 10;

#[derive(Clone, Copy)]
pub enum Goal {
    Next,
    Longest,
}

/// The functions that can be found, costliest first, and their names in lower case.
struct Names {
    functions: Vec<(ShownFunction, Spent)>,
    lower: Vec<String>,
}

/// Two lists are the same question only if they are one and the same.
impl PartialEq for Names {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Default)]
pub struct FindDialog {
    text: String,
    names: Latest<CalledFunctions, Arc<Names>>,
    matches: Latest<(Arc<Names>, String), Vec<usize>>,
    /// The marked one of the matches, and how far their list is scrolled.
    row: usize,
    scrolled: f32,
    /// Enter may come before the matches do.
    goal: Option<Goal>,
}

fn names(trace: &Waiting, request: &CalledFunctions) -> Option<Arc<Names>> {
    let functions = trace.wait_for(request)?;
    let lower = functions.iter().map(|&(function, _)| trace.shown_name(&request.0, function).to_lowercase());
    Some(Arc::new(Names { lower: lower.collect(), functions }))
}

/// The positions of the names that hold every word of `text`. Whole names come first, then those that begin or end so.
fn matching(names: &[String], text: &str) -> Vec<usize> {
    let text = text.trim().to_lowercase();
    let words: Vec<_> = text.split_whitespace().collect();
    let mut ranked = [const { Vec::new() }; 3];
    for (position, name) in
        names.iter().enumerate().filter(|(_, name)| words.iter().all(|word| name.contains(word)))
    {
        let is_whole = *name == text || name.strip_prefix("mpi_") == Some(&text);
        let is_edge = name.starts_with(&text) || name.ends_with(&text);
        ranked[if is_whole { 0 } else { 2 - usize::from(is_edge) }].push(position);
    }
    ranked.concat()
}

impl FindDialog {
    pub fn begin(&mut self) {
        (self.text, self.row, self.scrolled, self.goal) = (String::new(), 0, 0.0, None);
    }

    pub fn show(&mut self, ui: &mut Ui, focus: &Focus) -> Option<(ShownFunction, Goal)> {
        // Before the field, which would take these keys for its cursor.
        let [up, down] = [Key::ArrowUp, Key::ArrowDown]
            .map(|key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)));
        if field(ui, "Function name", &mut self.text, "Any part of its name") {
            (self.row, self.scrolled, self.goal) = (0, 0.0, None);
        }
        if let Some(modifiers) = entered(ui) {
            self.goal = Some(if modifiers.shift { Goal::Longest } else { Goal::Next });
        }
        let request = CalledFunctions(focus.scope.clone());
        let names = focus.trace.derive(&mut self.names, &request, names).answer_to(&request).cloned();
        let question = names.map(|names| (names, self.text.clone()));
        let found = question.as_ref().and_then(|question| {
            let work = |(names, text): &(Arc<Names>, String), _| Some(matching(&names.lower, text));
            let (asked, matches) = self.matches.ask(&focus.trace.workers, question, work).last()?;
            (asked.0 == question.0).then_some((&asked.0.functions[..], &matches[..], asked == question))
        });
        let (functions, matches, is_current) = found.unwrap_or_default();

        self.row = (self.row + down).saturating_sub(up).min(matches.len().saturating_sub(1));
        if up + down > 0 {
            let top = self.row as f32 * ROW;
            self.scrolled = self.scrolled.clamp(top - (ROWS_IN_VIEW - 1) as f32 * ROW, top);
        }
        let height = ROWS_IN_VIEW as f32 * ROW;
        let area =
            egui::ScrollArea::vertical().auto_shrink(false).max_height(height).min_scrolled_height(height);
        let mut clicked = None;
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let area =
                area.vertical_scroll_offset(self.scrolled).show_rows(ui, ROW, matches.len(), |ui, rows| {
                    for row in rows {
                        let function = functions[matches[row]];
                        clicked =
                            clicked.or(line(ui, function, row == self.row, focus).then_some(function.0));
                    }
                });
            self.scrolled = area.state.clamped_offset().y;
        });

        let can_go = !matches.is_empty();
        let summary = match (found, can_go) {
            (None, _) => "Reading the functions…".into(),
            (_, true) => Count(matches.len() as u64).of("function"),
            _ if focus.scope.functions.is_plain() && focus.scope.choices.filter.is_empty() => {
                "No function of that name is called.".into()
            }
            _ => "None under the present groups and filter.".into(),
        };
        let buttons = |ui: &mut Ui| {
            ui.add_enabled_ui(can_go, |ui| {
                let next = widgets::primary_button(ui, "Next call").on_hover_text("Enter");
                let longest = widgets::secondary_button(ui, "Longest in view").on_hover_text("Shift+Enter");
                next.clicked().then_some(Goal::Next).or(longest.clicked().then_some(Goal::Longest))
            })
        };
        let (_, pressed) =
            egui::Sides::new().height(30.0).show(ui, |ui| widgets::caption(ui, summary), buttons);
        self.goal = pressed.inner.or(self.goal);
        let goal = self.goal.take_if(|_| is_current);
        let marked = matches.get(self.row).map(|&position| functions[position].0);
        clicked.map(|function| (function, Goal::Next)).or(marked.zip(goal))
    }
}

/// Returns whether it was clicked.
fn line(ui: &mut Ui, (function, spent): (ShownFunction, Spent), is_marked: bool, focus: &Focus) -> bool {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::CLICK);
    let (palette, name) = (palette(ui), focus.name(function));
    response.widget_info(|| WidgetInfo::selected(Role::Row, true, is_marked, format!("Found {name}")));
    if is_marked || response.hovered() {
        ui.painter().rect_filled(rect, 5, if is_marked { palette.accent_wash } else { palette.inset });
    }
    let (left, right) = rect.shrink2(vec2(10.0, 0.0)).split_left_right_at_x(rect.right() - 160.0);
    let text = widgets::elided(ui.painter(), &name, theme::BODY, palette.text, left.width() - 18.0);
    let is_cut = text.elided;
    widgets::within(ui, left, Align::Min, |ui| widgets::swatch(ui, focus.colour(function, palette)));
    ui.painter().galley(left.left_center() + vec2(18.0, -text.size().y / 2.0), text, palette.text);
    let calls = if spent.calls > 0 { Count(spent.calls).of("call") + " · " } else { String::new() };
    let figures = format!("{calls}{}", spent.time);
    ui.painter().text(right.right_center(), egui::Align2::RIGHT_CENTER, figures, theme::SMALL, palette.weak);
    if is_cut { response.on_hover_text(name) } else { response }.clicked()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closer_matches_come_first() {
        let names = ["mpi_sendrecv", "halo::send(int)", "mpi_isend", "mpi_send", "solve"].map(String::from);
        assert_eq!(matching(&names, " Send"), [3, 2, 0, 1]);
        assert_eq!(matching(&names, "int halo"), [1]);
        assert_eq!(matching(&names, ""), [0, 1, 2, 3, 4]);
        assert!(matching(&names, "wait").is_empty());
    }
}
