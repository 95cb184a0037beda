//! An open trace: its pages, and the time window and selection that its charts share.

use egui::{Frame, Panel, Ui};

use super::charts::{ChartKind, OpenChart};
use super::command::{Action, Command, Move, Status, ViewCommand};
use super::figures::{Clock, sentence};
use super::menu::command_button;
use super::open_trace::OpenTrace;
use super::settings::Settings;
use super::side::Side;
use super::summary::SummaryPage;
use super::theme::palette;
use super::widgets;
use crate::model::Nanos;

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Summary,
    Timeline,
}

pub struct View {
    side: Side,
    page: Page,
    summary: SummaryPage,
    /// The charts beneath the timeline, from the left.
    profiles: Vec<OpenChart>,
    /// The source lies over them.
    shows_source: bool,
}

impl View {
    pub fn new(trace: OpenTrace, summary_first: bool) -> Self {
        Self {
            side: Side::new(trace),
            page: if summary_first { Page::Summary } else { Page::Timeline },
            summary: SummaryPage::default(),
            profiles: vec![OpenChart::new(ChartKind::Functions)],
            shows_source: false,
        }
    }

    pub fn status(&self, command: ViewCommand) -> Status {
        let charts = self.page == Page::Timeline;
        let (enabled, on) = match command {
            ViewCommand::Summary => (true, !charts),
            ViewCommand::Timeline => (true, charts),
            ViewCommand::HideSource => (self.shows_source, false),
            ViewCommand::Chart(kind) => {
                let is_open = self.profiles.iter().chain(&self.side.strips).any(|open| open.kind == kind);
                (true, charts && is_open && (kind.is_on_time_axis() || !self.shows_source))
            }
            ViewCommand::ShowSource => {
                (charts && self.side.focus.selection.site().is_some(), charts && self.shows_source)
            }
            _ => {
                let status = self.side.status(command);
                (charts && status.enabled, status.on)
            }
        };
        Status { enabled, on }
    }

    pub fn run(&mut self, command: ViewCommand) {
        match command {
            ViewCommand::Summary => self.page = Page::Summary,
            ViewCommand::Timeline => self.page = Page::Timeline,
            ViewCommand::Chart(kind) => {
                let was_on = self.status(command).on;
                let charts = if kind.is_on_time_axis() { &mut self.side.strips } else { &mut self.profiles };
                if was_on {
                    charts.retain(|open| open.kind != kind);
                } else if charts.iter().all(|open| open.kind != kind) {
                    charts.push(OpenChart::new(kind));
                }
                self.page = Page::Timeline;
                self.shows_source &= kind.is_on_time_axis();
            }
            ViewCommand::HideSource => self.shows_source = false,
            ViewCommand::ShowSource => {
                self.shows_source = true;
                self.side.source.return_to_line();
            }
            _ => self.side.run(command),
        }
    }

    pub fn show(&mut self, ui: &mut Ui, settings: &Settings, actions: &mut Vec<Action>) {
        if self.side.follow_selection() {
            self.page = Page::Timeline;
        }
        self.shows_source &= self.side.focus.selection.site().is_some();
        let shown =
            |side: &Side| (side.focus.window.span(), side.focus.window.merged, side.focus.scope.clone());
        let before = shown(&self.side);

        Panel::top("toolbar")
            .frame(widgets::bar_frame(palette(ui).surface))
            .show(ui, |ui| self.toolbar(ui, actions));
        if self.side.focus.trace.fault().is_some_and(|fault| widgets::banner(ui, &sentence(fault), "Reload"))
        {
            actions.push(Action::Run(Command::Reload));
        }
        let scans = self.side.focus.trace.workers.scans.clone();
        scans.show_cancelled(ui);
        match self.page {
            Page::Summary => self.summary.show(ui, &mut self.side.focus, settings, actions),
            Page::Timeline => self.charts(ui, settings, actions),
        }
        scans.show_progress(ui);
        actions.append(&mut self.side.focus.actions);
        // Whatever was laid out before the window moved shows the old one.
        if shown(&self.side) != before {
            ui.ctx().request_repaint();
        }
    }

