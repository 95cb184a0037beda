//! The stretch of time that all charts show, the ranks that are merged, and the way back to earlier views.

use super::command::Move;
use super::rank_span::RankSpan;
use crate::model::{Nanos, Time, TimeSpan};

const SHORTEST: Nanos = Nanos(50);
const LONGEST_HISTORY: usize = 1000;

pub struct TimeWindow {
    whole: TimeSpan,
    span: TimeSpan,
    /// The ranks that the timeline shows as bands; `None` while it shows rows.
    pub merged: Option<RankSpan>,
    history: Vec<Place>,
    /// The views that Back has left, the nearest first.
    future: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub span: TimeSpan,
    pub merged: Option<RankSpan>,
}

impl Place {
    fn is_wider_than(self, other: Self) -> bool {
        let ranks = |place: Self| place.merged.map(|merged| merged.ranks().len());
        self.span.length() > other.span.length() || ranks(self) > ranks(other)
    }
}

impl TimeWindow {
    pub fn new(run: TimeSpan) -> Self {
        let whole = TimeSpan::new(run.start, run.start + run.length().max(SHORTEST));
        Self { whole, span: whole, merged: None, history: Vec::new(), future: Vec::new() }
    }

    /// Lets the window range over another stretch, such as the longer of two runs that are compared.
    pub fn set_whole(&mut self, run: TimeSpan) {
        let earlier = std::mem::replace(self, Self::new(run));
        let fit = |span| if span == earlier.whole { self.whole } else { self.fit(span) };
        let moved = |places: &[Place]| places.iter().map(|it| Place { span: fit(it.span), ..*it }).collect();
        let (history, future) = (moved(&earlier.history), moved(&earlier.future));
        *self = Self { span: fit(earlier.span), merged: earlier.merged, history, future, ..*self };
    }

    /// Shows what `leader` does, so much later, with the same way back.
    pub fn follow(&mut self, leader: &Self, offset: Nanos) {
        let mut earlier =
            self.history.iter().copied().chain([self.place()]).chain(self.future.iter().copied());
        // Which ranks are merged is each run's own affair.
        let mut own = |place: &Place| {
            let span = self.fit(shifted(place.span, offset));
            earlier.next().filter(|it| it.span == span).unwrap_or(Place { span, merged: self.merged })
        };
        let history = leader.history.iter().map(&mut own).collect();
        let span = own(&leader.place()).span;
        let future = leader.future.iter().map(own).collect();
        *self = Self { span, history, future, ..*self };
    }

    pub fn span(&self) -> TimeSpan {
        self.span
    }

    pub fn whole(&self) -> TimeSpan {
        self.whole
    }

    pub fn is_whole(&self) -> bool {
        self.span == self.whole
    }

    /// The window to total over. A span leaves out its end, which at the end of the run would lose events.
    pub fn for_totals(&self) -> TimeSpan {
        let end = if self.span.end == self.whole.end { TimeSpan::ALL.end } else { self.span.end };
        TimeSpan::new(self.span.start, end)
    }

    /// Moves there, as one step of the history.
    pub fn go_to(&mut self, span: TimeSpan) {
        self.glide_to(span, true);
    }

    /// Moves there as part of a gesture, all of which is one step of the history.
    pub fn glide_to(&mut self, span: TimeSpan, gesture_begins: bool) {
        if gesture_begins {
            self.remember();
        }
        self.span = self.fit(span);
    }

    /// Lets Back return to the present view.
    pub fn remember(&mut self) {
        self.future.clear();
        if self.history.last() != Some(&self.place()) {
            if self.history.len() == LONGEST_HISTORY {
                self.history.remove(0);
            }
            self.history.push(self.place());
        }
    }

    /// Every view that can be returned to, the oldest first, and the position of the present one among them.
    pub fn views(&self) -> (Vec<Place>, usize) {
        let mut views = [&self.history[..], &[self.place()]].concat();
        views.dedup();
        let present = views.len() - 1;
        views.extend(&self.future);
        views.dedup();
        (views, present)
    }

    /// Goes to one of [`Self::views`], all of which stay within reach.
    pub fn return_to(&mut self, step: usize) {
        let (mut views, _) = self.views();
        self.future = views.split_off(step + 1);
        (self.span, self.merged) = (views[step].span, views[step].merged);
        views.pop();
        self.history = views;
    }

    fn place(&self) -> Place {
        Place { span: self.span, merged: self.merged }
    }

    pub fn shows_all_ranks(&self) -> bool {
        self.merged.is_some_and(RankSpan::is_all)
    }

    /// Shows `span` in the middle, with enough around it to see what led to it.
    pub fn frame(&mut self, span: TimeSpan) {
        let margin = span.length() + span.length();
        self.go_to(TimeSpan::new(span.start - margin, span.end + margin));
    }

    pub fn centred_on(&self, time: Time) -> TimeSpan {
        shifted(self.span, time - self.span.start - Nanos(self.span.length().0 / 2))
    }

