//! Run B of a view that compares, and what keeps it in step with run A.

use egui::{RichText, Ui};

use super::charts::{OpenChart, Versus};
use super::command::{Command, Status, ViewCommand};
use super::figures::file_name;
use super::focus::Focus;
use super::menu::command_button;
use super::open_trace::OpenTrace;
use super::side::Side;
use super::theme::{self, palette};
use super::time_window::shifted;
use super::toolbar::window_text;
use super::widgets;
use crate::model::{Nanos, TimeSpan};
use crate::query::{Choices, Comparison};

pub struct Comparing {
    pub side: Side,
    /// Keys, details and source are B's.
    pub is_active: bool,
    shown: Comparison,
    /// While the timelines are linked, how much later B's window starts than A's.
    offset: Option<Nanos>,
    /// As they were when last brought in step, to tell which side has changed.
    windows: [TimeSpan; 2],
    choices: Choices,
}

impl Comparing {
    /// Two runs start linked, on one scale. Two windows of one run start free, to be moved apart.
    pub fn new(a: &mut Side, trace: OpenTrace) -> Self {
        let is_same_run = std::sync::Arc::ptr_eq(&trace.catalog, &a.focus.trace.catalog);
        let mut side = Side::new(trace);
        // One progress bar and one Cancel serve both.
        side.focus.trace.workers = a.focus.trace.workers.clone();
        let both = a.focus.trace.catalog.span.hull(side.focus.trace.catalog.span);
        a.focus.window.set_whole(both);
        side.focus.window.set_whole(both);
        side.focus.window.follow(&a.focus.window, Nanos::ZERO);
        side.focus.choose(|choices| *choices = a.focus.scope.choices.clone());
        side.strips = a.strips.iter().map(OpenChart::twin).collect();
        Self {
            windows: [a.focus.window.span(), side.focus.window.span()],
            choices: a.focus.scope.choices.clone(),
            is_active: false,
            shown: Comparison::default(),
            offset: (!is_same_run).then_some(Nanos::ZERO),
            side,
        }
    }

    pub fn versus(&self) -> Versus<'_> {
        Versus { other: &self.side.focus, shown: self.shown }
    }

    pub fn is_linked(&self) -> bool {
        self.offset.is_some()
    }

    pub fn toggle_link(&mut self, a: &Focus) {
        let (span, window) = (a.window.span(), &mut self.side.focus.window);
        let offset = window.span().start - span.start;
        self.offset = self.offset.is_none().then_some(offset);
        if self.offset.is_some() {
            window.go_to(shifted(span, offset));
        }
        self.windows = [span, window.span()];
    }

    pub fn keep_in_step(&mut self, a: &mut Focus) {
        let b = &mut self.side.focus;
        match self.offset {
            Some(offset) if a.window.span() != self.windows[0] => b.window.follow(&a.window, offset),
            Some(offset) if b.window.span() != self.windows[1] => {
                a.window.follow(&b.window, Nanos::ZERO - offset)
            }
            _ => {}
        }
        self.windows = [a.window.span(), b.window.span()];
        let changed = [&a.scope, &b.scope].into_iter().find(|scope| scope.choices != self.choices).cloned();
        if let Some(changed) = changed {
            self.choices = changed.choices.clone();
            a.choose(|choices| *choices = self.choices.clone());
            b.choose(|choices| *choices = self.choices.clone());
        }
        if a.trace.own_colours() != b.trace.own_colours() {
            b.trace.recolour(a.trace.own_colours(), &b.scope);
        }
    }

    pub fn controls(&mut self, ui: &mut Ui) {
        let actions = &mut self.side.focus.actions;
        let button = |ui: &mut Ui, text, command, on, actions: &mut _| {
            command_button(ui, text, Command::View(command), Status { enabled: true, on }, actions)
        };
        button(ui, "End comparison", ViewCommand::EndComparison, false, actions);
        button(ui, "Link timelines", ViewCommand::Link, self.offset.is_some(), actions);
        ui.add_space(8.0);
        for comparison in Comparison::ALL.into_iter().rev() {
            let choice = ui.selectable_value(&mut self.shown, comparison, comparison.label());
            choice.accessible_name(format!("Profiles show {}", comparison.label()));
        }
        ui.weak("Profiles show");
    }
}

/// The line above a run's timeline.
pub fn title(ui: &mut Ui, letter: &str, focus: &Focus, is_active: bool) {
    let (palette, catalog) = (palette(ui), &focus.trace.catalog);
    let fill = if is_active { palette.accent_wash } else { palette.backdrop };
    let frame = egui::Frame::new().fill(fill).inner_margin(egui::Margin::symmetric(12, 0));
    egui::Panel::top(("run", letter)).frame(frame).exact_size(24.0).show(ui, |ui| {
        widgets::within(ui, ui.max_rect(), egui::Align::Min, |ui| {
            ui.label(
                RichText::new(format!("{letter}: {}", file_name(&catalog.path))).font(theme::bold(12.0)),
            );
            // Runs of one program often differ in nothing else.
            widgets::caption(ui, format!("in {}", file_name(catalog.path.parent().unwrap_or(&catalog.path))));
            widgets::caption(
                ui,
                format!(
                    "· Run time {} · Showing {}",
                    catalog.span.length(),
                    window_text(focus.window.span())
                ),
            );
        });
    });
}
