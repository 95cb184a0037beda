//! An open trace: its pages, its charts, and the run that it is compared with.

use egui::{Align, Layout as Flow, Panel, Ui};

use super::charts::{ChartKind, OpenChart};
use super::command::{Action, Command, Status, ViewCommand};
use super::comparing::{self, Comparing};
use super::dialogs::Dialogs;
use super::figures::sentence;
use super::open_trace::OpenTrace;
use super::panel_sizes::{Edge, PanelSizes};
use super::remembered::Remembered;
use super::settings::{Layout, Settings};
use super::side::Side;
use super::summary::SummaryPage;
use super::theme::palette;
use super::{chips, toolbar, widgets};
use crate::query::Choices;

const SCOPE_BAR: f32 = 36.0;

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Summary,
    Timeline,
}

pub struct View {
    /// Run A, when there is a comparison.
    side: Side,
    comparing: Option<Comparing>,
    page: Page,
    summary: SummaryPage,
    /// The charts beneath the timeline, from the left.
    profiles: Vec<OpenChart>,
    /// The source lies over them.
    shows_source: bool,
    sizes: PanelSizes,
    dialogs: Dialogs,
    remembered: Remembered,
}

impl View {
    pub fn new(trace: OpenTrace, settings: &Settings) -> Self {
        let charts = settings.layout.charts.iter().filter_map(OpenChart::restore);
        let (strips, profiles) = charts.partition(|open| open.kind.is_on_time_axis());
        let mut view = Self {
            side: Side::new(trace),
            comparing: None,
            page: if settings.show_summary { Page::Summary } else { Page::Timeline },
            summary: SummaryPage::default(),
            profiles,
            shows_source: false,
            sizes: settings.layout.sizes.clone(),
            dialogs: Dialogs::default(),
            remembered: Remembered::default(),
        };
        view.side.strips = strips;
        view.remember(settings);
        view
    }

    pub fn trace(&self) -> &OpenTrace {
        &self.side.focus.trace
    }

    /// Starts to compare with `rival`, or stops.
    pub fn compare(&mut self, rival: Option<OpenTrace>) {
        if rival.is_none() {
            self.side.focus.window.set_whole(self.side.focus.trace.catalog.span);
        }
        self.comparing = rival.map(|rival| Comparing::new(&mut self.side, rival));
        self.profiles = self.profiles.iter().map(OpenChart::twin).collect();
        self.page = Page::Timeline;
    }

    fn active(&self) -> &Side {
        self.comparing.as_ref().filter(|b| b.is_active).map_or(&self.side, |b| &b.side)
    }

    fn active_mut(&mut self) -> &mut Side {
        self.comparing.as_mut().filter(|b| b.is_active).map_or(&mut self.side, |b| &mut b.side)
    }

    fn sides(&mut self) -> impl Iterator<Item = &mut Side> {
        std::iter::once(&mut self.side).chain(self.comparing.as_mut().map(|b| &mut b.side))
    }

    pub fn status(&self, command: ViewCommand) -> Status {
        let charts = self.page == Page::Timeline;
        let (enabled, on) = match command {
            ViewCommand::Summary => (true, !charts),
            ViewCommand::Timeline => (true, charts),
            ViewCommand::Chart(kind) => {
                let is_open = self.profiles.iter().chain(&self.side.strips).any(|open| open.kind == kind);
                (true, charts && is_open && (kind.is_on_time_axis() || !self.shows_source))
            }
            ViewCommand::ShowSource => {
                (charts && self.active().focus.selection.site().is_some(), charts && self.shows_source)
            }
            ViewCommand::HideSource => (self.shows_source, false),
            ViewCommand::Digits { more } => {
                let applies = self.profiles.iter().any(|open| open.chart.can_change_digits(more));
                (charts && !self.shows_source && applies, false)
            }
            ViewCommand::Dialog(_) | ViewCommand::OpenChart(_) => (true, false),
            ViewCommand::Link => {
                (self.comparing.is_some(), self.comparing.as_ref().is_some_and(Comparing::is_linked))
            }
            ViewCommand::EndComparison => (self.comparing.is_some(), false),
            _ => {
                let status = self.active().status(command);
                (charts && status.enabled, status.on)
            }
        };
        Status { enabled, on }
    }