    fn button(&self, ui: &mut Ui, text: &str, command: ViewCommand, actions: &mut Vec<Action>) {
        command_button(ui, text, Command::View(command), self.status(command), actions);
    }

    fn toolbar(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            ui.set_min_height(26.0);
            ui.spacing_mut().item_spacing.x = 3.0;
            self.button(ui, "Summary", ViewCommand::Summary, actions);
            self.button(ui, "Timeline", ViewCommand::Timeline, actions);
            if self.page == Page::Summary {
                return;
            }
            ui.add(egui::Separator::default().spacing(14.0).shrink(4.0));
            for (text, how) in
                [("Back", Move::Back), ("Whole run", Move::Reset), ("−", Move::ZoomOut), ("+", Move::ZoomIn)]
            {
                self.button(ui, text, ViewCommand::Move(how), actions);
            }
            if self.status(ViewCommand::AllRanks).enabled {
                self.button(ui, "All ranks", ViewCommand::AllRanks, actions);
            }
            ui.add_space(8.0);
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                self.button(ui, "Profile", ViewCommand::Chart(ChartKind::Functions), actions);
                self.button(ui, "Collectives", ViewCommand::Collectives, actions);
                self.button(ui, "Messages", ViewCommand::Messages, actions);
                let span = self.side.focus.window.span();
                let clock = Clock::new(span, Nanos(span.length().0 / 1000));
                let text = format!(
                    "Showing {}, from {} to {}",
                    span.length(),
                    clock.print(span.start),
                    clock.print(span.end)
                );
                widgets::within(ui, ui.available_rect_before_wrap(), egui::Align::Min, |ui| ui.weak(text));
            });
        });
    }

    fn charts(&mut self, ui: &mut Ui, settings: &Settings, actions: &mut Vec<Action>) {
        let (room, surface) = (ui.available_size(), Frame::new().fill(palette(ui).surface));
        // Panels keep the size that they are dragged to, but start afresh in a window of quite another size.
        let size_class = (room.y / 250.0) as u32;
        // A few ranks leave height over, which the drawer can use.
        let spare = (room.y - self.side.full_height()).min(room.y * 0.55);
        if self.side.focus.selection.get().is_some() {
            Panel::right(("details", size_class))
                .frame(surface)
                .default_size((room.x * 0.22).clamp(290.0, 400.0))
                .size_range(250.0..=(room.x * 0.45).max(250.0))
                .show(ui, |ui| self.side.show_details(ui));
        }
        let drawer = |name: (&'static str, usize), height: f32| {
            Panel::bottom((name, size_class))
                .resizable(true)
                .frame(surface)
                .default_size(height.max(spare))
                .size_range(110.0..=(room.y * 0.8).max(110.0))
        };
        if self.shows_source {
            let Side { focus, source, .. } = &mut self.side;
            drawer(("source", 0), room.y * 0.42).show(ui, |ui| {
                if let Some(site) = focus.selection.site() {
                    source.show(ui, site, &focus.trace, &settings.source_mappings, actions);
                }
            });
        } else if !self.profiles.is_empty() {
            // A table of functions alone needs less than a matrix does.
            let is_table = self.profiles.iter().all(|open| open.kind == ChartKind::Functions);
            let height = if is_table { (room.y * 0.34).min(420.0) } else { (room.y * 0.46).min(560.0) };
            drawer(("profiles", is_table.into()), height).show(ui, |ui| self.show_profiles(ui));
        }
        self.side.show_time_axis(ui);
    }

    fn show_profiles(&mut self, ui: &mut Ui) {
        let (count, room) = (self.profiles.len(), ui.available_width());
        let focus = &mut self.side.focus;
        let Some((last, others)) = self.profiles.split_last_mut() else { return };
        for open in others {
            Panel::left(("profile", open.kind as u8, count, (room / 200.0) as u32))
                .frame(Frame::new())
                .default_size(room / count as f32)
                .size_range(120.0..=room * 0.8)
                .show(ui, |ui| open.show(ui, focus, None));
        }
        egui::CentralPanel::no_frame().show(ui, |ui| last.show(ui, focus, None));
    }
}