    /// The window made `factor` times as long, with the point at `anchor` (0 to 1) staying where it is.
    pub fn zoomed(&self, factor: f64, anchor: f64) -> TimeSpan {
        let old = self.span.length().0;
        let scaled = old as f64 * factor;
        // Rounding away from the old length lets the gentlest wheel make progress in the shortest window.
        let scaled = if factor > 1.0 { scaled.ceil() } else { scaled.floor() };
        let length = Nanos(scaled as i64).clamp(SHORTEST, self.whole.length());
        let start = self.span.start + Nanos(((old - length.0) as f64 * anchor).round() as i64);
        TimeSpan::new(start, start + length)
    }

    pub fn can(&self, how: Move) -> bool {
        self.target(how).is_some_and(|(place, _)| place != self.place())
    }

    pub fn make(&mut self, how: Move) {
        match self.target(how) {
            Some((_, Some(step))) => self.return_to(step),
            Some((place, None)) => self.go_to(place.span),
            None => {}
        }
    }

    /// Where a move leads, and for one within the history which of the views that is.
    fn target(&self, how: Move) -> Option<(Place, Option<usize>)> {
        let known = |choose: &dyn Fn(&[Place], usize) -> Option<usize>| {
            let (views, present) = self.views();
            choose(&views, present).and_then(|step| Some((*views.get(step)?, Some(step))))
        };
        let is_wider = |place: &Place| place.is_wider_than(self.place());
        let span = match how {
            Move::Back => return known(&|_, present| present.checked_sub(1)),
            Move::Forward => return known(&|_, present| Some(present + 1)),
            Move::Up => return known(&|views, present| views[..present].iter().rposition(is_wider)),
            Move::ZoomIn => self.zoomed(0.5, 0.5),
            Move::ZoomOut => self.zoomed(2.0, 0.5),
            Move::Reset => self.whole,
            Move::Pan(screens) => shifted(self.span, Nanos((self.span.length().0 as f64 * screens) as i64)),
            Move::ToStart => self.centred_on(self.whole.start),
            Move::ToEnd => self.centred_on(self.whole.end),
        };
        Some((Place { span: self.fit(span), merged: self.merged }, None))
    }

    fn fit(&self, span: TimeSpan) -> TimeSpan {
        let length = span.length().clamp(SHORTEST, self.whole.length());
        let start = span.start + Nanos((span.length() - length).0 / 2);
        let start = start.clamp(self.whole.start, self.whole.end - length);
        TimeSpan::new(start, start + length)
    }
}

pub fn shifted(span: TimeSpan, by: Nanos) -> TimeSpan {
    TimeSpan::new(span.start + by, span.end + by)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(start: i64, end: i64) -> TimeSpan {
        TimeSpan::new(Time(start), Time(end))
    }

    #[test]
    fn back_undoes_one_move_and_up_all_pans() {
        let mut window = TimeWindow::new(span(0, 8000));
        let mut after = |how| {
            window.make(how);
            window.span()
        };
        assert_eq!(after(Move::ZoomIn), span(2000, 6000));
        assert_eq!(after(Move::ZoomIn), span(3000, 5000));
        assert_eq!(after(Move::Pan(0.5)), span(4000, 6000));
        assert_eq!(after(Move::ToEnd), span(6000, 8000));
        assert_eq!(after(Move::Back), span(4000, 6000));
        assert_eq!(after(Move::Up), span(2000, 6000));
        assert_eq!(after(Move::Back), span(0, 8000));
        assert!(!window.can(Move::Back));

        let forward = [span(2000, 6000), span(3000, 5000), span(4000, 6000), span(6000, 8000)];
        for expected in forward {
            window.make(Move::Forward);
            assert_eq!(window.span(), expected);
        }
        assert!(!window.can(Move::Forward));
        window.return_to(1);
        assert_eq!((window.span(), window.views().0.len()), (span(2000, 6000), 5));
        window.make(Move::ToStart);
        assert!(!window.can(Move::Forward));
    }

    #[test]
    fn a_follower_keeps_its_way_back_to_merged_ranks() {
        let [mut a, mut b] = [(); 2].map(|()| TimeWindow::new(span(0, 8000)));
        a.merged = Some(RankSpan::all(1000));
        a.make(Move::ZoomIn);
        a.merged = None;
        b.follow(&a, Nanos::ZERO);
        b.make(Move::ToEnd);
        a.follow(&b, Nanos::ZERO);
        a.make(Move::Up);
        assert!(a.is_whole() && a.shows_all_ranks());
    }

    #[test]
    fn the_window_stays_inside_any_run() {
        let mut random = fastrand::Rng::with_seed(7);
        for run in [span(0, 0), span(5, 60), span(0, 1 << 55)] {
            let mut window = TimeWindow::new(run);
            for _ in 0..2000 {
                let zoomed = window.zoomed(random.f64() * 2.2, random.f64());
                window.go_to(shifted(zoomed, Nanos(random.i64(-1000..1000) << random.u32(0..50))));
                assert_eq!(window.span().clip(window.whole()), window.span());
                assert!(window.span().length() >= SHORTEST);
            }
        }
    }
}
