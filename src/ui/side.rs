//! One run's share of a view: its charts on the time axis, and the panels for its selection.

use egui::{Frame, Ui};

use super::charts::OpenChart;
use super::command::{Action, Status, ViewCommand};
use super::details::DetailsPanel;
use super::export::{Export, Format, Snapshot};
use super::focus::Focus;
use super::navigate::Navigator;
use super::open_trace::OpenTrace;
use super::panel_sizes::{Edge, PanelSizes};
use super::selection::Reveal;
use super::settings::Settings;
use super::source::SourcePanel;
use super::theme::palette;
use super::timeline::EventTimeline;
use crate::analysis::{CriticalPath, WaitShading};
use crate::query::{ScopedArrows, ScopedCollectives, Timeline};
use crate::remote::Question;

const STRIP_HEIGHT: f32 = 170.0;

pub struct Side {
    pub focus: Focus,
    pub timeline: EventTimeline,
    /// The other charts on the time axis, from the top.
    pub strips: Vec<OpenChart>,
    pub details: DetailsPanel,
    pub source: SourcePanel,
    picture_wanted: Option<Format>,
    navigator: Navigator,
}

impl Side {
    pub fn new(trace: OpenTrace) -> Self {
        Self {
            timeline: EventTimeline::new(&trace.catalog),
            strips: Vec::new(),
            picture_wanted: None,
            details: DetailsPanel::default(),
            source: SourcePanel::default(),
            navigator: Navigator::default(),
            focus: Focus::new(trace),
        }
    }

    /// For the commands that the view leaves to its active side, while the charts show.
    pub fn status(&self, command: ViewCommand) -> Status {
        let (window, selection) = (&self.focus.window, &self.focus.selection);
        let rows = window.merged.is_none();
        let (enabled, on) = match command {
            ViewCommand::Deselect => (
                selection.get().is_some()
                    || selection.site().is_some()
                    || self.focus.diagnosing.why.is_some()
                    || self.is_highlighted()
                    || self.timeline.measure.is_shown(),
                false,
            ),
            ViewCommand::ZoomToSelection => (selection.get().is_some(), false),
            ViewCommand::Navigate(how) => (self.navigator.can(how, &self.focus), false),
            ViewCommand::Messages => (rows, self.timeline.links.show_messages),
            ViewCommand::Collectives => (rows, self.timeline.links.show_collectives),
            ViewCommand::Waits => {
                // A row of several ranks is not shaded.
                let applies = self.focus.scope.processes.groups.iter().any(|group| group.ranks.len() == 1);
                (rows && applies, self.timeline.overlays.show_waits)
            }
            ViewCommand::CriticalPath => (true, self.timeline.overlays.show_path),
            ViewCommand::UnfoldAll => {
                (rows && self.timeline.rows.can_unfold(), self.timeline.rows.all_unfolded())
            }
            ViewCommand::AllRanks => {
                let applies = self.timeline.can_merge();
                (applies, applies && window.shows_all_ranks())
            }
            ViewCommand::Move(how) => (window.can(how), false),
            ViewCommand::Scroll(screens) => (self.timeline.can_scroll(screens, window), false),
            ViewCommand::SaveTimeline(_) => (true, false),
            ViewCommand::MajorGroups => (true, self.shows_major_groups()),
            _ => (false, false),
        };
        Status { enabled, on }
    }

    pub fn run(&mut self, command: ViewCommand) {
        match command {
            ViewCommand::Deselect => {
                self.focus.selection.clear();
                self.focus.diagnosing.why = None;
                self.timeline.measure.clear();
                self.focus.choose(|choices| choices.highlight.clear());
            }
            ViewCommand::Messages => self.timeline.links.show_messages ^= true,
            ViewCommand::Collectives => self.timeline.links.show_collectives ^= true,
            ViewCommand::Waits => self.timeline.overlays.show_waits ^= true,
            ViewCommand::CriticalPath => self.timeline.overlays.show_path ^= true,
            ViewCommand::UnfoldAll => self.timeline.rows.toggle_all(),
            ViewCommand::AllRanks => self.timeline.toggle_all_ranks(&mut self.focus.window),
            ViewCommand::ZoomToSelection => self.reveal_selection(Reveal::Zoom),
            ViewCommand::Navigate(how) => self.navigator.run(how, &mut self.focus),
            ViewCommand::Move(how) => self.focus.window.make(how),
            ViewCommand::Scroll(screens) => self.timeline.scroll(screens, &mut self.focus.window),
            ViewCommand::SaveTimeline(format) => self.picture_wanted = Some(format),
            _ => {}
        }
    }

