//! An open trace: its pages, and the time window and selection that its charts share.

use egui::{Frame, Margin, Panel, Ui};

use super::command::{Action, Command, Move, Status, ViewCommand};
use super::details::DetailsPanel;
use super::figures::{Clock, sentence};
use super::menu::command_button;
use super::open_trace::OpenTrace;
use super::profile::ProfileTable;
use super::rank_span::RankSpan;
use super::selection::{Reveal, Selection};
use super::settings::Settings;
use super::source::SourcePanel;
use super::summary::SummaryPage;
use super::theme::palette;
use super::time_window::TimeWindow;
use super::timeline::EventTimeline;
use super::widgets;
use crate::model::Nanos;

/// What every chart of a view reads, and may change.
pub struct Focus {
    pub trace: OpenTrace,
    pub window: TimeWindow,
    pub selection: Selection,
}

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Summary,
    Timeline,
}

/// What shows beneath the timeline.
#[derive(Clone, Copy, PartialEq)]
enum Drawer {
    Closed,
    Profile,
    Source,
}

pub struct View {
    focus: Focus,
    page: Page,
    drawer: Drawer,
    summary: SummaryPage,
    timeline: EventTimeline,
    profile: ProfileTable,
    details: DetailsPanel,
    source: SourcePanel,
}

impl View {
    pub fn new(trace: OpenTrace, summary_first: bool) -> Self {
        let mut window = TimeWindow::new(trace.catalog.span);
        // Where the ranks fit, rows take over in the first frame.
        window.merged = Some(RankSpan::all(trace.catalog.definitions.rank_count()));
        Self {
            page: if summary_first { Page::Summary } else { Page::Timeline },
            drawer: Drawer::Profile,
            summary: SummaryPage::default(),
            timeline: EventTimeline::new(&trace.catalog),
            profile: ProfileTable::default(),
            details: DetailsPanel::default(),
            source: SourcePanel::default(),
            focus: Focus { window, selection: Selection::default(), trace },
        }
    }

    pub fn status(&self, command: ViewCommand) -> Status {
        let charts = self.page == Page::Timeline;
        let selected = charts && self.focus.selection.call.is_some();
        let window = &self.focus.window;
        let rows = charts && window.merged.is_none();
        let (enabled, on) = match command {
            ViewCommand::Summary => (true, !charts),
            ViewCommand::Timeline => (true, charts),
            ViewCommand::Profile => (true, charts && self.drawer == Drawer::Profile),
            ViewCommand::ShowSource => (selected, selected && self.drawer == Drawer::Source),
            ViewCommand::Deselect | ViewCommand::ZoomToSelection => (selected, false),
            ViewCommand::Messages => (rows, self.timeline.links.show_messages),
            ViewCommand::Collectives => (rows, self.timeline.links.show_collectives),
            ViewCommand::UnfoldAll => (rows, self.timeline.rows.all_unfolded()),
            ViewCommand::AllRanks => {
                let applies = charts && self.timeline.can_merge();
                (applies, applies && window.shows_all_ranks())
            }
            ViewCommand::Move(how) => (charts && window.can(how), false),
            ViewCommand::Scroll(screens) => (charts && self.timeline.can_scroll(screens, window), false),
        };
        Status { enabled, on }
    }

    pub fn run(&mut self, command: ViewCommand) {
        match command {
            ViewCommand::Summary => self.page = Page::Summary,
            ViewCommand::Timeline => self.page = Page::Timeline,
            ViewCommand::Profile if self.status(command).on => self.drawer = Drawer::Closed,
            ViewCommand::Profile => (self.page, self.drawer) = (Page::Timeline, Drawer::Profile),
            ViewCommand::ShowSource => {
                self.drawer = Drawer::Source;
                self.source.return_to_line();
            }
            ViewCommand::Deselect => self.focus.selection.clear(),
            ViewCommand::Messages => self.timeline.links.show_messages ^= true,
            ViewCommand::Collectives => self.timeline.links.show_collectives ^= true,
            ViewCommand::UnfoldAll => self.timeline.rows.toggle_all(),
            ViewCommand::AllRanks => self.timeline.toggle_all_ranks(&mut self.focus.window),
            ViewCommand::ZoomToSelection => self.reveal_selection(Reveal::Zoom),
            ViewCommand::Move(how) => self.focus.window.make(how),
            ViewCommand::Scroll(screens) => self.timeline.scroll(screens, &mut self.focus.window),
        }
    }

