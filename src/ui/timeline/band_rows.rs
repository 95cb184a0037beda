//! Where the bands lie while ranks are merged.

use std::ops::Range;

use egui::{Rangef, Rect};

const THINNEST: f32 = 3.0;

/// Bands hold a power of two of ranks and start at multiples of it, so they keep their looks in a scroll.
pub struct BandRows {
    pub area: Rect,
    pub per_band: u32,
    /// Those in view. Only the trace's last band can be short of ranks, and it is as high as the others.
    pub ranks: Range<u32>,
}

impl BandRows {
    pub fn new(area: Rect, wanted: Range<u32>, total: u32) -> Self {
        let room = ((area.height() / THINNEST) as u32).max(1);
        let per_band = (wanted.len() as u32).div_ceil(room).next_power_of_two();
        let ranks = wanted.start / per_band * per_band..wanted.end.next_multiple_of(per_band).min(total);
        Self { area, per_band, ranks }
    }

    fn count(&self) -> u32 {
        (self.ranks.len() as u32).div_ceil(self.per_band).max(1)
    }

    pub fn height(&self) -> f32 {
        self.area.height() / self.count() as f32
    }

    /// The upper edge of a rank, which may be out of view.
    pub fn y(&self, rank: u32) -> f32 {
        let bands = (f64::from(rank) - f64::from(self.ranks.start)) / f64::from(self.per_band);
        (self.area.top() + bands as f32 * self.height()).round()
    }

    /// The bands that hold `ranks`.
    pub fn ys(&self, ranks: Range<u32>) -> Rangef {
        let start = ranks.start / self.per_band * self.per_band;
        Rangef::new(self.y(start), self.y(ranks.end.next_multiple_of(self.per_band)))
    }

    /// The ranks of the band nearest to `y`.
    pub fn ranks_at(&self, y: f32) -> Range<u32> {
        let band = (((y - self.area.top()) / self.height()) as u32).min(self.count() - 1);
        let start = self.ranks.start + band * self.per_band;
        start..(start + self.per_band).min(self.ranks.end)
    }
}
