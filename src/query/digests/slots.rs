//! Columns of 2ⁿ ns, which hold still in a pan, with those at the ends cut to a window.

use std::ops::Range;

use crate::index::Grid;
use crate::model::{Time, TimeSpan};

#[derive(Clone, Copy)]
pub(in crate::query) struct Slots {
    pub window: TimeSpan,
    pub level: u32,
    first: i64,
    pub count: usize,
}

impl Slots {
    pub fn at_level(window: TimeSpan, level: u32) -> Self {
        let first = window.start.0 >> level;
        let count = if window.is_empty() { 0 } else { ((window.end.0 - 1) >> level) + 1 - first };
        Self { window, level, first, count: count as usize }
    }

    pub fn covering(window: TimeSpan, most: u32) -> Self {
        Self::at_level(window.clip(TimeSpan::ALL), Grid::covering(window, most).width().0.ilog2())
    }

    /// One for all of `window`.
    pub fn single(window: TimeSpan) -> Self {
        Self::at_level(window.clip(TimeSpan::ALL), TimeSpan::ALL.end.0.ilog2() + 1)
    }

    pub(super) fn within(self, span: TimeSpan) -> Self {
        Self::at_level(self.window.clip(span), self.level)
    }

    /// `time` lies in the window, or at its end.
    #[inline]
    pub fn of(self, time: Time) -> usize {
        ((time.0 >> self.level) - self.first) as usize
    }

    #[inline]
    pub fn start_of(self, slot: usize) -> Time {
        Time((self.first + slot as i64) << self.level).max(self.window.start)
    }

    pub fn span(self, slots: Range<usize>) -> TimeSpan {
        TimeSpan::new(self.start_of(slots.start), self.start_of(slots.end).min(self.window.end))
    }
}
