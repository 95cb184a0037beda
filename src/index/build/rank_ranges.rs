//! Divides some ranks into at most a number of equal ranges.

use std::ops::Range;

use crate::model::Rank;

#[derive(Clone, Copy)]
pub struct RankRanges {
    start: u32,
    end: u32,
    width: u32,
}

impl RankRanges {
    pub fn new(ranks: Range<u32>, most: u32) -> Self {
        Self { start: ranks.start, end: ranks.end, width: (ranks.len() as u32).div_ceil(most).max(1) }
    }

    pub fn count(self) -> usize {
        (self.end - self.start).div_ceil(self.width) as usize
    }

    pub fn holding(self, rank: Rank) -> usize {
        ((rank.0 - self.start) / self.width) as usize
    }

    /// Empty beyond the count.
    pub fn range(self, number: usize) -> Range<u32> {
        let edge = |number: usize| self.end.min(self.start + number as u32 * self.width);
        edge(number)..edge(number + 1)
    }
}