    pub fn run(&mut self, command: ViewCommand) {
        match command {
            ViewCommand::Summary => self.page = Page::Summary,
            ViewCommand::Timeline => self.page = Page::Timeline,
            ViewCommand::Chart(kind) => self.set_chart(kind, !self.status(command).on),
            ViewCommand::OpenChart(kind) => self.set_chart(kind, true),
            ViewCommand::ShowSource => {
                self.shows_source = true;
                self.active_mut().source.return_to_line();
            }
            ViewCommand::HideSource => self.shows_source = false,
            ViewCommand::Digits { more } => {
                self.profiles.iter_mut().for_each(|open| open.chart.change_digits(more))
            }
            ViewCommand::Dialog(kind) => {
                self.page = Page::Timeline;
                self.dialogs.open(kind, &self.side.focus);
            }
            ViewCommand::Link => self.comparing.iter_mut().for_each(|b| b.toggle_link(&self.side.focus)),
            ViewCommand::EndComparison => self.compare(None),
            ViewCommand::MajorGroups => {
                let were_major = self.status(command).on;
                let all: Vec<_> =
                    self.sides().map(|side| side.focus.trace.catalog.definitions.clone()).collect();
                self.side.focus.choose(|Choices { functions, .. }| match were_major {
                    true => functions.collapsed.clear(),
                    false => all.iter().for_each(|definitions| functions.collapse_all(definitions)),
                });
            }
            _ => self.active_mut().run(command),
        }
        self.keep_in_step();
    }

    fn set_chart(&mut self, kind: ChartKind, is_open: bool) {
        let toggle = |charts: &mut Vec<OpenChart>| {
            if !is_open {
                charts.retain(|open| open.kind != kind);
            } else if charts.iter().all(|open| open.kind != kind) {
                charts.push(OpenChart::new(kind));
            }
        };
        if kind.is_on_time_axis() {
            self.sides().for_each(|side| toggle(&mut side.strips));
        } else {
            toggle(&mut self.profiles);
            self.shows_source = false;
        }
        self.page = Page::Timeline;
    }

    fn keep_in_step(&mut self) {
        self.comparing.iter_mut().for_each(|b| b.keep_in_step(&mut self.side.focus));
    }

    fn remember(&mut self, settings: &Settings) {
        let charts = self.side.strips.iter().chain(&self.profiles).map(OpenChart::stored).collect();
        self.remembered.exchange(
            &mut self.side.focus,
            Layout { charts, sizes: self.sizes.clone() },
            settings,
        );
    }

    pub fn show(&mut self, ui: &mut Ui, settings: &Settings, actions: &mut Vec<Action>) {
        if self.sides().map(Side::follow_selection).filter(|&moved| moved).count() > 0 {
            self.page = Page::Timeline;
        }
        self.keep_in_step();
        self.shows_source &= self.active().focus.selection.site().is_some();
        let before = self.shown();

        self.bars(ui, actions);
        match self.page {
            Page::Summary => self.summary.show(ui, &mut self.side.focus, settings, actions),
            Page::Timeline => self.charts(ui, settings, actions),
        }
        self.dialogs.show(ui, &mut self.side.focus, self.comparing.as_ref().map(|b| &b.side.focus.trace));
        self.keep_in_step();
        // Not at each step of a drag.
        if !ui.input(|input| input.pointer.any_down()) {
            self.remember(settings);
        }
        self.trace().workers.scans.show_progress(ui);
        self.sides().for_each(|side| actions.append(&mut side.focus.actions));
        // Whatever was laid out before a change shows the old state.
        if self.shown() != before {
            ui.ctx().request_repaint();
        }
    }

    fn shown(&self) -> impl PartialEq + use<> {
        let focus = &self.active().focus;
        (
            focus.window.span(),
            focus.window.merged,
            focus.scope.clone(),
            focus.trace.clone(),
            focus.selection.get().cloned(),
        )
    }

    fn bars(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let window = self.active().focus.window.span();
        bar("toolbar", ui).show(ui, |ui| toolbar::commands(ui, self, window, actions));
        if self.page == Page::Timeline && self.comparing.is_some() {
            self.scope_bar(ui);
        }
        let fault =
            self.sides().find_map(|side| Some((side.focus.trace.fault()?, side.focus.trace.is_remote())));
        let remedy = |is_remote| if is_remote { "Reconnect" } else { "Reload" };
        if fault.is_some_and(|(fault, is_remote)| widgets::banner(ui, &sentence(fault), remedy(is_remote))) {
            actions.push(Action::Run(Command::Reload));
        }
    }