    fn reveal_selection(&mut self, reveal: Reveal) {
        let (Some(call), window) = (self.focus.selection.call, &mut self.focus.window) else { return };
        match reveal {
            Reveal::Stay => return,
            Reveal::Pan if window.span().clip(call.span).is_empty() => {
                window.go_to(window.centred_on(call.span.start))
            }
            Reveal::Pan if window.merged.is_some() => window.remember(),
            Reveal::Pan => {}
            Reveal::Zoom => window.frame(call.span),
        }
        if window.merged.take().is_some() {
            self.timeline.rows.reset_height();
        }
        self.page = Page::Timeline;
        self.timeline.rows.reveal(call.thread);
    }

    pub fn show(&mut self, ui: &mut Ui, settings: &Settings, actions: &mut Vec<Action>) {
        if let Some((_, reveal)) = self.focus.selection.newly_found() {
            self.reveal_selection(reveal);
        }
        if self.drawer == Drawer::Source && self.focus.selection.call.is_none() {
            self.drawer = Drawer::Profile;
        }
        let shown = |window: &TimeWindow| (window.span(), window.merged);
        let before = shown(&self.focus.window);

        Panel::top("toolbar")
            .frame(widgets::bar_frame(palette(ui).surface))
            .show(ui, |ui| self.toolbar(ui, actions));
        if self.focus.trace.fault().is_some_and(|fault| widgets::banner(ui, &sentence(fault), "Reload")) {
            actions.push(Action::Run(Command::Reload));
        }
        match self.page {
            Page::Summary => self.summary.show(ui, &mut self.focus, settings, actions),
            Page::Timeline => self.charts(ui, settings, actions),
        }
        // Whatever was laid out before the window moved shows the old one.
        if shown(&self.focus.window) != before {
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
                self.button(ui, "Profile", ViewCommand::Profile, actions);
                self.button(ui, "Collectives", ViewCommand::Collectives, actions);
                self.button(ui, "Messages", ViewCommand::Messages, actions);
                let span = self.focus.window.span();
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
        let spare = (room.y - self.timeline.full_height()).min(room.y * 0.55);
        if let Some(call) = self.focus.selection.call {
            Panel::right(("details", size_class))
                .frame(surface)
                .default_size((room.x * 0.22).clamp(290.0, 400.0))
                .size_range(250.0..=(room.x * 0.45).max(250.0))
                .show(ui, |ui| self.details.show(ui, call, &mut self.focus, actions));
        }
        let drawer = |name: &'static str, height: f32| {
            Panel::bottom((name, size_class))
                .resizable(true)
                .default_size(height.max(spare))
                .size_range(110.0..=(room.y * 0.7).max(110.0))
        };
        match (self.drawer, self.focus.selection.call) {
            (Drawer::Source, Some(call)) => {
                let mappings = &settings.source_mappings;
                drawer("source", room.y * 0.42)
                    .frame(surface)
                    .show(ui, |ui| self.source.show(ui, call.site, &self.focus.trace, mappings, actions));
            }
            (Drawer::Profile, _) => {
                drawer("profile", (room.y * 0.3).min(420.0))
                    .frame(surface.inner_margin(Margin { left: 10, right: 10, top: 4, bottom: 0 }))
                    .show(ui, |ui| self.profile.show(ui, &mut self.focus));
            }
            _ => {}
        }
        egui::CentralPanel::no_frame().frame(surface).show(ui, |ui| self.timeline.show(ui, &mut self.focus));
    }
}