    fn shows_major_groups(&self) -> bool {
        self.focus.scope.functions.groups.iter().all(|group| group.collapsed)
    }

    fn is_highlighted(&self) -> bool {
        !self.focus.scope.choices.highlight.is_empty()
    }

    /// Takes in a finished search. Returns whether the timeline moved to what it found.
    pub fn follow_selection(&mut self) -> bool {
        let reveal = self.focus.selection.newly_found().map_or(Reveal::Stay, |(_, reveal)| reveal);
        self.reveal_selection(reveal);
        reveal != Reveal::Stay
    }

    fn reveal_selection(&mut self, reveal: Reveal) {
        let (Some(outline), window) = (self.focus.selection.outline(), &mut self.focus.window) else {
            return;
        };
        let (span, view) = (outline.span, window.span());
        match reveal {
            Reveal::Stay => return,
            Reveal::Pan if view.clip(span).is_empty() && !view.contains(span.start) => {
                window.go_to(window.centred_on(span.start))
            }
            Reveal::Pan if window.merged.is_some() => window.remember(),
            Reveal::Pan => {}
            Reveal::Zoom => window.frame(span),
        }
        let Some(thread) = outline.thread else { return };
        if window.merged.take().is_some() {
            self.timeline.rows.reset_height();
        }
        self.timeline.rows.reveal(thread);
    }

    /// The most that the charts on the time axis have a use for.
    pub fn full_height(&self) -> f32 {
        self.timeline.full_height() + STRIP_HEIGHT * self.strips.len() as f32
    }

    /// What the charts on the time axis may take of a link for a move.
    pub fn budget(&self) -> usize {
        let (overlays, kinds_of_links) =
            (&self.timeline.overlays, 1 + usize::from(self.focus.scope.tag.is_some()));
        Timeline::BUDGET
            + kinds_of_links * (ScopedArrows::BUDGET + ScopedCollectives::BUDGET)
            + usize::from(overlays.show_waits) * WaitShading::BUDGET
            + usize::from(overlays.show_path) * CriticalPath::BUDGET
            + self.strips.iter().map(|open| open.kind.budget()).sum::<usize>()
    }

    pub fn show_details(&mut self, ui: &mut Ui) {
        self.details.show(ui, &mut self.focus, &mut self.source.wrapper);
    }

    pub fn show_source(&mut self, ui: &mut Ui, settings: &Settings, actions: &mut Vec<Action>) {
        if let Some(site) = self.focus.selection.site() {
            self.source.show(ui, site, &mut self.focus, &settings.source_mappings, actions);
        }
    }

    pub fn show_time_axis(&mut self, ui: &mut Ui, sizes: &mut PanelSizes) {
        self.navigator.show(ui, &mut self.focus);
        let (room, count) = (ui.available_height(), self.strips.len());
        let share = room / (count as f32 + 1.4);
        for (position, strip) in self.strips.iter_mut().enumerate().rev() {
            let (name, limits) = (format!("strip {position} of {count}"), share.min(90.0)..=room * 0.7);
            sizes.show(ui, (&name, Edge::Bottom), share.min(STRIP_HEIGHT), limits, |ui, _| {
                strip.show(ui, &mut self.focus, None)
            });
        }
        egui::CentralPanel::no_frame().frame(Frame::new().fill(palette(ui).surface)).show(ui, |ui| {
            let (area, wanted) = (ui.available_rect_before_wrap(), self.picture_wanted.take());
            let snapshot =
                Snapshot::take(ui, area, wanted.is_some(), |ui| self.timeline.show(ui, &mut self.focus));
            if let Some((snapshot, format)) = snapshot.zip(wanted) {
                self.focus.save("timeline", Export::Picture(snapshot, format));
            }
        });
    }
}
