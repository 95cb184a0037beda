//! What the quantitative, qualitative and counter timelines show.

mod curves;
mod headcount;
mod occupancy;
mod peak_scans;
mod peaks;

use std::ops::Range;

pub use self::curves::{CounterCurves, Curve, CurvePoint};
pub use self::headcount::{Headcount, Presence};
pub use self::occupancy::{Layer, LayerOf, Occupancy, OccupancyPicture};
pub use self::peaks::{Peak, PeakAttribute, PeakEvent, PeakEvents, Peaks, Top};
use crate::index::Grid;
use crate::model::{Time, TimeSpan};

/// A scan hands out rows in pieces of this many, so that one long thread still keeps all cores busy.
const PIECE_ROWS: u64 = if cfg!(test) { 50 } else { 1 << 18 };

fn pieces(rows: Range<u64>, length: u64) -> impl Iterator<Item = Range<u64>> {
    rows.clone().step_by(length as usize).map(move |first| first..rows.end.min(first + length))
}

/// Columns of 2ⁿ ns, which hold still in a pan, with those at the ends cut to the window.
#[derive(Clone, Copy)]
struct Slots {
    window: TimeSpan,
    level: u32,
    first: i64,
    count: usize,
}

impl Slots {
    fn covering(window: TimeSpan, most: u32) -> Self {
        let grid = Grid::covering(window, most);
        let (window, level) = (window.clip(TimeSpan::ALL), grid.width().0.trailing_zeros());
        Self { window, level, first: grid.bins.start as i64, count: grid.columns() }
    }

    /// `time` lies in the window.
    #[inline]
    fn of(self, time: Time) -> usize {
        ((time.0 >> self.level) - self.first) as usize
    }

    fn span(self, slot: usize) -> TimeSpan {
        let [start, end] = [0, 1].map(|next| Time((self.first + slot as i64 + next) << self.level));
        TimeSpan::new(start, end).clip(self.window)
    }
}