    fn scope_bar(&mut self, ui: &mut Ui) {
        let chips = chips::of(&self.side.focus.scope.choices);
        if chips.is_empty() && self.comparing.is_none() {
            return;
        }
        bar("scope", ui).exact_size(SCOPE_BAR).show(ui, |ui| {
            ui.with_layout(Flow::right_to_left(Align::Center), |ui| {
                ui.spacing_mut().item_spacing.x = 3.0;
                self.comparing.iter_mut().for_each(|b| b.controls(ui));
                let left = Flow::left_to_right(Align::Center);
                ui.with_layout(left, |ui| chips::show(ui, &chips, &mut self.side.focus));
            });
        });
    }

    fn charts(&mut self, ui: &mut Ui, settings: &Settings, actions: &mut Vec<Action>) {
        let of_profiles: usize = self.profiles.iter().map(|open| open.kind.budget()).sum();
        let budgets = self
            .sides()
            .filter(|side| side.focus.trace.is_remote())
            .map(|side| side.budget() + of_profiles)
            .sum();
        self.sides().for_each(|side| side.focus.trace.share_link_among(budgets));
        let (room, mut sizes) = (ui.available_size(), std::mem::take(&mut self.sizes));
        if self.active().focus.selection.get().is_some() {
            let width = (room.x * 0.22).clamp(290.0, 400.0);
            sizes.show(ui, ("details", Edge::Right), width, 250.0..=room.x * 0.45, |ui, _| {
                self.active_mut().show_details(ui)
            });
        }
        // A few ranks leave height over, which the drawer can use.
        let needed = self.sides().map(|side| side.full_height()).sum::<f32>() + SCOPE_BAR;
        let (spare, limits) = ((room.y - needed).min(room.y * 0.55), 110.0..=room.y * 0.8);
        if self.shows_source {
            sizes.show(ui, ("source", Edge::Bottom), spare.max(room.y * 0.42), limits, |ui, _| {
                self.active_mut().show_source(ui, settings, actions)
            });
        } else if !self.profiles.is_empty() {
            // A table of functions alone needs less than a matrix does.
            let (name, height) = if self.profiles.iter().all(|open| open.kind == ChartKind::Functions) {
                ("table", (room.y * 0.34).min(420.0))
            } else {
                ("profiles", (room.y * 0.46).min(560.0))
            };
            sizes.show(ui, (name, Edge::Bottom), height.max(spare), limits, |ui, sizes| {
                self.show_profiles(ui, sizes)
            });
        }
        if self.comparing.is_none() {
            // It takes its room from the timeline alone, so that a cell stays under the click that highlights it.
            self.scope_bar(ui);
        }
        self.show_timelines(ui, &mut sizes);
        self.sizes = sizes;
    }

    fn show_profiles(&mut self, ui: &mut Ui, sizes: &mut PanelSizes) {
        if let Some(b) = self.comparing.as_mut().filter(|_| is_pressed(ui)) {
            b.is_active = false;
        }
        let (count, room) = (self.profiles.len(), ui.available_width());
        let (focus, versus) = (&mut self.side.focus, self.comparing.as_ref().map(Comparing::versus));
        let Some((last, others)) = self.profiles.split_last_mut() else { return };
        for (position, open) in others.iter_mut().enumerate() {
            let (name, limits) =
                (format!("profile {position} of {count}"), 120.0..=ui.available_width() - 120.0);
            sizes.show(ui, (&name, Edge::Left), room / count as f32, limits, |ui, _| {
                open.show(ui, focus, versus)
            });
        }
        last.show(ui, focus, versus);
        if let Some((b, lead)) = self.comparing.as_mut().zip(focus.lead_in_rival.take()) {
            b.is_active = true;
            b.side.focus.follow(lead);
        }
    }

    fn show_timelines(&mut self, ui: &mut Ui, sizes: &mut PanelSizes) {
        if let Some(b) = &mut self.comparing {
            let room = ui.available_height();
            sizes.show(ui, ("run B", Edge::Bottom), room / 2.0, room * 0.2..=room * 0.8, |ui, sizes| {
                b.is_active |= is_pressed(ui);
                comparing::title(ui, "B", &b.side.focus, b.is_active);
                b.side.show_time_axis(ui, sizes);
            });
            b.is_active &= !is_pressed(ui);
            comparing::title(ui, "A", &self.side.focus, !b.is_active);
        }
        self.side.show_time_axis(ui, sizes);
    }
}

fn bar(name: &'static str, ui: &Ui) -> Panel {
    Panel::top(name).frame(widgets::bar_frame(palette(ui).surface))
}

/// Whether a button has just gone down in the room that `ui` has left.
fn is_pressed(ui: &Ui) -> bool {
    ui.input(|input| input.pointer.any_pressed()) && ui.rect_contains_pointer(ui.available_rect_before_wrap())
}
