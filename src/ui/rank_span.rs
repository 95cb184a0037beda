//! A stretch of neighbouring ranks, as the timeline zooms and scrolls over them.

use std::ops::Range;

/// Its ends need not be whole ranks, so that the gentlest wheel makes progress.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankSpan {
    start: f64,
    length: f64,
    /// How many ranks the trace has.
    total: f64,
}

impl RankSpan {
    pub fn all(total: u32) -> Self {
        Self { start: 0.0, length: total.into(), total: total.into() }
    }

    pub fn is_all(self) -> bool {
        self.length == self.total
    }

    /// Whether both are among the same number of ranks.
    pub fn is_within(self, all: Self) -> bool {
        self.total == all.total
    }

    pub fn ranks(self) -> Range<u32> {
        self.start as u32..(self.start + self.length).ceil().min(self.total) as u32
    }

    fn at(self, start: f64, length: f64) -> Self {
        Self { start: start.clamp(0.0, self.total - length), length, ..self }
    }

    /// Exactly `ranks`, or `fewest` with those in the middle.
    pub fn around(self, ranks: Range<u32>, fewest: u32) -> Self {
        let wanted = ranks.len() as u32;
        let length = f64::from(wanted.max(fewest)).min(self.total);
        self.at(f64::from(ranks.start) - f64::from(fewest.saturating_sub(wanted) / 2), length)
    }

    /// Made `factor` times as long, with the rank at `anchor` (0 to 1) staying where it is.
    pub fn zoomed(self, factor: f64, anchor: f64, fewest: u32) -> Self {
        let length = (self.length * factor).max(fewest.into()).min(self.total);
        self.at(self.start + (self.length - length) * anchor, length)
    }

    pub fn scrolled_by(self, screens: f32) -> Self {
        self.at(self.start + self.length * f64::from(screens), self.length)
    }

    pub fn scrolled_to(self, fraction: f32) -> Self {
        self.at((self.total - self.length) * f64::from(fraction), self.length)
    }

    /// For a scroll bar: how far down this lies and how much it shows, both from 0 to 1.
    pub fn scrolled(self) -> Option<(f32, f32)> {
        let hidden = self.total - self.length;
        (hidden > 0.0).then(|| ((self.start / hidden) as f32, (self.length / self.total) as f32))
    }
}
