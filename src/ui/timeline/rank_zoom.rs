//! Moving between all ranks merged into bands and a few of them as rows. Here and in [`BandRows`], a rank stands for
//! whatever the process groups are.

use std::ops::Range;

use egui::{Rect, Ui};

use super::band_rows::BandRows;
use super::{EventTimeline, WHEEL_PAUSE, gutter, wheel_factor};
use crate::ui::focus::Focus;
use crate::ui::rank_span::RankSpan;
use crate::ui::time_window::TimeWindow;

impl EventTimeline {
    fn all_ranks(&self) -> RankSpan {
        RankSpan::all(self.rows.list.group_count())
    }

    /// Starts afresh with other process groups: in bands, if there are now too many where there were not.
    pub(super) fn follow_groups(&mut self, focus: &mut Focus) {
        let had_chosen_rows = focus.window.merged.is_none() && self.can_merge();
        if self.rows.follow(&focus.scope) {
            self.merged = Default::default();
            focus.window.merged = (!had_chosen_rows).then(|| self.all_ranks());
        }
    }

    /// Whether there are too many ranks for each to have a row on the screen.
    pub fn can_merge(&self) -> bool {
        self.rows.is_placed() && !self.rows.would_fit(self.all_ranks().ranks())
    }

    pub fn toggle_all_ranks(&mut self, window: &mut TimeWindow) {
        window.remember();
        window.merged = (!window.shows_all_ranks()).then(|| self.all_ranks());
        self.rows.reset_height();
    }

    pub fn can_scroll(&self, screens: f32, window: &TimeWindow) -> bool {
        window.merged.map_or(self.rows.can_scroll(screens), |span| span.scrolled_by(screens) != span)
    }

    pub fn scroll(&mut self, screens: f32, window: &mut TimeWindow) {
        match &mut window.merged {
            Some(span) => *span = span.scrolled_by(screens),
            None => self.rows.scroll_screens(screens),
        }
    }

    pub(super) fn zoom_to_ranks(&self, ranks: Range<u32>, window: &mut TimeWindow) {
        window.merged = Some(self.all_ranks().around(ranks, self.rows.usual_screenful()));
    }

    /// Lets rows take over once the ranks fit. Until then, returns where the bands lie.
    pub(super) fn place_bands(&mut self, plot: Rect, window: &mut TimeWindow) -> Option<BandRows> {
        // Back may have led to a view of other process groups.
        let all = self.all_ranks();
        let ranks =
            window.merged.insert(Some(window.merged?).filter(|it| it.is_within(all)).unwrap_or(all)).ranks();
        if self.rows.would_fit(ranks.clone()) {
            self.rows.frame(ranks);
            window.merged = None;
            return None;
        }
        Some(BandRows::new(plot, ranks, self.rows.list.group_count()))
    }

    /// The wheel zooms over the numbers of bands and scrolls over the names of rows. A zoom that reaches the
    /// rows goes on until the wheel rests, or it would scroll away from what it has just found.
    pub(super) fn wheel_over_names(&mut self, ui: &Ui, names: Rect, window: &mut TimeWindow) {
        let Some(pointer) = ui.ctx().pointer_hover_pos().filter(|_| ui.rect_contains_pointer(names)) else {
            return;
        };
        let (factor, wheel, pinched, now) = ui.input(|input| {
            (wheel_factor(input), input.smooth_scroll_delta().y, input.zoom_delta() != 1.0, input.time)
        });
        if factor == 1.0 {
            return;
        }
        let under_way = self.rank_wheel.filter(|(_, last)| now - last <= WHEEL_PAUSE).map(|(span, _)| span);
        let from_rows =
            (pinched && self.can_merge()).then(|| self.all_ranks().around(self.rows.visible_groups(), 1));
        let Some(span) = window.merged.or(under_way).or(from_rows) else {
            return self.scroll(-wheel / names.height(), window);
        };
        if under_way.is_none() {
            window.remember();
        }
        let anchor = (pointer.y - names.top()) / names.height();
        let span = span.zoomed(factor, anchor.into(), self.rows.usual_screenful());
        (window.merged, self.rank_wheel) = (Some(span), Some((span, now)));
    }

    pub(super) fn scroll_bar(&mut self, ui: &mut Ui, track: Rect, window: &mut TimeWindow) {
        if ui.rect_contains_pointer(track) {
            self.scroll(-ui.input(|input| input.smooth_scroll_delta().y) / track.height(), window);
        }
        let scrolled = window.merged.map_or(self.rows.scrolled(), RankSpan::scrolled);
        let Some(fraction) = scrolled.and_then(|thumb| gutter::scroll_bar(ui, track, thumb)) else { return };
        match &mut window.merged {
            Some(span) => *span = span.scrolled_to(fraction),
            None => self.rows.set_scrolled(fraction),
        }
    }
}
